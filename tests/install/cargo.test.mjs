// `cargo install`, from the last commit and from the package that a registry would hold.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { folderWith } from "../support/command.mjs";

const REPOSITORY = new URL("../..", import.meta.url);
const TARGET = fileURLToPath(new URL("target", REPOSITORY));

/** Installs into `root` and tries the result. A debug build shares its dependencies with the other tests. */
function assertInstalls(root, ...source) {
  execFileSync("cargo", ["install", "--quiet", "--debug", "--locked", "--root", root, "--target-dir", TARGET, ...source]);
  assert.deepEqual(readdirSync(join(root, "bin")), ["ridgepoint"]);
  const run = (...args) => spawnSync(join(root, "bin/ridgepoint"), args, { cwd: root, encoding: "utf8" });
  run("example", "--steps=1", "-o", "trace.json");
  assert.match(run("analyze", "trace.json", "--format=html").stdout, /\.verdict \{[^]*class="verdict"/);
  assert.match(run("open", "trace.json").stderr, /does not have the page.*scripts\/build/);
}

test("the repository installs without naming a package", async (t) => {
  assertInstalls(await folderWith(t), "--git", REPOSITORY.href);
});

test("the package installs", async (t) => {
  const root = await folderWith(t);
  execFileSync("cargo", ["package", "--quiet", "--no-verify", "--allow-dirty", "--target-dir", root], { cwd: REPOSITORY });
  const crate = readdirSync(join(root, "package")).find((name) => name.endsWith(".crate"));
  execFileSync("tar", ["-xzf", join(root, "package", crate), "-C", root]);
  assertInstalls(root, "--path", join(root, crate.replace(".crate", "")));
});

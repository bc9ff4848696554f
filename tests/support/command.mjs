// Runs `ridgepoint open`, and gives tests a folder for its files.
import { spawn } from "node:child_process";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { COMMAND } from "./page.mjs";

/**
 * A folder that lasts until the test ends.
 * @param {import("node:test").TestContext} t
 * @param {{ name: string, buffer: Buffer }[]} [files] Written into it. A name may have folders.
 */
export async function folderWith(t, files = []) {
  const folder = await mkdtemp(join(tmpdir(), "ridgepoint-"));
  t.after(() => rm(folder, { recursive: true }));
  for (const { name, buffer } of files) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), buffer);
  }
  return folder;
}

/**
 * Serves files until the test ends. Returns the address, and all that the command printed.
 * @param {import("node:test").TestContext} t
 * @param {string[]} args
 * @param {{ command?: string, env?: NodeJS.ProcessEnv }} [options]
 */
export async function serveFiles(t, args, { command = COMMAND, env = {} } = {}) {
  const server = spawn(command, ["open", ...args], { env, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => server.kill());
  let printed = "";
  for await (const chunk of server.stdout) {
    printed += chunk;
    if (printed.includes("Ctrl+C")) return { url: printed.match(/http:\S+/)?.[0] ?? "", printed };
  }
  throw new Error("ridgepoint open ended without an address.");
}

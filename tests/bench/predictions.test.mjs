import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { readManifest } from "./manifest.mjs";
import { score } from "./scoring.mjs";

const BENCH = fileURLToPath(new URL("../../scripts/bench", import.meta.url));
const PAIR = { name: "pair", fix: "graphs", before: "before", after: "after" };
const GRAPHS = { id: "graphs", status: "proposed", speedup: 2, low: 1.5, high: 3 };
const HEADER = { format: "ridgepoint-pairs", schema_version: 1 };

// Its "traces" are the reports themselves.
const FAKE_COMMAND = `#!/bin/sh
[ "$1 $3 $4" = "analyze --format json" ] || exit 2
[ -s "$2" ] || { echo "error: no | events" >&2; exit 1; }
cat "$2"
`;

/**
 * @param {number | null} stepMs
 * @param {import("./scoring.mjs").Fix[]} fixes
 */
function report(stepMs, ...fixes) {
  const lever = fixes.find(({ status }) => status === "proposed");
  return { steps: { step_ms: stepMs }, fixes, next_lever: lever ? { fix: lever.id } : null };
}

/**
 * @param {number} gain
 * @param {import("./scoring.mjs").Fix[]} fixes
 */
function judge(gain, ...fixes) {
  const scored = score(PAIR, report(gain, ...fixes), report(1));
  assert.ok(!("problem" in scored));
  return [scored.isLever, scored.inside, scored.narrow, scored.right];
}

/**
 * Runs the script from inside a folder of these files.
 * @param {Record<string, unknown>} files
 * @param {string[]} args
 */
function bench(files, ...args) {
  const folder = mkdtempSync(join(tmpdir(), "ridgepoint-"));
  try {
    writeFileSync(join(folder, "fake"), FAKE_COMMAND, { mode: 0o755 });
    for (const [name, content] of Object.entries(files)) {
      writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
    }
    const env = { ...process.env, RIDGEPOINT_COMMAND: "./fake" };
    return spawnSync(BENCH, ["predictions", ...args], { cwd: folder, env, encoding: "utf8" });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

test("a real gain needs the lever, a range that holds it, and a narrow range", () => {
  assert.deepEqual(judge(1.5, GRAPHS), [true, true, true, true]);
  assert.deepEqual(judge(3, GRAPHS), [true, true, true, true]);
  assert.deepEqual(judge(2, { ...GRAPHS, id: "compile" }, GRAPHS), [false, true, true, false]);
  assert.deepEqual(judge(3.01, GRAPHS), [true, false, true, false]);
  assert.deepEqual(judge(2, { ...GRAPHS, high: 3.01 }), [true, true, false, false]);
  assert.deepEqual(judge(2, { ...GRAPHS, low: null, high: null }), [true, null, null, false]);
  assert.deepEqual(judge(1.02), [false, null, null, false]);
});

test("a gain under 2% is right unless it was proposed with a range that misses", () => {
  assert.equal(judge(1.019)[3], true);
  assert.equal(judge(0.9, { ...GRAPHS, status: "in-use" })[3], true);
  assert.equal(judge(1.01, { ...GRAPHS, low: 1 })[3], true);
  assert.equal(judge(1.01, GRAPHS)[3], false);
  assert.equal(judge(1.01, { id: "graphs", status: "proposed" })[3], false);
});

test("the real gain counts the work, unless a measured one is given", () => {
  assert.equal(score({ ...PAIR, work_ratio: 4 }, report(10), report(20)).gain, 2);
  assert.equal(score({ ...PAIR, work_ratio: 4, measured_speedup: 3 }, report(10), report(null)).gain, 3);
});

test("a report without a step time or without fixes is not scored", () => {
  const problem = "The trace after the change has no step time.";
  assert.deepEqual(score(PAIR, report(10), report(null)), { pair: PAIR, problem });
  assert.ok("problem" in score(PAIR, { steps: { step_ms: 10 } }, report(10)));
});

test("the table has a row for every pair, and the count leaves out combined changes", () => {
  const pairs = [
    { ...PAIR, name: "hit", note: "A note." },
    { ...PAIR, name: "miss", fix: "compile" },
    { ...PAIR, name: "nothing", fix: "tf32", after: "before" },
    { ...PAIR, name: "both", fix: ["graphs", "compile"] },
    { ...PAIR, name: "refused", after: "empty" },
    { ...PAIR, name: "lost", before: "gone" },
  ];
  const manifest = { ...HEADER, reduced: true, pairs, skipped: [{ name: "quantize", reason: "No kernel." }] };
  const before = report(10, GRAPHS, { id: "tf32", status: "in-use", speedup: null, low: null, high: null });
  const run = bench({ "pairs.json": manifest, before, after: report(4), empty: "" }, ".");
  assert.equal(run.status, 0, run.stderr);
  const lines = run.stdout.trimEnd().split("\n");
  assert.match(lines[0], /not evidence/);
  assert.deepEqual(lines.slice(4), [
    "| hit | graphs | 2.500 | graphs | 2.000 (1.500 to 3.000) | yes | yes | yes | right |",
    "| miss | compile | 2.500 | graphs | not listed | no | — | — | miss |",
    "| nothing | tf32 | 1.000 | graphs | in-use | no | — | — | right, gains under 2% |",
    "| both | graphs + compile | 2.500 | graphs | 2.000 (1.500 to 3.000) | yes | yes | yes | " +
      "not counted: not a single change |",
    "| refused | graphs | — | — | — | — | — | — | not scored. empty: no \\| events |",
    "| lost | graphs | — | — | — | — | — | — | not scored. gone is missing. |",
    "",
    "- hit: A note.",
    "- quantize was not recorded. No kernel.",
    "",
    "Right on 2 of 5 single changes. Of the 2 that gained 2% or more, the change is the lever for 1, the gain is " +
      "inside the range for 1, and the range is within 2 times for 1. Of the 1 that gained less, right on 1. " +
      "Not scored, and so not right: 2. Not counted, with several changes: 1.",
  ]);
});

test("a manifest can be named, and a missing or wrong one is explained", () => {
  const files = { before: report(10, GRAPHS), after: report(5), list: { ...HEADER, pairs: [PAIR] } };
  assert.match(bench(files, ".", "--pairs", "list").stdout, /Right on 1 of 1 /);
  for (const [manifest, message] of /** @type {[unknown, RegExp][]} */ ([
    [undefined, /has no pairs\.json.*--pairs/],
    ["{", /cannot be read/],
    [{ ...HEADER, schema_version: 2 }, /schema version 2/],
    [{ ...HEADER, pairs: [] }, /lists no pairs/],
    [{ ...HEADER, pairs: [PAIR, { ...PAIR, after: null }] }, /pair 2 .* has no "after"/],
    [{ ...HEADER, pairs: [{ ...PAIR, work_ratio: "4" }] }, /"work_ratio" that is not a number/],
  ])) {
    const run = bench(manifest ? { "pairs.json": manifest } : {}, ".");
    assert.equal(run.status, 2);
    assert.match(run.stderr, message);
  }
});

test("the manifest of the public pairs is valid, with a name for each", () => {
  const { pairs } = readManifest(fileURLToPath(new URL("public-pairs.json", import.meta.url)));
  assert.equal(new Set(pairs.map(({ name }) => name)).size, pairs.length);
});

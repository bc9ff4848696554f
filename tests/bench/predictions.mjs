// Run by `scripts/bench predictions`, which describes the arguments.
import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { printTable } from "./figures.mjs";
import { readManifest } from "./manifest.mjs";
import { changes, score, tally } from "./scoring.mjs";

/** @typedef {import("./scoring.mjs").Score} Score */

const BUILT_COMMAND = fileURLToPath(new URL("../../target/release/ridgepoint", import.meta.url));

/** @param {string} path */
const fromCaller = (path) => resolve(process.env.RIDGEPOINT_CALLED_FROM ?? "", path);

function parseCall() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { pairs: { type: "string" }, "no-build": { type: "boolean" } },
  });
  if (positionals.length !== 1) throw new Error("give one folder of traces");
  const folder = fromCaller(positionals[0]);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${folder} is not a folder`);
  const path = values.pairs ? fromCaller(values.pairs) : join(folder, "pairs.json");
  if (!values.pairs && !existsSync(path)) {
    throw new Error(`${folder} has no pairs.json. Name a manifest with --pairs, or use scripts/record-pairs`);
  }
  const manifest = readManifest(path);
  const named = process.env.RIDGEPOINT_COMMAND || BUILT_COMMAND;
  const command = named.includes("/") ? fromCaller(named) : named;
  if (spawnSync(command, ["--help"]).error) {
    throw new Error(`${command} cannot be run. Build it, or set RIDGEPOINT_COMMAND`);
  }
  return { command, folder, manifest };
}

/**
 * @param {string} command
 * @param {string} folder
 * @param {string} file
 * @returns {import("./scoring.mjs").Report}
 */
function analyse(command, folder, file) {
  const path = resolve(folder, file);
  if (!existsSync(path)) throw new Error(`${file} is missing.`);
  const run = spawnSync(command, ["analyze", path, "--format", "json"], { encoding: "utf8", maxBuffer: Infinity });
  if (run.status !== 0) {
    const said = run.stderr?.trim().split("\n")[0].replace(/^error: /, "");
    const reason = said || `The command ended with ${run.signal ?? `status ${run.status}`}.`;
    throw new Error(reason.includes(basename(file)) ? reason : `${file}: ${reason}`);
  }
  try {
    return JSON.parse(run.stdout);
  } catch (cause) {
    throw new Error(`The report of ${file} is not JSON.`, { cause });
  }
}

/** @param {number | null | undefined} speedup */
const times = (speedup) => speedup?.toFixed(3) ?? "—";

/** @param {boolean | null | undefined} answer */
const yesOrNo = (answer) => (typeof answer === "boolean" ? (answer ? "yes" : "no") : "—");

/** @param {import("./scoring.mjs").Fix | undefined} fix */
function prediction(fix) {
  if (!fix) return "not listed";
  const range = typeof fix.low === "number" && typeof fix.high === "number";
  const figures = [fix.speedup && times(fix.speedup), range && `(${times(fix.low)} to ${times(fix.high)})`];
  return [figures.filter(Boolean).join(" "), fix.status !== "proposed" && fix.status].filter(Boolean).join(", ");
}

/** @param {Score} score */
function result(score) {
  if ("problem" in score) return `not scored. ${score.problem}`;
  if (changes(score.pair).length > 1) return "not counted: not a single change";
  return `${score.right ? "right" : "miss"}${score.negligible ? ", gains under 2%" : ""}`;
}

/** @param {Score} score */
function row(score) {
  const judged = "problem" in score ? undefined : score;
  const cells = {
    Pair: score.pair.name,
    "Real change": changes(score.pair).join(" + "),
    "Real gain": times(score.gain),
    Lever: judged ? (judged.lever ?? "none") : "—",
    "Predicted gain (range)": judged ? prediction(judged.predicted) : "—",
    "Is the lever": yesOrNo(judged?.isLever),
    "Inside the range": yesOrNo(judged?.inside),
    "Range within 2 times": yesOrNo(judged?.narrow),
    Result: result(score),
  };
  const escaped = Object.entries(cells).map(([key, cell]) => [key, cell.replace(/\s+/g, " ").replaceAll("|", "\\|")]);
  return Object.fromEntries(escaped);
}

/** @param {import("./manifest.mjs").Manifest} manifest */
function remarks(manifest) {
  const leftOut = [manifest.skipped ?? [], manifest.failed ?? []].flat();
  return [
    ...manifest.pairs.filter(({ note }) => note).map(({ name, note }) => `- ${name}: ${note}`),
    ...leftOut.map(({ name, reason }) => `- ${name} was not recorded. ${reason}`),
  ];
}

/** @param {ReturnType<typeof tally>} count */
function closingCount(count) {
  const sentences = [
    `Right on ${count.right} of ${count.counted} single changes.`,
    count.gaining &&
      `Of the ${count.gaining} that gained 2% or more, the change is the lever for ${count.isLever}, the gain is ` +
        `inside the range for ${count.inside}, and the range is within 2 times for ${count.narrow}.`,
    count.negligible && `Of the ${count.negligible} that gained less, right on ${count.negligibleRight}.`,
    count.unscored && `Not scored, and so not right: ${count.unscored}.`,
    count.combined && `Not counted, with several changes: ${count.combined}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

let call;
try {
  call = parseCall();
} catch (error) {
  console.error(`error: ${/** @type {Error} */ (error).message}. See scripts/bench --help.`);
  process.exit(2);
}
const { command, folder, manifest } = call;
const scores = manifest.pairs.map((pair) => {
  try {
    return score(pair, analyse(command, folder, pair.before), analyse(command, folder, pair.after));
  } catch (error) {
    return { pair, problem: /** @type {Error} */ (error).message };
  }
});
if (manifest.reduced) console.log("These pairs were recorded on a CPU or at reduced sizes, so they are not evidence.");
printTable(scores.map(row));
for (const paragraph of [remarks(manifest).join("\n"), closingCount(tally(scores))]) {
  if (paragraph) console.log(`\n${paragraph}`);
}

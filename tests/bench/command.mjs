// The command beside HolisticTraceAnalysis.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { ridgepoint } from "../support/page.mjs";
import { median, printTable, seconds, timed } from "./figures.mjs";
import { CACHE, standardTraces } from "./traces.mjs";

const PYTHON = join(CACHE, "hta/bin/python");
const SCRIPT = fileURLToPath(new URL("time_hta.py", import.meta.url));

/** @param {import("./main.mjs").Settings} settings */
export async function command(settings) {
  const rows = [];
  for await (const trace of standardTraces(settings)) {
    const theirs = [];
    const ours = [];
    while (ours.length < settings.runs) {
      theirs.push(Number(execFileSync(PYTHON, [SCRIPT, trace.path], { encoding: "utf8", stdio: "pipe" })));
      ours.push(timed(() => ridgepoint("analyze", trace.path)));
    }
    rows.push({
      Trace: `${trace.name}, ${Math.round(trace.bytes / 1e6)} MB`,
      "HolisticTraceAnalysis (s)": seconds(theirs),
      "ridgepoint analyze (s)": seconds(ours),
      "Times faster": (median(theirs) / median(ours)).toFixed(1),
    });
  }
  printTable(rows);
}

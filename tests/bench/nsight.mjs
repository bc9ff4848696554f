// An `.nsys-rep` to a report in the command, beside NVIDIA's export of it.
import { execFileSync } from "node:child_process";
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

import { ridgepoint } from "../support/page.mjs";
import { median, printTable, seconds, timed } from "./figures.mjs";

/** @param {import("./main.mjs").Settings} settings */
export async function nsight({ files, runs }) {
  if (files.length === 0) throw new Error("Name one or more .nsys-rep files.");
  const folder = await mkdtemp(join(tmpdir(), "ridgepoint-nsight-"));
  const options = ["--type", "sqlite", "--quiet", "true", "--force-overwrite", "true"];
  const rows = [];
  try {
    for (const path of files) {
      const theirs = [];
      const ours = [];
      while (ours.length < runs) {
        theirs.push(timed(() => execFileSync("nsys", ["export", ...options, "--output", join(folder, "export"), path])));
        ours.push(timed(() => ridgepoint("analyze", path)));
      }
      rows.push({
        Report: `${basename(path)}, ${((await stat(path)).size / 1e6).toFixed(1)} MB`,
        "nsys export (s)": seconds(theirs),
        "ridgepoint analyze (s)": seconds(ours),
        "Times faster": (median(theirs) / median(ours)).toFixed(1),
      });
    }
  } finally {
    await rm(folder, { recursive: true });
  }
  printTable(rows);
}

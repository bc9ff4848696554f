// The command's time on synthetic drops at one size and at ten times that, to show what grows faster than its input.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { rankFile, traceFile, transformerFile } from "../support/kineto.mjs";
import { ridgepoint } from "../support/page.mjs";
import { median, printTable, seconds, timed } from "./figures.mjs";

/** Ten times the input takes ten times as long if growth is linear, and a hundred times if it is quadratic. */
const MAX_RATIO = 20;
const KERNELS_OF_GRAPH = 20;

/** @typedef {{ name: string, buffer: Buffer }} DroppedFile */

/** @param {number} count */
const upTo = (count) => Array.from({ length: count }, (_, index) => index);

/** @type {{ what: string, n: number, files: (n: number) => DroppedFile[], options?: string[] }[]} */
const CASES = [
  { what: "Captured graphs, each replayed once", n: 300, files: graphFiles },
  { what: "Rank files", n: 400, files: (n) => upTo(n).map((rank) => rankFile(rank, `rank${rank}.json`, n)) },
  {
    what: "Training steps, with their phases and layers, on another GPU",
    n: 30,
    files: (n) => [{ name: "trace.json", buffer: ridgepoint("example", "--steps", String(n)) }],
    options: ["--project", "B200"],
  },
  {
    what: "Decode steps without shapes, with a model",
    n: 100,
    files: (n) => [transformerFile({ tokens: upTo(n).map((step) => 1 + (step % 64)) })],
    options: ["--model", "llama-3.2-1b"],
  },
  {
    what: "Ranges with distinct names",
    n: 2000,
    files: (n) => [traceFile(upTo(4 * n).map((call) => ({ us: 30, size: 512, range: `part_${call >> 2}_of_a_model` })))],
  },
  {
    what: "Kernels with distinct names",
    n: 2000,
    files: (n) => [traceFile(upTo(n).map((call) => ({ us: 30, gapUs: 20, op: "launch", kernel: `gemm_${call}` })))],
  },
];

/** @param {import("./main.mjs").Settings} settings */
export async function growth({ runs }) {
  const rows = [];
  for (const { what, n, files, options = [] } of CASES) {
    const small = await measure(files(n), options, runs);
    const large = await measure(files(10 * n), options, runs);
    const ratio = median(large.times) / median(small.times);
    if (ratio > MAX_RATIO) process.exitCode = 1;
    rows.push({
      "What grows": what,
      n,
      "At n (s)": seconds(small.times),
      "At 10n (s)": seconds(large.times),
      [`Ratio (at most ${MAX_RATIO})`]: ratio.toFixed(1),
      "Markdown at n and 10n (kB)": [small, large].map(({ bytes }) => Math.round(bytes / 1000)).join(" and "),
    });
  }
  printTable(rows);
}

/**
 * @param {DroppedFile[]} files
 * @param {string[]} options
 * @param {number} runs
 */
async function measure(files, options, runs) {
  const folder = await mkdtemp(join(tmpdir(), "ridgepoint-growth-"));
  try {
    for (const { name, buffer } of files) await writeFile(join(folder, name), buffer);
    let bytes = 0;
    const times = upTo(runs).map(() => timed(() => (bytes = ridgepoint("analyze", folder, ...options).length)));
    return { times, bytes };
  } finally {
    await rm(folder, { recursive: true });
  }
}

/**
 * A ROCm capture trace of graphs that differ only in their last kernel, and a trace that replays each.
 * @param {number} count
 */
function graphFiles(count) {
  const host = { ph: "X", pid: 100, tid: 100, cat: "cuda_runtime", dur: 2 };
  const [captured, replayed] = /** @type {object[][]} */ ([[], []]);
  for (const graph of upTo(count)) {
    const ts = 1000 + graph * 1000;
    const ids = { correlation: graph + 1 };
    captured.push({ ...host, cat: "user_annotation", name: "capture_8_FULL", ts: ts - 1, dur: 900 });
    captured.push({ ...host, name: "hipStreamBeginCapture", ts }, { ...host, name: "hipStreamEndCapture", ts: ts + 800 });
    replayed.push({ ...host, name: "hipGraphLaunch", ts, args: ids });
    for (const index of upTo(KERNELS_OF_GRAPH)) {
      const kernel = index + 1 < KERNELS_OF_GRAPH ? `kernel_${index}` : `last_${graph}`;
      const start = ts + 10 + 30 * index;
      captured.push({ ...host, cat: "cpu_op", name: "aten::add", ts: start, dur: 10 });
      captured.push({ ...host, name: "hipLaunchKernel", ts: start + 1, args: { kernel } });
      replayed.push({ ph: "X", pid: 0, tid: 7, cat: "kernel", name: kernel, ts: start, dur: 30, args: ids });
    }
  }
  return Object.entries({ captured, replayed }).map(([name, traceEvents]) => ({
    name: `${name}.json`,
    buffer: Buffer.from(JSON.stringify({ traceEvents })),
  }));
}

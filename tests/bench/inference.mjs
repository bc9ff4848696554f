// Run by `scripts/bench inference`. Hides each sample's shapes, and compares the inferred work with the recorded work.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";

import { printTable } from "./figures.mjs";

/** @typedef {{ name: string, time_ms: number, flops: number | null, bytes: number | null, inferred: boolean }} Kernel */
/** @typedef {{ kernel_names: string[], kernel_time_ms: number, bound: string | null }} Operation */
/** @typedef {{ kernels: Kernel[], operations: Operation[] }} Report */

const SHARED = fileURLToPath(new URL("../../../shared/", import.meta.url));
const COMMAND =
  process.env.RIDGEPOINT_COMMAND || fileURLToPath(new URL("../../target/release/ridgepoint", import.meta.url));
const MAX_WRONG_PERCENT = 3;
/** A trace says little about inference if less of its kernel time than this has recorded work. */
const MIN_RECORDED_PERCENT = 50;

/** @type {(layers: number, hidden: number, intermediate: number, heads: number) => object} */
const sizes = (layers, hidden, intermediate, heads) => ({
  num_hidden_layers: layers,
  hidden_size: hidden,
  intermediate_size: intermediate,
  num_attention_heads: heads,
});
const QWEN = { ...sizes(24, 1024, 2816, 16), hidden_act: "silu", vocab_size: 151936 };
const BERT = { ...sizes(4, 512, 2048, 8), hidden_act: "gelu", type_vocab_size: 2 };
const OWL = {
  text_config: { ...sizes(12, 768, 3072, 12), projection_dim: 768 },
  vision_config: { ...sizes(24, 1024, 4096, 16), image_size: 1008, patch_size: 14 },
};

/** The model of each sample that runs one transformer, as a config or a built-in id. @type {Record<string, object | string>} */
const MODELS = {
  "b200-vllm-moe-eager": "gpt-oss-120b",
  "gfx942-vllm-decode": "gpt-oss-20b",
  "h100-bert-small": BERT,
  "h100-owlv2": OWL,
  "h100-qwen-0.5b": QWEN,
  "mi300-bert-small": BERT,
  "mi300-qwen-0.5b": QWEN,
  "mi300-sglang-decode": "qwen3-8b",
  "mi300-sglang-prefill": "qwen3-8b",
  "rtx3060-lm-compiled": { ...sizes(4, 512, 2048, 8), hidden_act: "gelu", vocab_size: 8192 },
};

/**
 * @param {string[]} call
 * @returns {Report | undefined} The report, unless the trace is refused.
 */
function analyse(...call) {
  const run = spawnSync(COMMAND, ["analyze", "--format", "json", ...call], { encoding: "utf8", maxBuffer: 2 ** 30 });
  if (run.error || (run.status !== 0 && run.status !== 1)) throw run.error ?? new Error(run.stderr);
  return run.status === 0 ? JSON.parse(run.stdout) : undefined;
}

/**
 * The trace with its kernels, launches and annotations, as Nsight Systems would record it.
 * @param {string} path
 */
function withoutOps(path) {
  const trace = JSON.parse(gunzipSync(readFileSync(path)).toString());
  /** @param {{ cat?: string }} event */
  const isKept = (event) => !["cpu_op", "operator", "python_function"].includes(String(event.cat).toLowerCase());
  const events = (trace.traceEvents ?? trace).filter(isKept);
  return JSON.stringify(Array.isArray(trace) ? events : { ...trace, traceEvents: events });
}

/**
 * The kernels whose work is recorded, each with the figure that bounds it.
 * @param {Report} report
 */
function references(report) {
  const computeBound = report.operations.filter((op) => op.bound === "compute").flatMap((op) => op.kernel_names);
  return report.kernels
    .filter((kernel) => !kernel.inferred && (kernel.flops || kernel.bytes))
    .map((kernel) => {
      /** @type {"flops" | "bytes"} */
      const figure = computeBound.includes(kernel.name) && kernel.flops ? "flops" : "bytes";
      return { name: kernel.name, time: kernel.time_ms, figure, work: kernel[figure] ?? 0 };
    })
    .filter((kernel) => kernel.work > 0);
}

/**
 * The percentages of the reference kernels' time that are inferred at all, nearly right, and far off.
 * @param {ReturnType<typeof references>} wanted
 * @param {Report} report
 */
function score(wanted, report) {
  const found = new Map(report.kernels.map((kernel) => [kernel.name, kernel]));
  const total = wanted.reduce((sum, kernel) => sum + kernel.time, 0);
  const shares = { inferred: 0, right: 0, wrong: 0 };
  for (const { name, time, figure, work } of wanted) {
    const ratio = (found.get(name)?.[figure] ?? 0) / work;
    if (ratio === 0) continue;
    shares.inferred += (100 * time) / total;
    if (Math.abs(ratio - 1) <= 0.26) shares.right += (100 * time) / total;
    if (ratio < 0.5 || ratio > 2) shares.wrong += (100 * time) / total;
  }
  return shares;
}

const folder = mkdtempSync(join(tmpdir(), "ridgepoint-inference-"));
const [hidden, config] = [join(folder, "trace.json"), join(folder, "config.json")];
const captured = readdirSync(join(SHARED, "samples/captures"));
const paths = ["samples/kineto", "cases/traces"]
  .flatMap((place) => readdirSync(join(SHARED, place)).map((file) => join(SHARED, place, file)))
  .filter((path) => path.endsWith(".json.gz"));
const rows = [];
for (const path of paths) {
  const name = basename(path, ".json.gz");
  const whole = analyse(path, ...(captured.includes(name) ? [join(SHARED, "samples/captures", name)] : []));
  const wanted = whole ? references(whole) : [];
  const kernelTime = whole?.kernels.reduce((sum, kernel) => sum + (/nccl/i.test(kernel.name) ? 0 : kernel.time_ms), 0);
  if (100 * wanted.reduce((sum, kernel) => sum + kernel.time, 0) <= MIN_RECORDED_PERCENT * (kernelTime ?? 0)) continue;

  writeFileSync(hidden, withoutOps(path));
  const model = MODELS[name];
  if (typeof model === "object") writeFileSync(config, JSON.stringify(model));
  const modelArguments = typeof model === "string" ? ["--model", model] : [config];
  for (const given of model ? [[], modelArguments] : [[]]) {
    const report = analyse(hidden, ...given);
    if (!report) throw new Error(`${name} is refused without its ops`);
    const { inferred, right, wrong } = score(wanted, report);
    if (wrong > MAX_WRONG_PERCENT) process.exitCode = 1;
    rows.push({
      Trace: `\`${name}\``,
      "With its model": given.length > 0 ? "Yes" : "No",
      Inferred: `${inferred.toFixed(0)}%`,
      "Within a quarter": `${right.toFixed(0)}%`,
      "Off by over 2×": `${wrong.toFixed(1)}%`,
    });
  }
}
rmSync(folder, { recursive: true });
if (rows.length === 0) throw new Error(`${SHARED} has no samples with shapes`);
printTable(rows);
if (process.exitCode) console.error(`error: work is off by over 2× for more than ${MAX_WRONG_PERCENT}% of some trace.`);

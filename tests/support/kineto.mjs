// Tiny synthetic PyTorch traces, whose figures can be worked out on paper.

const H100 = { name: "NVIDIA H100 80GB HBM3", computeMajor: 9, computeMinor: 0, numSms: 132, totalGlobalMem: 85e9 };

/**
 * @typedef {object} Call One op that launches one kernel. By default, a bf16 product of square matrices.
 * @property {number} us The kernel's duration.
 * @property {number} [size] The side of the matrices. Without it, no shapes are recorded.
 * @property {number} [gapUs] Idle time before the kernel.
 * @property {number} [gpu]
 * @property {string} [op]
 * @property {string} [kernel]
 * @property {string} [range] The name of an annotation around this call and the neighbours that have the same one.
 * @property {number} [step] Tells two neighbouring annotations of one name apart.
 */

/**
 * A file for `chooseFiles`. The calls run one after another.
 * @param {Call[]} calls
 * @param {{ name?: string, device?: object }} [options] `device` replaces the record of an H100.
 */
export function traceFile(calls, { name = "trace.json", device = H100 } = {}) {
  let now = 1000;
  /** @type {{ name: string, ts: number, dur: number }[]} */
  const ranges = [];
  /** @type {object[]} */
  const traceEvents = calls.flatMap((call, index) => {
    const { us, size, gapUs = 0, gpu = 0, op = "aten::mm", kernel = "gemm", range, step } = call;
    const start = now + gapUs;
    now = start + us;
    if (range) {
      const isNew = range !== calls[index - 1]?.range || step !== calls[index - 1]?.step;
      if (isNew) ranges.push({ name: range, ts: start - 11, dur: 0 });
      const open = ranges[ranges.length - 1];
      open.dur = start - 1 - open.ts;
    }
    const ids = { correlation: index + 1, "External id": index + 1 };
    const shapes = size && { "Input Dims": Array(2).fill([size, size]), "Input type": Array(2).fill("c10::BFloat16") };
    const host = { ph: "X", pid: 100, tid: 100 };
    const stream = { ph: "X", pid: gpu, tid: 7 };
    return [
      { ...host, cat: "cpu_op", name: op, ts: start - 10, dur: 8, args: { "External id": index + 1, ...shapes } },
      { ...host, cat: "cuda_runtime", name: "cudaLaunchKernel", ts: start - 8, dur: 4, args: ids },
      { ...stream, cat: "kernel", name: kernel, ts: start, dur: us, args: { ...ids, device: gpu, stream: 7 } },
    ];
  });
  traceEvents.push(...ranges.map((range) => ({ ph: "X", cat: "user_annotation", pid: 100, tid: 100, ...range })));
  const deviceProperties = [...new Set(calls.map((call) => call.gpu ?? 0))].map((id) => ({ id, ...device }));
  return { name, mimeType: "application/json", buffer: Buffer.from(JSON.stringify({ deviceProperties, traceEvents })) };
}

const NORM = "void vllm::fused_add_rms_norm_kernel<c10::BFloat16>";
const GEMM = "nvjet_tst_128x128_64x6_TNT";
const LAYER = [NORM, GEMM, "BatchDecodeWithPagedKVCacheKernel<c10::BFloat16>", GEMM, NORM, GEMM, "silu_and_mul", GEMM];

/**
 * Decode steps of a transformer with 16 layers, without shapes. Every kernel takes 30 µs.
 * @param {{ tokens?: number[] }} options The sequences in each step, which vLLM's annotation then gives. Without them
 *   there is one step and no annotation.
 */
export function transformerFile({ tokens }) {
  const kernels = ["vectorized_gather_kernel<16, long>", ...Array(16).fill(LAYER).flat(), NORM, GEMM];
  const annotation = (/** @type {number} */ n) =>
    `execute_${n}_context_0(sq0sk0sqsq0sqsk0)_generation_${n}(sq${n}sk${n * 500}sqsq${n}sqsk${n * 500})`;
  const ranges = tokens?.map(annotation) ?? [undefined];
  return traceFile(ranges.flatMap((range, step) => kernels.map((kernel) => ({ us: 30, op: "launch", kernel, range, step }))));
}

/**
 * One of four ranks, or more. Each step is 1 ms of compute and 0.1 ms of transfer. Rank 2 is 3 ms late at each of the five.
 * @param {number} rank
 */
export function rankFile(rank, name = `rank${rank}.json`, ranks = 4) {
  const collective = rank === 2 ? { gapUs: 3000, us: 100 } : { us: 3100 };
  const step = (/** @type {number} */ gapUs) => [
    { us: 1000, gapUs, kernel: `gemm_of_rank_${rank}` },
    { ...collective, op: "c10d::allreduce_", kernel: "ncclDevKernel_AllReduce" },
  ];
  const file = traceFile([20, 300, 70, 510, 140].flatMap(step), { name });
  const trace = { ...JSON.parse(file.buffer.toString()), distributedInfo: { rank, world_size: ranks } };
  return { ...file, buffer: Buffer.from(JSON.stringify(trace)) };
}

// The page as a workspace: files join and leave the report, and nothing that fails costs any work.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";

import { rankFile, traceFile } from "../support/kineto.mjs";
import { chooseFiles, download, downloadedReport, openForTest, ridgepoint, start, waitForReport } from "../support/page.mjs";

const file = (name, content) => ({
  name,
  mimeType: "application/octet-stream",
  buffer: Buffer.from(typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content)),
});
const PRODUCT = traceFile([{ size: 1000, us: 100 }]);
const EXAMPLE = file("example.json", ridgepoint("example"));
const DEVICE = { schema_version: 1, name: "Lab", memory_bandwidth_gb_s: 900, peak_tflops: { matrix: { bf16: 50 } } };
const counters = (kernel, name = "counters.csv") =>
  file(name, `ID,Kernel Name,CC,gpu__time_duration.sum,dram__bytes.sum\n,,,us,Mbyte\n0,${kernel},9.0,100,20\n`);

const button = (page, name) => page.getByRole("button", { name, exact: true });
const openFiles = (page) => page.getByRole("list", { name: "Open files" }).locator("li > :first-child").allInnerTexts();
const compareWith = (page, files) => page.getByLabel("Compare with").setInputFiles(files);

async function drop(page, files) {
  await chooseFiles(page, files);
  await waitForReport(page);
  return downloadedReport(page);
}

async function remove(page, name) {
  await button(page, `Remove ${name}`).click();
  await button(page, `Remove ${name}`).waitFor({ state: "detached" });
  return downloadedReport(page);
}

/** A trace that replays a graph of one product, and the capture that has its shape. */
function graphFiles() {
  const replay = JSON.parse(traceFile([{ us: 100, op: "replay" }]).buffer.toString());
  replay.traceEvents[1].name = "cudaGraphLaunch";
  const [op, launch] = JSON.parse(PRODUCT.buffer.toString()).traceEvents;
  const call = (name, ts) => ({ ...launch, name, ts, dur: 1, args: {} });
  const named = { ...launch, args: { ...launch.args, kernel: "gemm" } };
  const traceEvents = [call("cudaStreamBeginCapture", 900), op, named, call("cudaStreamEndCapture", 1100)];
  return [file("replay.json", replay), file("capture.json", { traceEvents })];
}

test("counters join the trace in either order, and leave it again", async (t) => {
  const page = await start(t, PRODUCT);
  const alone = await downloadedReport(page);
  const joined = await drop(page, counters("gemm"));
  assert.deepEqual([joined.timeline_ms.total, joined.kernels[0].launches[0].counters.bytes], [0.1, 20e6]);
  assert.deepEqual(await drop(page, counters("gemm")), joined);
  assert.deepEqual(await openFiles(page), ["trace.json", "counters.csv"]);
  assert.deepEqual(await remove(page, "counters.csv"), alone);

  await drop(page, counters("gemm"));
  assert.equal((await remove(page, "trace.json")).timeline_ms, null);
  assert.deepEqual(await drop(page, PRODUCT), joined);
});

test("counters of another program, and another trace, open by themselves", async (t) => {
  const page = await start(t, PRODUCT);
  assert.deepEqual((await drop(page, counters("sort"))).scope.files, ["counters.csv"]);
  assert.deepEqual((await drop(page, PRODUCT)).scope.files, ["trace.json"]);
  await drop(page, { ...PRODUCT, name: "next.json" });
  assert.deepEqual(await openFiles(page), ["next.json"]);
  await button(page, "Remove next.json").click();
  await button(page, "Try a synthetic example").waitFor();
});

test("a capture gives a replay its shapes, and cannot stay open without it", async (t) => {
  const [replay, capture] = graphFiles();
  const page = await start(t, replay);
  assert.equal((await downloadedReport(page)).modelled_percent, 0);
  assert.equal((await drop(page, capture)).operations[0].flops, 2e9);
  await button(page, "Remove replay.json").click();
  await button(page, "Try a synthetic example").waitFor();
});

test("more ranks join, and keep the device, the step and the comparison", async (t) => {
  const page = await start(t, rankFile(2));
  await drop(page, file("lab.json", DEVICE));
  await compareWith(page, rankFile(1, "other.json"));
  await button(page, "Swap traces").waitFor();
  await page.getByLabel("Step", { exact: true }).selectOption("1");
  assert.equal((await drop(page, rankFile(3))).ranks.count, 2);
  const all = await drop(page, [rankFile(0), rankFile(1)]);
  assert.deepEqual([all.ranks.count, all.ranks.straggler, all.device.peaks.name], [4, 2, "Lab"]);
  assert.deepEqual([all.scope.files, all.comparison.traces[1].file], [["rank2.json"], "other.json"]);
  assert.equal(await page.getByLabel("Step", { exact: true }).inputValue(), "1");
  assert.equal(await page.getByLabel("GPU", { exact: true }).inputValue(), "2");

  const rest = await remove(page, "rank2.json");
  assert.deepEqual([rest.ranks.count, rest.scope.files], [3, ["rank0.json"]]);
  assert.match((await remove(page, "lab.json")).device.peaks.name, /H100/);
  assert.equal((await drop(page, rankFile(1))).ranks, undefined);
});

test("a device file counts when it comes with the trace, and its typo is named wherever it is dropped", async (t) => {
  const typo = file("lab.json", JSON.stringify(DEVICE).replace("peak_tflops", "peak_tflop"));
  const page = await start(t);
  const told = () => page.getByRole("alert").getByText(/lab\.json.*peak_tflop\. Did you mean peak_tflops/).waitFor();
  await chooseFiles(page, typo);
  await told();
  await chooseFiles(page, [PRODUCT, file("lab.json", DEVICE)]);
  await button(page, "Remove lab.json").waitFor();
  await chooseFiles(page, typo);
  await told();
  assert.equal((await downloadedReport(page)).device.peaks.name, "Lab");
});

test("a refused file leaves the report, typed peaks and ticks, and its message goes with the next success", async (t) => {
  const page = await start(t, EXAMPLE);
  const before = (await download(page, "Download Markdown")).text;
  await button(page, "Edit peaks").click();
  const [typed, tick] = [page.getByLabel("Memory bandwidth"), page.locator("#what-if").getByRole("checkbox").first()];
  await typed.fill("1234");
  await tick.check();
  for (const give of [chooseFiles, compareWith]) {
    for (const refused of [file("notes.txt", "no trace"), graphFiles()[1], file("lab.json", '{"peak_tflops":')]) {
      await give(page, refused);
      await page.getByRole("alert").getByText(refused.name).waitFor();
      assert.deepEqual([await typed.inputValue(), await tick.isChecked()], ["1234", true]);
      assert.equal((await download(page, "Download Markdown")).text, before);
      await page.getByRole("alert").waitFor({ state: "detached" });
    }
  }
  await chooseFiles(page, file("notes.txt", "no trace"));
  await page.getByRole("alert").waitFor();
  await button(page, "Use these peaks").click();
  await page.getByRole("alert").waitFor({ state: "detached" });
  assert.equal((await downloadedReport(page)).device.peaks.memory_bandwidth_gb_s, 1234);
  assert.ok(await tick.isChecked());
});

test("a reopened export refuses a device file, and can still be downloaded", async (t) => {
  const page = await start(t, PRODUCT);
  const reopened = await drop(page, file("analysis.json", (await download(page, "Download JSON")).text));
  await chooseFiles(page, file("lab.json", DEVICE));
  await page.getByRole("alert").getByText("needs the trace").waitFor();
  assert.deepEqual(await downloadedReport(page), reopened);
  assert.match((await download(page, "Save HTML")).text, /^<!DOCTYPE html>/);
  assert.deepEqual(await openFiles(page), ["analysis.json"]);
});

test("a compressed export is compared with as a plain one is", async (t) => {
  const page = await start(t, PRODUCT);
  await compareWith(page, file("old.json.gz", gzipSync((await download(page, "Download JSON")).text)));
  await page.getByText("Earlier report", { exact: true }).first().waitFor();
  assert.equal((await downloadedReport(page)).prediction_check.earlier_file, "trace.json");
});

test("a worker that fails gives its own cause, and the open report outlives it", async (t) => {
  const { page, errors } = await openForTest(t);
  await chooseFiles(page, PRODUCT);
  await waitForReport(page);
  while (page.workers().length < 3) await page.waitForTimeout(50);
  const sabotage = () => self.addEventListener("message", () => Promise.reject(new Error("planted")));
  const failSpares = () => Promise.all(page.workers().slice(-2).map((worker) => worker.evaluate(sabotage)));
  await failSpares();
  await chooseFiles(page, EXAMPLE);
  await page.getByRole("alert").getByText("planted").waitFor();
  assert.deepEqual((await downloadedReport(page)).scope.files, ["trace.json"]);

  while (page.workers().length < 3) await page.waitForTimeout(50);
  for (const worker of page.workers().slice(-2)) {
    if ((await worker.evaluate(() => self.name)) === "unpacker") await worker.evaluate(sabotage);
  }
  const { notices } = await drop(page, [0, 1, 2, 3].map((rank) => rankFile(rank)));
  assert.match(notices.find(({ code }) => code === "skipped-file").message, /rank\d\.json.*planted/);
  assert.deepEqual(errors.splice(0).filter((error) => !error.includes("planted")), []);
});

test("swapping twice keeps each trace's device, GPUs and timeline", async (t) => {
  const a100 = { name: "NVIDIA A100-SXM4-80GB", computeMajor: 8, computeMinor: 0, numSms: 108, totalGlobalMem: 85e9 };
  const calls = [{ size: 1000, us: 200 }, { size: 1000, us: 20, gpu: 1 }];
  const page = await start(t, PRODUCT);
  await drop(page, file("lab.json", DEVICE));
  await compareWith(page, traceFile(calls, { name: "second.json", device: a100 }));
  const device = page.getByLabel("Device", { exact: true });
  const swap = async (name) => {
    await button(page, "Swap traces").click();
    await page.getByRole("heading", { level: 1, name }).waitFor();
    const detected = await device.locator("option").first().innerText();
    return [(await downloadedReport(page)).device.peaks.name, await device.inputValue(), detected.match(/[AH]100/)[0]];
  };
  await page.getByRole("link", { name: "Timeline" }).click();
  assert.deepEqual((await swap("second.json")).slice(1), ["detected", "A100"]);
  assert.equal(await page.getByLabel("GPU", { exact: true }).locator("option").count(), 2);
  await page.getByRole("application", { name: "Timeline chart" }).press("ArrowRight");
  await page.getByRole("region", { name: "Chosen event" }).getByText("200").first().waitFor();
  await device.selectOption("mi300x");
  assert.deepEqual(await swap("trace.json"), ["Lab", "custom", "H100"]);
  assert.equal(await page.getByLabel("GPU", { exact: true }).count(), 0);
  assert.deepEqual((await swap("second.json")).slice(1), ["mi300x", "A100"]);
});

test("unrelated traces get no percentage of change", async (t) => {
  const page = await start(t, traceFile([{ us: 100, op: "aten::add", kernel: "elementwise_add" }]));
  await compareWith(page, traceFile([{ us: 300, op: "aten::mul", kernel: "elementwise_mul" }, { size: 900, us: 9000 }]));
  await button(page, "Swap traces").waitFor();
  const texts = [await page.locator(".sections").innerText(), (await download(page, "Download Markdown")).text];
  for (const text of texts) assert.doesNotMatch(text, /% (faster|slower)|[+−-][\d.]+%/);
  assert.doesNotMatch((await download(page, "Download JSON")).text, /"difference_percent": [^n]/);
});

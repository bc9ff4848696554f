// The scorecard, phases, the folded layer, steps over time and projection, on synthetic traces.
import assert from "node:assert/strict";
import { test } from "node:test";

import { traceFile, transformerFile } from "../support/kineto.mjs";
import { download, downloadedReport, start } from "../support/page.mjs";

/** Six steps of a 1 ms forward and a 2 ms backward product. Step 3 first waits for `pauseUs`. */
const training = ({ pauseUs = 0, name = "trace.json" } = {}) =>
  traceFile(
    [0, 1, 2, 3, 4, 5].flatMap((step) => [
      { us: 1000, size: 4096, kernel: "gemm_a", range: `forward ${step}`, gapUs: step === 3 ? pauseUs : 0 },
      { us: 2000, size: 8192, kernel: "gemm_b", range: "backward", step },
    ]),
    { name },
  );

const chart = (page, name) => page.getByRole("application", { name: `${name} chart` });
const scores = async (page) => (await page.locator(".scorecard > div").allInnerTexts()).map((it) => it.split(/\n+/));

test("the scorecard of a training step has its time and MFU, and asks for the batch", async (t) => {
  const page = await start(t, training());
  const [step, throughput, mfu] = await scores(page);
  const percent = (100 * 2 * (4096 ** 3 + 8192 ** 3)) / 3e-3 / 989.4e12;
  assert.deepEqual([step[1], throughput[1], mfu[1]], ["3.00 ms", "—", `${percent.toFixed(1)}%`]);
  assert.match(mfu[2], /989 TFLOP.* data-sheet bf16, modelled/);

  await page.getByRole("button", { name: "Model and batch" }).click();
  await page.getByLabel("Sequences in a step").fill("30");
  await page.getByRole("button", { name: "Use these sizes" }).click();
  await page.locator(".scorecard").getByText("10,000").waitFor();
});

test("a phase narrows the report and the timeline, and Back widens them again", async (t) => {
  const page = await start(t, training());
  await page.locator("#phases").getByRole("button", { name: "Backward", exact: true }).click();
  await page.locator("#summary").getByText("cover only what the phase").waitFor();
  assert.match(page.url(), /filter=phase:backward/);
  assert.deepEqual((await downloadedReport(page)).kernels.map((kernel) => kernel.name), ["gemm_b"]);
  assert.equal((await scores(page))[0][1], "3.00 ms");

  await page.getByRole("link", { name: "Timeline", exact: true }).click();
  await page.locator("#explore").getByText("6 found").waitFor();
  await page.goBack();
  await page.goBack();
  await page.locator("#summary").getByText("cover only what the phase").waitFor({ state: "detached" });
  assert.equal(await page.getByLabel("Phase", { exact: true }).inputValue(), "");
});

test("a range is chosen from its bar with the keys", async (t) => {
  const page = await start(t, training());
  await chart(page, "Ranges").press("End");
  await chart(page, "Ranges").getByText("forward #").waitFor();
  await chart(page, "Ranges").press("Enter");
  await page.locator("#summary").getByText("cover only what the range").waitFor();
  assert.deepEqual((await downloadedReport(page)).kernels.map((kernel) => kernel.name), ["gemm_a"]);
});

test("a slow step leads to the timeline", async (t) => {
  const page = await start(t, training({ pauseUs: 2000 }));
  await page.locator("#steps").getByText("One step is much slower").waitFor();
  await page.locator("#steps").getByRole("button", { name: "Step 3" }).click();
  await page.waitForURL(/view=timeline&zoom=8500000,14500000/);
});

test("a serving trace has tokens a second, one layer, and step time against tokens", async (t) => {
  const page = await start(t, transformerFile({ tokens: [8, 8, 32, 8] }));
  assert.deepEqual((await scores(page)).map(([label]) => label), ["Step time", "Tokens a second", "Time per output token", "MBU"]);
  await page.locator("#layer").getByText("16 layers runs 8 kernels in 240 µs").waitFor();
  const strip = chart(page, "Forward layer");
  await strip.hover({ position: { x: (await strip.boundingBox()).width * (2.5 / 8), y: 20 } });
  assert.match(await strip.locator(".tooltip").innerText(), /^attention\n/);

  await chart(page, "Step time against tokens").press("Home");
  await chart(page, "Step time against tokens").getByText("8 tokens").waitFor();
});

test("another GPU gives a range and a split, and the saved page and picture hold the same drawing", async (t) => {
  const page = await start(t, training());
  await page.getByLabel("Replay the step on").selectOption("a100-sxm4-80gb");
  await page.locator("#projection").getByText(/3\.00 ms step should take .* as long/).waitFor();
  await page.locator("#project:focus").waitFor();
  assert.ok((await downloadedReport(page)).projection.low_ms > 6);

  const picture = (await download(page, "Save SVG of the projected step")).text;
  assert.match(decodeURIComponent(picture.replace(/%(?![0-9A-F]{2})/g, "%25")), /A100 SXM4/);
  assert.match((await download(page, "Save HTML")).text, /alt="Projected step chart"/);
});

test("a comparison has the scorecard and the phases of both traces", async (t) => {
  const page = await start(t, training());
  await page.getByLabel("Compare with").setInputFiles(training({ name: "second.json" }));
  await page.locator("#scorecard").getByRole("row", { name: /Step time 3\.00 ms.*3\.00 ms/ }).waitFor();
  await page.locator("#phases").getByRole("cell", { name: "Backward, Trace 2" }).waitFor();
});

test("the launch table is folded away", async (t) => {
  const page = await start(t, training());
  assert.equal(await page.getByRole("table", { name: "Launches" }).isVisible(), false);
});

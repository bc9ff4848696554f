// From the lever to its experiment and back, on the synthetic example.
import assert from "node:assert/strict";
import { test } from "node:test";

import { traceFile } from "../support/kineto.mjs";
import { chooseFiles, downloadedReport, openPage, start, waitForReport } from "../support/page.mjs";

async function startWithExample(t) {
  const page = await start(t);
  await page.getByRole("button", { name: "Try a synthetic example" }).click();
  await waitForReport(page);
  return { page, report: await downloadedReport(page) };
}

const times = (speedup) => `${speedup.toFixed(2)}×`;

/** The result that a prediction's experiment would write if its candidate gained nothing. */
function resultWithoutGain(report, prediction, vendor = "NVIDIA") {
  const time = { median_us: 100, low_us: 99, high_us: 101, rounds: 20 };
  const result = {
    format: "ridgepoint-experiment-result",
    schema_version: 1,
    id: prediction.experiment.id,
    device: { vendor, name: report.device.reported_name },
    reduced: false,
    timing_scope: "one call",
    variants: ["baseline", "candidate"].map((role) => ({ name: role, role, check: "passed", time, error: null })),
    observations: [],
    notes: [],
  };
  return { name: "result.json", mimeType: "application/json", buffer: Buffer.from(JSON.stringify(result)) };
}

test("the lever is shown with the report's gain, and ticking it replays that gain", async (t) => {
  const { page, report } = await startWithExample(t);
  const gain = times(report.next_lever.predicted_speedup);
  await page.locator("#lever").getByText(gain, { exact: true }).waitFor();

  const panel = page.locator("#what-if");
  await panel.getByText("1.00× as fast").waitFor();
  await panel.getByRole("checkbox").first().check();
  await panel.getByText(`${gain} as fast`).waitFor();
  await panel.getByRole("checkbox").first().uncheck();
  await panel.getByRole("slider").first().fill("-1");
  await panel.getByText(/0\.\d\d× as fast/).waitFor();
});

test("the first screen says what limits the step, what to change, where and for what gain", async (t) => {
  const { page, report } = await startWithExample(t);
  const [fix] = report.fixes;
  const inView = async (locator) => {
    const { y, height } = await locator.boundingBox();
    return y + height <= page.viewportSize().height;
  };
  const lever = page.locator("#lever");
  assert.ok(fix.evidence.startsWith(report.verdict));
  assert.equal(await lever.locator("pre").textContent(), fix.code.text);
  assert.equal(await lever.locator(".where").textContent(), `Where ${fix.where.replaceAll("`", "")}`);
  for (const part of [".verdict", "#lever .advice", "#lever .stake", "#lever .where", "#lever pre"]) {
    assert.ok(await inView(page.locator(part)), part);
  }
  assert.equal(await lever.locator(".follow-ups li").count(), 2);
  assert.equal(await page.locator("#fixes .card").first().getAttribute("id"), `fix-${fix.id}`);
});

test("the brief and the code are copied", async (t) => {
  const { page, report } = await startWithExample(t);
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  const copied = async (button) => {
    await button.click();
    await page.getByText("Copied").first().waitFor();
    return page.evaluate(() => navigator.clipboard.readText());
  };
  const brief = await copied(page.getByRole("button", { name: "Copy brief" }));
  assert.ok(brief.includes(`**Fix:** ${report.fixes[0].title}.`) && brief.split(/\s+/).length <= 301, brief);
  await page.getByText("Copied").waitFor({ state: "detached" });
  assert.equal(await copied(page.locator("#lever").getByRole("button", { name: "the code" })), report.fixes[0].code.text);
});

test("a fix holds its findings and their experiment, and a result without a gain refutes it", async (t) => {
  const { page, report } = await startWithExample(t);
  const prediction = report.predictions.find((each) => each.finding?.tier === "fusion");
  const finding = page.locator(`#fusion-p${prediction.finding.rank}`);
  assert.equal(await finding.count(), 0);
  const card = page.locator(`#fix-${prediction.fix}`);
  await card.getByRole("button", { name: /^Assumptions and \d+ findings?$/ }).click();
  await finding.waitFor();
  const [script] = await Promise.all([
    page.waitForEvent("download"),
    card.getByRole("button", { name: "Download experiment" }).click(),
  ]);
  assert.match(script.suggestedFilename(), /\.py$/);

  await chooseFiles(page, resultWithoutGain(report, prediction));
  await page.locator("#fixes").getByText("Its experiment refuted it").waitFor();
  assert.equal(await card.count(), 0);
  const refuted = (await downloadedReport(page)).fixes.find((fix) => fix.id === prediction.fix);
  assert.deepEqual([refuted.status, refuted.speedup], ["too-small", 1]);
});

test("a result that is not evidence says so without a click", async (t) => {
  const { page, report } = await startWithExample(t);
  await chooseFiles(page, resultWithoutGain(report, report.predictions[0], null));
  await page.locator("#lever").getByText("not evidence, because it ran on a CPU").waitFor();
  await page.locator("#warnings").getByText("It changes no figure.").waitFor();
});

test("one step can be picked, and the whole window again", async (t) => {
  const { page, report } = await startWithExample(t);
  await page.getByLabel("Step", { exact: true }).selectOption("2");
  await page.getByText("A chosen part").waitFor();
  assert.equal((await downloadedReport(page)).timeline_ms.total, report.steps.list[2].time_ms);
  await page.getByLabel("Step", { exact: true }).selectOption("");
  await page.getByText("A chosen part").waitFor({ state: "detached" });
  assert.deepEqual(await downloadedReport(page), report);
});

test("a loop over one kernel lists its first steps, and counts and exports them all", async (t) => {
  const { page, close } = await openPage();
  t.after(close);
  await chooseFiles(page, traceFile(Array(600).fill({ us: 20, size: 512 })));
  await waitForReport(page);
  const options = await page.getByLabel("Step", { exact: true }).locator("option").allTextContents();
  assert.match(options[0], /^All 600 steps/);
  assert.equal(options.length, 1 + 500);
  const { steps } = await downloadedReport(page);
  assert.equal(steps.list.length, 600);
  assert.equal(steps.full_length, undefined);
});

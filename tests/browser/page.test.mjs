// The page as a user meets it. `pipeline.test.mjs` covers the workers behind it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";

import { traceFile } from "../support/kineto.mjs";
import { chooseFiles, download, downloadedReport, start, waitForReport } from "../support/page.mjs";

/** 2 × 1000³ FLOPs in 2 ms is 1 TFLOPS, and 2 × 2000³ in 1 ms is 16. The GPU is idle for 1 ms of 4. */
const PRODUCTS = [
  { size: 1000, us: 2000 },
  { size: 2000, us: 1000, gapUs: 1000 },
];

const jsonFile = (name, value) => ({ name, mimeType: "application/json", buffer: Buffer.from(JSON.stringify(value)) });
const button = (scope, name) => scope.getByRole("button", { name });
const chart = (page) => page.getByRole("application", { name: "Roofline chart" });
const pixels = (page) => page.locator("canvas").evaluate((canvas) => canvas.toDataURL());
const hasFocus = (locator) => locator.and(locator.page().locator(":focus")).waitFor();

async function startWithExample(t, options) {
  const page = await start(t, undefined, options);
  await button(page, "Try a synthetic example").click();
  await waitForReport(page);
  return page;
}

async function unfoldEverything(page) {
  const folded = page.locator('[aria-expanded="false"]');
  while (await folded.evaluateAll((buttons) => buttons.map((button) => button.click()).length));
}

async function copied(page, scope) {
  await button(scope, "Copy").last().click();
  await button(scope, "Copied").waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

test("the example is labelled synthetic, and the page shows what its report holds", async (t) => {
  const page = await startWithExample(t);
  const report = await downloadedReport(page);
  await page.getByText("Synthetic trace", { exact: true }).waitFor();
  assert.equal(await page.locator(".verdict").textContent(), report.verdict.replaceAll("`", ""));

  await unfoldEverything(page);
  for (const [tier, findings] of Object.entries(report.findings)) {
    for (const [index, finding] of findings.entries()) {
      const card = page.locator(`#${tier}-p${index + 1}`);
      assert.equal(await card.locator("h3").textContent(), finding.title.replaceAll("`", ""));
      assert.ok(await card.locator("table").first().isVisible());
    }
  }
  assert.ok(report.findings.compute.length > 0);
  assert.equal(await page.locator("#checks li").count(), report.checks.length);
  assert.doesNotMatch(await page.locator("main").innerText(), /`|NaN/);
});

test("the step time and the bar match the trace", async (t) => {
  const page = await start(t, traceFile(PRODUCTS));
  const figures = (await page.locator("#summary .figures dd").allInnerTexts()).map((text) => text.split("\n")[0]);
  assert.equal(figures[0], "2.00 ms");
  assert.match(await page.locator("#summary .legend").innerText(), /GEMM\s+75\.0%.*Idle\s+25\.0%/s);
  const widths = await page.locator("#summary .stacked-bar > *").evaluateAll((parts) => parts.map((part) => part.clientWidth));
  assert.deepEqual([widths.length, Math.round((10 * widths[0]) / widths[1])], [2, 30]);
});

test("the recipe and each section can be copied", async (t) => {
  const page = await start(t, undefined, { permissions: ["clipboard-read", "clipboard-write"] });
  assert.match(await copied(page, page.locator(".recipe")), /^from torch.*record_shapes=True.*with_stack=True/s);

  await chooseFiles(page, traceFile(PRODUCTS));
  const markdown = (await download(page, "Download Markdown")).text;
  const headings = {
    "#summary > header": "Executive Summary",
    "#compute": "Compute Kernel",
    "#system": "System-Level",
    ".findings-lead": "Detailed Analysis",
    "#scope": "Appendix",
  };
  for (const [section, heading] of Object.entries(headings)) {
    const text = await copied(page, page.locator(section));
    assert.match(text, new RegExp(`^## ${heading}`, "m"));
    assert.ok(markdown.includes(text.trim()), section);
  }
});

test("a refusal leaves the report, can be dismissed, and comes again for the same file", async (t) => {
  const page = await start(t, traceFile(PRODUCTS));
  for (let attempt = 0; attempt < 2; attempt += 1) {
    await chooseFiles(page, jsonFile("other.json", { name: "a package" }));
    assert.match(await page.getByRole("alert").innerText(), /other\.json/);
    assert.equal(await button(page, "Download").count(), 2);
    assert.equal(await page.getByLabel("Open trace", { exact: true }).inputValue(), "");
    await button(page, "Dismiss").click();
    await page.getByRole("alert").waitFor({ state: "detached" });
  }
});

test("the page reacts to a dragged file but not to dragged text, and opens the drop", async (t) => {
  const page = await start(t);
  const overlay = page.getByText("Drop to analyse");
  const text = await page.evaluateHandle(() => new DataTransfer());
  await text.evaluate((transfer) => transfer.setData("text/plain", "words"));
  await page.dispatchEvent("h1", "dragenter", { dataTransfer: text });
  assert.equal(await overlay.isVisible(), false);

  const dataTransfer = await page.evaluateHandle((json) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([json], "dropped.json"));
    return transfer;
  }, traceFile(PRODUCTS).buffer.toString());
  for (const type of ["dragenter", "dragleave", "dragenter", "drop"]) {
    await page.dispatchEvent("main", type, { dataTransfer });
    await overlay.waitFor({ state: type === "dragenter" ? "visible" : "hidden" });
  }
  await page.getByRole("heading", { name: "dropped.json" }).waitFor();
  await waitForReport(page);
});

test("progress shows the phase, the share and the rate until it is cancelled", async (t) => {
  const page = await start(t);
  const member = gzipSync('{"ph":"i","name":"tick","ts":1},'.repeat(1_000_000));
  const buffer = Buffer.concat([gzipSync('{"traceEvents":['), ...Array(200).fill(member)]);
  await chooseFiles(page, { name: "long.json.gz", mimeType: "application/gzip", buffer });
  await page.getByText(/\d+% · .* · [\d,]+ MB\/s/).waitFor();
  assert.equal(await page.getByRole("status").innerText(), "Reading");
  assert.equal(await button(page, "Download").count(), 0);
  await button(page, "Cancel").click();
  await button(page, "Browse files").waitFor();
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("the roofline leads from a point to its finding, by keyboard and by pointer", async (t) => {
  const page = await start(t, traceFile(PRODUCTS), { deviceScaleFactor: 2 });
  const tooltip = page.locator(".tooltip");
  const evidence = page.getByRole("group", { name: "Operations in this finding" });
  await chart(page).press("ArrowRight");
  assert.match(await tooltip.innerText(), /\(1000,1000\) bf16.*\b1 TFLOPS/s);
  await chart(page).press("ArrowRight");
  assert.match(await tooltip.innerText(), /\(2000,2000\) bf16.*16 TFLOPS/s);
  assert.equal(await evidence.count(), 0);
  await chart(page).press("Enter");
  await hasFocus(page.locator(".card", { has: evidence.filter({ hasText: "(2000,2000)" }) }));

  await chart(page).press("Home");
  await chart(page).scrollIntoViewIfNeeded();
  const ring = await page.locator(".ring").boundingBox();
  await chart(page).press("Escape");
  await tooltip.waitFor({ state: "detached" });
  await page.mouse.move(ring.x + ring.width / 2, ring.y + ring.height / 2);
  assert.match(await tooltip.innerText(), /\(1000,1000\)/);
  await page.mouse.down();
  await page.mouse.up();
  await hasFocus(page.locator(".card", { has: evidence.filter({ hasText: "(1000,1000)" }) }));

  await button(page, "Show as a table").click();
  assert.equal(await page.getByRole("group", { name: "Plotted operations" }).locator("tbody tr").count(), 2);
  const canvas = page.locator("canvas");
  assert.equal(Number(await canvas.getAttribute("width")), 2 * Math.round((await canvas.boundingBox()).width));
});

test("a first tap on a point shows its details, and a second opens its finding", async (t) => {
  const page = await start(t, traceFile(PRODUCTS), { hasTouch: true, viewport: { width: 390, height: 800 } });
  await chart(page).press("Home");
  await chart(page).scrollIntoViewIfNeeded();
  const ring = await page.locator(".ring").boundingBox();
  await chart(page).blur();
  const tap = () => page.touchscreen.tap(ring.x + ring.width / 2, ring.y + ring.height / 2);
  await tap();
  assert.match(await page.locator(".tooltip").innerText(), /\(1000,1000\)/);
  assert.equal(await page.locator(".card table").count(), 0);
  await tap();
  await hasFocus(page.locator(".card:has(table)"));
});

test("an unknown device plots without roofs until one is chosen", async (t) => {
  const page = await start(t, traceFile(PRODUCTS, { device: { name: "Prototype 9" } }));
  assert.match(await page.locator(".explanation").innerText(), /Unknown.*Prototype 9/s);
  await button(page, "Could not run").click();
  assert.match(await page.locator("#checks").innerText(), /device is unknown|No device|choose a device/i);
  await chart(page).press("Home");
  assert.doesNotMatch(await page.locator(".tooltip").innerText(), /Efficiency/);
  const before = await pixels(page);

  await button(page, "Choose a device").click();
  const select = page.getByLabel("Device", { exact: true });
  await hasFocus(select);
  await select.selectOption("mi300x");
  await button(page, "Choose a device").waitFor({ state: "detached" });
  await hasFocus(select);
  await chart(page).press("Home");
  assert.match(await page.locator(".tooltip").innerText(), /Efficiency/);
  assert.notEqual(await pixels(page), before);
  assert.equal((await downloadedReport(page)).device.peaks.id, "mi300x");

  await chooseFiles(page, traceFile(PRODUCTS, { name: "next.json" }));
  await page.locator("#scope").getByText("next.json").waitFor();
  assert.equal((await downloadedReport(page)).device.certainty, "named");
});

test("peaks can be typed in or loaded, and wrong ones are refused with the reason", async (t) => {
  const page = await start(t, traceFile(PRODUCTS));
  const efficiency = (text) => page.getByRole("group", { name: "Plotted operations" }).getByText(text).waitFor();
  const refusal = (text) => page.getByRole("alert").filter({ hasText: text }).waitFor();
  await button(page, "Show as a table").click();
  await button(page, "Edit peaks").click();

  const peak = page.getByRole("group", { name: "Matrix peaks" }).getByLabel("bf16");
  await peak.fill("fast");
  await peak.press("Enter");
  await refusal("matrix bf16 peak must be a number");
  await peak.fill("40");
  await button(page, "Use these peaks").click();
  await efficiency("40.0%");
  assert.equal(await page.getByRole("alert").count(), 0);

  const input = page.getByLabel("Load a device file");
  await input.setInputFiles(jsonFile("notes.json", [1]));
  await refusal("notes.json: This is not a device file");
  const traceLens = { name: "Lab board", mem_bw_gbps: 1000, max_achievable_tflops: { matrix_bf16: 20 } };
  await input.setInputFiles(jsonFile("lab.json", traceLens));
  await efficiency("80.0%");
  assert.equal(await peak.inputValue(), "20");
  assert.equal(await page.locator("#device :checked").innerText(), "Lab board (your peaks)");

  await page.getByLabel("Device", { exact: true }).selectOption({ index: 0 });
  await page.getByText("The trace names this device.", { exact: true }).waitFor();
});

test("the GPU select appears for several GPUs, and starts on the busiest", async (t) => {
  const page = await start(t, traceFile(PRODUCTS));
  const select = page.getByLabel("GPU", { exact: true });
  assert.equal(await select.count(), 0);
  await chooseFiles(page, traceFile([{ us: 3000 }, { us: 7000, gpu: 1 }]));
  const total = page.locator(".figures dd").first();
  await total.filter({ hasText: "7.00 ms" }).waitFor();
  assert.match(await select.locator(":checked").innerText(), /^GPU 1/);
  await select.selectOption({ index: 0 });
  await total.filter({ hasText: "3.00 ms" }).waitFor();
});

test("a trace without shapes says what could not be analysed", async (t) => {
  const page = await start(t, traceFile([{ us: 1000 }]));
  assert.match(await page.locator("#roofline").innerText(), /record_shapes/);
  await unfoldEverything(page);
  const fusion = page.locator("#checks li").filter({ hasText: "Kernel fusion" });
  assert.match(await fusion.textContent(), /no shapes/);
  await chooseFiles(page, traceFile(PRODUCTS));
  await chart(page).waitFor();
  await unfoldEverything(page);
  assert.doesNotMatch(await fusion.textContent(), /no shapes/);
});

test("hostile names stay text, and do not widen a phone's page", async (t) => {
  const hostile = `<img src=x onerror=alert(1)><b id=injected>\`|-->${"W".repeat(400)}`;
  const calls = [{ size: 1000, us: 2000, kernel: hostile }, { size: 1000, us: 2000, op: hostile, kernel: hostile }];
  const trace = traceFile(calls, { name: "<i id=injected>.json", device: { name: hostile } });
  const page = await start(t, trace, { viewport: { width: 360, height: 740 } });
  await page.getByLabel("Device", { exact: true }).selectOption("h100-sxm");
  await page.locator("#compute .card").first().waitFor();
  await unfoldEverything(page);
  await chart(page).press("Home");
  assert.equal(await page.locator("h1").innerText(), trace.name);
  assert.ok((await page.locator("#compute").textContent()).includes(hostile));
  assert.equal(await page.locator("#injected, main img").count(), 0);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});

test("a long table is built a page at a time", async (t) => {
  const page = await start(t, traceFile(Array.from({ length: 30 }, (_, index) => ({ size: 512 + index, us: 100 }))));
  const rows = page.locator("#roofline tbody tr");
  await button(page, "Show as a table").click();
  assert.equal(await rows.count(), 20);
  await button(page, "Show more rows (10 left)").click();
  assert.deepEqual([await rows.count(), await button(page, "Show more rows").count()], [30, 0]);
});

test("the theme follows the system, repaints the chart, and remembers an override", async (t) => {
  const page = await start(t, traceFile(PRODUCTS), { colorScheme: "light" });
  const theme = (name) => page.locator(`html[data-theme=${name}]`).waitFor();
  await theme("light");
  const light = await pixels(page);
  await page.emulateMedia({ colorScheme: "dark" });
  await theme("dark");
  assert.notEqual(await pixels(page), light);
  await button(page, "Switch to the light theme").click();
  await theme("light");
  await page.reload();
  await theme("light");
});

test("the verdict is drawn before the rest is built, and the downloads come last", async (t) => {
  const page = await start(t);
  const frames = await page.evaluateHandle(() => {
    const seen = new Set();
    const look = () => {
      const parts = ["#summary", "#checks", ".heading .actions"].filter((part) => document.querySelector(part));
      seen.add(parts.join(" "));
      requestAnimationFrame(look);
    };
    look();
    return seen;
  });
  await chooseFiles(page, traceFile([{ size: 1000, us: 100 }]));
  await waitForReport(page);
  await page.waitForFunction((seen) => seen.size === 3, frames);
  assert.deepEqual(await frames.evaluate((seen) => [...seen]), ["", "#summary", "#summary #checks .heading .actions"]);
});

// Back, Forward and links, and a selection that outlasts a change of ranks.
import assert from "node:assert/strict";
import { test } from "node:test";

import { traceFile } from "../support/kineto.mjs";
import { chooseFiles, downloadedReport, ridgepoint, start, waitForReport } from "../support/page.mjs";

const EXAMPLE = { name: "example.json", mimeType: "application/json", buffer: ridgepoint("example") };
/** In milliseconds: a slow product from 0 to 6, then a slow addition to 10. */
const CALLS = [
  { size: 2000, us: 6000 },
  { size: 4000, us: 4000, op: "aten::add", kernel: "vectorized_elementwise_kernel<add>" },
];

const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const tab = (page, name) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name });
const section = (page, name) => page.getByRole("navigation", { name: "Report" }).getByRole("link", { name });
const total = async (page) => (await downloadedReport(page)).timeline_ms.total;
const chosenRow = (page, name) => page.getByRole("region", { name: "Chosen row" }).getByRole("heading", { name }).waitFor();

const inView = (page, selector) =>
  page.waitForFunction((selector) => {
    const top = document.querySelector(selector)?.getBoundingClientRect().top;
    return top >= 0 && top < innerHeight && document.querySelector(selector).checkVisibility();
  }, selector);

/** Changes the address as a user would, and waits for the report on its range. */
async function analyse(page, range) {
  await page.evaluate((range) => (location.hash = `${location.hash || "v=1"}&range=${range}`), range);
  await page.getByText(/is analysed\./).waitFor();
}

test("Back and Forward retrace a section link, a roofline dot and a link to a finding", async (t) => {
  const page = await start(t, EXAMPLE);
  await section(page, "Roofline").click();
  await inView(page, "#roofline");
  await page.locator("#roofline").getByRole("button", { name: "Show as a table" }).click();
  const link = page.locator("#roofline").getByRole("button", { name: /finding P\d/ }).last();
  const card = `#${(await link.innerText()).replace(" finding P", "-p")}`;
  await link.click();
  await inView(page, card);
  await page.goBack();
  await page.waitForURL(/#roofline$/);
  await page.goBack();
  await inView(page, ".verdict");
  await page.goForward();
  await page.goForward();
  await inView(page, card);

  await section(page, "Roofline").click();
  await inView(page, "#roofline");
  const chart = page.getByRole("application", { name: "Roofline chart" });
  await chart.press("ArrowRight");
  await chart.press("Enter");
  await page.waitForURL(/select=op:/);
  const followed = page.url();
  await page.goBack();
  await page.waitForURL(/#roofline$/);
  await inView(page, "#roofline");
  await page.goForward();
  await page.waitForURL(followed);
});

test("a section link keeps the range, in the report and in the address", async (t) => {
  const page = await start(t, traceFile(CALLS));
  await analyse(page, "0,2000000");
  await section(page, "Roofline").click();
  await page.waitForURL(/range=0,2000000&at=roofline$/);
  await page.evaluate(() => (location.hash = "checks"));
  await page.waitForURL(/range=0,2000000&at=checks$/);
  assert.equal(await total(page), 2);

  await page.reload();
  await chooseFiles(page, traceFile(CALLS));
  await inView(page, "#checks");
  assert.equal(await total(page), 2);
});

test("another trace starts with no range or selection, and Back does not bring them", async (t) => {
  const page = await start(t, traceFile(CALLS));
  await tab(page, "Operations").click();
  await page.getByRole("row", { name: /aten::mm/ }).click();
  await page.waitForURL(/select=/);
  await analyse(page, "0,2000000");
  await tab(page, "Timeline").click();
  await chooseFiles(page, traceFile(CALLS, { name: "next.json" }));
  await waitForReport(page);
  assert.deepEqual([new URL(page.url()).hash, await total(page)], ["", 10]);
  await page.goBack();
  await page.getByRole("grid").waitFor();
  assert.deepEqual([new URL(page.url()).hash, await total(page)], ["#v=1&view=operations", 10]);
});

test("a selected finding is followed to its new rank", async (t) => {
  const page = await start(t, traceFile(CALLS));
  assert.equal((await downloadedReport(page)).findings.compute[0].evidence.category, "GEMM");
  await page.evaluate(() => (location.hash = "compute-p1"));
  await button(page.locator("#compute-p1"), "Its operations").click();
  await page.getByText("Selected: compute finding P1").waitFor();
  await analyse(page, "5000000,10000000");
  await page.getByText("Selected: compute finding P2").waitFor();
  await chosenRow(page, "aten::mm");
});

test("a selected row stays selected through a sort, a range and a swap", async (t) => {
  const page = await start(t, traceFile(CALLS));
  await page.getByLabel("Compare with").setInputFiles(traceFile([{ ...CALLS[0], us: 100 }, CALLS[1]], { name: "b.json" }));
  await button(page, "Swap traces").waitFor();
  await tab(page, "Operations").click();
  await chosenRow(page, "aten::mm");
  await page.getByRole("grid").press("ArrowDown");
  await page.waitForURL(/select=/);
  const isAt = async (index) => {
    await page.locator(`[role=row][aria-selected=true][aria-rowindex="${index + 2}"]`).getByText("aten::add").waitFor();
    await chosenRow(page, "aten::add");
    await page.getByText("Selected: aten::add").waitFor();
  };
  await isAt(1);
  await analyse(page, "5000000,10000000");
  await isAt(0);
  await page.getByRole("columnheader", { name: /time/i }).first().getByRole("button").click();
  await isAt(1);
  await button(page, "Swap traces").click();
  await page.getByText(/is analysed\./).waitFor({ state: "detached" });
  await isAt(1);
  await button(page, "Swap traces").click();
  await page.getByText(/is analysed\./).waitFor();
  assert.equal(await total(page), 5);
});

test("a stretch is analysed, or the page says why not", async (t) => {
  const page = await start(t, traceFile([CALLS[0], { ...CALLS[1], gapUs: 1000 }]));
  const tryEvent = async (event) => {
    await page.evaluate((event) => (location.hash = `v=1&view=timeline&event=${event}`), event);
    await button(page, "Analyse this stretch").click();
  };
  await tryEvent("2,-8000");
  await page.getByRole("alert").getByText("before the first GPU event").waitFor();
  await button(page, "Analyse what is in view").click();
  await page.getByRole("alert").getByText("covers the whole window").waitFor();
  await page.getByRole("application", { name: "Timeline chart" }).press("Escape");
  await button(page, "Analyse this stretch").waitFor({ state: "detached" });
  await tryEvent("0,6000000");
  await page.getByText(/Only 6.* to 7.* is analysed/).waitFor();
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("a tap on a tooltip's link follows it", async (t) => {
  const page = await start(t, traceFile(CALLS), { hasTouch: true });
  await page.getByRole("application", { name: "Roofline chart" }).scrollIntoViewIfNeeded();
  await page.waitForFunction(() => document.querySelector("#roofline canvas")?.hasAttribute("width"));
  await page.getByRole("application", { name: "Roofline chart" }).press("ArrowRight");
  await page.getByText("opens compute finding P1").tap();
  await inView(page, "#compute-p1");
});

test("the timeline fills the window, and opens on the busiest stream", async (t) => {
  const trace = JSON.parse(traceFile(Array(90).fill({ us: 100 })).buffer.toString());
  const kernels = trace.traceEvents.filter((event) => event.cat === "kernel");
  kernels.forEach((kernel, index) => (kernel.tid = kernel.args.stream = Math.min(index, 60)));
  const page = await start(t, { ...EXAMPLE, buffer: Buffer.from(JSON.stringify(trace)) });
  await tab(page, "Timeline").click();
  for (const height of [1200, 800]) {
    await page.setViewportSize({ width: 1280, height });
    await page.waitForFunction(() => {
      const spare = innerHeight - document.querySelector(".timeline canvas")?.getBoundingClientRect().bottom;
      return spare > 0 && spare < 60;
    });
  }
  // The busy stream is the sixty-first track, and each is 41 pixels high.
  assert.ok((await page.locator(".timeline").evaluate((chart) => chart.scrollTop)) > 60 * 41 - 720);
});

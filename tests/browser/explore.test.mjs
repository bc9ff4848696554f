// The views behind a report, and the selection that they share.
import assert from "node:assert/strict";
import { test } from "node:test";

import { traceFile } from "../support/kineto.mjs";
import { chooseFiles, download, start } from "../support/page.mjs";

/** In milliseconds: `first` from 0 to 2, idle to 3, `second` to 4. */
const PRODUCTS = [
  { size: 1000, us: 2000, kernel: "first" },
  { size: 2000, us: 1000, gapUs: 1000, kernel: "second" },
];

const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const tab = (page, name) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name });
const timeline = (page) => page.getByRole("application", { name: "Timeline chart" });
const chosen = (page, kind, name) =>
  page.getByRole("region", { name: `Chosen ${kind}` }).getByRole("heading", { name, exact: true }).waitFor();
const status = (page, text) => page.getByRole("status").getByText(text, { exact: true }).waitFor();
const total = async (page) => JSON.parse((await download(page, "Download JSON")).text).timeline_ms.total;

/** Opens the timeline. Returns where a time, in milliseconds, lies on the stream's lane. */
async function openTimeline(page) {
  await tab(page, "Timeline").click();
  await page.getByRole("list", { name: "Colours in view" }).getByText("GEMM").waitFor();
  const box = await timeline(page).locator("canvas").boundingBox();
  return (ms) => /** @type {const} */ ([box.x + (box.width * (ms / 4 + 0.02)) / 1.04, box.y + 90]);
}

test("a click on the timeline describes an event, and keys lead on from it", async (t) => {
  const page = await start(t, traceFile(PRODUCTS));
  const at = await openTimeline(page);
  await page.mouse.click(...at(1));
  await chosen(page, "event", "first");
  await page.keyboard.press(".");
  await chosen(page, "event", "second");
  await page.keyboard.press("f");
  await page.waitForURL(/zoom=(\d+),(\d+)&event=1,3000000$/);
  await button(page, "Go to the launch").click();
  await chosen(page, "event", "cudaLaunchKernel");
  await page.keyboard.press("ArrowDown");
  await chosen(page, "event", "aten::mm");

  await page.keyboard.press("/");
  await page.keyboard.type("FIRST");
  await status(page, "1 found");
  await page.keyboard.press("Enter");
  await chosen(page, "event", "first");
});

test("a dragged range is analysed, and Back or the button returns to the whole window", async (t) => {
  const page = await start(t, traceFile(PRODUCTS));
  const at = await openTimeline(page);
  await page.mouse.move(...at(2.5));
  await page.mouse.down();
  await page.mouse.move(...at(3.5), { steps: 3 });
  await page.mouse.up();
  const notice = page.getByText(/is analysed\./);
  await notice.waitFor();
  assert.ok(Math.abs((await total(page)) - 1) < 0.02);

  await page.goBack();
  await button(page, "Analyse the whole window").waitFor({ state: "detached" });
  assert.equal(await total(page), 4);
  await page.goForward();
  await button(page, "Analyse the whole window").click();
  assert.equal(await total(page), 4);
});

test("the bar, the timeline, a row and a card lead to one another, and a link restores the place", async (t) => {
  const page = await start(t, traceFile(PRODUCTS));
  await button(page.getByRole("list", { name: "Total time by kind of work" }), "GEMM").click();
  await status(page, "2 found");
  await button(page, "Longest").click();
  await chosen(page, "event", "first");
  await button(page, "Show its row").click();
  await page.getByRole("row", { selected: true }).getByText("(1000,1000)").waitFor();
  await button(page, "Its kernels").click();
  await status(page, "1 of 2 rows");

  await page.reload();
  await chooseFiles(page, traceFile(PRODUCTS));
  await chosen(page, "row", "first");
  await status(page, "1 of 2 rows");
  await tab(page, "Operations").click();
  await page.getByRole("button", { name: /^See compute finding/ }).click();
  await button(page.locator(".card:focus"), "On the timeline").click();
  await page.getByRole("button", { name: /^Selected: compute finding/ }).waitFor();

  await chooseFiles(page, traceFile(PRODUCTS, { name: "next.json" }));
  // The loading card has the name as its heading too.
  await page.locator(".report").getByRole("heading", { name: "next.json" }).waitFor();
  assert.equal(await tab(page, "Report").getAttribute("aria-current"), "page");
});

test("a row leads to its roofline point, and another GPU drops the selection until Back", async (t) => {
  const page = await start(t, traceFile([...PRODUCTS, { size: 500, us: 100, gpu: 1, kernel: "third" }]));
  await tab(page, "Operations").click();
  await page.getByRole("row", { name: /\(2000,2000\)/ }).click();
  await page.getByRole("region", { name: "Chosen row" }).getByText("(2000,2000)").waitFor();
  await button(page, "On the roofline").click();
  await page.getByRole("application", { name: "Roofline chart" }).getByText("16 TFLOPS").waitFor();

  await tab(page, "Kernel table").click();
  await chosen(page, "row", "second");
  await page.getByLabel("GPU", { exact: true }).selectOption("1");
  await chosen(page, "row", "third");
  await page.goBack();
  await chosen(page, "row", "second");
});

test("a table reaches every row, sorts, filters, and exports names as text", async (t) => {
  const calls = Array.from({ length: 1600 }, (_, index) => ({ us: 20 + index, kernel: `k${index}` }));
  calls[0].kernel = '=HYPERLINK("x")';
  const page = await start(t, traceFile(calls));
  await tab(page, "Kernel table").click();
  await status(page, "1,600 rows");
  assert.ok((await page.getByRole("grid").getByRole("row").count()) < 20);
  await page.getByRole("grid").press("End");
  await chosen(page, "row", '=HYPERLINK("x")');
  await button(page, "Time (ms)").click();
  await page.getByLabel("Filter rows").fill("k159");
  await status(page, "11 of 1,600 rows");
  await chosen(page, "row", "k159");

  await page.getByLabel("Filter rows").fill("hyper");
  const { name, text } = await download(page, "Download CSV");
  assert.equal(name, "kernels.csv");
  assert.equal(text, `\ufeffKernel,Time (ms),Calls,Mean (µs)\r\n"'=HYPERLINK(""x"")",0.02,1,20\r\n`);
});

test("the flame graph and the memory curve have tables, and no view overflows a phone", async (t) => {
  const file = traceFile(PRODUCTS);
  const trace = JSON.parse(file.buffer.toString());
  const host = { pid: 100, tid: 100 };
  const memory = (ts, Bytes, total) => {
    const args = { "Device Type": 1, "Device Id": 0, Bytes, "Total Allocated": total };
    return { ...host, ph: "i", name: "[memory]", ts, args };
  };
  trace.traceEvents.push(
    { ...host, ph: "X", cat: "python_function", name: "nn.Module: Head_0", ts: 3900, dur: 200 },
    ...[memory(991, 2e6, 2e6), memory(3991, 8e6, 1e7), memory(4500, -8e6, 2e6)],
  );
  file.buffer = Buffer.from(JSON.stringify(trace));
  const page = await start(t, file, { viewport: { width: 375, height: 700 } });
  await page.keyboard.press("6");
  await page.getByText("Allocated memory peaks at 10.0 MB, at 2.991 ms during aten::mm in Head.").waitFor();
  await page.keyboard.press("5");
  await page.getByRole("row", { name: /Head 1\.000 33\.3%/ }).getByRole("button").click();
  await button(page, "Its kernels").click();
  await chosen(page, "row", "second");

  for (const key of "23456") {
    await page.keyboard.press(key);
    await page.locator(".explore :is(.legend li, .details h3)").first().waitFor();
    assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth), 375, `view ${key}`);
  }
});

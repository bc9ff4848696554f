// Comparing two traces, and checking a prediction, as a user meets them.
import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { traceFile } from "../support/kineto.mjs";
import { chooseFiles, download, ridgepoint, start, waitForReport } from "../support/page.mjs";

const products = (name, large, small) => {
  const calls = [
    { size: 2000, us: large },
    { size: 1000, us: small, kernel: "small_gemm" },
  ];
  return traceFile(calls, { name });
};
/** 4 ms and 3 ms: one product gains 1.5 ms and the other loses 0.5. */
const SLOW = products("slow.json", 3000, 1000);
const FAST = products("fast.json", 1500, 1500);

const button = (scope, name) => scope.getByRole("button", { name });
const compareWith = (page, files) => page.getByLabel("Compare with", { exact: true }).setInputFiles(files);
const says = (page, text) => page.getByText(text).first().waitFor();
const pixels = (page) => page.locator("#roofline canvas").evaluate((canvas) => canvas.toDataURL());

test("two traces are compared, sorted, swapped and parted", async (t) => {
  const page = await start(t, SLOW);
  const alone = await pixels(page);
  await compareWith(page, FAST);
  await says(page, "Trace 2 is 25% faster than Trace 1");
  const waterfall = page.getByRole("list", { name: /From Trace 1's total/ }).getByRole("listitem");
  assert.deepEqual(await waterfall.locator(".number").allTextContents(), ["4.000 ms", "−1.000 ms", "3.000 ms"]);
  const widths = await page.locator(".paired-bars .stacked-bar").evaluateAll((bars) => bars.map((b) => b.style.width));
  assert.deepEqual(widths, ["100%", "75%"]);
  assert.notEqual(await pixels(page), alone);

  const table = page.getByRole("group", { name: "Differences by operation" });
  const differences = () => table.locator("td[data-heading^=Difference] span").allTextContents();
  assert.deepEqual(await differences(), ["−1.500", "+0.500"]);
  await button(table, "Difference (ms)").click();
  await table.locator("th[aria-sort=descending]").waitFor();
  assert.deepEqual(await differences(), ["+0.500", "−1.500"]);

  await button(page, "Swap traces").click();
  await says(page, "Trace 2 is 33% slower than Trace 1");
  assert.equal(await page.getByRole("heading", { level: 1 }).textContent(), "fast.json");
  await button(page, "Stop comparing").click();
  await page.locator("#differences").waitFor({ state: "detached" });
  assert.equal(JSON.parse((await download(page, "Download JSON")).text).comparison, undefined);
});

test("the page and the command write the same comparison, whichever trace is chosen first", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "ridgepoint-"));
  t.after(() => rm(folder, { recursive: true }));
  for (const { name, buffer } of [SLOW, FAST]) await writeFile(join(folder, name), buffer);
  const page = await start(t);
  await compareWith(page, FAST);
  await says(page, "The next trace that opens is compared against");
  await chooseFiles(page, SLOW);
  await waitForReport(page);
  const written = ridgepoint("analyze", join(folder, SLOW.name), "--against", join(folder, FAST.name)).toString();
  assert.equal((await download(page, "Download Markdown")).text, written);
});

test("a drop on the right half compares, and one on the left half opens", async (t) => {
  const page = await start(t, SLOW);
  const drop = async ({ name, buffer }, across) => {
    const dropOnPage = ([name, text, across]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], name));
      dispatchEvent(new DragEvent("drop", { dataTransfer, clientX: innerWidth * across }));
    };
    await page.evaluate(dropOnPage, [name, buffer.toString(), across]);
  };
  await drop(FAST, 0.8);
  await says(page, "Trace 2 is 25% faster");
  await drop(FAST, 0.2);
  await page.locator(".heading").getByRole("heading", { name: "fast.json" }).waitFor();
  assert.equal(await page.locator("#differences").count(), 0);
});

test("a second file that is refused or cancelled leaves the first trace open", async (t) => {
  const page = await start(t, SLOW);
  await compareWith(page, { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("not a trace") });
  await page.getByRole("alert").getByText("notes.txt").waitFor();
  await waitForReport(page);

  await page.evaluate(() => {
    const cancel = () => document.querySelector(".loading")?.querySelector("button")?.click();
    new MutationObserver((_, observer) => {
      if (!document.querySelector(".loading")?.textContent.includes("unpacked")) return;
      observer.disconnect();
      cancel();
    }).observe(document.body, { childList: true, subtree: true, characterData: true });
  });
  await compareWith(page, traceFile(Array(60_000).fill({ size: 8, us: 20 }), { name: "long.json" }));
  await waitForReport(page);
  assert.equal(JSON.parse((await download(page, "Download JSON")).text).comparison, undefined);
  await compareWith(page, FAST);
  await says(page, "Trace 2 is 25% faster");
});

test("unrelated traces get a warning", async (t) => {
  const page = await start(t, SLOW);
  await compareWith(page, traceFile([{ op: "aten::sort", kernel: "radix_sort", us: 100 }], { name: "sort.json" }));
  await page.locator("#warnings").getByText("look like different workloads").waitFor();
});

test("an earlier export's prediction is checked against a new trace", async (t) => {
  const launches = (name, gapUs) => traceFile(Array(200).fill({ size: 2048, us: 30, gapUs }), { name });
  const page = await start(t, launches("before.json", 60));
  const exported = Buffer.from((await download(page, "Download JSON")).text);
  await chooseFiles(page, launches("after.json", 0));
  await page.locator(".heading").getByRole("heading", { name: "after.json" }).waitFor();
  await compareWith(page, { name: "analysis.json", mimeType: "application/json", buffer: exported });
  await page.locator("#prediction").getByText(/^Supported\. /).waitFor();
  assert.match((await download(page, "Download Markdown")).text, /## Prediction Check[^#]+\*\*Measured\*\*: 3\.00×/);
});

// Single measurements. Each has a fresh renderer process, so no run profits from code that an earlier one optimised.
import { readFile } from "node:fs/promises";

import { SITE, chooseFiles, launchBrowser } from "../support/page.mjs";
import { serve } from "../support/server.mjs";

/** @typedef {import("playwright-core").Page} Page */

/** A person takes at least this long to find a file after the page has loaded. */
const PAUSE_BEFORE_DROP_MS = 1000;

/**
 * Serves the site and starts a browser. Call `close` afterwards.
 * @param {string} [site]
 */
export async function startBench(site = SITE) {
  const browser = await launchBrowser();
  const server = await serve(site);
  console.log(`Chromium ${browser.version()}.`);

  /**
   * @template T
   * @param {(page: Page) => Promise<T>} work
   */
  async function inFreshPage(work) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    try {
      page.setDefaultTimeout(0);
      await page.goto(server.url);
      await page.getByLabel("Open trace", { exact: true }).waitFor({ state: "attached" });
      await page.waitForTimeout(PAUSE_BEFORE_DROP_MS);
      return await work(page);
    } finally {
      await page.context().close();
    }
  }

  return {
    /** @param {string} path */
    baseline: (path) => inFreshPage((page) => timeBaseline(page, path)),
    /** @param {string | string[]} path */
    ridgepoint: (path) =>
      inFreshPage(async (page) => ({
        ...(await timeReport(page, path)),
        redrawMs: await timeRedraw(page),
        peakBytes: await peakRendererBytes(browser),
      })),
    /**
     * @param {string} first
     * @param {string} second
     */
    comparison: (first, second) =>
      inFreshPage(async (page) => (await timeReport(page, first)).totalMs + (await timeSecondTrace(page, second))),
    close: () => browser.close().finally(server.close),
  };
}

/**
 * What any JavaScript tool pays before it analyses anything.
 * @param {Page} page
 * @param {string} path
 */
async function timeBaseline(page, path) {
  const input = await page.evaluateHandle(() => Object.assign(document.createElement("input"), { type: "file" }));
  await input.setInputFiles(path);
  return input.evaluate(async ({ files }) => {
    const started = performance.now();
    const unpacked = /** @type {FileList} */ (files)[0].stream().pipeThrough(new DecompressionStream("gzip"));
    const text = await new Response(unpacked).text();
    if (text === "") throw new Error("The baseline cannot read this trace: a string holds at most 512 MiB.");
    JSON.parse(text);
    return performance.now() - started;
  });
}

/**
 * From the page being given the file until the frame that shows the finished report has been drawn.
 * @param {Page} page
 * @param {string | string[]} path
 */
async function timeReport(page, path) {
  const watch = await page.evaluateHandle(() => {
    let started = NaN;
    addEventListener("change", () => (started = performance.now()), { capture: true, once: true });
    const longTasks = new PerformanceObserver((list) => blocks.push(...list.getEntries()));
    /** @type {PerformanceEntry[]} */
    const blocks = [];
    longTasks.observe({ type: "longtask" });

    const shown = new Promise((resolve, reject) => {
      new MutationObserver(() => {
        const buttons = [...document.querySelectorAll("button")];
        const alert = document.querySelector("[role=alert]")?.textContent;
        if (buttons.some((button) => button.textContent?.includes("Download Markdown"))) resolve(undefined);
        else if (alert) reject(new Error(alert));
      }).observe(document.body, { childList: true, subtree: true, characterData: true });
    });
    const nextFrame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const result = shown.then(nextFrame).then(async () => {
      const totalMs = performance.now() - started;
      // Charts may size themselves a frame later, and that counts as blocking too.
      await nextFrame().then(nextFrame);
      const stages = performance.getEntriesByType("measure");
      return {
        totalMs,
        longestBlockMs: Math.max(0, ...[...blocks, ...longTasks.takeRecords()].map((task) => task.duration)),
        stagesMs: Object.fromEntries(stages.map((stage) => [stage.name.replace("ridgepoint:", ""), stage.duration])),
      };
    });
    return { result };
  });
  await chooseFiles(page, path);
  return watch.evaluate(({ result }) => result);
}

/**
 * From the page being given a second trace until the frame that shows the comparison has been drawn.
 * @param {Page} page
 * @param {string} path
 */
async function timeSecondTrace(page, path) {
  const started = performance.now();
  await page.getByLabel("Compare with", { exact: true }).setInputFiles(path);
  await page.waitForFunction(() => document.querySelector("#differences, [role=alert]:not(:empty)"));
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
  const elapsed = performance.now() - started;
  if (!(await page.locator("#differences").count())) throw new Error(`The second trace was refused: ${path}`);
  return elapsed;
}

/**
 * From choosing another device until the frame after the worker's new report has been drawn.
 * @param {Page} page
 */
function timeRedraw(page) {
  return page.getByLabel("Device", { exact: true }).evaluate(async (element) => {
    const select = /** @type {HTMLSelectElement} */ (element);
    const other = [...select.options].find((option) => !option.selected && option.text.includes("B200"));
    if (!other) throw new Error("The list of devices has no B200 to change to.");
    const answered = new Promise((resolve) => new PerformanceObserver(resolve).observe({ type: "measure" }));
    const started = performance.now();
    select.value = other.value;
    select.dispatchEvent(new Event("change", { bubbles: true }));
    await answered;
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - started;
  });
}

/**
 * The high-water mark of resident memory in the page's process, which holds its workers. NaN except on Linux.
 * @param {import("playwright-core").Browser} browser
 */
async function peakRendererBytes(browser) {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  await session.detach();
  const renderers = processInfo.filter(({ type }) => type === "renderer");
  const statuses = await Promise.all(renderers.map(({ id }) => readFile(`/proc/${id}/status`, "utf8").catch(() => "")));
  const peaks = statuses.flatMap((status) => /^VmHWM:\s*(\d+) kB/m.exec(status)?.[1] ?? []).map(Number);
  return peaks.length > 0 ? Math.max(...peaks) * 1024 : NaN;
}

// Drives the built site in a real Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

import { findChromium } from "./find-chromium.mjs";
import { serve } from "./server.mjs";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {Parameters<import("playwright-core").Locator["setInputFiles"]>[0]} Files */

export const SITE = process.env.RIDGEPOINT_SITE ?? fileURLToPath(new URL("../../dist", import.meta.url));
export const COMMAND =
  process.env.RIDGEPOINT_COMMAND ?? fileURLToPath(new URL("../../target/release/ridgepoint", import.meta.url));

const QUIET_FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-gpu",
  "--disable-quic",
  "--disable-sync",
  "--no-first-run",
];

/** @param {string[]} [flags] */
export function launchBrowser(flags = []) {
  const executablePath = findChromium();
  if (!executablePath) throw new Error("Chromium is missing. Put it on the path, or set CHROMIUM.");
  return chromium.launch({ executablePath, args: [...QUIET_FLAGS, ...flags] });
}

/**
 * Serves the site and opens it in a browser of its own. Call `close` afterwards.
 * `errors` collects uncaught exceptions and console errors, and `requests` the paths that the server was asked for.
 * @param {import("playwright-core").BrowserContextOptions & { base?: string, site?: string, flags?: string[] }} [options]
 *   `base` is the path to serve under and `flags` are Chromium's. The rest, such as `viewport`, go to Playwright.
 */
export async function openPage({ base, site = SITE, flags, ...contextOptions } = {}) {
  const browser = await launchBrowser(flags);
  const server = await serve(site, base);
  const close = () => browser.close().finally(server.close);
  try {
    const page = await browser.newPage(contextOptions);
    /** @type {string[]} */
    const errors = [];
    page.on("pageerror", (error) => errors.push(String(error)));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    await page.goto(server.url);
    return { page, browser, url: server.url, requests: server.requests, errors, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/**
 * Opens the page until a test ends. The test fails if the page logs an error.
 * @param {import("node:test").TestContext} t
 * @param {Parameters<typeof openPage>[0]} [options]
 */
export async function openForTest(t, options) {
  const opened = await openPage(options);
  t.after(async () => {
    await opened.close();
    assert.deepEqual(opened.errors, []);
  });
  return opened;
}

/**
 * Opens the page for a test, with the report of any `files`.
 * @param {import("node:test").TestContext} t
 * @param {Files} [files]
 * @param {Parameters<typeof openPage>[0]} [options]
 */
export async function start(t, files, options) {
  const { page } = await openForTest(t, options);
  if (files) {
    await chooseFiles(page, files);
    await waitForReport(page);
  }
  return page;
}

/**
 * Gives files to the page without waiting for the outcome.
 * @param {Page} page
 * @param {Files} files Paths, or `{ name, mimeType, buffer }`.
 */
export function chooseFiles(page, files) {
  return page.getByLabel("Open trace", { exact: true }).setInputFiles(files);
}

/** @param {Page} page */
export function waitForReport(page) {
  return page.getByRole("button", { name: "Download Markdown" }).waitFor();
}

/**
 * Clicks a download button and returns the file.
 * @param {Page} page
 * @param {string} button
 */
export async function download(page, button) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: button }).click()]);
  return { name: file.suggestedFilename(), text: await readFile(await file.path(), "utf8") };
}

/** @param {Page} page */
export async function downloadedReport(page) {
  return JSON.parse((await download(page, "Download JSON")).text);
}

/**
 * Runs the built command and returns its standard output.
 * @param {string[]} args
 */
export function ridgepoint(...args) {
  return execFileSync(COMMAND, args, { maxBuffer: Infinity });
}

// What leaves the page: saved files, the page as one file, and an export opened again.
import assert from "node:assert/strict";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { SITE, chooseFiles, download, openPage, ridgepoint, waitForReport } from "../support/page.mjs";

const MARKUP = "<img src=x onerror=alert(1)></style><script>alert(2)</script>";
const example = ridgepoint("example").toString();
const file = (name, text) => ({ name, mimeType: "application/json", buffer: Buffer.from(text) });

async function openWith(t, trace, options = {}) {
  const opened = await openPage(options);
  t.after(opened.close);
  await chooseFiles(opened.page, trace);
  await waitForReport(opened.page);
  return opened;
}

/** Opens a file from disk with the network off. `requests` collects whatever else it asks for. */
async function openFromDisk(browser, path, options = {}) {
  const page = await browser.newPage({ offline: true, ...options });
  const [url, requests, errors] = [pathToFileURL(path).href, [], []];
  page.context().on("request", (it) => it.url() === url || /^(blob|data):/.test(it.url()) || requests.push(it.url()));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(String(error)));
  await page.goto(url);
  return { page, requests, errors };
}

test("a report saved as HTML needs no script or request, follows the theme, and keeps text as text", async (t) => {
  const { page, browser } = await openWith(t, file("trace.json", example.replaceAll("aten::mul", MARKUP)));
  const verdict = await page.locator(".verdict").innerText();
  const { name, text } = await download(page, "Save HTML");
  assert.equal(name, "analysis.html");

  const folder = await mkdtemp(join(tmpdir(), "ridgepoint-"));
  t.after(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, name), text);
  await writeFile(join(folder, "trace.json"), example.replaceAll("aten::mul", MARKUP));
  assert.equal(text, ridgepoint("analyze", join(folder, "trace.json"), "--format", "html").toString());
  const looks = new Set();
  for (const colorScheme of ["light", "dark"]) {
    const saved = await openFromDisk(browser, join(folder, name), { colorScheme, javaScriptEnabled: false });
    assert.equal(await saved.page.locator(".verdict").innerText(), verdict);
    assert.equal(await saved.page.locator("script, button, input, canvas, img[onerror]").count(), 0);
    assert.ok((await saved.page.locator("main").textContent()).includes(MARKUP));
    await saved.page.locator(".card.fix summary").first().click();
    await saved.page.locator(".card.fix .card summary").first().click();
    assert.ok(await saved.page.getByText("Why it is flagged").first().isVisible());
    const chart = saved.page.getByRole("img", { name: "Roofline chart" });
    assert.ok(await chart.evaluate((/** @type {HTMLImageElement} */ image) => image.naturalWidth > 300));
    looks.add(await chart.evaluate((/** @type {HTMLImageElement} */ image) => image.currentSrc));
    looks.add(await chart.evaluate((image) => getComputedStyle(image).color));
    assert.deepEqual([saved.requests, saved.errors], [[], []]);
  }
  assert.equal(looks.size, 4);
});

test("charts are saved as vector SVG and as PNG", async (t) => {
  const { page, errors } = await openWith(t, file("trace.json", example));
  const { name, text } = await download(page, "Save SVG of the roofline");
  assert.equal(name, "roofline.svg");
  assert.ok(text.includes("<circle") && text.includes("GEMM") && !text.includes("<image"));
  const idle = await page.locator("#summary .legend li").last().locator("b").innerText();
  assert.ok((await download(page, "Save SVG of the time breakdown")).text.includes(`>${idle}<`));
  await page.locator("#what-if").getByText("1.00× as fast").waitFor();
  assert.match((await download(page, "Save SVG of the replayed step")).text, />Now<[^]*>After</);

  const button = page.getByRole("button", { name: "Save PNG of the roofline" });
  const [saved] = await Promise.all([page.waitForEvent("download"), button.click()]);
  const png = await readFile(await saved.path());
  assert.equal(png.toString("latin1", 1, 4), "PNG");
  assert.equal(png.readUInt32BE(16), 2 * Number(text.match(/ width="(\d+)"/)[1]));
  await page.keyboard.press("3");
  assert.match((await download(page, "Save SVG of the call times")).text, /<rect[^]*>[\d.]+ ms</);
  assert.deepEqual(errors, []);
});

test("removed names are in nothing that is saved or copied", async (t) => {
  const events = JSON.parse(example);
  const [{ pid, tid, ts }] = events.traceEvents.filter((event) => event.name === "aten::mul");
  const args = { "Device Type": 1, "Device Id": 0, Bytes: 1e6, "Total Allocated": 1e6 };
  events.traceEvents.push({ ph: "i", name: "[memory]", pid, tid, ts: ts + 0.5, args });
  for (const event of events.traceEvents) {
    if (event.cat === "kernel") event.name += " at /secret/k.cu";
    if (event.cat === "user_annotation" && !event.name.startsWith("ProfilerStep")) event.name += " secret";
  }
  const trace = JSON.stringify(events).replaceAll("nn.Module: ", "nn.Module: Secret").replaceAll(".py(", "/secret.py(");
  const permissions = ["clipboard-read", "clipboard-write"];
  const { page } = await openWith(t, file("secret-host.json", trace), { permissions });
  assert.match((await download(page, "Save HTML")).text, /secret-host[^]*Secret[^]*secret\.py/);

  await page.getByLabel("Remove names").check();
  await page.getByRole("heading", { name: /^file-\d+$/ }).waitFor();
  const charts = await page.locator("[aria-label^='Save SVG']").evaluateAll((all) => all.map((it) => it.ariaLabel));
  assert.ok(charts.length >= 2);
  for (const button of ["Download Markdown", "Download JSON", "Save HTML", ...charts]) {
    assert.doesNotMatch((await download(page, button)).text, /secret/i);
  }
  for (const scope of [page.locator("#fixes > header"), page.locator("#summary > header")]) {
    await scope.getByRole("button", { name: "Copy" }).first().click();
    await scope.getByText("Copied").waitFor();
    const copied = await page.evaluate(() => navigator.clipboard.readText());
    assert.match(copied, /module-\d/);
    assert.doesNotMatch(copied, /secret/i);
  }

  // The views that are drawn from the trace keep its names, so they cannot be saved. The tables can.
  for (const [key, savesTable] of Object.entries({ 2: false, 3: true, 4: true, 5: false, 6: false })) {
    await page.keyboard.press(key);
    if (savesTable) {
      await page.getByRole("grid").getByRole("row").nth(1).waitFor();
      assert.doesNotMatch((await download(page, "Download CSV")).text, /secret/i);
    } else {
      await page.locator(".explore").getByText("This view still shows names").waitFor();
      assert.equal(await page.locator(".explore").getByRole("button", { name: /^Save/ }).count(), 0);
    }
  }
});

test("a JSON export reopens without its trace", async (t) => {
  const { page, errors } = await openWith(t, file("trace.json", example));
  const cards = () => page.locator(".verdict, .card h3").allInnerTexts();
  const [before, { name, text }] = [await cards(), await download(page, "Download JSON")];
  await chooseFiles(page, file(name, text));
  await page.getByText("Reopened from a JSON export").waitFor();
  assert.deepEqual(await cards(), before);
  const needTrace = page.getByRole("button", { name: /Download experiment|Edit peaks/ }).or(page.locator("#what-if"));
  assert.equal(await needTrace.count(), 0);
  assert.deepEqual(JSON.parse((await download(page, "Download JSON")).text).operations, JSON.parse(text).operations);
  assert.deepEqual(errors, []);
});

test("ridgepoint.html works from disk with the network off, and its policy covers the workers", async (t) => {
  const hosted = await openWith(t, file("trace.json", example));
  const { page, requests, errors } = await openFromDisk(hosted.browser, join(SITE, "ridgepoint.html"));
  await chooseFiles(page, file("trace.json", example));
  await waitForReport(page);
  assert.deepEqual(await download(page, "Download Markdown"), await download(hosted.page, "Download Markdown"));
  assert.match((await download(page, "Save HTML")).text, /--surface[^]*class="verdict"/);
  assert.deepEqual([requests, errors], [[], []]);

  // A data: URL needs no network, so only the policy can refuse it.
  const attempt = () => fetch("data:,a").then(() => "allowed", () => "refused");
  assert.equal(await page.workers().at(-1).evaluate(attempt), "refused");
});

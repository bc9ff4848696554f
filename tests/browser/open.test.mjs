// `ridgepoint open`: what it serves, and the page that opens its files.
import assert from "node:assert/strict";
import { once } from "node:events";
import { chmod, readFile, rm } from "node:fs/promises";
import { request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { folderWith, serveFiles } from "../support/command.mjs";
import { rankFile, traceFile } from "../support/kineto.mjs";
import { download, launchBrowser, ridgepoint, waitForReport } from "../support/page.mjs";

const TRACE = traceFile([{ size: 1000, us: 100 }], { name: '"><img src=x>.json' });

async function visit(t, url) {
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(url);
  return page;
}

/** The status of a request whose path is sent as it is written. */
async function status(url, path, options = {}) {
  const [response] = await once(request(url, { path, ...options }).end(), "response");
  response.resume();
  return response.statusCode;
}

test("the page opens a folder of ranks by itself, and again after a reload", async (t) => {
  const folder = await folderWith(t, [0, 1, 2].map((rank) => rankFile(rank, `node${rank}/trace.json`)));
  const page = await visit(t, (await serveFiles(t, [folder])).url);
  await waitForReport(page);
  assert.equal((await download(page, "Download Markdown")).text, ridgepoint("analyze", folder).toString());
  await page.keyboard.press("2");
  await page.reload();
  await page.getByRole("application", { name: "Timeline chart" }).waitFor();
});

test("a file's name stays text, and a file that has gone is named", async (t) => {
  const path = join(await folderWith(t, [TRACE]), TRACE.name);
  const page = await visit(t, (await serveFiles(t, [path])).url);
  await page.getByRole("heading", { name: TRACE.name }).waitFor();
  await waitForReport(page);
  await rm(path);
  await page.reload();
  assert.match(await page.getByRole("alert").innerText(), /could not be fetched.*src=x.*No such file/);
});

test("only the page and the files are served, on loopback and under a new secret path", async (t) => {
  const folder = await folderWith(t, [TRACE, { name: "other.txt", buffer: Buffer.from("not given") }]);
  const { url, printed } = await serveFiles(t, [join(folder, TRACE.name)], { env: { USER: "someone" } });
  const { pathname: root, port } = new URL(url);
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/$/);
  assert.ok(printed.includes(`ssh -N -L ${port}:127.0.0.1:${port} someone@`));
  assert.notEqual(new URL((await serveFiles(t, [folder])).url).pathname, root);

  assert.deepEqual(Buffer.from(await (await fetch(`${url}files/0`)).arrayBuffer()), TRACE.buffer);
  for (const path of ["/", "/files/0", "/app.js", `${root}files/1`, `${root}other.txt`, `${root}files/../other.txt`]) {
    assert.equal(await status(url, path), 404, path);
  }
  assert.equal(await status(url, root, { method: "POST" }), 405);
  for (const [host, expected] of [["localhost:1234", 200], ["site.example", 403], ["localhost.site.example", 403]]) {
    assert.equal(await status(url, root, { headers: { host } }), expected, String(host));
  }
  if (process.platform === "linux") {
    const hexPort = Number(port).toString(16).toUpperCase().padStart(4, "0");
    const listening = (await readFile("/proc/net/tcp", "utf8")).match(new RegExp(`\\w+(?=:${hexPort} 0+:0+ 0A)`, "g"));
    assert.deepEqual(listening, ["0100007F"]);
  }
});

test("a browser is started only on a desktop", { skip: process.platform !== "linux" }, async (t) => {
  const opener = { name: "xdg-open", buffer: Buffer.from('#!/bin/sh\necho "$1" >>"$0.log"\n') };
  const folder = await folderWith(t, [TRACE, opener]);
  await chmod(join(folder, opener.name), 0o755);
  const [trace, desktop] = [join(folder, TRACE.name), { PATH: folder, DISPLAY: ":0" }];
  await serveFiles(t, [trace], { env: { PATH: folder } });
  await serveFiles(t, [trace, "--no-browser"], { env: desktop });
  const { url } = await serveFiles(t, [trace], { env: desktop });
  let opened = "";
  for (let tries = 0; !opened && tries < 200; tries += 1) {
    opened = await setTimeout(50).then(() => readFile(join(folder, "xdg-open.log"), "utf8").catch(() => ""));
  }
  assert.equal(opened, `${url}\n`);
});

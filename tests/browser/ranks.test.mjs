// Many ranks on the page: the pool of workers, the figures across ranks, and the report of any one.
import assert from "node:assert/strict";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";

import { folderWith } from "../support/command.mjs";
import { rankFile } from "../support/kineto.mjs";
import { chooseFiles, download, downloadedReport, openForTest, ridgepoint, start, waitForReport } from "../support/page.mjs";

const RANKS = [0, 1, 2, 3];

async function onDisk(t, files) {
  const folder = await folderWith(t, files);
  return files.map(({ name }) => join(folder, name));
}

const rankButton = (page, rank, pressed) => page.getByRole("button", { name: `Rank ${rank}`, exact: true, pressed });

async function pick(page, rank) {
  await rankButton(page, rank).click();
  await rankButton(page, rank, true).waitFor();
}

test("the straggler is named, and each rank's report is the command's", async (t) => {
  const files = RANKS.map((rank) => rankFile(rank));
  const paths = await onDisk(t, files);
  const { page, requests } = await openForTest(t);
  await chooseFiles(page, paths.toReversed());
  await waitForReport(page);
  const requested = [...requests];
  assert.match(await page.locator("#ranks").innerText(), /The other ranks wait for rank 2/);
  assert.equal(await page.locator("#ranks").getByRole("img").count(), RANKS.length);
  const { ranks, next_lever: lever } = await downloadedReport(page);
  assert.deepEqual([ranks.count, ranks.straggler, ranks.longest_wait_ms, lever.kind], [4, 2, 15, "straggler"]);

  for (const rank of [2, 0]) {
    await pick(page, rank);
    const { text } = await download(page, "Download Markdown");
    assert.equal(text, ridgepoint("analyze", "--rank", String(rank), ...paths).toString());
  }
  assert.deepEqual(requests, requested);
});

for (const [how, ranks] of Object.entries({ "through the pool": [3, 1, 0], "one after another": [3, 0] })) {
  test(`files of one name, read ${how}, survive an unreadable one`, async (t) => {
    const broken = { name: "broken.json", mimeType: "application/json", buffer: Buffer.from("not a trace") };
    const page = await start(t, [broken, ...ranks.map((rank) => rankFile(rank, "trace.json"))]);
    await pick(page, 3);
    const report = await downloadedReport(page);
    assert.equal(report.ranks.count, ranks.length);
    assert.ok(report.kernels.some(({ name }) => name === "gemm_of_rank_3"));
    const codes = report.notices.map(({ code }) => code);
    for (const code of ["skipped-file", "missing-ranks", "no-message-sizes"]) assert.ok(codes.includes(code), code);
  });
}

test("a rank whose file has gone is refused, and the report stays", async (t) => {
  const files = RANKS.map((rank) => rankFile(rank));
  const paths = await onDisk(t, files);
  const page = await start(t, paths);
  await rm(paths[1]);
  await rankButton(page, 1).click();
  await page.getByRole("alert").getByText("rank1.json").waitFor();
  assert.equal((await downloadedReport(page)).scope.selected_gpu, 0);
  await pick(page, 3);
});

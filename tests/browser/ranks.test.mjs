// Many ranks on the page: the pool of workers, the figures across ranks, and the report of any one.
import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { traceFile } from "../support/kineto.mjs";
import { chooseFiles, download, downloadedReport, openForTest, ridgepoint, start, waitForReport } from "../support/page.mjs";

const RANKS = [0, 1, 2, 3];

/** Each step is 1 ms of compute and 0.1 ms of transfer. Rank 2 is 3 ms late at each of the five. */
function rankFile(rank, name = `rank${rank}.json`) {
  const collective = rank === 2 ? { gapUs: 3000, us: 100 } : { us: 3100 };
  const step = (gapUs) => [
    { us: 1000, gapUs, kernel: `gemm_of_rank_${rank}` },
    { ...collective, op: "c10d::allreduce_", kernel: "ncclDevKernel_AllReduce" },
  ];
  const file = traceFile([20, 300, 70, 510, 140].flatMap(step), { name });
  const trace = { ...JSON.parse(file.buffer.toString()), distributedInfo: { rank, world_size: RANKS.length } };
  return { ...file, buffer: Buffer.from(JSON.stringify(trace)) };
}

async function onDisk(t, files) {
  const folder = await mkdtemp(join(tmpdir(), "ranks-"));
  t.after(() => rm(folder, { recursive: true }));
  await Promise.all(files.map(({ name, buffer }) => writeFile(join(folder, name), buffer)));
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

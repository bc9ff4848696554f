// The Bottleneck and Kernels sections, with synthetic counters.
import assert from "node:assert/strict";
import { test } from "node:test";

import { traceFile } from "../support/kineto.mjs";
import { chooseFiles, download, start, waitForReport } from "../support/page.mjs";

const HEADER = [
  "ID;Kernel Name;CC;launch__sm_count;launch__grid_size;launch__block_size;launch__registers_per_thread",
  "launch__shared_mem_per_block_static;launch__shared_mem_per_block_dynamic;gpu__time_duration.sum;dram__bytes.sum",
  "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum;smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.ratio",
  "sm__throughput.avg.pct_of_peak_sustained_elapsed;gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed",
].join(";");
/** As a spreadsheet with decimal commas saves it. `scatter` does 10⁹ FLOPs on 500 MB in 2.5 ms. */
const COUNTERS = `${HEADER}
;;;;;;;byte;Kbyte;ms;Mbyte;inst;byte/sector;%;%
0;scatter;9,0;132;9000;256;64;0;0;2,5;500;1000000000;8;5,5;85,5
1;tile;9,0;132;9000;128;32;0;102,4;0,5;1;0;32;10,5;20,5
`;

const csvFile = (text) => ({ name: "counters.csv", mimeType: "text/csv", buffer: Buffer.from(text) });

async function startChoosing(t, files) {
  const page = await start(t);
  await chooseFiles(page, files);
  return page;
}

test("counters alone give a report with a class, advice and no timeline", async (t) => {
  const page = await startChoosing(t, csvFile(COUNTERS));
  await waitForReport(page);
  assert.match(await page.locator("#bottleneck").innerText(), /Class\s+Memory-bound.*Makespan\s+3.00 ms/s);
  await page.locator("#kernels").getByRole("heading", { name: "Uncoalesced access in scatter" }).waitFor();
  assert.equal(await page.locator("#system").count(), 0);
  for (const link of await page.getByRole("navigation", { name: "Report" }).getByRole("link").all()) {
    assert.equal(await page.locator((await link.getAttribute("href")) ?? "").count(), 1);
  }
  assert.match((await download(page, "Download Markdown")).text, /^## Kernel Launch and Counter Analysis$/m);
});

test("the calculator starts from the chosen kernel and follows each change", async (t) => {
  const page = await startChoosing(t, csvFile(COUNTERS));
  const says = (text) => page.locator(".occupancy").getByText(text).waitFor();
  const curve = () => page.getByRole("img", { name: "against threads" }).locator("polyline").getAttribute("points");
  await says(/^50.0% theoretical occupancy: 4 blocks .* limited by registers/);
  const before = await curve();
  await page.getByLabel("Registers per thread", { exact: true }).fill("255");
  await says(/^12.5% theoretical/);
  assert.notEqual(await curve(), before);
  await page.getByLabel("Threads per block", { exact: true }).fill("1024");
  await says(/cannot be launched/);

  await page.getByRole("button", { name: "tile", exact: true }).click();
  await says(/^12.5% theoretical occupancy: 2 blocks .* limited by shared memory/);
  await page.getByRole("group", { name: "Occupancy calculator" }).getByRole("combobox").selectOption("gfx950");
  await says(/^6.[23]% theoretical occupancy: 1 block/);
});

test("counters dropped with a trace put an op that has no model on its roofline", async (t) => {
  const trace = traceFile([
    { size: 1000, us: 100 },
    { op: "demo::scatter", kernel: "void demo::scatter<float>(float*)", us: 2000 },
  ]);
  const page = await startChoosing(t, [trace, csvFile(COUNTERS)]);
  await page.getByRole("application", { name: "Roofline chart" }).press("Home");
  // The work is the counters' and the time is the trace's: 10⁹ FLOPs in 2 ms.
  const tooltip = await page.locator(".tooltip").innerText();
  assert.match(tooltip, /scatter.*2 FLOP\/byte.*0.5 TFLOPS.*measured by hardware counters/s);
  assert.match(await page.locator("#warnings").innerText(), /joined to the trace for 1 of 2/);
});

test("a table that lacks a column is refused with the column's name", async (t) => {
  const page = await startChoosing(t, csvFile(COUNTERS.replace("Kernel Name", "Label")));
  await page.getByRole("alert").getByText("Kernel Name").waitFor();
});

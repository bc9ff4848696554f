// A trace without shapes, from the request for its model to an inferred roofline.
import assert from "node:assert/strict";
import { test } from "node:test";

import { transformerFile } from "../support/kineto.mjs";
import { chooseFiles, downloadedReport, start } from "../support/page.mjs";

const CONFIG = {
  architectures: ["SyntheticForCausalLM"],
  num_hidden_layers: 16,
  hidden_size: 1024,
  intermediate_size: 3072,
  num_attention_heads: 8,
  num_key_value_heads: 2,
  hidden_act: "silu",
  vocab_size: 8192,
};

const configFile = (changes = {}) => ({
  name: "config.json",
  mimeType: "application/json",
  buffer: Buffer.from(JSON.stringify({ ...CONFIG, ...changes })),
});

async function startWithTransformer(t, options) {
  const page = await start(t, transformerFile(options));
  return { page, roofline: page.locator("#roofline") };
}

const qkvFlops = (report) => report.operations.find((op) => op.inferred?.role === "QKV projection")?.flops;

test("the roofline asks for the model, and a suggested one fills it", async (t) => {
  const { page, roofline } = await startWithTransformer(t, { tokens: [32] });
  await roofline.locator(".prompt").getByText("config.json").first().waitFor();
  await roofline.getByRole("button", { name: "Use Llama 3.2 1B" }).click();
  await roofline.getByRole("button", { name: "Model and batch" }).waitFor();
  assert.equal(qkvFlops(await downloadedReport(page)), 2 * 32 * 2048 * (2048 + 2 * 512));
  await roofline.getByText("inferred from the sizes of Llama 3.2 1B").waitFor();
});

test("a config joins the open trace, and the form gives the batch that the trace lacks", async (t) => {
  const { page, roofline } = await startWithTransformer(t, {});
  await chooseFiles(page, configFile());
  const batch = roofline.getByLabel("Sequences in a step");
  await batch.fill("many");
  await roofline.getByRole("button", { name: "Use these sizes" }).click();
  await roofline.getByRole("alert").getByText("must be a whole number").waitFor();

  await batch.fill("8");
  await roofline.getByLabel("Tokens in each").fill("512");
  await roofline.getByRole("button", { name: "Use these sizes" }).click();
  await roofline.getByRole("button", { name: "Model and batch" }).waitFor();
  assert.equal(qkvFlops(await downloadedReport(page)), 2 * 8 * 1024 * (1024 + 2 * 256));
});

test("a config that does not fit is named and not used", async (t) => {
  const { page, roofline } = await startWithTransformer(t, { tokens: [32] });
  await roofline.getByLabel("Add config.json").setInputFiles(configFile({ num_hidden_layers: 20 }));
  await roofline.locator(".prompt").getByText("the model has 20").waitFor();
  const report = await downloadedReport(page);
  assert.ok(report.notices.some((notice) => notice.code === "model-mismatch"));
  assert.equal(qkvFlops(report), undefined);
});

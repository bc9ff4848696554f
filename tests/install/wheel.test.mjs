// The wheel, as someone with Python and nothing else gets it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { folderWith, serveFiles } from "../support/command.mjs";
import { download, launchBrowser, waitForReport } from "../support/page.mjs";

const WHEELS = fileURLToPath(new URL("../../target/wheels", import.meta.url));

const NOTEBOOK = `
import json, nbclient, nbformat
cell = nbformat.v4.new_code_cell("import ridgepoint\\nridgepoint.analyze('trace.json')")
nbclient.execute(nbformat.v4.new_notebook(cells=[cell]), kernel_name="python3")
print(json.dumps(cell.outputs[0]["data"]))
`;

test("the wheel works in a new virtual environment", async (t) => {
  const cwd = await folderWith(t);
  const bin = join(cwd, "venv/bin");
  const run = (program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8", maxBuffer: Infinity });
  const python = (code) => run(join(bin, "python"), "-c", code);
  const command = (...args) => run(join(bin, "ridgepoint"), ...args);
  const pip = (...args) => run(join(bin, "pip"), "install", "--quiet", "--disable-pip-version-check", ...args);
  run("python3", "-m", "venv", "venv");
  pip("--no-index", ...readdirSync(WHEELS).map((name) => join(WHEELS, name)));
  command("example", "-o", "trace.json");
  const browser = await launchBrowser();
  t.after(() => browser.close());

  await t.test("the module gives the command's report in every form, and has types", () => {
    python(`import ridgepoint
report = ridgepoint.analyze("trace.json", device="a100-sxm4-80gb", step=2)
for suffix in ("md", "html", "json"): report.save("out." + suffix)
assert report.data["schema_version"] == 1`);
    for (const [suffix, format] of [["md", "markdown"], ["html", "html"], ["json", "json"]]) {
      const expected = command("analyze", "trace.json", "--device=a100-sxm4-80gb", "--step=2", `--format=${format}`);
      assert.equal(readFileSync(join(cwd, `out.${suffix}`), "utf8"), expected);
    }
    assert.match(python("import importlib.metadata as m; print(*m.files('ridgepoint'))"), /ridgepoint\/py\.typed/);
    assert.equal(run(join(bin, "python"), "-m", "ridgepoint", "--version"), command("--version"));
  });

  await t.test("a refusal is an exception with its cause, and only recording needs PyTorch", () => {
    const failure = (call) => python(`import ridgepoint\ntry: ${call}\nexcept Exception as error: print(repr(error))`);
    assert.match(failure("ridgepoint.analyze('--gone.json')"), /^AnalysisError\('Cannot read --gone\.json/);
    assert.match(failure("ridgepoint.profile().__enter__()"), /^ImportError.*needs PyTorch/);
  });

  await t.test("it serves the page", async (t) => {
    const { url } = await serveFiles(t, [join(cwd, "trace.json")], { command: join(bin, "ridgepoint") });
    const page = await browser.newPage();
    await page.goto(url);
    await waitForReport(page);
    assert.equal((await download(page, "Download Markdown")).text, command("analyze", "trace.json"));
  });

  await t.test("a report shows itself in a notebook, and its links stay inside it", async () => {
    pip("ipykernel", "nbclient");
    const shown = JSON.parse(python(NOTEBOOK));
    assert.equal(shown["text/plain"].trim(), command("analyze", "trace.json", "--format=brief").trim());
    const page = await browser.newPage();
    await page.setContent(`<base href="http://127.0.0.1:9/notebook">${shown["text/html"]}`);
    const report = page.frameLocator("iframe");
    const { verdict } = JSON.parse(command("analyze", "trace.json", "--format=json"));
    assert.equal(await report.locator(".verdict").innerText(), verdict.replaceAll("`", ""));
    await report.getByRole("link", { name: "Roofline" }).click();
    await report.locator("#roofline:target").getByRole("img", { name: "Roofline chart" }).waitFor();
  });
});

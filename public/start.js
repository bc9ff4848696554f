// Starts the app, or says why it cannot start. The page and its workers run one WebAssembly module.
import { toPng, toSvg } from "./picture.js";
import { fetchServedFiles, hasServedFiles } from "./served.js";

/**
 * Saves a chart, as the page has laid it out, as a picture.
 * @param {Element} element
 * @param {"png" | "svg"} format
 */
async function capture(element, format) {
  return format === "png" ? toPng(element) : new Blob([toSvg(element)], { type: "image/svg+xml" });
}

/** @param {string} name */
async function download(name) {
  // File names hold no version, so a cached copy must be checked with the host.
  const response = await fetch(name, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${name} gave HTTP status ${response.status}`);
  return response;
}

async function hostedProgram() {
  // Streaming compilation would insist on a media type that not every static host sends.
  const code = download("app_bg.wasm").then((response) => response.arrayBuffer());
  const text = download("app.js").then(async (response) => {
    const text = await response.text();
    const script = Object.assign(document.createElement("script"), { src: "app.js" });
    await new Promise((onload, onerror) => document.head.append(Object.assign(script, { onload, onerror })));
    return text;
  });
  return Promise.all([text, code]);
}

/**
 * For `ridgepoint.html`, which holds the module gzipped and in base64.
 * @param {Element} packed
 * @returns {Promise<[string, ArrayBuffer]>}
 */
async function embeddedProgram(packed) {
  const bytes = Uint8Array.from(atob(packed.textContent), (character) => character.charCodeAt(0));
  const code = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
  return [document.getElementById("bindings")?.textContent ?? "", await code.arrayBuffer()];
}

try {
  const packed = document.getElementById("module");
  const [bindings, code] = await (packed ? embeddedProgram(packed) : hostedProgram());
  const module = await WebAssembly.compile(code);
  Object.assign(globalThis, { ridgepoint: { bindings, module, capture, fetchServedFiles, hasServedFiles } });
  await wasm_bindgen({ module_or_path: module });
} catch (error) {
  const alert = document.createElement("p");
  alert.setAttribute("role", "alert");
  alert.textContent =
    `Ridgepoint could not start (${error}). Reload the page. ` +
    "It needs a browser with WebAssembly SIMD: Chrome, Edge, Firefox or Safari from 2023 or later.";
  document.body.append(alert);
} finally {
  document.getElementById("starting")?.remove();
}

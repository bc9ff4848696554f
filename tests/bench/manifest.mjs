// Reads a manifest of before-and-after pairs. docs/pairs.md gives its format.
import { readFileSync } from "node:fs";

/**
 * @typedef {object} Pair
 * @property {string} name
 * @property {string | string[]} fix
 * @property {string} before
 * @property {string} after
 * @property {number} [work_ratio]
 * @property {number} [measured_speedup]
 * @property {string} [note]
 */
/** @typedef {{ name: string, reason: string }} LeftOut */
/** @typedef {{ pairs: Pair[], reduced?: boolean, skipped?: LeftOut[], failed?: LeftOut[] }} Manifest */

/** @param {unknown} value */
const isText = (value) => typeof value === "string" && value !== "";

/**
 * @param {any} pair
 * @returns {string | undefined}
 */
function faultOf(pair) {
  const missing = ["name", "before", "after"].find((key) => !isText(pair?.[key]));
  if (missing) return `has no "${missing}"`;
  const fixes = [pair.fix].flat();
  if (fixes.length === 0 || !fixes.every(isText)) return `needs a "fix" that is an id or a list of ids`;
  const wrong = ["work_ratio", "measured_speedup"].find((key) => {
    const value = pair[key] ?? 1;
    return !(Number.isFinite(value) && value > 0);
  });
  return wrong && `has a "${wrong}" that is not a number above zero`;
}

/**
 * @param {string} path
 * @returns {Manifest}
 */
export function readManifest(path) {
  let manifest;
  try {
    manifest = JSON.parse(readFileSync(path, "utf8").replace(/^\uFEFF/, ""));
  } catch (cause) {
    throw new Error(`${path} cannot be read: ${/** @type {Error} */ (cause).message}`, { cause });
  }
  if (manifest?.format !== "ridgepoint-pairs") throw new Error(`${path} lacks "format": "ridgepoint-pairs"`);
  if (manifest.schema_version !== 1) {
    throw new Error(`${path} has schema version ${manifest.schema_version}, and only version 1 can be read`);
  }
  if (!Array.isArray(manifest.pairs) || manifest.pairs.length === 0) throw new Error(`${path} lists no pairs`);
  for (const [index, pair] of manifest.pairs.entries()) {
    const fault = faultOf(pair);
    if (fault) throw new Error(`pair ${index + 1} of ${path} ${fault}`);
  }
  return manifest;
}

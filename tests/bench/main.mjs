// Run by `scripts/bench`, which describes the arguments.
import { cpus, loadavg, totalmem } from "node:os";
import { resolve } from "node:path";
import { parseArgs } from "node:util";

import { command } from "./command.mjs";
import { formats } from "./formats.mjs";
import { growth } from "./growth.mjs";
import { nsight } from "./nsight.mjs";
import { ranks } from "./ranks.mjs";
import { compare } from "./compare.mjs";
import { scale } from "./scale.mjs";
import { speed } from "./speed.mjs";
import { timeline } from "./timeline.mjs";

/** @typedef {{ megabytes: number[], runs: number, files: string[], against?: string, only?: string[] }} Settings */

const PARTS = {
  speed: { run: speed, megabytes: "500", runs: "5" },
  scale: { run: scale, megabytes: "500,5000", runs: "1" },
  formats: { run: formats, megabytes: "400", runs: "1" },
  ranks: { run: ranks, megabytes: "200", runs: "1" },
  compare: { run: compare, megabytes: "500", runs: "3" },
  timeline: { run: timeline, megabytes: "4300", runs: "1" },
  command: { run: command, megabytes: "500", runs: "3" },
  growth: { run: growth, megabytes: "1", runs: "3" },
  nsight: { run: nsight, megabytes: "1", runs: "5" },
};

/** @param {string} text */
function count(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`"${text}" is not a whole number above zero`);
  return Number(text);
}

function parseCall() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      megabytes: { type: "string" },
      runs: { type: "string" },
      against: { type: "string" },
      only: { type: "string" },
      "no-build": { type: "boolean" },
    },
  });
  const name = Object.hasOwn(PARTS, positionals[0] ?? "") ? positionals.shift() : "speed";
  const part = PARTS[/** @type {keyof PARTS} */ (name)];
  const located = (/** @type {string} */ path) => resolve(process.env.RIDGEPOINT_CALLED_FROM ?? "", path);
  const settings = {
    megabytes: (values.megabytes ?? part.megabytes).split(",").map(count),
    runs: count(values.runs ?? part.runs),
    files: positionals.map(located),
    against: values.against && located(values.against),
    only: values.only?.split(","),
  };
  return { run: part.run, settings };
}

let call;
try {
  call = parseCall();
} catch (error) {
  console.error(`error: ${/** @type {Error} */ (error).message}. See scripts/bench --help.`);
  process.exit(2);
}
const machine = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`${machine}; load average ${loadavg()[0].toFixed(1)} at the start; median of ${call.settings.runs}.`);
await call.run(call.settings);

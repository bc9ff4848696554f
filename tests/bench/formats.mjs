// Time and memory for each event in the other profilers' formats, as files grow.
import { execFileSync } from "node:child_process";
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { measureAll } from "./scale.mjs";

const WRITER = fileURLToPath(new URL("write_format.py", import.meta.url));
const FORMATS = [
  ...["rocprof-json", "rocprof-csv", "rocpd"],
  ...["nsys-rep", "nsys-sqlite", "nsys-csv", "nsys-summary", "ncu-rep"],
  ...["xplane", "xla-json", "perfetto"],
];

/** @param {import("./main.mjs").Settings} settings */
export function formats(settings) {
  return measureAll(profiles(settings), settings);
}

/**
 * Each file is unpacked, as its profiler leaves it, and lasts only while it is measured.
 * @param {import("./main.mjs").Settings} settings
 */
async function* profiles({ megabytes, only = FORMATS }) {
  for (const name of only) {
    if (!FORMATS.includes(name)) throw new Error(`"${name}" is not one of ${FORMATS.join(", ")}.`);
    for (const size of megabytes) {
      const folder = await mkdtemp(join(tmpdir(), "ridgepoint-"));
      try {
        const path = join(folder, name);
        const events = Number(execFileSync("python3", [WRITER, name, String(size), path], { encoding: "utf8" }));
        yield { name, path, events, bytes: (await stat(path)).size };
      } finally {
        await rm(folder, { recursive: true });
      }
    }
  }
}

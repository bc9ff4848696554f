// Time and memory for each event, as traces grow.
import { median, printTable, seconds } from "./figures.mjs";
import { startBench } from "./measure.mjs";
import { STRESSES, stressText } from "./stress.mjs";
import { generated, standardTraces } from "./traces.mjs";

/** @param {import("./main.mjs").Settings} settings */
export function scale(settings) {
  return measureAll(traces(settings), settings);
}

/**
 * @param {AsyncIterable<import("./traces.mjs").Trace>} inputs
 * @param {import("./main.mjs").Settings} settings
 */
export async function measureAll(inputs, settings) {
  const bench = await startBench();
  const otherBuild = settings.against ? await startBench(settings.against) : undefined;
  const rows = [];
  try {
    for await (const trace of inputs) {
      const label = `${trace.name}, ${Math.round(trace.bytes / 1e6)} MB`;
      const runs = [];
      const others = [];
      try {
        while (runs.length < settings.runs) {
          runs.push(await bench.ridgepoint(trace.path));
          // An earlier build may not read the format.
          const other = await otherBuild?.ridgepoint(trace.path).catch(() => undefined);
          if (other) others.push(other.totalMs);
        }
      } catch (error) {
        console.log(`${label} did not finish: ${/** @type {Error} */ (error).message.split("\n")[0]}`);
        process.exitCode = 1;
        continue;
      }
      const totals = runs.map((run) => run.totalMs);
      const peakBytes = median(runs.map((run) => run.peakBytes));
      rows.push({
        Trace: label,
        "Events (millions)": (trace.events / 1e6).toFixed(2),
        "Time (s)": seconds(totals),
        ...(otherBuild && {
          "The other build (s)": others.length > 0 ? seconds(others) : "No report",
          "Times faster": others.length > 0 ? (median(others) / median(totals)).toFixed(1) : "—",
        }),
        "ns an event": Math.round((median(totals) * 1e6) / trace.events),
        "Peak renderer memory (MB)": Math.round(peakBytes / 1e6) || "—",
        "Bytes an event": Math.round(peakBytes / trace.events) || "—",
        "Change of device (ms)": Math.round(median(runs.map((run) => run.redrawMs))),
      });
    }
  } finally {
    await bench.close();
    await otherBuild?.close();
  }
  if (rows.length > 0) printTable(rows);
}

/** @param {import("./main.mjs").Settings} settings */
async function* traces(settings) {
  yield* standardTraces(settings, settings.only);
  if (settings.files.length > 0 || settings.only) return;
  for (const [name, eventsOf] of Object.entries(STRESSES)) {
    for (const size of settings.megabytes) yield await generated(name, size, () => stressText(eventsOf, size));
  }
}

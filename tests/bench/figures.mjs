/** @param {number[]} values */
export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * The median in seconds, then the range if there is more than one value.
 * @param {number[]} milliseconds
 */
export function seconds(milliseconds) {
  const [middle, low, high] = [median(milliseconds), Math.min(...milliseconds), Math.max(...milliseconds)].map((ms) =>
    (ms / 1000).toFixed(2),
  );
  return milliseconds.length > 1 ? `${middle} (${low} to ${high})` : middle;
}

/**
 * Prints a Markdown table whose headings are the keys of the rows.
 * @param {Record<string, string | number>[]} rows
 */
export function printTable(rows) {
  const headings = Object.keys(rows[0]);
  const lines = [headings, headings.map(() => "---"), ...rows.map((row) => headings.map((heading) => row[heading]))];
  console.log(`\n${lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}`);
}

/**
 * The milliseconds that some work takes.
 * @param {() => unknown} work
 */
export function timed(work) {
  const started = performance.now();
  work();
  return performance.now() - started;
}

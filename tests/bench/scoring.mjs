// Sets the prediction in one report against what the change really gained. docs/pairs.md gives the rules.

/** @typedef {import("./manifest.mjs").Pair} Pair */
/** @typedef {{ id: string, status: string, speedup?: number | null, low?: number | null, high?: number | null }} Fix */
/** @typedef {{ steps?: { step_ms?: number | null }, fixes?: Fix[], next_lever?: { fix?: string } | null }} Report */
/**
 * @typedef {object} Judgement
 * @property {number} gain
 * @property {boolean} negligible
 * @property {string | undefined} lever
 * @property {Fix | undefined} predicted
 * @property {boolean} isLever
 * @property {boolean | null} inside Null without a range, as is `narrow`.
 * @property {boolean | null} narrow
 * @property {boolean} right
 */
/** @typedef {{ pair: Pair } & (Judgement | { problem: string, gain?: number })} Score */

const LEAST_GAIN = 1.02;
const WIDEST_RANGE = 2;

/** @param {Pair} pair */
export const changes = (pair) => [pair.fix].flat();

/**
 * @param {Pair} pair
 * @param {Report} before
 * @param {Report} after
 * @returns {Score}
 */
export function score(pair, before, after) {
  const [beforeMs, afterMs] = [before.steps?.step_ms, after.steps?.step_ms];
  const gain = pair.measured_speedup ?? (beforeMs && afterMs ? (beforeMs / afterMs) * (pair.work_ratio ?? 1) : null);
  if (gain === null) {
    return { pair, problem: `The trace ${beforeMs ? "after" : "before"} the change has no step time.` };
  }
  // Otherwise a build that predicts nothing would be right about every change that gains nothing.
  if (!Array.isArray(before.fixes)) return { pair, gain, problem: "The report has no list of fixes." };

  const [change] = changes(pair);
  const predicted = before.fixes.find(({ id }) => id === change);
  const lever = before.next_lever?.fix;
  const { low, high } = predicted ?? {};
  const hasRange = typeof low === "number" && typeof high === "number";
  const inside = hasRange ? low <= gain && gain <= high : null;
  const narrow = hasRange ? high <= WIDEST_RANGE * low : null;
  const isLever = lever === change;
  const negligible = gain < LEAST_GAIN;
  const right = Boolean(negligible ? predicted?.status !== "proposed" || inside : isLever && inside && narrow);
  return { pair, gain, negligible, lever, predicted, isLever, inside, narrow, right };
}

/**
 * A pair that could not be scored counts against the total. One with several changes does not count at all.
 * @param {Score[]} scores
 */
export function tally(scores) {
  const single = scores.filter(({ pair }) => changes(pair).length === 1);
  const judged = single.flatMap((score) => ("problem" in score ? [] : [score]));
  const gaining = judged.filter(({ negligible }) => !negligible);
  return {
    counted: single.length,
    right: judged.filter(({ right }) => right).length,
    gaining: gaining.length,
    isLever: gaining.filter(({ isLever }) => isLever).length,
    inside: gaining.filter(({ inside }) => inside).length,
    narrow: gaining.filter(({ narrow }) => narrow).length,
    negligible: judged.length - gaining.length,
    negligibleRight: judged.filter(({ negligible, right }) => negligible && right).length,
    unscored: single.length - judged.length,
    combined: scores.length - single.length,
  };
}

//! Turns edits into a speed-up with a range, within the bounds that every prediction keeps.

use super::pauses;
use super::step::StepTimes;
use crate::analysis::Analysis;
use crate::analysis::gaps::Cause;
use crate::analysis::replay::{Case, Edit, Estimate, Limiter, ReplayProgram, ReplayResult, predict_without_launches};

/// Without launches, a GPU that idles for more of a step than this may be waiting for a host that stays as slow.
const MAX_UNEXPLAINED_IDLE: f64 = 0.15;
/// Handing a batch over takes a little time even when it is ready. A larger share of the step is a slow loader.
const MIN_LOADER_WAIT: f64 = 0.15;
/// Even an exact change meets effects that no replay has. Every range reaches at least this far below and above its
/// figure: the nearer of these factors, which suit large gains, and a root of the speed-up, which suits small ones.
const BELOW: f64 = 0.8;
const ABOVE: f64 = 1.15;

pub struct Pricer<'a> {
    analysis: &'a Analysis,
    pub program: Option<&'a ReplayProgram>,
    pub times: &'a StepTimes,
    /// The replay with nothing changed. Every gain is against this, so that the replay's own error cancels.
    pub baseline: ReplayResult,
    /// Whether a loader that runs beside the program sets its pace. Any other gain then becomes a longer wait.
    is_paced_by_loader: bool,
}

/// The outcome of one replay.
#[derive(Clone, Copy)]
pub struct Outcome {
    /// The step's time before, over its time after.
    pub ratio: f64,
    /// The ratio at which the GPU would never wait. No change to the host can do better.
    ceiling: f64,
    pub limit: Limiter,
}

/// What a set of edits should gain.
#[derive(Clone, Copy)]
pub struct Gain {
    /// The speed-up, which is of throughput if the edits double a step's work.
    pub speedup: Estimate,
    /// The expected time of a step afterwards.
    pub after: f64,
    pub limit: Limiter,
}

impl<'a> Pricer<'a> {
    pub fn new(analysis: &'a Analysis, program: Option<&'a ReplayProgram>, times: &'a StepTimes) -> Self {
        let for_workers =
            if analysis.stack.loader_has_workers == Some(true) { times.idle_in(Cause::DataLoading) } else { 0.0 };
        let waiting = for_workers.max(pauses::idle_for_loader_thread(analysis, program, times));
        let is_paced_by_loader = waiting >= MIN_LOADER_WAIT * times.total;
        Self { analysis, program, times, baseline: predict(analysis, program, &[], Case::Expected), is_paced_by_loader }
    }

    pub fn outcome(&self, edits: &[Edit], case: Case) -> Outcome {
        let (before, after) = (self.baseline, predict(self.analysis, self.program, edits, case));
        let computation = self.times.computation - (before.kernels - after.kernels);
        let communication = self.times.communication - (before.communication - after.communication);
        let at_most = |floor: f64| (self.times.total / floor.max(1.0)).max(1.0);
        let ceiling = at_most(computation.max(communication));
        let ratio = (before.step / after.step).min(ceiling).min(at_most(after.host));
        let changes_pace =
            |edit: &Edit| matches!(edit, Edit::ScaleHostWork(Cause::DataLoading, _) | Edit::ScaleStep(_));
        if self.is_paced_by_loader && !edits.iter().any(changes_pace) && ratio >= 1.0 {
            return Outcome { ratio: 1.0, ceiling: 1.0, limit: Limiter::Loader };
        }
        Outcome { ratio: ratio / after.step_factor, ceiling: ceiling / after.step_factor, limit: after.limit }
    }

    /// The gain of `edits` for a program in which the `earlier` ones are already made.
    pub fn gain(&self, earlier: &[Edit], edits: &[Edit], doubles_work: bool) -> Gain {
        let work = if doubles_work { 2.0 } else { 1.0 };
        let all = [earlier, edits].concat();
        let [low, expected, high] = [Case::Low, Case::Expected, Case::High].map(|case| self.outcome(&all, case));
        let start = |case| if earlier.is_empty() { 1.0 } else { self.outcome(earlier, case).ratio };
        let over_start = |ratio: f64, case| (work * ratio / start(case)).max(1.0);

        let speedup = over_start(expected.ratio, Case::Expected);
        let is_unexplained = self.program.is_none() && self.times.idle() > MAX_UNEXPLAINED_IDLE * self.times.total;
        let lowest = if is_unexplained { 1.0 } else { over_start(low.ratio, Case::Low) };
        // Square roots give the same bits in the page and in the command, which `powf` does not.
        let fourth_root = speedup.sqrt().sqrt();
        let below = speedup * BELOW.max(1.0 / fourth_root);
        let above = (speedup * ABOVE.min(fourth_root.sqrt())).min(over_start(high.ceiling, Case::High));
        let highest = over_start(high.ratio, Case::High).max(above).max(speedup);
        let ratio = if doubles_work { expected.ratio } else { expected.ratio.max(1.0) };
        Gain {
            speedup: Estimate::new(lowest.min(below), speedup, highest),
            after: self.times.total / ratio,
            limit: expected.limit,
        }
    }
}

fn predict(analysis: &Analysis, program: Option<&ReplayProgram>, edits: &[Edit], case: Case) -> ReplayResult {
    match program {
        Some(program) => program.predict(analysis, edits, case),
        None => predict_without_launches(analysis, edits, case),
    }
}

/// What limits a step, as a noun phrase.
pub fn limit_name(limit: Limiter) -> &'static str {
    match limit {
        Limiter::Host => "the host",
        Limiter::Communication => "communication",
        Limiter::Kernels => "kernel time",
        Limiter::Serialised => "the host and the GPU taking turns",
        Limiter::Loader => "the data loader",
        Limiter::Unrecorded => "idle time of unknown cause",
    }
}

//! Reads the time of a steady step, and what limits it, from a run of the program.

use super::Case;
use super::change::{Change, Edit};
use super::program::ReplayProgram;
use super::run::{Schedule, run};
use crate::analysis::Analysis;
use crate::analysis::timeline::Timeline;
use crate::math::percent;
use crate::trace::{Interval, Nanos};

/// A resource that is busy for this much of a step is what limits it.
const SATURATED: f64 = 0.9;
/// A GPU that is busy for less of a step than this spends the rest waiting for the host.
const MOSTLY_BUSY: f64 = 0.75;

/// The predicted time of one steady step, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct ReplayResult {
    pub step: f64,
    /// The host's time without its waits. No step is shorter, however far ahead the host began.
    pub host: f64,
    /// The time for which the GPU runs kernels and copies, and that for which it runs collectives.
    pub kernels: f64,
    pub communication: f64,
    pub limit: Limiter,
    /// The factor on all of these that [`Edit::ScaleStep`] asks for. It is not applied to them.
    pub step_factor: f64,
}

impl ReplayResult {
    /// Adds the parts of a change that act on the step as a whole.
    pub(super) fn under(self, change: &Change) -> Self {
        let limit = if change.loader_period > self.step { Limiter::Loader } else { self.limit };
        Self { step: self.step.max(change.loader_period), limit, step_factor: change.step_factor, ..self }
    }
}

/// What sets the length of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limiter {
    Host,
    Communication,
    Kernels,
    /// The host and the GPU take turns.
    Serialised,
    Loader,
    /// Gaps whose cause the trace does not show.
    Unrecorded,
}

impl ReplayProgram {
    /// Replays the trace unchanged, and gives the error of the total as a percentage.
    pub(super) fn measure_error(&self, analysis: &Analysis) -> f64 {
        let events = &analysis.events[..self.extent.events];
        let change = Change::new(analysis, events.len(), &[], Case::Expected);
        let schedule = run(self, analysis, &self.actions, &change, None);
        let total = schedule.steps.iter().map(|step| step.end).max().unwrap_or(schedule.start) - schedule.start;
        let measured = events.iter().map(|event| event.end - analysis.window.start).max().unwrap_or(0);
        percent((total - measured) as f64, measured as f64)
    }

    /// Predicts a steady step with these edits applied.
    pub fn predict(&self, analysis: &Analysis, edits: &[Edit], case: Case) -> ReplayResult {
        let (schedule, change) = self.run_steady(analysis, edits, case);
        steady_step(&schedule, &self.extent.predicted, analysis).under(&change)
    }

    /// How the expected step divides. Time by which the host outlasts the GPU is idle time.
    pub fn predict_split(&self, analysis: &Analysis, edits: &[Edit]) -> Timeline {
        let ((schedule, change), steady) = (self.run_steady(analysis, edits, Case::Expected), &self.extent.predicted);
        let mut events = Vec::new();
        for (index, &Interval { start, end }) in schedule.spans.iter().enumerate() {
            if steady.binary_search(&analysis.steps.of_event[index]).is_ok() {
                events.push(analysis.events[index].at(start, end));
            }
        }
        events.sort_by_key(|event| event.start);
        let step = steady_step(&schedule, steady, analysis).under(&change).step;
        let split = Timeline::of(&events, schedule.start, |event| analysis.category_of(event));
        split.per_step(steady.len(), step as Nanos).without_stalls(((1.0 - change.step_factor) * step) as Nanos)
    }

    fn run_steady(&self, analysis: &Analysis, edits: &[Edit], case: Case) -> (Schedule, Change) {
        let beyond = self.actions.iter().position(|action| action.step > self.extent.closing_step);
        let actions = &self.actions[..beyond.unwrap_or(self.actions.len())];
        let launched = &self.launched[..actions.last().map_or(0, |action| action.events.end)];
        let mut change = Change::new(analysis, launched.iter().max().map_or(0, |&event| event + 1), edits, case);
        change.extend_to(&self.lead_in);
        change.leave_out_transients(analysis);
        (run(self, analysis, actions, &change, analysis.one_off_gap()), change)
    }
}

/// Whether a chosen range, other than a step, keeps the GPU busy. Such a range is not repeated back to back, so the
/// host may launch its work long before, and the host's time does not limit it.
fn is_busy_range(analysis: &Analysis) -> bool {
    let Timeline { total, idle, .. } = analysis.steady.timeline;
    let is_range = analysis.chosen.as_ref().is_some_and(|part| part.step.is_none());
    is_range && (total - idle) as f64 >= MOSTLY_BUSY * total as f64
}

/// Averages the `steady` steps of a schedule.
fn steady_step(schedule: &Schedule, steady: &[usize], analysis: &Analysis) -> ReplayResult {
    let mut reach = schedule.start;
    let mut periods = Vec::with_capacity(schedule.steps.len());
    for step in &schedule.steps {
        periods.push(reach.max(step.end) - reach);
        reach = reach.max(step.end);
    }
    let mean = |of: &dyn Fn(usize) -> Nanos| {
        steady.iter().map(|&step| of(step) as f64).sum::<f64>() / steady.len().max(1) as f64
    };
    let host = if is_busy_range(analysis) { 0.0 } else { mean(&|step| schedule.steps[step].host) };
    let step = mean(&|step| periods[step]).max(host).max(1.0);
    let (kernels, communication) =
        (mean(&|step| schedule.steps[step].kernels), mean(&|step| schedule.steps[step].communication));
    let limit = match step {
        _ if host >= SATURATED * step && host >= kernels.max(communication) => Limiter::Host,
        _ if kernels + communication < MOSTLY_BUSY * step => Limiter::Serialised,
        _ if communication > kernels => Limiter::Communication,
        _ => Limiter::Kernels,
    };
    ReplayResult { step, host, kernels, communication, limit, step_factor: 1.0 }
}

//! Gathers what a report says of a whole steady step, whichever phase or range its tables are narrowed to.

use super::{folded_layer, scorecard};
use crate::analysis::gaps::Cause;
use crate::analysis::inference::FoundLayers;
use crate::analysis::overhead;
use crate::analysis::phases::{self, Division};
use crate::analysis::replay::ReplayProgram;
use crate::analysis::sample::StepSample;
use crate::analysis::throughput::Counter;
use crate::findings::Context;
use crate::fixes::StepTimes;
use crate::math::percent;
use crate::report::{FoldedLayer, PhaseTimes, ProfilerOverhead, Scorecard};
use crate::text::{count, duration, percentage};

/// The most ranges that a report lists.
const MAX_RANGES: usize = 200;
/// A GPU that waits for launches and Python for this much of a step is bound by the host.
const HOST_BOUND_PERCENT: f64 = 15.0;

#[derive(Default)]
pub struct StepFigures {
    pub scorecard: Option<Scorecard>,
    pub phases: Vec<PhaseTimes>,
    pub ranges: Vec<PhaseTimes>,
    pub layers: Vec<FoldedLayer>,
    pub overhead: Option<ProfilerOverhead>,
}

impl StepFigures {
    pub fn of(context: &Context, program: Option<&ReplayProgram>) -> Self {
        let Context { trace, gpu, analysis, .. } = *context;
        let sample = StepSample::of_steady_steps(analysis);
        if sample.events.is_empty() || analysis.timeline.total <= 0 {
            return Self::default();
        }
        let times = StepTimes::of(trace, analysis);
        let layers = FoundLayers::among(trace, gpu, analysis, &sample.events);
        let training = phases::training_phases(trace, analysis, &sample.events);
        let batch = Counter { trace, analysis, sample: &sample, layers: &layers, phases: training.as_deref() }.batch();
        let Division { phases, mut ranges } =
            phases::divide(trace, gpu, analysis, program, &sample, training.as_deref());
        ranges.truncate(MAX_RANGES);
        Self {
            scorecard: Some(scorecard::scorecard(context, &sample, training.as_deref(), batch, times.total)),
            phases,
            ranges,
            layers: folded_layer::fold(context, &sample, &layers),
            overhead: program.map(|_| profiler_overhead(context, &sample, &times)),
        }
    }
}

fn profiler_overhead(context: &Context, sample: &StepSample, times: &StepTimes) -> ProfilerOverhead {
    let Context { trace, gpu, analysis, .. } = *context;
    let waiting = times.idle_in(Cause::Launch) + times.idle_in(Cause::Python);
    let is_host_bound = percent(waiting, times.total) >= HOST_BOUND_PERCENT;
    let Some(found) = overhead::estimate(trace, gpu, analysis, sample) else {
        let account =
            "This trace does not show how much of the host's time is the profiler's, so time a step without it.";
        return ProfilerOverhead { low_ms: None, high_ms: None, is_host_bound, account: account.to_owned() };
    };
    let [low, high] = found.per_op.map(|time| (time * found.ops_per_step).min(times.total));
    let ops = count(found.ops_per_step as u64);
    let mut account = match (low > 0.0, high > 0.0) {
        (_, false) => format!("Recording {ops} ops a step adds no time that this trace shows."),
        (false, true) => format!("Recording {ops} ops adds up to {} to the host's time in a step.", duration(high)),
        (true, true) => {
            format!("Recording {ops} ops adds {} to {} to the host's time in a step.", duration(low), duration(high))
        }
    };
    if is_host_bound && high > 0.0 {
        let share = percentage(percent(high, waiting).min(100.0));
        account += &format!(" So up to {share} of the GPU's wait for the host may be the profiler's.");
    }
    if trace.threads_of(gpu).any(|(_, thread)| thread.frames.len() > 0) {
        account += " Recording Python stacks adds more, which the trace does not show.";
    }
    ProfilerOverhead { low_ms: Some(low / 1e6), high_ms: Some(high / 1e6), is_host_bound, account }
}

//! Long gaps in which the GPU waits for host work that is not dispatch.

use std::ops::RangeInclusive;

use super::inputs::Inputs;
use super::location;
use crate::analysis::copies::{Direction, direction};
use crate::analysis::gaps::{Cause, Gap};
use crate::analysis::replay::predicted_steps;
use crate::cost::Lane;
use crate::trace::{MILLISECOND, Nanos};

/// The replay takes a shorter pause, and any inside a model, for dispatch, which a graph removes.
const MIN_PAUSE: Nanos = MILLISECOND;
/// A few small kernels, such as those that clear the gradients, may come between the loader and its copy.
const EVENTS_BEFORE_COPY: usize = 4;
/// A smaller copy carries a scalar or some indices, not a batch.
const MIN_BATCH_BYTES: u64 = 16 * 1024;
/// Workers that finish together make the program wait only in every second, third or fourth step, and a step may
/// have several micro-batches.
const PAUSES_PER_STEP: RangeInclusive<f64> = 0.2..=16.0;

/// The long pauses of the steady steps that no frame or range explains.
#[derive(Default)]
pub struct Pauses {
    /// Those that end with the copy of a batch, if they recur. They are taken to be waits for data.
    pub before_input: Vec<Gap>,
    pub others: Vec<Gap>,
}

impl Pauses {
    pub fn find(inputs: &Inputs) -> Self {
        let analysis = inputs.context.analysis;
        let is_inside_model = |gap: &Gap| match analysis.events.get(gap.next.saturating_sub(1)..=gap.next) {
            Some([before, after]) => gap.cause != Cause::Synchronisation && analysis.share_a_model(before, after),
            _ => false,
        };
        let is_host_work = |gap: &Gap| {
            gap.length() >= MIN_PAUSE
                && !is_inside_model(gap)
                && matches!(gap.cause, Cause::Python | Cause::Launch | Cause::Synchronisation | Cause::Unknown)
        };
        let all = steady_gaps(inputs, is_host_work);
        let (before_input, others): (Vec<Gap>, Vec<Gap>) = all.iter().partition(|gap| precedes_input(inputs, gap));
        let recurs =
            before_input.len() >= 2 && PAUSES_PER_STEP.contains(&(before_input.len() as f64 / inputs.step.count));
        let recurs = recurs && inputs.step.count >= 2.0;
        // An engine's pause before its inputs is its scheduler.
        if recurs && inputs.stack.engine.is_none() {
            Self { before_input, others }
        } else {
            Self { others: all, ..Self::default() }
        }
    }
}

/// The gaps of the steady steps that pass a test.
pub fn steady_gaps(inputs: &Inputs, counts: impl Fn(&Gap) -> bool) -> Vec<Gap> {
    let analysis = inputs.context.analysis;
    let steps = predicted_steps(&analysis.steps);
    let is_steady = |gap: &Gap| {
        analysis.steps.of_event.get(gap.next).is_some_and(|step| steps.binary_search(step).is_ok())
            && analysis.steady.holds(gap.interval())
    };
    analysis.idle.gaps.iter().copied().filter(|gap| counts(gap) && is_steady(gap)).collect()
}

/// The length of these gaps in one step.
pub fn time_of(inputs: &Inputs, gaps: &[Gap]) -> f64 {
    gaps.iter().map(|gap| gap.length() as f64).sum::<f64>() / inputs.step.count
}

/// Where the host is during the longest of these gaps.
pub fn location_of(inputs: &Inputs, gaps: &[Gap]) -> Option<String> {
    let longest = gaps.iter().max_by_key(|gap| gap.length())?;
    let launch = inputs.context.analysis.events[longest.next].launch?;
    location::of_host_time(inputs.context, launch.thread, longest.interval())
}

fn precedes_input(inputs: &Inputs, gap: &Gap) -> bool {
    let context = inputs.context;
    context.analysis.events[gap.next..].iter().take(EVENTS_BEFORE_COPY).any(|event| {
        event.lane == Lane::Copy
            && direction(&context.trace.strings[event.name]) == Some(Direction::ToDevice)
            && !(1..MIN_BATCH_BYTES).contains(&context.gpu.events.bytes[event.row])
    })
}

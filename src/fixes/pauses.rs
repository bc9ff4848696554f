//! Long gaps in which the GPU waits for host work that is not dispatch.

use std::ops::RangeInclusive;

use super::inputs::Inputs;
use super::location;
use super::step::StepTimes;
use crate::analysis::Analysis;
use crate::analysis::copies::{Direction, direction};
use crate::analysis::gaps::{Cause, Gap};
use crate::analysis::replay::{ReplayProgram, is_predicted, predicted_steps};
use crate::cost::Lane;
use crate::trace::{MILLISECOND, Nanos};

/// The replay takes a shorter pause, and any inside a model, for dispatch, which a graph removes.
const MIN_PAUSE: Nanos = MILLISECOND;
/// A few small kernels, such as those that clear the gradients, may come between the loader and its copy.
const EVENTS_BEFORE_COPY: usize = 4;
/// A smaller copy carries a scalar or some indices, not a batch. At the start of a step it may be token ids.
pub const MIN_BATCH_BYTES: u64 = 16 * 1024;
const MIN_TOKEN_BYTES: u64 = 1024;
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
        let per_step = before_input.len() as f64 / inputs.step.count;
        let repeats = before_input.len() >= 2 && inputs.step.count >= 2.0 && PAUSES_PER_STEP.contains(&per_step);
        // In a short trace, a pause between two steps has had no chance to repeat.
        let recurs = repeats || (inputs.step.count < 3.0 && before_input.iter().all(|gap| opens_step(analysis, gap)));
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
        analysis.steps.of_event.get(gap.next).is_some_and(|&step| is_predicted(&steps, step))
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
    let launch = inputs.context.analysis.events[longest.next].launch()?;
    location::of_host_time(inputs.context, launch.thread, longest.interval())
}

/// The idle time of a step in which the program waits for a loader's own thread.
pub fn idle_for_loader_thread(analysis: &Analysis, program: Option<&ReplayProgram>, times: &StepTimes) -> f64 {
    let waits = program.map(|program| program.loader_waits(analysis)).unwrap_or_default();
    let waiting = waits.iter().map(|wait| wait.time as f64).sum::<f64>();
    (waiting / predicted_steps(&analysis.steps).len().max(1) as f64).min(times.idle())
}

/// The idle time of a step that is not spent waiting for a loader, a compiler or the allocator. Unexplained pauses stay
/// in, because one gap may hold the dispatch of many ops.
pub fn idle_between_launches(inputs: &Inputs) -> f64 {
    let times = &inputs.step.times;
    let for_data = times.idle_in(Cause::DataLoading) + time_of(inputs, &Pauses::find(inputs).before_input);
    let for_data = for_data.max(idle_for_loader_thread(inputs.context.analysis, inputs.program, times));
    (times.idle() - for_data - times.idle_in(Cause::Compilation) - times.idle_in(Cause::Allocation)).max(0.0)
}

/// Whether a gap comes before a step's work, apart from a few small kernels.
fn opens_step(analysis: &Analysis, gap: &Gap) -> bool {
    let steps = &analysis.steps.of_event;
    let is_chosen_step = analysis.chosen.as_ref().is_some_and(|part| part.step.is_some());
    match gap.next.checked_sub(EVENTS_BEFORE_COPY) {
        Some(earlier) => steps[earlier] != steps[gap.next],
        None => is_chosen_step || steps[0] != steps[gap.next],
    }
}

fn precedes_input(inputs: &Inputs, gap: &Gap) -> bool {
    let context = inputs.context;
    let least = if opens_step(context.analysis, gap) { MIN_TOKEN_BYTES } else { MIN_BATCH_BYTES };
    context.analysis.events[gap.next..].iter().take(EVENTS_BEFORE_COPY).any(|event| {
        event.lane == Lane::Copy
            && direction(&context.trace.strings[event.name]) == Some(Direction::ToDevice)
            && !(1..least).contains(&context.gpu.events.bytes[event.row])
    })
}

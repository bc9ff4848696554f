//! Divides a step into phases, and into the ranges that the program names itself. `docs/scorecard.md` has the rules.

mod ranges;
#[cfg(test)]
mod tests;
mod times;
mod training;

use std::cell::LazyCell;
use std::collections::BTreeMap;

use ranges::UserRanges;
use times::{EventTimes, Times};
pub use training::{TrainingPhase, training_phases};

use super::Analysis;
use super::intervals::Union;
use super::replay::ReplayProgram;
use super::sample::StepSample;
use super::serving::Phase;
use crate::report::{Filter, FilterKind, PhaseTimes};
use crate::trace::{Gpu, Interval, Nanos, Trace};

const ALL_TIME: Interval = Interval { start: Nanos::MIN, end: Nanos::MAX };
const SERVING_PHASES: [Phase; 4] = [Phase::Prefill, Phase::Mixed, Phase::Decode, Phase::Draft];

/// A steady step, divided in two ways.
pub struct Division {
    /// The mean step of each serving phase, or the parts of a training step. Any other program has none.
    pub phases: Vec<PhaseTimes>,
    /// What each of the program's own ranges launches, the longest first.
    pub ranges: Vec<PhaseTimes>,
}

/// `training` has the phase of each event of `steady`, if the program trains.
pub fn divide(
    trace: &Trace,
    gpu: &Gpu,
    analysis: &Analysis,
    program: Option<&ReplayProgram>,
    steady: &StepSample,
    training: Option<&[TrainingPhase]>,
) -> Division {
    let times = LazyCell::new(|| EventTimes::of(trace, analysis, program, steady));
    let mut division = Division { phases: by_serving_phase(trace, analysis, program), ranges: Vec::new() };
    if let Some(of_event) = training.filter(|_| division.phases.is_empty()) {
        division.phases = by_training_phase(analysis, of_event, &times);
    }
    let user_ranges = UserRanges::find(trace, gpu);
    if !user_ranges.is_empty() {
        division.ranges = by_range(trace, analysis, steady, &user_ranges, &times);
    }
    division
}

fn by_serving_phase(trace: &Trace, analysis: &Analysis, program: Option<&ReplayProgram>) -> Vec<PhaseTimes> {
    let mut phases = Vec::new();
    for phase in SERVING_PHASES {
        let steps = analysis.steps.list.iter().filter(|step| analysis.serving_phase(step) == Some(phase)).count();
        if steps > 0 {
            let times = EventTimes::of(trace, analysis, program, &StepSample::of_serving_phase(analysis, phase));
            phases.push(times.mean(phase.name(), times.list.iter().copied().sum(), steps));
        }
    }
    phases
}

fn by_training_phase(analysis: &Analysis, of_event: &[TrainingPhase], times: &EventTimes) -> Vec<PhaseTimes> {
    let mut sums: BTreeMap<TrainingPhase, Times> = BTreeMap::new();
    for (&phase, &time) in of_event.iter().zip(&times.list) {
        *sums.entry(phase).or_default() += time;
    }
    let steps = analysis.steps.steady().count();
    sums.into_iter().map(|(phase, sum)| times.mean(phase.name(), sum, steps)).collect()
}

fn by_range(
    trace: &Trace,
    analysis: &Analysis,
    steady: &StepSample,
    user_ranges: &UserRanges,
    times: &EventTimes,
) -> Vec<PhaseTimes> {
    let launches = ranges::Launches::of(trace, analysis, &steady.events);
    // With the sum up to each launch, a range costs the same however much it launches.
    let mut sums = vec![Times::default()];
    for &position in launches.order() {
        let mut sum = sums[sums.len() - 1];
        sum += times.list[position];
        sums.push(sum);
    }
    let host_side = times.host_side(trace, analysis, steady);
    let (mut found, steps) = (Vec::new(), analysis.steps.steady().count());
    for (name, spans) in user_ranges.iter() {
        let sum: Times = launches.inside(spans).map(|run| sums[run.end].since(sums[run.start])).sum();
        // The host may spend the time before a launch in another range, or in one that launches nothing.
        let open = launches.open_times(spans);
        let [waiting, host] =
            host_side.each_ref().map(|times| open.within(ALL_TIME).map(|span| times.length_within(span)).sum());
        found.push(times.mean(name, sum.with_host_side(waiting, host), steps));
    }
    found.retain(|range| range.total_ms() > 0.0);
    found.sort_by(|a, b| b.total_ms().total_cmp(&a.total_ms()));
    found
}

/// What a filter keeps.
pub struct Selection {
    /// For each event, whether the phase or range launched it.
    pub kept: Vec<bool>,
    /// When the range is open. A phase has no such times.
    pub open: Union,
}

pub fn select(trace: &Trace, gpu: &Gpu, analysis: &Analysis, filter: &Filter) -> Selection {
    let mut open = Union::default();
    let all: Vec<usize> = (0..analysis.events.len()).collect();
    let mut is_launched = vec![false; all.len()];
    if filter.kind == FilterKind::Range {
        let launches = ranges::Launches::of(trace, analysis, &all);
        for (_, spans) in UserRanges::find(trace, gpu).iter().filter(|(name, _)| *name == filter.name) {
            open = launches.open_times(spans);
            for position in launches.inside(spans).flatten() {
                is_launched[launches.order()[position]] = true;
            }
        }
    } else if let Some(phase) = SERVING_PHASES.into_iter().find(|phase| phase.name() == filter.name) {
        for (is_launched, &step) in is_launched.iter_mut().zip(&analysis.steps.of_event) {
            *is_launched = analysis.serving_phase(&analysis.steps.list[step]) == Some(phase);
        }
    } else if let Some(phases) = training_phases(trace, analysis, &all) {
        is_launched = phases.into_iter().map(|phase| phase.name() == filter.name).collect();
    }
    Selection { kept: is_launched, open }
}

//! The repeating steps of a run, and which of them are steady.

mod division;
mod framework;
mod loading;
mod ranges;
mod repetition;
mod search;

use division::{Division, StepId};
pub use ranges::is_library_range;

use super::gaps::{Cause, Gap};
use super::serving::{self, Phase};
use super::{Event, Window};
use crate::math::percent;
use crate::report::StepBasis;
pub use crate::report::StepSource as Source;
use crate::trace::{Gpu, Nanos, Trace};

/// A leading step this much longer than the median is warm-up.
const WARM_UP_FACTOR: f64 = 1.5;
/// A last step with less than this share of the median number of events is unfinished.
const FINISHED_SHARE: f64 = 0.9;
/// A last step with more than this share of the median number of events also holds what ran after the loop.
const OVERFULL_SHARE: f64 = 1.1;
/// An early step that spends this share of the median time on loading or compiling code is warm-up.
const LOADING_SHARE: f64 = 0.05;

/// Whether predictions use a step, or why they leave it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepStatus {
    Steady,
    /// The first step. The host's work before its first kernel is outside the window.
    First,
    WarmUp,
    /// The work before the repeats, such as a prefill or the program's set-up.
    Opening,
    /// The last step, with the work that followed the loop.
    Closing,
    OneOffGap,
    /// A serving step of another phase than the one that takes most time.
    OtherPhase,
    /// The recording ended inside it.
    Unfinished,
}

/// One step, as the GPU ran it.
#[derive(Clone, Debug)]
pub struct Step {
    id: StepId,
    /// A step starts where the one before ends, so it includes the idle time before its first kernel.
    pub start: Nanos,
    pub end: Nanos,
    /// How many GPU events it has.
    pub events: usize,
    /// The host time that it spends loading or compiling GPU code.
    loading: Nanos,
    pub status: StepStatus,
}

impl Step {
    /// The name by which the list of steps and the next lever refer to it.
    pub fn label(&self) -> String {
        match (self.id.number, self.id.phase) {
            (None, _) => "The whole window".to_owned(),
            (Some(number), None) => format!("Step {number}"),
            (Some(number), Some(phase)) => format!("Step {number} ({})", phase.name()),
        }
    }

    pub fn time(&self) -> Nanos {
        self.end - self.start
    }

    /// Its phase, if it is a step of a serving engine.
    pub fn phase(&self) -> Option<Phase> {
        self.id.phase
    }

    pub fn is_steady(&self) -> bool {
        self.status == StepStatus::Steady
    }

    fn holds(&self, gap: &Gap) -> bool {
        (self.start..self.end).contains(&gap.start)
    }
}

/// The steps of the window.
pub struct Steps {
    pub source: Source,
    /// The steps in order. At least one is steady.
    pub list: Vec<Step>,
    /// For each event, the index of its step.
    pub of_event: Vec<usize>,
}

impl Steps {
    /// Divides the events by the surest source that gives more than one step.
    pub fn find(trace: &Trace, gpu: &Gpu, window: &Window, events: &[Event], serving: &serving::ServingSteps) -> Self {
        let Some(division) = search::divide(trace, gpu, window, events, serving) else {
            return Self::measure(Division::undivided(events), window, events);
        };
        let mut steps = Self::measure(division, window, events);
        let loading = loading::by_step(trace, gpu, events, &steps.of_event, steps.list.len());
        for (step, loading) in steps.list.iter_mut().zip(loading) {
            step.loading = loading;
        }
        steps
    }

    /// The same steps with only the events that are `kept`. Those that are left without any are dropped.
    pub fn filtered(&self, kept: &[bool]) -> Self {
        let mut list: Vec<Step> = self.list.iter().map(|step| Step { events: 0, ..step.clone() }).collect();
        let of_event: Vec<usize> =
            self.of_event.iter().zip(kept).filter(|(_, kept)| **kept).map(|(&step, _)| step).collect();
        for &step in &of_event {
            list[step].events += 1;
        }
        let with_events: Vec<usize> = (0..list.len()).filter(|&step| list[step].events > 0).collect();
        list.retain(|step| step.events > 0);
        if !list.iter().any(Step::is_steady) {
            list.iter_mut().for_each(|step| step.status = StepStatus::Steady);
        }
        let of_event = of_event.into_iter().map(|step| with_events.partition_point(|&other| other < step)).collect();
        Self { source: self.source, list, of_event }
    }

    /// What these steps are, for setting them against those of another trace.
    pub fn basis(&self) -> StepBasis {
        let phase = self.steady().next().and_then(|step| step.id.phase);
        StepBasis { source: self.source, phase, count: self.list.len() }
    }

    /// Whether a gap that was seen once may still be part of every step. With fewer than three steps, a pause between
    /// steps or for data has had no chance to appear twice.
    pub fn may_recur(&self, gap: &Gap) -> bool {
        let is_between_steps = self.list.get(1).is_some_and(|second| second.start == gap.start);
        self.list.len() < 3 && (is_between_steps || gap.cause == Cause::DataLoading)
    }

    /// Times the steps of a division, and drops those that launched nothing.
    fn measure(division: Division, window: &Window, events: &[Event]) -> Self {
        let Division { source, ids, mut of_event, has_opening } = division;
        let start = window.start;
        let empty = |id| Step { id, start, end: start, events: 0, loading: 0, status: StepStatus::Steady };
        let mut list: Vec<Step> = ids.into_iter().map(empty).collect();
        if has_opening {
            list[0].status = StepStatus::Opening;
        }
        for (event, &step) in events.iter().zip(&of_event) {
            list[step].events += 1;
            list[step].end = list[step].end.max(event.end);
        }
        let mut new_index = Vec::with_capacity(list.len());
        let (mut kept, mut previous_end) = (0, start);
        for step in &mut list {
            new_index.push(kept);
            kept += usize::from(step.events > 0);
            step.start = previous_end;
            step.end = step.end.max(previous_end);
            previous_end = step.end;
        }
        list.retain(|step| step.events > 0);
        for step in &mut of_event {
            *step = new_index[*step];
        }
        Self { source, list, of_event }
    }

    /// Marks the steps that predictions leave out. Each reason applies only while it leaves a steady step.
    pub(super) fn mark_unsteady(&mut self, one_off: Option<&Gap>) {
        self.mark(StepStatus::OneOffGap, |_, step| one_off.is_some_and(|gap| step.holds(gap)));

        let time_in = |phase| self.steady().filter(|step| step.id.phase == Some(phase)).map(Step::time).sum::<Nanos>();
        let main_phase = [Phase::Prefill, Phase::Mixed, Phase::Decode].into_iter().max_by_key(|&phase| time_in(phase));
        self.mark(StepStatus::OtherPhase, |_, step| step.id.phase != main_phase);

        let usual_time = median(self.steady().map(Step::time)).unwrap_or(0) as f64;
        let usual_events = median(self.steady().map(|step| step.events as i64)).unwrap_or(0) as f64;
        let warm_up_steps = self.warm_up_steps(usual_time);
        self.mark(StepStatus::WarmUp, |index, _| index < warm_up_steps);

        let last = self.list.len().saturating_sub(1);
        let is_short = |step: &Step| (step.events as f64) < FINISHED_SHARE * usual_events;
        self.mark(StepStatus::Unfinished, |index, step| index == last && is_short(step));
        self.mark(StepStatus::First, |index, _| index == 0);

        // The profiler and the engines mark steps until the recording ends, but other loops may be followed by more.
        if !matches!(self.source, Source::Profiler | Source::Serving) {
            let is_overfull = |step: &Step| {
                let is_slow = step.time() as f64 > WARM_UP_FACTOR * usual_time;
                step.events as f64 > usual_events * if is_slow { 1.0 } else { OVERFULL_SHARE }
            };
            self.mark(StepStatus::Closing, |index, step| index == last && is_overfull(step));
        }
    }

    /// The number of leading steps that are slow, or that load or compile code.
    fn warm_up_steps(&self, usual_time: f64) -> usize {
        let is_slow = |step: &Step| step.time() as f64 > WARM_UP_FACTOR * usual_time;
        let loads = |step: &Step| step.loading as f64 > LOADING_SHARE * usual_time;
        // Loading that goes on into the second half is part of the steady state, as when every shape recompiles.
        let last_loading = self.list.iter().rposition(loads).filter(|&index| 2 * (index + 1) <= self.list.len());
        let loading_steps = last_loading.map_or(0, |index| index + 1);
        let slow_after = |steps: usize| steps + self.list.iter().skip(steps).take_while(|step| is_slow(step)).count();
        // The first step can look quick, since its host work is outside the window. Slow steps after it are warm-up
        // too, unless later ones are as slow.
        let after_first = slow_after(1);
        let settles =
            after_first > 1 && self.list.len() >= 2 * after_first && !self.list[after_first..].iter().any(is_slow);
        slow_after(loading_steps).max(if settles { after_first } else { 0 })
    }

    /// Gives `status` to the steady steps for which `applies` holds, unless that is all of them.
    fn mark(&mut self, status: StepStatus, applies: impl Fn(usize, &Step) -> bool) {
        if !self.list.iter().enumerate().any(|(index, step)| step.is_steady() && !applies(index, step)) {
            return;
        }
        for (index, step) in self.list.iter_mut().enumerate() {
            if step.is_steady() && applies(index, step) {
                step.status = status;
            }
        }
    }

    pub fn steady(&self) -> impl Iterator<Item = &Step> + Clone {
        self.list.iter().filter(|step| step.is_steady())
    }

    /// The mean length of the steady steps, in nanoseconds. A one-off gap inside one is left out.
    pub fn mean_time(&self, one_off: Option<&Gap>) -> f64 {
        self.steady_times(one_off).sum::<f64>() / self.steady().count().max(1) as f64
    }

    /// The sample standard deviation of the steady steps, as a percentage of their mean.
    pub fn spread_percent(&self, one_off: Option<&Gap>) -> Option<f64> {
        let (count, mean) = (self.steady().count(), self.mean_time(one_off));
        let squares: f64 = self.steady_times(one_off).map(|time| (time - mean).powi(2)).sum();
        (count > 1).then(|| percent((squares / (count - 1) as f64).sqrt(), mean))
    }

    fn steady_times(&self, one_off: Option<&Gap>) -> impl Iterator<Item = f64> {
        let gap_in = move |step: &Step| one_off.filter(|gap| step.holds(gap)).map_or(0, Gap::length);
        self.steady().map(move |step| (step.time() - gap_in(step)).max(0) as f64)
    }
}

/// The lower median.
pub fn median(all: impl Iterator<Item = i64>) -> Option<i64> {
    let mut values = Vec::with_capacity(all.size_hint().1.unwrap_or(0));
    values.extend(all);
    let middle = values.len().checked_sub(1)? / 2;
    let (_, &mut median, _) = values.select_nth_unstable(middle);
    Some(median)
}

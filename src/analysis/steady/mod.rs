//! The steady state: the window without what is paid only once. The verdict, the findings and the scores describe it.

mod overlap;
mod transients;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use transients::Transient;
pub(super) use transients::{Stretch, find as find_transients};

use super::gaps::Cause;
use super::timeline::Timeline;
use super::{Analysis, Event};
use crate::math::percent;
use crate::trace::{Interval, Nanos, Trace};

/// How the time of the steady state divides, and what was left out to get it.
#[derive(Default)]
pub struct SteadyState {
    pub timeline: Timeline,
    /// The idle time of each cause.
    pub idle_by_cause: BTreeMap<Cause, Nanos>,
    /// The time that is left out, by what it is. What a cut file lacks is in no figure, and so is not listed.
    pub left_out: BTreeMap<Transient, Nanos>,
    /// The nanoseconds of each call that are in the steady state, with overlaps shared among the events that run.
    pub call_times: Vec<f64>,
    clock: Clock,
}

impl SteadyState {
    /// Leaves the `transients` out of `analysis`, unless nothing would remain. `whole` is the analysis of the whole
    /// window, which may be the same one.
    pub(super) fn of(trace: &Trace, analysis: &Analysis, whole: &Analysis, transients: &[Stretch]) -> Self {
        let steady = Self::without(trace, analysis, whole, transients);
        if steady.timeline.total > 0 {
            return steady;
        }
        Self {
            timeline: analysis.timeline.clone(),
            idle_by_cause: analysis.idle.by_cause.clone(),
            call_times: overlap::shared_call_times(analysis.events.iter().copied(), analysis.calls.len()),
            ..Self::default()
        }
    }

    fn without(trace: &Trace, analysis: &Analysis, whole: &Analysis, transients: &[Stretch]) -> Self {
        let window = Interval::new(analysis.window.start, analysis.window.end);
        let mut steady = Self { idle_by_cause: analysis.idle.by_cause.clone(), ..Self::default() };
        let mut stretches: Vec<(Interval, Option<Transient>)> = Vec::new();
        stretches.extend(whole.idle.cut_out.within(window).map(|times| (times, None)));
        stretches.extend(transients.iter().map(|stretch| (stretch.times, Some(stretch.kind))));
        stretches.sort_by_key(|(times, _)| (times.start, Reverse(times.end)));
        let mut reach = window.start;
        for (times, kind) in stretches {
            let times = Interval::new(times.start.max(reach), times.end.min(window.end));
            if times.length() <= 0 {
                continue;
            }
            reach = times.end;
            steady.clock.stop_during(times);
            let Some(kind) = kind else { continue };
            *steady.left_out.entry(kind).or_default() += times.length() - whole.idle.cut_out.length_within(times);
            for (cause, time) in whole.idle.causes_within(trace, &whole.events, times) {
                *steady.idle_by_cause.entry(cause).or_default() -= time;
            }
        }

        let clock = &steady.clock;
        let events = || analysis.events.iter().map(|event| clock.retimed(event));
        let span = Interval::new(window.start, clock.at(window.end));
        steady.timeline = if clock.stops.is_empty() {
            analysis.timeline.clone()
        } else {
            Timeline::within(events(), span, |event| analysis.category_of(event))
        };
        steady.call_times = overlap::shared_call_times(events(), analysis.calls.len());

        for (cause, kind) in [(Cause::Profiler, Transient::Profiler), (Cause::Loading, Transient::Loading)] {
            let time = steady.idle_by_cause.remove(&cause).unwrap_or(0);
            steady.timeline.remove_idle(time);
            *steady.left_out.entry(kind).or_default() += time;
        }
        steady.idle_by_cause.retain(|_, time| *time > 0);
        steady.left_out.retain(|_, time| *time > 0);
        steady
    }

    /// `time`, which must be a time of the steady state, as a percentage of its total.
    pub fn share(&self, time: Nanos) -> f64 {
        percent(time as f64, self.timeline.total as f64)
    }

    pub fn idle_time(&self, cause: Cause) -> Nanos {
        self.idle_by_cause.get(&cause).copied().unwrap_or(0)
    }

    /// How much of an interval is not left out.
    pub fn length_of(&self, times: Interval) -> Nanos {
        self.clock.at(times.end) - self.clock.at(times.start)
    }

    /// An event with its times on a clock that stands still during what is left out.
    pub fn retimed(&self, event: &Event) -> Event {
        self.clock.retimed(event)
    }

    /// Whether any of an interval is in the steady state.
    pub fn holds(&self, times: Interval) -> bool {
        self.length_of(Interval::new(times.start, times.end.max(times.start + 1))) > 0
    }
}

impl Analysis {
    /// The idle time of each cause in the parts of `times` that are not left out as a whole.
    pub fn steady_idle_within(&self, trace: &Trace, times: Interval) -> BTreeMap<Cause, Nanos> {
        let mut by_cause = self.idle.causes_within(trace, &self.events, times);
        for stop in &self.steady.clock.stops {
            let shared = Interval::new(stop.times.start.max(times.start), stop.times.end.min(times.end));
            if shared.length() > 0 {
                for (cause, time) in self.idle.causes_within(trace, &self.events, shared) {
                    *by_cause.entry(cause).or_default() -= time;
                }
            }
        }
        by_cause
    }
}

/// A clock that stands still during the stretches that are left out.
#[derive(Default)]
struct Clock {
    stops: Vec<Stop>,
}

struct Stop {
    times: Interval,
    /// The length of all earlier stops.
    earlier: Nanos,
}

impl Clock {
    /// Adds a stop, which must come after all the others.
    fn stop_during(&mut self, times: Interval) {
        let earlier = self.stops.last().map_or(0, |last| last.earlier + last.times.length());
        self.stops.push(Stop { times, earlier });
    }

    /// What the clock shows at one of the trace's times.
    fn at(&self, time: Nanos) -> Nanos {
        let begun = &self.stops[..self.stops.partition_point(|stop| stop.times.start < time)];
        time - begun.last().map_or(0, |stop| stop.earlier + time.min(stop.times.end) - stop.times.start)
    }

    fn retimed(&self, event: &Event) -> Event {
        event.at(self.at(event.start), self.at(event.end))
    }
}

//! The part of a step that falls to each event, so that any set of events can be added up.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::AddAssign;

use crate::analysis::Analysis;
use crate::analysis::gaps::Cause;
use crate::analysis::intervals::Union;
use crate::analysis::replay::ReplayProgram;
use crate::analysis::sample::StepSample;
use crate::cost::Lane;
use crate::report::PhaseTimes;
use crate::trace::{Interval, Nanos, SearchHint, Trace, millis};

/// Idle time that a run without the profiler does not have in each step.
const STALLS: [Cause; 2] = [Cause::Profiler, Cause::Loading];

#[derive(Clone, Copy, Default)]
pub struct Times {
    kernel: Nanos,
    communication: Nanos,
    copy: Nanos,
    /// The idle time before it is launched, and that between its launch and its start.
    waiting: Nanos,
    queued: Nanos,
    host: Nanos,
}

impl Times {
    /// What this running sum has gained since an `earlier` one.
    pub fn since(self, earlier: Self) -> Self {
        self.combined(earlier, Nanos::saturating_sub)
    }

    /// These times with the host's share of the idle time, and the host's own time, taken from elsewhere.
    pub fn with_host_side(self, waiting: Nanos, host: Nanos) -> Self {
        Self { waiting, host, ..self }
    }

    fn combined(self, other: Self, combine: fn(Nanos, Nanos) -> Nanos) -> Self {
        Self {
            kernel: combine(self.kernel, other.kernel),
            communication: combine(self.communication, other.communication),
            copy: combine(self.copy, other.copy),
            waiting: combine(self.waiting, other.waiting),
            queued: combine(self.queued, other.queued),
            host: combine(self.host, other.host),
        }
    }
}

impl AddAssign for Times {
    fn add_assign(&mut self, other: Self) {
        *self = self.combined(other, Nanos::saturating_add);
    }
}

impl Sum for Times {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        times.fold(Self::default(), |sum, time| sum.combined(time, Nanos::saturating_add))
    }
}

pub struct EventTimes {
    /// The times of each event of the sample.
    pub list: Vec<Times>,
    steps: usize,
    /// The sampled steps that the replay covers, which are those that have host times.
    replayed_steps: usize,
}

impl EventTimes {
    pub fn of(trace: &Trace, analysis: &Analysis, program: Option<&ReplayProgram>, sample: &StepSample) -> Self {
        let mut list = vec![Times::default(); sample.events.len()];
        add_busy_times(analysis, sample, &mut list);
        let has_stalls = STALLS.iter().any(|&cause| analysis.idle.time(cause) > 0);
        let steady_idle = |times: Interval| {
            let causes = if has_stalls { analysis.steady_idle_within(trace, times) } else { BTreeMap::new() };
            analysis.steady.length_of(times) - STALLS.iter().filter_map(|cause| causes.get(cause)).sum::<Nanos>()
        };
        let hint = SearchHint::default();
        let position_of = |event: usize| {
            let position = hint.partition_point(sample.events.len(), |position| sample.events[position] < event);
            (sample.events.get(position) == Some(&event)).then_some(position)
        };
        // A gap belongs to the work that ends it.
        for gap in &analysis.idle.gaps {
            if let Some(position) = position_of(gap.next) {
                let launch = analysis.events[gap.next].launch().map(|launch| launch.start(trace));
                let launched = launch.map_or(gap.start, |time| time.clamp(gap.start, gap.end));
                list[position].waiting += steady_idle(Interval::new(gap.start, launched));
                list[position].queued += steady_idle(Interval::new(launched, gap.end));
            }
        }
        let replayed = program.map_or(0, |program| program.whole_steps(analysis));
        for (event, time) in program.into_iter().flat_map(|program| program.host_times(analysis)) {
            if let Some(position) = position_of(event)
                && analysis.steps.of_event[event] < replayed
            {
                list[position].host += time;
            }
        }
        Self { list, steps: sample.steps.len(), replayed_steps: sample.steps.partition_point(|&step| step < replayed) }
    }

    /// When the GPU waits for the host, and when the host works. Each such time ends with a launch.
    pub fn host_side(&self, trace: &Trace, analysis: &Analysis, sample: &StepSample) -> [Union; 2] {
        let lengths: [fn(&Times) -> Nanos; 2] = [|times| times.waiting, |times| times.host];
        lengths.map(|length| {
            let mut spans = Vec::new();
            for (times, &event) in self.list.iter().zip(&sample.events).filter(|(times, _)| length(times) > 0) {
                let launched = analysis.events[event].launch().map(|launch| launch.start(trace));
                spans.extend(launched.map(|end| Interval::new(end - length(times), end)));
            }
            spans.sort_unstable();
            spans.into_iter().collect()
        })
    }

    /// A `sum` of these times as the mean of a step. `steps` is how many the window has of that kind.
    pub fn mean(&self, name: &str, sum: Times, steps: usize) -> PhaseTimes {
        let mean = |time: Nanos| millis(time) / self.steps.max(1) as f64;
        PhaseTimes {
            name: name.to_owned(),
            kernel_ms: mean(sum.kernel),
            communication_ms: mean(sum.communication),
            copy_ms: mean(sum.copy),
            idle_ms: mean(sum.waiting + sum.queued),
            host_ms: (self.replayed_steps > 0).then(|| millis(sum.host) / self.replayed_steps as f64),
            steps,
        }
    }
}

/// Kernels hide collectives, and both hide copies. Within a lane, an overlap goes to the event that started first.
fn add_busy_times(analysis: &Analysis, sample: &StepSample, list: &mut [Times]) {
    let mut hiding: Vec<Interval> = Vec::new();
    for lane in [Lane::Compute, Lane::Communication, Lane::Copy] {
        hiding.sort_unstable();
        let (hidden, mut reach): (Union, _) = (hiding.iter().copied().collect(), Nanos::MIN);
        for (times, &index) in list.iter_mut().zip(&sample.events) {
            if analysis.events[index].lane != lane {
                continue;
            }
            let event = analysis.steady.retimed(&analysis.events[index]);
            let added = Interval::new(event.start.max(reach), event.end.max(reach));
            let exposed = added.length() - hidden.length_within(added);
            match lane {
                Lane::Compute => times.kernel = exposed,
                Lane::Communication => times.communication = exposed,
                Lane::Copy => times.copy = exposed,
            }
            reach = added.end;
            hiding.push(added);
        }
    }
}

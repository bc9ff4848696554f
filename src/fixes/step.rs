//! A steady step as the fixes see it: its events, and how its time divides.
//!
//! The events are those of all the steps that a prediction replays. Times are in nanoseconds, and are for one step
//! wherever they add events up.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::analysis::gaps::Cause;
use crate::analysis::passes::Pass;
use crate::analysis::replay::{Edit, Estimate, predicted_steps};
use crate::analysis::roofline::RooflinePoint;
use crate::analysis::timeline::Timeline;
use crate::analysis::{Analysis, Event, OpSignature};
use crate::cost::{KernelTraits, KernelType, Lane, Work};
use crate::findings::Context;
use crate::math::percent;
use crate::text::{duration, percentage};
use crate::trace::{GpuKind, Interval, TextId, Trace};

/// No kernel starts and drains in less, so only the time above this follows its work.
const FIXED_KERNEL_NANOS: f64 = 2_500.0;
const LAUNCH_BOUND_PERCENT: f64 = 25.0;

/// How the time of a steady step divides, without the profiler's own stalls.
pub struct StepTimes {
    pub total: f64,
    pub computation: f64,
    /// The time in which a collective runs, hidden or not.
    pub communication: f64,
    pub exposed_communication: f64,
    idle: BTreeMap<Cause, f64>,
}

impl StepTimes {
    pub fn of(trace: &Trace, analysis: &Analysis) -> Self {
        let steps = predicted_steps(&analysis.steps);
        let count = steps.len().max(1) as f64;
        let mut idle: BTreeMap<Cause, f64> = BTreeMap::new();
        let (mut recorded, mut steady) = (0.0, 0.0);
        for step in steps.iter().map(|&index| &analysis.steps.list[index]) {
            let times = Interval::new(step.start, step.end);
            let one_off = analysis.one_off_gap().filter(|gap| (step.start..step.end).contains(&gap.start));
            recorded += (step.time() - one_off.map_or(0, |gap| gap.length())).max(0) as f64 / count;
            steady += analysis.steady.length_of(times) as f64 / count;
            for (cause, time) in analysis.steady_idle_within(trace, times) {
                *idle.entry(cause).or_default() += time as f64 / count;
            }
        }
        for cause in [Cause::Profiler, Cause::Loading] {
            steady -= idle.remove(&cause).unwrap_or(0.0);
        }
        let events = event_indices(analysis, &steps).map(|index| analysis.steady.retimed(&analysis.events[index]));
        let busy = Timeline::within(events, Interval::default(), |_| None);
        let stalls = (recorded - steady).max(0.0);
        Self {
            total: (analysis.steps.mean_time(analysis.one_off_gap()) - stalls).max(1.0),
            computation: busy.computation as f64 / count,
            communication: busy.communication as f64 / count,
            exposed_communication: busy.exposed_communication as f64 / count,
            idle,
        }
    }

    pub fn idle_in(&self, cause: Cause) -> f64 {
        self.idle.get(&cause).copied().unwrap_or(0.0)
    }

    /// The idle time, without the gaps in which the GPU ran work that the trace lacks.
    pub fn idle(&self) -> f64 {
        self.idle.values().sum::<f64>() - self.idle_in(Cause::Unrecorded)
    }
}

fn event_indices(analysis: &Analysis, steps: &[usize]) -> impl Iterator<Item = usize> {
    let end = steps.last().map_or(0, |&last| analysis.steps.list[last].end);
    let begun = analysis.events.partition_point(|event| event.start <= end);
    (0..begun).filter(|&index| steps.binary_search(&analysis.steps.of_event[index]).is_ok())
}

pub struct SteadyStep<'a> {
    context: &'a Context<'a>,
    /// How many steps the events come from.
    pub count: f64,
    pub times: StepTimes,
    events: Vec<usize>,
    traits: FxHashMap<TextId, KernelTraits>,
}

/// One GPU event of a steady step.
#[derive(Clone, Copy)]
pub struct StepEvent<'a> {
    context: &'a Context<'a>,
    /// Its index among the analysis's events.
    pub index: usize,
    pub event: &'a Event,
    pub traits: KernelTraits,
}

impl<'a> SteadyStep<'a> {
    pub fn of(context: &'a Context<'a>) -> Self {
        let Context { trace, analysis, .. } = *context;
        let steps = predicted_steps(&analysis.steps);
        let is_steady = |&index: &usize| analysis.steady.holds(analysis.events[index].interval());
        let events: Vec<usize> = event_indices(analysis, &steps).filter(is_steady).collect();
        let mut traits = FxHashMap::default();
        for name in events.iter().map(|&index| analysis.events[index].name) {
            traits.entry(name).or_insert_with(|| KernelTraits::of(&trace.strings[name]));
        }
        Self { context, count: steps.len().max(1) as f64, times: StepTimes::of(trace, analysis), events, traits }
    }

    /// Every event, in order of their starts.
    pub fn events(&self) -> impl Iterator<Item = StepEvent<'a>> {
        self.events.iter().map(|&index| {
            let event = &self.context.analysis.events[index];
            StepEvent { context: self.context, index, event, traits: self.traits[&event.name] }
        })
    }

    /// The kernels that compute, which leaves out collectives, copies and fills.
    pub fn kernels(&self) -> impl Iterator<Item = StepEvent<'a>> {
        self.events().filter(|each| each.event.lane == Lane::Compute && each.event.kind == GpuKind::Kernel)
    }

    /// The kernels of each stream, in order.
    pub fn kernels_by_stream(&self) -> Vec<Vec<StepEvent<'a>>> {
        let mut streams: BTreeMap<u32, Vec<StepEvent>> = BTreeMap::new();
        for kernel in self.kernels() {
            streams.entry(kernel.event.stream).or_default().push(kernel);
        }
        streams.into_values().collect()
    }

    /// The time of these events in one step.
    pub fn time_of<'e>(&self, events: impl IntoIterator<Item = &'e StepEvent<'e>>) -> f64 {
        events.into_iter().map(|event| event.time()).sum::<f64>() / self.count
    }

    /// The time in one step of the kernels that pass a test.
    pub fn kernel_time(&self, counts: impl Fn(&StepEvent) -> bool) -> f64 {
        self.kernels().filter(counts).map(|kernel| kernel.time()).sum::<f64>() / self.count
    }

    /// How often something happens in one step, to the nearest whole number above zero.
    pub fn per_step(&self, times: usize) -> u64 {
        ((times as f64 / self.count).round() as u64).max(u64::from(times > 0))
    }

    /// A time as a percentage of the step. Kernels that run at once can add up to more, so it stops at 100.
    pub fn percent(&self, time: f64) -> f64 {
        percent(time, self.times.total).min(100.0)
    }

    /// The subject of a sentence on this much idle time between launches. Only a large share makes a step launch-bound.
    pub fn idle_subject(&self, idle: f64) -> &'static str {
        if self.is_launch_bound(idle) { "The step is launch-bound: the GPU" } else { "The GPU" }
    }

    pub fn is_launch_bound(&self, idle: f64) -> bool {
        self.percent(idle) >= LAUNCH_BOUND_PERCENT
    }

    /// A phrase such as `45% of the 27.0 ms step`.
    pub fn part(&self, time: f64) -> String {
        format!("{} of the {} step", percentage(self.percent(time)), duration(self.times.total))
    }
}

impl<'a> StepEvent<'a> {
    pub fn name(&self) -> &'a str {
        &self.context.trace.strings[self.event.name]
    }

    pub fn time(&self) -> f64 {
        self.context.analysis.steady.length_of(self.event.interval()) as f64
    }

    pub fn step(&self) -> usize {
        self.context.analysis.steps.of_event[self.index]
    }

    pub fn pass(&self) -> Pass {
        self.context.analysis.pass_of(self.context.trace, self.event)
    }

    pub fn row_index(&self) -> Option<usize> {
        self.event.call().map(|call| self.context.analysis.calls[call].row)
    }

    pub fn row(&self) -> Option<&'a OpSignature> {
        self.context.analysis.row_of(self.event)
    }

    pub fn work(&self) -> Option<&'a Work> {
        self.row()?.work()
    }

    pub fn roofline_point(&self) -> Option<RooflinePoint> {
        self.context.roofline_points[self.row_index()?]
    }

    /// The kind of work, from the kernel's name or else from its op.
    pub fn kind(&self) -> KernelType {
        match (self.traits.kind, self.work()) {
            (KernelType::Unknown, Some(Work::Gemm { .. })) => KernelType::Gemm,
            (KernelType::Unknown | KernelType::Gemm, Some(Work::Convolution { .. })) => KernelType::Convolution,
            (KernelType::Unknown, Some(Work::Attention { .. } | Work::PagedAttention { .. })) => KernelType::Attention,
            (KernelType::Unknown, Some(Work::Softmax { .. })) => KernelType::Softmax,
            (KernelType::Unknown, Some(Work::Norm { .. })) => KernelType::Norm,
            (KernelType::Unknown, Some(Work::Reduce { .. })) => KernelType::Reduce,
            (KernelType::Unknown, Some(Work::Elementwise | Work::Move)) => KernelType::Elementwise,
            (kind, _) => kind,
        }
    }

    /// The size of a copy, where it was recorded.
    pub fn bytes(&self) -> Option<u64> {
        Some(self.context.gpu.events.bytes[self.event.row]).filter(|&bytes| bytes > 0)
    }

    pub fn scaled(&self, factor: Estimate) -> Edit {
        Edit::ScaleEvent(self.index, factor)
    }

    /// Scales the kernel's work, and keeps the time that it needs to start and drain.
    pub fn with_work_scaled(&self, factor: Estimate) -> Edit {
        let fixed = (FIXED_KERNEL_NANOS / self.time().max(1.0)).min(1.0);
        self.scaled(factor.map(|factor| fixed + (1.0 - fixed) * factor))
    }

    /// Removes the event, with its launch.
    pub fn removed(&self) -> [Edit; 2] {
        [self.scaled(Estimate::exactly(0.0)), Edit::MergeEvent(self.index)]
    }
}

/// The longest of the events whose name takes the most time in all.
pub fn costliest<'e, 'a: 'e>(events: impl IntoIterator<Item = &'e StepEvent<'a>>) -> Option<StepEvent<'a>> {
    let mut by_name: BTreeMap<&str, (f64, StepEvent)> = BTreeMap::new();
    for event in events {
        let (total, longest) = by_name.entry(event.name()).or_insert((0.0, *event));
        *total += event.time();
        if event.time() > longest.time() {
            *longest = *event;
        }
    }
    by_name.into_values().max_by(|(a, _), (b, _)| a.total_cmp(b)).map(|(_, longest)| longest)
}

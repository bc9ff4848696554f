//! Everything that can be worked out about one GPU of a trace. Only `roofline` and fusion savings need a device.
//!
//! An *event* is a kernel, copy or fill on the GPU. A *call* is one call of an op, with the events that it owns. A
//! *row* is an [`OpSignature`]: all the calls of one op with the same arguments.

mod attribution;
pub mod copies;
mod events;
mod filter;
pub mod fusion;
pub mod gaps;
pub mod graph_capture;
pub mod inference;
pub mod intervals;
pub mod launches;
mod optional_index;
pub mod origin;
pub mod overhead;
pub mod passes;
pub mod phases;
mod range;
pub mod ranks;
pub mod replay;
pub mod roofline;
mod rows;
pub mod sample;
pub mod serving;
pub mod stack;
pub mod steady;
pub mod steps;
#[cfg(test)]
mod tests;
pub mod throughput;
pub mod timeline;
pub mod tree;

use std::rc::Rc;

pub use attribution::OpCall;
pub use events::{Event, Launch, Window, in_window};
pub use range::ChosenPart;
pub use rows::OpSignature;

use crate::cost::Category;
use crate::math::percent;
use crate::report::Filter;
use crate::trace::{Gpu, Interval, Nanos, Trace};

/// One GPU's events over a time range, joined to the host's ops, costed, and divided into steps.
pub struct Analysis {
    pub window: Window,
    /// The step or range that it covers, or `None` for the whole window.
    pub chosen: Option<ChosenPart>,
    /// The phase or range whose events it is narrowed to.
    pub filter: Option<Filter>,
    /// The GPU events in the window, by start.
    pub events: Vec<Event>,
    pub tree: tree::Tree,
    pub origins: origin::Origins,
    pub stack: stack::Stack,
    pub passes: passes::Passes,
    pub capture_matches: graph_capture::CaptureMatches,
    /// The op calls, thread by thread in launch order. Each event that is not communication belongs to exactly one.
    pub calls: Vec<OpCall>,
    /// The events of every call, end to end.
    call_events: Vec<usize>,
    /// The op signatures, longest total time first.
    pub rows: Vec<OpSignature>,
    pub serving: serving::ServingSteps,
    only_pass: Option<serving::AnnotatedStep>,
    pub inference: Rc<inference::Inference>,
    pub timeline: timeline::Timeline,
    pub idle: gaps::Idle,
    pub steps: steps::Steps,
    pub steady: steady::SteadyState,
    transients: Vec<steady::Stretch>,
    pub fusion: fusion::Candidates,
}

/// Where the events of an analysis come from.
#[derive(Clone, Copy)]
enum EventSource<'a> {
    Trace(&'a inference::Hints),
    /// They were clipped from this analysis of the whole window.
    RangeOf(&'a Analysis),
    /// They are a `selection` from `wider`. `whole` is the analysis of the whole window.
    Filtered {
        whole: &'a Analysis,
        wider: &'a Analysis,
        selection: &'a phases::Selection,
    },
}

impl Analysis {
    /// Analyses all the events of a GPU.
    pub fn with_hints(trace: &Trace, gpu: usize, hints: &inference::Hints) -> Self {
        let (window, events) = events::in_window(trace, &trace.gpus[gpu], None);
        Self::of_events(trace, &trace.gpus[gpu], window, events, EventSource::Trace(hints))
    }

    /// Analyses a GPU with no hints, over all of its events or over a `range` in the trace's own times.
    #[cfg(test)]
    pub fn of(trace: &Trace, gpu: usize, range: Option<Interval>) -> Self {
        let whole = Self::with_hints(trace, gpu, &inference::Hints::default());
        match range {
            Some(range) => whole.part(trace, gpu, range),
            None => whole,
        }
    }

    /// Analyses a `range` inside this analysis's window. Events that cross its edges are clipped.
    pub fn part(&self, trace: &Trace, gpu: usize, range: Interval) -> Self {
        let (window, events) = range::clip(self, range);
        Self::of_events(trace, &trace.gpus[gpu], window, events, EventSource::RangeOf(self))
    }

    fn of_events(trace: &Trace, gpu: &Gpu, window: Window, mut events: Vec<Event>, source: EventSource) -> Self {
        let whole = match source {
            EventSource::Trace(_) => None,
            EventSource::RangeOf(whole) | EventSource::Filtered { whole, .. } => Some(whole),
        };
        let span = Interval::new(window.start, window.end);
        let serving = serving::ServingSteps::find(trace, gpu);
        let mut matcher = graph_capture::CaptureMatcher::new(trace, &serving);
        let tree = tree::Tree::grow(trace, &mut events, |tree, launch, launched, events| {
            matcher.attach_capture(tree, launch, launched, events);
        });
        let capture_matches = matcher.finish();
        let origins = origin::Origins::of(trace, &tree);
        let (mut calls, call_events) = attribution::assign(trace, &tree, &events);
        let inference = match source {
            EventSource::RangeOf(whole) | EventSource::Filtered { whole, .. } => Rc::clone(&whole.inference),
            EventSource::Trace(hints) => {
                let lacks_shapes = attribution::lacking_shapes(trace, &tree, &events, &calls, &call_events);
                Rc::new(inference::Inference::of(trace, gpu, &events, &lacks_shapes, &serving, hints))
            }
        };
        let works = &inference.works;
        rows::join_helpers(&mut calls, &call_events, &events, works);
        let context = rows::Context {
            trace,
            gpu,
            tree: &tree,
            origins: &origins,
            events: &events,
            serving: &serving,
            works,
            whole,
        };
        let rows = rows::merge(&context, &mut calls, &call_events);
        for (index, call) in calls.iter().enumerate() {
            for &event in &call_events[call.events.clone()] {
                events[event].set_call(Some(index));
            }
        }
        let mut timeline = timeline::Timeline::within(events.iter().copied(), span, |event| {
            event.call().map(|call| rows[calls[call].row].category)
        });
        let mut idle = match source {
            EventSource::Trace(_) => gaps::Idle::of(trace, gpu, window.start, &events),
            EventSource::RangeOf(whole) => whole.idle.clipped(trace, &whole.events, span, &events),
            EventSource::Filtered { wider, selection, .. } => wider.idle.filtered(trace, span, selection, &events),
        };
        timeline.remove_idle(idle.cut_out.length_within(span));
        let steps = match source {
            EventSource::Filtered { wider, selection, .. } => wider.steps.filtered(&selection.kept),
            _ => {
                let mut steps = steps::Steps::find(trace, gpu, &window, &events, &serving);
                let may_recur = |gap: &gaps::Gap| !gap.cause.is_incidental() && steps.may_recur(gap);
                if whole.is_none() && idle.one_off.is_some_and(|gap| may_recur(&idle.gaps[gap])) {
                    idle.one_off = None;
                }
                steps.mark_unsteady(idle.one_off.map(|gap| &idle.gaps[gap]));
                steps
            }
        };
        let fusion = fusion::Candidates::default();
        let mut analysis = Self {
            window,
            chosen: whole.map(|whole| ChosenPart::of(whole, span)),
            filter: None,
            stack: whole.map_or_else(|| stack::Stack::of(trace), |whole| whole.stack),
            passes: passes::Passes::find(trace, gpu, &events, &origins),
            only_pass: (steps.list.len() == 1).then(|| serving.only_pass(trace, &events)).flatten(),
            events,
            tree,
            origins,
            capture_matches,
            calls,
            call_events,
            rows,
            serving,
            inference,
            timeline,
            idle,
            steps,
            steady: steady::SteadyState::default(),
            transients: Vec::new(),
            fusion,
        };
        analysis.find_steady_state(trace, source);
        analysis.fusion = fusion::Candidates::find(trace, &analysis);
        launches::measured::cost_rows(trace, gpu, &mut analysis);
        analysis
    }

    fn find_steady_state(&mut self, trace: &Trace, source: EventSource) {
        self.transients = match source {
            EventSource::Trace(_) => steady::find_transients(trace, self),
            // Only the whole window shows what recurs. Someone who chooses a part of the warm-up wants to see it.
            EventSource::RangeOf(whole) => {
                whole.transients.iter().copied().filter(|stretch| stretch.kind != steady::Transient::WarmUp).collect()
            }
            EventSource::Filtered { wider, .. } => wider.transients.clone(),
        };
        let with_gaps = if let EventSource::RangeOf(whole) = source { whole } else { &*self };
        self.steady = steady::SteadyState::of(trace, self, with_gaps, &self.transients);
        for (call, &shared) in self.calls.iter().zip(&self.steady.call_times) {
            self.rows[call.row].totals.add_steady(call.time, shared);
        }
    }

    /// The events of a call, as indices into `events`, in launch order.
    pub fn event_ids(&self, call: &OpCall) -> &[usize] {
        &self.call_events[call.events.clone()]
    }

    pub fn events_of(&self, call: &OpCall) -> impl Iterator<Item = &Event> {
        self.event_ids(call).iter().map(|&event| &self.events[event])
    }

    /// The time inside the window that a cut file lacks, and that no figure counts. A filter hides it.
    pub fn cut_time(&self) -> Nanos {
        if self.filter.is_some() { 0 } else { self.window.end - self.window.start - self.timeline.total }
    }

    /// A row's percentage of the steady state. Overlaps are shared, so all rows together have at most 100.
    pub fn row_share(&self, row: &OpSignature) -> f64 {
        percent(row.totals.steady_time, self.steady.timeline.total as f64)
    }

    pub fn one_off_gap(&self) -> Option<&gaps::Gap> {
        self.idle.one_off.map(|gap| &self.idle.gaps[gap])
    }

    /// Whether two events were launched from the same call of one outermost module.
    pub fn share_a_model(&self, a: &Event, b: &Event) -> bool {
        let model = |event: &Event| {
            let outer = |&module: &usize| self.origins.module(self.tree.nodes[module].parent()?);
            std::iter::successors(self.origins.module(event.node()?), outer).last()
        };
        model(a).is_some() && model(a) == model(b)
    }

    /// The phase of a serving step. A window that is not divided has that of the one pass that launches its work.
    pub fn serving_phase(&self, step: &steps::Step) -> Option<serving::Phase> {
        step.phase().or_else(|| self.only_pass?.phase())
    }

    /// The row of the op that owns an event, or `None` for communication.
    pub fn row_of(&self, event: &Event) -> Option<&OpSignature> {
        event.call().map(|call| &self.rows[self.calls[call].row])
    }

    /// The category of the op that owns an event, or `None` for communication.
    pub fn category_of(&self, event: &Event) -> Option<Category> {
        self.row_of(event).map(|row| row.category)
    }

    /// `time` as a percentage of the whole timeline. Findings use the shares of `steady` instead.
    pub fn share(&self, time: Nanos) -> f64 {
        percent(time as f64, self.timeline.total as f64)
    }
}

//! The details of one event of the timeline.

use serde::{Deserialize, Serialize};

use super::tracks::{TrackSource, Tracks};
use super::{Arrow, EventIndex, LanePoint, Matches};
use crate::analysis::Event;
use crate::cost::Args;
use crate::explore::ExploreContext;
use crate::explore::focus::{Focus, Key};
use crate::report::FindingRef;
use crate::text::{self, counted, duration, fixed, precise_percentage};
use crate::trace::{GpuKind, Nanos, millis};

const MAX_ARROWS: usize = 40;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// Where the event starts.
    pub point: LanePoint,
    pub end: Nanos,
    pub name: String,
    pub facts: Vec<Fact>,
    pub arrows: Vec<Arrow>,
    /// Its row in the table of operations or of kernels, if it is in the analysed range.
    pub row: Option<Focus>,
    pub finding: Option<FindingRef>,
    /// Its number among the selected events, from 1, if it is one of them.
    pub ordinal: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub label: String,
    pub value: String,
}

impl Details {
    pub fn of(context: ExploreContext, tracks: &Tracks, matches: Option<&Matches>, event: EventIndex) -> Self {
        let lane = &tracks.lanes[event.lane];
        let source = tracks.source(event.lane);
        let (point, end) = (tracks.point(event), lane.end(event.position));
        let row = lane.rows[event.position] as usize;
        let mut details = Self {
            point,
            end,
            name: source.name(context, row).into_owned(),
            facts: Vec::new(),
            arrows: Vec::new(),
            row: None,
            finding: None,
            ordinal: matches.and_then(|matches| matches.ordinal(tracks, event)),
        };
        details.add_fact("Track", source.title(context));
        details.add_fact("Start", format!("{} ms", fixed(millis(point.time), 3)));
        details.add_fact("Duration", duration((end - point.time) as f64));
        match source {
            TrackSource::Steps => {
                details.add_fact("GPU events", text::count(context.whole.steps.list[row].events as u64));
            }
            TrackSource::Gaps => {
                let next = context.whole.idle.gaps[row].next;
                details
                    .add_fact("Ended by", text::short_kernel(&context.trace.strings[context.whole.events[next].name]));
                details.arrows.extend(tracks.arrow(context, next));
            }
            TrackSource::Stream(_) => {
                let event = &context.whole.events[row];
                details.describe_execution(context, event);
                details.describe_origin(context, event);
                details.link_to_report(context, event);
                details.arrows.extend(tracks.arrow(context, row));
            }
            TrackSource::Ops(thread) => {
                let shape = context.trace.shapes.get(context.trace.threads[thread].ops.shape[row]);
                let text = &context.trace.strings;
                let args =
                    Args::parse(&text[shape.dims], &text[shape.types], &text[shape.strides], &text[shape.values]);
                details.add_fact("Arguments", args.describe().join(" · "));
            }
            TrackSource::Annotations(_) | TrackSource::Calls(_) | TrackSource::Frames(_) => {}
        }
        if let Some(thread) = source.thread() {
            details.describe_launches(context, tracks, thread);
        }
        details
    }

    /// Adds a fact, unless its value is empty.
    fn add_fact(&mut self, label: &str, value: String) {
        if !value.is_empty() {
            self.facts.push(Fact { label: label.to_owned(), value });
        }
    }

    /// Adds how a GPU event ran: its timing, its grid and the bytes it moved.
    fn describe_execution(&mut self, ExploreContext { trace, gpu, .. }: ExploreContext, event: &Event) {
        let recorded = gpu.events.get(event.row);
        let clipped = recorded.end - recorded.start - event.duration();
        if clipped != 0 {
            self.add_fact("Beyond the window", duration(clipped as f64));
        }
        if let Some(launch) = event.launch() {
            let delay = recorded.start - launch.start(trace);
            if delay >= 0 {
                self.add_fact("After its launch", duration(delay as f64));
            }
        }
        let geometry = event.geometry(trace, gpu);
        if geometry.blocks > 0 && geometry.threads > 0 {
            let (blocks, threads) = (counted(geometry.blocks, "block"), counted(geometry.threads.into(), "thread"));
            self.add_fact("Grid", format!("{blocks} of {threads}"));
        }
        if recorded.bytes > 0 {
            self.add_fact("Size", text::bytes(recorded.bytes as f64));
        }
    }

    /// Adds the op, module and line of Python that launched a GPU event.
    fn describe_origin(&mut self, ExploreContext { trace, whole, .. }: ExploreContext, event: &Event) {
        if let Some(call) = event.call() {
            let signature = &whole.rows[whole.calls[call].row];
            if !signature.synthetic {
                self.add_fact("Operation", signature.name.clone());
            }
            self.add_fact("Category", signature.category.name().to_owned());
            if let Some(inferred) = &signature.inferred {
                self.add_fact("Inferred role", inferred.role.clone());
            }
            self.add_fact("Arguments", signature.args.describe().join(" · "));
        }
        if let Some(node) = event.node() {
            let origin = whole.origins.describe(trace, &whole.tree, node);
            self.add_fact("Module", origin.module.unwrap_or_default());
            self.add_fact("Source", origin.caller.or(origin.source).unwrap_or_default());
        }
    }

    /// Adds a GPU event's row, efficiency and finding in the report, if the event is in the analysed range.
    fn link_to_report(&mut self, ExploreContext { part, report, .. }: ExploreContext, event: &Event) {
        let Ok(index) = part.events.binary_search_by_key(&event.row, |event| event.row) else { return };
        if let Some(operation) = part.events[index].call().and_then(|call| report.operations.get(part.calls[call].row))
        {
            if let Some(efficiency) = operation.efficiency_percent
                && !operation.anomaly
            {
                self.add_fact(
                    "Efficiency",
                    format!("{} over all calls of the operation", precise_percentage(efficiency)),
                );
            }
            self.finding = operation.finding;
            self.row = Some(Focus::Operation(Key::of_operation(operation)));
        } else if event.kind == GpuKind::Kernel {
            self.row = Some(Focus::Kernel(Key::of_kernel(&self.name)));
        }
    }

    /// Adds the GPU work that the thread launched during this host event.
    fn describe_launches(&mut self, context: ExploreContext, tracks: &Tracks, thread: usize) {
        let ExploreContext { trace, whole, .. } = context;
        let calls_before =
            |time: Nanos| trace.threads[thread].calls.start.partition_point(|start| start - whole.window.start < time);
        let calls = calls_before(self.point.time)..calls_before(self.end);
        let (mut count, mut time) = (0, 0.0);
        for (row, event) in whole.events.iter().enumerate() {
            if event.launch().is_some_and(|launch| launch.thread == thread && calls.contains(&launch.row)) {
                count += 1;
                time += event.duration() as f64;
                if count <= MAX_ARROWS {
                    self.arrows.extend(tracks.arrow(context, row));
                }
            }
        }
        if count > 0 {
            self.add_fact("Launched", format!("{}, taking {}", counted(count as u64, "GPU event"), duration(time)));
        }
    }
}

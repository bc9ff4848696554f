//! The launches and waits of a trace, in the order in which the host made them.

use std::collections::BTreeMap;
use std::ops::Range;

use super::completions::Completions;
use crate::analysis::gaps::{Cause, Idle};
use crate::analysis::{Analysis, Event, Launch};
use crate::cost::Lane;
use crate::trace::{Call, CallKind, MICROSECOND, Nanos, TextMemo, Trace};

/// A delay that the GPU's recorded work does not explain is work of its own from this length up, and latency below it.
pub const UNEXPLAINED: Nanos = 100 * MICROSECOND;
/// A thread with a smaller share of the launches runs beside the program instead of taking turns in it.
const BACKGROUND_SHARE: f64 = 0.05;
/// So does a thread that puts less than this share of its work on the main stream.
const MAIN_STREAM_SHARE: f64 = 0.1;

/// The part of a trace to which a replay is fitted.
pub struct Recording<'a> {
    pub trace: &'a Trace,
    pub events: &'a [Event],
    /// The threads that take turns running the program: the main one, and autograd's.
    pub program_threads: Vec<usize>,
    /// The launches and waits, in time order.
    pub calls: Vec<RecordedCall>,
    /// The events in launch order, which the ranges of `calls` point into.
    pub launched: Vec<usize>,
    /// For each event, the GPU work just before it that the trace lacks. A replay keeps its measured length.
    pub holes: Vec<Nanos>,
    pub completions: Completions<'a>,
}

/// A runtime call, or a stand-in for the call of an event that has none in the file.
pub struct RecordedCall {
    launch: Option<(Launch, CallKind)>,
    pub time: Nanos,
    /// The events that it launched, as positions in launch order.
    pub events: Range<usize>,
}

/// A runtime call with what is known about it.
#[derive(Clone, Copy)]
pub struct HostCall {
    pub thread: usize,
    pub call: Call,
    pub kind: CallKind,
}

impl RecordedCall {
    /// The runtime call, unless this is a stand-in.
    pub fn host_call(&self, trace: &Trace) -> Option<HostCall> {
        self.launch.map(|(launch, kind)| HostCall { thread: launch.thread, call: launch.call(trace), kind })
    }
}

impl<'a> Recording<'a> {
    /// Covers the first `event_count` events of the analysis.
    pub fn new(trace: &'a Trace, analysis: &'a Analysis, event_count: usize) -> Self {
        let events = &analysis.events[..event_count];
        let program_threads = program_threads(trace, analysis, events);
        let (calls, launched) = calls_in_order(trace, events, analysis.window.start, &program_threads);
        let completions = Completions::new(events, &launched);
        let holes = holes(trace, events, &analysis.idle);
        Self { trace, events, program_threads, calls, launched, holes, completions }
    }
}

fn holes(trace: &Trace, events: &[Event], idle: &Idle) -> Vec<Nanos> {
    let mut holes = vec![0; events.len()];
    for gap in &idle.gaps {
        // The hole in a cut file is left out of the step, so the host's time alone carries the replay across it.
        let is_cut_out = idle.cut_out.length_within(gap.interval()) > 0;
        if gap.cause == Cause::Unrecorded && gap.next < events.len() && !is_cut_out {
            holes[gap.next] = gap.length();
        }
    }
    if idle.partial_replays == 0 {
        return holes;
    }
    // A graph's missing kernels also ran while other streams were busy, where they leave no gap.
    let mut last_on_stream: BTreeMap<u32, &Event> = BTreeMap::new();
    for (index, event) in events.iter().enumerate() {
        if let Some(last) = last_on_stream.insert(event.stream, event)
            && last.launch() == event.launch()
        {
            let launch_end = event.launch().map_or(Nanos::MIN, |launch| launch.end(trace));
            let pause = event.start - last.end.max(launch_end);
            if pause >= UNEXPLAINED {
                holes[index] = pause;
            }
        }
    }
    holes
}

/// Finds the threads that take turns. They feed the stream that computes most, or are autograd's. A loader's thread
/// has streams of its own, and runs beside them however much it launches.
fn program_threads(trace: &Trace, analysis: &Analysis, events: &[Event]) -> Vec<usize> {
    let mut computing: BTreeMap<u32, Nanos> = BTreeMap::new();
    for event in events.iter().filter(|event| event.launch().is_some()) {
        *computing.entry(event.stream).or_default() += if event.lane == Lane::Compute { event.duration() } else { 0 };
    }
    let main_stream = computing.into_iter().max_by_key(|&(_, time)| time).map(|(stream, _)| stream);
    let mut threads: BTreeMap<usize, Launches> = BTreeMap::new();
    let mut previous = None;
    for event in events {
        let Some(launch) = event.launch() else { continue };
        let launches = threads.entry(launch.thread).or_default();
        // The kernels of one graph share their launch.
        launches.calls += usize::from(previous != Some(launch));
        previous = Some(launch);
        let is_backward = event.node().is_some_and(|node| analysis.origins.is_backward(node));
        launches.events += 1;
        launches.main_events += usize::from(Some(event.stream) == main_stream || is_backward);
    }
    let most = threads.values().map(|launches| launches.main_events).max().unwrap_or(0);
    threads.retain(|_, launches| {
        launches.main_events == most || launches.main_events as f64 >= MAIN_STREAM_SHARE * launches.events as f64
    });
    let all = threads.values().map(|launches| launches.calls).sum::<usize>() as f64;
    let main = threads.keys().copied().max_by_key(|&at| (trace.threads[at].annotations.len(), threads[&at].calls));
    threads.retain(|&thread, launches| launches.calls as f64 >= BACKGROUND_SHARE * all || Some(thread) == main);
    threads.into_keys().collect()
}

/// What one thread launches.
#[derive(Default)]
struct Launches {
    calls: usize,
    events: usize,
    /// The events on the stream that computes most, or of the backward pass.
    main_events: usize,
}

/// An event, or a call that launches none, with the host time by which it is sorted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Queued {
    time: Nanos,
    launch: Option<Launch>,
    event: Option<usize>,
}

/// Lists the launches and waits in time order, and the events that their ranges point into.
fn calls_in_order(
    trace: &Trace,
    events: &[Event],
    window_start: Nanos,
    threads: &[usize],
) -> (Vec<RecordedCall>, Vec<usize>) {
    // An event with no launch was queued no later than the next launched one of its stream.
    let mut next_launch: BTreeMap<u32, Nanos> = BTreeMap::new();
    let mut queue = Vec::with_capacity(events.len());
    let (mut first, mut last) = (window_start, Nanos::MIN);
    for (index, event) in events.iter().enumerate().rev() {
        let time = match event.launch() {
            Some(launch) => launch.start(trace),
            None => next_launch.get(&event.stream).map_or(event.start, |&next| next.min(event.start)),
        };
        next_launch.insert(event.stream, time);
        (first, last) = (first.min(time), last.max(time));
        queue.push(Queued { time, launch: event.launch(), event: Some(index) });
    }
    let mut kinds = TextMemo::new(&trace.strings);
    let mut kind_of = |call: Call| kinds.get(call.name, || CallKind::of(&trace.strings[call.name]));
    for &thread in threads {
        let calls = &trace.threads[thread].calls;
        let row_at = |time: Nanos| calls.start.partition_point(|start| start < time);
        for row in row_at(first)..row_at(last) {
            let kind = kind_of(calls.get(row));
            if kind.is_sync() || matches!(kind, CallKind::Free | CallKind::StreamWait | CallKind::EventRecord) {
                queue.push(Queued { time: calls.start[row], launch: Some(Launch { thread, row }), event: None });
            }
        }
    }
    // The events were added last first, and the sort is fastest on runs that are in order.
    queue.reverse();
    queue.sort();

    let groups = || queue.chunk_by(|a, b| a.launch.is_some() && a.launch == b.launch);
    let (mut calls, mut launched) = (Vec::with_capacity(groups().count()), Vec::with_capacity(events.len()));
    for group in groups() {
        let start = launched.len();
        launched.extend(group.iter().filter_map(|queued| queued.event));
        let launch = group[0].launch.map(|launch| (launch, kind_of(launch.call(trace))));
        calls.push(RecordedCall { launch, time: group[0].time, events: start..launched.len() });
    }
    (calls, launched)
}

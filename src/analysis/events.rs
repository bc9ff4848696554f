//! Joins GPU events to the calls that launched them, and keeps those in the window.

use std::cmp::Reverse;

use super::optional_index::OptionalIndex;
use crate::cost::{self, Lane};
use crate::trace::{
    Call, CallKind, Correlation, Geometry, Gpu, GpuEvent, GpuKind, Interval, Nanos, OpKind, SearchHint, TextId,
    TextMemo, Trace,
};

/// A runtime call, as its thread and its row in that thread's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Launch {
    pub thread: usize,
    pub row: usize,
}

impl Launch {
    #[inline(always)]
    pub fn call(self, trace: &Trace) -> Call {
        trace.threads[self.thread].calls.get(self.row)
    }

    pub fn start(self, trace: &Trace) -> Nanos {
        trace.threads[self.thread].calls.start[self.row]
    }

    pub fn end(self, trace: &Trace) -> Nanos {
        trace.threads[self.thread].calls.end[self.row]
    }
}

/// A kernel, copy or fill on the GPU, with its links to the host.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// Its row in the GPU's table.
    pub row: usize,
    /// Its start and end are clipped to the window.
    pub start: Nanos,
    pub end: Nanos,
    pub name: TextId,
    pub kind: GpuKind,
    pub lane: Lane,
    pub stream: u32,
    launch_thread: OptionalIndex,
    launch_row: u32,
    node: OptionalIndex,
    call: OptionalIndex,
}

impl Event {
    #[inline(always)]
    pub fn launch(&self) -> Option<Launch> {
        Some(Launch { thread: self.launch_thread.get()?, row: self.launch_row as usize })
    }

    /// Its launch in the host tree; for a replayed graph kernel that was matched to a capture, the captured launch.
    #[inline(always)]
    pub fn node(&self) -> Option<usize> {
        self.node.get()
    }

    /// The op call that owns it.
    #[inline(always)]
    pub fn call(&self) -> Option<usize> {
        self.call.get()
    }

    pub fn set_launch(&mut self, launch: Option<Launch>) {
        self.launch_thread = OptionalIndex::new(launch.map(|launch| launch.thread));
        self.launch_row = launch.map_or(0, |launch| launch.row as u32);
    }

    pub fn set_node(&mut self, node: Option<usize>) {
        self.node = OptionalIndex::new(node);
    }

    pub fn set_call(&mut self, call: Option<usize>) {
        self.call = OptionalIndex::new(call);
    }

    /// The same event at other times.
    #[inline(always)]
    pub fn at(&self, start: Nanos, end: Nanos) -> Self {
        Self { start, end, ..*self }
    }

    /// The same event for another analysis, in which its node and its call mean nothing.
    pub fn detached(&self) -> Self {
        Self { node: OptionalIndex::NONE, call: OptionalIndex::NONE, ..*self }
    }

    pub fn interval(&self) -> Interval {
        Interval::new(self.start, self.end)
    }

    pub fn duration(&self) -> Nanos {
        self.end - self.start
    }

    /// The launch shape by which a kernel's launches are grouped.
    pub fn geometry(&self, trace: &Trace, gpu: &Gpu) -> Geometry {
        self.geometry_with_axes(trace, gpu).without_axes()
    }

    /// CUDA records the launch shape on the kernel, and ROCm on the launch.
    pub fn geometry_with_axes(&self, trace: &Trace, gpu: &Gpu) -> Geometry {
        let own = trace.geometries.get(gpu.events.geometry[self.row]);
        match self.launch() {
            Some(launch) if own.threads == 0 => {
                trace.geometries.get(trace.threads[launch.thread].calls.geometry[launch.row])
            }
            _ => own,
        }
    }
}

/// The time that is analysed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub start: Nanos,
    pub end: Nanos,
    /// Whether it starts before its first event, as a chosen range may.
    pub opens_idle: bool,
    /// Whether only events with a launch in the file set the ends.
    pub follows_launches: bool,
    /// How many events lie outside the window, and their total time.
    pub outside_events: u64,
    pub outside_time: Nanos,
    /// Events inside the window that have no launch.
    pub unlinked_events: u64,
}

/// Finds the window and its events. With a `range`, the window is no wider than that.
pub fn in_window(trace: &Trace, gpu: &Gpu, range: Option<Interval>) -> (Window, Vec<Event>) {
    let mut events = linked_events(trace, gpu);

    let follows_launches = 2 * events.iter().filter(|event| event.launch().is_some()).count() >= events.len();
    let deciding = || events.iter().filter(|event| event.launch().is_some() || !follows_launches);
    let start = deciding().map(|event| event.start).min().unwrap_or(0);
    let end = deciding().map(|event| event.end).max().unwrap_or(0);
    let (start, end) = range.map_or((start, end), |range| (start.max(range.start), end.min(range.end)));
    let mut window = Window { start, end: end.max(start), follows_launches, ..Window::default() };
    events.retain_mut(|event| {
        let inside = (event.start < end && event.end > start) || (event.start >= start && event.end <= end);
        if inside {
            window.unlinked_events += u64::from(event.launch().is_none());
            (event.start, event.end) = (event.start.max(start), event.end.min(end));
        } else {
            window.outside_events += 1;
            window.outside_time = window.outside_time.saturating_add(event.duration());
        }
        inside
    });
    (window, events)
}

/// Reads the GPU's table, and finds the lane and the launch of each event.
fn linked_events(trace: &Trace, gpu: &Gpu) -> Vec<Event> {
    let index = LaunchIndex::new(trace, gpu);
    let mut lanes = TextMemo::new(&trace.strings);
    let mut events = Vec::with_capacity(gpu.events.len());
    for (row, GpuEvent { start, end, name, kind, stream, correlation, .. }) in gpu.events.iter().enumerate() {
        let lane = match kind {
            GpuKind::Memcpy => Lane::Copy,
            GpuKind::Memset => Lane::Compute,
            GpuKind::Kernel => lanes.get(name, || match trace.recorded.get(&name) {
                Some(op) if op.kind == OpKind::Collective => Lane::Communication,
                _ => cost::lane(&trace.strings[name]),
            }),
        };
        let [launch_thread, node, call] = [OptionalIndex::NONE; 3];
        let mut event = Event { row, start, end, name, kind, lane, stream, launch_thread, launch_row: 0, node, call };
        event.set_launch(index.find(correlation, start));
        events.push(event);
    }
    events
}

/// A runtime call that may have launched a GPU event, sorted by correlation id and then time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct IndexedCall {
    correlation: Correlation,
    start: Nanos,
    launch: Launch,
}

/// The calls of each host process in the GPU's scope, the likeliest owner of the GPU first.
struct LaunchIndex(Vec<ProcessCalls>);

#[derive(Default)]
struct ProcessCalls {
    calls: Vec<IndexedCall>,
    hint: SearchHint,
}

impl LaunchIndex {
    fn new(trace: &Trace, gpu: &Gpu) -> Self {
        let mut kinds = TextMemo::new(&trace.strings);
        let mut processes: Vec<ProcessCalls> = Vec::new();
        let mut current_process = None;
        for (thread, host) in trace.threads_of(gpu).filter(|(_, host)| host.calls.len() > 0) {
            if current_process != Some(&host.process) {
                current_process = Some(&host.process);
                processes.push(ProcessCalls::default());
            }
            let Some(ProcessCalls { calls, .. }) = processes.last_mut() else { continue };
            calls.reserve(host.calls.len());
            for (row, call) in host.calls.iter().enumerate() {
                let waits = kinds.get(call.name, || CallKind::of(&trace.strings[call.name])).is_sync();
                if call.correlation != 0 && !waits {
                    let launch = Launch { thread, row };
                    calls.push(IndexedCall { correlation: call.correlation, start: call.start, launch });
                }
            }
        }
        processes.retain(|process| !process.calls.is_empty());
        for process in processes.iter_mut().filter(|process| !process.calls.is_sorted()) {
            process.calls.sort();
        }
        // Merged ranks reuse ids. The true owner launched the most events before they ran, and the soonest before.
        if processes.len() > 1 {
            processes.sort_by_cached_key(|process| {
                let (mut launched, mut total_delay) = (0, 0);
                for event in gpu.events.iter() {
                    if let Some(call) = process.best_call(event.correlation, event.start)
                        && call.start <= event.start
                    {
                        launched += 1;
                        total_delay += i128::from(event.start - call.start);
                    }
                }
                (Reverse(launched), total_delay)
            });
        }
        Self(processes)
    }

    fn find(&self, correlation: Correlation, start: Nanos) -> Option<Launch> {
        self.0.iter().find_map(|process| process.best_call(correlation, start)).map(|indexed| indexed.launch)
    }
}

impl ProcessCalls {
    /// Finds the call with an event's correlation id. Of several, it takes the latest before the event, else the first.
    fn best_call(&self, correlation: Correlation, start: Nanos) -> Option<&IndexedCall> {
        let calls = &self.calls;
        let is_before = |at: usize| (calls[at].correlation, calls[at].start) <= (correlation, start);
        let after = self.hint.partition_point(calls.len(), is_before);
        let matching = |at: usize| calls.get(at).filter(|indexed| indexed.correlation == correlation);
        after.checked_sub(1).and_then(matching).or_else(|| matching(after))
    }
}

//! Who waits for whom: read from the profiler's records where it kept them, and otherwise inferred from timing.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::action::Wait;
use super::completions::{SEARCHED, SKEW};
use super::recording::{HostCall, Recording};
use crate::analysis::Analysis;
use crate::analysis::passes::Pass;
use crate::cost::Lane;
use crate::trace::{Call, CallKind, Correlation, Gpu, MICROSECOND, Nanos, RecordedEvent};

/// An event that starts this much later than it could have was held up.
const HELD_UP: Nanos = 10 * MICROSECOND;
/// An event that was held up starts within this time of the end of what it waited for.
const RELEASE: Nanos = 100 * MICROSECOND;

/// What a synchronising call waited for.
pub struct HostWait {
    pub target: Option<Wait>,
    /// When that ended, or `Nanos::MIN` if there was nothing to wait for.
    pub done: Nanos,
}

/// Finds what a synchronising call waited for. `tails` holds the last event launched on each stream, and `launched`
/// is the number of events launched before the call.
pub fn of_host(
    recording: &Recording,
    HostCall { call, kind, .. }: HostCall,
    tails: &BTreeMap<u32, usize>,
    launched: usize,
) -> HostWait {
    let Recording { events, completions, .. } = recording;
    let latest = || completions.latest_by(call.end, launched);
    let drained_stream =
        || completions.ended_by(call.end, launched).find(|event| tails.get(&events[*event].stream) == Some(event));
    let awaited = if kind == CallKind::StreamSync { drained_stream().or_else(latest) } else { latest() };
    let target = match kind {
        CallKind::DeviceSync => Some(Wait::Device),
        CallKind::Free if completions.count_by(call.end) >= launched => Some(Wait::Device),
        CallKind::Free => None,
        _ => awaited.map(Wait::Event),
    };
    let done = match awaited {
        Some(event) if target.is_some() => events[event].end.min(call.end),
        _ => Nanos::MIN,
    };
    HostWait { target, done }
}

/// The dependencies between streams.
pub struct StreamWaits {
    /// For each event, the event on another stream that it waits for.
    pub by_event: Vec<Option<usize>>,
    /// Whether any of them comes from timing instead of a record.
    pub any_inferred: bool,
}

/// Goes through the calls in order, and finds what each GPU event waits for on another stream.
pub fn between_streams(recording: &Recording, gpu: &Gpu, analysis: &Analysis) -> StreamWaits {
    let mut finder = WaitFinder {
        recording,
        gpu,
        analysis,
        last_kernel: None,
        unjoined_collective: None,
        by_stream: FxHashMap::default(),
        launched_at_record: FxHashMap::default(),
        pending: FxHashMap::default(),
        has_unknown_wait: false,
        found: StreamWaits { by_event: vec![None; recording.events.len()], any_inferred: false },
    };
    for recorded in &recording.calls {
        match recorded.host_call(recording.trace) {
            Some(HostCall { call, kind: CallKind::EventRecord, .. }) => {
                finder.launched_at_record.insert(call.correlation, recorded.events.start);
            }
            Some(HostCall { call, kind: CallKind::StreamWait, .. }) => finder.add_stream_wait(call),
            _ => {}
        }
        for position in recorded.events.clone() {
            finder.add_event(position);
        }
    }
    finder.found
}

struct WaitFinder<'a> {
    recording: &'a Recording<'a>,
    gpu: &'a Gpu,
    analysis: &'a Analysis,
    /// The computing kernel that was launched last.
    last_kernel: Option<usize>,
    /// The collective that was launched last, unless a kernel is already known to wait for it.
    unjoined_collective: Option<usize>,
    /// The events launched so far on each stream.
    by_stream: FxHashMap<u32, Vec<usize>>,
    /// For each `cudaEventRecord`, how many GPU events had been launched by then.
    launched_at_record: FxHashMap<Correlation, usize>,
    /// For each stream, the event that its next one must wait for.
    pending: FxHashMap<u32, usize>,
    /// Whether a `cudaStreamWaitEvent` with no usable record came since the last launch.
    has_unknown_wait: bool,
    found: StreamWaits,
}

impl WaitFinder<'_> {
    /// Notes what a `cudaStreamWaitEvent` makes its stream wait for.
    fn add_stream_wait(&mut self, call: Call) {
        let Recording { events, completions, .. } = self.recording;
        let syncs = &self.gpu.syncs;
        if let Some(record) = syncs.get(syncs.partition_point(|sync| sync.correlation < call.correlation))
            && record.correlation == call.correlation
            && let (Some(waiting_stream), Some(RecordedEvent { stream: awaited_stream, recorded_by })) =
                (record.stream, record.event)
            && let Some(&launched) = self.launched_at_record.get(&recorded_by)
        {
            let on_stream = self.by_stream.get(&awaited_stream).map_or(&[][..], Vec::as_slice);
            let before_record =
                &on_stream[..on_stream.partition_point(|&event| completions.position[event] < launched)];
            // Of several waits in a row, the one that ends last decides.
            let awaited = [before_record.last(), self.pending.get(&waiting_stream)].into_iter().flatten().copied();
            if let Some(latest) = awaited.max_by_key(|&event| events[event].end) {
                self.pending.insert(waiting_stream, latest);
            }
        } else {
            self.has_unknown_wait = true;
        }
    }

    /// Settles what the event at this position in launch order waits for.
    fn add_event(&mut self, position: usize) {
        let Recording { trace, events, launched, .. } = self.recording;
        let index = launched[position];
        let event = &events[index];
        let on_stream = self.by_stream.entry(event.stream).or_default();
        let launch_end = event.launch().map_or(Nanos::MIN, |launch| launch.end(trace));
        let ready = on_stream.last().map_or(launch_end, |&previous| events[previous].end.max(launch_end));
        on_stream.push(index);

        let mut awaited = self.pending.remove(&event.stream);
        if awaited.is_none() {
            awaited = self.released_by(position, ready).or_else(|| self.target_of_unknown_wait(position));
            self.found.any_inferred |= awaited.is_some();
        }
        let awaited = awaited.or_else(|| self.data_dependency(index));
        self.found.by_event[index] = awaited;
        self.has_unknown_wait = false;
        self.unjoined_collective.take_if(|collective| awaited == Some(*collective));
        match event.lane {
            Lane::Compute => self.last_kernel = Some(index),
            Lane::Communication => self.unjoined_collective = Some(index),
            Lane::Copy => {}
        }
    }

    /// A dependency that held nothing up in the recording, and so left no mark, but that would after a change. A
    /// collective needs the kernels launched before it, and the optimizer and the next step need the collective.
    fn data_dependency(&self, index: usize) -> Option<usize> {
        let Recording { trace, events, .. } = self.recording;
        let (event, step_of) = (&events[index], &self.analysis.steps.of_event);
        let needed = match event.lane {
            Lane::Communication => self.last_kernel,
            Lane::Compute => self.unjoined_collective.filter(|&collective| {
                step_of[index] > step_of[collective] || self.analysis.pass_of(trace, event) == Pass::Optimizer
            }),
            Lane::Copy => None,
        };
        needed.filter(|&other| events[other].stream != event.stream && events[other].end <= event.start + SKEW)
    }

    /// For an event that started well after it was `ready`, the event on another stream that ended just before.
    fn released_by(&self, position: usize, ready: Nanos) -> Option<usize> {
        let Recording { events, launched, holes, completions, .. } = self.recording;
        let index = launched[position];
        let start = events[index].start - holes[index];
        if start.saturating_sub(ready) <= HELD_UP {
            return None;
        }
        let other =
            completions.ended_by(start, position).find(|&other| events[other].stream != events[index].stream)?;
        (events[other].end > ready && start - events[other].end <= RELEASE).then_some(other)
    }

    /// After a wait that left no record, the likeliest target is the work launched just before on another stream.
    fn target_of_unknown_wait(&self, position: usize) -> Option<usize> {
        if !self.has_unknown_wait {
            return None;
        }
        let Recording { events, launched, .. } = self.recording;
        let event = &events[launched[position]];
        let mut earlier = launched[..position].iter().rev().take(SEARCHED).copied();
        let other = earlier.find(|&other| events[other].stream != event.stream)?;
        (events[other].end <= event.start + SKEW).then_some(other)
    }
}

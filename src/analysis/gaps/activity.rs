//! What each launching thread was doing at any time.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::Cause;
use crate::analysis::intervals::Union;
use crate::analysis::{Event, origin};
use crate::trace::{CallKind, HostThread, Interval, Nanos, Scope, TextId, TextMemo, Trace};

/// Frames and annotations that mark a cause for as long as they last.
const MARKS: [(&str, Cause); 12] = [
    ("torch/_dynamo/convert_frame.py", Cause::Compilation),
    // That file also holds the wrappers through which compiled code runs.
    ("): compile_fx", Cause::Compilation),
    ("): compile_fx_inner", Cause::Compilation),
    ("): compile", Cause::Compilation),
    ("(dynamo_timed)", Cause::Compilation),
    ("): do_bench", Cause::Compilation),
    ("enumerate(DataLoader)", Cause::DataLoading),
    ("enumerate(DataPipe)", Cause::DataLoading),
    ("torch/utils/data/", Cause::DataLoading),
    ("torchdata/", Cause::DataLoading),
    ("torch/profiler/profiler.py", Cause::Profiler),
    ("): _start_trace", Cause::Profiler),
];

/// An amount of time that is put down to one cause.
#[derive(Clone, Copy, Debug)]
pub struct CauseTime {
    pub cause: Cause,
    pub time: Nanos,
}

/// The cause whose parts add up to the most time, with that sum. Of equal ones, the last wins.
pub fn dominant_cause(parts: &[CauseTime]) -> Option<CauseTime> {
    if let [only] = parts {
        return Some(*only);
    }
    let time_of = |cause| parts.iter().filter(|part| part.cause == cause).map(|part| part.time).sum();
    parts.iter().map(|part| CauseTime { cause: part.cause, time: time_of(part.cause) }).max_by_key(|total| total.time)
}

/// The activities of every thread that launches GPU work.
#[derive(Default)]
pub struct Activities {
    /// Each thread's activities, sorted by cause. The first that covers a moment claims it.
    threads: BTreeMap<usize, Vec<Activity>>,
    /// The profiler's records of its own stalls and of lazy loading. They name no thread, so they count for all.
    overheads: Vec<Activity>,
    /// The thread that runs the Python program, which the others wait for.
    main: Option<usize>,
    /// The cause of time outside every span. Between recorded ops there is only the Python program.
    otherwise: Cause,
    /// Two lists for [`Self::split`], which runs for every gap.
    room: RefCell<[Vec<Interval>; 2]>,
}

/// The times at which a thread was doing one kind of thing.
struct Activity {
    cause: Cause,
    times: Union,
}

impl Activities {
    pub fn of(trace: &Trace, events: &[Event]) -> Self {
        let mut marks = TextMemo::new(&trace.strings);
        let mut kinds = TextMemo::new(&trace.strings);
        let mut threads = BTreeMap::new();
        for launch in events.iter().filter_map(|event| event.launch()) {
            let host = &trace.threads[launch.thread];
            threads.entry(launch.thread).or_insert_with(|| activities_of(trace, host, &mut marks, &mut kinds));
        }
        let size = |&thread: &usize| {
            let host = &trace.threads[thread];
            (host.annotations.len() > 0, host.frames.len(), host.ops.len())
        };
        let main = threads.keys().copied().max_by_key(size);
        let has_ops = threads.keys().any(|&thread| trace.threads[thread].ops.len() > 0);
        let overheads = match threads.keys().next() {
            Some(&thread) => overheads(trace, &trace.threads[thread].scope, &mut kinds),
            None => Vec::new(),
        };
        let otherwise = if has_ops { Cause::Python } else { Cause::Unknown };
        Self { threads, overheads, main, otherwise, room: RefCell::default() }
    }

    /// Splits `interval` by what the thread was doing, or else the main thread, and adds the pieces to `parts`.
    pub fn split(&self, thread: usize, interval: Interval, parts: &mut Vec<CauseTime>) {
        let main = self.main.filter(|&main| main != thread);
        let [unclaimed, pieces] = &mut *self.room.borrow_mut();
        unclaimed.clear();
        unclaimed.push(interval);
        let of_main = main.map_or(&[][..], |main| &self.threads[&main]);
        for Activity { cause, times } in [&self.overheads, &self.threads[&thread], of_main].into_iter().flatten() {
            std::mem::swap(unclaimed, pieces);
            unclaimed.clear();
            let mut claimed = None;
            for &piece in pieces.iter() {
                let mut from = piece.start;
                for Interval { start, end } in times.within(piece) {
                    if start > from {
                        unclaimed.push(Interval::new(from, start));
                    }
                    *claimed.get_or_insert(0) += end - start;
                    from = end;
                }
                if piece.end > from {
                    unclaimed.push(Interval::new(from, piece.end));
                }
            }
            match claimed {
                Some(time) => parts.push(CauseTime { cause: *cause, time }),
                None => std::mem::swap(unclaimed, pieces),
            }
        }
        parts.push(CauseTime { cause: self.otherwise, time: unclaimed.iter().map(|piece| piece.length()).sum() });
    }

    /// How long the thread had been waiting for the GPU at `time`.
    pub fn blocked_until(&self, thread: usize, time: Nanos) -> Nanos {
        let waits = self.threads[&thread].iter().filter(|activity| activity.cause == Cause::Synchronisation);
        waits.filter_map(|activity| activity.times.containing(time)).map(|wait| time - wait.start).max().unwrap_or(0)
    }

    /// The first time within `interval` for which the thread waits for the GPU.
    pub fn first_wait(&self, thread: usize, interval: Interval) -> Option<Interval> {
        let waits = self.threads[&thread].iter().find(|activity| activity.cause == Cause::Synchronisation)?;
        waits.times.within(interval).next()
    }
}

fn overheads(trace: &Trace, scope: &Scope, kinds: &mut TextMemo<CallKind>) -> Vec<Activity> {
    let mut by_cause: BTreeMap<Cause, Vec<Interval>> = BTreeMap::new();
    for HostThread { calls, .. } in trace.threads.iter().filter(|host| host.scope == *scope) {
        for (row, name) in calls.name.iter().enumerate() {
            let cause = match kinds.get(name, || CallKind::of(&trace.strings[name])) {
                CallKind::LazyLoad => Cause::Loading,
                CallKind::ProfilerStall => Cause::Profiler,
                _ => continue,
            };
            by_cause.entry(cause).or_default().push(Interval::new(calls.start[row], calls.end[row]));
        }
    }
    let mut activities = Vec::new();
    for (cause, mut times) in by_cause {
        times.sort_unstable();
        activities.push(Activity { cause, times: times.into_iter().collect() });
    }
    activities
}

fn activities_of(
    trace: &Trace,
    host: &HostThread,
    marks: &mut TextMemo<Cause>,
    kinds: &mut TextMemo<CallKind>,
) -> Vec<Activity> {
    let mut activities = Vec::new();
    for spans in [&host.frames, &host.annotations] {
        let mut by_cause: BTreeMap<Cause, Union> = BTreeMap::new();
        let mut rest = Union::default();
        for span in spans.iter() {
            match marks.get(span.name, || mark(&trace.strings[span.name])) {
                Cause::Python => rest.add(Interval::new(span.start, span.end)),
                cause => by_cause.entry(cause).or_default().add(Interval::new(span.start, span.end)),
            }
        }
        activities.extend(by_cause.into_iter().map(|(cause, times)| Activity { cause, times }));
        activities.push(Activity { cause: Cause::Python, times: rest });
    }
    let mut by_cause: BTreeMap<Cause, Union> = BTreeMap::new();
    for call in host.calls.iter() {
        let cause = match kinds.get(call.name, || CallKind::of(&trace.strings[call.name])) {
            CallKind::Allocate | CallKind::Free => Cause::Allocation,
            CallKind::Load => Cause::Compilation,
            CallKind::AsyncCopy => Cause::Transfer,
            kind if kind.is_sync() || kind == CallKind::BlockingCopy => Cause::Synchronisation,
            _ => Cause::Launch,
        };
        by_cause.entry(cause).or_default().add(Interval::new(call.start, call.end));
    }
    activities.extend(by_cause.into_iter().map(|(cause, times)| Activity { cause, times }));
    let in_ops = host.ops.iter().map(|op| Interval::new(op.start, op.end)).collect();
    activities.push(Activity { cause: Cause::Launch, times: in_ops });
    activities.sort_by_key(|activity| activity.cause);
    activities
}

/// The cause that a frame or annotation stands for. One that marks nothing is plain Python.
fn mark(name: &str) -> Cause {
    let path = name.replace('\\', "/");
    let marked =
        MARKS.iter().find(|(part, _)| if part.starts_with(')') { path.ends_with(part) } else { path.contains(part) });
    match marked {
        Some(&(_, cause)) => cause,
        None if is_loader_range(name) => Cause::DataLoading,
        None => Cause::Python,
    }
}

/// Whether a range of the user's own is named for waiting on input, as `Data loading` and `get_batch` are.
fn is_loader_range(name: &str) -> bool {
    const NAMES: &str = "data dataloader dataloading dataload loaddata loadingdata loader getbatch nextbatch loadbatch \
        fetchbatch fetchdata batchload batchloading dataloadernext datawait waitfordata waitforbatch batchgenerator";
    if origin::function_name(name).is_some() {
        return false;
    }
    let letters: String = name.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
    NAMES.split(' ').any(|known| known == letters)
}

/// The innermost op, runtime call or line of Python that fills most of an interval.
pub fn busiest_span(trace: &Trace, thread: usize, Interval { start, end }: Interval) -> Option<TextId> {
    let host = &trace.threads[thread];
    let fills = |span: &NamedSpan| span.end.min(end) - span.start.max(start) > (end - start) / 2;
    let frames =
        host.frames.iter_until(end).map(|span| NamedSpan { start: span.start, end: span.end, name: span.name });
    let ops = host.ops.iter_until(end).map(|op| NamedSpan { start: op.start, end: op.end, name: op.name });
    let calls = host.calls.iter_until(end).map(|call| NamedSpan { start: call.start, end: call.end, name: call.name });
    let source_frames = frames.filter(fills).filter(|frame| origin::is_source(&trace.strings[frame.name]));
    let spans = calls.chain(ops).filter(fills).chain(source_frames);
    spans.min_by_key(|span| span.end - span.start).map(|span| span.name)
}

/// A frame, an op or a runtime call.
struct NamedSpan {
    start: Nanos,
    end: Nanos,
    name: TextId,
}

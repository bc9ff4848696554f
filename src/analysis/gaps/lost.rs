//! Work that was launched but not recorded. Its hole in the timeline is not idle time.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::analysis::Event;
use crate::trace::{CallKind, Calls, Gpu, Nanos, SortedMap, TextMemo, Trace};

/// The start times of launches whose GPU work is not in the file, sorted.
pub struct LostLaunches(Vec<Nanos>);

impl LostLaunches {
    pub fn find(trace: &Trace, gpu: &Gpu, events: &[Event]) -> Self {
        let mut rows_by_thread: BTreeMap<usize, Range<usize>> = BTreeMap::new();
        for launch in events.iter().filter_map(|event| event.launch()) {
            let rows = rows_by_thread.entry(launch.thread).or_insert(launch.row..launch.row);
            *rows = rows.start.min(launch.row)..rows.end.max(launch.row);
        }
        if rows_by_thread.is_empty() {
            return Self(Vec::new());
        }
        let same_scope = trace.gpus.iter().filter(|other| other.scope == gpu.scope);
        let mut recorded = Vec::with_capacity(same_scope.clone().map(|gpu| gpu.events.len()).sum());
        for gpu in same_scope {
            recorded.extend(gpu.events.correlation.iter().map(|correlation| (correlation, ())));
        }
        let recorded = SortedMap::new(recorded);

        let mut kinds = TextMemo::new(&trace.strings);
        let mut starts = Vec::new();
        for (thread, rows) in rows_by_thread {
            let mut capturing = false;
            let calls = &trace.threads[thread].calls;
            let has_work = |row: usize| recorded.get(calls.correlation[row]).is_some();
            // Launches after the last recorded one merely outlived the recording, unless the host waited for them.
            let end = last_wait(trace, calls, rows.end, &mut kinds).unwrap_or(rows.end);
            for row in rows.start..end {
                let call = calls.get(row);
                match kinds.get(call.name, || CallKind::of(&trace.strings[call.name])) {
                    CallKind::BeginCapture => capturing = true,
                    CallKind::EndCapture => capturing = false,
                    CallKind::KernelLaunch | CallKind::GraphLaunch if !capturing && !has_work(row) => {
                        // A runtime call may wrap a driver call, and only one of them has the kernel.
                        let wraps_work = calls.start[row + 1] < call.end && has_work(row + 1);
                        let is_wrapped = row > 0 && calls.end[row - 1] > call.start && has_work(row - 1);
                        if !wraps_work && !is_wrapped {
                            starts.push(call.start);
                        }
                    }
                    _ => {}
                }
            }
        }
        // An event that lost its id is still on the timeline, and may be any of these.
        if events.iter().filter(|event| gpu.events.correlation[event.row] == 0).count() >= starts.len() {
            starts.clear();
        }
        starts.sort_unstable();
        Self(starts)
    }

    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }

    /// How many come after the launch of every one of `events`.
    pub fn count_after(&self, trace: &Trace, events: &[Event]) -> u64 {
        if self.0.is_empty() {
            return 0;
        }
        let last = events.iter().filter_map(|event| event.launch()).map(|launch| launch.start(trace)).max();
        self.0.iter().filter(|&&start| Some(start) > last).count() as u64
    }

    /// Whether a lost launch lies between the launches of these two events.
    pub fn lie_between(&self, trace: &Trace, before: &Event, after: &Event) -> bool {
        let Some((earlier, later)) = before.launch().zip(after.launch()) else { return false };
        let next_lost = self.0.get(self.0.partition_point(|&start| start <= earlier.start(trace)));
        next_lost.is_some_and(|&start| start < later.start(trace))
    }
}

/// The row of the last call in which a thread waits for the GPU, if that comes after the row `after`.
fn last_wait(trace: &Trace, calls: &Calls, after: usize, kinds: &mut TextMemo<CallKind>) -> Option<usize> {
    (after + 1..calls.len()).rev().find(|&row| {
        let name = calls.name[row];
        kinds.get(name, || CallKind::of(&trace.strings[name])).is_sync()
    })
}

//! Attributes every idle gap of the GPU to what the host was doing.

mod activity;
mod cut;
mod filtered;
mod lost;
mod partial_replays;

use std::collections::BTreeMap;

pub use activity::{Activities, CauseTime, busiest_span, dominant_cause};
use cut::CutFile;
use lost::LostLaunches;
use partial_replays::PartialReplays;

use super::Event;
use super::intervals::Union;
pub use crate::report::Cause;
use crate::trace::{Column, Gpu, ImportIssue, Interval, MICROSECOND, MILLISECOND, Nanos, Trace};

/// Work that has not started this long after its launch is waiting for something else.
const LONGEST_LATENCY: Nanos = 100 * MICROSECOND;
/// A shorter gap is never left out as a one-off.
const MIN_ONE_OFF: Nanos = 5 * MILLISECOND;

/// A time in which the GPU ran nothing.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub start: Nanos,
    pub end: Nanos,
    /// The event that ends it. For a gap at the end of a chosen range, this is the number of events.
    pub next: usize,
    /// The cause that took the most time in it.
    pub cause: Cause,
}

impl Gap {
    pub fn interval(&self) -> Interval {
        Interval::new(self.start, self.end)
    }

    pub fn length(&self) -> Nanos {
        self.end - self.start
    }
}

/// The idle gaps of a GPU, and their causes.
#[derive(Default)]
pub struct Idle {
    pub gaps: Vec<Gap>,
    /// The idle time of each cause. Together they are all of it.
    pub by_cause: BTreeMap<Cause, Nanos>,
    /// Launches among the recorded ones whose GPU work is not in the file.
    pub lost_launches: u64,
    /// How many of those come after the last recorded launch.
    pub lost_at_end: u64,
    /// The times in which the GPU may have run work that the trace lacks.
    unrecorded: Union,
    /// The same for a file that is cut off. These are gaps, but no part of the idle time or of the total.
    pub cut_out: Union,
    /// Graph replays of which only some kernels were recorded.
    pub partial_replays: u64,
    /// The index of a long gap with nothing like it elsewhere: warm-up, the profiler starting, or the
    /// hole in a cut file.
    pub one_off: Option<usize>,
    /// What the host was doing. It is kept for the replay, which splits the host's time in the same way.
    pub activities: Activities,
}

impl Idle {
    pub fn of(trace: &Trace, gpu: &Gpu, start: Nanos, events: &[Event]) -> Self {
        let Some(first) = events.first() else { return Self::default() };
        let mut opening = first.at(start, start);
        opening.set_launch(None);
        let mut last = &opening;
        // For each gap, the event that ends last before it and the index of the event after it.
        let mut borders: Column<(&Event, usize)> = Column::default();
        for (next, event) in events.iter().enumerate() {
            if event.start > last.end {
                borders.push((last, next));
            }
            if event.end >= last.end {
                last = event;
            }
        }
        let activities = Activities::of(trace, events);
        let lost = LostLaunches::find(trace, gpu, events);
        let neighbours = borders.iter().map(|(before, next)| (before, &events[next]));
        let partial = PartialReplays::find(trace, &activities, events, neighbours);
        let cut_file = CutFile::of(trace, gpu, events);

        let mut idle = Self {
            lost_launches: lost.count(),
            lost_at_end: lost.count_after(trace, events),
            partial_replays: partial.count(),
            activities,
            ..Self::default()
        };
        idle.gaps.reserve_exact(borders.len());
        let mut parts = Vec::new();
        for (before, next) in borders.iter() {
            let after = &events[next];
            let mut gap = Gap { start: before.end, end: after.start, next, cause: Cause::Unrecorded };
            let is_lost = lost.lie_between(trace, before, after);
            if cut_file.as_ref().is_some_and(|file| is_lost || file.lacks_work_between(trace, gpu, before, after)) {
                idle.cut_out.add(gap.interval());
                idle.gaps.push(gap);
                continue;
            }
            let filled =
                if is_lost { Some(gap.end) } else { partial.fill_until(trace, &idle.activities, before, after) };
            if let Some(end) = filled {
                idle.unrecorded.add(Interval::new(gap.start, end));
            }
            idle.split(trace, gap.interval(), after, &mut parts);
            add_parts(&mut idle.by_cause, &parts);
            gap.cause = dominant_cause(&parts).map_or(Cause::Unknown, |dominant| dominant.cause);
            idle.gaps.push(gap);
        }
        let total = last.end - start;
        Self { one_off: idle.longest_cut(total).or_else(|| one_off(&idle.gaps, total)), ..idle }
    }

    /// The index of the longest gap that a cut file lacks, if it is over a hundredth of `total`.
    fn longest_cut(&self, total: Nanos) -> Option<usize> {
        let longest = self.cut_out.within(Interval::new(0, Nanos::MAX)).max_by_key(|hole| hole.length())?;
        (longest.length() > total / 100).then(|| self.gaps.partition_point(|gap| gap.end <= longest.start))
    }

    /// Replaces `parts` with the causes of some or all of the gap that `next` ends.
    fn split(&self, trace: &Trace, times: Interval, next: &Event, parts: &mut Vec<CauseTime>) {
        parts.clear();
        // Unrecorded work always fills a gap from its start.
        let unrecorded = self.unrecorded.length_within(times);
        parts.push(CauseTime { cause: Cause::Unrecorded, time: unrecorded });
        if unrecorded < times.length() {
            explain(trace, &self.activities, Interval::new(times.start + unrecorded, times.end), next, parts);
        }
        parts.retain(|part| part.time > 0);
    }

    /// The gaps that reach into a range, clipped to it.
    fn gaps_within(&self, range: Interval) -> impl Iterator<Item = Gap> {
        let later = &self.gaps[self.gaps.partition_point(|gap| gap.end <= range.start)..];
        let reaching = later.iter().take_while(move |gap| gap.start < range.end);
        reaching.map(move |gap| Gap { start: gap.start.max(range.start), end: gap.end.min(range.end), ..*gap })
    }

    /// The idle time of each cause within a range. `events` are those that the gaps were found among.
    pub fn causes_within(&self, trace: &Trace, events: &[Event], range: Interval) -> BTreeMap<Cause, Nanos> {
        let (mut by_cause, mut parts) = (BTreeMap::new(), Vec::new());
        for gap in self.gaps_within(range).filter(|gap| self.cut_out.length_within(gap.interval()) == 0) {
            match events.get(gap.next) {
                Some(next) => self.split(trace, gap.interval(), next, &mut parts),
                // A gap at the end of a chosen range ends with an event that is outside it.
                None => parts = vec![CauseTime { cause: gap.cause, time: gap.length() }],
            }
            add_parts(&mut by_cause, &parts);
        }
        by_cause
    }

    /// The idle time of a range, whose events are `inside`. Only `all` the events can tell what a gap at its edge
    /// waits for, or whether a gap recurs.
    pub fn clipped(&self, trace: &Trace, all: &[Event], range: Interval, inside: &[Event]) -> Self {
        let mut idle = Self {
            by_cause: self.causes_within(trace, all, range),
            unrecorded: self.unrecorded.within(range).collect(),
            cut_out: self.cut_out.within(range).collect(),
            activities: Activities::of(trace, inside),
            ..Self::default()
        };
        for gap in self.gaps_within(range) {
            if self.one_off.is_some_and(|one_off| self.gaps[one_off].next == gap.next) {
                idle.one_off = Some(idle.gaps.len());
            }
            idle.gaps.push(Gap { next: inside.partition_point(|event| event.start < gap.end), ..gap });
        }
        if idle.time(Cause::Unrecorded) > 0 {
            (idle.lost_launches, idle.partial_replays) = (self.lost_launches, self.partial_replays);
        }
        idle
    }

    pub fn time(&self, cause: Cause) -> Nanos {
        self.by_cause.get(&cause).copied().unwrap_or(0)
    }
}

fn add_parts(by_cause: &mut BTreeMap<Cause, Nanos>, parts: &[CauseTime]) {
    for part in parts {
        *by_cause.entry(part.cause).or_default() += part.time;
    }
}

/// Finds the gap, if any, that is over a tenth of `total` and ten times as long as any other.
fn one_off(gaps: &[Gap], total: Nanos) -> Option<usize> {
    let (index, longest) = gaps.iter().enumerate().max_by_key(|(_, gap)| gap.length())?;
    let others = gaps.iter().filter(|gap| gap.start != longest.start).map(Gap::length).max().unwrap_or(0);
    let stands_out = longest.length() >= MIN_ONE_OFF && longest.length() / 10 > others && longest.length() > total / 10;
    (stands_out && longest.cause != Cause::Unrecorded).then_some(index)
}

/// Adds the causes of a gap to `parts`. `next` is the event that ends the gap.
fn explain(
    trace: &Trace,
    activities: &Activities,
    Interval { start, end }: Interval,
    next: &Event,
    parts: &mut Vec<CauseTime>,
) {
    if trace.issues.count(ImportIssue::SerialisedByCounters) > 0 {
        parts.push(CauseTime { cause: Cause::Profiler, time: end - start });
        return;
    }
    let Some(launch) = next.launch() else {
        parts.push(CauseTime { cause: Cause::Unknown, time: end - start });
        return;
    };
    let returned = launch.end(trace);
    if returned <= start {
        parts.push(CauseTime { cause: Cause::Queued, time: end - start });
        return;
    }
    let launched = returned.min(end);
    activities.split(launch.thread, Interval::new(start, launched), parts);
    let latency = (end - launched).min(LONGEST_LATENCY);
    parts.push(CauseTime { cause: Cause::Launch, time: latency });
    parts.push(CauseTime { cause: Cause::Queued, time: end - launched - latency });

    // A host that had not been blocked would have done this much of its work while the GPU was still busy.
    let mut head_start = activities.blocked_until(launch.thread, start);
    for index in 0..parts.len() {
        if matches!(parts[index].cause, Cause::Launch | Cause::Python) && head_start > 0 {
            let moved = parts[index].time.min(head_start);
            parts[index].time -= moved;
            head_start -= moved;
            parts.push(CauseTime { cause: Cause::Synchronisation, time: moved });
        }
    }
}

//! Graph replays of which the profiler recorded only some kernels, as it does for the later passes of a while node.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Activities;
use crate::analysis::copies::{self, Direction};
use crate::analysis::{Event, Launch};
use crate::cost::Lane;
use crate::trace::{CallKind, Interval, MICROSECOND, Nanos, TextId, Trace};

/// A GPU with work in its queue seldom pauses for this long, and a host seldom takes this long to see that it is done.
const HOLE: Nanos = 200 * MICROSECOND;
/// The pause that counts as missing work once a trace is known to lack some kernels of its graphs.
const SHORT_HOLE: Nanos = 20 * MICROSECOND;

/// The launches of graphs whose kernels the profiler recorded only in part.
#[derive(Default)]
pub struct PartialReplays(BTreeSet<Launch>);

/// What the replays of one graph have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Graph {
    first_kernel: TextId,
    events: u32,
}

#[derive(Default)]
struct Tally {
    replays: u32,
    suspects: u32,
}

impl PartialReplays {
    /// Finds them from the events on either side of each gap. A pause inside a replay is missing work. One beside it
    /// may be a hiccup of the driver, and counts only if half of that graph's replays have one.
    pub fn find<'a>(
        trace: &Trace,
        activities: &Activities,
        events: &[Event],
        gaps: impl Iterator<Item = (&'a Event, &'a Event)>,
    ) -> Self {
        let (mut partial, mut suspects) = (BTreeSet::new(), BTreeSet::new());
        for (before, after) in gaps {
            if let Some(replay) = replay_beside(trace, before, after, HOLE) {
                if before.launch() == after.launch() { &mut partial } else { &mut suspects }.insert(replay);
            } else if awaited_until(trace, activities, before, Some(after)).is_some() {
                suspects.extend(before.launch());
            }
        }
        if let Some(last) = events.iter().max_by_key(|event| event.end)
            && awaited_until(trace, activities, last, None).is_some()
        {
            suspects.extend(last.launch());
        }
        if partial.is_empty() {
            keep_recurring(&mut suspects, events);
        }
        partial.append(&mut suspects);
        Self(partial)
    }

    pub fn count(&self) -> u64 {
        self.0.len() as u64
    }

    /// The time until which missing graph kernels fill the gap between two events, if they do. Once graphs are known to
    /// lack kernels, shorter holes count too, as do those in work queued before the recording.
    pub fn fill_until(&self, trace: &Trace, activities: &Activities, before: &Event, after: &Event) -> Option<Nanos> {
        if self.0.is_empty() {
            return None;
        }
        let was_queued_earlier = after.launch().is_none() && after.start - before.end >= SHORT_HOLE;
        if was_queued_earlier || replay_beside(trace, before, after, SHORT_HOLE).is_some() {
            return Some(after.start);
        }
        awaited_until(trace, activities, before, Some(after))
    }
}

/// Keeps the suspects that are at least half of the replays of their graph.
fn keep_recurring(suspects: &mut BTreeSet<Launch>, events: &[Event]) {
    if suspects.is_empty() {
        return;
    }
    let mut graphs: FxHashMap<Launch, Graph> = FxHashMap::default();
    for event in events {
        if let Some(launch) = event.launch() {
            graphs.entry(launch).or_insert(Graph { first_kernel: event.name, events: 0 }).events += 1;
        }
    }
    let mut tallies: FxHashMap<Graph, Tally> = FxHashMap::default();
    for (launch, &graph) in &graphs {
        let tally = tallies.entry(graph).or_default();
        tally.replays += 1;
        tally.suspects += u32::from(suspects.contains(launch));
    }
    suspects.retain(|launch| {
        let tally = &tallies[&graphs[launch]];
        2 * tally.suspects >= tally.replays
    });
}

fn is_replay(trace: &Trace, launch: Launch) -> bool {
    CallKind::of(&trace.strings[launch.call(trace).name]) == CallKind::GraphLaunch
}

/// The graph replay beside a pause of at least `hole` in queued work.
fn replay_beside(trace: &Trace, before: &Event, after: &Event, hole: Nanos) -> Option<Launch> {
    if after.start - before.end < hole || after.start - after.launch()?.end(trace) < hole {
        return None;
    }
    [after.launch(), before.launch()].into_iter().flatten().find(|&launch| is_replay(trace, launch))
}

/// When the host stopped waiting for the replay whose last recorded event is `before`, if that was much later.
fn awaited_until(trace: &Trace, activities: &Activities, before: &Event, after: Option<&Event>) -> Option<Nanos> {
    let pause = Interval::new(before.end, after.map_or(Nanos::MAX, |after| after.start));
    let launch = before.launch().filter(|&launch| pause.end - HOLE >= pause.start && is_replay(trace, launch))?;
    // A read of the result waits for the graph without any synchronising call.
    if let Some(after) = after
        && after.lane == Lane::Copy
        && copies::direction(&trace.strings[after.name]) == Some(Direction::ToHost)
        && after.launch().is_some_and(|read| read.start(trace) <= pause.start)
    {
        return Some(pause.end);
    }
    let wait = activities.first_wait(launch.thread, pause)?;
    (wait.start < pause.start + HOLE && wait.length() >= HOLE).then_some(wait.end)
}

//! Steps from what repeats on the GPU: graph launches, or the sequence of kernels.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Source;
use super::division::{Division, period, usual_size};
use crate::analysis::{Event, Launch};
use crate::trace::{CallKind, GpuKind, TextId, TextMemo, Trace, hash_bytes};

/// The share of distinct kernels that may run only once, as set-up does, in a sequence that still repeats.
const SET_UP_SHARE: f64 = 0.1;
/// The share by which the number of events may differ between the repeats of a sequence.
const LENGTH_TOLERANCE: f64 = 0.05;
/// A pass through a model runs each of its kernels at least this often on average. One layer does not.
const MIN_RUNS_IN_A_PASS: usize = 3;

/// How often a kernel name occurs, and the index of its first event.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Occurrences {
    count: usize,
    first: usize,
}

/// One launch of a graph.
struct Replay {
    /// The index of its first event.
    first: usize,
    /// The sum of the hashes of its kernels' names, which tells one graph from another.
    graph: u64,
}

/// Starts a step at each graph launch, or at each round of launches if several graphs take turns.
pub fn by_graph_launches(trace: &Trace, events: &[Event]) -> Option<Division> {
    let replays = replays(trace, events);
    let graphs: Vec<u64> = replays.iter().map(|replay| replay.graph).collect();
    // The recording may have cut the first or the last replay short.
    let turns = period(&graphs).or_else(|| period(graphs.get(1..graphs.len().checked_sub(1)?)?)).unwrap_or(1);
    let anchors: Vec<usize> = replays.iter().step_by(turns).map(|replay| replay.first).collect();
    if anchors.len() < 2 {
        return None;
    }
    let length = usual_size(&anchors.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>());
    let firsts = moved_back(events, &anchors);
    let has_opening = 2 * firsts[0] >= length;
    // An opening may end with the kernels that a step ends with, and those stay in it.
    let firsts = if has_opening { [&[0], &anchors[..]].concat() } else { firsts };
    let division = Division { has_opening, ..Division::at_events(Source::Graphs, events, &firsts) };
    let recurs = division.recurring_share(events, division.later_steps()) >= 1.0 - SET_UP_SHARE;
    // Graphs for several batch sizes have other kernels, but each is still a whole pass.
    let are_passes = || firsts.len() > 2 && firsts[1..].windows(2).all(|pair| has_layers(&events[pair[0]..pair[1]]));
    let covers_most = 2 * length * anchors.len() > events.len();
    (covers_most && division.has_like_sizes() && (recurs || are_passes())).then_some(division)
}

fn replays(trace: &Trace, events: &[Event]) -> Vec<Replay> {
    let (mut kinds, mut hashes) = (TextMemo::new(&trace.strings), TextMemo::new(&trace.strings));
    let mut index_of: FxHashMap<Launch, usize> = FxHashMap::default();
    let mut replays = Vec::new();
    for (first, event) in events.iter().enumerate() {
        let Some(launch) = event.launch() else { continue };
        let call = trace.threads[launch.thread].calls.name[launch.row];
        if kinds.get(call, || CallKind::of(&trace.strings[call])) == CallKind::GraphLaunch {
            let index = *index_of.entry(launch).or_insert(replays.len());
            if index == replays.len() {
                replays.push(Replay { first, graph: 0 });
            }
            let hash = hashes.get(event.name, || hash_bytes(trace.strings[event.name].as_bytes()));
            replays[index].graph = replays[index].graph.wrapping_add(u64::from(hash));
        }
    }
    replays
}

/// Divides the events at a kernel that runs once in each step, if it recurs at regular distances.
pub fn by_kernel_sequence(events: &[Event]) -> Option<Division> {
    let anchors = indices_of(events, anchor_kernel(events)?);
    let length = anchors[1] - anchors[0];
    let is_regular = anchors.windows(2).all(|pair| is_about(pair[1] - pair[0], length));
    let covers_most = 2 * length * anchors.len() > events.len();
    (is_regular && covers_most).then(|| Division::at_events(Source::Repetition, events, &moved_back(events, &anchors)))
}

/// Finds passes through a model that repeat up to the last event, after an opening with other kernels. That is how one
/// prefill and its decodes look, and also a loop after a long set-up.
pub fn by_sequence_after_opening(events: &[Event]) -> Option<Division> {
    let anchors = indices_of(events, anchor_kernel(&events[events.len() / 3..])?);
    let [.., previous, last] = anchors[..] else { return None };
    let (length, to_end) = (last - previous, events.len() - last);
    if to_end > length && !is_about(to_end, length) {
        return None;
    }
    // Each pass ends as far after its anchor as the last one does, and there the next one starts.
    let regular = anchors.windows(2).rev().take_while(|pair| is_about(pair[1] - pair[0], length));
    let mut firsts: Vec<usize> = regular.map(|pair| pair[0] + to_end.min(length)).collect();
    let earliest = *firsts.last()?;
    if earliest >= length + length / 2 && is_repeated(&events[earliest - length..], length) {
        firsts.push(earliest - length);
    }
    firsts.push(0);
    firsts.reverse();
    let [.., before_last, last_first] = firsts[..] else { return None };
    let (earlier, last_pass) = (events.get(before_last..last_first)?, events.get(last_first..)?);
    // A kernel that only the end has is a model's head, and then what repeats is its layers.
    let ends_as_usual = kernels_in(last_pass).is_subset(&kernels_in(earlier));
    let covers_most = 2 * firsts[1] < events.len();
    let is_found = firsts.len() > 2 && ends_as_usual && covers_most && has_layers(last_pass);
    is_found.then(|| Division { has_opening: true, ..Division::at_events(Source::Repetition, events, &firsts) })
}

/// Finds a kernel that runs once in each step: the rarest, after those that may be set-up.
/// A model's layers repeat too, but its first and last kernels do not, so nearly every distinct kernel must recur.
fn anchor_kernel(events: &[Event]) -> Option<TextId> {
    let mut by_name: FxHashMap<TextId, Occurrences> = FxHashMap::default();
    for (index, event) in events.iter().enumerate() {
        by_name.entry(event.name).or_insert(Occurrences { count: 0, first: index }).count += 1;
    }
    let mut kernels: Vec<Occurrences> = by_name.into_values().collect();
    kernels.sort_unstable();
    let repeats = kernels.get((SET_UP_SHARE * kernels.len() as f64) as usize)?.count;
    if repeats < 2 {
        return None;
    }
    kernels.into_iter().find(|kernel| kernel.count == repeats).map(|kernel| events[kernel.first].name)
}

fn indices_of(events: &[Event], kernel: TextId) -> Vec<usize> {
    (0..events.len()).filter(|&index| events[index].name == kernel).collect()
}

/// The first event of each step. An anchor need not be that, so this moves back while the first two steps agree.
fn moved_back(events: &[Event], anchors: &[usize]) -> Vec<usize> {
    let agrees = |&back: &usize| events[anchors[0] - back].name == events[anchors[1] - back].name;
    let back = (1..=anchors[0].min(anchors[1] - anchors[0] - 1)).take_while(agrees).count();
    anchors.iter().map(|anchor| anchor - back).collect()
}

fn is_about(distance: usize, length: usize) -> bool {
    distance.abs_diff(length) as f64 <= LENGTH_TOLERANCE * length as f64
}

/// Whether nearly all of the first `length` events come again, in order, straight after them.
fn is_repeated(events: &[Event], length: usize) -> bool {
    let (first, rest) = events.split_at(length.min(events.len()));
    is_about(first.iter().zip(rest).filter(|(event, again)| event.name == again.name).count(), length)
}

fn kernels_in(events: &[Event]) -> FxHashSet<TextId> {
    events.iter().filter(|event| event.kind == GpuKind::Kernel).map(|event| event.name).collect()
}

fn has_layers(events: &[Event]) -> bool {
    events.len() >= MIN_RUNS_IN_A_PASS * kernels_in(events).len().max(1)
}

//! Finds the captured graph that a replay ran, without trying every graph.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::PositionInStep;
use super::captured::{CapturedGraph, Identity};
use crate::analysis::Event;
use crate::cost::Lane;
use crate::trace::{GpuKind, TextId, TextMemo, Trace};

/// Captured calls that a replay may lack, such as empty copies, as a share of the calls.
const MAX_SURPLUS: f64 = 0.25;

pub struct GraphIndex<'a> {
    trace: &'a Trace,
    /// Where several fit a replay, the first is taken.
    graphs: Vec<CapturedGraph>,
    /// The graphs of each batch size: all under `None`, and again under their positions.
    groups: FxHashMap<(Option<u64>, Option<PositionInStep>), Group>,
    /// Whether a kernel is ROCm's way to fill memory.
    fills: TextMemo<bool>,
}

#[derive(Default)]
struct Group {
    /// The first graph with each list of calls, and with or without names. Its copies never need to be tried.
    by_calls: FxHashMap<(bool, Vec<Identity>), usize>,
    /// Of those graphs, the ones that name their kernels, by each thing that they launch.
    holders: FxHashMap<Identity, Vec<usize>>,
}

impl<'a> GraphIndex<'a> {
    pub fn new(trace: &'a Trace, graphs: Vec<CapturedGraph>) -> Self {
        let mut groups: FxHashMap<_, Group> = FxHashMap::default();
        for (index, graph) in graphs.iter().enumerate() {
            for position in [None, Some(graph.position)] {
                groups.entry((graph.batch_size, position)).or_default().add(index, graph);
            }
        }
        Self { trace, graphs, groups, fills: TextMemo::new(&trace.strings) }
    }

    /// Returns the graph that ran these events, and the captured call of each.
    pub fn find<'e>(
        &mut self,
        batch_size: Option<u64>,
        position: Option<PositionInStep>,
        events: impl Iterator<Item = &'e Event> + Clone,
    ) -> Option<(&CapturedGraph, Vec<usize>)> {
        // Naming the events is the costly part, and is of no use when no graph has this batch size.
        self.groups.get(&(batch_size, None))?;
        let replayed: Vec<Identity> = events.clone().map(|event| self.identity(event)).collect();
        let is_one_stream = events.map(|event| event.stream).is_sorted_by(|a, b| a == b);
        // A step that was captured as one graph may replay it at any position.
        let positions = [position, position.and(Some(PositionInStep::ONLY))];
        let mut found = Vec::new();
        for group in positions.iter().filter_map(|&position| self.groups.get(&(batch_size, position))) {
            found.extend(group.find_by_name(&self.graphs, &replayed));
            found.extend(group.find_by_order(&replayed).filter(|_| is_one_stream));
        }
        found.into_iter().min_by_key(|&(graph, _)| graph).map(|(graph, calls)| (&self.graphs[graph], calls))
    }

    fn identity(&mut self, event: &Event) -> Identity {
        let mut is_fill =
            || self.fills.get(event.name, || self.trace.strings[event.name].contains("rocclr_fillBuffer"));
        match event.kind {
            _ if event.lane == Lane::Copy => Identity::Copy,
            GpuKind::Kernel if !is_fill() => Identity::Kernel(event.name),
            _ => Identity::Fill,
        }
    }
}

impl Group {
    fn add(&mut self, index: usize, graph: &CapturedGraph) {
        let Entry::Vacant(entry) = self.by_calls.entry((graph.names_kernels, graph.calls.clone())) else { return };
        entry.insert(index);
        for &call in graph.calls.iter().filter(|_| graph.names_kernels) {
            let holders = self.holders.entry(call).or_default();
            if holders.last() != Some(&index) {
                holders.push(index);
            }
        }
    }

    /// Tries only the graphs that hold the replay's rarest kernel.
    fn find_by_name(&self, graphs: &[CapturedGraph], replayed: &[Identity]) -> Option<(usize, Vec<usize>)> {
        let holders = replayed.iter().map(|event| self.holders.get(event).map_or(&[][..], Vec::as_slice));
        let fewest = holders.min_by_key(|holders| holders.len())?;
        fewest.iter().find_map(|&graph| Some((graph, pair(&graphs[graph].calls, replayed)?)))
    }

    /// CUDA's captures name no kernel, so such a graph must have the same kinds of work in the same order.
    fn find_by_order(&self, replayed: &[Identity]) -> Option<(usize, Vec<usize>)> {
        let unnamed = |&event| if let Identity::Kernel(_) = event { Identity::Kernel(TextId::EMPTY) } else { event };
        let &graph = self.by_calls.get(&(false, replayed.iter().map(unnamed).collect()))?;
        Some((graph, (0..replayed.len()).collect()))
    }
}

/// The captured call of each replayed event, or `None` if this is another graph.
fn pair(captured: &[Identity], replayed: &[Identity]) -> Option<Vec<usize>> {
    let surplus = captured.len().checked_sub(replayed.len())?;
    if surplus as f64 > MAX_SURPLUS * captured.len() as f64 {
        return None;
    }
    let (mut rest, mut next) = (captured.iter(), 0);
    let in_order = replayed.iter().map(|event| {
        next += rest.position(|call| call == event)? + 1;
        Some(next - 1)
    });
    if let Some(calls) = in_order.collect() {
        return Some(calls);
    }
    // Parallel branches run in another order, so pair the occurrences of each name.
    let mut occurrences: FxHashMap<Identity, VecDeque<usize>> = FxHashMap::default();
    for (call, &identity) in captured.iter().enumerate() {
        occurrences.entry(identity).or_default().push_back(call);
    }
    replayed.iter().map(|event| occurrences.get_mut(event)?.pop_front()).collect()
}

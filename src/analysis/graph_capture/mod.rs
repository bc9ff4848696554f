//! Gives replayed graph kernels their ops and shapes, from the trace taken while the graph was captured.

mod captured;
mod index;

use std::collections::BTreeSet;

use index::GraphIndex;
use rustc_hash::FxHashMap;

use super::serving::ServingSteps;
use super::tree::Tree;
use super::{Event, Launch};
use crate::trace::{CallKind, TextMemo, Trace};

/// How many graph replays there were, and how they were matched to captures.
#[derive(Default)]
pub struct CaptureMatches {
    pub replays: u64,
    /// Replays that were matched to a captured graph.
    pub matched: u64,
    /// Replays that were matched on order alone, because the capture does not name its kernels.
    pub unverified: u64,
    /// Replays that were matched to the capture of a larger batch.
    pub padded: u64,
    /// Indices into the trace's captures.
    pub captures_used: BTreeSet<usize>,
}

/// Which of a step's graph launches one is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PositionInStep {
    index: usize,
    launches: usize,
}

impl PositionInStep {
    const ONLY: Self = Self { index: 0, launches: 1 };
}

/// Matches each graph replay of a trace to a captured graph.
pub struct CaptureMatcher<'a> {
    trace: &'a Trace,
    steps: &'a ServingSteps,
    graphs: GraphIndex<'a>,
    /// The batch sizes that were captured.
    sizes: BTreeSet<u64>,
    kinds: TextMemo<CallKind>,
    /// The position of each graph launch that lies in a step.
    positions: FxHashMap<Launch, PositionInStep>,
    matches: CaptureMatches,
}

impl<'a> CaptureMatcher<'a> {
    pub fn new(trace: &'a Trace, steps: &'a ServingSteps) -> Self {
        let mut kinds = TextMemo::new(&trace.strings);
        let graphs = captured::graphs(trace, &mut kinds);
        let sizes = graphs.iter().filter_map(|graph| graph.batch_size).collect();
        let positions = if graphs.is_empty() { FxHashMap::default() } else { positions(trace, steps, &mut kinds) };
        let graphs = GraphIndex::new(trace, graphs);
        Self { trace, steps, graphs, sizes, kinds, positions, matches: CaptureMatches::default() }
    }

    /// If `launch`, the tree's last node, replays a captured graph, copies the graph's tree below it and moves the
    /// `launched` events on to the captured calls.
    pub fn attach_capture(&mut self, tree: &mut Tree, launch: Launch, launched: &[usize], events: &mut [Event]) {
        let trace = self.trace;
        let name = trace.threads[launch.thread].calls.name[launch.row];
        if self.kinds.get(name, || CallKind::of(&trace.strings[name])) != CallKind::GraphLaunch {
            return;
        }
        self.matches.replays += 1;
        let batch = self.steps.index_at(launch.start(trace)).map(|step| self.steps.list()[step].graph_size());
        let size = match batch {
            Some(batch) if !self.sizes.is_empty() => self.sizes.range(batch..).next().copied(),
            // Without a step there is no telling which size ran, unless only one was captured.
            None if self.sizes.len() > 1 => return,
            _ => self.sizes.first().copied(),
        };
        let replayed = launched.iter().map(|&event| &events[event]);
        let Some((graph, calls)) = self.graphs.find(size, self.positions.get(&launch).copied(), replayed) else {
            return;
        };
        let offset = tree.attach(&graph.tree);
        for (&event, call) in launched.iter().zip(calls) {
            events[event].set_node(Some(offset + graph.nodes[call]));
        }
        self.matches.matched += 1;
        self.matches.unverified += u64::from(!graph.names_kernels);
        self.matches.padded += u64::from(batch.zip(size).is_some_and(|(batch, size)| size > batch));
        self.matches.captures_used.insert(graph.capture);
    }

    pub fn finish(self) -> CaptureMatches {
        self.matches
    }
}

/// Finds the position of every graph launch that lies in a serving step.
fn positions(trace: &Trace, steps: &ServingSteps, kinds: &mut TextMemo<CallKind>) -> FxHashMap<Launch, PositionInStep> {
    let mut positions = FxHashMap::default();
    for (thread, host) in trace.threads.iter().enumerate() {
        let mut by_step: FxHashMap<usize, Vec<Launch>> = FxHashMap::default();
        for (row, call) in host.calls.iter().enumerate() {
            if kinds.get(call.name, || CallKind::of(&trace.strings[call.name])) == CallKind::GraphLaunch
                && let Some(step) = steps.index_at(call.start)
            {
                by_step.entry(step).or_default().push(Launch { thread, row });
            }
        }
        for launches in by_step.values() {
            for (index, &launch) in launches.iter().enumerate() {
                positions.insert(launch, PositionInStep { index, launches: launches.len() });
            }
        }
    }
    positions
}

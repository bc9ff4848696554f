//! Finds the CUDA graphs in capture traces.

use std::collections::{BTreeMap, VecDeque};

use super::PositionInStep;
use crate::analysis::tree::{NodeKind, Tree};
use crate::cost::Args;
use crate::trace::{CallKind, Capture, HostThread, Interval, Nanos, TextId, TextMemo, Trace};

/// One CUDA graph: the calls between a begin and an end of capture, under their ops.
pub struct CapturedGraph {
    /// An index into the trace's captures.
    pub capture: usize,
    pub batch_size: Option<u64>,
    /// Its place among the graphs that one step of this batch size replays.
    pub position: PositionInStep,
    pub tree: Tree,
    /// What each call launches, and its node in the tree.
    pub calls: Vec<Identity>,
    pub nodes: Vec<usize>,
    pub names_kernels: bool,
}

/// What must agree between a captured call and a replayed event.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Identity {
    Copy,
    Fill,
    Kernel(TextId),
}

/// What a graph was captured for. The graphs of one step share it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct CaptureLabel<'t> {
    batch_size: Option<u64>,
    mode: &'t str,
}

/// The graphs of all the trace's captures, step by step.
pub fn graphs(trace: &Trace, kinds: &mut TextMemo<CallKind>) -> Vec<CapturedGraph> {
    let mut graphs = Vec::new();
    for (index, capture) in trace.captures.iter().enumerate() {
        for (label, sequence) in graphs_by_label(trace, capture, kinds) {
            let batch_size = label.batch_size.or_else(|| commonest_leading_dimension(trace, &sequence));
            let launches = sequence.len();
            for (place, graph) in sequence.into_iter().enumerate() {
                let position = PositionInStep { index: place, launches };
                graphs.push(CapturedGraph { capture: index, batch_size, position, ..graph });
            }
        }
    }
    graphs
}

/// Finds the graphs of one capture trace, and groups them by the step that replays them.
fn graphs_by_label<'t>(
    trace: &'t Trace,
    capture: &Capture,
    kinds: &mut TextMemo<CallKind>,
) -> BTreeMap<CaptureLabel<'t>, Vec<CapturedGraph>> {
    let mut by_label: BTreeMap<CaptureLabel, Vec<CapturedGraph>> = BTreeMap::new();
    for thread in capture.threads.clone() {
        let host = &trace.threads[thread];
        let mut labels = Labels::of(trace, host);
        // The call that began the capture under way, and the launches since.
        let mut begun_at = None;
        let mut launches = Vec::new();
        for (row, call) in host.calls.iter().enumerate() {
            let kind = kinds.get(call.name, || CallKind::of(&trace.strings[call.name]));
            let is_launch = kind.is_copy() || matches!(kind, CallKind::KernelLaunch | CallKind::Fill);
            if kind == CallKind::BeginCapture {
                begun_at = Some(row);
                launches.clear();
            } else if is_launch && begun_at.is_some() {
                launches.push((row, kind));
            } else if kind == CallKind::EndCapture
                && let Some(begin) = begun_at.take()
                && !launches.is_empty()
            {
                let unlabelled = CaptureLabel { batch_size: capture.batch_size, mode: "" };
                let label = labels.at(host.calls.start[begin]).unwrap_or(unlabelled);
                by_label.entry(label).or_default().push(captured_graph(trace, thread, begin, &launches));
            }
        }
    }
    by_label
}

/// Builds a graph, as if it were the only one, from the launches `rows` of the capture that starts at the call `begin`.
fn captured_graph(trace: &Trace, thread: usize, begin: usize, rows: &[(usize, CallKind)]) -> CapturedGraph {
    let host = &trace.threads[thread];
    let (mut tree, mut nodes) = (Tree::default(), Vec::new());
    tree.sweep(trace, thread, host.calls.end[begin], rows.iter().map(|&(row, _)| row), |tree, _| {
        nodes.push(tree.nodes.len() - 1);
    });
    let identity = |&(row, kind): &(usize, CallKind)| match kind {
        CallKind::KernelLaunch => Identity::Kernel(host.calls.kernel[row]),
        CallKind::Fill => Identity::Fill,
        _ => Identity::Copy,
    };
    CapturedGraph {
        capture: 0,
        batch_size: None,
        position: PositionInStep::ONLY,
        tree,
        calls: rows.iter().map(identity).collect(),
        nodes,
        names_kernels: rows.iter().any(|&(row, _)| host.calls.kernel[row] != TextId::EMPTY),
    }
}

/// A thread's `capture_<batch>_<mode>` annotations, by start.
struct Labels<'t>(VecDeque<(Interval, CaptureLabel<'t>)>);

impl<'t> Labels<'t> {
    fn of(trace: &'t Trace, host: &HostThread) -> Self {
        let labels = host.annotations.iter().filter_map(|span| {
            let (size, mode) = trace.strings[span.name].strip_prefix("capture_")?.split_once('_')?;
            Some((Interval::new(span.start, span.end), CaptureLabel { batch_size: Some(size.parse().ok()?), mode }))
        });
        Self(labels.collect())
    }

    /// The outermost label around a time. Times must be asked for in order.
    fn at(&mut self, time: Nanos) -> Option<CaptureLabel<'t>> {
        while self.0.pop_front_if(|(span, _)| span.end < time).is_some() {}
        self.0.front().filter(|(span, _)| span.start <= time).map(|&(_, label)| label)
    }
}

/// Guesses the batch size of unlabelled graphs: the most common first dimension of their ops' first arguments.
fn commonest_leading_dimension(trace: &Trace, sequence: &[CapturedGraph]) -> Option<u64> {
    let mut counts: BTreeMap<u64, usize> = BTreeMap::new();
    let nodes = sequence.iter().flat_map(|graph| graph.tree.nodes.iter());
    for node in nodes.filter(|node| node.kind == NodeKind::Op) {
        let dims = &trace.strings[trace.shapes.get(node.op(trace).shape).dims];
        if let Some(&size) = Args::parse(dims, "", "", "").slots().first().and_then(|slot| slot.dims.first()) {
            *counts.entry(size).or_default() += 1;
        }
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(size, _)| size)
}

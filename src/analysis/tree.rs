//! The host tree: the frames and ops around each launch. Spans that launch nothing never become nodes.

use std::cmp::Reverse;
use std::ops::Range;

use super::optional_index::OptionalIndex;
use super::{Event, Launch};
use crate::trace::{Column, MICROSECOND, Nanos, Op, TextId, Trace};

/// What a node of the tree is. The order, outermost first, settles the nesting of spans with the same times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeKind {
    Frame,
    Op,
    Launch,
}

/// A Python frame, an op or a runtime call.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub name: TextId,
    parent: OptionalIndex,
    /// The first node that is not a descendant.
    pub after: usize,
    pub thread: usize,
    /// Its row in the thread's table of frames, ops or calls.
    pub row: usize,
}

impl Node {
    #[inline(always)]
    pub fn parent(&self) -> Option<usize> {
        self.parent.get()
    }

    pub fn op(&self, trace: &Trace) -> Op {
        trace.threads[self.thread].ops.get(self.row)
    }
}

/// The host's call tree, for all threads. Nodes are in preorder, so a subtree is a range and a parent comes before its
/// children.
#[derive(Default)]
pub struct Tree {
    pub nodes: Column<Node>,
}

/// A span that the sweep is inside.
struct OpenSpan {
    kind: NodeKind,
    row: usize,
    end: Nanos,
}

/// A GPU event with its launch.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Link {
    launch: Launch,
    event: usize,
}

/// The times of a span, which sort it after the spans around it: by start, and then longest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SpanOrder {
    start: Nanos,
    end: Reverse<Nanos>,
}

impl SpanOrder {
    const NONE_LEFT: Self = Self::new(Nanos::MAX, 0);

    const fn new(start: Nanos, end: Nanos) -> Self {
        Self { start, end: Reverse(end) }
    }
}

impl Tree {
    /// Builds the tree over the launches of `events`, and gives each event its node.
    /// `on_launch` gets each launch and the indices of its events while its node is the last, and may add below it.
    pub fn grow(
        trace: &Trace,
        events: &mut [Event],
        mut on_launch: impl FnMut(&mut Self, Launch, &[usize], &mut [Event]),
    ) -> Self {
        let mut links = Vec::with_capacity(events.len());
        for (index, event) in events.iter().enumerate() {
            if let Some(launch) = event.launch() {
                links.push(Link { launch, event: index });
            }
        }
        if !links.is_sorted() {
            links.sort();
        }
        let mut tree = Self::default();
        let mut launched = Vec::new();
        for of_thread in links.chunk_by(|a, b| a.launch.thread == b.launch.thread) {
            let by_launch: Column<&[Link]> = of_thread.chunk_by(|a, b| a.launch == b.launch).collect();
            let rows = by_launch.iter().map(|links| links[0].launch.row);
            tree.sweep(trace, of_thread[0].launch.thread, Nanos::MIN, rows, |tree, position| {
                launched.clear();
                for link in by_launch[position] {
                    events[link.event].set_node(Some(tree.nodes.len() - 1));
                    launched.push(link.event);
                }
                on_launch(tree, by_launch[position][0].launch, &launched, events);
            });
        }
        tree
    }

    /// Adds the calls in `rows`, under those of the thread's spans that start at `from` or later.
    /// `on_launch` is told each call's position in `rows` while its node is the last, and may add below it.
    pub fn sweep(
        &mut self,
        trace: &Trace,
        thread: usize,
        from: Nanos,
        rows: impl Iterator<Item = usize>,
        mut on_launch: impl FnMut(&mut Self, usize),
    ) {
        let host = &trace.threads[thread];
        let mut frame = host.frames.start.partition_point(|start| start < from);
        let mut op = host.ops.start.partition_point(|start| start < from);
        let mut stack: Vec<OpenSpan> = Vec::new();
        // The nodes made so far for the bottom of the stack.
        let mut path: Vec<usize> = Vec::new();
        for (position, row) in rows.enumerate() {
            let call = SpanOrder::new(host.calls.start[row], host.calls.end[row]);
            loop {
                let (frames, ops) = (&host.frames, &host.ops);
                let next_frame = if frame < frames.len() {
                    SpanOrder::new(frames.start[frame], frames.end[frame])
                } else {
                    SpanOrder::NONE_LEFT
                };
                let next_op =
                    if op < ops.len() { SpanOrder::new(ops.start[op], ops.end[op]) } else { SpanOrder::NONE_LEFT };
                let (span, kind, cursor) = if next_frame <= next_op {
                    (next_frame, NodeKind::Frame, &mut frame)
                } else {
                    (next_op, NodeKind::Op, &mut op)
                };
                if span > call {
                    break;
                }
                let end = self.enter(&mut stack, &mut path, span);
                stack.push(OpenSpan { kind, row: *cursor, end });
                *cursor += 1;
            }
            self.enter(&mut stack, &mut path, call);
            for open in &stack[path.len()..] {
                let names = if open.kind == NodeKind::Frame { &host.frames.name } else { &host.ops.name };
                path.push(self.push(open.kind, names[open.row], path.last().copied(), thread, open.row));
            }
            let node = self.push(NodeKind::Launch, host.calls.name[row], path.last().copied(), thread, row);
            on_launch(self, position);
            self.close(node);
        }
        for node in path {
            self.close(node);
        }
    }

    /// Leaves every open span that does not hold this one. Returns its end, clamped to its parent's.
    fn enter(&mut self, stack: &mut Vec<OpenSpan>, path: &mut Vec<usize>, span: SpanOrder) -> Nanos {
        let SpanOrder { start, end: Reverse(end) } = span;
        while let Some(top) = stack.last() {
            // Rounded times can make a span overlap the end of its sibling by a little.
            let is_sibling = end > top.end && top.end - start < MICROSECOND;
            if start < top.end && !is_sibling {
                return end.min(top.end);
            }
            stack.pop();
            if path.len() > stack.len()
                && let Some(node) = path.pop()
            {
                self.close(node);
            }
        }
        end
    }

    fn push(&mut self, kind: NodeKind, name: TextId, parent: Option<usize>, thread: usize, row: usize) -> usize {
        self.nodes.push(Node {
            kind,
            name,
            parent: OptionalIndex::new(parent),
            after: self.nodes.len() + 1,
            thread,
            row,
        });
        self.nodes.len() - 1
    }

    fn close(&mut self, node: usize) {
        self.nodes[node].after = self.nodes.len();
    }

    /// Copies `branch` under the last node. Returns the number to add to its node indices.
    pub fn attach(&mut self, branch: &Tree) -> usize {
        let offset = self.nodes.len();
        self.nodes.extend(branch.nodes.iter().map(|node| Node {
            parent: OptionalIndex::new(Some(node.parent().map_or(offset - 1, |parent| parent + offset))),
            after: node.after + offset,
            ..node
        }));
        offset
    }

    pub fn subtree(&self, node: usize) -> Range<usize> {
        node..self.nodes[node].after
    }

    /// The node itself, then its parent, and so on.
    pub fn ancestry(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent())
    }

    /// For each node, the nearest of itself and its ancestors that `matches`.
    pub fn nearest(&self, mut matches: impl FnMut(&Node) -> bool) -> Nearest {
        let first = self.nodes.iter().position(|node| matches(&node)).unwrap_or(self.nodes.len());
        let mut nearest = Nearest { first, ancestors: Vec::with_capacity(self.nodes.len() - first) };
        for (index, node) in self.nodes.iter().enumerate().skip(first) {
            let found = if matches(&node) { Some(index) } else { node.parent().and_then(|parent| nearest.to(parent)) };
            nearest.ancestors.push(OptionalIndex::new(found));
        }
        nearest
    }
}

/// For each node, the nearest ancestor that passed some test. It takes four bytes a node from the first match on, so a
/// kind of span that the trace lacks costs nothing.
pub struct Nearest {
    first: usize,
    ancestors: Vec<OptionalIndex>,
}

impl Nearest {
    /// The nearest match among a node and its ancestors.
    pub fn to(&self, node: usize) -> Option<usize> {
        self.ancestors[node.checked_sub(self.first)?].get()
    }

    pub fn is_empty(&self) -> bool {
        self.ancestors.is_empty()
    }
}

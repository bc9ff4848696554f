//! Chooses the op that owns each GPU event.

use std::num::NonZeroU32;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Event;
use super::intervals::UnionLength;
use super::tree::{Nearest, NodeKind, Tree};
use crate::cost::{self, Args, Category, Lane, Model, Ownership, Stage};
use crate::trace::{Nanos, Op, RecordId, Shape, TextId, TextMemo, Trace};

/// How many modelled ops may lie between an op and the one of the same name inside it. It keeps odd input linear.
const MAX_OPS_BETWEEN: usize = 8;

/// One call of an op, or one GPU event that no op owns.
#[derive(Clone, Debug)]
pub struct OpCall {
    /// The owning op. For an event on its own, its launch if it has one.
    pub node: Option<usize>,
    pub owner: Owner,
    /// Its events, as a range of the list that [`assign`] returns.
    pub events: Range<usize>,
    /// The time during which any of its events ran.
    pub time: Nanos,
    /// The index of its op signature.
    pub row: usize,
}

impl OpCall {
    /// The op whose arguments describe it.
    pub(super) fn costed_op(&self, tree: &Tree) -> Option<OpId> {
        match self.owner {
            Owner::Op { .. } => {
                let node = &tree.nodes[self.node?];
                Some(OpId { thread: node.thread, row: node.row })
            }
            Owner::BackwardOf(forward) => Some(forward),
            Owner::Synthetic { .. } => None,
        }
    }
}

/// For each event, whether it has neither an op with shapes nor work that the profiler recorded.
pub fn lacking_shapes(
    trace: &Trace,
    tree: &Tree,
    events: &[Event],
    calls: &[OpCall],
    call_events: &[usize],
) -> Vec<bool> {
    let mut lacking = vec![false; events.len()];
    for call in calls {
        if call.costed_op(tree).is_none_or(|id| trace.shapes.get(id.op(trace).shape).dims == TextId::EMPTY) {
            for &event in &call_events[call.events.clone()] {
                lacking[event] = !trace.recorded.contains_key(&events[event].name);
            }
        }
    }
    lacking
}

/// What owns the events of a call, which decides how they are costed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    Op {
        /// Set when the op's model splits its kernels.
        stage: Option<Stage>,
    },
    /// A backward op, which is costed on the arguments of this forward op.
    BackwardOf(OpId),
    /// No op owns the event. The nearest op above it, if any, only lends its name.
    Synthetic { op: Option<usize> },
}

/// An op, as its thread and its row in that thread's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OpId {
    pub thread: usize,
    pub row: usize,
}

impl OpId {
    pub fn op(self, trace: &Trace) -> Op {
        trace.threads[self.thread].ops.get(self.row)
    }
}

/// The op that owns the events below a node.
#[derive(Clone, Copy)]
struct Claim {
    op: usize,
    /// Whether a modelled op further down may still take its own events.
    open: bool,
}

/// Groups the events into calls. Returns the calls, and the list of events that their ranges point into.
pub fn assign(trace: &Trace, tree: &Tree, events: &[Event]) -> (Vec<OpCall>, Vec<usize>) {
    let mut models = Models {
        trace,
        memo: TextMemo::new(&trace.strings),
        categories: TextMemo::new(&trace.strings),
        forward_ops: None,
    };
    let nearest_op = tree.nearest(|node| node.kind == NodeKind::Op);
    let (claims, forwards) = claim(tree, events, &nearest_op, &mut models);
    let owner_of = |event: &Event| claims[event.node()?].map(|claim| claim.op);

    let mut order: Vec<usize> = (0..events.len()).collect();
    order.retain(|&event| events[event].lane != Lane::Communication);
    // The sort is stable, so events that share a launch, or have none, stay in time order.
    order.sort_by_key(|&event| {
        let node = events[event].node();
        (owner_of(&events[event]).or(node).unwrap_or(usize::MAX), node)
    });

    let (mut calls, mut listed) = (Vec::with_capacity(order.len()), Vec::with_capacity(order.len()));
    let mut add = |node: Option<usize>, owner: Owner, owned: &[usize]| {
        let range = listed.len()..listed.len() + owned.len();
        listed.extend(owned.iter().copied());
        calls.push(OpCall { node, owner, events: range, time: union_time(events, owned), row: 0 });
    };
    let same_owner = |&a: &usize, &b: &usize| owner_of(&events[a]).is_some_and(|op| Some(op) == owner_of(&events[b]));
    for owned in order.chunk_by(same_owner) {
        let first = &events[owned[0]];
        let Some(op) = owner_of(first) else {
            add(first.node(), Owner::Synthetic { op: first.node().and_then(|node| nearest_op.to(node)) }, owned);
            continue;
        };
        if let Some(split) = models.of(tree.nodes[op].name).and_then(|model| model.stages) {
            let names: Vec<&str> = owned.iter().map(|&event| &trace.strings[events[event].name]).collect();
            for (stage, owned) in by_stage(owned, &split(&names)) {
                add(Some(op), Owner::Op { stage }, &owned);
            }
        } else if let Some(&forward) = forwards.get(&op) {
            add(Some(op), Owner::BackwardOf(forward), owned);
        } else {
            add(Some(op), Owner::Op { stage: None }, owned);
        }
    }
    calls.shrink_to_fit();
    (calls, listed)
}

/// What the subtree of a node holds.
#[derive(Clone, Copy, Default)]
struct Below {
    /// Any GPU event.
    work: bool,
    /// A modelled op, other than the node itself, with a GPU event.
    modelled: bool,
    /// Such an op for a GEMM or for attention.
    matrix: bool,
    communication: bool,
    /// A launch with no other op between it and the node.
    own_launch: bool,
}

/// Walks up the tree, and finds what lies below each node.
fn below_each_node(tree: &Tree, events: &[Event], nearest_op: &Nearest, models: &mut Models) -> Vec<Below> {
    let mut below = vec![Below::default(); tree.nodes.len()];
    for event in events {
        let Some(node) = event.node() else { continue };
        below[node].work = true;
        below[node].communication |= event.lane == Lane::Communication;
        if let Some(op) = nearest_op.to(node) {
            below[op].own_launch = true;
        }
    }
    for index in (0..tree.nodes.len()).rev() {
        let (node, child) = (tree.nodes[index], below[index]);
        if child.work
            && let Some(parent) = node.parent()
        {
            let category = if node.kind == NodeKind::Op { models.category(node.name) } else { None };
            below[parent].work = true;
            below[parent].modelled |= child.modelled || category.is_some();
            below[parent].matrix |= child.matrix || category.is_some_and(is_matrix);
            below[parent].communication |= child.communication;
        }
    }
    below
}

fn is_matrix(category: Category) -> bool {
    matches!(category, Category::Gemm | Category::GroupedGemmFwd | Category::SdpaFwd | Category::SdpaBwd)
}

/// Finds the modelled ops that were dispatched again with other tensors, as autocast and DTensor do. Their arguments
/// are what the program asked for, and those of the op of the same name inside are what ran.
fn redispatched(tree: &Tree, below: &[Below], models: &mut Models) -> FxHashSet<usize> {
    let trace = models.trace;
    let args = |shape: RecordId<Shape>| {
        let (shape, strings) = (trace.shapes.get(shape), &trace.strings);
        Args::parse(&strings[shape.dims], &strings[shape.types], "", "")
    };
    let mut differ: FxHashMap<[RecordId<Shape>; 2], bool> = FxHashMap::default();
    let mut found = FxHashSet::default();
    // The modelled ops around the current node, outermost first.
    let mut around: Vec<usize> = Vec::new();
    for (index, node) in tree.nodes.iter().enumerate() {
        if node.kind != NodeKind::Op || !below[index].work {
            continue;
        }
        let Some(category) = models.category(node.name) else { continue };
        while around.last().is_some_and(|&outer| tree.nodes[outer].after <= index) {
            around.pop();
        }
        let mut superseded = false;
        for &outer in around.iter().rev().take(MAX_OPS_BETWEEN) {
            let outer_node = tree.nodes[outer];
            if below[outer].own_launch {
                break;
            }
            if !superseded && outer_node.name == node.name {
                let shapes = [outer_node.op(trace).shape, node.op(trace).shape];
                superseded =
                    *differ.entry(shapes).or_insert_with(|| args(shapes[0]).differ_in_tensors(&args(shapes[1])));
            }
            // `aten::layer_norm` has the same wrong shapes as the `aten::native_layer_norm` that it calls.
            if superseded && models.category(outer_node.name) == Some(category) {
                found.insert(outer);
            } else if superseded {
                break;
            }
        }
        if below[index].modelled {
            around.push(index);
        }
    }
    found
}

/// Walks down the tree, and gives each node its claim by the rules of `docs/architecture.md`.
/// Also returns the forward op of each backward op that it matched.
fn claim(
    tree: &Tree,
    events: &[Event],
    nearest_op: &Nearest,
    models: &mut Models,
) -> (Vec<Option<Claim>>, FxHashMap<usize, OpId>) {
    let below = below_each_node(tree, events, nearest_op, models);
    let redispatched = redispatched(tree, &below, models);
    let mut claims: Vec<Option<Claim>> = Vec::with_capacity(tree.nodes.len());
    let mut forwards = FxHashMap::default();
    for (op, node) in tree.nodes.iter().enumerate() {
        let inherited = node.parent().and_then(|parent| claims[parent]);
        let is_free = node.kind == NodeKind::Op && inherited.is_none_or(|claim| claim.open);
        claims.push(if !is_free {
            inherited
        } else if let Some(model) = models.of(node.name) {
            let gives_way = (model.ownership == Ownership::Wrapper && below[op].matrix) || redispatched.contains(&op);
            if gives_way { inherited } else { Some(Claim { op, open: model.ownership == Ownership::Direct }) }
        } else if inherited.is_some() || below[op].matrix || (below[op].modelled && !below[op].own_launch) {
            inherited
        } else if let Some(forward) = models.forward_of(node.op(models.trace)) {
            forwards.insert(op, forward);
            Some(Claim { op, open: below[op].modelled })
        } else if below[op].own_launch && !below[op].modelled && !below[op].communication {
            Some(Claim { op, open: false })
        } else {
            None
        });
    }
    (claims, forwards)
}

/// An op that has a backward formula.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ForwardOp {
    start: Nanos,
    id: OpId,
}

/// Looks up cost models, each name once.
struct Models<'a> {
    trace: &'a Trace,
    memo: TextMemo<Option<&'static Model>>,
    categories: TextMemo<Option<Category>>,
    /// Ops that have a backward formula, by sequence number, in time order.
    forward_ops: Option<FxHashMap<NonZeroU32, Vec<ForwardOp>>>,
}

impl Models<'_> {
    fn of(&mut self, name: TextId) -> Option<&'static Model> {
        self.memo.get(name, || cost::model(&self.trace.strings[name]))
    }

    /// The category of an op that has a model.
    fn category(&mut self, name: TextId) -> Option<Category> {
        self.categories.get(name, || cost::modelled_category(&self.trace.strings[name]))
    }

    /// Finds the forward op of a backward op: the latest before it with the same sequence number.
    fn forward_of(&mut self, backward: Op) -> Option<OpId> {
        let sequence = backward.sequence?;
        let name = &self.trace.strings[backward.name];
        if !name.contains("Backward") || name.starts_with("autograd::") {
            return None;
        }
        if self.forward_ops.is_none() {
            self.forward_ops = Some(self.index_forward_ops());
        }
        let forwards = self.forward_ops.as_ref()?.get(&sequence)?;
        let earlier = &forwards[..forwards.partition_point(|forward| forward.start < backward.start)];
        earlier.last().map(|forward| forward.id)
    }

    fn index_forward_ops(&mut self) -> FxHashMap<NonZeroU32, Vec<ForwardOp>> {
        let mut index: FxHashMap<NonZeroU32, Vec<_>> = FxHashMap::default();
        for (thread, host) in self.trace.threads.iter().enumerate() {
            for (row, op) in host.ops.iter().enumerate() {
                if let Some(sequence) = op.sequence
                    && self.of(op.name).is_some_and(|model| model.backward.is_some())
                {
                    index.entry(sequence).or_default().push(ForwardOp { start: op.start, id: OpId { thread, row } });
                }
            }
        }
        for forwards in index.values_mut() {
            forwards.sort_unstable();
        }
        index
    }
}

/// Groups the events of one op by their stage, in order of first appearance.
fn by_stage(owned: &[usize], stages: &[Option<Stage>]) -> Vec<(Option<Stage>, Vec<usize>)> {
    let mut groups: Vec<(Option<Stage>, Vec<usize>)> = Vec::new();
    for (position, &event) in owned.iter().enumerate() {
        let stage = stages.get(position).copied().flatten();
        match groups.iter_mut().find(|(of_group, _)| *of_group == stage) {
            Some((_, group)) => group.push(event),
            None => groups.push((stage, vec![event])),
        }
    }
    groups
}

/// The time during which any of these events ran.
pub(super) fn union_time(events: &[Event], owned: &[usize]) -> Nanos {
    if let [only] = owned {
        return events[*only].duration();
    }
    let mut by_start = owned.to_vec();
    by_start.sort_unstable();
    let mut coverage = UnionLength::default();
    by_start.into_iter().map(|event| coverage.add(events[event].interval())).sum()
}

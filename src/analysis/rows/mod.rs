//! Merges calls with the same arguments into rows, and costs each row once.

mod inferred;
mod recorded;
mod signature;

use std::cmp::Reverse;

pub use inferred::join_helpers;
use rustc_hash::FxHashMap;
pub use signature::OpSignature;
use signature::{HelperKind, Totals};

use super::attribution::{OpCall, OpId, Owner};
use super::inference::Works;
use super::origin::{self, Origins};
use super::serving::ServingSteps;
use super::tree::Tree;
use super::{Analysis, Event, copies};
use crate::cost::{self, Args, Category, Cost, Invocation, KernelType, Lane, ServingStep, Stage};
use crate::report::KernelPath;
use crate::trace::{CallKind, Gpu, Nanos, RecordId, Shape, TextId, TextMemo, Trace};

/// How far a model may look for related ops. Far above any real op, it keeps odd input linear.
const MAX_OPS_SEARCHED: usize = 2000;

/// The parts of the analysis that rows are made from.
pub struct Context<'a> {
    pub trace: &'a Trace,
    pub gpu: &'a Gpu,
    pub tree: &'a Tree,
    pub origins: &'a Origins,
    pub events: &'a [Event],
    pub serving: &'a ServingSteps,
    pub works: &'a Works,
    /// The analysis of the whole window, if `events` are clipped to a range of it.
    pub whole: Option<&'a Analysis>,
}

/// What calls must have in common to share a row.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RowKey {
    /// The op; for a synthetic row, the op or launch above it.
    name: TextId,
    stage: Option<Stage>,
    /// The kernel's name, for a synthetic row.
    kernel: Option<TextId>,
    shape: RecordId<Shape>,
    thread: Option<usize>,
    category: Category,
    transfer: bool,
    step: Option<ServingStep>,
    /// Tells apart calls with equal arguments but different work: windowed attention, or indexing by a mask.
    variant: Variant,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variant {
    None,
    Kernel(TextId),
    View(RecordId<Shape>),
}

/// Merges calls into rows. Returns the rows, longest total time first, and points each call at its row.
pub fn merge(context: &Context, calls: &mut [OpCall], call_events: &[usize]) -> Vec<OpSignature> {
    let mut names = NameFacts::new(context.trace);
    let mut by_key: FxHashMap<RowKey, usize> = FxHashMap::default();
    let mut rows: Vec<OpSignature> = Vec::new();
    let mut events: Vec<&Event> = Vec::new();
    // The rows that are split from each row by their inferred work.
    let mut by_works: FxHashMap<usize, FxHashMap<Vec<u32>, usize>> = FxHashMap::default();
    let mut works = Vec::new();

    for call in calls.iter_mut() {
        events.clear();
        events.extend(call_events[call.events.clone()].iter().map(|&event| &context.events[event]));
        let unclipped = context.unclipped(call, &events);
        let described: Vec<&Event> = unclipped.iter().flat_map(|call| &call.events).collect();
        let described = if described.is_empty() { &events } else { &described };
        let longest = described.iter().copied().min_by_key(|event| Reverse(event.duration())).unwrap_or(events[0]);
        let key = context.key(call, longest, &mut names);
        call.row = *by_key.entry(key).or_insert_with(|| {
            rows.push(context.row(key, call, described, longest));
            rows.len() - 1
        });
        if !context.works.is_empty() && inferred::is_wanted(&rows[call.row]) {
            inferred::list_works(described, context.works, &mut works);
            if !works.is_empty() {
                let split = by_works.entry(call.row).or_default();
                call.row = split.get(&works).copied().unwrap_or_else(|| {
                    let mut row = context.row(key, call, described, longest);
                    inferred::apply(&mut row, &works, context.works);
                    rows.push(row);
                    split.insert(works.clone(), rows.len() - 1);
                    rows.len() - 1
                });
            }
        }

        let totals = &mut rows[call.row].totals;
        totals.add_call(call.time, unclipped.as_ref().map_or(call.time, |call| call.time));
        totals.events += events.len() as u64;
        for event in events.iter().filter(|event| event.lane == Lane::Compute) {
            totals.add_compute(event.duration(), names.helper_kind(event.name));
        }
    }
    sort_by_time(rows, calls)
}

/// Sorts the rows that have calls, longest first, and points the calls at their new indices.
fn sort_by_time(rows: Vec<OpSignature>, calls: &mut [OpCall]) -> Vec<OpSignature> {
    let mut numbered: Vec<(usize, OpSignature)> = rows.into_iter().enumerate().collect();
    let mut new_index = vec![0; numbered.len()];
    numbered.retain(|(_, row)| row.totals.calls > 0);
    numbered.sort_by_key(|(_, row)| Reverse(row.totals.time));
    for (new, &(old, _)) in numbered.iter().enumerate() {
        new_index[old] = new;
    }
    for call in calls {
        call.row = new_index[call.row];
    }
    numbered.into_iter().map(|(_, row)| row).collect()
}

/// What names say, worked out once for each.
struct NameFacts<'a> {
    trace: &'a Trace,
    /// The category of each op, stage and longest kernel.
    categories: FxHashMap<(Option<TextId>, Option<Stage>, TextId), Category>,
    transfers: TextMemo<bool>,
    indexing: TextMemo<bool>,
    helpers: TextMemo<HelperKind>,
}

impl<'a> NameFacts<'a> {
    fn new(trace: &'a Trace) -> Self {
        let (transfers, helpers) = (TextMemo::new(&trace.strings), TextMemo::new(&trace.strings));
        Self { trace, categories: FxHashMap::default(), transfers, indexing: TextMemo::new(&trace.strings), helpers }
    }

    fn category(&mut self, op: Option<TextId>, stage: Option<Stage>, kernel: TextId) -> Category {
        let strings = &self.trace.strings;
        let look_up = || cost::category(op.map(|op| &strings[op]), stage, &strings[kernel]);
        *self.categories.entry((op, stage, kernel)).or_insert_with(look_up)
    }

    fn crosses_host(&mut self, copy: TextId) -> bool {
        self.transfers.get(copy, || copies::crosses_host(&self.trace.strings[copy]))
    }

    fn is_indexing(&mut self, op: TextId) -> bool {
        self.indexing.get(op, || self.trace.strings[op].contains("index"))
    }

    fn helper_kind(&mut self, kernel: TextId) -> HelperKind {
        self.helpers.get(kernel, || {
            let name = &self.trace.strings[kernel];
            if cost::is_layout_change(name) {
                HelperKind::LayoutChange
            } else if cost::kernel_type(name) == KernelType::KvCacheStore {
                HelperKind::KvCacheWrite
            } else {
                HelperKind::None
            }
        })
    }
}

/// A call as it ran, beyond the edges of a range too.
struct UnclippedCall {
    events: Vec<Event>,
    time: Nanos,
}

impl Context<'_> {
    /// The whole of a call of which a range holds only a part: its work was done in all of its time.
    fn unclipped(&self, call: &OpCall, inside: &[&Event]) -> Option<UnclippedCall> {
        let whole = self.whole?;
        // The nodes of the whole window's tree mean nothing in this one.
        let adopt = |event: &Event| {
            let mut event = event.detached();
            event.set_node(inside[0].node());
            event
        };
        let is_alone = |call: &OpCall| matches!(call.owner, Owner::Synthetic { .. });
        if is_alone(call) && !whole.unclipped_call(inside[0]).is_some_and(is_alone) {
            let event = whole.unclipped(inside[0]).filter(|event| event.duration() > call.time)?;
            return Some(UnclippedCall { events: vec![adopt(event)], time: event.duration() });
        }
        let full = whole.unclipped_call(inside[0]).filter(|full| full.time > call.time)?;
        Some(UnclippedCall { events: whole.events_of(full).map(adopt).collect(), time: full.time })
    }

    /// The key of a call whose longest event is `longest`.
    fn key(&self, call: &OpCall, longest: &Event, names: &mut NameFacts) -> RowKey {
        let Self { trace, tree, .. } = *self;
        let (stage, named_by) = match call.owner {
            Owner::Op { stage } => (stage, call.node),
            Owner::BackwardOf(_) => (None, call.node),
            Owner::Synthetic { op } => (None, op.or(call.node)),
        };
        let costed = call.costed_op(self.tree).map(|id| (id, id.op(trace)));
        let category = names.category(costed.map(|(_, op)| op.name), stage, longest.name);
        let mut key = RowKey {
            name: named_by.map_or(TextId::EMPTY, |node| tree.nodes[node].name),
            stage,
            kernel: None,
            shape: RecordId::default(),
            thread: call.node.map(|node| tree.nodes[node].thread),
            category: if matches!(call.owner, Owner::BackwardOf(_)) { category.backward() } else { category },
            transfer: longest.lane == Lane::Copy && names.crosses_host(longest.name),
            step: None,
            variant: Variant::None,
        };
        let Some((id, op)) = costed else { return RowKey { kernel: Some(longest.name), ..key } };
        key.shape = op.shape;
        if category == Category::InferenceAttention {
            key.variant = Variant::Kernel(longest.name);
            key.step = longest.launch().and_then(|launch| self.serving.at(launch.start(trace)));
        } else if names.is_indexing(op.name) {
            key.variant = self.inner_view(id);
        }
        key
    }

    /// Finds the view inside an indexing op, which is the only record of the size of its result.
    fn inner_view(&self, OpId { thread, row }: OpId) -> Variant {
        let ops = &self.trace.threads[thread].ops;
        let inner = (row + 1..ops.len()).take(MAX_OPS_SEARCHED).take_while(|&inner| ops.start[inner] < ops.end[row]);
        let views = inner.filter(|&inner| &self.trace.strings[ops.name[inner]] == "aten::as_strided");
        views.last().map_or(Variant::None, |view| Variant::View(ops.shape[view]))
    }

    fn args(&self, shape: RecordId<Shape>) -> Args {
        let (shape, strings) = (self.trace.shapes.get(shape), &self.trace.strings);
        Args::parse(&strings[shape.dims], &strings[shape.types], &strings[shape.strides], &strings[shape.values])
    }

    /// Starts a row from its first call.
    fn row(&self, key: RowKey, call: &OpCall, events: &[&Event], longest: &Event) -> OpSignature {
        let Self { trace, tree, .. } = *self;
        let owner = &trace.strings[key.name];
        let kernel = &trace.strings[longest.name];
        let args = self.args(key.shape);
        let vendor = trace.device_record(self.gpu).and_then(|record| record.vendor);
        let library = cost::library(if key.kernel.is_some() { "" } else { owner }, kernel, vendor);
        let origin = call.node.map(|node| self.origins.describe(trace, tree, node)).unwrap_or_default();
        let below =
            call.node.zip(longest.node()).and_then(|(op, end)| origin::implementing_frame(trace, tree, op, end));
        let kernel_path = match (below.or(origin.source.as_deref()), library) {
            (Some(frame), _) => KernelPath::Source(frame.to_owned()),
            _ if !origin.outer_modules.is_empty() => KernelPath::Source(origin.outer_modules.join(" > ")),
            (None, Some(library)) => KernelPath::Vendor(library.to_owned()),
            (None, None) => KernelPath::Unknown,
        };
        let row = OpSignature {
            name: match (key.kernel, key.stage) {
                (Some(_), _) if owner.is_empty() => format!("{kernel} (Synthetic Op)"),
                (Some(_), _) => format!("{owner}->{kernel} (Synthetic Op)"),
                (None, Some(stage)) => format!("{owner} [{}]", stage.name()),
                (None, None) => owner.to_owned(),
            },
            category: key.category,
            shape: key.shape,
            cost: match (self.cost(key, call, &args, events), trace.shapes.get(key.shape)) {
                (modelled, Shape { bytes: 0, .. }) => modelled,
                (modelled, shape) => {
                    cost::with_recorded_work(modelled, owner, &args, shape.bytes as f64, shape.flops as f64)
                }
            },
            inferred: None,
            args,
            synthetic: key.kernel.is_some(),
            replayed: longest
                .node()
                .is_some_and(|node| CallKind::of(&trace.strings[tree.nodes[node].name]) == CallKind::GraphLaunch),
            transfer: key.transfer,
            step: key.step,
            origin,
            kernel_path,
            library,
            kernels: events.iter().map(|event| event.name).collect(),
            longest_kernel: longest.name,
            geometry: longest.geometry(trace, self.gpu),
            totals: Totals::default(),
        };
        match trace.recorded.get(&longest.name) {
            Some(&op) => recorded::describe(row, op, self.args(op.shape), trace, vendor),
            None => row,
        }
    }

    /// Applies the op's cost model to a call.
    fn cost(&self, key: RowKey, call: &OpCall, args: &Args, events: &[&Event]) -> Option<Cost> {
        let id = call.costed_op(self.tree)?;
        let (OpId { thread, row }, op) = (id, id.op(self.trace));
        let (strings, ops) = (&self.trace.strings, &self.trace.threads[thread].ops);
        let model = cost::model(&strings[op.name])?;
        let formula = if matches!(call.owner, Owner::BackwardOf(..)) { model.backward? } else { model.cost };

        let mut by_time = events.to_vec();
        by_time.sort_by_key(|event| Reverse(event.duration()));
        let kernels: Vec<&str> = by_time.iter().map(|event| &strings[event.name]).collect();
        let after = || ops.start.partition_point(|start| start < op.end);
        let inner_ops = || {
            let inner = (row + 1..after()).take(MAX_OPS_SEARCHED).map(|inner| ops.get(inner));
            inner.map(|inner| (strings[inner.name].to_owned(), self.args(inner.shape))).collect()
        };
        let latest_op = |name: &str| {
            let mut earlier = (0..after()).rev().take(MAX_OPS_SEARCHED);
            earlier.find(|&other| &strings[ops.name[other]] == name).map(|other| self.args(ops.shape[other]))
        };
        let RowKey { step, stage, .. } = key;
        let name = &strings[op.name];
        formula(&Invocation {
            name,
            args,
            kernels: &kernels,
            step,
            inner_ops: &inner_ops,
            latest_op: &latest_op,
            stage,
        })
        .filter(|cost| cost.flops.is_finite() && cost.bytes.is_none_or(f64::is_finite))
    }
}

//! Where to look for fusion: modules, functions, spelled-out attention, and chains of neighbours on a stream.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::plan::{self, Flow, Plan};
use crate::analysis::tree::NodeKind;
use crate::analysis::{Analysis, OpSignature, origin};
use crate::cost;
use crate::trace::{TextId, TextMemo, Trace};

/// The most kernels that a candidate may span.
pub const MAX_KERNELS: usize = 15;
/// The endings of the names of classes that only hold other modules.
const PURE_CONTAINERS: [&str; 9] =
    ["Sequential", "ModuleList", "Layer", "Block", "Bottleneck", "Encoder", "Decoder", "Model", "Output"];

/// What holds the calls of a candidate together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Module,
    /// A Python function, or an op made of other ops.
    Function,
    /// Neighbours on a stream. The name is that of the module around the first, if any.
    Neighbours,
}

/// A sequence of ops that might be fused, with all its occurrences under the same name. Their shapes may differ.
pub struct Candidate {
    pub scope: Scope,
    pub name: String,
    pub instances: Vec<Instance>,
}

/// One occurrence of a candidate: its first call, and the index of its plan.
#[derive(Clone, Copy, Debug)]
pub struct Instance {
    pub first_call: usize,
    pub plan: usize,
}

/// Everything in a trace that might be fused.
#[derive(Default)]
pub struct Candidates {
    pub list: Vec<Candidate>,
    pub plans: Vec<Plan>,
}

/// The plan for a sequence of rows.
#[derive(Clone, Copy)]
struct PlanId {
    /// The index into [`Candidates::plans`].
    plan: usize,
    /// A number for the sequence of op names, which is the same for rows that differ only in shape.
    op_sequence: usize,
}

/// A module, function or op, with the calls inside it.
struct Container {
    calls: Range<usize>,
    scope: Scope,
    name: TextId,
}

struct Finder<'a> {
    trace: &'a Trace,
    analysis: &'a Analysis,
    found: Candidates,
    /// For each row, whether it has a fused or generated kernel, which rules out any sequence with it.
    already_fused: Vec<bool>,
    /// The plan of each sequence of rows that was tried.
    plans: FxHashMap<Vec<usize>, Option<PlanId>>,
    op_sequences: FxHashMap<Vec<&'a str>, usize>,
    /// The index of the candidate for each scope, name and op sequence.
    candidates: FxHashMap<(Scope, &'a str, usize), usize>,
}

impl Candidates {
    pub fn find(trace: &Trace, analysis: &Analysis) -> Self {
        let is_fused = |row: &OpSignature| {
            let mut kernels = row.kernels.iter().map(|&kernel| &trace.strings[kernel]);
            kernels.any(|kernel| cost::is_already_fused(kernel) || kernel.starts_with("triton_"))
        };
        let mut finder = Finder {
            trace,
            analysis,
            found: Self::default(),
            already_fused: analysis.rows.iter().map(is_fused).collect(),
            plans: FxHashMap::default(),
            op_sequences: FxHashMap::default(),
            candidates: FxHashMap::default(),
        };
        let attention = finder.add_attention();
        finder.add_containers(&attention);
        finder.add_chains();
        finder.found
    }
}

impl<'a> Finder<'a> {
    fn row(&self, call: usize) -> &'a OpSignature {
        &self.analysis.rows[self.analysis.calls[call].row]
    }

    /// Adds each GEMM, softmax and GEMM that spell out attention. Returns the calls of their softmaxes, in order.
    fn add_attention(&mut self) -> Vec<usize> {
        let count = self.analysis.calls.len();
        let mut softmaxes = Vec::new();
        for softmax in 0..count {
            if !plan::is_forward_softmax(self.row(softmax)) {
                continue;
            }
            let first = (0..softmax).rev().take(MAX_KERNELS).find(|&call| plan::is_matrix(self.row(call)));
            let last = (softmax..count).take(MAX_KERNELS).find(|&call| plan::is_matrix(self.row(call)));
            let Some((first, last)) = first.zip(last) else { continue };
            if plan::is_attention(&(first..=last).map(|call| self.row(call)).collect::<Vec<_>>()) {
                let module = self.module_around(first, last);
                self.add(if module.is_empty() { Scope::Neighbours } else { Scope::Module }, module, first..last + 1);
                softmaxes.push(softmax);
            }
        }
        softmaxes
    }

    /// Lists the modules, functions and ops that hold a few calls, outermost first.
    fn containers(&self) -> Vec<Container> {
        let (strings, Analysis { tree, calls, .. }) = (&self.trace.strings, self.analysis);
        // Calls are in the order of their nodes, so those of a subtree are a range.
        let mut calls_before = vec![0; tree.nodes.len() + 1];
        for node in calls.iter().filter_map(|call| call.node) {
            calls_before[node + 1] += 1;
        }
        for node in 1..calls_before.len() {
            calls_before[node] += calls_before[node - 1];
        }

        let mut scopes = TextMemo::new(strings);
        let mut containers = Vec::new();
        for (index, node) in tree.nodes.iter().enumerate() {
            let calls = calls_before[index]..calls_before[node.after];
            let scope = scopes.get(node.name, || match node.kind {
                NodeKind::Frame if origin::is_module(&strings[node.name]) => Some(Scope::Module),
                NodeKind::Frame if !origin::is_source(&strings[node.name]) => None,
                NodeKind::Launch => None,
                _ => Some(Scope::Function),
            });
            if let Some(scope) = scope
                && (2..=MAX_KERNELS).contains(&calls.len())
            {
                containers.push(Container { calls, scope, name: node.name });
            }
        }
        containers
    }

    /// Adds each module or function as a candidate, unless it holds one of the `softmaxes` of unfused attention.
    fn add_containers(&mut self, softmaxes: &[usize]) {
        for nested in self.containers().chunk_by(|a, b| a.calls == b.calls) {
            // Of the wrappers round the same calls, the innermost module names them best.
            let Some(innermost) = nested.iter().rev().min_by_key(|container| container.scope) else { continue };
            let (range, scope, name) = (innermost.calls.clone(), innermost.scope, &self.trace.strings[innermost.name]);
            let name = match scope {
                Scope::Module => origin::class_name(name),
                _ => origin::function_name(name).unwrap_or(name),
            };
            let next_softmax = softmaxes.get(softmaxes.partition_point(|&softmax| softmax < range.start));
            let holds_attention = next_softmax.is_some_and(|softmax| range.contains(softmax));
            if !holds_attention && !PURE_CONTAINERS.iter().any(|ending| name.ends_with(ending)) {
                self.add(scope, name, range);
            }
        }
    }

    /// Adds each chain of memory-bound ops that feed one another, with the GEMM or convolution before it if they fit
    /// its epilogue.
    fn add_chains(&mut self) {
        let count = self.analysis.calls.len();
        let mut first = 0;
        while first < count {
            if !plan::is_streaming(self.row(first)) {
                first += 1;
                continue;
            }
            let mut flow = Flow::default();
            let mut end = first;
            while end < count.min(first + MAX_KERNELS) && plan::is_streaming(self.row(end)) {
                if end > first && !(self.follows(end) && flow.feeds(self.row(end))) {
                    break;
                }
                flow.add(end, self.row(end));
                end += 1;
            }
            let has_producer = first > 0 && plan::can_take_epilogue(self.row(first - 1)) && self.follows(first);
            let is_epilogue = has_producer
                && self.plan(first - 1..end).is_some_and(|id| self.found.plans[id.plan].runs[0].producer.is_some());
            let start = if is_epilogue { first - 1 } else { first };
            self.add(Scope::Neighbours, self.module_around(start, end - 1), start..end);
            first = end;
        }
    }

    /// Whether a call comes from the same thread as the one before, and runs on the same stream.
    fn follows(&self, call: usize) -> bool {
        let thread_and_stream = |call: usize| {
            let event = self.analysis.events_of(&self.analysis.calls[call]).next()?;
            Some((event.launch()?.thread, event.stream))
        };
        thread_and_stream(call) == thread_and_stream(call - 1)
    }

    /// The class of the innermost module that holds both calls.
    fn module_around(&self, first: usize, last: usize) -> &'a str {
        let Analysis { tree, calls, origins, .. } = self.analysis;
        let innermost = calls[first].node.and_then(|node| origins.module(node));
        std::iter::successors(innermost, |&module| origins.module(tree.nodes[module].parent()?))
            .find(|&module| calls[last].node.is_some_and(|node| tree.subtree(module).contains(&node)))
            .map_or("", |module| origin::class_name(&self.trace.strings[tree.nodes[module].name]))
    }

    fn add(&mut self, scope: Scope, name: &'a str, calls: Range<usize>) {
        let kernels: usize = self.analysis.calls[calls.clone()].iter().map(|call| call.events.len()).sum();
        if calls.len() < 2 || kernels > MAX_KERNELS {
            return;
        }
        let Some(PlanId { plan, op_sequence }) = self.plan(calls.clone()) else { return };
        let key = (scope, if scope == Scope::Neighbours { "" } else { name }, op_sequence);
        let list = &mut self.found.list;
        let candidate = *self.candidates.entry(key).or_insert_with(|| {
            list.push(Candidate { scope, name: name.to_owned(), instances: Vec::new() });
            list.len() - 1
        });
        list[candidate].instances.push(Instance { first_call: calls.start, plan });
    }

    /// The plan for these calls, if anything among them can be fused.
    fn plan(&mut self, calls: Range<usize>) -> Option<PlanId> {
        let rows: Vec<usize> = self.analysis.calls[calls].iter().map(|call| call.row).collect();
        if let Some(&known) = self.plans.get(&rows) {
            return known;
        }
        let id = self.new_plan(&rows);
        self.plans.insert(rows, id);
        id
    }

    fn new_plan(&mut self, rows: &[usize]) -> Option<PlanId> {
        if rows.iter().any(|&row| self.already_fused[row]) {
            return None;
        }
        let rows: Vec<&'a OpSignature> = rows.iter().map(|&row| &self.analysis.rows[row]).collect();
        self.found.plans.push(Plan::of(&rows)?);
        let next = self.op_sequences.len();
        let op_sequence = *self.op_sequences.entry(rows.iter().map(|row| row.name.as_str()).collect()).or_insert(next);
        Some(PlanId { plan: self.found.plans.len() - 1, op_sequence })
    }
}

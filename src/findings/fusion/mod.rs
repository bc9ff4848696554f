//! Fusion findings: sequences of kernels that pass their intermediate tensors through memory.

mod requirements;
mod rules;

pub use rules::rule;

use super::{Context, phrases};
use crate::analysis::fusion::{Instance, Opportunity, Pattern, Plan, RunKind, Scope};
use crate::analysis::{Event, OpCall, OpSignature};
use crate::cost::{self, Tensor};
use crate::report::{Bound, Finding, FusedKernel, FusionEvidence, Handoff, Impact};
use crate::text::{self, bytes, code, counted, duration, percentage};
use crate::trace::{Nanos, millis};

/// How many ops a title lists when no module or function names the sequence.
const OPS_IN_TITLE: usize = 3;

/// A typical instance of the sequence, which the finding describes.
pub fn example(context: &Context, opportunity: &Opportunity) -> Instance {
    let time = |instance: &Instance| instance.calls(context.analysis).iter().map(|call| call.time).sum::<Nanos>();
    let mut by_time: Vec<Instance> = opportunity.instances.clone();
    by_time.sort_by_key(time);
    // The middle one of those with the longest one's shapes, since the longest itself may be an outlier.
    let plan = by_time[by_time.len() - 1].plan;
    by_time.retain(|instance| instance.plan == plan);
    by_time[by_time.len() / 2]
}

pub fn rule_of(context: &Context, opportunity: &Opportunity) -> rules::Rule {
    rule(context.analysis.fusion.plans[example(context, opportunity).plan].pattern)
}

/// Where in the program the instance is: `` in `RMSNorm` (`model.py(8): forward`)``.
pub fn location(context: &Context, opportunity: &Opportunity, instance: Instance) -> String {
    let Context { trace, analysis, .. } = *context;
    let last = analysis.fusion.plans[instance.plan].members().last().unwrap_or(0);
    let node = instance.calls(analysis)[last].node;
    let mut origin = node.map(|node| analysis.origins.describe(trace, &analysis.tree, node)).unwrap_or_default();
    if !opportunity.candidate.name.is_empty() {
        origin.module = Some(opportunity.candidate.name.clone());
    }
    phrases::location(&origin)
}

pub fn finding(context: &Context, opportunity: &Opportunity) -> Finding<FusionEvidence> {
    let analysis = context.analysis;
    let instance = example(context, opportunity);
    let plan = &analysis.fusion.plans[instance.plan];
    let rule = rule(plan.pattern);
    let location = location(context, opportunity, instance);
    let ops = distinct_ops(plan, &instance.rows(analysis));
    let evidence = evidence(context, opportunity, instance);
    let op_time: Nanos = opportunity.members(analysis).map(|call| analysis.calls[call].time).sum();
    let name = &opportunity.candidate.name;
    let (title, action) = if name.is_empty() {
        (format!("{}: {}", rule.title, ops[..ops.len().min(OPS_IN_TITLE)].join(", ")), format!("{}.", rule.action))
    } else {
        let (initial, rest) = rule.action.split_at(1);
        (format!("{} in {}", rule.title, code(name)), format!("In {}, {}{rest}.", code(name), initial.to_lowercase()))
    };
    let inferred = opportunity
        .members(context.analysis)
        .find_map(|call| context.analysis.rows[context.analysis.calls[call].row].inferred.as_ref());
    let inferred = inferred
        .map(|label| format!(" The tensors are inferred from {}.", phrases::inferred_from(context.analysis, label)));
    Finding {
        rule: rule.id.to_owned(),
        title,
        impact: Some(Impact::of_gap(opportunity.saving_percent)),
        insight: format!(
            "{}{location} pass {} through memory; over {}, {} take{} {}.",
            counted(evidence.kernels.len() as u64, "kernel"),
            largest_intermediate(plan),
            counted(evidence.instances, "instance"),
            text::listed(&ops),
            if ops.len() == 1 { "s" } else { "" },
            duration(op_time as f64),
        ),
        action,
        identification: identification(plan.pattern, opportunity.candidate.scope, &location)
            + &inferred.unwrap_or_default(),
        reasoning: format!(
            "The kernels take {} in all, {} of total time. Fusing removes {} of memory traffic and up to {} of that \
             time.",
            duration(opportunity.time as f64),
            percentage(opportunity.time_percent),
            bytes(opportunity.bytes_saved),
            duration(opportunity.saving),
        ),
        resolution: resolution(plan.runs[0].kind).to_owned(),
        evidence,
    }
}

/// The names of the ops that would be fused, each once and marked as code.
fn distinct_ops(plan: &Plan, rows: &[&OpSignature]) -> Vec<String> {
    let mut names = Vec::new();
    for op in plan.members() {
        let name = code(rows[op].op_name());
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// A phrase for the largest tensor that passes between the ops.
fn largest_intermediate(plan: &Plan) -> String {
    // A concatenation knows only the width of its elements, so of equal tensors one with a named type is shown.
    let weight = |tensor: &&Tensor| (tensor.bytes as u64, !tensor.dtype.ends_with("-bit"));
    match plan.handoffs.iter().map(|handoff| &handoff.tensor).rev().max_by_key(weight) {
        Some(tensor) => format!("a {tensor} tensor ({})", bytes(tensor.bytes)),
        None => "its intermediates".to_owned(),
    }
}

fn identification(pattern: Pattern, scope: Scope, location: &str) -> String {
    let how_found = match scope {
        _ if pattern == Pattern::Attention => {
            format!("A softmax{location} sits between two GEMMs that share its tensor.")
        }
        Scope::Neighbours => {
            format!("These ops{location} run back to back on one stream, each reading the last one's result.")
        }
        Scope::Module | Scope::Function => format!("Every call{location} launches this same sequence of ops."),
    };
    format!("{how_found} Each result is matched to its consumer by size, since a trace does not identify tensors.")
}

fn resolution(kind: RunKind) -> &'static str {
    match kind {
        RunKind::Attention => {
            "A fused kernel works on one tile of scores at a time, so the score matrix never reaches memory."
        }
        RunKind::Epilogue => "The producer applies the pointwise work to each result while it is still in a register.",
        RunKind::Streaming => "One kernel reads the inputs once and keeps every intermediate in registers.",
    }
}

fn evidence(context: &Context, opportunity: &Opportunity, instance: Instance) -> FusionEvidence {
    let analysis = context.analysis;
    let plan = &analysis.fusion.plans[instance.plan];
    let rows = instance.rows(analysis);
    let has_matrix = plan.runs.iter().any(|run| run.producer.is_some());
    let signals = PatternSignals { name_fits: opportunity.name_signal, kernels_fit: opportunity.composition_signal };
    let handoffs = plan.handoffs.iter().map(|handoff| Handoff {
        producer: rows[handoff.producer].op_name().to_owned(),
        consumer: rows[handoff.consumer].op_name().to_owned(),
        tensor: handoff.tensor.to_string(),
        bytes: handoff.tensor.bytes,
    });
    FusionEvidence {
        confidence: opportunity.confidence(),
        confidence_reason: signals.reason().unwrap_or("only adjacency and tensor sizes suggest it").to_owned(),
        time_ms: millis(opportunity.time),
        saving_ms: opportunity.saving / 1e6,
        bytes_saved: opportunity.bytes_saved,
        instances: opportunity.instances.len() as u64,
        kernels: instance.calls(analysis).iter().flat_map(|call| kernels_of(context, call)).collect(),
        bound: if has_matrix { Bound::Compute } else { Bound::Memory },
        fusion_type: if has_matrix { "matrix_compute" } else { "memory_bound" }.to_owned(),
        handoffs: handoffs.collect(),
        synchronisation: requirements::synchronisation(plan, &rows),
        resources: requirements::resources(plan, &rows),
    }
}

/// The two signs that a sequence of ops is a known pattern.
#[derive(Clone, Copy)]
pub struct PatternSignals {
    pub name_fits: bool,
    pub kernels_fit: bool,
}

impl PatternSignals {
    /// The reason for a finding's confidence, as a clause. `None` if neither sign is there.
    pub fn reason(self) -> Option<&'static str> {
        match (self.name_fits, self.kernels_fit) {
            (true, true) => Some("its name and its kernels both fit a known pattern"),
            (true, false) => Some("its name fits a known pattern, but its kernels alone would not"),
            (false, true) => Some("its kernels fit a known pattern, but no name confirms it"),
            (false, false) => None,
        }
    }
}

/// The kernels that one op call launched.
pub fn kernels_of(context: &Context, call: &OpCall) -> Vec<FusedKernel> {
    let Context { trace, analysis, .. } = *context;
    let row = &analysis.rows[call.row];
    let kernel = |event: &Event| FusedKernel {
        name: trace.strings[event.name].to_owned(),
        operation: row.op_name().to_owned(),
        kind: cost::kernel_type(&trace.strings[event.name]).name().to_owned(),
        duration_us: event.duration() as f64 / 1e3,
        modelled: row.cost.as_ref().is_some_and(|cost| cost.bytes.is_some()),
    };
    analysis.events_of(call).map(kernel).collect()
}

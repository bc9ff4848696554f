//! Chooses the experiment for each finding and each fix, and says which work in the trace it times.

use std::cmp::Reverse;

use super::experiments::{Experiment, Handoff, OpSpec, Transfer};
use super::inputs::Inputs;
use super::plan::{Fix, Plan};
use crate::analysis::OpSignature;
use crate::analysis::copies::Direction;
use crate::analysis::fusion::{Instance, Opportunity};
use crate::findings::compute::DiagnosedOps;
use crate::findings::system::{Remedy, Transfers};
use crate::findings::{Context, ExperimentKind, Feasibility, fusion};
use crate::report::{Finding, FindingRef, Findings, Tier};

/// Enough ops to show what a graph saves.
const SAMPLED_OPS: usize = 12;
/// Only the largest findings on single kernels get an experiment.
const MAX_KERNEL_TRIALS: usize = 5;

/// An experiment, with the claim that it tests.
#[derive(Clone)]
pub struct Trial {
    pub finding: Option<FindingRef>,
    pub title: String,
    /// The most that the claim is worth, as a percentage of total time.
    pub percent: f64,
    pub feasibility: Feasibility,
    pub experiment: Experiment,
    pub target: Target,
}

/// The work in the trace to which an experiment's speed-up applies.
#[derive(Clone)]
pub enum Target {
    /// Every call of the op signature at this index of the analysis's rows.
    Row(usize),
    /// These op calls, in ascending order.
    Calls(Vec<usize>),
    /// The experiment tests the mechanism, not a time in the trace.
    Mechanism,
}

/// The trial of every finding. A stored result is matched by its experiment's id, so these must not change.
pub fn of_findings(inputs: &Inputs, findings: &Findings) -> Vec<Trial> {
    let context = inputs.context;
    let mut trials = Vec::new();
    for (index, flagged) in inputs.diagnoses.system.iter().enumerate() {
        trials.push(Trial {
            finding: Some(FindingRef { tier: Tier::System, rank: index + 1 }),
            title: flagged.finding.title.clone(),
            percent: flagged.finding.evidence.percent_of_total,
            feasibility: flagged.feasibility,
            experiment: of_remedy(context, Some(flagged.remedy), flagged.feasibility.experiment),
            target: Target::Mechanism,
        });
    }
    for (index, (opportunity, finding)) in inputs.diagnoses.fusion.iter().zip(&findings.fusion).enumerate() {
        trials.push(of_fusion(context, index + 1, opportunity, finding));
    }
    for (index, diagnosed) in inputs.diagnoses.compute.iter().enumerate() {
        trials.push(of_compute(context, index + 1, diagnosed));
    }
    for diagnosed in inputs.diagnoses.kernels.iter().take(MAX_KERNEL_TRIALS) {
        let finding = &diagnosed.finding;
        let saving = finding.time_ms.unwrap_or(0.0) * 1e6 * finding.best_gain_percent / 100.0;
        trials.push(Trial {
            finding: None,
            title: finding.title.clone(),
            percent: context.analysis.share(saving as i64),
            feasibility: diagnosed.feasibility,
            // The counters need only the kernel's name, and settle every one of these rules.
            experiment: Experiment {
                kernel: finding.kernel.clone(),
                ..on_rows(context, ExperimentKind::Counters, &[])
            },
            target: Target::Mechanism,
        });
    }
    trials
}

/// The trials that test a fix. There is at least one, and the first is the fix's own.
pub fn of_fix(fix: &Fix, plan: &Plan, findings: &[FindingRef], of_findings: &[Trial], inputs: &Inputs) -> Vec<Trial> {
    let (context, kind) = (inputs.context, fix.feasibility.experiment);
    let tests_fix = |trial: &&Trial| {
        trial.experiment.kind == kind
            && trial.finding.is_some_and(|finding| findings.contains(&finding))
            && trial.experiment.check().is_ok()
    };
    let mut trials: Vec<Trial> = of_findings.iter().filter(tests_fix).cloned().collect();
    trials.sort_by(|a, b| b.percent.total_cmp(&a.percent));
    if trials.is_empty() {
        let (experiment, target) = match plan.lead_row {
            Some(row) => (on_rows(context, kind, &[&context.analysis.rows[row]]), Target::Row(row)),
            None => (of_remedy(context, fix.remedy, kind), Target::Mechanism),
        };
        let (title, feasibility) = (plan.title.clone(), fix.feasibility);
        trials.push(Trial { finding: None, title, percent: 0.0, feasibility, experiment, target });
    }
    trials
}

fn of_remedy(context: &Context, remedy: Option<Remedy>, kind: ExperimentKind) -> Experiment {
    match kind {
        ExperimentKind::Transfer => {
            let to_host = remedy == Some(Remedy::SynchroniseLess);
            let copies = Transfers::of(context, if to_host { Direction::ToHost } else { Direction::ToDevice });
            let transfer = copies.bytes.map(|bytes| Transfer { to_host, bytes: bytes as u64, copies: copies.copies });
            Experiment { transfer, ..on_rows(context, kind, &[]) }
        }
        ExperimentKind::LaunchOverhead => {
            let mut rows: Vec<&OpSignature> =
                context.analysis.rows.iter().filter(|row| row.has_shapes() && !row.transfer).collect();
            rows.sort_by_key(|row| Reverse(row.totals.calls));
            let can_rebuild = |row: &&OpSignature| on_rows(context, kind, &[row]).check().is_ok();
            let sample: Vec<&OpSignature> =
                rows.into_iter().take(4 * SAMPLED_OPS).filter(can_rebuild).take(SAMPLED_OPS).collect();
            on_rows(context, kind, &sample)
        }
        _ => on_rows(context, kind, &[]),
    }
}

fn of_fusion<Evidence>(
    context: &Context,
    rank: usize,
    opportunity: &Opportunity,
    finding: &Finding<Evidence>,
) -> Trial {
    let analysis = context.analysis;
    let example = fusion::example(context, opportunity);
    let plan = &analysis.fusion.plans[example.plan];
    let feasibility = fusion::rule(plan.pattern).feasibility;
    let handoffs = plan.handoffs.iter().map(|each| Handoff { producer: each.producer, consumer: each.consumer });
    let calls_of = |instance: &Instance| instance.first_call..instance.first_call + instance.calls(analysis).len();
    let mut calls: Vec<usize> = opportunity.instances.iter().flat_map(calls_of).collect();
    calls.sort_unstable();
    Trial {
        finding: Some(FindingRef { tier: Tier::Fusion, rank }),
        title: finding.title.clone(),
        percent: opportunity.saving_percent,
        feasibility,
        experiment: Experiment {
            handoffs: handoffs.collect(),
            fused: Some(plan.pattern),
            ..on_rows(context, feasibility.experiment, &example.rows(analysis))
        },
        target: Target::Calls(calls),
    }
}

/// The experiment that the rule asks for. If the op cannot be rebuilt, counters serve instead: they need only the
/// kernel's name.
fn of_compute(context: &Context, rank: usize, diagnosed: &DiagnosedOps) -> Trial {
    let (row, feasibility) = (&context.analysis.rows[diagnosed.lead], diagnosed.rule.feasibility);
    let choices = [feasibility.experiment, ExperimentKind::Counters].map(|kind| on_rows(context, kind, &[row]));
    let experiment = choices.iter().find(|choice| choice.check().is_ok()).unwrap_or(&choices[0]).clone();
    let is_mechanism = experiment.kind == ExperimentKind::LaunchOverhead;
    Trial {
        finding: Some(FindingRef { tier: Tier::Compute, rank }),
        title: diagnosed.finding.title.clone(),
        percent: diagnosed.finding.impact.map_or(0.0, |impact| impact.high),
        feasibility,
        experiment,
        target: if is_mechanism { Target::Mechanism } else { Target::Row(diagnosed.lead) },
    }
}

/// An experiment on these rows, for the trace's device.
fn on_rows(context: &Context, kind: ExperimentKind, rows: &[&OpSignature]) -> Experiment {
    let record = context.trace.device_record(context.gpu);
    let longest = rows.iter().max_by(|a, b| a.totals.mean().total_cmp(&b.totals.mean()));
    let needs_ops = !matches!(
        kind,
        ExperimentKind::Calibration | ExperimentKind::Dependency | ExperimentKind::Overlap | ExperimentKind::Transfer
    );
    let op = |row: &&OpSignature| OpSpec { name: row.name.clone(), args: row.args.clone() };
    Experiment {
        ops: if needs_ops { rows.iter().map(op).collect() } else { Vec::new() },
        kernel: longest.map(|row| context.trace.strings[row.longest_kernel].to_owned()).unwrap_or_default(),
        vendor: context.vendor(),
        device_name: record.map(|record| record.name.clone()).filter(|name| !name.is_empty()),
        ..Experiment::new(kind)
    }
}

//! Compares two traces: which work is the same, what each took for it, and whether a prediction held.
//!
//! Trace 1 is the one to improve, and Trace 2 the target.

mod batch;
mod call_group;
mod call_tree;
mod changes;
mod fused_sequences;
mod fusion;
mod gaps;
mod match_totals;
mod matching;
mod prediction;
mod saved_prediction;
mod sequence;
mod spread;
mod step_likeness;
mod step_pairing;
#[cfg(test)]
mod tests;
mod verdict;

use crate::findings::{Context, compute, extent};
use crate::math::percent;
use crate::report::{Change, Check, CheckStatus, ComparedTrace, Comparison, FindingRef, Report, Tier};
use call_tree::{CallTree, Keys};
use fused_sequences::FusedSequence;
use match_totals::MatchTotals;
pub use prediction::check;
pub use saved_prediction::{EXPORT_HEAD_BYTES, SavedPrediction, is_export};
use step_pairing::StepPairing;

/// One value for each trace: Trace 1's at index 0, and Trace 2's at index 1. Such an index is called a side.
type Both<T> = [T; 2];

fn both<T>(of_side: impl FnMut(usize) -> T) -> Both<T> {
    std::array::from_fn(of_side)
}

/// Two traces with their steps paired and their calls matched.
struct TracePair<'a> {
    contexts: Both<&'a Context<'a>>,
    step_pairing: StepPairing,
    totals: MatchTotals<'a>,
    same_device: bool,
    total: Change,
}

impl TracePair<'_> {
    /// A time in nanoseconds as a percentage of Trace 1's total.
    fn share(&self, time: f64) -> f64 {
        percent(time / 1e6, self.total.time_ms[0])
    }

    /// The part of a time of one of Trace 1's rows that falls to it, once concurrent kernels share their overlap.
    fn shared_time(&self, row: usize, time: f64) -> f64 {
        time / self.contexts[0].analysis.rows[row].totals.concurrency()
    }

    /// The words that follow a time in a sentence, if times are for one step.
    fn each_step(&self) -> &'static str {
        if self.step_pairing.per_step { " a step" } else { "" }
    }
}

/// Turns Trace 1's own report into the comparative one. Its system findings and its lever stay.
pub fn report(contexts: Both<&Context>, mut report: Report, second: &Report) -> Report {
    let mut keys = Keys::default();
    let call_trees = contexts.map(|context| CallTree::of(context, &mut keys));
    let step_pairing = StepPairing::of(contexts, call_trees.each_ref());
    let totals = MatchTotals::of(contexts, call_trees.each_ref(), &step_pairing);
    let (total, breakdown) = changes::timeline(contexts, &step_pairing);
    let pair = TracePair { contexts, step_pairing, totals, total, same_device: report.platform() == second.platform() };

    let related = pair.totals.is_related() && pair.step_pairing.mismatch.is_none();
    let fused = if related { fusion::opportunities(&pair) } else { Vec::new() };
    report.findings.fusion = fused.iter().map(|fused| fusion::finding(&pair, fused)).collect();
    report.findings.compute = if related { gaps::findings(&pair, &fused) } else { Vec::new() };
    link_findings(&mut report, &fused);
    report.top_operations = compute::top_operations(contexts[0], &report.findings.compute);
    // The largest category of each trace, so that swapping the two changes neither.
    report.top_bottleneck = compute::top_bottleneck(contexts[0], &[]);

    let reports = [&report, second];
    let mut comparison = Comparison {
        timeline_ms: contexts[1].analysis.timeline.in_millis(),
        top_bottleneck: compute::top_bottleneck(contexts[1], &[]),
        traces: both(|side| ComparedTrace {
            file: reports[side].scope.files.first().cloned().unwrap_or_default(),
            platform: reports[side].platform().to_owned(),
            recorded_on: reports[side].device.reported_name.clone(),
            steps: pair.step_pairing.steps[side].len() as u64,
            timeline_percent: changes::percentages(&total, &breakdown, side),
            matched_percent: pair.totals.matched_percent(side),
            scorecard: reports[side].scorecard.clone(),
            phases: reports[side].phases.clone(),
        }),
        matched_percent: pair.totals.matched_percent(0),
        matched_by: pair.totals.matched_by(),
        related,
        unlike_steps: verdict::unlike_steps(&pair),
        per_step: pair.step_pairing.per_step,
        total,
        top_operations: (report.top_operations.iter())
            .map(|top| changes::category(&pair, &breakdown, &top.category))
            .collect(),
        breakdown,
        operations: changes::operations(&pair, reports),
        fused_kernels: fused.iter().map(|fused| fusion::kernels(&pair, fused, 1)).collect(),
    };
    if !related {
        remove_percentages(&mut comparison);
    }
    report.verdict = verdict::verdict(&comparison);
    report.summary = extents(contexts) + &verdict::summary(&comparison);
    report.scope.synthetic |= second.scope.synthetic;
    report.notices = verdict::notices(&pair, &comparison, [&report, second]);
    replace_checks(&mut report, &comparison);
    Report { comparison: Some(comparison), ..report }
}

/// A percentage would read as a speed-up, which a difference between other work is not.
fn remove_percentages(comparison: &mut Comparison) {
    let Comparison { total, breakdown, top_operations, operations, .. } = comparison;
    let parts = breakdown.iter_mut().map(|part| &mut part.change);
    let rows = operations.iter_mut().map(|row| &mut row.change);
    for change in parts.chain(rows).chain(top_operations).chain([total]) {
        change.difference_percent = None;
    }
}

/// Sentences that name a chosen step or range, or a cut file, in either trace. Each ends with a space.
fn extents(contexts: Both<&Context>) -> String {
    let mut text = String::new();
    for (number, context) in (1..).zip(contexts) {
        for sentence in [extent::chosen_part(context), extent::cut_file(context)].into_iter().flatten() {
            text += &format!("Trace {number}: {sentence} ");
        }
    }
    text
}

/// Points the operations at the comparative findings, and unlinks the fixes from the findings that those replace.
fn link_findings(report: &mut Report, fused: &[&FusedSequence]) {
    for prediction in &mut report.predictions {
        prediction.finding.take_if(|finding| finding.tier != Tier::System);
    }
    for fix in &mut report.fixes {
        fix.findings.retain(|finding| finding.tier == Tier::System);
    }
    for operation in &mut report.operations {
        operation.finding = None;
    }
    for (index, fused) in fused.iter().enumerate().rev() {
        for &row in fused.rows.keys() {
            report.operations[row].finding = Some(FindingRef { tier: Tier::Fusion, rank: index + 1 });
        }
    }
    for (index, finding) in report.findings.compute.iter().enumerate() {
        for &row in &finding.evidence.operations {
            report.operations[row].finding = Some(FindingRef { tier: Tier::Compute, rank: index + 1 });
        }
    }
}

/// Replaces the checks against the roofline with checks against Trace 2.
fn replace_checks(report: &mut Report, comparison: &Comparison) {
    let outcome = |name: &str, tier: Tier, found: usize| {
        let (status, detail) = match found {
            _ if !comparison.related => (CheckStatus::CouldNotRun, "Record the same workload in both traces.".into()),
            0 => (CheckStatus::Passed, verdict::matched(comparison)),
            _ => (CheckStatus::Flagged, verdict::matched(comparison)),
        };
        Check { name: name.to_owned(), tier, status, detail }
    };
    let own = [
        outcome("Kernel time against Trace 2", Tier::Compute, report.findings.compute.len()),
        outcome("Kernels that Trace 2 fuses", Tier::Fusion, report.findings.fusion.len()),
    ];
    report.checks.retain(|check| check.tier == Tier::System);
    report.checks.splice(0..0, own);
    report.failed_analyses.retain(|failed| failed.tier == Tier::System);
}

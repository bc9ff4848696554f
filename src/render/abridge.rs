//! The part of a report that is sent to the page.

use crate::report::{Comparison, Findings, Kernel, Ranks, Report, Roofline, Steps};

/// More rows than a reader or a chart can take in. Exports always hold every row.
const MAX_ROWS: usize = 1500;
const MAX_ROWS_OF_FINDING: usize = 50;
const MAX_LAUNCHES_OF_KERNEL: usize = 50;
/// A loop over one kernel has a step for each launch. A range of the timeline reaches the rest.
const MAX_STEPS: usize = 500;

/// A copy with only the longest-running rows and each finding's leading ones, and with every index still valid.
pub fn abridged(report: &Report) -> Report {
    let kept = KeptOperations::of(report);
    Report {
        operations: kept.0.iter().map(|&row| report.operations[row].clone()).collect(),
        findings: findings(report, &kept),
        roofline: report.roofline.as_ref().map(|whole| roofline(report, whole, &kept)),
        comparison: report.comparison.as_ref().map(|whole| comparison(whole, &kept)),
        kernels: report.kernels.iter().take(MAX_ROWS).map(kernel).collect(),
        ranks: report.ranks.as_ref().map(ranks),
        steps: steps(&report.steps),
        // Cloning the report to fill in the rest would copy the long lists too.
        schema_version: report.schema_version,
        app_version: report.app_version.clone(),
        verdict: report.verdict.clone(),
        summary: report.summary.clone(),
        scorecard: report.scorecard.clone(),
        phases: report.phases.clone(),
        ranges: report.ranges.clone(),
        layers: report.layers.clone(),
        step_series: report.step_series.clone(),
        profiler_overhead: report.profiler_overhead.clone(),
        projection: report.projection.clone(),
        scope: report.scope.clone(),
        device: report.device.clone(),
        model: report.model.clone(),
        gpu_events: report.gpu_events,
        timeline_ms: report.timeline_ms,
        timeline_percent: report.timeline_percent,
        top_bottleneck: report.top_bottleneck.clone(),
        breakdown: report.breakdown.clone(),
        idle_causes: report.idle_causes.clone(),
        serving: report.serving.clone(),
        next_lever: report.next_lever.clone(),
        fixes: report.fixes.clone(),
        follow_ups: report.follow_ups.clone(),
        open_question: report.open_question.clone(),
        collectives: report.collectives.iter().take(MAX_ROWS).cloned().collect(),
        predictions: report.predictions.clone(),
        replay_error_percent: report.replay_error_percent,
        top_operations: report.top_operations.clone(),
        prediction_check: report.prediction_check.clone(),
        failed_analyses: report.failed_analyses.clone(),
        high_variance: report.high_variance.clone(),
        checks: report.checks.clone(),
        notices: report.notices.clone(),
        modelled_percent: report.modelled_percent,
        inference: report.inference.clone(),
        kernel_analysis: report.kernel_analysis.clone(),
        bottleneck: report.bottleneck.clone(),
    }
}

/// The indices of the operations that the copy holds, in ascending order.
struct KeptOperations(Vec<usize>);

impl KeptOperations {
    fn of(report: &Report) -> Self {
        let mut rows: Vec<usize> = (0..report.operations.len().min(MAX_ROWS)).collect();
        for finding in &report.findings.compute {
            rows.extend(finding.evidence.operations.iter().take(MAX_ROWS_OF_FINDING));
        }
        rows.sort_unstable();
        rows.dedup();
        Self(rows)
    }

    /// An operation's index in the copy, or `None` if it is left out.
    fn new_index(&self, row: usize) -> Option<usize> {
        self.0.binary_search(&row).ok()
    }

    fn new_indices(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().filter_map(|&row| self.new_index(row)).collect()
    }
}

fn findings(report: &Report, kept: &KeptOperations) -> Findings {
    let mut findings = report.findings.clone();
    for finding in &mut findings.compute {
        let rows = &mut finding.evidence.operations;
        if report.operations.len() > MAX_ROWS {
            rows.truncate(MAX_ROWS_OF_FINDING);
        }
        *rows = kept.new_indices(rows);
    }
    findings
}

fn roofline(report: &Report, whole: &Roofline, kept: &KeptOperations) -> Roofline {
    let (mut plotted_ms, mut kept_ms) = (0.0, 0.0);
    for &row in &whole.points {
        plotted_ms += report.operations[row].kernel_time_ms;
        if kept.new_index(row).is_some() {
            kept_ms += report.operations[row].kernel_time_ms;
        }
    }
    let share_kept = if plotted_ms > 0.0 { kept_ms / plotted_ms } else { 1.0 };
    Roofline {
        points: kept.new_indices(&whole.points),
        plotted_percent: whole.plotted_percent * share_kept,
        ..whole.clone()
    }
}

fn comparison(whole: &Comparison, kept: &KeptOperations) -> Comparison {
    let mut comparison = whole.clone();
    let changes = &mut comparison.operations;
    changes.retain(|change| change.operation.is_none_or(|row| kept.new_index(row).is_some()));
    changes.truncate(MAX_ROWS);
    for change in changes {
        change.operation = change.operation.and_then(|row| kept.new_index(row));
    }
    comparison
}

fn kernel(whole: &Kernel) -> Kernel {
    let mut kernel = whole.clone();
    kernel.launches.truncate(MAX_LAUNCHES_OF_KERNEL);
    kernel
}

fn ranks(whole: &Ranks) -> Ranks {
    let mut ranks = whole.clone();
    ranks.collectives.truncate(MAX_ROWS);
    ranks
}

fn steps(whole: &Steps) -> Steps {
    Steps {
        account: whole.account.clone(),
        list: whole.list.iter().take(MAX_STEPS).cloned().collect(),
        full_length: Some(whole.count()).filter(|&count| count > MAX_STEPS),
        ..*whole
    }
}

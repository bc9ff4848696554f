//! What was checked about the kernels: what passed, what could not run, and what failed.

use std::collections::BTreeMap;

use crate::analysis::OpSignature;
use crate::analysis::fusion::MIN_SAVING_PERCENT;
use crate::analysis::roofline::RoofPosition;
use crate::analysis::stack::Engine;
use crate::findings::Context;
use crate::findings::compute::{self, MIN_FINDING_MID};
use crate::hardware::Unit;
use crate::math::percent;
use crate::report::{Check, CheckStatus, FailedAnalysis, Findings, HighVariance, Tier};
use crate::text::{counted, duration, percentage};
use crate::trace::millis;

const VARIANCE_MIN_CALLS: u64 = 11;
const VARIANCE_MIN_PERCENT: f64 = 5.0;
const MAX_VARIATION: f64 = 1.0;
const MAX_CATEGORY_ERROR_PERCENT: f64 = 10.0;
/// Below this share of kernel time, finding nothing means little.
const MIN_USEFUL_PERCENT: f64 = 50.0;
/// Less inferred work than this is marked on its own rows only.
const MIN_INFERRED_PERCENT: f64 = 1.0;

/// How much is known about the kernels' work, as percentages of compute-kernel time.
pub struct ModelCoverage {
    /// The time whose tensor shapes were not recorded.
    pub shapeless: f64,
    /// The part of `shapeless` that CUDA graphs replay.
    pub replayed: f64,
    /// The time that has FLOPs or bytes.
    pub modelled: f64,
    /// The part of `modelled` whose work is inferred.
    pub inferred: f64,
    /// The part of `shapeless` that has neither FLOPs nor bytes.
    pub unknown: f64,
    /// The time that has a point on the roofline.
    pub rated: f64,
}

impl ModelCoverage {
    pub fn of(context: &Context) -> Self {
        let rows = &context.analysis.rows;
        let total: f64 = rows.iter().map(|row| row.totals.compute_time as f64).sum();
        let (mut shapeless, mut replayed, mut modelled, mut rated) = (0.0, 0.0, 0.0, 0.0);
        let (mut inferred, mut unknown) = (0.0, 0.0);
        for (row, point) in rows.iter().zip(&context.roofline_points) {
            let time = row.totals.compute_time as f64;
            if !row.has_shapes() || row.replayed {
                shapeless += time;
                unknown += if row.cost.is_none() { time } else { 0.0 };
            }
            if row.inferred.is_some() {
                inferred += time;
            }
            if row.replayed {
                replayed += time;
            }
            if row.cost.is_some() {
                modelled += time;
            }
            if point.is_some() {
                rated += time;
            }
        }
        Self {
            shapeless: percent(shapeless, total),
            replayed: percent(replayed, total),
            modelled: percent(modelled, total),
            inferred: percent(inferred, total),
            unknown: percent(unknown, total),
            rated: percent(rated, total),
        }
    }

    pub fn lacks_shapes(&self) -> bool {
        self.shapeless > MIN_USEFUL_PERCENT
    }

    /// Whether most kernel time has no shapes, and nothing else gives its work.
    pub fn lacks_work(&self) -> bool {
        self.unknown > MIN_USEFUL_PERCENT
    }

    pub fn has_inferred_work(&self) -> bool {
        self.inferred >= MIN_INFERRED_PERCENT
    }

    pub fn how_to_get_shapes(&self, context: &Context) -> String {
        if let Some(advice) = context.trace.how_to_get_work() {
            return format!("{advice}.");
        }
        let advice = if 2.0 * self.replayed > self.shapeless {
            let switch = match context.analysis.stack.engine {
                Some(Engine::Vllm) => " (`--enforce-eager`)",
                Some(Engine::Sglang) => " (`--disable-decode-cuda-graph` and `--disable-prefill-cuda-graph`)",
                _ => "",
            };
            return format!(
                "Open the trace taken while the graphs were captured together with this one, or profile once with \
                 graphs off{switch}."
            );
        } else if context.analysis.rows.iter().all(|row| row.synthetic) {
            "Profile with `ProfilerActivity.CPU` among the activities, and `record_shapes=True`."
        } else {
            "Profile with `record_shapes=True`."
        };
        advice.to_owned()
    }
}

/// The large ops whose time varies widely from call to call. Ops of unknown size are left out, since they mix calls of
/// every size.
pub fn high_variance(context: &Context) -> Vec<HighVariance> {
    let is_large = |row: &&OpSignature| {
        row.totals.calls >= VARIANCE_MIN_CALLS && context.analysis.row_share(row) >= VARIANCE_MIN_PERCENT
    };
    let varied = |row: &OpSignature| {
        Some(HighVariance {
            coefficient_of_variation: row.totals.variation().filter(|&variation| variation > MAX_VARIATION)?,
            operation: row.name.clone(),
            category: row.category.name().to_owned(),
            time_ms: millis(row.totals.time),
        })
    };
    context
        .analysis
        .rows
        .iter()
        .filter(|row| row.has_shapes() || row.inferred.is_some())
        .filter(is_large)
        .filter_map(varied)
        .collect()
}

/// The analyses that were tried and could not be done.
pub fn failures(context: &Context) -> Vec<FailedAnalysis> {
    let failure = |analysis: String, error: String| FailedAnalysis { analysis, tier: Tier::Compute, error };
    let mut failures = Vec::new();
    let capture_matches = &context.analysis.capture_matches;
    if !context.trace.captures.is_empty() && capture_matches.matched < capture_matches.replays {
        let unmatched = capture_matches.replays - capture_matches.matched;
        let error = format!(
            "{unmatched} of {} match no captured graph in batch size and kernels.",
            counted(capture_matches.replays, "replay")
        );
        failures.push(failure("Shapes from graph captures".to_owned(), error));
    }
    let Some(device) = context.device else { return failures };
    let mut unrated = BTreeMap::new();
    for (row, point) in context.analysis.rows.iter().zip(&context.roofline_points) {
        if point.is_none()
            && let Some(cost) = &row.cost
            && cost.unit == Unit::Matrix
            && cost.bytes.is_some()
            && let Some(precision) = cost.precision
            && device.peak(Unit::Matrix, precision).is_none()
        {
            *unrated.entry(precision).or_insert(0) += row.totals.time;
        }
    }
    for (precision, time) in unrated.into_iter().filter(|&(_, time)| time > 0) {
        let precision = precision.name();
        let error =
            format!("The device has no {precision} matrix peak, which {} of kernels need.", duration(time as f64));
        failures.push(failure(format!("Roofline in {precision}"), error));
    }
    failures
}

/// How far the categories' sum is from the computation time, as a percentage of it, if that is far enough to warn of.
pub fn category_error(context: &Context) -> Option<f64> {
    let sum: f64 = compute::category_totals(context).iter().map(|category| category.time_ms).sum();
    let error = percent(sum, millis(context.analysis.timeline.computation)) - 100.0;
    (error.abs() > MAX_CATEGORY_ERROR_PERCENT && context.analysis.timeline.computation > 0).then_some(error)
}

/// The result of a check that has yet to be given its name.
struct CheckOutcome {
    status: CheckStatus,
    detail: String,
}

impl CheckOutcome {
    /// Flagged if any `noun` was found, and otherwise passed with the sentence `if_none`.
    fn of_count(found: usize, noun: &str, if_none: &str) -> Self {
        match found {
            0 => Self { status: CheckStatus::Passed, detail: if_none.to_owned() },
            _ => Self { status: CheckStatus::Flagged, detail: format!("{}.", counted(found as u64, noun)) },
        }
    }

    fn could_not_run(detail: String) -> Self {
        Self { status: CheckStatus::CouldNotRun, detail }
    }

    fn named(self, name: &str, tier: Tier) -> Check {
        Check { name: name.to_owned(), tier, status: self.status, detail: self.detail }
    }
}

/// The compute and fusion checks. Finding nothing is a pass only if enough of the kernel time could be looked at.
pub fn kernel_checks(
    context: &Context,
    coverage: &ModelCoverage,
    findings: &Findings,
    varied: &[HighVariance],
) -> Vec<Check> {
    let needs_shapes = || {
        CheckOutcome::could_not_run(format!("Most kernel time has no shapes. {}", coverage.how_to_get_shapes(context)))
    };
    let needs_models = || {
        let modelled = percentage(coverage.modelled);
        CheckOutcome::could_not_run(format!("Only {modelled} of kernel time has a model of its work."))
    };
    let mut checks = Vec::new();

    let roofline = match findings.compute.iter().filter(|finding| !finding.evidence.heuristic).count() {
        0 if coverage.lacks_work() => needs_shapes(),
        0 if context.device.is_none() => {
            CheckOutcome::could_not_run("The device is unknown. Choose one, or type in its peaks.".to_owned())
        }
        0 if coverage.rated < MIN_USEFUL_PERCENT => needs_models(),
        found => {
            let if_none = format!(
                "No group of kernels is far enough from its roof to be worth {MIN_FINDING_MID}% of total time."
            );
            CheckOutcome::of_count(found, "finding", &if_none)
        }
    };
    checks.push(roofline.named("Distance from the roofline", Tier::Compute));

    if coverage.rated > 0.0 {
        let anomalies =
            context.roofline_points.iter().flatten().filter(|point| point.position == RoofPosition::Anomaly).count();
        let plausibility =
            CheckOutcome::of_count(anomalies, "operation", "No operation beats its roof without a reason.");
        checks.push(plausibility.named("Operations above their roof", Tier::Compute));
    }

    let variance = match varied.len() {
        0 if coverage.lacks_work() => needs_shapes(),
        found => CheckOutcome::of_count(found, "operation", "No large operation varies by more than its mean."),
    };
    checks.push(variance.named("Timing variance", Tier::Compute));

    let fusion = match findings.fusion.len() {
        0 if coverage.lacks_work() => needs_shapes(),
        0 if coverage.modelled < MIN_USEFUL_PERCENT => needs_models(),
        found => {
            let if_none = format!("No sequence of kernels would save {MIN_SAVING_PERCENT}% of total time.");
            CheckOutcome::of_count(found, "candidate", &if_none)
        }
    };
    checks.push(fusion.named("Kernel fusion", Tier::Fusion));
    checks
}

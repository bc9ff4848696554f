//! The time of each step across the trace, with the steps that stand out.

use std::collections::BTreeMap;

use super::steps::why_left_out;
use crate::analysis::Analysis;
use crate::analysis::serving::{Phase, batch_size};
use crate::analysis::steps::{Step, median};
use crate::report::{StepPoint, StepSeries};
use crate::trace::{Nanos, Trace, millis};

/// Fewer steps show no trend, and fewer of one kind have no usual time.
const MIN_STEPS: usize = 3;
const MAX_POINTS: usize = 1000;
/// An outlier is slower than the median by this share, and by this many median deviations.
const OUTLYING_SHARE: f64 = 0.2;
const OUTLYING_DEVIATIONS: Nanos = 5;

/// Serving steps are alike if they have one phase, and tokens within a factor of two.
type Kind = (Option<Phase>, Option<u32>);

pub fn series(trace: &Trace, whole: &Analysis) -> Option<StepSeries> {
    let steps = &whole.steps.list;
    if steps.len() < MIN_STEPS {
        return None;
    }
    let tokens = tokens_by_step(trace, whole);
    let kind = |index: usize| -> Kind { (steps[index].phase(), tokens[index].and_then(u64::checked_ilog2)) };
    let mut by_kind: BTreeMap<Kind, Vec<usize>> = BTreeMap::new();
    for index in 0..steps.len() {
        by_kind.entry(kind(index)).or_default().push(index);
    }
    let mut factors = vec![None; steps.len()];
    for alike in by_kind.values().filter(|alike| alike.len() >= MIN_STEPS) {
        let times = || alike.iter().map(|&index| steps[index].time());
        let usual = median(times())?.max(1);
        let deviation = median(times().map(|time| (time - usual).abs()))?;
        let allowed = deviation.saturating_mul(OUTLYING_DEVIATIONS).max((OUTLYING_SHARE * usual as f64) as Nanos);
        for &index in alike.iter().filter(|&&index| steps[index].time() - usual > allowed) {
            factors[index] = Some(steps[index].time() as f64 / usual as f64);
        }
    }

    let mut points = Vec::new();
    let stride = steps.len().div_ceil(MAX_POINTS);
    for first in (0..steps.len()).step_by(stride) {
        let neighbours = first..steps.len().min(first + stride);
        let index = neighbours.max_by_key(|&index| (factors[index].is_some(), steps[index].time()))?;
        let step = &steps[index];
        points.push(StepPoint {
            label: step.label(),
            start_ms: millis(step.start - whole.window.start),
            time_ms: millis(step.time()),
            phase: step.phase(),
            tokens: tokens[index],
            outlier_factor: factors[index],
            left_out: why_left_out(step.status).map(str::to_owned),
        });
    }
    let median_ms = millis(median(whole.steps.steady().map(Step::time))?);
    Some(StepSeries { median_ms, points, outliers: factors.iter().flatten().count() })
}

/// The tokens of the serving pass that launches each step's first annotated event.
fn tokens_by_step(trace: &Trace, analysis: &Analysis) -> Vec<Option<u64>> {
    let mut tokens = vec![None; analysis.steps.list.len()];
    if analysis.serving.is_empty() {
        return tokens;
    }
    for (event, &step) in analysis.events.iter().zip(&analysis.steps.of_event) {
        if tokens[step].is_none()
            && analysis.steps.list[step].phase().is_some()
            && let Some(pass) = event.launch().and_then(|launch| analysis.serving.index_at(launch.start(trace)))
        {
            let pass = analysis.serving.list()[pass];
            tokens[step] = (pass.counts_tokens || pass.tokens.prefill.q == 0).then(|| batch_size(pass.tokens));
        }
    }
    tokens
}

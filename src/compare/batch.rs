//! Tells a change of batch size from a change to another workload.

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::saved_prediction::SavedPrediction;

/// Serving batches that differ by less than this factor are the same batch, with requests coming and going.
const MIN_SERVING_CHANGE: f64 = 1.25;
/// Only the longest ops vote, which keeps the search small.
const VOTING_OPS: usize = 200;

/// How many times the work of an earlier step a later one holds. `None` if the shapes differ in some other way.
pub fn work_ratio(earlier: &SavedPrediction, later: &SavedPrediction) -> Option<f64> {
    if let Some(ratio) = tokens_per_step(later).zip(tokens_per_step(earlier)).map(|(after, before)| after / before) {
        return Some(if ratio.max(1.0 / ratio) >= MIN_SERVING_CHANGE { ratio } else { 1.0 });
    }
    if !earlier.has_shapes() || !later.has_shapes() {
        return Some(1.0);
    }
    let mut later_dims: FxHashMap<&str, Vec<Vec<u64>>> = FxHashMap::default();
    for op in later.shaped().take(VOTING_OPS) {
        later_dims.entry(&op.name).or_default().push(sizes(&op.input_dims));
    }
    // Only ops that both traces have count, since a change may replace some. Each votes, by its time, for the ratios
    // that turn its shapes into those of a later op.
    let (mut votes, mut shared): (Vec<(f64, f64)>, f64) = (Vec::new(), 0.0);
    for op in earlier.shaped().take(VOTING_OPS) {
        let Some(candidates) = later_dims.get(op.name.as_str()) else { continue };
        shared += op.kernel_time_ms;
        let before = sizes(&op.input_dims);
        let mut ratios: Vec<f64> = candidates.iter().filter_map(|after| one_ratio(&before, after)).collect();
        ratios.sort_by(f64::total_cmp);
        ratios.dedup();
        for ratio in ratios {
            match votes.iter_mut().find(|(known, _)| *known == ratio) {
                Some((_, time)) => *time += op.kernel_time_ms,
                None => votes.push((ratio, op.kernel_time_ms)),
            }
        }
    }
    votes.retain(|&(_, time)| 2.0 * time > shared);
    let unchanged = votes.iter().find(|&&(ratio, _)| ratio == 1.0);
    unchanged.or(votes.iter().max_by(|(_, a), (_, b)| a.total_cmp(b))).map(|&(ratio, _)| ratio)
}

/// The mean tokens of the serving phase that takes most time.
fn tokens_per_step(report: &SavedPrediction) -> Option<f64> {
    let phase = report.serving.iter().max_by(|a, b| a.kernel_time_ms.total_cmp(&b.kernel_time_ms))?;
    (phase.tokens > 0 && phase.steps > 0).then(|| phase.tokens as f64 / phase.steps as f64)
}

/// Every size of every argument, in order.
fn sizes(dims: &Value) -> Vec<u64> {
    match dims {
        Value::Array(items) => items.iter().flat_map(sizes).collect(),
        other => other.as_u64().into_iter().collect(),
    }
}

/// The one factor by which all the sizes that differ have changed. Some must have stayed, as those of weights do.
fn one_ratio(before: &[u64], after: &[u64]) -> Option<f64> {
    let differing = before.iter().zip(after).filter(|(a, b)| a != b);
    let ratios: Vec<f64> = differing.map(|(&a, &b)| b as f64 / a as f64).collect();
    let ratio = ratios.first().copied().unwrap_or(1.0);
    let is_alike = before.len() == after.len() && ratios.len() < before.len().max(1) && ratio.is_normal();
    (is_alike && ratios.iter().all(|&other| other == ratio)).then_some(ratio)
}

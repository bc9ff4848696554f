//! Scores each op signature by the time that it could recover, and groups the signatures that make one finding.

use std::collections::BTreeMap;

use super::surroundings::Surroundings;
use super::usual_band;
use crate::analysis::OpSignature;
use crate::analysis::roofline::{RoofPosition, RooflinePoint};
use crate::cost::{Category, Work};
use crate::findings::Context;
use crate::hardware::Precision;
use crate::report::{Bound, Impact};

/// A group is a finding only if its mid score reaches this percentage of total time.
pub const MIN_FINDING_MID: f64 = 0.5;
/// Signatures on different sides of one of these efficiencies go to different findings.
const EFFICIENCY_BAND_EDGES: [f64; 2] = [30.0, 60.0];
const COLLECTIVE_WORDS: [&str; 6] = ["all_reduce", "collective", "ncclkernel", "rccl", "broadcast", "allgather"];

/// What the signatures of one finding have in common, besides their category.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum GroupKey<'a> {
    /// They are scored by their distance from the roofline.
    Quantified { bound: Bound, library: Option<&'static str>, band: usize },
    /// They are above their roof, and are scored by their share of time alone.
    AboveRoof { name: &'a str },
    /// They have no roofline, and are scored the same way. They make one finding, whatever their category.
    Unrated,
}

pub struct ScoredSignature {
    pub row: usize,
    /// The percentage of total time that it could recover, or that it takes if it has no roofline. It is not rounded,
    /// so that thousands of small ones add up.
    pub percent: f64,
}

/// The signatures of one finding, largest impact first.
pub struct ScoredGroup<'a> {
    pub key: GroupKey<'a>,
    pub signatures: Vec<ScoredSignature>,
}

impl ScoredGroup<'_> {
    pub fn impact(&self) -> Impact {
        match self.key {
            GroupKey::Quantified { .. } => Impact::of_gap(self.percent()),
            GroupKey::AboveRoof { .. } | GroupKey::Unrated => Impact::of_share(self.percent()),
        }
    }

    pub fn percent(&self) -> f64 {
        self.signatures.iter().map(|signature| signature.percent).sum()
    }

    /// Its signatures, as indices into the analysis's rows.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.signatures.iter().map(|signature| signature.row)
    }
}

/// The groups whose impact is large enough for a finding.
pub fn groups<'a>(context: &Context<'a>, surroundings: &Surroundings) -> Vec<ScoredGroup<'a>> {
    let analysis = context.analysis;
    let mut by_key: BTreeMap<(Category, GroupKey), Vec<ScoredSignature>> = BTreeMap::new();
    for (index, row) in analysis.rows.iter().enumerate().filter(|(_, row)| is_scored(row)) {
        let share = analysis.row_share(row) * surroundings.unclaimed(row, index);
        if let Some((key, percent)) = score(row, context.roofline_points[index], share) {
            let category = if key == GroupKey::Unrated { Category::Other } else { row.category };
            by_key.entry((category, key)).or_default().push(ScoredSignature { row: index, percent });
        }
    }
    let groups = by_key.into_iter().map(|((_, key), signatures)| ScoredGroup { key, signatures });
    let mut groups: Vec<ScoredGroup> = groups.filter(|group| group.impact().mid >= MIN_FINDING_MID).collect();
    for group in &mut groups {
        group.signatures.sort_by(|a, b| b.percent.total_cmp(&a.percent));
    }
    groups
}

/// Whether the compute rules score this signature. Host copies and collectives are left to the system rules.
pub fn is_scored(row: &OpSignature) -> bool {
    let name = row.name.to_lowercase();
    let op = name.split("->").next().unwrap_or(&name);
    let is_collective = row.category == Category::Other && COLLECTIVE_WORDS.iter().any(|word| op.contains(word));
    !row.transfer && !is_collective
}

/// The efficiency against which a signature is scored. Attention inside its usual band has only the rest of that band
/// to recover.
fn attainable_percent(row: &OpSignature, point: RooflinePoint) -> f64 {
    let Some(&Work::Attention { query_len, key_len, .. }) = row.work() else { return 100.0 };
    let band = usual_band(query_len.min(key_len));
    let is_fp32 = point.peak.is_some_and(|peak| peak.precision == Precision::Fp32);
    if point.efficiency >= band.low && !is_fp32 { band.high } else { 100.0 }
}

/// The group and score of a signature that takes `share` percent of total time, if it has anything to recover.
fn score(row: &OpSignature, point: Option<RooflinePoint>, share: f64) -> Option<(GroupKey<'_>, f64)> {
    if share <= 0.0 {
        return None;
    }
    let Some(point) = point else { return Some((GroupKey::Unrated, share)) };
    if point.position == RoofPosition::Anomaly {
        return Some((GroupKey::AboveRoof { name: &row.name }, share));
    }
    // Kernels that run at once also share the roof: four at a quarter of it leave nothing to recover.
    let high = (1.0 - point.efficiency * row.totals.concurrency() / attainable_percent(row, point)) * share;
    if point.position == RoofPosition::BelowRoof && high > 0.0 {
        let band = EFFICIENCY_BAND_EDGES.iter().filter(|&&edge| point.efficiency >= edge).count();
        Some((GroupKey::Quantified { bound: point.bound, library: row.library, band }, high))
    } else {
        None
    }
}

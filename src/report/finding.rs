//! The ranked items of a report.

use serde::{Deserialize, Serialize};

use super::Bound;
use crate::math::round;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub compute: Vec<Finding<ComputeEvidence>>,
    pub fusion: Vec<Finding<FusionEvidence>>,
    pub system: Vec<Finding<SystemEvidence>>,
}

impl Findings {
    pub fn count(&self, tier: Tier) -> usize {
        match tier {
            Tier::Compute => self.compute.len(),
            Tier::Fusion => self.fusion.len(),
            Tier::System => self.system.len(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Compute,
    Fusion,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FindingRef {
    pub tier: Tier,
    /// The P number, from 1.
    pub rank: usize,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::System, Self::Fusion, Self::Compute];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Fusion => "fusion",
            Self::System => "system",
        }
    }
}

impl FindingRef {
    /// `fusion-p2`.
    pub fn key(self) -> String {
        format!("{}-p{}", self.tier.name(), self.rank)
    }

    /// The reverse of [`Self::key`].
    pub fn from_key(key: &str) -> Option<Self> {
        let (tier, rank) = key.split_once("-p")?;
        Some(Self { tier: Tier::ALL.into_iter().find(|known| known.name() == tier)?, rank: rank.parse().ok()? })
    }

    /// `fusion finding P2`.
    pub fn name(self) -> String {
        format!("{} finding P{}", self.tier.name(), self.rank)
    }
}

/// Percentages of total time that a fix could recover, to two decimals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Impact {
    pub low: f64,
    pub mid: f64,
    pub high: f64,
}

impl Impact {
    /// The scores for closing three quarters to all of a gap, given as a percentage of total time.
    pub fn of_gap(high: f64) -> Self {
        Self { low: round(0.75 * high, 2), mid: round(0.875 * high, 2), high: round(high, 2) }
    }

    /// The scores for a row with no usable model, from its share of total time.
    pub fn of_share(share: f64) -> Self {
        Self { low: round(0.15 * share, 2), mid: round(0.30 * share, 2), high: round(0.45 * share, 2) }
    }

    pub fn sum(parts: impl Iterator<Item = Self>) -> Self {
        let mut sum = Self::default();
        for part in parts {
            sum.low += part.low;
            sum.mid += part.mid;
            sum.high += part.high;
        }
        Self { low: round(sum.low, 2), mid: round(sum.mid, 2), high: round(sum.high, 2) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding<Evidence> {
    pub rule: String,
    /// The card's title. A compute title already ends with its library.
    pub title: String,
    /// What a fix could recover. `None` for system findings.
    pub impact: Option<Impact>,
    pub insight: String,
    pub action: String,
    pub identification: String,
    pub reasoning: String,
    pub resolution: String,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComputeEvidence {
    pub category: String,
    /// The category in the lower-case form that is used in report markers.
    pub category_key: String,
    /// Whether the score comes from the share of time alone.
    pub heuristic: bool,
    pub time_ms: f64,
    pub percent_of_total: f64,
    /// Indices into the report's `operations`, by impact.
    pub operations: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    High,
    Medium,
    Low,
}

impl Confidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::High => "high",
            Self::Medium => "medium",
            Self::Low => "low",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FusionEvidence {
    pub confidence: Confidence,
    pub confidence_reason: String,
    /// The kernel time of all instances.
    pub time_ms: f64,
    pub saving_ms: f64,
    pub bytes_saved: f64,
    pub instances: u64,
    /// One instance's kernels.
    pub kernels: Vec<FusedKernel>,
    pub bound: Bound,
    /// `matrix_compute` or `memory_bound`.
    pub fusion_type: String,
    /// The intermediate tensors of that instance.
    pub handoffs: Vec<Handoff>,
    /// A sentence each on what the fused kernel needs.
    pub synchronisation: String,
    pub resources: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FusedKernel {
    pub name: String,
    pub operation: String,
    pub kind: String,
    pub duration_us: f64,
    pub modelled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handoff {
    pub producer: String,
    pub consumer: String,
    /// Its shape and type, such as `(16,559,1024) fp32`.
    pub tensor: String,
    pub bytes: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SystemEvidence {
    /// The share of total time that this concerns.
    pub percent_of_total: f64,
    pub metrics: Vec<Metric>,
    /// The JSON fields that the metrics come from.
    pub fields: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    pub value: String,
    pub flagged: bool,
}

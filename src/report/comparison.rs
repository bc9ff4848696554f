//! What a second trace adds to a report. Pairs are Trace 1, then Trace 2; a difference is Trace 2 less Trace 1.

use serde::{Deserialize, Serialize};

use super::{CategoryShare, FusedKernel, SegmentKind, Timeline};
use crate::math::round;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// Trace 2's timeline, over its whole window.
    pub timeline_ms: Timeline,
    pub top_bottleneck: Option<CategoryShare>,
    pub traces: [ComparedTrace; 2],
    /// The share of Trace 1's kernel time that has a counterpart in Trace 2.
    pub matched_percent: f64,
    /// How that time was matched. It adds up to `matched_percent`.
    pub matched_by: Vec<MatchedShare>,
    /// Whether enough matches for the two to be the same workload, and their times are of the same amount of it.
    pub related: bool,
    /// Why the times cannot be set against each other although the work looks alike, as a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unlike_steps: Option<String>,
    /// Whether the times from here on are those of one mean steady step, as when the traces differ in length.
    pub per_step: bool,
    pub total: Change,
    /// The categories, then exposed communication, exposed copies and idle time. They add up to `total`.
    pub breakdown: Vec<SegmentChange>,
    /// The change in each of the report's `top_operations`.
    pub top_operations: Vec<Change>,
    /// The change in each operation, largest difference first.
    pub operations: Vec<OperationChange>,
    /// For each fusion finding, the kernels with which Trace 2 does the instance shown.
    pub fused_kernels: Vec<Vec<FusedKernel>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComparedTrace {
    pub file: String,
    pub platform: String,
    /// The device's name as the trace gives it, whichever peaks were chosen.
    #[serde(default)]
    pub recorded_on: Option<String>,
    /// How many of its steps are compared.
    pub steps: u64,
    pub timeline_percent: Timeline,
    /// The share of its kernel time that has a counterpart in the other trace.
    pub matched_percent: f64,
    #[serde(default)]
    pub scorecard: Option<super::Scorecard>,
    #[serde(default)]
    pub phases: Vec<super::PhaseTimes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MatchBasis {
    HostTree,
    OpAndShape,
    KernelName,
    /// Differently named work between the same neighbours.
    Position,
    KernelCategory,
}

impl MatchBasis {
    pub fn label(self) -> &'static str {
        match self {
            Self::HostTree => "host tree",
            Self::OpAndShape => "op and shape",
            Self::KernelName => "kernel name",
            Self::Position => "position",
            Self::KernelCategory => "kernel category",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatchedShare {
    pub basis: MatchBasis,
    pub percent: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub time_ms: [f64; 2],
    pub difference_ms: f64,
    /// The difference as a percentage of Trace 1's time. `None` if that is zero, or the traces are unrelated.
    pub difference_percent: Option<f64>,
    /// The standard deviation of the difference across steps or calls. `None` with only one of each.
    pub spread_ms: Option<f64>,
    /// Whether the difference lies inside the spread.
    pub noise: bool,
}

impl Change {
    pub fn new(time_ms: [f64; 2], spread_ms: Option<f64>) -> Self {
        // Rounding to nanoseconds removes what summing in another order leaves behind.
        let difference_ms = round(time_ms[1] - time_ms[0], 6);
        Self {
            time_ms,
            difference_ms,
            difference_percent: (time_ms[0] > 0.0).then(|| 100.0 * difference_ms / time_ms[0]),
            spread_ms,
            noise: spread_ms.is_some_and(|spread| difference_ms.abs() <= spread),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SegmentChange {
    pub kind: SegmentKind,
    pub label: String,
    #[serde(flatten)]
    pub change: Change,
}

/// The matched calls of one of Trace 1's operations, or the unmatched calls of one of either trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperationChange {
    /// An index into the report's `operations`. `None` for work that only Trace 2 has.
    pub operation: Option<usize>,
    pub name: String,
    pub category: String,
    pub args: Vec<String>,
    /// How most of its time was matched. `None` for unmatched work, whose other time is zero.
    pub basis: Option<MatchBasis>,
    /// Trace 1's calls, and the calls in Trace 2 that stand for them.
    pub count: [f64; 2],
    #[serde(flatten)]
    pub change: Change,
    pub counterpart: Option<Counterpart>,
}

/// The operation of Trace 2 that takes most of the matched time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counterpart {
    pub name: String,
    pub kernel: String,
    pub library: Option<String>,
    /// Its place on the roofline, when it does this operation's work and no other.
    pub flops_per_byte: Option<f64>,
    pub tflops: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PredictionOutcome {
    Supported,
    NotSupported,
    WithinNoise,
    OutOfScope,
}

/// An earlier report's lever, compared with a trace taken after the change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PredictionCheck {
    pub earlier_file: String,
    pub later_file: String,
    /// Whether the prediction came true. `None` when the earlier report predicted nothing.
    pub outcome: Option<PredictionOutcome>,
    /// The reason for the outcome, in a sentence or two.
    pub reason: String,
    pub lever: Option<String>,
    pub predicted_speedup: Option<f64>,
    pub measured_speedup: Option<f64>,
    /// A step of the earlier trace, then one of the later.
    pub step: Change,
    pub new_bound: Option<String>,
    pub new_lever: Option<String>,
}

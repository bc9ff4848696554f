//! The collectives of the rank that is analysed.

use serde::{Deserialize, Serialize};

/// This rank's collectives of one kind and size. Their times include any waiting for other ranks, so the bandwidths
/// are lower bounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepCollective {
    pub kind: String,
    /// The size of one call: the larger of its input and its output.
    pub bytes: Option<u64>,
    pub group_size: Option<u32>,
    pub count_per_step: f64,
    /// The time of all those calls in a step, and the part that no computation hides.
    pub time_ms: f64,
    pub exposed_ms: f64,
    /// The bandwidths of the median call.
    pub algorithm_gb_s: Option<f64>,
    pub bus_gb_s: Option<f64>,
}

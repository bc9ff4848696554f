//! The figures that teams report for a run.

use serde::{Deserialize, Serialize};

use crate::hardware::{Basis, Peak};

/// The figures of a steady step on one GPU. One that cannot be told is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scorecard {
    /// The mean of the steady steps, without the profiler's own stalls.
    pub step_ms: f64,
    /// How many steady steps there are.
    pub steps: usize,
    /// Whether nothing marks or repeats as a step, so that the figures are of all that is analysed.
    pub is_whole_window: bool,
    pub tokens_per_step: Option<f64>,
    pub tokens_per_s: Option<f64>,
    /// Given in place of tokens for images and other whole inputs.
    pub samples_per_step: Option<f64>,
    pub samples_per_s: Option<f64>,
    pub counted_from: Option<CountSource>,
    /// The time of a decode step, its requests, and the mean number of tokens that each attends to.
    pub time_per_output_token_ms: Option<f64>,
    pub decode_batch: Option<f64>,
    pub mean_context: Option<f64>,
    /// Matrix FLOPs over the step's time, against `peak`. Recomputed ones count only in `hfu_percent`.
    pub mfu_percent: Option<f64>,
    pub hfu_percent: Option<f64>,
    pub peak: Option<Peak>,
    /// The MFU against the best rate that a benchmark has reached, where that is known.
    pub achievable_mfu_percent: Option<f64>,
    /// Bytes over the step's time, against `bandwidth_gb_s`.
    pub mbu_percent: Option<f64>,
    pub bandwidth_gb_s: Option<f64>,
    pub bandwidth_basis: Option<Basis>,
    /// The share of the step's kernel time that has FLOPs, and the share whose work is inferred.
    pub modelled_percent: f64,
    pub inferred_percent: f64,
    /// Sentences on why a figure is unknown, and how to get it.
    pub without_throughput: Option<String>,
    pub without_mfu: Option<String>,
    pub without_mbu: Option<String>,
}

/// Where the number of tokens or samples in a step comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CountSource {
    Annotations,
    /// The recorded shapes of the layers, the embedding or the first layer.
    Shapes,
    Inferred,
    User,
}

/// What recording costs the host in a steady step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProfilerOverhead {
    /// `None` if the trace has too few ops that do nothing.
    pub low_ms: Option<f64>,
    pub high_ms: Option<f64>,
    /// Whether the GPU waits so long for the host that the verdict must be read with this.
    pub is_host_bound: bool,
    pub account: String,
}

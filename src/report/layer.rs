//! A model's repeated layer, folded into one.

use serde::{Deserialize, Serialize};

/// The layers of the forward or the backward pass. Every time is a median.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FoldedLayer {
    pub is_backward: bool,
    /// The kernels of the usual layer, in the order in which they run.
    pub kernels: Vec<LayerKernel>,
    /// The kernel time of each layer, from the model's first to its last.
    pub layer_ms: Vec<f64>,
    /// The layers whose time stands out, as indices into `layer_ms`. If over a third differ, none stands out.
    pub outliers: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayerKernel {
    pub role: String,
    pub name: String,
    pub time_ms: f64,
    /// That of its row in the table of operations.
    pub efficiency_percent: Option<f64>,
    pub inferred: bool,
}

impl FoldedLayer {
    pub fn time_ms(&self) -> f64 {
        self.kernels.iter().map(|kernel| kernel.time_ms).sum()
    }
}

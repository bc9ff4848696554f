//! Op signatures and their categories, and where they lie on the roofline.

use serde::{Deserialize, Serialize};

use super::{FindingRef, Impact, InferredWork, KernelPath, MeasuredPoint};
use crate::hardware::Peak;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TopOperation {
    pub category: String,
    pub time_ms: f64,
    pub percent_of_compute: f64,
    pub signatures: u64,
    /// What faster kernels could recover. `None` for a category listed for its size alone.
    pub impact: Option<Impact>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roofline {
    pub memory_bandwidth_gb_s: Option<f64>,
    /// A roof for each peak in use, highest first. Empty for an unknown device.
    pub roofs: Vec<Roof>,
    /// Indices into `operations`; each has `flops_per_byte` and `tflops` above zero.
    pub points: Vec<usize>,
    /// The points' share of the time of all operations.
    pub plotted_percent: f64,
    /// Kernels whose FLOPs and bytes come from counters.
    pub measured: Vec<MeasuredPoint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Roof {
    pub peak: Peak,
    pub ridge_flops_per_byte: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    Compute,
    Memory,
}

impl Bound {
    pub fn label(self) -> &'static str {
        match self {
            Self::Compute => "compute-bound",
            Self::Memory => "memory-bound",
        }
    }
}

/// All calls of one op with the same arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub name: String,
    pub category: String,
    /// `prefill` or `decode`.
    pub phase: Option<String>,
    pub input_dims: serde_json::Value,
    pub input_types: serde_json::Value,
    /// Its arguments, one entry a slot, such as `(8944,1024) bf16`.
    pub args: Vec<String>,
    pub library: Option<String>,
    /// The innermost module class around the first call.
    pub module: Option<String>,
    pub kernel_path: KernelPath,
    /// The kernels of the first call, in launch order.
    pub kernel_names: Vec<String>,
    pub count: u64,
    pub kernel_time_ms: f64,
    pub percent_of_total: f64,
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
    /// Set if `flops` and `bytes` are inferred, and not worked out from recorded shapes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inferred: Option<InferredWork>,
    pub flops_per_byte: Option<f64>,
    /// Achieved rates.
    pub tflops: Option<f64>,
    pub bandwidth_gb_s: Option<f64>,
    pub efficiency_percent: Option<f64>,
    pub bound: Option<Bound>,
    /// The arithmetic peak this row is held against.
    pub peak: Option<Peak>,
    /// Whether it is over 110% of its roof with no explanation, so that the efficiency cannot be trusted.
    pub anomaly: bool,
    /// What the figures assume, or why the row is above its roof.
    pub remark: Option<String>,
    /// The finding that lists this row.
    pub finding: Option<FindingRef>,
}

impl Operation {
    /// Its arguments, after its role if they are inferred.
    pub fn labelled_args(&self) -> Vec<String> {
        let role = self.inferred.iter().map(|inferred| format!("inferred {}", inferred.role));
        role.chain(self.args.iter().cloned()).collect()
    }
}

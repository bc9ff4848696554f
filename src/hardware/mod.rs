//! Devices as data: peak rates and where each figure comes from.

mod catalog;
mod detect;
mod estimate;
mod file;
pub mod occupancy;
mod per_clock;
mod plausible;
mod product_line;

#[cfg(not(target_arch = "wasm32"))]
pub use catalog::catalog;
pub use catalog::{data_sheet_peak, find};
pub use detect::detect;
pub use file::DeviceFile;
pub use product_line::ProductLine;
use serde::{Deserialize, Serialize};

use crate::trace::Vendor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    Fp64,
    Fp32,
    Tf32,
    Fp16,
    Bf16,
    Fp8,
    Int8,
    Fp4,
}

impl Precision {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fp64 => "fp64",
            Self::Fp32 => "fp32",
            Self::Tf32 => "tf32",
            Self::Fp16 => "fp16",
            Self::Bf16 => "bf16",
            Self::Fp8 => "fp8",
            Self::Int8 => "int8",
            Self::Fp4 => "fp4",
        }
    }
}

/// The arithmetic units that a peak belongs to: tensor or matrix cores, or ordinary vector lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Matrix,
    Vector,
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Matrix => "matrix",
            Self::Vector => "vector",
        }
    }
}

/// What kind of figure a peak is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// The best rate that a published benchmark reached.
    Achievable,
    DataSheet,
    /// Inferred from a sibling part or from the SM count and clock, or not confirmed by a source.
    Estimate,
    /// Typed in, or read from a device file.
    User,
}

/// The peak arithmetic rate of one unit at one precision.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peak {
    pub unit: Unit,
    pub precision: Precision,
    pub tflops: f64,
    pub basis: Basis,
}

impl Peak {
    /// The unit and precision, such as `matrix bf16`.
    pub fn name(self) -> String {
        format!("{} {}", self.unit.name(), self.precision.name())
    }
}

/// An accelerator's peak rates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    /// The catalogue id, or `None` for a device that the user described or whose peaks are estimated.
    pub id: Option<String>,
    pub name: String,
    pub vendor: Option<Vendor>,
    /// The number of SMs or CUs.
    #[serde(rename = "units")]
    pub sm_count: Option<u32>,
    pub memory_bandwidth_gb_s: f64,
    pub bandwidth_basis: Basis,
    pub last_level_cache_bytes: Option<u64>,
    /// The bandwidth of all links of one device, in one direction.
    pub link_gb_s: Option<f64>,
    pub peaks: Vec<Peak>,
    /// Limits of these figures that a reader should know.
    pub caveats: Vec<String>,
    pub sources: Vec<String>,
}

impl Device {
    /// The peak that limits work of this kind. Without fp64 matrix units, an fp64 GEMM runs on the vector units.
    pub fn peak(&self, unit: Unit, precision: Precision) -> Option<Peak> {
        match self.listed_peak(unit, precision) {
            None if precision == Precision::Fp64 => self.listed_peak(Unit::Vector, precision),
            listed => listed,
        }
    }

    /// The peak of exactly this unit and precision.
    pub fn listed_peak(&self, unit: Unit, precision: Precision) -> Option<Peak> {
        self.peaks.iter().copied().find(|peak| (peak.unit, peak.precision) == (unit, precision))
    }
}

/// How the device was identified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Certainty {
    /// The trace names this device.
    Named,
    /// Matched by fingerprint, scaled for a partition, or estimated from the architecture.
    Guessed,
    /// The user picked or described it.
    Chosen,
    Unknown,
}

/// The device whose peaks are used, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detection {
    pub peaks: Option<Device>,
    pub certainty: Certainty,
    /// The name in the trace, if any.
    pub reported_name: Option<String>,
    /// One sentence on how the device was identified. It holds no text from the trace.
    pub explanation: String,
    /// Ids of devices that the trace cannot tell from this one.
    pub alternatives: Vec<String>,
    /// The estimated arithmetic peaks of an unknown device. Without a bandwidth they make no roofline.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub estimated_peaks: Vec<Peak>,
}

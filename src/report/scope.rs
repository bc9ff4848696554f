//! What was analysed.

use serde::{Deserialize, Serialize};

use super::Filter;
use crate::trace::Vendor;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// File names without their folders: the trace, then any capture traces used.
    pub files: Vec<String>,
    /// Whether the trace says that Ridgepoint's generator made it.
    pub synthetic: bool,
    pub gpus: Vec<GpuChoice>,
    /// The index in `gpus` of the one analysed.
    pub selected_gpu: usize,
    #[serde(default)]
    pub device_kind: DeviceKind,
    /// A sentence on how the window was chosen and what fell outside it.
    pub window: String,
    /// The phase or range that the time split, the roofline and the tables are narrowed to.
    #[serde(default)]
    pub filter: Option<Filter>,
}

/// What sentences call the device. Field names say `gpu` for either kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    #[default]
    Gpu,
    Tpu,
}

impl DeviceKind {
    pub fn of(vendor: Option<Vendor>) -> Self {
        if vendor == Some(Vendor::Google) { Self::Tpu } else { Self::Gpu }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Gpu => "GPU",
            Self::Tpu => "TPU",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GpuChoice {
    /// `GPU 0`, or `Rank 2, GPU 2`.
    pub label: String,
    pub rank: Option<u32>,
    pub device: u32,
    pub events: u64,
}

/// What the model seems to be. Each field is `None` without firm evidence.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelIdentity {
    pub name: Option<String>,
    pub architecture: Option<String>,
    pub scale: Option<String>,
    pub precision: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GpuEventCounts {
    pub kernel: u64,
    pub memcpy: u64,
    pub memset: u64,
}

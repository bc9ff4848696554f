//! The work of kernels whose shapes were not recorded, from their names, their launch sizes and the model's sizes.
//!
//! `docs/inference.md` states the rules. `analysis::inference` decides which of them applies to which kernel.

mod class;
mod eager;
mod grid;
mod layer;
mod number_format;
mod projection;
mod symbol;

pub use class::{
    KernelClass, is_decode_attention, is_weight_gradient, is_whole_norm, named_group_size, runs_gelu, works_row_by_row,
};
pub use eager::{EagerKernel, Elements, Release, concatenation, device_copy, mean, row_wise};
pub use grid::{FlashKernel, GridFit, gemm_grid_fit, sequences_in_grid};
pub use layer::{Direction, Heads, Job, LayerSizes, Requests, Sequences, Sharding};
pub use number_format::{activation_type, has_narrow_type};
pub use projection::Projection;

pub use super::dtype::Dtype;
use super::{Cost, ServingStep};

/// The work of one launch, and what it was inferred from.
#[derive(Clone, Debug, PartialEq)]
pub struct Inferred {
    pub cost: Cost,
    pub label: InferredLabel,
    /// The serving step, for attention over a KV cache.
    pub step: Option<ServingStep>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InferredLabel {
    /// What the kernel does: `QKV projection` in a layer, or the op that PyTorch runs it for, such as `mul`.
    pub role: String,
    pub source: Source,
}

/// The start of the role of a kernel that activation checkpointing runs again.
const RECOMPUTED: &str = "recomputed ";

impl InferredLabel {
    pub fn is_recomputed(&self) -> bool {
        self.role.starts_with(RECOMPUTED)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The kernel's name and launch size, perhaps with those of its neighbours.
    LaunchSize,
    /// The size that the profiler recorded for a copy.
    CopySize,
    /// The kernel's place in a layer, the model's sizes, and this many tokens.
    Model { tokens: u64 },
}

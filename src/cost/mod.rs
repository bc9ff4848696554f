//! FLOPs and bytes from an op's arguments, and what names say about ops and kernels.
//!
//! `docs/models.md` states the formulas. Each file of `ops` holds one family: its table, its formulas and its tests.

mod args;
mod builder;
mod category;
mod collective;
mod dtype;
pub mod inferred;
mod kernel;
mod kernel_precision;
mod kernel_traits;
mod kernel_type;
mod library;
mod model;
mod ops;
mod registry;
mod serving_step;
#[cfg(test)]
mod testing;
mod types;

pub use args::Access;
pub use category::{Category, category};
pub use collective::CollectiveKind;
pub use kernel::{Lane, Tile, is_already_fused, is_layout_change, lane, tile, uses_tensor_cores};
pub use kernel_precision::precision_in_name;
pub use kernel_traits::{Author, KernelTraits, Role};
pub use kernel_type::{KernelType, kernel_type};
pub use library::library;
pub use model::{Model, Ownership};
pub use ops::generated::with_recorded_work;
pub use ops::paged_attention::WHOLE_CONTEXT;
pub use registry::{model, modelled_category};
pub use serving_step::{StepAnnotation, StepRole};
pub use types::*;

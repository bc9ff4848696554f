//! The fixes, one to a file. `docs/fixes.md` lists them.

mod attention_backend;
mod bucket_gradients;
mod cache_casts;
mod channels_last;
mod compile;
mod compile_rest;
mod data_loader;
pub mod edit_kernel;
mod fp8_gemms;
mod fused_attention;
mod fused_optimizer;
mod graphs;
mod larger_batch;
mod mixed_precision;
mod move_host_work;
mod overlap_collectives;
mod pad_shapes;
mod pin_memory;
mod pin_results;
mod prefetch_inputs;
mod quantize;
mod remove_sync;
mod reuse_memory;
mod slow_collective;
mod stop_recompiling;
mod straggler;
mod tf32;
mod tune_kernels;

use super::plan::Fix;

/// Every fix. Those that are not priced are listed in this order.
pub const FIXES: &[Fix] = &[
    data_loader::FIX,
    graphs::FIX,
    remove_sync::FIX,
    pin_memory::FIX,
    prefetch_inputs::FIX,
    pin_results::FIX,
    move_host_work::FIX,
    reuse_memory::FIX,
    stop_recompiling::FIX,
    mixed_precision::FIX,
    tf32::FIX,
    quantize::FIX,
    fp8_gemms::FIX,
    larger_batch::FIX,
    fused_attention::FIX,
    attention_backend::FIX,
    compile::FIX,
    compile_rest::FIX,
    cache_casts::FIX,
    fused_optimizer::FIX,
    channels_last::FIX,
    pad_shapes::FIX,
    straggler::FIX,
    slow_collective::FIX,
    bucket_gradients::FIX,
    overlap_collectives::FIX,
    tune_kernels::FIX,
    edit_kernel::FIX,
];

/// What most fixes import.
mod prelude {
    pub use crate::analysis::replay::{Edit, Estimate};
    pub use crate::analysis::stack::Engine;
    pub use crate::cost::{KernelType, Role};
    pub use crate::findings::system::Remedy;
    pub use crate::findings::{Chance, Effort, ExperimentKind, Feasibility};
    pub use crate::fixes::inputs::Inputs;
    pub use crate::fixes::location;
    pub use crate::fixes::plan::{Assessment, Fix, Plan, Question, in_use, ruled_out};
    pub use crate::fixes::step::{StepEvent, costliest};
    pub use crate::report::{LeverKind, Snippet};
    pub use crate::text::{code, counted, duration, percentage, short_kernel};
}

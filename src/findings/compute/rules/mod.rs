//! The compute rules, one to a file. A rule chooses the words of a finding; it never adds or removes one.

mod above_roof;
mod attention_copies;
pub mod attention_in_band;
mod batch_norm_layout;
mod below_compute_roof;
mod below_memory_roof;
mod broadcast_or_cast;
mod cache_writes;
mod compiled_op;
mod decode_attention;
mod depthwise_convolution;
mod expert_weights;
mod fp32_product;
mod fusable;
mod layout_transposes;
mod measured_work;
mod misaligned_product;
pub mod no_roofline;
mod optimiser_passes;
mod pointwise_convolution;
mod prefill_attention;
mod scattered_access;
mod skinny_product;
mod slow_attention;
mod slow_norm;
mod slow_reduction;
mod small_work;
mod strided_access;
mod tile_quantisation;
mod tiny_products;
mod unfused_experts;
mod wave_quantisation;
mod weak_generated_kernel;

use super::OpContext;
use crate::findings::Feasibility;

/// Every rule, from the most specific to the defaults. The first that fits a signature describes it.
pub const RULES: &[Rule] = &[
    measured_work::RULE,
    above_roof::RULE,
    no_roofline::RULE,
    compiled_op::RULE,
    fusable::RULE,
    fp32_product::RULE,
    tiny_products::RULE,
    misaligned_product::RULE,
    layout_transposes::RULE,
    small_work::RULE,
    skinny_product::RULE,
    tile_quantisation::RULE,
    wave_quantisation::RULE,
    attention_copies::RULE,
    cache_writes::RULE,
    decode_attention::RULE,
    prefill_attention::RULE,
    attention_in_band::RULE,
    slow_attention::RULE,
    depthwise_convolution::RULE,
    pointwise_convolution::RULE,
    expert_weights::RULE,
    unfused_experts::RULE,
    strided_access::RULE,
    broadcast_or_cast::RULE,
    batch_norm_layout::RULE,
    slow_norm::RULE,
    slow_reduction::RULE,
    weak_generated_kernel::RULE,
    scattered_access::RULE,
    optimiser_passes::RULE,
    below_compute_roof::RULE,
    below_memory_roof::RULE,
];

/// One explanation of why an op is slow, with its remedy.
pub struct Rule {
    /// The `rule` of a finding in the JSON export. It is public, and the rule's file is named after it.
    pub id: &'static str,
    /// Returns `None` if the rule does not fit.
    diagnose: fn(&OpContext) -> Option<Diagnosis>,
    pub feasibility: Feasibility,
}

/// What a rule says about one op signature.
pub struct Diagnosis {
    pub title: String,
    /// What is wrong.
    pub insight: String,
    pub action: String,
    /// The numbers that meet the condition.
    pub reasoning: String,
    /// Why the action works.
    pub resolution: &'static str,
}

pub fn first_fitting(op: &OpContext) -> Option<(&'static Rule, Diagnosis)> {
    RULES.iter().find_map(|rule| Some((rule, (rule.diagnose)(op)?)))
}

/// What most rules import.
mod prelude {
    pub use super::super::op_context::{GemmSizes, OpContext};
    pub use super::{Diagnosis, Rule};
    pub use crate::cost::Work;
    pub use crate::findings::{Chance, Effort, ExperimentKind, Feasibility};
    pub use crate::report::Bound;
    pub(crate) use crate::text::{self, count, counted, duration, figure, percentage};
}

//! The kernel rules, one to a file. Every rule that fires on a kernel makes a finding.

mod bank_conflicts;
mod block_size;
mod compute_bound;
mod data_layout;
mod divergence;
mod latency_bound;
mod leading_stall;
mod memory_bound;
mod partial_warp;
mod register_budget;
mod shared_memory_budget;
mod small_grid;
mod tail_wave;
#[cfg(test)]
mod testing;
mod tiny_block;
mod uncoalesced_access;
mod vector_width;
mod wasted_bandwidth;

use super::kernel_context::{Block, Grid, KernelContext};
use crate::report::{Confidence, Counters, Difficulty};
use crate::text::percentage;

/// Every rule. Of two findings on a kernel with the same gain, that of the earlier rule comes first.
pub const RULES: [&Rule; 17] = [
    &partial_warp::RULE,
    &tiny_block::RULE,
    &register_budget::RULE,
    &shared_memory_budget::RULE,
    &block_size::RULE,
    &small_grid::RULE,
    &tail_wave::RULE,
    &uncoalesced_access::RULE,
    &data_layout::RULE,
    &vector_width::RULE,
    &wasted_bandwidth::RULE,
    &divergence::RULE,
    &bank_conflicts::RULE,
    &leading_stall::RULE,
    &memory_bound::RULE,
    &compute_bound::RULE,
    &latency_bound::RULE,
];

pub struct Rule {
    /// The `rule` of a finding in the JSON export.
    pub id: &'static str,
    pub title: &'static str,
    /// Whether it needs counters.
    pub measured: bool,
    pub confidence: Confidence,
    pub effort: Difficulty,
    /// Why the confidence and the effort are rated so, as a clause.
    pub reason: &'static str,
    /// The other explanation that fits the same evidence, as a clause.
    pub alternative_explanation: &'static str,
    /// Returns `None` if the rule does not fire.
    pub check: fn(&KernelContext) -> Option<Advice>,
}

/// What a rule says about one kernel.
pub struct Advice {
    pub evidence: String,
    pub action: String,
    /// The figure to change, as it is now.
    pub current: String,
    /// The value to aim for.
    pub suggested: String,
    /// The share of the kernel's time that could go at best.
    pub gain: f64,
}

/// A sentence on how busy compute and memory are.
fn utilisations(counters: &Counters) -> String {
    let state = |busy: Option<f64>| {
        busy.map_or("was not measured".to_owned(), |busy| format!("is {} busy", percentage(100.0 * busy)))
    };
    format!("Compute {} and memory {}.", state(counters.compute_utilisation), state(counters.memory_utilisation))
}

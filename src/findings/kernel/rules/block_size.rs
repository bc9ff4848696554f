//! Another block size would fit more warps.

use super::tiny_block::MIN_THREADS;
use super::{Advice, Confidence, Difficulty, KernelContext, Rule};
use crate::findings::kernel::kernel_context::TARGET_OCCUPANCY;
use crate::hardware::occupancy::{LaunchResources, MAX_THREADS};
use crate::text::percentage;

const MIN_RISE: f64 = 0.05;

pub const RULE: Rule = Rule {
    id: "block-size",
    title: "A better block size",
    measured: false,
    confidence: Confidence::Medium,
    effort: Difficulty::Easy,
    reason: "the block size is easy to change, but occupancy is only capacity",
    alternative_explanation: "the kernel has enough independent work in each warp to hide its latency already",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let residency = kernel.residency()?;
    if residency.occupancy.share >= TARGET_OCCUPANCY || residency.resources.threads < MIN_THREADS {
        return None;
    }
    let with = |threads| residency.with(LaunchResources { threads, ..residency.resources });
    let sizes = (1..=MAX_THREADS / residency.architecture.lanes).map(|warps| warps * residency.architecture.lanes);
    // `max_by` takes the last of equal sizes, so going downwards finds the smallest.
    let best = sizes
        .rev()
        .max_by(|&a, &b| with(a).total_cmp(&with(b)))
        .filter(|&best| with(best) > residency.occupancy.share + MIN_RISE)?;
    Some(Advice {
        evidence: format!(
            "Occupancy is {}; with the same registers and shared memory, blocks of {best} threads would reach {}.",
            percentage(100.0 * residency.occupancy.share),
            percentage(100.0 * with(best))
        ),
        action: "Change the block size (`num_warps` in Triton). Check its shared memory, which often grows with the \
                 block."
            .to_owned(),
        current: format!("{} threads a block", residency.resources.threads),
        suggested: format!("{best} threads a block"),
        gain: kernel.gain_from_occupancy(&residency, with(best)),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn names_the_smallest_of_the_best_sizes() {
        assert_advises(&RULE, &launch(9000, 1024, 40, 0), "64 threads a block", 0.333);
        assert_silent(&RULE, &launch(9000, 256, 64, 0));
    }
}

//! Blocks of under 64 threads run out of block slots long before the warp slots are full.

use super::{Advice, Confidence, Difficulty, KernelContext, Rule};
use crate::hardware::occupancy::LaunchResources;
use crate::text::percentage;

pub const MIN_THREADS: u32 = 64;
const USUAL_THREADS: u32 = 256;

pub const RULE: Rule = Rule {
    id: "tiny-block",
    title: "Tiny blocks",
    measured: false,
    confidence: Confidence::Medium,
    effort: Difficulty::Easy,
    reason: "the block size is easy to change, but occupancy is only capacity",
    alternative_explanation: "the kernel has enough independent work in each warp to hide its latency already",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let residency = kernel.residency().filter(|residency| residency.resources.threads < MIN_THREADS)?;
    let raised = residency.with(LaunchResources { threads: USUAL_THREADS, ..residency.resources });
    Some(Advice {
        evidence: format!(
            "Blocks this small allow {} occupancy; blocks of {USUAL_THREADS} threads would allow {}.",
            percentage(100.0 * residency.occupancy.share),
            percentage(100.0 * raised)
        ),
        action: "Let each block do the work of several. Check its shared memory, which often grows with the block."
            .to_owned(),
        current: format!("{} threads a block", residency.resources.threads),
        suggested: format!("{USUAL_THREADS} threads a block"),
        gain: kernel.gain_from_occupancy(&residency, raised),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn fires_below_64_threads() {
        assert_advises(&RULE, &launch(90_000, 32, 32, 0), "256 threads a block", 0.5);
        assert_silent(&RULE, &launch(90_000, 64, 32, 0));
    }
}

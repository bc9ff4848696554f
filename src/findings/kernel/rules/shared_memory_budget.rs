//! Shared memory keeps occupancy below its target.

use super::{Advice, Confidence, Difficulty, KernelContext, Rule};
use crate::findings::kernel::kernel_context::TARGET_OCCUPANCY;
use crate::hardware::occupancy::LaunchResources;
use crate::text::{count, percentage};

const STEP: u32 = 128;

pub const RULE: Rule = Rule {
    id: "shared-memory-budget",
    title: "Shared memory limits occupancy",
    measured: false,
    confidence: Confidence::Low,
    effort: Difficulty::Difficult,
    reason: "smaller tiles lose reuse, and occupancy is only capacity",
    alternative_explanation: "the reuse that the large tile buys is worth more than the occupancy",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let residency = kernel.residency().filter(|residency| residency.occupancy.share < TARGET_OCCUPANCY)?;
    let with = |shared_bytes| residency.with(LaunchResources { shared_bytes, ..residency.resources });
    let mut smaller = (1..residency.resources.shared_bytes.div_ceil(STEP)).rev().map(|steps| steps * STEP);
    let budget = smaller.find(|&bytes| with(bytes) >= TARGET_OCCUPANCY)?;
    Some(Advice {
        evidence: format!(
            "Shared memory holds occupancy to {}; within the budget it would be {}.",
            percentage(100.0 * residency.occupancy.share),
            percentage(100.0 * with(budget))
        ),
        action: "Use smaller tiles or fewer pipeline stages, or reuse one buffer for several phases.".to_owned(),
        current: format!("{} shared bytes a block", count(residency.resources.shared_bytes.into())),
        suggested: format!("{} shared bytes a block", count(budget.into())),
        gain: kernel.gain_from_occupancy(&residency, with(budget)),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn names_the_largest_budget_that_reaches_the_target() {
        // Six blocks share 228 KiB, and the driver takes 1 KiB of each.
        assert_advises(&RULE, &launch(9000, 256, 32, 100_000), "37,888 shared bytes a block", 0.667);
        assert_silent(&RULE, &launch(9000, 256, 32, 37_888));
    }
}

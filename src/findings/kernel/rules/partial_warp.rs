//! A block that is not a whole number of warps leaves lanes idle in its last one.

use super::{Advice, Block, Confidence, Difficulty, KernelContext, Rule};
use crate::text::percentage;

pub const RULE: Rule = Rule {
    id: "partial-warp",
    title: "Partly filled warps",
    measured: false,
    confidence: Confidence::High,
    effort: Difficulty::Trivial,
    reason: "the idle lanes follow from the block size, which is one number",
    alternative_explanation: "memory, not lanes, sets the pace",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let Block { threads, warp_size } = kernel.block()?;
    if threads.is_multiple_of(warp_size) {
        return None;
    }
    let rounded = threads.checked_next_multiple_of(warp_size)?;
    let idle = f64::from(rounded - threads) / f64::from(rounded);
    Some(Advice {
        evidence: format!(
            "A block of {threads} threads takes {rounded} lanes, so {} of them never work.",
            percentage(100.0 * idle)
        ),
        action: format!("Launch a multiple of {warp_size} threads in each block, and give the added threads work."),
        current: format!("{threads} threads a block"),
        suggested: format!("{rounded} threads a block"),
        gain: idle.min(kernel.headroom()),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn fires_unless_the_block_is_whole_warps() {
        assert_advises(&RULE, &launch(9000, 100, 32, 0), "128 threads a block", 0.219);
        assert_silent(&RULE, &launch(9000, 96, 32, 0));
    }
}

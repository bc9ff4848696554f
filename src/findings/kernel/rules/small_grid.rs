//! Fewer blocks than SMs or CUs leave some of them with nothing to do.

use super::{Advice, Confidence, Difficulty, Grid, KernelContext, Rule};
use crate::text::{counted, percentage};

pub const RULE: Rule = Rule {
    id: "small-grid",
    title: "Too few blocks",
    measured: false,
    confidence: Confidence::Medium,
    effort: Difficulty::Moderate,
    reason: "the idle units are certain, but not all work can be split",
    alternative_explanation: "the work is serial, so more blocks would only wait for each other",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let Grid { blocks, sm_count } = kernel.grid()?;
    if blocks >= u64::from(sm_count) {
        return None;
    }
    let idle = 1.0 - blocks as f64 / f64::from(sm_count);
    Some(Advice {
        evidence: format!(
            "A grid of {} leaves {} of the {sm_count} SMs or CUs idle.",
            counted(blocks, "block"),
            percentage(100.0 * idle)
        ),
        action: "Split the work further, with smaller blocks or a split reduction, or batch several calls into one."
            .to_owned(),
        current: counted(blocks, "block"),
        suggested: format!("{sm_count} blocks or more"),
        gain: idle.min(kernel.headroom()),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn fires_below_one_block_for_each_sm() {
        assert_advises(&RULE, &launch(33, 256, 32, 0), "132 blocks or more", 0.75);
        assert_silent(&RULE, &launch(132, 256, 32, 0));
        assert_silent(&RULE, &LaunchGroup { overlapped: 90_000.0, ..launch(33, 256, 32, 0) });
    }
}

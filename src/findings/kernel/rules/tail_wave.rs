//! The last wave of blocks fills only part of the device, and can take as long as a full one.

use super::{Advice, Confidence, Difficulty, Grid, KernelContext, Rule};
use crate::text::{count, counted, fixed, percentage};

/// Beyond this the last wave is under a fifth of the time.
const MAX_WAVES: f64 = 5.0;
const MIN_LOSS: f64 = 0.1;

pub const RULE: Rule = Rule {
    id: "tail-wave",
    title: "A tail wave",
    measured: false,
    confidence: Confidence::Low,
    effort: Difficulty::Moderate,
    reason: "blocks do not finish in step, so a tail often costs less than this",
    alternative_explanation: "the blocks of the last wave run faster because they have the device to themselves",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let Grid { blocks, sm_count } = kernel.grid()?;
    let wave = u64::from(sm_count) * u64::from(kernel.residency()?.occupancy.blocks);
    let waves = blocks as f64 / wave as f64;
    let lost = 1.0 - waves / waves.ceil();
    let has_costly_tail = waves > 1.0 && waves < MAX_WAVES && lost >= MIN_LOSS;
    if !has_costly_tail {
        return None;
    }
    Some(Advice {
        evidence: format!(
            "The grid is {} waves of {} blocks, so {} of the block slots go unused.",
            fixed(waves, 2),
            count(wave),
            percentage(100.0 * lost)
        ),
        action: "Size the grid to whole waves and let each block loop over the work, or change the tile or batch size."
            .to_owned(),
        current: counted(blocks, "block"),
        suggested: format!("a multiple of {}", counted(wave, "block")),
        gain: lost.min(kernel.headroom()),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn fires_just_past_a_whole_wave() {
        assert_advises(&RULE, &launch(133, 1024, 64, 0), "a multiple of 132 blocks", 0.496);
        for blocks in [132, 260, 5 * 132 + 1] {
            assert_silent(&RULE, &launch(blocks, 1024, 64, 0));
        }
    }
}

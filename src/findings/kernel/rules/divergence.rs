//! The threads of a warp take different branches, which run one after the other.

use super::{Advice, Confidence, Difficulty, KernelContext, Rule};
use crate::text::percentage;

const MIN_ACTIVE: f64 = 0.7;

pub const RULE: Rule = Rule {
    id: "divergence",
    title: "Divergent warps",
    measured: true,
    confidence: Confidence::Medium,
    effort: Difficulty::Moderate,
    reason: "the idle lanes are measured, but the branches may follow the data",
    alternative_explanation: "the divergent part is short, and the time goes elsewhere",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let threads = kernel.group.geometry.threads;
    // Lanes that the block never fills are another rule's concern.
    let filled = match kernel.machine.architecture {
        Some(architecture) if threads > 0 => {
            f64::from(threads) / f64::from(threads.div_ceil(architecture.lanes)) / f64::from(architecture.lanes)
        }
        _ => 1.0,
    };
    let active = kernel.counters()?.warp_efficiency.filter(|&active| active / filled < MIN_ACTIVE)?;
    Some(Advice {
        evidence: format!(
            "On average only {} of a warp's lanes take part in an instruction.",
            percentage(100.0 * active)
        ),
        action: "Branch on values that a whole warp shares, or sort the work so that neighbours take the same path."
            .to_owned(),
        current: format!("{} of lanes active", percentage(100.0 * active)),
        suggested: "uniform branches".to_owned(),
        gain: (1.0 - active / filled).min(kernel.headroom_to_memory()),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn fires_below_70_percent_of_the_lanes_that_are_filled() {
        let kernel = |active| measured(Counters { warp_efficiency: Some(active), ..Counters::default() });
        assert_advises(&RULE, &kernel(0.5), "uniform branches", 0.5);
        assert_silent(&RULE, &kernel(0.7));
        assert_silent(&RULE, &LaunchGroup { counters: kernel(0.5).counters, ..launch(9000, 16, 32, 0) });
    }
}

//! The SMs are the busier side, so only fewer or cheaper instructions help much.

use super::{Advice, Confidence, Difficulty, KernelContext, Rule, utilisations};
use crate::report::BottleneckClass;
use crate::text::percentage;

pub const RULE: Rule = Rule {
    id: "compute-bound",
    title: "Instructions are the limit",
    measured: true,
    confidence: Confidence::Low,
    effort: Difficulty::Difficult,
    reason: "it takes a new inner loop",
    alternative_explanation: "the busy unit is the one for loads and stores, not for arithmetic",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let counters = kernel.counters().filter(|counters| counters.class == Some(BottleneckClass::Compute))?;
    let compute = counters.compute_utilisation?;
    Some(Advice {
        evidence: utilisations(counters),
        action: "Run fewer instructions: use the matrix units or a lower precision, and keep reused values in \
                 registers."
            .to_owned(),
        current: format!("compute {} busy", percentage(100.0 * compute)),
        suggested: "fewer instructions".to_owned(),
        gain: kernel.headroom(),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn claims_no_more_than_the_distance_to_the_roof() {
        assert_advises(&RULE, &classed(BottleneckClass::Compute, 0.85, 0.2), "fewer instructions", 0.15);
        assert_silent(&RULE, &classed(BottleneckClass::Balanced, 0.7, 0.65));
    }
}

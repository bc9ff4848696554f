//! Accesses that are mostly contiguous, but narrow or misaligned.

use super::uncoalesced_access::POOR;
use super::{Advice, Confidence, Difficulty, KernelContext, Rule};
use crate::text::percentage;

const GOOD: f64 = 0.85;

pub const RULE: Rule = Rule {
    id: "vector-width",
    title: "Narrow accesses",
    measured: true,
    confidence: Confidence::Medium,
    effort: Difficulty::Easy,
    reason: "wider types are a local change, but need aligned data",
    alternative_explanation: "the waste is at the ragged ends of rows, which wider accesses do not remove",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let used = kernel.counters()?.access_efficiency.filter(|used| (POOR..GOOD).contains(used))?;
    Some(Advice {
        evidence: format!("Threads use {} of the global memory that they fetch.", percentage(100.0 * used)),
        action: "Load and store 16 aligned bytes a thread, as with `float4`.".to_owned(),
        current: format!("{} of fetched bytes used", percentage(100.0 * used)),
        suggested: "128-bit accesses".to_owned(),
        gain: 1.0 - used,
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn fires_between_60_and_85_percent() {
        assert_advises(
            &RULE,
            &measured(Counters { access_efficiency: Some(0.6), ..Counters::default() }),
            "128-bit accesses",
            0.4,
        );
        assert_silent(&RULE, &measured(Counters { access_efficiency: Some(0.59), ..Counters::default() }));
        assert_silent(&RULE, &measured(Counters { access_efficiency: Some(0.85), ..Counters::default() }));
    }
}

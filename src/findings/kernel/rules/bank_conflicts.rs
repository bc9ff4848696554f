//! Threads hit the same bank of shared memory, so their accesses take turns.

use super::{Advice, Confidence, Difficulty, KernelContext, Rule};
use crate::text::percentage;

const MIN_SHARE: f64 = 0.1;

pub const RULE: Rule = Rule {
    id: "bank-conflicts",
    title: "Bank conflicts",
    measured: true,
    confidence: Confidence::Medium,
    effort: Difficulty::Easy,
    reason: "padding is a small change, but shared memory may not be the limit",
    alternative_explanation: "other work hides the repeated accesses",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let lost = kernel.counters()?.bank_conflicts.filter(|&lost| lost >= MIN_SHARE)?;
    Some(Advice {
        evidence: format!(
            "{} of the cycles spent on shared memory repeat an access because of a conflict.",
            percentage(100.0 * lost)
        ),
        action: "Pad each row of the shared tile by one element, or swizzle its column index.".to_owned(),
        current: format!("{} of accesses repeated", percentage(100.0 * lost)),
        suggested: "no conflicts".to_owned(),
        gain: lost.min(kernel.headroom_to_memory()),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn fires_from_10_percent() {
        let kernel = |lost| measured(Counters { bank_conflicts: Some(lost), ..Counters::default() });
        assert_advises(&RULE, &kernel(0.1), "no conflicts", 0.1);
        assert_silent(&RULE, &kernel(0.09));
    }
}

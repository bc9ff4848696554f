//! Neighbouring threads touch distant addresses, so most of each sector fetched is thrown away.

use super::{Advice, Confidence, Difficulty, KernelContext, Rule};
use crate::text::{fixed, percentage};

/// Access is poor when threads use less than this share of the bytes that they fetch.
pub const POOR: f64 = 0.6;
const SECTOR_BYTES: f64 = 32.0;

pub const RULE: Rule = Rule {
    id: "uncoalesced-access",
    title: "Uncoalesced access",
    measured: true,
    confidence: Confidence::High,
    effort: Difficulty::Moderate,
    reason: "the counters show the waste, and the fix is in the indexing",
    alternative_explanation: "caches serve the rest of each sector later, so little of the waste reaches memory",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let used = kernel.counters()?.access_efficiency.filter(|&used| used < POOR)?;
    Some(Advice {
        evidence: format!(
            "Threads use only {} of the global memory that they fetch, so it takes {} times the sectors needed.",
            percentage(100.0 * used),
            fixed(1.0 / used.max(1.0 / SECTOR_BYTES), 1)
        ),
        action: "Make consecutive threads read and write consecutive addresses. Step through the data by the size of \
                 the grid, and do not give each thread a chunk of its own."
            .to_owned(),
        current: format!("{} of fetched bytes used", percentage(100.0 * used)),
        suggested: "100%, from contiguous indices".to_owned(),
        gain: 1.0 - used,
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn fires_below_60_percent() {
        assert_advises(
            &RULE,
            &measured(Counters { access_efficiency: Some(0.25), ..Counters::default() }),
            "100%, from contiguous indices",
            0.75,
        );
        assert_silent(&RULE, &measured(Counters { access_efficiency: Some(0.6), ..Counters::default() }));
        assert_silent(&RULE, &launch(9000, 256, 32, 0));
    }
}

//! Scattered access, cured by laying the data out to suit the threads. `uncoalesced-access` changes the indexing
//! instead.

use super::uncoalesced_access::POOR;
use super::{Advice, Confidence, Difficulty, KernelContext, Rule};
use crate::text::percentage;

pub const RULE: Rule = Rule {
    id: "data-layout",
    title: "Scattered data layout",
    measured: true,
    confidence: Confidence::Medium,
    effort: Difficulty::Difficult,
    reason: "every user of the data has to change with its layout",
    alternative_explanation: "the indexing alone is at fault",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let used = kernel.counters()?.access_efficiency.filter(|&used| used < POOR)?;
    Some(Advice {
        evidence: format!(
            "{} of each sector fetched holds data that the warp does not want.",
            percentage(100.0 * (1.0 - used))
        ),
        action: "If the indexing cannot change, store each field as its own array, and align rows to 128 bytes."
            .to_owned(),
        current: format!("{} of fetched bytes used", percentage(100.0 * used)),
        suggested: "a structure of arrays".to_owned(),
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
            &measured(Counters { access_efficiency: Some(0.5), ..Counters::default() }),
            "a structure of arrays",
            0.5,
        );
        assert_silent(&RULE, &measured(Counters { access_efficiency: Some(0.6), ..Counters::default() }));
    }
}

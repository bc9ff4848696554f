//! Device memory is busy, and part of what it delivers is never used.

use super::{Advice, Confidence, Difficulty, KernelContext, Rule};
use crate::text::percentage;

const BUSY: f64 = 0.7;
const ATTAINABLE: f64 = 0.9;

pub const RULE: Rule = Rule {
    id: "wasted-bandwidth",
    title: "Wasted bandwidth",
    measured: true,
    confidence: Confidence::High,
    effort: Difficulty::Moderate,
    reason: "memory is the limit, so every byte saved is time saved",
    alternative_explanation: "the wasted sectors come from L2, not from device memory",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let counters = kernel.counters()?;
    let busy = counters.dram_utilisation.filter(|&busy| busy > BUSY)?;
    let used = counters.access_efficiency.filter(|&used| used < ATTAINABLE)?;
    Some(Advice {
        evidence: format!(
            "Device memory runs at {} of its peak, yet threads use only {} of what they fetch.",
            percentage(100.0 * busy),
            percentage(100.0 * used)
        ),
        action: "Coalesce and widen the accesses, so that the same bandwidth carries more useful bytes.".to_owned(),
        current: format!("{} of fetched bytes used", percentage(100.0 * used)),
        suggested: percentage(100.0 * ATTAINABLE) + " or more",
        gain: 1.0 - used / ATTAINABLE,
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn needs_both_a_busy_memory_and_waste() {
        let kernel = |busy, used| {
            measured(Counters { dram_utilisation: Some(busy), access_efficiency: Some(used), ..Counters::default() })
        };
        assert_advises(&RULE, &kernel(0.9, 0.45), "90% or more", 0.5);
        assert_silent(&RULE, &kernel(0.7, 0.45));
        assert_silent(&RULE, &kernel(0.9, 0.9));
    }
}

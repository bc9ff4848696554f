//! Neither the SMs nor memory are busy, so the kernel mostly waits.

use super::{Advice, Confidence, Difficulty, KernelContext, Rule, utilisations};
use crate::report::BottleneckClass;
use crate::text::percentage;

const WELL_USED: f64 = 0.6;

pub const RULE: Rule = Rule {
    id: "latency-bound",
    title: "Latency is the limit",
    measured: true,
    confidence: Confidence::Low,
    effort: Difficulty::Moderate,
    reason: "idle units show that there is room, but not what holds the kernel back",
    alternative_explanation: "the kernel is too short to fill the device at all",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let counters = kernel.counters().filter(|counters| counters.class == Some(BottleneckClass::Latency))?;
    let busiest = 1.0 - kernel.headroom();
    let resident =
        counters.achieved_occupancy.map(|share| format!(" Achieved occupancy is {}.", percentage(100.0 * share)));
    Some(Advice {
        evidence: utilisations(counters) + &resident.unwrap_or_default(),
        action: "Put more work in flight: a larger grid, or several independent loads in each thread.".to_owned(),
        current: format!("busiest unit at {}", percentage(100.0 * busiest)),
        suggested: percentage(100.0 * WELL_USED) + " or more",
        gain: 1.0 - busiest / WELL_USED,
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn aims_at_the_point_where_a_unit_counts_as_well_used() {
        assert_advises(&RULE, &classed(BottleneckClass::Latency, 0.1, 0.3), "60% or more", 0.5);
        assert_silent(&RULE, &classed(BottleneckClass::Memory, 0.1, 0.61));
    }
}

//! Memory is the busier side, so only moving fewer bytes helps much.

use super::{Advice, Confidence, Difficulty, KernelContext, Rule, utilisations};
use crate::report::BottleneckClass;
use crate::text::{figure, percentage};

/// The advice aims to double the reuse, which at best halves the time.
const HALF: f64 = 0.5;

pub const RULE: Rule = Rule {
    id: "memory-bound",
    title: "Memory is the limit",
    measured: true,
    confidence: Confidence::Low,
    effort: Difficulty::Difficult,
    reason: "more reuse means a new tiling or a fused kernel",
    alternative_explanation: "the kernel already reads and writes each byte only once",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let counters = kernel.counters().filter(|counters| counters.class == Some(BottleneckClass::Memory))?;
    let memory = counters.memory_utilisation?;
    let (current, suggested) = match counters.flops_per_byte {
        Some(intensity) if intensity > 0.0 => {
            (format!("{} FLOPs a byte", figure(intensity)), format!("{} FLOPs a byte", figure(2.0 * intensity)))
        }
        _ => (format!("memory {} busy", percentage(100.0 * memory)), "half the bytes".to_owned()),
    };
    Some(Advice {
        evidence: utilisations(counters),
        action: "Coalesce the accesses first. Then tile for reuse, fuse with a neighbouring kernel, or store in a \
                 narrower type."
            .to_owned(),
        current,
        suggested,
        gain: HALF.min(1.0 - counters.compute_utilisation.unwrap_or(0.0) / memory),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn halves_the_traffic_until_compute_is_the_limit() {
        assert_advises(&RULE, &classed(BottleneckClass::Memory, 0.1, 0.9), "half the bytes", 0.5);
        assert_advises(&RULE, &classed(BottleneckClass::Memory, 0.6, 0.8), "half the bytes", 0.25);
        assert_silent(&RULE, &classed(BottleneckClass::Balanced, 0.65, 0.7));
    }
}

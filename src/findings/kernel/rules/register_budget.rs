//! Registers keep occupancy below its target.

use super::{Advice, Confidence, Difficulty, KernelContext, Rule};
use crate::findings::kernel::kernel_context::TARGET_OCCUPANCY;
use crate::hardware::occupancy::LaunchResources;
use crate::text::percentage;

const MIN_REGISTERS: u32 = 8;

pub const RULE: Rule = Rule {
    id: "register-budget",
    title: "Registers limit occupancy",
    measured: false,
    confidence: Confidence::Low,
    effort: Difficulty::Moderate,
    reason: "a cap on registers can spill them, and occupancy is only capacity",
    alternative_explanation: "the kernel has enough independent work in each warp to hide its latency already",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    let residency = kernel.residency().filter(|residency| residency.occupancy.share < TARGET_OCCUPANCY)?;
    let with = |registers| residency.with(LaunchResources { registers, ..residency.resources });
    let budget =
        (MIN_REGISTERS..residency.resources.registers).rev().find(|&registers| with(registers) >= TARGET_OCCUPANCY)?;
    Some(Advice {
        evidence: format!(
            "Registers hold occupancy to {}; with {budget} a thread it would be {}.",
            percentage(100.0 * residency.occupancy.share),
            percentage(100.0 * with(budget))
        ),
        action: "Keep fewer values live, or cap the registers with `__launch_bounds__` (`maxnreg` in Triton). A cap \
                 that spills to local memory makes the kernel slower."
            .to_owned(),
        current: format!("{} registers a thread", residency.resources.registers),
        suggested: format!("{budget} registers a thread"),
        gain: kernel.gain_from_occupancy(&residency, with(budget)),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn names_the_largest_budget_that_reaches_the_target() {
        assert_advises(&RULE, &launch(9000, 256, 128, 0), "40 registers a thread", 0.667);
        assert_silent(&RULE, &launch(9000, 256, 40, 0));
    }

    #[test]
    fn is_silent_where_low_occupancy_is_by_design_or_costs_nothing() {
        let heavy = || launch(9000, 256, 128, 0);
        assert_silent(&RULE, &LaunchGroup { name: "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n", ..heavy() });
        assert_silent(&RULE, &LaunchGroup { name: "fmhaSm100aKernel_QkvE4m3", ..heavy() });
        assert_silent(&RULE, &LaunchGroup { name: "ncclDevKernel_AllReduce_Sum_f32_RING_LL", ..heavy() });
        assert_silent(&RULE, &LaunchGroup { efficiency: Some(0.8), ..heavy() });
        assert_silent(&RULE, &LaunchGroup { time: Some(3000.0), ..heavy() });
        assert_silent(&RULE, &launch(200, 256, 128, 0));
        assert_advises(&RULE, &LaunchGroup { efficiency: Some(0.7), ..heavy() }, "40 registers a thread", 0.3);
    }
}

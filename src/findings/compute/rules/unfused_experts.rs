//! MoE stages that run as separate kernels, with the activations in memory between them.

use super::prelude::*;
use crate::cost::Category;

pub const RULE: Rule = Rule {
    id: "unfused-experts",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Days,
        reason: "a fused MoE kernel exists only for some formats",
        alternative_explanation: "each stage is slow on its own",
        experiment: ExperimentKind::Counters,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    if op.row.category != Category::MoeUnfused {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} is a separate MoE stage", op.label()),
        insight: format!(
            "{} {}, and exchanges its activations with the other stage through memory.",
            op.what(),
            op.reaches()
        ),
        action: format!(
            "Use the engine's fused MoE kernel if it supports these weights; otherwise tune {} for this batch.",
            op.kernel_label()
        ),
        reasoning: op.measured(),
        resolution: "A fused kernel keeps each token's activations on chip from the up projection to the down \
                     projection.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    const STAGE: &str = "bf16[32768,4096] bf16[16,4096,4096] bf16[16,4096,2048] _ _ _ bf16[32768,2,2048]";

    #[test]
    fn fires_on_a_stage_but_not_on_a_fused_kernel() {
        assert_says(one_op("aiter::ck_moe_stage1", STAGE, "kernel_moe_gemm", 90_000.0), RULE.id, "through memory");
        assert_silent(fused_experts(32768, 90_000.0), RULE.id);
    }
}

//! An MoE layer whose experts each see too few tokens to pay for reading their weights.

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "expert-weights",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Days,
        reason: "it needs more tokens a step, or narrower weights",
        alternative_explanation: "routing is uneven, so fewer experts are read than the model assumes",
        experiment: ExperimentKind::Counters,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let &Work::Moe { tokens, experts, top_k } = op.work()? else { return None };
    let per_expert = tokens as f64 * top_k as f64 / experts.max(1) as f64;
    if !op.is_bound_by(Bound::Memory) {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} is limited by reading MoE weights", op.label()),
        insight: format!(
            "{} gives each expert {} tokens on average, and {}.",
            op.what(),
            figure(per_expert),
            op.reaches()
        ),
        action: format!(
            "Batch more than {} into each call of {}, or spread the experts over more GPUs.{}",
            counted(tokens, "token"),
            op.label(),
            op.also_tune()
        ),
        reasoning: format!(
            "{} The bytes assume that tokens spread evenly over the experts, which only counters can confirm.",
            op.measured()
        ),
        resolution: "An expert's weights are read once for all its tokens, so more tokens cost few more bytes.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_with_few_tokens() {
        assert_says(fused_experts(32, 900.0), RULE.id, "4.00 tokens on average");
        assert_silent(fused_experts(32768, 90_000.0), RULE.id);
    }
}

//! A 1×1 convolution that is limited by its activations.

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "pointwise-convolution",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Days,
        reason: "it needs fusion or another layout",
        alternative_explanation: "the library's algorithm is the cause",
        experiment: ExperimentKind::Layout,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let Work::Convolution { kernel, .. } = op.work()? else { return None };
    if kernel.iter().any(|&size| size != 1) || !op.is_bound_by(Bound::Memory) {
        return None;
    }
    Some(Diagnosis {
        title: format!("1×1 {} is limited by memory", op.label()),
        insight: format!("{} moves more than it computes, and {}.", op.what(), op.reaches()),
        action: format!("Keep the tensors of {} channels-last, and fuse the norm or activation beside it.", op.label()),
        reasoning: format!("{} It does {}; above 60% of the bandwidth is attainable.", op.measured(), op.intensity()?),
        resolution: "Channels-last makes it a plain GEMM with contiguous reads, and fusing saves a pass over the \
                     activations.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_a_one_by_one() {
        assert_says(
            one_op("aten::convolution", &conv_args(64, 1, 1), "conv", 900.0),
            RULE.id,
            "moves more than it computes",
        );
        assert_silent(one_op("aten::convolution", &conv_args(64, 3, 1), "conv", 900.0), RULE.id);
    }
}

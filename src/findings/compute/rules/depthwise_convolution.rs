//! A depthwise convolution, which has too little arithmetic for the matrix units.

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "depthwise-convolution",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Days,
        reason: "such kernels have little headroom",
        alternative_explanation: "the tensor's layout is the cause",
        experiment: ExperimentKind::Layout,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let &Work::Convolution { in_channels, groups, .. } = op.work()? else { return None };
    if groups <= 1 || groups != in_channels {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} is depthwise", op.label()),
        insight: format!("{} filters each of its {groups} channels alone, and {}.", op.what(), op.reaches()),
        action: format!(
            "Try channels-last and a dedicated depthwise kernel in place of {}; expect a limited gain.",
            op.kernel_label()
        ),
        reasoning: format!("{} Good depthwise kernels exceed half of the bandwidth.", op.measured()),
        resolution: "A dedicated kernel keeps each window on chip and reads neighbouring channels together.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_when_groups_equal_channels() {
        assert_says(one_op("aten::convolution", &conv_args(256, 3, 256), "conv", 900.0), RULE.id, "256 channels alone");
        assert_silent(one_op("aten::convolution", &conv_args(256, 3, 32), "conv", 900.0), RULE.id);
    }
}

//! An optimiser step that makes a separate pass over the parameters for each arithmetic op.

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "optimiser-passes",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "it is one argument of the optimiser",
        alternative_explanation: "the tensors are too small for any kernel to fill the device",
        experiment: ExperimentKind::LaunchOverhead,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    if !op.row.name.starts_with("aten::_foreach_") {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} is one of several passes over the parameters", op.label()),
        insight: format!(
            "{} {}, and every such op reads and writes all of its tensors again.",
            op.what(),
            op.reaches()
        ),
        action: format!(
            "Pass `fused=True` to the optimiser, so that {} joins one kernel for the whole update.",
            op.label()
        ),
        reasoning: op.measured(),
        resolution: "A fused update reads each parameter, gradient and state once.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_a_foreach_op() {
        assert_says(
            one_op("aten::_foreach_mul_", "list[[8192,8192]] =0.9", "multi_tensor_apply_kernel<float>", 900.0),
            RULE.id,
            "fused=True",
        );
        assert_silent(one_op("aten::mul_", "f32[8192,8192] =0.9", "elementwise", 900.0), RULE.id);
    }
}

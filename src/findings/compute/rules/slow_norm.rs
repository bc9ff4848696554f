//! A norm far below a bandwidth that simple ops reach in the same trace.

use super::prelude::*;

const SLOW_PERCENT: f64 = 20.0;
const HEALTHY_PERCENT: f64 = 70.0;

pub const RULE: Rule = Rule {
    id: "slow-norm",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Days,
        reason: "another implementation usually exists",
        alternative_explanation: "the rows are too short or too few for any kernel",
        experiment: ExperimentKind::Counters,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let &Work::Norm { kind, width } = op.work()? else { return None };
    let norm = kind.name();
    let reference = op.surroundings.best_elementwise;
    if !op.is_below(SLOW_PERCENT) || reference <= HEALTHY_PERCENT {
        return None;
    }
    Some(Diagnosis {
        title: format!("The {norm} kernel is far below the bandwidth"),
        insight: format!(
            "{} {}, while elementwise ops in this trace reach {}.",
            op.what(),
            op.reaches(),
            percentage(reference)
        ),
        action: format!(
            "Replace {} with another {norm} for a width of {width}, from the vendor's library or `torch.compile`.",
            op.kernel_label()
        ),
        reasoning: format!("{} The memory system is not the limit, so the kernel is.", op.measured()),
        resolution: "A kernel sized for this width keeps each row on chip between the statistics and the scaling.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    fn norm_beside_relu(relu_micros: f64) -> Script {
        let mut script =
            one_op("aten::layer_norm", "bf16[8192,4096] =[4096] bf16[4096] bf16[4096]", "layer_norm", 400.0);
        script.op("aten::relu", LARGE, "elementwise", relu_micros);
        script
    }

    #[test]
    fn fires_when_simple_ops_are_healthy() {
        assert_says(norm_beside_relu(110.0), RULE.id, "elementwise ops in this trace");
        assert_silent(norm_beside_relu(160.0), RULE.id);
    }
}

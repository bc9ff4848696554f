//! A compiler-generated reduction or norm that is far below the bandwidth.

use super::prelude::*;

const WEAK_PERCENT: f64 = 30.0;

pub const RULE: Rule = Rule {
    id: "weak-generated-kernel",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "autotuning is one setting",
        alternative_explanation: "the kernel reads only part of the buffers that the model counts",
        experiment: ExperimentKind::Disassembly,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    if op.work()? != &(Work::Generated { reduces: true }) || !op.is_below(WEAK_PERCENT) {
        return None;
    }
    Some(Diagnosis {
        title: format!("Generated reduction {} is weak", op.label()),
        insight: format!("{} {}.", op.what(), op.reaches()),
        action: format!(
            "Compile with `mode=\"max-autotune\"`, or call a library kernel in place of {}.",
            op.kernel_label()
        ),
        reasoning: format!(
            "{} The compiler picks a reduction's block size by heuristic unless it is told to search.",
            op.measured()
        ),
        resolution: "A searched block size, or a dedicated kernel, keeps enough loads in flight to use the bandwidth.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    const BUFFERS: &str = "bf16[8192,8192] f32[8192] =8192 =8192";

    #[test]
    fn fires_below_thirty_percent() {
        assert_says(
            one_op("triton_red_fused_sum_0", BUFFERS, "triton_red_fused_sum_0", 200.0),
            RULE.id,
            "max-autotune",
        );
        assert_silent(one_op("triton_red_fused_sum_0", BUFFERS, "triton_red_fused_sum_0", 100.0), RULE.id);
    }
}

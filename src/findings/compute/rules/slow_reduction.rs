//! A sum, mean, maximum or softmax far below the bandwidth.

use super::prelude::*;

const SLOW_PERCENT: f64 = 50.0;

pub const RULE: Rule = Rule {
    id: "slow-reduction",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Days,
        reason: "the reduction must be reshaped or compiled",
        alternative_explanation: "each thread's additions wait for one another",
        experiment: ExperimentKind::Dependency,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let (&Work::Reduce { reduced_len: length } | &Work::Softmax { row_len: length }) = op.work()? else {
        return None;
    };
    if !op.is_below(SLOW_PERCENT) {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} reduces {} elements at a time, slowly", op.label(), count(length)),
        insight: format!("{} {}, reducing {} at a time.", op.what(), op.reaches(), counted(length, "element")),
        action: format!(
            "Make the axis of {} that {} reduces the contiguous one, or fuse it with the op that produces its input.",
            count(length),
            op.label()
        ),
        reasoning: format!(
            "{} How {} splits the reduction needs hardware counters to see.",
            op.measured(),
            op.kernel_label()
        ),
        resolution: "Reducing along memory order gives coalesced loads, and a fused reduction does not read its input \
                     at all.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_below_half_the_bandwidth() {
        assert_says(
            one_op("aten::sum", "bf16[8192,8192] =[0] =False _", "reduce_kernel", 100.0),
            RULE.id,
            "8,192 elements",
        );
        assert_silent(one_op("aten::sum", "bf16[8192,8192] =[0] =False _", "reduce_kernel", 70.0), RULE.id);
    }
}

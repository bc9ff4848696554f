//! An op whose time lies mostly in a fusion finding of less than high confidence.

use super::prelude::*;
use crate::findings::compute::surroundings::Fusable;

/// Below this efficiency the kernel is slow in itself, and another rule says why.
const MIN_EFFICIENCY_PERCENT: f64 = 30.0;

pub const RULE: Rule = Rule {
    id: "fusable",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Days,
        reason: "tuning it alone leaves the round trips through memory",
        alternative_explanation: "the kernel itself reads memory badly",
        experiment: ExperimentKind::Counters,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let Fusable { time, rank } = op.surroundings.fusable[op.index];
    let unclaimed = op.row.totals.time - op.surroundings.claimed[op.index];
    if 2 * time <= unclaimed || op.is_below(MIN_EFFICIENCY_PERCENT) {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} is one link of a memory-bound chain", op.label()),
        insight: format!("{} {}, and exchanges that tensor with a neighbouring kernel.", op.what(), op.reaches()),
        action: format!(
            "Fuse {} as in fusion finding P{rank} instead of tuning it; the two scores do not add.",
            op.label()
        ),
        reasoning: format!("{} {} of its time is in that chain.", op.measured(), duration(time as f64)),
        resolution: "A fused kernel never writes the intermediate tensor, which saves more than moving it faster \
                     could.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    fn relu_after(producer: &str) -> Script {
        let mut script = Script::h100();
        script.op(producer, LARGE, "vectorized_elementwise_kernel", 400.0);
        script.op("aten::relu", "bf16[8192,8192]", "vectorized_elementwise_kernel", 200.0);
        script
    }

    #[test]
    fn fires_inside_a_chain() {
        assert_says(relu_after("aten::silu"), RULE.id, "fusion finding P1");
        assert_silent(relu_after("custom::op"), RULE.id);
    }
}

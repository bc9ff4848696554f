//! The default for a memory-bound op that no specific rule explains.

use super::prelude::*;

const NEAR_ROOF_PERCENT: f64 = 60.0;

pub const RULE: Rule = Rule {
    id: "below-memory-roof",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Weeks,
        reason: "nothing in the trace explains the gap",
        alternative_explanation: "the kernel moves more bytes than the ideal that the model counts",
        experiment: ExperimentKind::Counters,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let point = op.roofline_point()?;
    let (action, resolution) = if point.efficiency >= NEAR_ROOF_PERCENT {
        (
            format!(
                "Move fewer bytes: fuse {} with its producer or consumer, or keep its tensors in a narrower type.",
                op.label()
            ),
            "So close to the roof, only traffic that never happens saves much time.",
        )
    } else {
        (
            format!(
                "Collect memory counters for {} to see whether its loads are coalesced and wide, or replace it with a \
                 compiled kernel.",
                op.kernel_label()
            ),
            "Wide, coalesced loads use the whole of every memory transaction.",
        )
    };
    Some(Diagnosis {
        title: format!("{} {}", op.label(), op.reaches()),
        insight: format!("{} is limited by memory, and {}.", op.what(), op.reaches()),
        action,
        reasoning: format!(
            "{} Those bytes are the ideal: each operand read once, and each result written once.",
            op.measured()
        ),
        resolution,
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_a_plain_large_stream() {
        assert_says(one_op("aten::relu", LARGE, "elementwise", 400.0), RULE.id, "limited by memory");
        assert_silent(one_op("aten::mm", SQUARE, "gemm", 400.0), RULE.id);
    }
}

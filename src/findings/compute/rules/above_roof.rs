//! An op that beats its roof for no known reason. It is reported as an anomaly, never as efficient.

use super::prelude::*;
use crate::analysis::roofline::RoofPosition;

pub const RULE: Rule = Rule {
    id: "above-roof",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Days,
        reason: "the roofline of this row is not to be trusted",
        alternative_explanation: "the peak or the precision is wrong, and the kernel is fine",
        experiment: ExperimentKind::Calibration,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let point = op.roofline_point().filter(|point| point.position == RoofPosition::Anomaly)?;
    let assumption = op.cost()?.assumption.map(|clause| format!(" The model assumes that {clause}."));
    Some(Diagnosis {
        title: format!("[ANOMALY] {} is above its roof", op.label()),
        insight: format!(
            "{} appears to run at {} of its roof, which is impossible, so its efficiency is unknown.",
            op.what(),
            percentage(point.efficiency),
        ),
        action: format!(
            "Check the selected device and the precision of {}, then measure its real work with hardware counters.",
            op.kernel_label()
        ),
        reasoning: format!(
            "{} Either the peak is too low, or the kernel skips work that the model counts.{}",
            op.measured(),
            assumption.unwrap_or_default(),
        ),
        resolution: "Counted FLOPs and bytes replace the modelled ones, and show whether any gap is left.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_beyond_the_noise_limit() {
        assert_says(one_op("aten::mm", SQUARE, "gemm", 100.0), RULE.id, "impossible");
        assert_silent(one_op("aten::mm", SQUARE, "gemm", 165.0), RULE.id);
    }
}

//! Fused attention that does as well as is usual for its length.

use super::prelude::*;
use crate::hardware::Precision;

pub const RULE: Rule = Rule {
    id: "attention-in-band",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Weeks,
        reason: "it already does as well as such kernels usually do",
        alternative_explanation: "a newer back end does better on this device",
        experiment: ExperimentKind::Counters,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let &Work::Attention { query_len, key_len, .. } = op.work()? else { return None };
    let length = query_len.min(key_len);
    let EfficiencyBand { low, high } = usual_band(length);
    // The bands are those of 16-bit kernels.
    if op.is_below(low) || op.row.cost.as_ref()?.precision == Some(Precision::Fp32) {
        return None;
    }
    Some(Diagnosis {
        title: format!("Fused attention is normal for {} tokens", count(length)),
        insight: format!(
            "{} {}; {low}% to {high}% is usual at this length, so little of the gap can be closed.",
            op.what(),
            op.reaches()
        ),
        action: format!(
            "Leave {} until the other findings are done; then compare attention back ends, or pack longer sequences.",
            op.kernel_label()
        ),
        reasoning: format!(
            "{} The softmax and the loads of each tile cannot be hidden behind so few matrix steps.",
            op.measured()
        ),
        resolution: "Longer sequences spread each tile's fixed work over more keys.",
    })
}

/// A range of efficiencies, as percentages of the peak.
#[derive(Clone, Copy)]
pub struct EfficiencyBand {
    pub low: f64,
    pub high: f64,
}

/// What fused attention kernels usually reach, by sequence length.
const USUAL_BANDS: [(f64, EfficiencyBand); 4] = [
    (512.0, EfficiencyBand { low: 5.0, high: 15.0 }),
    (1024.0, EfficiencyBand { low: 20.0, high: 40.0 }),
    (2048.0, EfficiencyBand { low: 40.0, high: 60.0 }),
    (4096.0, EfficiencyBand { low: 50.0, high: 70.0 }),
];

/// The usual efficiencies at a sequence length, interpolated between the two nearest in the table.
pub fn usual_band(length: u64) -> EfficiencyBand {
    let length = length as f64;
    let upper = USUAL_BANDS.partition_point(|&(listed, _)| listed < length).clamp(1, USUAL_BANDS.len() - 1);
    let (shorter, from) = USUAL_BANDS[upper - 1];
    let (longer, to) = USUAL_BANDS[upper];
    let along = ((length - shorter) / (longer - shorter)).clamp(0.0, 1.0);
    let interpolate = |from: f64, to: f64| (from + along * (to - from)).round();
    EfficiencyBand { low: interpolate(from.low, to.low), high: interpolate(from.high, to.high) }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_within_the_band() {
        assert_says(one_op(FLASH, &flash_args(2048), "flash_fwd_kernel", 400.0), RULE.id, "40% to 60% is usual");
        assert_silent(one_op(FLASH, &flash_args(2048), "flash_fwd_kernel", 600.0), RULE.id);
    }
}

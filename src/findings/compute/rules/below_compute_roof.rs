//! The default for a compute-bound op that no specific rule explains.

use super::prelude::*;
use crate::hardware::{Precision, Unit};

pub const RULE: Rule = Rule {
    id: "below-compute-roof",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Weeks,
        reason: "nothing in the trace explains the gap",
        alternative_explanation: "the clock or the power limit holds the device below its published peak",
        experiment: ExperimentKind::Shape,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let peak = op.roofline_point().filter(|point| point.bound == Bound::Compute)?.peak?;
    let (label, kernel) = (op.label(), op.kernel_label());
    let tuning = match op.work()? {
        Work::Gemm { .. } if op.has_tunable_op() => {
            format!("Let the library search its kernels for the shapes of {label} (`PYTORCH_TUNABLEOP_ENABLED=1`)")
        }
        Work::Gemm { .. } => format!("Time {label} beside a large square GEMM, to see what this GPU really reaches"),
        Work::Convolution { .. } => format!(
            "Let the library search its algorithms for {label} with `torch.backends.cudnn.benchmark = True`, unless it \
             already does"
        ),
        _ => format!("Profile {kernel} with hardware counters, to see what limits it"),
    };
    let fp8 = op.context.device?.peak(Unit::Matrix, Precision::Fp8);
    let is_16_bit_matrix_work =
        peak.unit == Unit::Matrix && matches!(peak.precision, Precision::Bf16 | Precision::Fp16);
    let is_convolution = matches!(op.work()?, Work::Convolution { .. });
    let mut action = format!("{tuning}.");
    if let Some(fp8) = fp8
        && is_16_bit_matrix_work
        && !is_convolution
    {
        action += &format!(" If accuracy allows, fp8 raises the peak to {} TFLOP/s.", figure(fp8.tflops));
    }
    Some(Diagnosis {
        title: format!("{label} {}", op.reaches()),
        insight: format!("{} is limited by arithmetic, and {}.", op.what(), op.reaches()),
        action,
        reasoning: format!(
            "{} It does {}. The trace shows no fault of shape or layout, so the rest needs hardware counters.",
            op.measured(),
            op.intensity()?
        ),
        resolution: "A kernel whose tile suits the shape keeps more of the matrix units working on the same FLOPs.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_a_plain_large_gemm() {
        assert_says(one_op("aten::mm", SQUARE, "gemm", 400.0), RULE.id, "limited by arithmetic");
        assert_silent(one_op("aten::relu", LARGE, "elementwise", 400.0), RULE.id);
    }
}

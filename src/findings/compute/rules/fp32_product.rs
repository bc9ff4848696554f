//! A GEMM or convolution in full fp32, on a device whose matrix units are much faster at a lower precision.

use super::prelude::*;
use crate::hardware::{Device, Peak, Precision, Unit};

pub const RULE: Rule = Rule {
    id: "fp32-product",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "it is one setting, if the model tolerates the precision",
        alternative_explanation: "the shape limits it, whatever the precision",
        experiment: ExperimentKind::Precision,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    if op.cost()?.unit != Unit::Matrix {
        return None;
    }
    let peak = op.roofline_point().filter(|point| point.bound == Bound::Compute)?.peak?;
    // The switch for TF32 reaches neither attention nor MIOpen, and cuDNN has it on already.
    let is_gemm = matches!(op.work(), Some(Work::Gemm { .. }));
    let faster = faster_peak(op.context.device?, peak, is_gemm)?;
    let setting = match faster.precision {
        _ if !op.context.analysis.stack.is_pytorch() => "Lower the precision",
        Precision::Tf32 => "Call `torch.set_float32_matmul_precision(\"high\")`, or use `torch.autocast`,",
        _ => "Use `torch.autocast`",
    };
    Some(Diagnosis {
        title: format!("{} runs in fp32, off the fast matrix units", op.label()),
        insight: format!(
            "{} runs in full fp32, whose peak is {} TFLOP/s; the {} peak is {}.",
            op.what(),
            figure(peak.tflops),
            faster.precision.name(),
            figure(faster.tflops),
        ),
        action: format!("{setting} so that {} runs on the fast matrix units, and check the accuracy.", op.label(),),
        reasoning: format!(
            "{} The name of {} shows no reduced precision. The score covers only the gap to the fp32 peak.",
            op.measured(),
            op.kernel_label(),
        ),
        resolution: "Matrix units multiply shorter mantissas several times faster, and still accumulate in fp32.",
    })
}

/// The smallest step down from fp32 that at least doubles the peak.
fn faster_peak(device: &Device, peak: Peak, can_use_tf32: bool) -> Option<Peak> {
    if peak.precision != Precision::Fp32 {
        return None;
    }
    let lower = [Precision::Tf32, Precision::Bf16, Precision::Fp16].into_iter().skip(usize::from(!can_use_tf32));
    let mut peaks = lower.filter_map(|precision| device.peak(Unit::Matrix, precision));
    peaks.find(|lower| lower.tflops >= 2.0 * peak.tflops)
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    const FP32: &str = "f32[4096,4096] f32[4096,4096]";

    #[test]
    fn fires_unless_the_kernel_uses_tensor_cores() {
        assert_says(
            one_op("aten::mm", FP32, "ampere_sgemm_128x64_nn", 4000.0),
            RULE.id,
            "set_float32_matmul_precision",
        );
        assert_silent(one_op("aten::mm", FP32, "sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n", 4000.0), RULE.id);
    }
}

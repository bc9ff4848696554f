//! Let fp32 GEMMs run on the matrix units as TF32. The switch reaches neither attention nor MIOpen.

use super::prelude::*;
use crate::fixes::precision::{Family, MathKernel, has_units_for, math_kernels};
use crate::hardware::Precision;

pub const FIX: Fix = Fix {
    id: "tf32",
    name: "TF32 for fp32 GEMMs",
    kind: LeverKind::Kernel,
    bound: "compute, in fp32 GEMMs",
    rules: &[],
    remedy: None,
    includes: &["tune-kernels"],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "it is one setting, and tensors stay in fp32",
        alternative_explanation: "the shapes limit these GEMMs, whatever the precision",
        experiment: ExperimentKind::Precision,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let math = math_kernels(inputs);
    let gemms_in = |precision| -> Vec<&MathKernel> {
        // A matrix-vector kernel is bound by memory, and never uses the matrix units.
        let gemms = math
            .iter()
            .filter(|each| each.family == Family::Gemm && each.kernel.traits.role != Some(Role::MatrixVector));
        gemms.filter(|each| each.precision == precision).collect()
    };
    let (fp32, tf32) = (gemms_in(Precision::Fp32), gemms_in(Precision::Tf32));
    let [fp32_time, tf32_time] = [&fp32, &tf32].map(|kernels| step.time_of(kernels.iter().map(|each| &each.kernel)));
    if tf32_time > 0.0 && tf32_time >= fp32_time {
        return in_use("The 32-bit GEMMs run in TF32.");
    }
    let lead = costliest(fp32.iter().map(|each| &each.kernel))?;
    if !has_units_for(inputs, Precision::Tf32)? {
        return ruled_out("This GPU has no TF32.");
    }
    let mut action = "Allow TF32 for fp32 GEMMs, and check the accuracy.".to_owned();
    if inputs.context.is_amd() && inputs.stack.is_pytorch() {
        action += " Older ROCm builds of PyTorch also need `HIPBLASLT_ALLOW_TF32=1`.";
    }
    Plan {
        title: "Turn on TF32 for fp32 GEMMs".into(),
        problem: format!("GEMMs in full fp32 take {}, on a GPU with faster TF32 units.", step.part(fp32_time)),
        details: format!("The costliest is {}.", code(&short_kernel(lead.name()))),
        action,
        location: Some(location::of_event(inputs.context, &lead)),
        code: match inputs.stack {
            stack if stack.is_pytorch() => Snippet::python("torch.set_float32_matmul_precision(\"high\")"),
            stack if stack.is_xla() => {
                Snippet::python("jax.config.update(\"jax_default_matmul_precision\", \"tensorfloat32\")")
            }
            _ => Snippet::cpp("cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);")
                .filter(|_| !inputs.context.is_amd()),
        },
        edits: fp32
            .iter()
            .map(|each| each.kernel.scaled(each.factor_at(Precision::Tf32, inputs.context.device)))
            .collect(),
        assumption: "those GEMMs run at the TF32 rate, and nothing else changes".into(),
        lead_row: lead.row_index(),
        ..Plan::default()
    }
    .applies()
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    fn in_a_graph(kernel: &'static str) -> Script {
        steps(|script| script.replay_graph(&[(kernel, 5_000.0), ("custom_kernel", 5_000.0)])).on_device("")
    }

    #[test]
    fn gemms_inside_a_graph_count() {
        assert_proposed(&in_a_graph("ampere_sgemm_128x64_tn"), "tf32", 10.0 / 7.0);
    }

    #[test]
    fn a_tensor_op_with_no_16_bit_type_is_in_use() {
        assert_status(&in_a_graph("cutlass_80_tensorop_s1688gemm_128x128_16x5_tn_align4"), "tf32", InUse);
    }

    #[test]
    fn attention_convolutions_and_volta_are_not_reached() {
        for kernel in ["fmha_cutlassF_f32_aligned_64x64_rf_sm80", "ampere_scudnn_128x64_relu", "volta_sgemm_128x64_tn"]
        {
            assert_not_proposed(&in_a_graph(kernel), "tf32");
        }
    }
}

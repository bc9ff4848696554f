//! Run the GEMMs of a serving engine's prefill in fp8, at twice the peak.

use super::prelude::*;
use crate::fixes::precision::{Family, MathKernel, has_narrow_weights, math_kernels};
use crate::hardware::{Precision, Unit};

/// The peak doubles, but fp8 GEMMs reach less of theirs, and the activations must be quantised first.
const IN_FP8: Estimate = Estimate::new(0.82, 0.66, 0.54);
/// With fewer tokens in a step, its GEMMs are bound by their weights.
const MIN_TOKENS: u64 = 512;

pub const FIX: Fix = Fix {
    id: "fp8-gemms",
    name: "Prefill GEMMs in 8 bits or fewer",
    kind: LeverKind::Kernel,
    bound: "compute, in 16-bit GEMMs",
    rules: &[],
    remedy: None,
    includes: &["tune-kernels", "quantize"],
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "it is one option, but the accuracy must be checked",
        alternative_explanation: "the power limit or the scaling kernels take the gain back",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let (step, context) = (&inputs.step, inputs.context);
    let snippet = match inputs.stack.engine? {
        Engine::Vllm => Snippet::shell("vllm serve MODEL --quantization fp8_per_tensor  # fp8 in older releases"),
        Engine::Sglang => Snippet::shell("sglang serve --model-path MODEL --quantization fp8"),
        Engine::LlamaCpp => return None,
    };
    context.device?.peak(Unit::Matrix, Precision::Fp8)?;
    let is_in_prefill = |each: &MathKernel| {
        let tokens =
            each.kernel.event.launch().and_then(|launch| context.analysis.serving.at(launch.start(context.trace)));
        each.family == Family::Gemm && tokens.is_some_and(|tokens| tokens.prefill.q >= MIN_TOKENS)
    };
    let gemms = math_kernels(inputs).into_iter().filter(is_in_prefill).map(|each| each.kernel);
    let (narrow, wide): (Vec<StepEvent>, Vec<StepEvent>) = gemms.partition(has_narrow_weights);
    if !narrow.is_empty() && step.time_of(&narrow) >= step.time_of(&wide) {
        return in_use("The prefill's GEMMs work in 8 bits or fewer.");
    }
    let lead = costliest(&wide)?;
    Plan {
        title: "Run the GEMMs in fp8".into(),
        problem: format!("The prefill is bound by compute: 16-bit GEMMs take {}.", step.part(step.time_of(&wide))),
        action: "Quantise the weights and activations to fp8, whose peak is twice as high, and check the accuracy."
            .into(),
        location: Some(location::of_event(context, &lead)),
        code: snippet,
        edits: wide.iter().map(|kernel| kernel.with_work_scaled(IN_FP8)).collect(),
        assumption: "the GEMMs run one and a half times as fast, with the quantising included".into(),
        ..Plan::default()
    }
    .applies()
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    fn serving(tokens: u64, gemm: &str) -> Script {
        let mut script = Script::h100();
        script.annotation(&format!("execute_context_1({tokens})_generation_0(0)"), |script| {
            script.kernel(gemm, 8_000.0);
            script.kernel("flash_fwd_kernel", 2_000.0);
        });
        script
    }

    #[test]
    fn a_long_prefill_gains_on_its_gemms() {
        assert_proposed(&serving(4096, BF16_GEMM), "fp8-gemms", 10.0 / (2.0 + 8.0 * 0.66));
    }

    #[test]
    fn fp8_kernels_are_in_use() {
        assert_status(&serving(4096, "nvjet_qqtst_192x192"), "fp8-gemms", InUse);
    }

    #[test]
    fn a_short_prefill_and_a_gpu_without_fp8_gain_nothing() {
        assert_not_proposed(&serving(100, BF16_GEMM), "fp8-gemms");
        assert_not_proposed(&serving(4096, BF16_GEMM).on_device(V100), "fp8-gemms");
    }
}

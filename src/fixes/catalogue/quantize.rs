//! Halve the bytes that a decode step reads: the weights, or the KV cache if that takes longer.

use super::prelude::*;
use crate::fixes::decode::reads_weights;
use crate::fixes::precision::{has_narrow_weights, has_units_for};
use crate::hardware::Precision;

/// The factor on the time of reading half the bytes. Scales, and quantising the activations, cost a little.
const HALF_THE_BYTES: Estimate = Estimate::new(0.75, 0.52, 0.47);

pub const FIX: Fix = Fix {
    id: "quantize",
    name: "Quantised weights or KV cache",
    kind: LeverKind::Kernel,
    bound: "memory, reading weights or the KV cache",
    rules: &["skinny-product"],
    remedy: None,
    includes: &["tune-kernels"],
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "it is one option, but the accuracy must be checked and the narrow kernel must be as good",
        alternative_explanation: "the kernels are bound by latency, so fewer bytes take as long",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let weights: Vec<StepEvent> = step.kernels().filter(|kernel| reads_weights(inputs, kernel)).collect();
    let reads_cache =
        |kernel: &StepEvent| kernel.kind() == KernelType::Attention && inputs.decode_tokens(kernel).is_some();
    let cache: Vec<StepEvent> = step.kernels().filter(reads_cache).collect();
    let is_cache = step.time_of(&cache) > step.time_of(&weights);
    let (kernels, what) = if is_cache { (&cache, "the KV cache") } else { (&weights, "the weights") };
    let (narrow, wide): (Vec<&StepEvent>, Vec<&StepEvent>) =
        kernels.iter().partition(|kernel| has_narrow_weights(kernel));
    let time = step.time_of(wide.iter().copied());
    if let Some(lead) = costliest(narrow.iter().copied()).filter(|_| step.time_of(narrow.iter().copied()) >= time) {
        return in_use(format!("{} reads {what} in 8 bits or fewer.", code(&short_kernel(lead.name()))));
    }
    let lead = costliest(wide.iter().copied())?;
    let has_fp8 = has_units_for(inputs, Precision::Fp8) == Some(true) && inputs.context.device.is_some();
    let snippet = match (inputs.stack.engine, is_cache) {
        (Some(Engine::Vllm), true) => Snippet::shell("vllm serve MODEL --kv-cache-dtype fp8"),
        (Some(Engine::Vllm), false) => {
            Snippet::shell("vllm serve MODEL --quantization fp8_per_tensor  # fp8 in older releases")
        }
        (Some(Engine::Sglang), true) => Snippet::shell("sglang serve --model-path MODEL --kv-cache-dtype fp8_e4m3"),
        (Some(Engine::Sglang), false) => Snippet::shell("sglang serve --model-path MODEL --quantization fp8"),
        (None, false) if inputs.stack.is_pytorch() => Snippet::python(WITH_TORCHAO),
        _ => None,
    };
    let narrow_type = if inputs.stack.engine.is_some() && has_fp8 { "fp8" } else { "8 bits" };
    Plan {
        title: format!("Quantise {what} to {narrow_type}"),
        problem: format!("The step is bound by memory: reading {what} takes {}.", step.part(time)),
        details: format!("The costliest such kernel is {}.", code(&short_kernel(lead.name()))),
        action: format!(
            "Store {what} in {narrow_type}, which halves the bytes that each token reads, and check the accuracy."
        ),
        location: Some(location::of_event(inputs.context, &lead)),
        code: snippet,
        edits: wide.iter().map(|kernel| kernel.with_work_scaled(HALF_THE_BYTES)).collect(),
        assumption: "half the bytes move at the bandwidth that these kernels reach now".into(),
        ..Plan::default()
    }
    .applies()
}

const WITH_TORCHAO: &str = "\
from torchao.quantization import quantize_, Int8WeightOnlyConfig
quantize_(model, Int8WeightOnlyConfig())
model = torch.compile(model)  # the fast kernel is a compiled one";

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// A serving step with 6 ms in one GEMM kernel and 2 ms in attention.
    fn serving(step: &str, gemm: &str) -> Script {
        let mut script = Script::h100();
        script.annotation(step, |script| {
            script.kernel(gemm, 6_000.0);
            script.kernel("paged_attention_kernel<__nv_bfloat16>", 2_000.0);
        });
        script
    }
    const DECODE: &str = "step[DECODE bs=32]";

    #[test]
    fn decode_reads_half_the_weights() {
        let fix = assert_proposed(&serving(DECODE, BF16_GEMM), "quantize", 8.0 / (2.0 + 6.0 * 0.52));
        assert!(fix.advice().contains("sglang serve --model-path MODEL --quantization fp8"));
    }

    #[test]
    fn narrow_weights_are_in_use() {
        assert_status(&serving(DECODE, "_matmul_ogs_NNT_bf16xbf16xmxfp4"), "quantize", InUse);
    }

    #[test]
    fn a_prefill_is_not_bound_by_its_weights() {
        assert_not_proposed(&serving("execute_context_1(4096)_generation_0(0)", BF16_GEMM), "quantize");
    }
}

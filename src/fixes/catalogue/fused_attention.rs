//! Replace a GEMM, a softmax and a GEMM with one kernel that never writes the score matrix.

use super::prelude::*;
use crate::cost::Work;
use crate::findings::compute::usual_band;
use crate::fixes::attention::Instance;
use crate::fixes::precision::MathKernel;
use crate::hardware::Precision;

/// The fused kernel's time over that of the GEMMs that it replaces. In 16 bits those mostly wait for the scores. The
/// fp32 kernel has no faster units to use.
const IN_16_BITS: Estimate = Estimate::new(1.3, 0.8, 0.5);
const IN_FP32: Estimate = Estimate::new(1.8, 1.2, 0.9);

pub const FIX: Fix = Fix {
    id: "fused-attention",
    name: "Fused attention",
    kind: LeverKind::Fusion,
    bound: "memory, moving attention scores",
    rules: &["unfused-attention"],
    remedy: None,
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "a library kernel for it exists",
        alternative_explanation: "the mask or the head size keeps the fused kernels from running",
        experiment: ExperimentKind::Fusion,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let (step, instances) = (&inputs.step, &inputs.attention.instances);
    let time = step.time_of(instances.iter().flat_map(Instance::kernels));
    let fused: Vec<StepEvent> = step.kernels().filter(|kernel| kernel.kind() == KernelType::Attention).collect();
    let in_use_as =
        costliest(&fused).map(|kernel| format!("Attention runs as {}.", code(&short_kernel(kernel.name()))));
    let Some(lead) = costliest(instances.iter().map(|instance| &instance.softmax)) else {
        return in_use_as.and_then(in_use);
    };

    let mut edits = Vec::new();
    for instance in instances {
        let factor = factor_on_gemms(instance);
        edits.extend(instance.gemms.iter().map(|gemm| gemm.scaled(factor)));
        edits.extend(instance.gemms[1..].iter().map(|gemm| Edit::MergeEvent(gemm.index)));
        edits.extend(instance.between.iter().flat_map(StepEvent::removed));
    }
    let (action, snippet) = match inputs.stack {
        stack if !stack.is_pytorch() => ("Call a fused attention kernel, such as cuDNN's or FlashAttention.", None),
        _ if is_inside_sdpa(inputs, &lead) => (
            "`scaled_dot_product_attention` has fallen back to its math back end. Forbid that, and its warnings say \
             which argument keeps the fused kernels from running.",
            Some(FORBID_MATH),
        ),
        stack if stack.has_transformers => (
            "Load the model with SDPA attention. If its class does not support that, call \
             `scaled_dot_product_attention` in its attention module.",
            Some("model = ModelClass.from_pretrained(name, attn_implementation=\"sdpa\")"),
        ),
        _ => (
            "Replace the two matmuls and the softmax with `scaled_dot_product_attention`. Pass any bias as `attn_mask`.",
            Some("out = F.scaled_dot_product_attention(q, k, v, attn_mask=mask)  # or is_causal=True"),
        ),
    };
    Plan {
        title: "Use fused attention".into(),
        problem: format!(
            "Attention writes its score matrix to memory and reads it back, which takes {}.",
            step.part(time)
        ),
        details: format!(
            "It runs as a GEMM, a softmax and a GEMM, {} a step.",
            counted(step.per_step(instances.len()), "time")
        ),
        action: action.into(),
        location: Some(location::of_event(inputs.context, &lead)),
        code: snippet.and_then(Snippet::python),
        edits,
        assumption: "the fused kernel reaches a rate that is usual for this length".into(),
        partly_in_use: in_use_as,
        ..Plan::default()
    }
    .applies()
}

/// The time of the fused kernel over that of the instance's GEMMs.
fn factor_on_gemms(instance: &Instance) -> Estimate {
    let first = &instance.gemms[0];
    if MathKernel::of(*first).is_some_and(|math| math.precision <= Precision::Tf32) {
        return IN_FP32;
    }
    let from_shapes = || {
        let &Work::Gemm { n, k, .. } = first.work()? else { return None };
        let peak = first.roofline_point()?.peak?.tflops;
        let flops: Option<f64> = instance.gemms.iter().map(|gemm| Some(gemm.row()?.cost.as_ref()?.flops)).sum();
        let at_peak = flops? / (peak * 1e3) / instance.gemms.iter().map(StepEvent::time).sum::<f64>();
        let band = usual_band(n.max(k));
        let efficiency = Estimate::new(0.7 * band.low, band.low, band.high);
        // The bands are for long runs of work. A short sequence is no slower fused than it is now.
        Some(Estimate::by_case(|case| (100.0 * at_peak / efficiency.at(case)).min(IN_16_BITS.at(case))))
    };
    from_shapes().unwrap_or(IN_16_BITS)
}

fn is_inside_sdpa(inputs: &Inputs, kernel: &StepEvent) -> bool {
    let (trace, tree) = (inputs.context.trace, &inputs.context.analysis.tree);
    let mut ancestors = kernel.event.node().into_iter().flat_map(|node| tree.ancestry(node));
    ancestors.any(|node| trace.strings[tree.nodes[node].name] == *"aten::scaled_dot_product_attention")
}

const FORBID_MATH: &str = "\
from torch.nn.attention import SDPBackend, sdpa_kernel
with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]):
    out = model(batch)";

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// Four layers, each with `between` between two GEMMs of 1 ms.
    fn layers(between: &[&str]) -> Script {
        steps(|script| {
            script.repeat(4, |script| {
                script.kernel(BF16_GEMM, 1_000.0);
                for kernel in between {
                    script.kernel(kernel, 2_000.0 / between.len() as f64);
                }
                script.kernel(BF16_GEMM, 1_000.0);
            });
        })
    }

    #[test]
    fn the_order_of_the_kernels_is_enough() {
        assert_proposed(&layers(&[EAGER, "cunn_SoftMaxForward"]), "fused-attention", 4.0 / 1.6);
        let by_hand = ["reduce_kernel<MaxOps>", "elementwise_kernel<exp_kernel_cuda>", "reduce_kernel<sum>", EAGER];
        assert_proposed(&layers(&by_hand), "fused-attention", 4.0 / 1.6);
    }

    #[test]
    fn a_flash_kernel_is_in_use() {
        assert_status(&layers(&["flash_fwd_kernel"]), "fused-attention", InUse);
    }

    #[test]
    fn a_router_and_a_loss_are_not_attention() {
        assert_not_proposed(&layers(&["cunn_SoftMaxForward", "gatherTopK"]), "fused-attention");
        assert_not_proposed(&layers(&["cunn_SoftMaxForward<LogSoftMaxForwardEpilogue>"]), "fused-attention");
        let dense_router = steps(|script| {
            script.repeat(4, |script| {
                for (kernel, micros) in [(BF16_GEMM, 10.0), ("cunn_SoftMaxForward", 5.0), (BF16_GEMM, 1_000.0)] {
                    script.kernel(kernel, micros);
                }
            });
        });
        assert_not_proposed(&dense_router, "fused-attention");
    }
}

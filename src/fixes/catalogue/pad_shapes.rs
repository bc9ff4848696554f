//! Pad the sizes of GEMMs, so that their rows start on 16-byte boundaries.

use super::prelude::*;
use crate::cost::Work;
use crate::fixes::comparable_work::ComparableWork;
use crate::fixes::precision::MathKernel;
use crate::hardware::Precision;

/// With nothing comparable in the trace, an aligned GEMM is taken to reach this percentage of its roof.
const ATTAINABLE_PERCENT: f64 = 60.0;
const SPREAD: Estimate = Estimate::new(1.5, 1.0, 0.85);
/// The factor on a kernel that its name alone shows to load one or two elements at a time.
const BY_NAME: Estimate = Estimate::new(0.8, 0.55, 0.35);
const PADDED_MULTIPLE: u64 = 64;

pub const FIX: Fix = Fix {
    id: "pad-shapes",
    name: "Aligned GEMM sizes",
    kind: LeverKind::Kernel,
    bound: "compute, in misaligned GEMMs",
    rules: &["misaligned-product"],
    remedy: None,
    includes: &["tune-kernels"],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "padding is a small change, and reliably restores the wide loads",
        alternative_explanation: "the library is slow on this size even when it is aligned",
        experiment: ExperimentKind::Shape,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let mut kernels = inputs.kernels_of_rule("misaligned-product");
    kernels.extend(step.kernels().filter(|kernel| kernel.roofline_point().is_none() && loads_narrowly(kernel)));
    kernels.retain(|kernel| kernel.kind() == KernelType::Gemm && !inputs.attention.holds(kernel));
    let lead = costliest(&kernels)?;

    let comparable = ComparableWork::of(inputs.context);
    let edit = |kernel: &StepEvent| match kernel.row().zip(kernel.roofline_point()) {
        Some((row, point)) => {
            let reached = comparable.best_efficiency(row, point).filter(|&reached| reached > point.efficiency);
            let factor = point.efficiency / reached.unwrap_or(ATTAINABLE_PERCENT);
            kernel.with_work_scaled(SPREAD.map(|spread| (spread * factor).min(1.0)))
        }
        None => kernel.with_work_scaled(BY_NAME),
    };
    let size = misaligned_size(&lead);
    let padded = size.and_then(|size| size.checked_next_multiple_of(PADDED_MULTIPLE));
    let snippet = match size.zip(padded) {
        _ if !inputs.stack.is_own_pytorch() => None,
        Some((size, padded)) => Snippet::python(format!(
            "layer = nn.Linear(in_features, {padded})  # was {size}; pad any layer or embedding that shares it\nout = layer(x)[..., :{size}]"
        ))
        .filter(|_| matches!(lead.work(), Some(&Work::Gemm { n, .. }) if n == size)),
        None => None,
    };
    Plan {
        title: size.zip(padded).map_or("Pad the GEMM sizes to multiples of 64".into(), |(size, padded)| {
            format!("Pad the GEMM size {size} to {padded}")
        }),
        problem: format!("GEMMs whose rows are not aligned to 16 bytes take {}.", step.part(step.time_of(&kernels))),
        details: format!("The library runs {} for them.", code(&short_kernel(lead.name()))),
        action: match size {
            Some(_) => "Pad that dimension of the weights to a multiple of 64, and slice the result.",
            None => "Pad the layers' input and output sizes to multiples of 64. A trace with shapes names the sizes.",
        }
        .into(),
        location: Some(location::of_event(inputs.context, &lead)),
        code: snippet,
        edits: kernels.iter().map(edit).collect(),
        assumption: "the padded GEMMs reach the rate of aligned work".into(),
        // AMD's libraries lose much less to misalignment.
        chance: inputs.context.is_amd().then_some(Chance::Unlikely).or(size.is_none().then_some(Chance::Even)),
        lead_row: lead.row_index(),
        ..Plan::default()
    }
    .applies()
}

/// Whether a tensor-core kernel's name shows loads of one or two elements. Plain fp32 kernels always say `align1`.
fn loads_narrowly(kernel: &StepEvent) -> bool {
    kernel.traits.alignment.is_some_and(|elements| elements <= 2)
        && MathKernel::of(*kernel).is_some_and(|math| math.precision >= Precision::Tf32)
}

fn misaligned_size(kernel: &StepEvent) -> Option<u64> {
    let &Work::Gemm { m, n, k, .. } = kernel.work()? else { return None };
    [n, k, m].into_iter().find(|&size| size > 8 && !size.is_multiple_of(8))
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    fn with_gemm(kernel: &'static str) -> Script {
        steps(|script| {
            script.kernel(kernel, 5_000.0);
            script.kernel("custom_kernel", 5_000.0);
        })
    }

    #[test]
    fn the_kernel_s_name_is_enough() {
        assert_proposed(
            &with_gemm("cutlass_80_tensorop_bf16_s16816gemm_bf16_128x128_tn_align1"),
            "pad-shapes",
            10.0 / 7.75,
        );
    }

    #[test]
    fn shapes_name_the_size() {
        let script = steps(|script| script.op("aten::mm", "bf16[8192,768] bf16[768,50257]", BF16_GEMM, 5_000.0));
        assert_eq!(fix(&script, "pad-shapes").unwrap().title, "Pad the GEMM size 50257 to 50304");
    }

    #[test]
    fn aligned_kernels_and_plain_fp32_ones_are_left_alone() {
        assert_not_proposed(&with_gemm("cutlass_80_tensorop_bf16_s16816gemm_bf16_128x128_tn_align8"), "pad-shapes");
        assert_not_proposed(&with_gemm("cutlass_80_simt_sgemm_128x128_8x4_nn_align1"), "pad-shapes");
    }
}

//! Try PyTorch's other fused attention kernels, where the one in use is slower than is usual.

use super::prelude::*;
use crate::cost::Work;
use crate::findings::compute::usual_band;
use crate::fixes::precision::MathKernel;
use crate::hardware::Precision;

/// The share of the way to the usual band that another kernel goes.
const CLOSED: Estimate = Estimate::new(0.1, 0.5, 1.0);

pub const FIX: Fix = Fix {
    id: "attention-backend",
    name: "Another attention back end",
    kind: LeverKind::Kernel,
    bound: "the attention kernel",
    rules: &["slow-attention"],
    remedy: None,
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Hours,
        reason: "another back end is one setting, but may be no faster",
        alternative_explanation: "the head size or the mask limits every back end",
        experiment: ExperimentKind::Counters,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let is_16_bit_sdpa = |kernel: &StepEvent| {
        kernel.row().is_some_and(|row| row.name.starts_with("aten::"))
            && MathKernel::of(*kernel).is_some_and(|math| math.precision > Precision::Tf32)
    };
    let mut slow = inputs.kernels_of_rule("slow-attention");
    slow.retain(is_16_bit_sdpa);
    let lead = costliest(&slow)?;
    let edit = |kernel: &StepEvent| {
        let &Work::Attention { query_len, key_len, .. } = kernel.work()? else { return None };
        let in_band = (kernel.roofline_point()?.efficiency / usual_band(query_len.min(key_len)).low).min(1.0);
        Some(kernel.scaled(CLOSED.map(|share| 1.0 - share * (1.0 - in_band))))
    };
    let (action, snippet) = if inputs.context.is_amd() {
        ("Time the attention of AITER or FlashAttention for ROCm against this kernel, on these shapes.", None)
    } else {
        ("Time the other back ends on these shapes, and keep the fastest.", Snippet::python(CHOOSE_BACKEND))
    };
    Plan {
        title: "Try another attention back end".into(),
        problem: format!(
            "Attention takes {}, at a lower rate than is usual for its length.",
            inputs.step.part(inputs.step.time_of(&slow))
        ),
        details: format!("It runs as {}.", code(&short_kernel(lead.name()))),
        action: action.into(),
        location: Some(location::of_event(inputs.context, &lead)),
        code: snippet,
        edits: slow.iter().filter_map(edit).collect(),
        assumption: "another kernel goes half the way to the usual rate".into(),
        lead_row: lead.row_index(),
        ..Plan::default()
    }
    .applies()
}

const CHOOSE_BACKEND: &str = "\
from torch.nn.attention import SDPBackend, sdpa_kernel
with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):  # or FLASH_ATTENTION
    out = model(batch)";

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    fn attention(op: &'static str, micros: f64) -> Script {
        steps(|script| script.op(op, &flash_args(2048), "flash_fwd_kernel", micros))
    }

    #[test]
    fn a_kernel_far_below_the_usual_rate_is_worth_replacing() {
        let fix = fix(&attention(FLASH, 2_000.0), "attention-backend").unwrap();
        // It reaches under a quarter of the usual rate, and half the way there leaves about 0.6 of its time.
        assert!((1.55..1.7).contains(&fix.speedup.unwrap()), "{fix:?}");
    }

    #[test]
    fn one_in_the_usual_band_or_just_below_is_not() {
        assert_not_proposed(&attention(FLASH, 300.0), "attention-backend");
        assert_not_proposed(&attention(FLASH, 440.0), "attention-backend");
    }
}

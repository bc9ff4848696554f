//! Run the GEMMs, convolutions and attention in 16 bits.

use super::prelude::*;
use crate::analysis::passes::Pass;
use crate::fixes::precision::{Family, MathKernel, has_units_for, math_kernels};
use crate::hardware::Precision;
use crate::math::percent;

/// The factor on fp32 attention that a flash kernel replaces, and on one that only changes its type.
const FLASH_ATTENTION: Estimate = Estimate::new(0.235, 0.16, 0.12);
const SAME_ATTENTION: Estimate = Estimate::new(0.45, 0.3, 0.2);
/// Other kernels move half the bytes, except for those that autocast keeps in fp32 and the casts that it adds.
const TRAFFIC: Estimate = Estimate::new(0.85, 0.62, 0.5);
/// Autocast keeps layer norms, softmax and sums in fp32.
const KEPT_WIDE: Estimate = Estimate::new(1.05, 0.9, 0.6);

/// The headline names a precision that has this share of the 32-bit math.
const NAMED_SHARE: f64 = 0.1;

pub const FIX: Fix = Fix {
    id: "mixed-precision",
    name: "Mixed precision",
    kind: LeverKind::Kernel,
    bound: "compute, in 32-bit math",
    rules: &["fp32-product"],
    remedy: None,
    includes: &["tf32", "tune-kernels", "pad-shapes", "attention-backend"],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "it is a few lines, if the model tolerates the precision",
        alternative_explanation: "the shapes limit these kernels, whatever the precision",
        experiment: ExperimentKind::Precision,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let math = math_kernels(inputs);
    let (wide, narrow): (Vec<&MathKernel>, Vec<&MathKernel>) = math
        .iter()
        .filter(|each| each.precision != Precision::Fp64)
        .partition(|each| each.precision <= Precision::Tf32);
    let [wide_time, narrow_time] =
        [&wide, &narrow].map(|kernels| step.time_of(kernels.iter().map(|each| &each.kernel)));
    if narrow_time > 0.0 && narrow_time >= wide_time {
        let share = percentage(percent(narrow_time, narrow_time + wide_time));
        return in_use(format!("{share} of the time in GEMMs, convolutions and attention is in 16 bits or fewer."));
    }
    let lead = costliest(wide.iter().map(|each| &each.kernel))?;
    let target = match [Precision::Bf16, Precision::Fp16].map(|precision| has_units_for(inputs, precision)) {
        [Some(true), _] => Precision::Bf16,
        [_, Some(true)] => Precision::Fp16,
        [_, Some(false)] => return ruled_out("This GPU has no matrix units for 16-bit math."),
        _ => {
            return Question {
                evidence: format!(
                    "32-bit math takes {}, but the trace does not say which GPU ran it.",
                    step.part(wide_time)
                ),
                how_to_record: "Choose the device, on the page or with `--device`.".into(),
                code: None,
                percent: step.percent(wide_time),
            }
            .cannot_tell();
        }
    };
    let types = [Precision::Fp32, Precision::Tf32].into_iter().filter(|&precision| {
        let kernels = wide.iter().filter(|each| each.precision == precision);
        step.time_of(kernels.map(|each| &each.kernel)) >= NAMED_SHARE * wide_time
    });
    let types: Vec<&str> = types.map(|each| if each == Precision::Tf32 { "TF32" } else { "fp32" }).collect();
    let (action, snippet) = advice(inputs, target);
    Plan {
        title: format!("Run in {} mixed precision", target.name()),
        problem: format!(
            "Math in {} takes {}, on a GPU with much faster 16-bit units.",
            types.join(" and "),
            step.part(wide_time)
        ),
        details: format!("The costliest such kernel is {}.", code(&short_kernel(lead.name()))),
        action,
        location: Some(location::of_event(inputs.context, &lead)),
        code: snippet,
        edits: edits(inputs, &wide, target),
        assumption: format!("the math runs at the {} rate, and most other kernels move half the bytes", target.name()),
        chance: inputs
            .stack
            .framework
            .is_none()
            .then_some(Chance::Unlikely)
            .or((types == ["TF32"]).then_some(Chance::Even)),
        lead_row: lead.row_index(),
        ..Plan::default()
    }
    .applies()
}

fn edits(inputs: &Inputs, wide: &[&MathKernel], target: Precision) -> Vec<Edit> {
    let mut edits = Vec::new();
    for each in wide {
        edits.push(match each.family {
            // The flash kernels need the same generation of GPU as bf16 does.
            Family::Attention if target == Precision::Bf16 => each.kernel.with_work_scaled(FLASH_ATTENTION),
            Family::Attention => each.kernel.with_work_scaled(SAME_ATTENTION),
            Family::Gemm | Family::Convolution => each.kernel.scaled(each.factor_at(target, inputs.context.device)),
        });
    }
    for kernel in inputs.step.kernels() {
        let is_narrow = kernel.traits.precision.is_some_and(|precision| precision > Precision::Tf32);
        let updates_weights = matches!(kernel.traits.role, Some(Role::Foreach | Role::FusedOptimizer));
        if is_narrow || updates_weights || kernel.pass() == Pass::Optimizer {
            continue;
        }
        match kernel.kind() {
            KernelType::Norm if kernel.traits.role == Some(Role::ChannelsFirstNorm) => {
                edits.push(kernel.with_work_scaled(TRAFFIC))
            }
            KernelType::Elementwise | KernelType::Activation => edits.push(kernel.with_work_scaled(TRAFFIC)),
            KernelType::Norm | KernelType::Softmax | KernelType::Reduce => {
                edits.push(kernel.with_work_scaled(KEPT_WIDE))
            }
            _ => {}
        }
    }
    edits
}

fn advice(inputs: &Inputs, target: Precision) -> (String, Option<Snippet>) {
    let dtype = if target == Precision::Bf16 { "bfloat16" } else { "float16" };
    let autocast = format!("with torch.autocast(\"cuda\", dtype=torch.{dtype}):\n");
    let code = match (inputs.trains, target) {
        _ if !inputs.stack.is_own_pytorch() => {
            return (
                format!("Keep the weights and activations in {dtype}, accumulate in fp32, and check the accuracy."),
                None,
            );
        }
        (false, _) => format!("{autocast}    out = model(batch)"),
        (true, Precision::Bf16) => format!("{autocast}    loss = loss_fn(model(batch), target)\nloss.backward()"),
        (true, _) => format!(
            "scaler = torch.amp.GradScaler(\"cuda\")  # once; PyTorch 2.3 or later\n{autocast}    loss = loss_fn(model(batch), \
             target)\nscaler.scale(loss).backward(); scaler.step(optimizer); scaler.update()"
        ),
    };
    ("Wrap the forward pass in `torch.autocast`, and check the accuracy.".into(), Snippet::python(code))
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    const FP32_ATTENTION: &str = "fmha_cutlassF_f32_aligned_64x64_rf_sm80";

    fn running(kernel: &'static str) -> Script {
        steps(|script| {
            script.kernel(kernel, 8_000.0);
            script.kernel("custom_kernel", 2_000.0);
        })
    }

    #[test]
    fn fp32_attention_becomes_a_flash_kernel_without_shapes() {
        let fix = assert_proposed(&running(FP32_ATTENTION), "mixed-precision", 10.0 / (2.0 + 8.0 * 0.16));
        assert!(fix.advice().contains("torch.bfloat16"));
    }

    #[test]
    fn volta_is_given_fp16_even_when_only_its_kernels_name_it() {
        let fix = assert_proposed(
            &running("volta_sgemm_128x64_tn").on_device(""),
            "mixed-precision",
            10.0 / (2.0 + 8.0 / 4.5),
        );
        assert!(fix.advice().contains("torch.float16"));
    }

    #[test]
    fn an_fp32_accumulator_is_not_fp32_math() {
        assert_status(&running(BF16_GEMM), "mixed-precision", InUse);
    }

    #[test]
    fn a_gpu_without_tensor_cores_gains_nothing() {
        assert_not_proposed(&running("maxwell_sgemm_128x64_tn").on_device(""), "mixed-precision");
    }
}

//! Keep the tensors of a convolutional net in the layout that its kernels compute in.

use super::prelude::*;
use crate::cost::Work;

/// Some layers, such as the first, keep their transposes.
const TRANSPOSES_KEPT: Estimate = Estimate::new(0.35, 0.05, 0.0);
const CHANNELS_LAST_NORM: Estimate = Estimate::new(1.0, 0.75, 0.55);
/// Transposes that take less than this share of the convolutions' time are those that always stay.
const LEFT_OVER_SHARE: f64 = 0.03;

pub const FIX: Fix = Fix {
    id: "channels-last",
    name: "Channels-last",
    kind: LeverKind::Kernel,
    bound: "memory, changing layouts around convolutions",
    rules: &["layout-transposes", "batch-norm-layout", "pointwise-convolution"],
    remedy: None,
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "it is two lines, and the transposes are measured",
        alternative_explanation: "the convolutions themselves are the slow part",
        experiment: ExperimentKind::Layout,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let with_role =
        |role| -> Vec<StepEvent> { step.kernels().filter(|kernel| kernel.traits.role == Some(role)).collect() };
    let (transposes, norms) = (with_role(Role::LayoutChange), with_role(Role::ChannelsFirstNorm));
    let convolutions: Vec<StepEvent> =
        step.kernels().filter(|kernel| kernel.kind() == KernelType::Convolution).collect();
    let lead = costliest(&convolutions).filter(|_| !inputs.stack.is_xla())?;
    let (time, layout) = (step.time_of(&transposes), recorded_layout(&lead));
    if layout == Some(true) || time <= LEFT_OVER_SHARE * step.time_of(&convolutions) {
        return if layout.unwrap_or(norms.is_empty() && lead.name().to_lowercase().contains("nhwc")) {
            in_use("The convolutions work on channels-last tensors.")
        } else {
            ruled_out("These convolutions compute in channels-first, so there are no transposes to remove.")
        };
    }

    let mut edits: Vec<Edit> = norms.iter().map(|norm| norm.with_work_scaled(CHANNELS_LAST_NORM)).collect();
    let events = &inputs.context.analysis.events;
    for kernel in &transposes {
        edits.push(kernel.scaled(TRANSPOSES_KEPT));
        // The host time before an op's first kernel is the op's own dispatch, which stays.
        let is_first = kernel.index.checked_sub(1).is_none_or(|before| events[before].call() != kernel.event.call());
        edits.extend((!is_first && kernel.event.call().is_some()).then_some(Edit::MergeEvent(kernel.index)));
    }
    let is_3d = matches!(lead.work(), Some(Work::Convolution { kernel, .. }) if kernel.len() == 3);
    let format = if is_3d { "channels_last_3d" } else { "channels_last" };
    let on_rocm = if inputs.context.is_amd() {
        "os.environ[\"PYTORCH_MIOPEN_SUGGEST_NHWC\"] = \"1\"  # before the first convolution\n"
    } else {
        ""
    };
    let snippet = format!(
        "{on_rocm}model = model.to(memory_format=torch.{format})\nbatch = batch.to(memory_format=torch.{format})"
    );
    let costliest_transpose = costliest(&transposes)?;
    Plan {
        title: "Use the channels-last layout".into(),
        problem: format!("Transposes around the convolutions take {}.", step.part(time)),
        details: match step.time_of(&norms) {
            0.0 => String::new(),
            norms => format!("Channels-first batch norms take another {}.", percentage(step.percent(norms))),
        },
        action: "Convert the model and its inputs to channels-last (NHWC), so that tensors stay in that layout.".into(),
        location: Some(location::of_event(inputs.context, &costliest_transpose)),
        code: Snippet::python(snippet).filter(|_| inputs.stack.is_pytorch()),
        edits,
        assumption: "the transposes go, and the convolutions keep their times".into(),
        lead_row: costliest_transpose.row_index(),
        ..Plan::default()
    }
    .applies()
}

/// Whether a convolution's input is channels-last, where its strides were recorded.
fn recorded_layout(kernel: &StepEvent) -> Option<bool> {
    let Work::Convolution { channels_last, .. } = kernel.work()? else { return None };
    *channels_last
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    const NHWC: &str = "sm80_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_nhwckrsc_nhwc";

    fn network(kernels: &[(&str, f64)]) -> Script {
        steps(|script| {
            for &(kernel, micros) in kernels {
                script.kernel(kernel, micros);
            }
        })
    }

    #[test]
    fn transposes_and_norms_are_one_change() {
        let script = network(&[("nchwToNhwcKernel", 2_000.0), (NHWC, 4_000.0), ("bn_fw_tr_1C11_kernel_NCHW", 4_000.0)]);
        assert!(!assert_proposed(&script, "channels-last", 10.0 / 7.1).advice().contains("MIOPEN"));
        assert!(assert_proposed(&script.on_device(MI300X), "channels-last", 10.0 / 7.1).advice().contains("MIOPEN"));
    }

    #[test]
    fn nhwc_with_no_transposes_is_in_use() {
        assert_status(&network(&[(NHWC, 4_000.0)]), "channels-last", InUse);
    }

    #[test]
    fn kernels_that_compute_in_channels_first_have_nothing_to_lose() {
        let script = network(&[("volta_scudnn_128x64_relu", 4_000.0), ("bn_fw_tr_1C11_kernel_NCHW", 4_000.0)]);
        assert_status(&script, "channels-last", TooSmall);
    }
}

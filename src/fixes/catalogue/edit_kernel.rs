//! Change one of the user's own kernels, as its launch parameters or its counters suggest.

use super::prelude::*;
use crate::findings::kernel::{DiagnosedKernel, is_from_library};
use crate::report::KernelFinding;

/// The low end of the range, as a share of the expected saving.
const LOW_SHARE: f64 = 0.3;

pub const FIX: Fix = Fix {
    id: "edit-kernel",
    name: "Change a kernel of your own",
    kind: LeverKind::Kernel,
    bound: "one kernel",
    rules: &[],
    remedy: None,
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Days,
        reason: "the fault is in the kernel, but how much it costs is judgement",
        alternative_explanation: "the kernel is limited by something else",
        experiment: ExperimentKind::Counters,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let is_editable = |diagnosed: &&DiagnosedKernel| !is_from_library(&diagnosed.finding.kernel);
    let DiagnosedKernel { finding, feasibility } = inputs.diagnoses.kernels.iter().find(is_editable)?;
    let (trace, events) = (inputs.context.trace, &inputs.context.analysis.events);
    let name = trace.strings.find(finding.kernel.as_bytes())?;
    let launches: Vec<StepEvent> = step.kernels().filter(|kernel| kernel.event.name == name).collect();
    let lead = costliest(&launches)?;
    // The finding may cover only some of the kernel's launches, so its saving is spread over all of them.
    let whole_ms =
        events.iter().filter(|event| event.name == name).map(|event| event.duration() as f64 / 1e6).sum::<f64>();
    let factor = saving_ms(finding)?.map(|saving| (1.0 - saving / whole_ms).max(0.0));
    Plan {
        title: title(finding),
        problem: format!("{}, which takes {}.", finding.title, step.part(step.time_of(&launches))),
        details: finding.evidence.clone(),
        action: finding.action.clone(),
        location: Some(location::of_event(inputs.context, &lead)),
        edits: launches.iter().map(|kernel| kernel.scaled(factor)).collect(),
        assumption: assumption(finding),
        chance: Some(feasibility.chance),
        lead_row: lead.row_index(),
        ..Plan::default()
    }
    .applies()
}

pub fn title(finding: &KernelFinding) -> String {
    format!("Change the kernel {}", code(&short_kernel(&finding.kernel)))
}

pub fn assumption(finding: &KernelFinding) -> String {
    format!("those launches lose {} of their time, half of the best case", percentage(finding.expected_gain_percent))
}

/// The kernel time that following a finding saves.
pub fn saving_ms(finding: &KernelFinding) -> Option<Estimate> {
    let expected = finding.expected_saving_ms?;
    Some(Estimate::new(LOW_SHARE * expected, expected, finding.time_ms? * finding.best_gain_percent / 100.0))
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;
    use serde_json::json;

    fn launching(kernel: &'static str, blocks: u64) -> Script {
        steps(|script| {
            let correlation = script.call_with("cudaLaunchKernel", 4.0, json!({}));
            let launch = json!({"correlation": correlation, "grid": [blocks, 1, 1], "block": [256, 1, 1], "registers per thread": 32, "shared memory": 0});
            script.queue("kernel", kernel, 1_000.0, launch);
        })
    }

    #[test]
    fn half_of_the_idle_sms_share_is_expected() {
        assert_proposed(&launching("my_kernel", 66), "edit-kernel", 1.0 / 0.75);
    }

    #[test]
    fn a_full_grid_and_a_library_s_kernel_get_no_advice() {
        assert_not_proposed(&launching("my_kernel", 132 * 64), "edit-kernel");
        assert_eq!(launching("void cub::DeviceScanKernel<int>", 66).report().kernel_analysis.findings, []);
    }
}

//! An op that takes much time but has no efficiency. The rule says which fact is missing.

use super::prelude::*;
use crate::analysis::OpSignature;
use crate::analysis::inference::Need;
use crate::analysis::stack::Engine;
use crate::cost::Category;
use crate::findings::Context;
use crate::findings::phrases;

pub const RULE: Rule = Rule {
    id: "no-roofline",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Days,
        reason: "only its size is known, not its headroom",
        alternative_explanation: "the kernel is already at a roof that this trace cannot show",
        experiment: ExperimentKind::Counters,
    },
};

/// The fact that keeps an op signature off the roofline.
pub struct Missing {
    /// It completes "it has no roofline because".
    pub reason: &'static str,
    /// The same in two or three words, for a title.
    brief: &'static str,
    /// How to supply it, as an instruction with no full stop.
    pub remedy: String,
}

pub fn missing_for_roofline(context: &Context, row: &OpSignature) -> Option<Missing> {
    let trace = context.trace;
    let is_recorded = trace.recorded.contains_key(&row.longest_kernel);
    let missing = |brief| move |reason, remedy: &str| Missing { reason, brief, remedy: remedy.to_owned() };
    let (no_types, no_model, no_peak) = (missing("no element types"), missing("no model"), missing("no peak"));
    let no_shapes = |reason, remedy: &str| {
        let remedy = match what_would_infer(context) {
            Some(addition) => format!("{addition}. Or record again: {remedy}"),
            None => remedy.to_owned(),
        };
        Missing { reason, brief: "no shapes", remedy }
    };
    Some(match (&row.cost, context.device) {
        (None, _) if is_recorded || !row.has_shapes() => match trace.how_to_get_work() {
            Some(remedy) => no_shapes("the profiler recorded neither FLOPs nor bytes", remedy),
            None if row.replayed => no_shapes(
                "a graph replay records no shapes",
                "Profile once with graphs off and `record_shapes=True`, or open the graph's capture trace with this one",
            ),
            None if row.synthetic => no_shapes(
                "no op with shapes owns the kernel",
                "Profile with `ProfilerActivity.CPU` and `record_shapes=True`, or collect hardware counters",
            ),
            None => no_shapes("shapes were not recorded", how_to_record_shapes(context)),
        },
        (None, _) if row.category == Category::InferenceAttention && row.step.is_none_or(|step| !step.detailed) => {
            no_model(
                "the trace does not give the context lengths",
                "Record with the engine's detailed step annotations",
            )
        }
        (None, _) => {
            no_model("there is no model of the work", "Collect hardware counters and open them with this trace")
        }
        (Some(cost), _) if cost.bytes.is_none() && is_recorded => {
            no_model("the work is mostly in on-chip memory, whose roof is not modelled", "Use XProf's roofline view")
        }
        (Some(cost), _) if cost.bytes.is_none() && trace.capabilities.why_no_element_types.is_some() => {
            no_types(trace.capabilities.why_no_element_types?, "Profile with `torch.profiler` and `record_shapes=True`")
        }
        (Some(_), None) => no_peak("the device is unknown", "Choose a device or type in its peaks"),
        (Some(cost), _) if cost.bytes.is_none() => {
            no_types("element types were not recorded", "Profile with a newer PyTorch")
        }
        (Some(_), _) => no_peak("the device has no peak for this precision", "Load a device file with that peak"),
    })
}

/// What the user can add so that the work of a transformer is inferred, as an instruction with no full stop.
fn what_would_infer(context: &Context) -> Option<&'static str> {
    let fit = &context.analysis.inference.fit;
    if fit.lacks_model() {
        return Some("Open the model's `config.json` with this trace");
    }
    Some(match fit.need? {
        Need::Tokens | Need::Lengths => "Give the batch size and the sequence length",
        Need::TensorParallel => "Give the degree of tensor parallelism",
        Need::ExpertParallel => "Give the degree of expert parallelism",
    })
}

fn how_to_record_shapes(context: &Context) -> &'static str {
    match context.analysis.stack.engine {
        Some(Engine::Vllm) => "Start vLLM with `--profiler-config.torch_profiler_record_shapes=true`",
        _ => "Profile with `record_shapes=True`",
    }
}

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    if op.roofline_point().is_some() {
        return None;
    }
    let (row, kernel) = (op.row, op.kernel_label());
    let Missing { reason, brief, remedy } = missing_for_roofline(op.context, row)?;
    let share = percentage(op.context.analysis.row_share(row));
    Some(Diagnosis {
        title: format!("{} takes {share} of the time; {brief}, so no roofline", op.label()),
        insight: format!(
            "{} takes {share} of total time, and has no roofline because {reason}.",
            if row.synthetic { format!("{kernel}{}", phrases::location(&row.origin)) } else { op.what() },
        ),
        action: format!("{remedy}, to put {kernel} on the roofline."),
        reasoning: format!("{} Its size is measured, but whether it is slow is not known.", op.measured()),
        resolution: "With its FLOPs and bytes known, the gap to the roof replaces this estimate from size alone.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_without_shapes() {
        assert_says(one_op("aten::mm", "", "gemm", 400.0), RULE.id, "shapes were not recorded");
        assert_silent(one_op("aten::mm", SQUARE, "gemm", 400.0), RULE.id);
    }
}

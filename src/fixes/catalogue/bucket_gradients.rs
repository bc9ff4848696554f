//! Reduce gradients in a few large buckets during the backward pass, instead of one by one after it.

use super::prelude::*;
use crate::analysis::ranks::CollectiveKind;
use crate::fixes::collectives::{Collective, Timing, blamed_on_straggler, hidden_under_backward};

/// With this many all-reduces after the backward pass, there is one for each parameter.
const MIN_PER_STEP: u64 = 16;

pub const FIX: Fix = Fix {
    id: "bucket-gradients",
    name: "Bucketed gradients (DDP or FSDP)",
    kind: LeverKind::Communication,
    bound: "communication, one all-reduce for each parameter",
    rules: &[],
    remedy: Some(Remedy::Communicate),
    includes: &["overlap-collectives"],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "DDP does it in one line",
        alternative_explanation: "this rank is waiting for a slower one",
        experiment: ExperimentKind::Overlap,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    inputs.collectives.first().filter(|_| inputs.trains)?;
    if let Some(wrapper) = inputs.stack.data_parallel {
        return in_use(format!("{} buckets the gradients.", wrapper.name()));
    }
    let is_late =
        |each: &&Collective| each.timing == Timing::AfterBackward && each.call.kind == CollectiveKind::AllReduce;
    let late: Vec<&Collective> = inputs.collectives.iter().filter(is_late).collect();
    let count = step.per_step(late.len());
    if count < MIN_PER_STEP {
        return None;
    }
    if let Some(evidence) = blamed_on_straggler(inputs) {
        return ruled_out(evidence);
    }
    let mut edits = hidden_under_backward(inputs, &late);
    edits.extend(late.iter().map(|each| Edit::MergeEvent(each.kernel.index)));
    Plan {
        title: "Let DDP bucket the gradients".into(),
        problem: format!(
            "Each step makes {} after the backward pass, which take {}.",
            counted(count, "separate all-reduce"),
            step.part(step.time_of(late.iter().map(|each| &each.kernel))),
        ),
        details: "The trace has no DDP or FSDP events.".into(),
        action: "Wrap the model in `DistributedDataParallel`, and remove the loop that reduces each gradient.".into(),
        location: Some(location::of_event(inputs.context, &late[0].kernel)),
        code: Snippet::python("model = DistributedDataParallel(model, device_ids=[local_rank],\n                                gradient_as_bucket_view=True)")
            .filter(|_| inputs.stack.is_pytorch()),
        edits,
        assumption: "a few large all-reduces replace them, and all but the last run beside the backward pass".into(),
        // Without its ops, a trace would not show DDP even if it were there.
        chance: (!inputs.context.analysis.origins.has_backward_pass()).then_some(Chance::Even),
        ..Plan::default()
    }
    .applies()
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// A backward pass of 10 ms, and then `count` all-reduces that take 4 ms together.
    fn training(range: &'static str, count: usize) -> Script {
        steps(|script| {
            script.annotation(range, |script| script.kernel(BF16_GEMM, 6_000.0));
            script.backward(|script| script.kernel(BF16_GEMM, 10_000.0));
            script.repeat(count, |script| script.blocking_collective(4_000.0 / count as f64));
        })
    }

    #[test]
    fn all_but_the_last_of_many_all_reduces_hide() {
        assert_proposed(&training("forward", 40), "bucket-gradients", 20.0 / (20.0 - 0.7 * 3.9));
    }

    #[test]
    fn ddp_is_in_use() {
        assert_status(&training("DistributedDataParallel.forward", 40), "bucket-gradients", InUse);
    }

    #[test]
    fn a_few_large_ones_are_buckets_already() {
        assert_not_proposed(&training("forward", 4), "bucket-gradients");
    }
}

//! Stop allocating and freeing device memory in every step.

use super::prelude::*;
use crate::analysis::gaps::Cause;
use crate::fixes::pauses;

pub const FIX: Fix = Fix {
    id: "reuse-memory",
    name: "Reuse device memory",
    kind: LeverKind::Host,
    bound: "memory allocation",
    rules: &[],
    remedy: Some(Remedy::RemoveHostWork(Cause::Allocation)),
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "it is a setting or a small change on the host",
        alternative_explanation: "the allocations are warm-up, and stop by themselves",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    inputs.program.filter(|program| program.host_time_in(Cause::Allocation) > 0.0)?;
    let (action, code) = if inputs.stack.is_pytorch() {
        (
            "Remove any `torch.cuda.empty_cache()` from the step. If tensor sizes vary, let the allocator grow its \
             segments instead of replacing them.",
            Snippet::shell("export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True")
                .filter(|_| !inputs.context.is_amd()),
        )
    } else {
        ("Allocate the buffers once, outside the loop, and reuse them.", None)
    };
    Plan {
        title: "Stop allocating device memory in every step".into(),
        problem: format!(
            "The GPU waits for the driver to allocate or free memory for {}.",
            step.part(step.times.idle_in(Cause::Allocation))
        ),
        action: action.into(),
        location: pauses::location_of(inputs, &pauses::steady_gaps(inputs, |gap| gap.cause == Cause::Allocation)),
        code,
        edits: vec![Edit::ScaleHostWork(Cause::Allocation, Estimate::new(0.4, 0.0, 0.0))],
        assumption: "the steady state needs no call to the driver's allocator".into(),
        chance: (step.count < 3.0).then_some(Chance::Unlikely),
        ..Plan::default()
    }
    .applies()
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    fn allocating(micros: f64) -> Script {
        steps(|script| {
            script.call("cudaMalloc", micros);
            script.kernel(BF16_GEMM, 4_000.0);
            script.synchronise();
        })
    }

    #[test]
    fn the_time_in_the_allocator_goes() {
        assert_proposed(&allocating(2_000.0), "reuse-memory", 1.5);
    }

    #[test]
    fn cached_blocks_and_allocations_that_the_gpu_does_not_wait_for_gain_nothing() {
        assert_not_proposed(&allocating(1.0), "reuse-memory");
        let ahead = steps(|script| {
            script.call("cudaMalloc", 2_000.0);
            script.kernel(BF16_GEMM, 4_000.0);
        });
        assert_status(&ahead, "reuse-memory", TooSmall);
    }
}

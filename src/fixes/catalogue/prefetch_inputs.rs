//! Copy the next batch from pinned memory on a side stream, while this one computes.

use super::prelude::*;
use crate::analysis::copies::Direction;
use crate::fixes::host_copies;

/// Copies that take less of the step are not worth a second stream.
const MIN_PERCENT: f64 = 1.0;

pub const FIX: Fix = Fix {
    id: "prefetch-inputs",
    name: "Inputs copied a step ahead",
    kind: LeverKind::Transfer,
    bound: "copies from the host",
    rules: &[],
    remedy: Some(Remedy::PinAndPrefetch),
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "it is a small wrapper around the loader",
        alternative_explanation: "the data is not ready any earlier",
        experiment: ExperimentKind::Transfer,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    inputs.program.filter(|_| !inputs.stack.is_xla() && inputs.stack.engine.is_none())?;
    let mut pinned = host_copies::of(inputs, Direction::ToDevice);
    pinned.retain(|copy| copy.name().contains("Pinned"));
    if step.percent(step.time_of(&pinned)) < MIN_PERCENT {
        return None;
    }
    let kernels: Vec<StepEvent> = step.kernels().collect();
    let main_stream = costliest(&kernels)?.event.stream;
    pinned.retain(|copy| copy.event.stream == main_stream);
    let Some(lead) = costliest(&pinned).filter(|_| step.percent(step.time_of(&pinned)) >= MIN_PERCENT) else {
        return in_use("The copies to the GPU have a stream of their own.");
    };
    Plan {
        title: "Copy the inputs a step ahead".into(),
        problem: format!("Copies to the GPU hold up the compute stream for {}.", step.part(step.time_of(&pinned))),
        details: "They come from pinned memory already.".into(),
        action: "Copy the next batch on a side stream while this one computes.".into(),
        location: Some(location::of_event(inputs.context, &lead)),
        code: Snippet::python(PREFETCH).filter(|_| inputs.stack.is_pytorch()),
        edits: pinned.iter().map(|copy| Edit::Prefetch(copy.index)).collect(),
        assumption: "the next batch is ready a step early, and its copy runs beside the kernels".into(),
        ..Plan::default()
    }
    .applies()
}

const PREFETCH: &str = "\
side, batch = torch.cuda.Stream(), None
for host_batch in loader:  # one step behind: run the last batch after the loop
    with torch.cuda.stream(side):
        next_batch = host_batch.to(\"cuda\", non_blocking=True)
    if batch is not None: step(batch)
    torch.cuda.current_stream().wait_stream(side)
    batch = next_batch; batch.record_stream(torch.cuda.current_stream())";

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// A copy of 2 ms on this stream, and 4 ms of kernels on stream 7.
    fn uploading(memory: &str, stream: u32) -> Script {
        steps(|script| {
            script.on_stream(stream, |script| {
                script.copy(&format!("Memcpy HtoD ({memory} -> Device)"), 1 << 25, 2_000.0)
            });
            script.kernel(BF16_GEMM, 4_000.0);
        })
    }

    #[test]
    fn a_pinned_copy_hides_beside_the_kernels() {
        assert_proposed(&uploading("Pinned", 7), "prefetch-inputs", 1.5);
    }

    #[test]
    fn a_copy_stream_is_in_use() {
        assert_status(&uploading("Pinned", 20), "prefetch-inputs", InUse);
    }

    #[test]
    fn a_pageable_copy_must_be_pinned_first() {
        assert_not_proposed(&uploading("Pageable", 7), "prefetch-inputs");
    }
}

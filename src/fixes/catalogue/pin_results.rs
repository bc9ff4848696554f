//! Copy large results to a pinned buffer, instead of to new pageable memory.

use super::prelude::*;
use crate::analysis::copies::Direction;
use crate::fixes::host_copies::{self, at_pinned_rate, is_pageable};

/// A shorter copy is mostly latency.
const MIN_COPY_NANOS: f64 = 50_000.0;

pub const FIX: Fix = Fix {
    id: "pin-results",
    name: "Pinned buffers for results",
    kind: LeverKind::Transfer,
    bound: "copies to the host",
    rules: &[],
    remedy: Some(Remedy::SynchroniseLess),
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "it is one buffer, allocated once",
        alternative_explanation: "the link is slower than is usual for this GPU",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    inputs.program.filter(|_| !inputs.stack.is_xla() && inputs.stack.engine.is_none())?;
    let mut large = host_copies::of(inputs, Direction::ToHost);
    large.retain(|copy| copy.time() >= MIN_COPY_NANOS);
    let pageable: Vec<&StepEvent> = large.iter().filter(|copy| is_pageable(copy)).collect();
    let Some(lead) = costliest(pageable.iter().copied()) else {
        large.iter().find(|copy| copy.name().contains("Pinned"))?;
        return in_use("The large copies to the host go to pinned memory.");
    };
    Plan {
        title: "Copy results to a pinned buffer".into(),
        problem: format!(
            "Copies of results to pageable host memory take {}.",
            step.part(step.time_of(pageable.iter().copied()))
        ),
        action: "Allocate a pinned host buffer once, and copy each result into it. Copy only the part that you need."
            .into(),
        location: Some(location::of_event(inputs.context, &lead)),
        code: Snippet::python(PINNED_BUFFER).filter(|_| inputs.stack.is_pytorch()),
        edits: pageable.iter().map(|copy| at_pinned_rate(inputs, copy)).collect(),
        assumption: "those copies run at the link's pinned rate, and the host still waits for them".into(),
        ..Plan::default()
    }
    .applies()
}

const PINNED_BUFFER: &str = "\
buffer = torch.empty(out.shape, dtype=out.dtype, pin_memory=True)  # once
buffer.copy_(out)  # instead of out.cpu(); the next step overwrites it";

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// 4 ms of kernels, and then a copy of 20 MB.
    fn downloading(memory: &str, micros: f64) -> Script {
        steps(|script| {
            script.kernel(BF16_GEMM, 4_000.0);
            script.blocking_copy(&format!("Memcpy DtoH (Device -> {memory})"), 20_000_000, micros);
        })
    }

    #[test]
    fn a_pageable_copy_runs_at_the_pinned_rate() {
        assert_proposed(&downloading("Pageable", 22_000.0), "pin-results", 26.0 / 14.0);
    }

    #[test]
    fn a_pinned_buffer_is_in_use() {
        assert_status(&downloading("Pinned", 2_000.0), "pin-results", InUse);
    }

    #[test]
    fn a_copy_at_the_link_s_rate_cannot_gain() {
        assert_status(&downloading("Pageable", 385.0), "pin-results", TooSmall);
    }
}

//! Send inputs from pinned memory, without blocking.

use super::prelude::*;
use crate::analysis::copies::Direction;
use crate::analysis::gaps::Cause;
use crate::fixes::host_copies::{self, at_pinned_rate, is_pageable};
use crate::fixes::pauses::MIN_BATCH_BYTES;
use crate::text::{bandwidth, bytes, times};

/// The copies count as pinned from this share of their time.
const PINNED_SHARE: f64 = 0.9;

pub const FIX: Fix = Fix {
    id: "pin-memory",
    name: "Pinned memory",
    kind: LeverKind::Transfer,
    bound: "copies from the host",
    rules: &[],
    remedy: Some(Remedy::PinAndPrefetch),
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "pinning is a setting of the input pipeline",
        alternative_explanation: "the data is not ready any earlier",
        experiment: ExperimentKind::Transfer,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let uploads = host_copies::of(inputs, Direction::ToDevice);
    if uploads.is_empty() || inputs.stack.is_xla() {
        return None;
    }
    let pinned = step.time_of(uploads.iter().filter(|copy| copy.name().contains("Pinned")));
    if pinned >= PINNED_SHARE * step.time_of(&uploads) {
        return in_use(format!(
            "{} of {} of copies to the GPU come from pinned memory.",
            duration(pinned),
            duration(step.time_of(&uploads))
        ));
    }
    if inputs.stack.engine.is_some() {
        return ruled_out("The engine makes these copies, and no option changes them.");
    }
    // ROCm does not name the kind of memory, but a copy that the host waits for is worth changing either way.
    let mut waited_for = inputs.waits.copies.clone();
    waited_for.sort_unstable();
    let slow: Vec<&StepEvent> =
        uploads.iter().filter(|copy| is_pageable(copy) || waited_for.binary_search(&copy.index).is_ok()).collect();
    let lead = costliest(slow.iter().copied())?;

    let is_batch = |copy: &StepEvent| copy.bytes().is_none_or(|size| size >= MIN_BATCH_BYTES);
    let mut edits = vec![Edit::ScaleHostWork(Cause::Transfer, Estimate::new(0.5, 0.0, 0.0))];
    for copy in &slow {
        edits.push(Edit::Unblock(copy.index));
        edits.extend((is_pageable(copy) && is_batch(copy)).then(|| at_pinned_rate(inputs, copy)));
    }
    let a_step_ahead = slow.iter().map(|copy| Edit::Prefetch(copy.index));
    let ceiling = edits.iter().copied().chain(a_step_ahead).collect();
    let time = step.time_of(slow.iter().copied());
    let size: Option<u64> = slow.iter().map(|copy| copy.bytes()).sum();
    let rate = size
        .map(|size| size as f64 / step.count)
        .map(|size| format!("They move {} at {}.", bytes(size), bandwidth(size / time.max(1.0))));
    let (title, action, code) = match slow.iter().any(|copy| is_batch(copy)) {
        _ if !inputs.stack.is_pytorch() => (
            "Copy from pinned memory",
            "Allocate the host buffers as pinned memory, and copy them asynchronously.",
            None,
        ),
        true => (
            "Pin the inputs",
            "Let the loader pin each batch, and copy it with `non_blocking=True`.",
            Snippet::python(PIN),
        ),
        false => (
            "Create small tensors on the GPU once",
            "Each of these small copies makes the host wait. Build such constants once, or fill them on the GPU.",
            Snippet::python("scale = torch.full((), 0.125, device=\"cuda\")  # instead of torch.tensor(0.125).cuda()"),
        ),
    };
    let idle = match step.percent(step.times.idle()) {
        ..1.0 => String::new(),
        percent => format!(", and the GPU is idle for another {}", percentage(percent)),
    };
    Plan {
        title: title.into(),
        problem: format!(
            "The host waits {} a step for a copy to the GPU. Copying takes {}{idle}.",
            times(step.per_step(slow.len())),
            step.part(time),
        ),
        details: rate.unwrap_or_default(),
        action: action.into(),
        location: Some(location::of_event(inputs.context, &lead)),
        code,
        edits,
        assumption: "the copies run at the link's pinned rate, and the host does not wait for them".into(),
        ceiling,
        chance: (!is_pageable(&lead) || !is_batch(&lead)).then_some(Chance::Even),
        ..Plan::default()
    }
    .applies()
}

const PIN: &str = "\
loader = DataLoader(dataset, batch_size=batch_size, pin_memory=True)
for batch in loader:
    batch = batch.to(\"cuda\", non_blocking=True)";

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// A copy of 20 MB, and then 4 ms of kernels.
    fn uploading(memory: &str, micros: f64) -> Script {
        steps(|script| {
            script.blocking_copy(&format!("Memcpy HtoD ({memory} -> Device)"), 20_000_000, micros);
            script.kernel(BF16_GEMM, 4_000.0);
        })
    }

    #[test]
    fn the_copy_runs_at_the_pinned_rate_and_prefetching_is_the_best_case() {
        assert_proposed(&uploading("Pageable", 22_000.0), "pin-memory", 26.0 / 14.0);
        assert!(uploading("Pageable", 22_000.0).report().next_lever.unwrap().best_case_speedup > 2.6);
    }

    #[test]
    fn pinned_copies_are_in_use() {
        assert_status(&uploading("Pinned", 2_000.0), "pin-memory", InUse);
    }

    #[test]
    fn a_brief_copy_gains_too_little() {
        assert_status(&uploading("Pageable", 30.0), "pin-memory", TooSmall);
    }
}

//! Send inputs from pinned memory, without blocking and a step ahead.

use super::prelude::*;
use crate::analysis::copies::{Direction, direction};
use crate::analysis::gaps::Cause;
use crate::text::{bandwidth, bytes};

/// How many times as fast a copy from pinned memory is, unless the link is the limit.
const PINNED_SPEEDUP: Estimate = Estimate::new(1.7, 2.2, 2.5);
/// A smaller copy is all latency, and is a constant or a scalar instead of a batch.
const MIN_BATCH_BYTES: u64 = 16 * 1024;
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
        reason: "pinning and prefetching are settings of the input pipeline",
        alternative_explanation: "the data is not ready any earlier",
        experiment: ExperimentKind::Transfer,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let is_upload = |each: &StepEvent| {
        each.traits.kind == KernelType::MemCpy && direction(each.name()) == Some(Direction::ToDevice)
    };
    let uploads: Vec<StepEvent> = step.events().filter(is_upload).collect();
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
    let is_pageable = |copy: &StepEvent| copy.name().contains("Pageable");
    let slow: Vec<&StepEvent> =
        uploads.iter().filter(|copy| is_pageable(copy) || waited_for.binary_search(&copy.index).is_ok()).collect();
    let lead = costliest(slow.iter().copied())?;

    let is_batch = |copy: &StepEvent| copy.bytes().is_none_or(|size| size >= MIN_BATCH_BYTES);
    let mut edits = vec![Edit::ScaleHostWork(Cause::Transfer, Estimate::new(0.5, 0.0, 0.0))];
    for copy in &slow {
        edits.push(Edit::Prefetch(copy.index));
        if is_pageable(copy) && is_batch(copy) {
            let at_link = copy.bytes().map_or(0.0, |size| size as f64 / link_gb_s(inputs) / copy.time().max(1.0));
            edits.push(copy.scaled(PINNED_SPEEDUP.map(|speedup| (1.0 / speedup).max(at_link).min(1.0))));
        }
    }
    let time = step.time_of(slow.iter().copied());
    let size: Option<u64> = slow.iter().map(|copy| copy.bytes()).sum();
    let rate = size
        .map(|size| size as f64 / step.count)
        .map(|size| format!("They move {} at {}.", bytes(size), bandwidth(size / time.max(1.0))));
    let (title, action, code) = match slow.iter().any(|copy| is_batch(copy)) {
        _ if !inputs.stack.is_pytorch() => (
            "Copy from pinned memory",
            "Allocate the host buffers as pinned memory, and copy them asynchronously on a stream of their own.",
            None,
        ),
        true => (
            "Pin the inputs and copy them a step ahead",
            "Pin each batch, and copy the next one with `non_blocking=True` on a side stream while this one computes.",
            Snippet::python(PREFETCH),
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
            "The host waits for {} to the GPU in each step. Copying takes {}{idle}.",
            counted(step.per_step(slow.len()), "copy"),
            step.part(time),
        ),
        details: rate.unwrap_or_default(),
        action: action.into(),
        location: Some(location::of_event(inputs.context, &lead)),
        code,
        edits,
        assumption: "the copies run at the link's pinned rate, beside the kernels".into(),
        chance: (!is_pageable(&lead) || !is_batch(&lead)).then_some(Chance::Even),
        ..Plan::default()
    }
    .applies()
}

/// What pinned copies reach on the PCIe generation that came with this GPU.
fn link_gb_s(inputs: &Inputs) -> f64 {
    let context = inputs.context;
    match context.trace.device_record(context.gpu).and_then(|record| record.compute) {
        Some((..=7, _)) => 12.0,
        Some((8, _)) => 25.0,
        _ => 52.0,
    }
}

const PREFETCH: &str = "\
loader = DataLoader(dataset, batch_size=batch_size, pin_memory=True)
with torch.cuda.stream(copy_stream):  # a torch.cuda.Stream()
    next_batch = host_batch.to(\"cuda\", non_blocking=True)
train_step(batch)
torch.cuda.current_stream().wait_stream(copy_stream)
batch = next_batch; batch.record_stream(torch.cuda.current_stream())";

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
    fn a_short_copy_hides_and_a_long_one_runs_at_the_pinned_rate() {
        assert_proposed(&uploading("Pageable", 2_000.0), "pin-memory", 1.5);
        assert_proposed(&uploading("Pageable", 22_000.0), "pin-memory", 2.6);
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

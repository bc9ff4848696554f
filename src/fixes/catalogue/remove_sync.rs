//! Stop the host from waiting for the GPU inside a step, so that it keeps the queue full.

use super::prelude::*;
use crate::analysis::copies::{Direction, direction};
use crate::analysis::ranks::CollectiveKind;
use crate::text::times;

/// A larger read is a result of the program, not a value to log or branch on.
const MAX_VALUE_BYTES: u64 = 4096;
/// The same, for a copy whose size was not recorded.
const MAX_VALUE_NANOS: f64 = 15_000.0;
/// With one step, fewer waits than this only bracket the recording.
const MIN_EXPLICIT_WAITS: usize = 3;
/// Ops whose result has a size that depends on the data, which the host must read to allocate it.
const DATA_DEPENDENT: [&str; 5] = ["nonzero", "masked_select", "unique", "aten::index", "repeat_interleave"];

pub const FIX: Fix = Fix {
    id: "remove-sync",
    name: "Remove blocking reads",
    kind: LeverKind::Host,
    bound: "the host and the GPU taking turns",
    rules: &[],
    remedy: Some(Remedy::SynchroniseLess),
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "a read can go only if the host does not need the value at once",
        alternative_explanation: "the host is the limit even without the waits",
        experiment: ExperimentKind::Transfer,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    inputs.program.filter(|_| !inputs.stack.is_xla())?;
    let mut waited_for = inputs.waits.copies.clone();
    waited_for.sort_unstable();
    let is_read = |each: &StepEvent| {
        waited_for.binary_search(&each.index).is_ok() && direction(each.name()) == Some(Direction::ToHost)
    };
    let reads: Vec<StepEvent> = step.events().filter(is_read).collect();
    let explicit =
        Some(inputs.waits.explicit).filter(|&waits| waits >= MIN_EXPLICIT_WAITS || step.count >= 2.0).unwrap_or(0);
    if reads.is_empty() && explicit == 0 {
        return ruled_out("The host never waits for the GPU inside a step.");
    }
    let needs = Needs::of(inputs);
    let removable: Vec<&StepEvent> = reads.iter().filter(|read| needs.why_it_stays(read).is_none()).collect();
    if removable.is_empty() && (explicit == 0 || inputs.stack.engine.is_some()) {
        let why = reads.iter().find_map(|read| needs.why_it_stays(read)).unwrap_or("the engine's sampled tokens");
        return ruled_out(format!("The host waits only to read {why}, which it needs."));
    }

    let mut edits: Vec<Edit> = removable.iter().map(|read| Edit::Unblock(read.index)).collect();
    edits.extend((explicit > 0).then_some(Edit::RemoveSynchronisation));
    let sized_by_data = removable.iter().filter(|read| is_sized_by_data(read)).count();
    let (action, code) = match removable.len() {
        _ if !inputs.stack.is_pytorch() => (
            "Keep flags and counters on the GPU, read them every few iterations instead of each one, and drop \
             synchronisations that nothing needs: work on one stream already runs in order.",
            None,
        ),
        reads if explicit > reads => {
            ("Take `torch.cuda.synchronize()` out of the step, and time it with CUDA events.", Some(TIME_WITH_EVENTS))
        }
        reads if 2 * sized_by_data > reads => (
            "Replace ops whose result size depends on the data, such as `nonzero` and indexing by a mask, with \
             `torch.where` at a fixed size.",
            Some(FIXED_SIZE),
        ),
        _ => (
            "Keep values on the GPU: take `.item()`, `.cpu()` and tests of a tensor out of the step, and log every 100 steps.",
            Some(LOG_RARELY),
        ),
    };
    let is_rewrite = !inputs.stack.is_pytorch() || 2 * sized_by_data > removable.len();
    let waits = step.per_step(removable.len() + explicit);
    Plan {
        title: "Stop waiting for the GPU inside the step".into(),
        problem: format!(
            "The host waits for the GPU {} a step, which drains its queue: the GPU is idle for {}.",
            times(waits),
            step.part(step.times.idle()),
        ),
        action: action.into(),
        location: costliest(removable.iter().copied()).map(|read| location::of_event(inputs.context, &read)),
        code: code.and_then(Snippet::python),
        edits,
        assumption: "the host needs none of those values before the next step".into(),
        chance: is_rewrite.then_some(Chance::Unlikely),
        ..Plan::default()
    }
    .applies()
}

fn is_sized_by_data(read: &StepEvent) -> bool {
    let is_scalar_test = |name: &str| name.contains("is_nonzero");
    read.row().is_some_and(|row| !is_scalar_test(&row.name) && DATA_DEPENDENT.iter().any(|op| row.name.contains(op)))
}

/// What a program cannot do without reading.
struct Needs {
    serves: bool,
    has_all_to_all: bool,
    /// The stream of the GEMMs.
    main_stream: Option<u32>,
}

impl Needs {
    fn of(inputs: &Inputs) -> Self {
        let exchanges = |kind| matches!(kind, CollectiveKind::AllToAll | CollectiveKind::PointToPoint);
        Self {
            serves: inputs.stack.engine.is_some(),
            has_all_to_all: inputs.collectives.iter().any(|collective| exchanges(collective.call.kind)),
            main_stream: inputs
                .step
                .kernels()
                .find(|kernel| kernel.kind().is_matrix())
                .map(|kernel| kernel.event.stream),
        }
    }

    /// What the read is for, as a noun phrase, if it cannot be removed.
    fn why_it_stays(&self, read: &StepEvent) -> Option<&'static str> {
        let is_scalar = read.bytes().is_some_and(|bytes| bytes <= 8);
        if read.bytes().map_or(read.time() > MAX_VALUE_NANOS, |bytes| bytes > MAX_VALUE_BYTES) || self.serves {
            Some("the program's results")
        } else if self.has_all_to_all && (!is_scalar || Some(read.event.stream) != self.main_stream) {
            Some("the split sizes of an all-to-all")
        } else {
            None
        }
    }
}

const LOG_RARELY: &str = "\
torch.cuda.set_sync_debug_mode(\"warn\")  # names each line that waits
total_loss += loss.detach()             # instead of loss.item()
if step % 100 == 0:
    print(total_loss.item())";

const FIXED_SIZE: &str = "\
torch.cuda.set_sync_debug_mode(\"warn\")  # names each line that waits
y = torch.where(mask, x, 0)             # instead of x[mask]";

const TIME_WITH_EVENTS: &str = "\
start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
start.record(); run_many_steps(); end.record()
end.synchronize(); print(start.elapsed_time(end))";

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// 4 ms of kernels, a read of `bytes` if there is one, and 2 ms of host work.
    fn reading(bytes: Option<u64>) -> Script {
        steps(|script| {
            script.kernel(BF16_GEMM, 4_000.0);
            if let Some(bytes) = bytes {
                script.blocking_copy("Memcpy DtoH (Device -> Pinned)", bytes, 2.0);
            }
            script.host(2_000.0);
        })
    }

    #[test]
    fn without_the_read_the_host_works_beside_the_gpu() {
        assert!(assert_proposed(&reading(Some(4)), "remove-sync", 1.5).advice().contains(".item()"));
    }

    #[test]
    fn a_host_that_never_waits_has_nothing_to_remove() {
        assert_status(&reading(None), "remove-sync", TooSmall);
    }

    #[test]
    fn the_program_s_results_must_be_read() {
        assert!(assert_status(&reading(Some(1 << 20)), "remove-sync", TooSmall).evidence.contains("results"));
    }
}

//! Take long stretches of host work out of the step, or run them beside it.

use super::prelude::*;
use crate::fixes::pauses::{self, Pauses};

/// Pauses that take less of the step are not worth naming.
const MIN_PERCENT: f64 = 5.0;

pub const FIX: Fix = Fix {
    id: "move-host-work",
    name: "Move host work out of the step",
    kind: LeverKind::Host,
    bound: "host work between launches",
    rules: &[],
    remedy: Some(Remedy::CaptureGraph),
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Days,
        reason: "the next kernels may need what that code computes",
        alternative_explanation: "the next kernels need the result of that work",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let (step, context) = (&inputs.step, inputs.context);
    inputs.program?;
    let long = Pauses::find(inputs).others;
    let time = pauses::time_of(inputs, &long);
    if step.percent(time) < MIN_PERCENT {
        return None;
    }
    let problem = format!("The GPU waits for host work for {}, in pauses of over 1 ms.", step.part(time));
    let has_stacks = context.trace.threads_of(context.gpu).any(|(_, thread)| thread.frames.len() > 0);
    let Some(location) = pauses::location_of(inputs, &long).filter(|_| has_stacks) else {
        return Question {
            evidence: format!("{problem} The trace cannot tell what that work is."),
            how_to_record: context.trace.capabilities.how_to_see_host_code.into(),
            code: None,
            percent: step.percent(time),
        }
        .cannot_tell();
    };
    Plan {
        title: "Move the host's own work out of the step".into(),
        problem,
        action: "Compute it once, move it to the GPU, or run it in another thread or process while the GPU works."
            .into(),
        location: Some(location),
        edits: long.iter().map(|gap| Edit::RemovePause(gap.next)).collect(),
        assumption: "none of that work has to come between those kernels".into(),
        ..Plan::default()
    }
    .applies()
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    fn thinking(frame: Option<&str>, micros: f64) -> Script {
        steps(|script| {
            script.kernel(BF16_GEMM, 4_000.0);
            script.blocking_copy("Memcpy DtoH (Device -> Pinned)", 1 << 20, 2.0);
            match frame {
                Some(frame) => script.frame(frame, |script| script.host(micros)),
                None => script.host(micros),
            }
        })
    }

    #[test]
    fn the_function_that_holds_the_gpu_up_is_named() {
        let fix = assert_proposed(&thinking(Some("eval.py(40): decode_masks"), 4_000.0), "move-host-work", 2.0);
        assert!(fix.location.unwrap().contains("eval.py(40): decode_masks"));
    }

    #[test]
    fn without_stacks_it_asks_for_them() {
        assert!(assert_status(&thinking(None, 4_000.0), "move-host-work", CannotTell).advice().contains("with_stack"));
    }

    #[test]
    fn short_pauses_are_dispatch_and_work_beside_the_gpu_is_no_pause() {
        assert_not_proposed(&thinking(Some("eval.py(40): decode_masks"), 800.0), "move-host-work");
        let beside = steps(|script| {
            script.kernel(BF16_GEMM, 4_000.0);
            script.frame("eval.py(40): decode_masks", |script| script.host(3_000.0));
        });
        assert_not_proposed(&beside, "move-host-work");
    }
}

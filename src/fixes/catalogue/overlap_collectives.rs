//! Start gradient collectives as their inputs become ready, so that the backward pass hides them.

use super::prelude::*;
use crate::fixes::collectives::{Collective, Timing, blamed_on_straggler, hidden_under_backward};

const MIN_OPEN_PERCENT: f64 = 5.0;

pub const FIX: Fix = Fix {
    id: "overlap-collectives",
    name: "Overlapped collectives",
    kind: LeverKind::Communication,
    bound: "communication that nothing hides",
    rules: &[],
    remedy: Some(Remedy::Communicate),
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Days,
        reason: "it needs independent work to run beside the collective",
        alternative_explanation: "this rank is waiting for a slower one",
        experiment: ExperimentKind::Overlap,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    inputs.collectives.first()?;
    if let Some(evidence) = blamed_on_straggler(inputs) {
        return ruled_out(evidence);
    }
    if let Some(wrapper) = inputs.stack.data_parallel.filter(|_| inputs.trains) {
        return in_use(format!("{} starts each gradient collective as its inputs become ready.", wrapper.name()));
    }
    let gradients = inputs.collectives.iter().filter(|each| each.reduces_gradients());
    let (late, early): (Vec<&Collective>, Vec<&Collective>) =
        gradients.partition(|each| each.timing == Timing::AfterBackward);
    let started_early =
        (!early.is_empty()).then(|| "Gradient collectives already start during the backward pass.".to_owned());
    let Some(lead) = costliest(late.iter().map(|each| &each.kernel)) else {
        return started_early.map_or_else(|| in_the_forward_pass(inputs), in_use);
    };
    let exposed = late.iter().map(|each| each.exposed).sum::<f64>() / step.count;
    Plan {
        title: "Start the gradient collectives during the backward pass".into(),
        problem: format!("Gradient collectives start only after the backward pass, and are exposed for {}.", step.part(exposed)),
        action: "Launch each collective from a gradient hook with `async_op=True`, and wait just before the optimizer needs it.".into(),
        location: Some(location::of_event(inputs.context, &lead)),
        code: Snippet::python(FROM_HOOKS).filter(|_| inputs.stack.is_pytorch()),
        edits: hidden_under_backward(inputs, &late),
        assumption: "all but the last of them run beside the backward pass, and the optimizer still waits for them".into(),
        partly_in_use: started_early,
        ..Plan::default()
    }
    .applies()
}

/// Collectives on activations feed the next kernel, and a trace does not show what else could run meanwhile.
fn in_the_forward_pass(inputs: &Inputs) -> Option<Assessment> {
    let (step, exposed) = (&inputs.step, inputs.step.times.exposed_communication);
    ruled_out(if step.percent(exposed) < MIN_OPEN_PERCENT {
        format!("Collectives are exposed for only {}.", step.part(exposed))
    } else {
        "The next kernels need the results of these collectives, and the trace shows no independent work to hide them."
            .into()
    })
}

const FROM_HOOKS: &str = "\
def start(parameter):  # your own collective, without the wait
    pending.append(dist.all_reduce(parameter.grad, async_op=True))
for parameter in model.parameters():
    parameter.register_post_accumulate_grad_hook(start)
while pending: pending.pop().wait()  # in each step, before optimizer.step()";

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// A forward pass of 6 ms, a backward pass of 10 ms, and four collectives of 1 ms.
    fn training(overlaps: bool) -> Script {
        steps(|script| {
            script.kernel(BF16_GEMM, 6_000.0);
            script.repeat(5, |script| {
                script.backward(|script| script.kernel(BF16_GEMM, if overlaps { 1.0 } else { 2_000.0 }))
            });
            script.repeat(4, |script| match overlaps {
                true => {
                    script.side_collective(1_000.0);
                    script.backward(|script| script.kernel(BF16_GEMM, 2_500.0));
                }
                false => script.blocking_collective(1_000.0),
            });
        })
    }

    #[test]
    fn the_last_collective_stays_exposed() {
        assert_proposed(&training(false), "overlap-collectives", 20.0 / (20.0 - 0.7 * 3.0));
    }

    #[test]
    fn collectives_during_the_backward_pass_are_in_use() {
        assert_status(&training(true), "overlap-collectives", InUse);
    }

    #[test]
    fn a_collective_that_the_next_kernel_needs_cannot_hide() {
        let tensor_parallel = steps(|script| {
            script.repeat(4, |script| {
                script.kernel(BF16_GEMM, 1_000.0);
                script.blocking_collective(1_000.0);
            });
        });
        assert_status(&tensor_parallel, "overlap-collectives", TooSmall);
    }
}

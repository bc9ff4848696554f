//! Stop compiling or loading kernels in the steady state.

use super::prelude::*;
use crate::analysis::gaps::Cause;
use crate::fixes::pauses;

pub const FIX: Fix = Fix {
    id: "stop-recompiling",
    name: "Stop recompiling",
    kind: LeverKind::Host,
    bound: "compilation",
    rules: &[],
    remedy: Some(Remedy::RemoveHostWork(Cause::Compilation)),
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "the log names the guard that fails, but shapes may really vary",
        alternative_explanation: "the recording began before the warm-up had ended",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    inputs.program.filter(|program| program.host_time_in(Cause::Compilation) > 0.0)?;
    let (action, code) = if inputs.stack.is_pytorch() {
        (
            "Warm up every shape before timing. If it goes on, log what causes each recompilation, and pad or mark the \
             sizes that vary.",
            Snippet::shell("export TORCH_LOGS=recompiles"),
        )
    } else {
        ("Compile, load and instantiate once, outside the loop, and keep the shapes the same from step to step.", None)
    };
    Plan {
        title: "Stop compiling inside the step".into(),
        problem: format!(
            "The GPU waits for the host to compile or load code for {}.",
            step.part(step.times.idle_in(Cause::Compilation))
        ),
        action: action.into(),
        location: pauses::location_of(inputs, &pauses::steady_gaps(inputs, |gap| gap.cause == Cause::Compilation)),
        code,
        edits: vec![Edit::ScaleHostWork(Cause::Compilation, Estimate::new(0.2, 0.0, 0.0))],
        assumption: "each shape is compiled only once".into(),
        chance: (step.count < 3.0).then_some(Chance::Unlikely),
        ..Plan::default()
    }
    .applies()
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// Compiles for 4 ms in each of the first `compiling` steps.
    fn compiling(compiling: usize) -> Script {
        let mut script = Script::h100();
        for step in 0..6 {
            script.annotation(&format!("ProfilerStep#{step}"), |script| {
                if step < compiling {
                    script.frame("torch/_inductor/compile_fx.py(1): compile_fx", |script| script.host(4_000.0));
                }
                script.kernel(BF16_GEMM, 4_000.0);
                script.synchronise();
            });
        }
        script
    }

    #[test]
    fn compiling_in_every_step_is_proposed() {
        assert_proposed(&compiling(6), "stop-recompiling", 2.0);
    }

    #[test]
    fn compiling_never_or_only_in_the_warm_up_is_not() {
        assert_not_proposed(&compiling(0), "stop-recompiling");
        assert_not_proposed(&compiling(2), "stop-recompiling");
    }

    #[test]
    fn running_compiled_code_is_not_compiling() {
        let script = steps(|script| {
            script.frame("torch/_inductor/compile_fx.py(979): run", |script| script.host(900.0));
            script.kernel(BF16_GEMM, 10.0);
        });
        assert_not_proposed(&script, "stop-recompiling");
    }
}

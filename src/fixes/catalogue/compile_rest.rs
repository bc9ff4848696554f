//! Compile the parts of a program that still run eagerly, where another part is compiled already.

use super::compile::{self, FusableTime};
use super::prelude::*;

/// Every compiled program keeps some eager kernels. They matter from this percentage of the step, if they also take this
/// many times as long as the generated ones.
const MIN_PERCENT: f64 = 25.0;
const MIN_RATIO: f64 = 2.0;

pub const FIX: Fix = Fix {
    id: "compile-rest",
    name: "Compile the rest of the program",
    feasibility: Feasibility {
        chance: Chance::Even,
        reason: "that code may have been left out because it does not compile",
        ..compile::FIX.feasibility
    },
    assess,
    ..compile::FIX
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let time = FusableTime::of(inputs);
    let leaves_much = inputs.step.percent(time.eager) >= MIN_PERCENT && time.eager > MIN_RATIO * time.generated;
    if !(time.is_compiled() && leaves_much && inputs.stack.is_own_pytorch()) {
        return None;
    }
    Plan {
        title: "Compile the code that still runs eagerly".into(),
        action:
            "Part of the program is compiled already. Apply `torch.compile` to the other modules and functions too, \
                 and look for graph breaks in those that have it."
                .into(),
        code: Snippet::shell("TORCH_LOGS=graph_breaks python your_script.py"),
        ..compile::plan(inputs)?
    }
    .applies()
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// A GEMM of 4 ms, a generated kernel of 1 ms, and this many eager kernels of 1 ms.
    fn partly_compiled(eager: usize) -> Script {
        steps(|script| {
            script.kernel(BF16_GEMM, 4_000.0);
            script.kernel("triton_poi_fused_add_0", 1_000.0);
            script.repeat(eager, |script| script.kernel(EAGER, 1_000.0));
        })
    }

    #[test]
    fn a_mostly_eager_program_is_told_about_the_rest_only() {
        assert_proposed(&partly_compiled(5), "compile-rest", 10.0 / 6.8);
        assert_status(&partly_compiled(5), "compile", InUse);
    }

    #[test]
    fn a_few_eager_kernels_or_none_are_normal() {
        assert_eq!([0, 2].map(|eager| fix(&partly_compiled(eager), "compile-rest")), [None, None]);
    }
}

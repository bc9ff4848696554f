//! Update the parameters in one pass, instead of one for each arithmetic op.

use super::prelude::*;
use rustc_hash::FxHashSet;

use crate::analysis::passes::Pass;
use crate::cost::Author;

/// The optimizers that have `fused=True` on a GPU, with the release of PyTorch that added it.
const FUSABLE: [(&str, &str); 4] = [("Adam", "2.0"), ("AdamW", "2.0"), ("SGD", "2.3"), ("Adagrad", "2.12")];
/// A fused launch updates about this many tensors.
const KERNELS_PER_LAUNCH: usize = 30;

pub const FIX: Fix = Fix {
    id: "fused-optimizer",
    name: "Fused optimizer",
    kind: LeverKind::Fusion,
    bound: "the optimizer",
    rules: &["optimiser-passes"],
    remedy: None,
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "it is one argument of the optimizer",
        alternative_explanation: "the optimizer's kernels are already bound by one pass over the state",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    if let Some(fused) = step.kernels().find(|kernel| kernel.traits.role == Some(Role::FusedOptimizer)) {
        return in_use(format!("The optimizer runs as {}.", code(&short_kernel(fused.name()))));
    }
    let is_marked = step.kernels().any(|kernel| kernel.pass() == Pass::Optimizer);
    let updates = |kernel: &StepEvent| match is_marked {
        true => kernel.pass() == Pass::Optimizer && kernel.kind() == KernelType::Elementwise,
        false => kernel.traits.role == Some(Role::Foreach),
    };
    let kernels: Vec<StepEvent> = step.kernels().filter(updates).collect();
    let lead = costliest(&kernels).filter(|_| inputs.stack.is_own_pytorch() && inputs.trains)?;
    if lead.traits.author == Author::Inductor {
        return in_use("The optimizer's step is compiled.");
    }
    let (class, release) = match inputs.context.analysis.passes.optimizer.as_deref() {
        None => FUSABLE[1],
        Some(class) => match FUSABLE.iter().find(|(known, _)| *known == class) {
            Some(&fusable) => fusable,
            None => return ruled_out(format!("PyTorch has no fused form of {}.", code(class))),
        },
    };
    // Each distinct kernel is a pass over two or three tensors, and the fused one reads and writes all of them once.
    let passes = kernels.iter().map(|kernel| kernel.event.name).collect::<FxHashSet<_>>().len();
    let factor = match passes {
        1 => Estimate::exactly(1.0),
        2 | 3 => Estimate::new(0.85, 0.62, 0.5),
        _ => Estimate::new(0.6, 0.4, 0.3),
    };
    let mut edits = Vec::new();
    for (position, kernel) in
        kernels.chunk_by(|a, b| a.step() == b.step()).flat_map(|of_step| of_step.iter().enumerate())
    {
        edits.push(kernel.scaled(factor));
        edits.extend((position % KERNELS_PER_LAUNCH > 0).then_some(Edit::MergeEvent(kernel.index)));
    }
    Plan {
        title: "Use the fused optimizer".into(),
        problem: format!(
            "The optimizer launches {} a step, which take {}.",
            counted(step.per_step(kernels.len()), "kernel"),
            step.part(step.time_of(&kernels))
        ),
        action: format!("Pass `fused=True` to the optimizer. `{class}` has it from PyTorch {release}."),
        location: Some(location::of_event(inputs.context, &lead)),
        code: Snippet::python(format!("optimizer = torch.optim.{class}(model.parameters(), lr=lr, fused=True)")),
        edits,
        assumption: "the update makes one pass over the parameters and their state".into(),
        chance: (!is_marked).then_some(Chance::Even),
        ..Plan::default()
    }
    .applies()
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// A GEMM of 5 ms, and an optimizer that runs these functors for 1 ms each.
    fn training(class: &str, functors: &[&str]) -> Script {
        steps(|script| {
            script.kernel(BF16_GEMM, 5_000.0);
            script.annotation(&format!("Optimizer.step#{class}.step"), |script| {
                for functor in functors {
                    script.kernel(&format!("at::native::multi_tensor_apply_kernel<{functor}>"), 1_000.0);
                }
            });
        })
    }
    const PASSES: [&str; 5] = ["Lerp", "Mul", "Addcmul", "Sqrt", "Addcdiv"];

    #[test]
    fn five_passes_become_one() {
        assert!(
            assert_proposed(&training("Adam", &PASSES), "fused-optimizer", 10.0 / 7.0).advice().contains("optim.Adam(")
        );
    }

    #[test]
    fn a_fused_kernel_is_in_use() {
        assert_status(&training("Adam", &["FusedAdamMathFunctor"]), "fused-optimizer", InUse);
    }

    #[test]
    fn one_pass_and_an_optimizer_with_no_fused_form_gain_nothing() {
        assert_status(&training("SGD", &["Add"]), "fused-optimizer", TooSmall);
        assert_status(&training("Lion", &PASSES), "fused-optimizer", TooSmall);
    }
}

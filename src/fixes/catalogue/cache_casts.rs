//! Convert weights and tables to their working type once, instead of in every step.

use super::prelude::*;
use rustc_hash::FxHashSet;

use crate::cost::Work;
use crate::text::shape;

/// A tensor with this many times more rows than the step has tokens does not come from them.
const MIN_ROWS_PER_TOKEN: u64 = 256;

pub const FIX: Fix = Fix {
    id: "cache-casts",
    name: "Cast constants once",
    kind: LeverKind::Kernel,
    bound: "memory, converting constants",
    rules: &[],
    remedy: None,
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "a tensor that never changes can be converted when it is loaded",
        alternative_explanation: "the tensor does change from step to step",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    if inputs.trains {
        return None;
    }
    let mut weights = FxHashSet::default();
    for row in &inputs.context.analysis.rows {
        // Where M equals N or K, an activation has the shape of the weights.
        if let Some(&Work::Gemm { batch: 1, m, n, k, .. }) = row.work()
            && m != n
            && m != k
        {
            weights.extend([[n, k], [k, n]]);
        }
    }
    let is_constant = |kernel: &StepEvent| match cast_shape(kernel) {
        Some(&[rows, columns]) => {
            weights.contains(&[rows, columns])
                || inputs.decode_tokens(kernel).is_some_and(|tokens| rows / tokens >= MIN_ROWS_PER_TOKEN)
        }
        _ => false,
    };
    let casts: Vec<StepEvent> = step.kernels().filter(is_constant).collect();
    let lead = costliest(&casts)?;
    let (action, snippet) = match inputs.stack.engine {
        Some(_) => ("Convert that tensor once when the model loads. It is a change to the engine's model code.", None),
        None => (
            "Convert the weights once, instead of letting autocast convert them on every call.",
            Snippet::python("model = model.to(torch.bfloat16)  # the type that autocast uses"),
        ),
    };
    Plan {
        title: "Convert constant tensors once".into(),
        problem: format!(
            "Tensors that never change are cast {} a step, which takes {}.",
            counted(step.per_step(casts.len()), "time"),
            step.part(step.time_of(&casts))
        ),
        details: format!("The costliest has the shape {}.", shape(cast_shape(&lead)?)),
        action: action.into(),
        location: Some(location::of_event(inputs.context, &lead)),
        code: snippet,
        edits: casts.iter().flat_map(StepEvent::removed).collect(),
        assumption: "those tensors are the same in every step".into(),
        ..Plan::default()
    }
    .applies()
}

/// The shape of the tensor that a kernel converts to another type, if that is all that it does.
fn cast_shape<'a>(kernel: &StepEvent<'a>) -> Option<&'a [u64]> {
    let row = kernel.row().filter(|row| kernel.traits.role == Some(Role::Cast) || row.name == "aten::copy_")?;
    let [first, second, ..] = row.args.slots() else { return None };
    (first.dims == second.dims && first.type_name != second.type_name).then_some(&first.dims[..])
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// A cast of `cast`, and a GEMM of 512 rows with weights of 4096 by 2048.
    fn casting(cast: Option<&str>) -> Script {
        steps(|script| {
            if let Some(dims) = cast {
                script.op("aten::copy_", &format!("bf16[{dims}] f32[{dims}] =False"), "direct_copy_kernel", 100.0);
            }
            script.op("aten::mm", "bf16[512,2048] bf16[2048,4096]", BF16_GEMM, 400.0);
        })
    }

    #[test]
    fn a_cast_of_the_weights_goes() {
        assert_proposed(&casting(Some("4096,2048")), "cache-casts", 1.25);
    }

    #[test]
    fn converted_weights_and_a_cast_of_the_activations_are_left_alone() {
        assert_not_proposed(&casting(None), "cache-casts");
        assert_not_proposed(&casting(Some("512,2048")), "cache-casts");
    }
}

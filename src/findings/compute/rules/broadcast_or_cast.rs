//! An elementwise op that broadcasts or converts, and so misses the vectorised kernel.

use super::prelude::*;

/// From this efficiency up, the fault costs too little to be named.
const WELL_ENOUGH_PERCENT: f64 = 70.0;

pub const RULE: Rule = Rule {
    id: "broadcast-or-cast",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Days,
        reason: "a compiled kernel is specialised for the shapes and types",
        alternative_explanation: "the kernel is as slow on operands of one shape and type",
        experiment: ExperimentKind::Fusion,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let cost = op.cost().filter(|cost| matches!(cost.work, Work::Elementwise | Work::Move))?;
    if !op.row.name.starts_with("aten::") || !op.is_below(WELL_ENOUGH_PERCENT) || op.kernel.contains("vectorized") {
        return None;
    }
    let output = cost.output.as_ref()?;
    let inputs = || cost.inputs.iter().filter(|input| !input.dims.is_empty());
    let broadcast = inputs().find(|input| cost.work == Work::Elementwise && input.dims != output.dims);
    let converted = inputs().find(|input| input.dtype != output.dtype && output.dtype != "bool");
    let (verb, detail) = match (broadcast, converted) {
        (Some(input), _) => {
            ("broadcasts", format!("broadcasts {} over {}", text::shape(&input.dims), text::shape(&output.dims)))
        }
        (None, Some(input)) => ("converts", format!("converts {} to {}", input.dtype, output.dtype)),
        (None, None) => return None,
    };
    Some(Diagnosis {
        title: format!("{} {verb} in an unvectorised kernel", op.label()),
        insight: format!("{} {detail}, and {}.", op.what(), op.reaches()),
        action: format!(
            "Apply `torch.compile` to the code around {}, so that the step that {detail} joins a neighbouring kernel.",
            op.label()
        ),
        reasoning: format!(
            "{} It ran {}: PyTorch vectorises only when all operands share one shape and type.",
            op.measured(),
            op.kernel_label(),
        ),
        resolution: "A kernel generated for these operands uses wide loads, and converts or repeats values in \
                     registers.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_a_broadcast() {
        assert_says(
            one_op("aten::mul", "bf16[8192,8192] bf16[8192,1]", "elementwise_kernel", 300.0),
            RULE.id,
            "broadcasts (8192,1)",
        );
        assert_silent(one_op("aten::mul", "bf16[8192,8192] bf16[8192,8192]", "elementwise_kernel", 300.0), RULE.id);
    }
}

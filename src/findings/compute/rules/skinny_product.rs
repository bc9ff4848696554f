//! A GEMM with one short side, which reads much and computes little.

use super::prelude::*;

const SHORT_SIDE: u64 = 128;

pub const RULE: Rule = Rule {
    id: "skinny-product",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Days,
        reason: "the batch or the weight format has to change",
        alternative_explanation: "the library's kernel reads the operands badly",
        experiment: ExperimentKind::Shape,
    },
};

#[derive(Clone, Copy)]
enum Axis {
    M,
    N,
    K,
}

/// The part of the diagnosis that depends on which side is short.
struct Advice {
    axis_name: &'static str,
    /// What the short side causes. It completes "it is limited by memory, because".
    consequence: String,
    action: String,
    resolution: &'static str,
}

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let GemmSizes { m, n, k, .. } = op.gemm()?;
    let (axis, size) = [(Axis::M, m), (Axis::N, n), (Axis::K, k)].into_iter().min_by_key(|&(_, size)| size)?;
    if size > SHORT_SIDE || !op.is_bound_by(Bound::Memory) {
        return None;
    }
    let label = op.label();
    let has_packed_weights = op.cost()?.inputs.get(1).is_some_and(|weights| weights.bytes < n as f64 * k as f64);
    let Advice { axis_name, consequence, action, resolution } = advice(axis, size, &label, has_packed_weights);
    Some(Diagnosis {
        title: format!("{label} is a skinny GEMM with {axis_name}={size}"),
        insight: format!("{} is limited by memory, because {consequence}; it {}.", op.what(), op.reaches()),
        action: action + &op.also_tune(),
        reasoning: format!("{} It does {}.", op.measured(), op.intensity()?),
        resolution,
    })
}

fn advice(axis: Axis, size: u64, label: &str, has_packed_weights: bool) -> Advice {
    match axis {
        Axis::M => Advice {
            axis_name: "M",
            consequence: format!("each weight is read for only {}", counted(size, "row")),
            action: format!(
                "Batch more rows into each call of {label}{}.",
                if has_packed_weights { "" } else { ", or quantise its weights" }
            ),
            resolution: "Weights are read once however many rows use them, and narrower weights are fewer bytes.",
        },
        Axis::N => Advice {
            axis_name: "N",
            consequence: format!("each element of the left operand is read for only {}", counted(size, "column")),
            action: format!(
                "Fuse {label} with the op that produces its left operand, or merge GEMMs that share that operand."
            ),
            resolution: "The large operand is then used while it is on chip, instead of being read for so little \
                         arithmetic.",
        },
        Axis::K => Advice {
            axis_name: "K",
            consequence: format!("each result is written after only {}", counted(size, "multiply-add")),
            action: format!("Fuse {label} with the op that reads its result."),
            resolution: "The large result then stays on chip instead of being written and read back.",
        },
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_a_decode_gemm() {
        assert_says(one_op("aten::mm", "bf16[8,8192] bf16[8192,8192]", "gemm", 100.0), RULE.id, "only 8 rows");
        assert_silent(one_op("aten::mm", "bf16[136,8192] bf16[8192,8192]", "gemm", 100.0), RULE.id);
    }

    #[test]
    fn does_not_ask_to_quantise_4_bit_weights() {
        let args = "bf16[1,8192] i32[1024,64,32,4] =128 bf16[64,8192,2]";
        assert_says(one_op("aten::_weight_int4pack_mm", args, "gemm", 100.0), RULE.id, "`aten::_weight_int4pack_mm`.");
    }
}

//! An op that XLA compiled. Its kernel is the compiler's, so the other rules' remedies do not apply.

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "compiled-op",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Weeks,
        reason: "the compiler has chosen its tiles and layouts already",
        alternative_explanation: "work fused into the op, or padding, takes time that its recorded FLOPs and bytes \
                                  leave out",
        experiment: ExperimentKind::Shape,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    if !op.context.trace.recorded.contains_key(&op.row.longest_kernel) {
        return None;
    }
    let label = op.label();
    let is_compute_bound = op.roofline_point()?.bound == Bound::Compute;
    let limit = if is_compute_bound { "arithmetic" } else { "memory" };
    let (action, resolution) = if is_compute_bound {
        (
            format!(
                "Look up {label} in XProf's op profile for its padding and what is fused into it. Try sizes that are \
                 multiples of 256, or a narrower type."
            ),
            "Padding and fused pointwise work take time without adding to the matmul's FLOPs.",
        )
    } else {
        (
            format!(
                "Move fewer bytes: remove the transposes and reshapes around {label}, keep its tensors in a narrower \
                 type, or join it to its neighbours in a Pallas kernel."
            ),
            "Data that keeps its layout and stays on the chip costs no traffic.",
        )
    };
    Some(Diagnosis {
        title: format!("{label} {}", op.reaches()),
        insight: format!("{} is limited by {limit}, and {}.", op.what(), op.reaches()),
        action,
        reasoning: format!("{} Those figures are XLA's own, less the bytes in on-chip memory.", op.measured()),
        resolution,
    })
}

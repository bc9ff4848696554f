//! A memory-bound op on a transposed or sliced tensor.

use super::prelude::*;
use crate::cost::{Access, Slot};

/// From this efficiency up, the fault costs too little to be named.
const WELL_ENOUGH_PERCENT: f64 = 70.0;

pub const RULE: Rule = Rule {
    id: "strided-access",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "the producer must write the layout that is read",
        alternative_explanation: "the kernel is as slow on contiguous tensors",
        experiment: ExperimentKind::Layout,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let streams = matches!(op.work()?, Work::Elementwise | Work::Move | Work::Reduce { .. } | Work::Softmax { .. });
    let tensors = || op.row.args.slots().iter().filter(|slot| slot.is_tensor());
    let largest = tensors().map(Slot::elements).fold(0.0, f64::max);
    let large = || tensors().filter(|slot| 2.0 * slot.elements() >= largest);
    // Operands that are all permuted alike, as channels-last ones are, are walked in memory order.
    let orders_differ = large().any(|a| large().any(|b| a.dims == b.dims && a.strides != b.strides));
    let (slot, how) = large().find_map(|slot| match slot.access() {
        Access::Gapped => Some((slot, "a slice with gaps")),
        Access::Permuted if orders_differ => Some((slot, "transposed")),
        _ => None,
    })?;
    let strides = slot.strides.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
    if !streams || !op.is_below(WELL_ENOUGH_PERCENT) {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} has a non-contiguous input", op.label()),
        insight: format!("{} {}, on an operand that is {how}.", op.what(), op.reaches()),
        action: format!(
            "Have the producer write the {} operand in the order that {} needs, or fuse the two.",
            text::shape(&slot.dims),
            op.label()
        ),
        reasoning: format!(
            "{} The operand's strides are ({strides}), so {} must work out an address for each element.",
            op.measured(),
            op.kernel_label(),
        ),
        resolution: "Contiguous operands allow wide loads with no index arithmetic.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_a_transposed_source() {
        assert_says(
            one_op("aten::copy_", "bf16[8192,8192]/[8192,1] bf16[8192,8192]/[1,8192]", "elementwise", 300.0),
            RULE.id,
            "strides are (1,8192)",
        );
        assert_silent(
            one_op("aten::copy_", "bf16[8192,8192]/[1,8192] bf16[8192,8192]/[1,8192]", "elementwise", 300.0),
            RULE.id,
        );
    }
}

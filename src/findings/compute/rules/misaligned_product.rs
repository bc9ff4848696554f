//! A GEMM in which the rows of an operand or the result do not start on a 16-byte boundary.

use super::prelude::*;

const ALIGNMENT_BYTES: f64 = 16.0;
/// From this efficiency up, the fault costs too little to be named.
const WELL_ENOUGH_PERCENT: f64 = 70.0;

pub const RULE: Rule = Rule {
    id: "misaligned-product",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "padding is a small change and reliably restores the wide loads",
        alternative_explanation: "the library is slow on this size even when aligned",
        experiment: ExperimentKind::Shape,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let GemmSizes { m, n, k, .. } = op.gemm()?;
    if !op.is_below(WELL_ENOUGH_PERCENT) {
        return None;
    }
    let operand = op.cost()?.inputs.iter().max_by(|a, b| a.bytes.total_cmp(&b.bytes))?;
    let element_bytes = operand.bytes / operand.dims.iter().map(|&size| size as f64).product::<f64>();
    let multiple = (ALIGNMENT_BYTES / element_bytes).round().clamp(1.0, 32.0) as u64;
    // Only a dimension that is contiguous in some matrix matters. Without strides, assume the usual layout.
    let matrices =
        || op.row.args.slots().iter().filter(|slot| slot.dims.len() >= 2 && slot.strides.len() == slot.dims.len());
    let is_contiguous =
        |size: u64| matrices().any(|slot| slot.dims.iter().zip(&slot.strides).any(|axis| axis == (&size, &1)));
    let is_misaligned = |size: u64| size > multiple && !size.is_multiple_of(multiple);
    let (axis, size) = if is_misaligned(n) {
        ("N", n)
    } else if is_misaligned(k) && (is_contiguous(k) || matrices().next().is_none()) {
        ("K", k)
    } else if is_misaligned(m) && is_contiguous(m) {
        ("M", m)
    } else {
        return None;
    };
    let padded = size.checked_next_multiple_of(multiple)?;
    Some(Diagnosis {
        title: format!("{} has a misaligned {axis} of {size}", op.label()),
        insight: format!("{} {}, and its {axis} is not a multiple of {multiple}.", op.what(), op.reaches()),
        action: format!("Pad {axis} from {size} to {padded}, or to the next multiple of 64, and slice the result."),
        reasoning: format!(
            "{} Rows of {size} elements do not start on {ALIGNMENT_BYTES}-byte boundaries, and the library ran {}.",
            op.measured(),
            op.kernel_label(),
        ),
        resolution: "Aligned rows let the library choose kernels with wide, asynchronous loads that keep the matrix \
                     units fed.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_an_odd_vocabulary() {
        assert_says(
            one_op("aten::mm", "bf16[4096,1024] bf16[1024,50257]", "gemm", 3000.0),
            RULE.id,
            "from 50257 to 50264",
        );
        assert_silent(one_op("aten::mm", "bf16[4097,1024] bf16[1024,50264]", "gemm", 3000.0), RULE.id);
    }
}

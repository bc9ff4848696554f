//! Kernels so small that starting and draining them takes longer than the work.

use super::prelude::*;

const FILLS_DEVICE_NANOS: f64 = 2_500.0;
const SHORT_KERNEL_NANOS: f64 = 12_000.0;

pub const RULE: Rule = Rule {
    id: "small-work",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Days,
        reason: "it needs a larger batch or fewer, larger ops",
        alternative_explanation: "the kernel is slow at any size",
        experiment: ExperimentKind::LaunchOverhead,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let ideal = op.roofline_point()?.ideal;
    let totals = &op.row.totals;
    let kernels = totals.events as f64 / totals.calls as f64;
    if ideal > FILLS_DEVICE_NANOS || totals.mean() > SHORT_KERNEL_NANOS * kernels.min(2.0) {
        return None;
    }
    let blocks = op.row.geometry.blocks;
    let small_grid = match op.context.sm_count() {
        Some(sm_count) if (1..u64::from(sm_count)).contains(&blocks) => {
            format!(" It launches {} on {sm_count} compute units.", counted(blocks, "block"))
        }
        _ => String::new(),
    };
    let is_scalar = op.cost()?.inputs.iter().all(|input| input.dims.iter().all(|&size| size == 1));
    let remedy = if is_scalar {
        "Keep the scalar on the host, or update all such scalars in one call"
    } else {
        "Raise the batch size, or merge it with its neighbours"
    };
    Some(Diagnosis {
        title: format!("{} is too small to fill the device", op.label()),
        insight: format!(
            "{} would take {} at the roof, so a kernel's fixed cost dominates.",
            op.what(),
            duration(ideal)
        ),
        action: format!("{remedy}: tuning {} will not help.", op.label()),
        reasoning: format!("{}{small_grid} No kernel starts and drains in much under 2 µs.", op.measured()),
        resolution: "Fewer, larger kernels pay that fixed cost less often and give every compute unit something to do.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_a_small_tensor() {
        assert_says(one_op("aten::relu", "bf16[16,1024]", "elementwise", 3.0), RULE.id, "fixed cost");
        assert_silent(one_op("aten::relu", "bf16[4096,1024]", "elementwise", 9.0), RULE.id);
    }
}

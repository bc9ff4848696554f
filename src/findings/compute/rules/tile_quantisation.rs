//! A GEMM whose result fills its last tiles only partly.

use super::prelude::*;
use crate::cost::Tile;

const MIN_USEFUL_PERCENT: f64 = 80.0;

pub const RULE: Rule = Rule {
    id: "tile-quantisation",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "a tuned tile helps only if the library has a better one",
        alternative_explanation: "the kernel is slow even on a shape that fits its tile",
        experiment: ExperimentKind::Shape,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let GemmSizes { m, n, .. } = op.gemm()?;
    let Tile { m: tile_m, n: tile_n } = op.tile()?;
    let (padded_m, padded_n) = (m.checked_next_multiple_of(tile_m)?, n.checked_next_multiple_of(tile_n)?);
    let useful = 100.0 * (m as f64 / padded_m as f64) * (n as f64 / padded_n as f64);
    if useful >= MIN_USEFUL_PERCENT || !op.is_below(useful) {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} wastes part of its {tile_m}×{tile_n} tiles", op.label()),
        insight: format!(
            "{} is computed as {padded_m}×{padded_n}, so only {} of each tile's work is useful.",
            op.what(),
            percentage(useful)
        ),
        action: if op.has_tunable_op() {
            format!("Let the library tune its tile for M={m}, N={n} (`PYTORCH_TUNABLEOP_ENABLED=1`).")
        } else {
            format!("Size M={m} and N={n} in multiples of {tile_m} and {tile_n}.")
        },
        reasoning: format!("{} The tile size is read from the name of {}.", op.measured(), op.kernel_label()),
        resolution: "A tile that divides the result leaves no lanes multiplying padding.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_just_past_a_tile_edge() {
        assert_says(
            one_op("aten::bmm", "bf16[512,264,4096] bf16[512,4096,264]", "Cijk_MT256x256x64", 3000.0),
            RULE.id,
            "512×512",
        );
        assert_silent(
            one_op("aten::bmm", "bf16[512,256,4096] bf16[512,4096,256]", "Cijk_MT256x256x64", 3000.0),
            RULE.id,
        );
    }
}

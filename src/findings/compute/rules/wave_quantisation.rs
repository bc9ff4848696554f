//! A GEMM whose number of tiles leaves SMs idle in the last wave.

use super::prelude::*;
use crate::cost::Tile;

const MIN_BUSY_PERCENT: f64 = 80.0;

pub const RULE: Rule = Rule {
    id: "wave-quantisation",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "a tuned tile or split helps only if the library has one",
        alternative_explanation: "the kernel is slow even when every wave is full",
        experiment: ExperimentKind::Shape,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let GemmSizes { batch, m, n, .. } = op.gemm()?;
    let Tile { m: tile_m, n: tile_n } = op.tile()?;
    let tiles = batch.checked_mul(m.div_ceil(tile_m))?.checked_mul(n.div_ceil(tile_n))?;
    let sm_count = u64::from(op.context.sm_count()?);
    // More blocks than tiles means that the kernel splits K, and so fills the device another way.
    if op.row.geometry.blocks > tiles.saturating_add(tiles / 2) {
        return None;
    }
    let waves = tiles.div_ceil(sm_count);
    let busy = 100.0 * tiles as f64 / (waves as f64 * sm_count as f64);
    if busy >= MIN_BUSY_PERCENT || !op.is_below(busy) {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} leaves compute units idle in its last wave", op.label()),
        insight: format!(
            "{} makes {} for {sm_count} compute units, so they are busy for {} of its {}.",
            op.what(),
            counted(tiles, "tile"),
            percentage(busy),
            counted(waves, "wave"),
        ),
        action: if op.has_tunable_op() {
            format!("Let the library tune its tile and split for M={m}, N={n} (`PYTORCH_TUNABLEOP_ENABLED=1`).")
        } else {
            format!("Choose a batch whose tiles come to a multiple of {sm_count}.")
        },
        reasoning: format!(
            "{} The {tile_m}×{tile_n} tile is read from the kernel's name, and the last wave holds {}.",
            op.measured(),
            counted(tiles - (waves - 1) * sm_count, "tile"),
        ),
        resolution: "A wave takes as long whether it is full or not, so filling the last one is free work.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_a_nearly_empty_second_wave() {
        assert_says(
            one_op("aten::mm", "bf16[3072,4096] bf16[4096,3072]", "Cijk_MT256x256x64", 400.0),
            RULE.id,
            "144 tiles for 132",
        );
        assert_silent(one_op("aten::mm", "bf16[3072,4096] bf16[4096,2816]", "Cijk_MT256x256x64", 400.0), RULE.id);
    }
}

//! What the grid of a GEMM or an attention kernel says about its sizes.

use super::layer::{AttentionShape, dense_attention};
use super::number_format::activation_type;
use super::symbol::{self, Template};
use super::{Dtype, Elements};
use crate::cost::kernel::LowerName;
use crate::cost::{Cost, Tile, tile};
use crate::trace::Geometry;

/// Libraries split K only to fill the GPU, so never over many tiles, and never into more parts than this.
const MAX_TILES_SPLIT: u64 = 2048;
const MAX_SPLIT: u64 = 64;
/// CUTLASS rounds one side of the grid up to a multiple of one of these.
const SWIZZLES: [u64; 4] = [1, 2, 4, 8];
const QUERY_TILES: [u64; 5] = [16, 32, 64, 128, 256];
const FULL_HEADS: &str = "figures assume that the sequence attends to itself, with a key head for each query head";

/// How the blocks of a launch compare with the tiles of a GEMM's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GridFit {
    Contradicts,
    /// There may be several blocks for each tile.
    SplitK,
    Exact,
}

/// Holds a launch against a result of `m` × `n`. Gives `None` for a persistent kernel, whose grid says nothing.
pub fn gemm_grid_fit(kernel: &str, geometry: Geometry, m: u64, n: u64) -> Option<GridFit> {
    let name = LowerName::new(kernel);
    let has_block_per_tile = name.has("cijk_ ampere_ turing_ volta_ maxwell_ sm80_xmma cutlass_7 cutlass_80")
        && !name.has("streamk _sk1 _sk2 _sk3 _sk4 _pk1");
    // NVIDIA's libraries split K along z. Tensile puts all its blocks on one axis.
    let [x, y, z] = geometry.axes.map(u64::from);
    let may_hide_split = z == 0 || name.has("cijk_");
    let blocks = if may_hide_split { geometry.blocks } else { x * y };
    let Tile { m: rows, n: columns } = tile(kernel).filter(|_| has_block_per_tile && blocks > 0)?;
    let swizzles = if name.has("cutlass") { &SWIZZLES[..] } else { &SWIZZLES[..1] };
    let mut best = GridFit::Contradicts;
    // A library may compute the transposed product.
    for (a, b) in [(m.div_ceil(rows), n.div_ceil(columns)), (m.div_ceil(columns), n.div_ceil(rows))] {
        for &swizzle in swizzles {
            for tiles in [a.saturating_mul(b.next_multiple_of(swizzle)), b.saturating_mul(a.next_multiple_of(swizzle))]
            {
                if blocks == tiles {
                    return Some(GridFit::Exact);
                } else if may_hide_split
                    && blocks.is_multiple_of(tiles)
                    && tiles <= MAX_TILES_SPLIT
                    && blocks / tiles <= MAX_SPLIT
                {
                    best = GridFit::SplitK;
                }
            }
        }
    }
    Some(best)
}

/// The number of sequences that `tokens` form, from an attention kernel whose axes are the query tiles, the sequences
/// and the heads in some order.
pub fn sequences_in_grid(axes: [u32; 3], heads: u64, tokens: u64) -> Option<u64> {
    let [x, y, z] = axes.map(u64::from);
    let fits = |tiles: u64, sequences: u64| {
        tokens.is_multiple_of(sequences) && QUERY_TILES.iter().any(|&tile| (tokens / sequences).div_ceil(tile) == tiles)
    };
    // Most libraries put the tiles first. Composable Kernel puts the heads first and the tiles last.
    let orders = [(x, y, z), (x, z, y), (z, y, x)];
    let order = orders.into_iter().find(|&(tiles, sequences, its_heads)| its_heads == heads && fits(tiles, sequences));
    order.map(|(_, sequences, _)| sequences)
}

/// A causal forward kernel of FlashAttention 2, whose name and grid give nearly all of its sizes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FlashKernel {
    head_dim: u64,
    query_tile: u64,
    /// Whether the sequences have one length, which fills their last tile.
    is_even: bool,
    dtype: Dtype,
}

impl FlashKernel {
    /// Other attention is left alone: without a causal mask, the keys may belong to another sequence of any length.
    pub fn parse(kernel: &str) -> Option<Self> {
        let name = symbol::normalised(kernel);
        let outer = Template::first_in(&name).filter(|it| it.name == "flash_fwd_kernel" && it.arguments.len() >= 8)?;
        let traits = Template::first_in(outer.arguments[0])?;
        let size = |position| traits.number(position).filter(|size| (1..=1024).contains(size));
        let (is_causal, has_window, is_even) = (outer.flag(2)?, outer.flag(3)?, outer.flag(5)?);
        let flash = Self { head_dim: size(0)?, query_tile: size(1)?, is_even, dtype: activation_type(kernel)? };
        (is_causal && !has_window).then_some(flash)
    }

    /// The work of a launch. Unless the tiles are full, the length comes from a neighbour that covers the queries.
    pub fn cost(self, axes: [u32; 3], neighbours: &[Elements]) -> Option<Cost> {
        let [tiles, batch, heads] = axes.map(u64::from);
        let per_token = batch.checked_mul(heads)?.checked_mul(self.head_dim).filter(|&elements| elements > 0)?;
        let shown = |elements: &Elements| {
            let length = elements.most / per_token;
            (elements.contains(length * per_token) && length.div_ceil(self.query_tile) == tiles).then_some(length)
        };
        let length = if self.is_even { tiles * self.query_tile } else { neighbours.iter().find_map(shown)? };
        let Self { head_dim, dtype, .. } = self;
        let shape = AttentionShape {
            batch,
            length,
            heads,
            kv_heads: heads,
            head_dim,
            value_dim: head_dim,
            causal: true,
            window: None,
        };
        Some(Cost { assumption: Some(FULL_HEADS), ..dense_attention(shape, dtype, false)? })
    }
}

#[cfg(test)]
mod tests {
    use super::GridFit::*;
    use super::*;

    #[test]
    fn a_grid_has_a_block_for_each_tile_or_for_each_part_of_one() {
        let grid = |blocks| Geometry { blocks, ..Geometry::default() };
        let fit = |geometry| gemm_grid_fit("ampere_sgemm_128x64_tn", geometry, 1000, 512);
        assert_eq!([64, 192, 32, 100].map(grid).map(fit), [Exact, SplitK, Contradicts, Contradicts].map(Some));
        let with_axes = |axes| fit(Geometry { axes, ..grid(192) });
        assert_eq!([with_axes([4, 16, 3]), with_axes([12, 16, 1])], [Exact, Contradicts].map(Some));
        // 41 tiles by 21, which the swizzle rounds up to 24.
        assert_eq!(gemm_grid_fit("cutlass_75_tensorop_s1688gemm_256x128_tn", grid(41 * 24), 5185, 5185), Some(Exact));
        assert_eq!(gemm_grid_fit("nvjet_tst_128x256_64x4_2x1_v_bz_TNT", grid(132), 1000, 512), None);
    }

    #[test]
    fn the_sequences_are_the_axis_that_is_neither_tiles_nor_heads() {
        assert_eq!(sequences_in_grid([5, 16, 12], 12, 16 * 559), Some(16));
        assert_eq!(sequences_in_grid([4, 12, 8], 12, 8 * 512), Some(8));
        assert_eq!(sequences_in_grid([32, 15, 8], 32, 15 * 1024), Some(15));
        // Packed sequences of unequal length, and a persistent kernel.
        assert_eq!(sequences_in_grid([8, 3, 12], 12, 2000), None);
        assert_eq!(sequences_in_grid([132, 1, 1], 12, 4096), None);
        assert_eq!(sequences_in_grid([0; 3], 12, 4096), None);
    }

    #[test]
    fn causal_flash_attention_takes_its_length_from_its_tiles_or_a_neighbour() {
        let flash = |causal: bool, even: bool| {
            let traits = "Flash_fwd_kernel_traits<64, 128, 128, 4, false, false, cutlass::bfloat16_t>";
            FlashKernel::parse(&format!(
                "void flash_fwd_kernel<{traits}, false, {causal}, false, false, {even}, true, false>(P)"
            ))
        };
        let flops = |length: f64| Some(2.0 * 2.0 * 8.0 * 64.0 * length * length);
        let cost =
            |even, neighbours: &[Elements]| flash(true, even)?.cost([4, 2, 8], neighbours).map(|cost| cost.flops);
        assert_eq!(cost(true, &[]), flops(512.0));
        assert_eq!(cost(false, &[]), None);
        assert_eq!(cost(false, &[Elements { above: 400 * 1024 - 512, most: 400 * 1024 }]), flops(400.0));
        assert_eq!(flash(false, true), None);
    }
}

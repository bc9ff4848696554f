//! The models, a file for each family of ops. Adding an op is one line in a family's `OPS` and one test.

mod activation;
mod attention;
pub mod attention_mask;
mod attention_ops;
mod convolution;
mod elementwise;
mod embedding_tables;
mod gemm;
pub mod generated;
mod grouped_gemm;
mod indexing;
pub mod latent_attention;
pub mod moe;
mod movement;
mod norm;
mod optimiser;
pub mod paged_attention;
mod pooling;
mod quantised_weights;
mod recurrent;
mod reduce;
mod rms_norm;
mod transformer_engine;
mod wrapped_moe;

use super::model::Op;

/// Ops that share their formulas.
pub struct Family {
    /// The family's heading in `docs/models.md`.
    #[cfg_attr(
        any(not(test), target_arch = "wasm32"),
        expect(dead_code, reason = "only the test of the docs reads it")
    )]
    pub title: &'static str,
    pub ops: &'static [Op],
}

/// The lines of every family's table. Where wildcards overlap, the first wins.
pub fn all_ops() -> impl Iterator<Item = &'static Op> {
    FAMILIES.iter().flat_map(|family| family.ops)
}

pub const FAMILIES: &[Family] = &[
    Family { title: "GEMM", ops: gemm::OPS },
    Family { title: "Weight-only quantisation", ops: quantised_weights::OPS },
    Family { title: "Grouped GEMM", ops: grouped_gemm::OPS },
    Family { title: "Recurrent layers", ops: recurrent::OPS },
    Family { title: "Convolution", ops: convolution::OPS },
    Family { title: "Dense attention", ops: attention_ops::OPS },
    Family { title: "Paged attention", ops: paged_attention::OPS },
    Family { title: "Latent attention", ops: latent_attention::OPS },
    Family { title: "Transformer Engine", ops: transformer_engine::OPS },
    Family { title: "Normalisation", ops: norm::OPS },
    Family { title: "RMS normalisation", ops: rms_norm::OPS },
    Family { title: "Elementwise", ops: elementwise::OPS },
    Family { title: "Gated activations, rotary embedding and quantisation", ops: activation::OPS },
    Family { title: "Reductions, softmax and losses", ops: reduce::OPS },
    Family { title: "Copies, fills and concatenation", ops: movement::OPS },
    Family { title: "Pooling, resizing and padding", ops: pooling::OPS },
    Family { title: "Indexing", ops: indexing::OPS },
    Family { title: "Batched embedding tables", ops: embedding_tables::OPS },
    Family { title: "Optimiser steps", ops: optimiser::OPS },
    Family { title: "Generated kernels", ops: generated::OPS },
    Family { title: "Mixture of experts", ops: moe::OPS },
    Family { title: "MoE layers without weight arguments", ops: wrapped_moe::OPS },
];

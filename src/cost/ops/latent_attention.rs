//! Multi-head latent attention (MLA), whose KV cache holds one compressed vector for each token.

use crate::cost::Category::{InferenceAttention, SdpaFwd};
use crate::cost::args::count;
use crate::cost::builder::CostBuilder;
use crate::cost::dtype::Dtype;
use crate::cost::kernel::LowerName;
use crate::cost::model::Op;
use crate::cost::{Cost, Invocation, TokenSums, Work, modelled_category};

pub const OPS: &[Op] = &[Op::direct("vllm::unified_mla_attention_with_output", InferenceAttention, cost)];

/// Costs queries `[T,H,d]`, latents `[T,L]`, rotary keys `[T,1,R]` and a result `[T,H·dv]`. Decoding attends to the
/// latents themselves, and prefill to keys and values that were expanded from them. The projections are inner ops.
fn cost(call: &Invocation) -> Option<Cost> {
    let (args, step) = (call.args, call.step.filter(|step| step.detailed)?);
    let ([rows, heads, head_dim], [_, latent]) = (args.shape(0)?, args.shape(1)?);
    let (rotary, dtype) = (*args.tensor(2)?.dims.last()?, args.tensor(0)?.dtype());
    let value_dim = args.tensor(3)?.elements() / count(&[rows, heads]);
    let is_sparse = call.kernels.iter().any(|kernel| LowerName::new(kernel).has("sparse"));
    if is_sparse || rows < step.prefill.q.saturating_add(step.decode.q) {
        return None;
    }
    let is_attention =
        |name: &str| matches!(modelled_category(name), Some(SdpaFwd | InferenceAttention)) && !name.contains("cache");
    let prefill_has_own_row = (call.inner_ops)().iter().any(|(name, _)| is_attention(name));
    let (prefill, decode) = (if prefill_has_own_row { TokenSums::default() } else { step.prefill }, step.decode);

    let stored = (call.latest_op)("_C_cache_ops::concat_and_cache_mla").and_then(|store| store.tensor(2)?.dtype());
    LatentShape { heads, head_dim, value_dim, latent, rotary, dtype, cache_type: stored.or(dtype) }
        .cost(prefill, decode)
}

/// The heads, ranks and types of latent attention.
#[derive(Clone, Copy)]
pub struct LatentShape {
    pub heads: u64,
    pub head_dim: u64,
    pub value_dim: f64,
    pub latent: u64,
    pub rotary: u64,
    pub dtype: Option<Dtype>,
    pub cache_type: Option<Dtype>,
}

impl LatentShape {
    pub fn cost(self, prefill: TokenSums, decode: TokenSums) -> Option<Cost> {
        let Self { heads, head_dim, value_dim, latent, rotary, dtype, cache_type } = self;
        let (cached_dim, expanded_dim) = (latent as f64 + rotary as f64, head_dim as f64 + value_dim);
        let absorbed_dim = cached_dim + latent as f64;
        let prefill_pairs = prefill.qk as f64 - prefill.qq as f64 / 2.0;
        let flops = 2.0 * heads as f64 * (expanded_dim * prefill_pairs + absorbed_dim * decode.qk as f64);
        let per_head = expanded_dim * (prefill.q as f64 + prefill.k as f64) + absorbed_dim * decode.q as f64;
        CostBuilder::matrix(flops, dtype, Work::PagedAttention { query_heads: heads, kv_heads: 1, head_dim })
            .extra_traffic(heads as f64 * per_head, dtype)
            .extra_traffic(cached_dim * decode.k as f64, cache_type)
            .finish()
    }
}

#[cfg(test)]
mod tests {
    use crate::cost::testing::{Call, call};

    // 4 heads of 6, values of 4, latents of 16 and rotary keys of 2.
    fn layer(step: &'static str) -> Call {
        Call {
            step,
            ..call("vllm::unified_mla_attention_with_output", "bf16[12,4,6] bf16[12,16] bf16[12,1,2] bf16[12,16]")
        }
    }

    #[test]
    fn all_heads_share_one_read_of_the_cache() {
        let decode = layer("execute_2_context_0(sq0sk0sqsq0sqsk0)_generation_2(sq2sk50sqsq2sqsk50)");
        assert_eq!(decode.figures(), (2 * 4 * 34 * 50, 2 * (4 * 34 * 2 + 18 * 50)));
        assert_eq!(Call { kernels: &["flash_fwd_splitkv_mla_fp8_sparse_kernel"], ..decode }.cost(), None);
        assert_eq!(layer("").cost(), None);
    }

    #[test]
    fn prefill_counts_unless_an_inner_op_does_it() {
        let mixed = layer("execute_12_context_1(sq10sk10sqsq100sqsk100)_generation_2(sq2sk50sqsq2sqsk50)");
        assert_eq!(mixed.flops(), 2 * 4 * (10 * 50 + 34 * 50));
        assert_eq!(Call { inner: &[("aiter::mha_varlen_fwd", "")], ..mixed }.flops(), 2 * 4 * 34 * 50);
    }
}

//! Attention over a serving engine's KV cache. The cache's shape does not show the work, so lengths come from the step.

use super::attention::flash;
use super::attention_mask::{Lengths, Mask};
use crate::cost::Category::InferenceAttention;
use crate::cost::args::count;
use crate::cost::builder::CostBuilder;
use crate::cost::dtype::Dtype;
use crate::cost::kernel::LowerName;
use crate::cost::model::Op;
use crate::cost::{Args, Cost, Invocation, ServingStep, Slot, TokenSums, Work};

pub const OPS: &[Op] = &[
    Op::subtree("{vllm,sglang}::unified_attention_with_output", InferenceAttention, unified),
    Op::subtree("aiter::mha_batch_prefill", InferenceAttention, |call| {
        PagedAttention { window: window(call.args, 13), ..PagedAttention::new(call.args, 0)? }.cost(call)
    }),
    Op::subtree("aiter::{mha_varlen_fwd,fmha_v3_varlen_fwd}", InferenceAttention, packed),
    Op::subtree("sglang_profiler::attention_paged_attention_ragged", InferenceAttention, |call| {
        PagedAttention::new(call.args, 2)?.cost(call)
    }),
    Op::subtree("aiter::pa_decode_gluon", InferenceAttention, |call| {
        let kv_heads = *call.args.tensor(2)?.dims.get(1)?;
        PagedAttention { window: window(call.args, 19), ..PagedAttention::decoding(call.args, 0, 2, kv_heads)? }
            .cost(call)
    }),
    Op::direct("_C::paged_attention_v1", InferenceAttention, |call| {
        PagedAttention::decoding(call.args, 1, 2, call.args.size(4)?)?.cost(call)
    }),
    Op::direct("_C::paged_attention_v2 _rocm_C::paged_attention", InferenceAttention, |call| {
        PagedAttention::decoding(call.args, 4, 5, call.args.size(7)?)?.cost(call)
    }),
];

pub const WHOLE_CONTEXT: &str =
    "figures assume that the layer attends to the whole context, as no sliding window is recorded";

/// The queries and the KV cache of one call.
struct PagedAttention<'a> {
    q: &'a Slot,
    kv_heads: u64,
    value_dim: u64,
    cache_type: Option<Dtype>,
    /// The sliding window in tokens: infinite if there is none, and `None` when it is not recorded.
    window: Option<f64>,
    decode_only: bool,
    /// Whether the queries may be padded to the batch size of a graph.
    padded: bool,
}

impl<'a> PagedAttention<'a> {
    /// Reads queries `[T,Hq,d]` from slot `query`, and keys and values `[…,Hkv,d]` from the next two.
    fn new(args: &'a Args, query: usize) -> Option<Self> {
        let (q, k, v) = (args.tensor(query)?, args.tensor(query + 1)?, args.tensor(query + 2)?);
        let [_, .., kv_heads, _] = k.dims[..] else { return None };
        let value_dim = *v.dims.last()?;
        Some(Self { q, kv_heads, value_dim, cache_type: k.dtype(), window: None, decode_only: false, padded: true })
    }

    fn decoding(args: &'a Args, query: usize, cache: usize, kv_heads: u64) -> Option<Self> {
        let (q, cache_type) = (args.tensor(query)?, args.tensor(cache)?.dtype());
        Some(Self {
            q,
            kv_heads,
            value_dim: *q.dims.last()?,
            cache_type,
            window: None,
            decode_only: true,
            padded: true,
        })
    }

    fn cost(&self, call: &Invocation) -> Option<Cost> {
        let [rows, query_heads, head_dim] = self.q.dims[..] else { return None };
        let windowed_kernel = call.kernels.iter().any(|kernel| LowerName::new(kernel).has("sliding"));
        if query_heads.checked_rem(self.kv_heads) != Some(0) || (windowed_kernel && self.window.is_none()) {
            return None;
        }
        let (prefill, decode) = self.share_of(call.step.filter(|step| step.detailed)?, rows)?;
        let Self { kv_heads, value_dim, cache_type, window, .. } = *self;
        PagedShape { query_heads, kv_heads, head_dim, value_dim, dtype: self.q.dtype(), cache_type, window }
            .cost(prefill, decode)
    }

    /// The prefill and decode work of this call. An engine may give the two to different ops.
    fn share_of(&self, ServingStep { prefill, decode, .. }: ServingStep, rows: u64) -> Option<(TokenSums, TokenSums)> {
        let (none, all) = (TokenSums::default(), prefill.q.saturating_add(decode.q));
        if self.decode_only {
            Some((none, decode))
        } else if rows == all || (self.padded && rows > all) {
            Some((prefill, decode))
        } else if rows == prefill.q {
            Some((prefill, none))
        } else if rows == decode.q {
            Some((none, decode))
        } else {
            None
        }
    }
}

/// The heads and types of attention over a KV cache.
#[derive(Clone, Copy)]
pub struct PagedShape {
    pub query_heads: u64,
    pub kv_heads: u64,
    pub head_dim: u64,
    pub value_dim: u64,
    pub dtype: Option<Dtype>,
    pub cache_type: Option<Dtype>,
    /// As in [`PagedAttention::window`].
    pub window: Option<f64>,
}

impl PagedShape {
    pub fn cost(self, prefill: TokenSums, decode: TokenSums) -> Option<Cost> {
        let Self { query_heads, kv_heads, head_dim, dtype, .. } = self;
        let windowed = |sum: f64, tokens: u64| {
            self.window.filter(|window| window.is_finite()).map_or(sum, |window| sum.min(window * tokens as f64))
        };
        // A prompt token sees only the tokens before it, which takes half of the square away.
        let prefill_pairs = match self.window {
            // The sums of a single request are its lengths.
            Some(window) if prefill.requests == 1 && window.is_finite() => {
                let mask = Mask { causal: true, left: window - 1.0, ..Mask::NONE };
                mask.pairs(Lengths { queries: prefill.q, keys: prefill.k })
            }
            _ => windowed(prefill.qk as f64 - prefill.qq as f64 / 2.0, prefill.q),
        };
        let pairs = prefill_pairs + windowed(decode.qk as f64, decode.q);
        let cached = |side: TokenSums| {
            let before_first_query = self.window.map_or(f64::INFINITY, |window| window - 1.0);
            (side.k.saturating_sub(side.q) as f64).min(before_first_query * side.requests.max(1) as f64)
        };
        let (depth, tokens) = (head_dim as f64 + self.value_dim as f64, prefill.q.saturating_add(decode.q));
        CostBuilder::matrix(
            2.0 * query_heads as f64 * depth * pairs,
            dtype,
            Work::PagedAttention { query_heads, kv_heads, head_dim },
        )
        .read_as(&[tokens, query_heads, head_dim], dtype)
        .extra_traffic(count(&[tokens, kv_heads]) * depth, dtype)
        .extra_traffic((cached(prefill) + cached(decode)) * kv_heads as f64 * depth, self.cache_type)
        .write(&[tokens, query_heads, self.value_dim], dtype)
        .assuming(self.window.is_none().then_some(WHOLE_CONTEXT))
        .finish()
    }
}

/// Costs vLLM's and SGLang's unified attention. The keys and values passed are the new ones; the op that stores them
/// shows the cache's own type.
fn unified(call: &Invocation) -> Option<Cost> {
    let paged = PagedAttention::new(call.args, 0)?;
    let stored = (call.latest_op)("_C_cache_ops::reshape_and_cache_flash").and_then(|store| store.tensor(2)?.dtype());
    PagedAttention { cache_type: stored.or(paged.cache_type), ..paged }.cost(call)
}

/// Costs AITER's packed attention. Training uses it too, and then there is no serving step to give the lengths.
fn packed(call: &Invocation) -> Option<Cost> {
    if call.step.is_some_and(|step| step.detailed) {
        PagedAttention { padded: false, window: window(call.args, 13), ..PagedAttention::new(call.args, 0)? }.cost(call)
    } else {
        flash(0, 12).packed(3).window(13).forward(call)
    }
}

fn window(args: &Args, slot: usize) -> Option<f64> {
    args.int(slot).map(|tokens| if tokens > 0 { tokens as f64 } else { f64::INFINITY })
}

#[cfg(test)]
mod tests {
    use crate::cost::testing::{Call, call};

    const MIXED: &str = "execute_12_context_1(sq10sk30sqsq100sqsk300)_generation_2(sq2sk50sqsq2sqsk50)";

    fn unified(args: &'static str) -> Call {
        Call { step: MIXED, ..call("vllm::unified_attention_with_output", args) }
    }

    #[test]
    fn lengths_come_from_the_step() {
        let attention = unified("bf16[16,4,8] bf16[16,2,8] bf16[16,2,8]");
        let (new, cached) = (16 * 12 * (4 + 2), 16 * (20 + 48) * 2);
        assert_eq!(attention.figures(), (4 * 16 * (600 - 100 + 100), 2 * new + 2 * cached));
        let fp8_cache = Call { inner: &[("_C_cache_ops::reshape_and_cache_flash", "- - u8[9,16,2,8]")], ..attention };
        assert_eq!(fp8_cache.bytes(), 2 * new + cached);
    }

    #[test]
    fn no_cost_without_lengths_that_fit() {
        let attention = unified("bf16[12,4,8] bf16[12,2,8] bf16[12,2,8]");
        assert_eq!(Call { step: "execute_context_1(10)_generation_2(2)", ..attention }.cost(), None);
        assert_eq!(Call { kernels: &["fmhaSm100a_PagedKvSlidingOrChunkedCausal"], ..attention }.cost(), None);
        assert_eq!(unified("bf16[7,4,8] bf16[7,2,8] bf16[7,2,8]").cost(), None);
    }

    #[test]
    fn an_op_given_only_the_prompt_tokens_does_only_their_work() {
        let prefill = Call { step: MIXED, ..call("aiter::mha_varlen_fwd", "bf16[10,4,8] bf16[30,2,8] bf16[30,2,8]") };
        assert_eq!(prefill.flops(), 4 * 16 * 500);
    }

    #[test]
    fn a_recorded_window_caps_the_context() {
        let decode = Call { step: MIXED, ..call("aiter::pa_decode_gluon", "bf16[2,4,8] - bf16[99,2,1,16,8] -*16 =5") };
        assert_eq!(decode.figures(), (4 * 16 * 2 * 10, 2 * 16 * (2 * 6 + 8 * 2)));
        assert_eq!(decode.cost().unwrap().assumption, None);
    }

    #[test]
    fn a_windowed_prompt_reads_one_window_of_the_cache() {
        let args = "bf16[10,1,1] bf16[30,1,1] bf16[30,1,1] -*10 =5";
        let prefill = Call { step: MIXED, ..call("aiter::mha_varlen_fwd", args) };
        assert_eq!(prefill.figures(), (4 * 10 * 5, 2 * (4 * 10 + 2 * 4)));
    }
}

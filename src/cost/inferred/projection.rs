//! The dense GEMMs of a transformer, and the size of each on one GPU.

use super::layer::{LayerSizes, Sequences};

/// A GEMM that is not one over all the experts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Projection {
    Qkv,
    Query,
    Key,
    Value,
    /// In MLA: to the low rank of the queries, to that of the keys and values, or to both at once.
    QueryDown,
    LatentDown,
    QueryAndLatentDown,
    /// In MLA: from those ranks to the heads.
    QueryUp,
    LatentUp,
    /// In MLA's decode, which attends to the latents themselves: the queries into their space, and the result out of it.
    IntoLatent,
    OutOfLatent,
    /// The two products of attention that is not fused.
    Scores,
    WeightedValues,
    Output,
    GateAndUp,
    Gate,
    Up,
    Down,
    Router,
    SharedGateAndUp,
    SharedUp,
    SharedDown,
    /// Qwen's weight for the shared expert.
    SharedWeight,
    Head,
}

/// `batch` products, each of `rows` vectors from `inputs` features to `outputs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    pub batch: u64,
    pub rows: u64,
    pub inputs: u64,
    pub outputs: u64,
}

impl Projection {
    pub fn name(self) -> &'static str {
        match self {
            Self::Qkv => "QKV projection",
            Self::Query => "query projection",
            Self::Key => "key projection",
            Self::Value => "value projection",
            Self::QueryDown => "query down projection",
            Self::LatentDown => "KV down projection",
            Self::QueryAndLatentDown => "query and KV down projection",
            Self::QueryUp => "query up projection",
            Self::LatentUp => "KV up projection",
            Self::IntoLatent => "absorbed key projection",
            Self::OutOfLatent => "absorbed value projection",
            Self::Scores => "attention score GEMM",
            Self::WeightedValues => "attention value GEMM",
            Self::Output => "output projection",
            Self::GateAndUp => "gate and up projection",
            Self::Gate => "gate projection",
            Self::Up => "up projection",
            Self::Down => "down projection",
            Self::Router => "MoE router",
            Self::SharedGateAndUp => "shared expert's gate and up projection",
            Self::SharedUp => "shared expert's gate or up projection",
            Self::SharedDown => "shared expert's down projection",
            Self::SharedWeight => "shared expert's weight",
            Self::Head => "output head",
        }
    }

    /// Whether a quantised checkpoint holds it in the narrow type.
    pub(super) fn is_quantised(self, spares_attention: bool) -> bool {
        use Projection::*;
        match self {
            GateAndUp | Gate | Up | Down | SharedGateAndUp | SharedUp | SharedDown => true,
            Router | SharedWeight | Head | Scores | WeightedValues | IntoLatent | OutOfLatent => false,
            _ => !spares_attention,
        }
    }

    pub fn product(self, sizes: &LayerSizes) -> Option<Product> {
        let LayerSizes { model, tokens, .. } = *sizes;
        let (hidden, heads, parts) = (model.hidden, sizes.heads(), sizes.sharding.tensor);
        let linear = |inputs, outputs| Some(Product { batch: 1, rows: tokens, inputs, outputs });
        let by_head = |inputs, outputs| Some(Product { batch: heads, rows: tokens, inputs, outputs });
        let (queries, keys) = (heads * sizes.query_dim(), sizes.kv_heads() * model.head_dim);
        let shared = model.experts.map_or(0, |experts| experts.shared_width.div_ceil(parts));
        let latent = model.latent;
        let cached = || latent.map(|latent| latent.kv_rank + latent.rotary_dim);
        match self {
            Self::Qkv => linear(hidden, queries + 2 * keys),
            Self::Query => linear(hidden, queries),
            Self::Key | Self::Value => linear(hidden, keys),
            Self::QueryDown => linear(hidden, latent?.query_rank?),
            Self::LatentDown => linear(hidden, cached()?),
            Self::QueryAndLatentDown => linear(hidden, latent?.query_rank? + cached()?),
            Self::QueryUp => linear(latent?.query_rank?, queries),
            Self::LatentUp => linear(latent?.kv_rank, heads * (latent?.plain_dim + latent?.value_dim)),
            Self::IntoLatent => by_head(latent?.plain_dim, latent?.kv_rank),
            Self::OutOfLatent => by_head(latent?.kv_rank, latent?.value_dim),
            Self::Scores | Self::WeightedValues => {
                let Sequences::Even { count, length } = sizes.sequences? else { return None };
                let (inputs, outputs) =
                    if self == Self::Scores { (sizes.query_dim(), length) } else { (length, sizes.value_dim()) };
                Some(Product { batch: count.checked_mul(heads)?, rows: length, inputs, outputs })
            }
            Self::Output => linear(heads * sizes.value_dim(), hidden),
            Self::GateAndUp => linear(hidden, 2 * sizes.intermediate()),
            Self::Gate | Self::Up => linear(hidden, sizes.intermediate()),
            Self::Down => linear(sizes.intermediate(), hidden),
            Self::Router => linear(hidden, model.experts?.count),
            Self::SharedGateAndUp => linear(hidden, 2 * shared),
            Self::SharedUp => linear(hidden, shared),
            Self::SharedDown => linear(shared, hidden),
            Self::SharedWeight => linear(hidden, 1),
            Self::Head => linear(hidden, model.vocabulary?.div_ceil(parts)),
        }
    }
}

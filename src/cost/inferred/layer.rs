//! The work of each job in a transformer layer, once the model's sizes and the tokens are known.

use super::eager::norm_kind;
use super::number_format::{GemmTypes, activation_type, padded_expert};
use super::projection::Product;
use super::{Dtype, EagerKernel, Projection, row_wise};
use crate::cost::args::count;
use crate::cost::builder::CostBuilder;
use crate::cost::ops::attention_mask::{Lengths, Mask};
use crate::cost::ops::latent_attention::LatentShape;
use crate::cost::ops::moe::MoeLayer;
use crate::cost::ops::paged_attention::PagedShape;
use crate::cost::{Cost, ServingStep, TokenSums, Work, precision_in_name};
use crate::hardware::Precision;
use crate::model::Transformer;

const CAUSAL: &str = "FLOPs assume that the kernel skips what the causal mask hides";

/// What one kernel does in a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Job {
    Gemm(Projection),
    /// `requests` is set where an engine runs one kernel for its prompts and another for the requests that decode.
    Attention {
        window: Option<u64>,
        requests: Option<Requests>,
    },
    Softmax,
    /// The experts' GEMMs: all in one kernel, up with or without the gate, or down.
    FusedExperts,
    ExpertsGateAndUp,
    ExpertsUp,
    ExpertsDown,
    Combine,
    /// A norm over the hidden size, which may also add the residual.
    Norm {
        adds: bool,
    },
    /// A norm over each head.
    HeadNorm(Heads),
    Rotary,
    CacheWrite,
    Activation,
    ResidualAdd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Requests {
    Prefill,
    Decode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Heads {
    Query,
    Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Forward,
    /// The forward pass again, for a layer whose activations were not kept.
    Recompute,
    InputGradient,
    WeightGradient,
}

/// How the tokens of a pass form sequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sequences {
    /// Each attends to itself, with no KV cache.
    Even {
        count: u64,
        length: u64,
    },
    Served(ServingStep),
}

/// How many GPUs share the weights of a layer, and how many its experts if that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sharding {
    pub tensor: u64,
    pub experts: Option<u64>,
}

/// Everything that sizes a layer's work on one GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LayerSizes<'a> {
    pub model: &'a Transformer,
    pub sharding: Sharding,
    pub tokens: u64,
    pub sequences: Option<Sequences>,
    /// The type of the activations, for a kernel whose name gives none.
    pub dtype: Dtype,
}

impl Job {
    /// Whether its work depends on how the tokens form sequences, and not only on their number.
    pub fn depends_on_lengths(self) -> bool {
        matches!(
            self,
            Self::Attention { .. } | Self::Softmax | Self::Gemm(Projection::Scores | Projection::WeightedValues)
        )
    }

    pub fn name(self, direction: Direction) -> String {
        let name = match self {
            Self::Gemm(projection) => projection.name(),
            Self::Attention { window: None, .. } => "attention",
            Self::Attention { .. } => "sliding-window attention",
            Self::Softmax => "attention softmax",
            Self::FusedExperts => "MoE experts",
            Self::ExpertsGateAndUp => "MoE gate and up projection",
            Self::ExpertsUp => "MoE up projection",
            Self::ExpertsDown => "MoE down projection",
            Self::Combine => "MoE combine",
            Self::Norm { adds: false } => "norm",
            Self::Norm { adds: true } => "residual add and norm",
            Self::HeadNorm(Heads::Query) => "query norm",
            Self::HeadNorm(Heads::Key) => "key norm",
            Self::Rotary => "rotary embedding",
            Self::CacheWrite => "KV cache write",
            Self::Activation => "activation",
            Self::ResidualAdd => "residual add",
        };
        match direction {
            Direction::Forward => name.to_owned(),
            Direction::Recompute => format!("{}{name}", super::RECOMPUTED),
            Direction::InputGradient => format!("{name} gradient"),
            Direction::WeightGradient => format!("{name} weight gradient"),
        }
    }
}

impl Direction {
    pub fn is_backward(self) -> bool {
        matches!(self, Self::InputGradient | Self::WeightGradient)
    }
}

impl LayerSizes<'_> {
    pub fn heads(&self) -> u64 {
        self.model.heads.div_ceil(self.sharding.tensor)
    }

    /// With more GPUs than key heads, each GPU holds a copy of one.
    pub(super) fn kv_heads(&self) -> u64 {
        self.model.kv_heads.div_ceil(self.sharding.tensor)
    }

    pub fn intermediate(&self) -> u64 {
        self.model.intermediate.div_ceil(self.sharding.tensor)
    }

    pub(super) fn query_dim(&self) -> u64 {
        self.model.latent.map_or(self.model.head_dim, |latent| latent.plain_dim + latent.rotary_dim)
    }

    pub(super) fn value_dim(&self) -> u64 {
        self.model.latent.map_or(self.model.head_dim, |latent| latent.value_dim)
    }

    /// The work of `kernel` in this job, or `None` if these sizes do not settle it.
    pub fn cost(&self, job: Job, direction: Direction, kernel: &str) -> Option<Cost> {
        let Self { model, tokens, .. } = *self;
        let dtype = activation_type(kernel).unwrap_or(self.dtype);
        let head_dim = model.head_dim;
        match job {
            Job::Gemm(projection) => self.gemm(projection, direction, kernel),
            Job::Attention { window, requests } => self.attention(window, requests, direction, kernel),
            Job::Softmax => {
                let Sequences::Even { length, .. } = self.sequences? else { return None };
                let inputs = 1 + usize::from(direction.is_backward());
                streaming(Work::Softmax { row_len: length }, 5.0, [tokens * self.heads(), length], inputs, dtype)
                    .finish()
            }
            Job::FusedExperts => self.experts(kernel)?.fused(),
            Job::ExpertsGateAndUp => self.experts(kernel)?.up(),
            Job::ExpertsUp => MoeLayer { gates: 1, ..self.experts(kernel)? }.up(),
            Job::ExpertsDown => self.experts(kernel)?.down(),
            Job::Combine => {
                let results = [tokens, model.experts?.top_k, model.hidden];
                let builder = CostBuilder::vector(count(&results), Some(dtype), Work::Other);
                builder.read_as(&results, Some(dtype)).write(&[tokens, model.hidden], Some(dtype)).finish()
            }
            Job::Norm { adds: false } => row_wise(kernel, tokens, model.hidden, dtype),
            Job::Norm { adds: true } => {
                let work = Work::Norm { kind: norm_kind(kernel), width: model.hidden };
                streaming(work, 6.0, [tokens, model.hidden], 2, dtype)
                    .write(&[tokens, model.hidden], Some(dtype))
                    .finish()
            }
            Job::HeadNorm(Heads::Query) => row_wise(kernel, tokens * self.heads(), head_dim, dtype),
            Job::HeadNorm(Heads::Key) => row_wise(kernel, tokens * self.kv_heads(), head_dim, dtype),
            Job::Rotary => {
                streaming(Work::Elementwise, 3.0, [tokens, (self.heads() + self.kv_heads()) * head_dim], 1, dtype)
                    .finish()
            }
            Job::CacheWrite => {
                let (dims, cached) = ([tokens, 2 * self.kv_heads(), head_dim], Some(self.cache_type(kernel)));
                CostBuilder::vector(0.0, Some(dtype), Work::Indexed)
                    .read_as(&dims, Some(dtype))
                    .write(&dims, cached)
                    .finish()
            }
            Job::Activation => match EagerKernel::parse(kernel) {
                Some(eager) => eager.cost(tokens * self.intermediate(), None),
                None => {
                    let inputs = 1 + usize::from(model.is_gated);
                    streaming(Work::Elementwise, 5.0, [tokens, self.intermediate()], inputs, dtype).finish()
                }
            },
            Job::ResidualAdd => EagerKernel::parse(kernel)?.cost(tokens * model.hidden, None),
        }
    }

    fn gemm(&self, projection: Projection, direction: Direction, kernel: &str) -> Option<Cost> {
        let Product { batch, rows, inputs, outputs } = projection.product(self)?;
        let configured = self.model.quantisation.filter(|it| projection.is_quantised(it.spares_attention));
        let GemmTypes { input, weights, result } = GemmTypes::of(kernel, configured, self.dtype)?;
        let (m, n, k, second) = match direction {
            Direction::Forward | Direction::Recompute => (rows, outputs, inputs, weights),
            Direction::InputGradient => (rows, inputs, outputs, weights),
            Direction::WeightGradient => (outputs, inputs, rows, input),
        };
        let dims = |rows, columns| if batch > 1 { vec![batch, rows, columns] } else { vec![rows, columns] };
        CostBuilder::matrix(count(&[2, batch, m, n, k]), Some(input), Work::Gemm { batch, m, n, k, groups: 1 })
            .read_as(&dims(m, k), Some(input))
            .read_as(&dims(k, n), Some(second))
            .write(&dims(m, n), Some(result))
            .finish()
    }

    fn cache_type(&self, kernel: &str) -> Dtype {
        if precision_in_name(kernel) == Some(Precision::Fp8) { Dtype::FP8 } else { self.dtype }
    }

    fn attention(
        &self,
        window: Option<u64>,
        requests: Option<Requests>,
        direction: Direction,
        kernel: &str,
    ) -> Option<Cost> {
        let (heads, kv_heads, head_dim, value_dim) =
            (self.heads(), self.kv_heads(), self.query_dim(), self.value_dim());
        let dtype = activation_type(kernel).unwrap_or(self.dtype);
        let step = match self.sequences? {
            Sequences::Served(step) => step,
            Sequences::Even { count: batch, length } => {
                let causal = self.model.vocabulary.is_some();
                let shape = AttentionShape { batch, length, heads, kv_heads, head_dim, value_dim, causal, window };
                return dense_attention(shape, dtype, direction.is_backward());
            }
        };
        let (prefill, decode) = match requests {
            None => (step.prefill, step.decode),
            Some(Requests::Prefill) => (step.prefill, TokenSums::default()),
            Some(Requests::Decode) => (TokenSums::default(), step.decode),
        };
        let (dtype, cache_type) = (Some(dtype), Some(self.cache_type(kernel)));
        match self.model.latent {
            Some(mla) => {
                let (latent, rotary, value_dim) = (mla.kv_rank, mla.rotary_dim, value_dim as f64);
                LatentShape { heads, head_dim, value_dim, latent, rotary, dtype, cache_type }.cost(prefill, decode)
            }
            None => {
                let window = Some(window.map_or(f64::INFINITY, |tokens| tokens as f64));
                PagedShape { query_heads: heads, kv_heads, head_dim, value_dim, dtype, cache_type, window }
                    .cost(prefill, decode)
            }
        }
    }

    /// This GPU's part of an MoE layer.
    fn experts(&self, kernel: &str) -> Option<MoeLayer> {
        let (experts, Sharding { tensor, experts: sharers }) = (self.model.experts?, self.sharding);
        let sharers = sharers?;
        let GemmTypes { input, weights, result } = GemmTypes::of(kernel, self.model.quantisation, self.dtype)?;
        // Tensor parallelism narrows every expert. Beyond it, whole experts are divided, and each group brings its tokens.
        let groups = sharers.div_ceil(tensor);
        let [hidden, width] = padded_expert(kernel, weights, self.model.hidden, experts.width.div_ceil(tensor));
        Some(MoeLayer {
            tokens: self.tokens * groups,
            experts: experts.count,
            local_share: 1.0 / groups as f64,
            top_k: experts.top_k,
            hidden,
            width,
            gates: 1 + u64::from(self.model.is_gated),
            input_type: Some(input),
            weight_type: Some(weights),
            arithmetic: Some(input),
            result_type: Some(result),
        })
    }
}

/// Starts the cost of a kernel that reads `inputs` tensors and writes one, with `flops` for each element.
fn streaming(work: Work, flops: f64, dims: [u64; 2], inputs: usize, dtype: Dtype) -> CostBuilder {
    let mut builder = CostBuilder::vector(flops * count(&dims), Some(dtype), work);
    for _ in 0..inputs {
        builder = builder.read_as(&dims, Some(dtype));
    }
    builder.write(&dims, Some(dtype))
}

/// The sizes of self-attention over sequences of one length.
#[derive(Clone, Copy)]
pub(super) struct AttentionShape {
    pub batch: u64,
    pub length: u64,
    pub heads: u64,
    pub kv_heads: u64,
    pub head_dim: u64,
    pub value_dim: u64,
    pub causal: bool,
    pub window: Option<u64>,
}

pub(super) fn dense_attention(shape: AttentionShape, dtype: Dtype, backward: bool) -> Option<Cost> {
    let AttentionShape { batch, length, heads, kv_heads, head_dim, value_dim, causal, window } = shape;
    let left = window.map_or(f64::INFINITY, |tokens| tokens as f64 - 1.0);
    let pairs = Mask { causal, left, ..Mask::NONE }.pairs(Lengths { queries: length, keys: length });
    // The backward pass computes the scores again, so it has five GEMMs where the forward pass has two.
    let depth = if backward { 3 * head_dim + 2 * value_dim } else { head_dim + value_dim };
    let (query_len, key_len, dtype) = (length, length, Some(dtype));
    let work = Work::Attention { batch, query_heads: heads, kv_heads, query_len, key_len, head_dim, causal, backward };
    let [q, k, v, result] = [(heads, head_dim), (kv_heads, head_dim), (kv_heads, value_dim), (heads, value_dim)]
        .map(|(heads, size)| [batch, length, heads, size]);
    let builder = CostBuilder::matrix(count(&[2, batch, heads, depth]) * pairs, dtype, work);
    let builder = builder.read_as(&q, dtype).read_as(&k, dtype).read_as(&v, dtype).assuming(causal.then_some(CAUSAL));
    if backward {
        builder.read_as(&result, dtype).write(&q, dtype).write(&k, dtype).write(&v, dtype).finish()
    } else {
        builder.write(&result, dtype).finish()
    }
}

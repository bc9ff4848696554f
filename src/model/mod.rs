//! The sizes of a transformer, from its Hugging Face `config.json` or the built-in list, and how it was run.

mod catalog;
mod config;

pub use catalog::{BuiltIn, built_in, find};
pub use config::ConfigError;
use serde::{Deserialize, Serialize};

/// What the user says about the run, for kernels whose shapes the trace lacks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub model: Option<Model>,
    /// The sequences in a step on this GPU, and the tokens in each.
    pub batch: Option<u64>,
    pub seq_len: Option<u64>,
    /// How many GPUs share the weights of each layer, and how many share its experts.
    pub tensor_parallel: Option<u64>,
    pub expert_parallel: Option<u64>,
}

/// No size of a model or of a batch is larger than this, so a product of two always fits.
pub const MAX_SIZE: u64 = 1 << 24;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub source: ModelSource,
    /// The main stack of layers, then the vision encoder if the model has both.
    pub transformers: Vec<Transformer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ModelSource {
    BuiltIn { id: String, name: String },
    File(String),
}

/// One stack of layers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transformer {
    pub layers: usize,
    pub hidden: u64,
    /// The width of the MLP in a dense layer.
    pub intermediate: u64,
    /// Whether the MLP has a gate projection beside its up projection, as SwiGLU does.
    pub is_gated: bool,
    /// Whether its activation is a GELU, and not a SiLU. `None` for any other.
    pub has_gelu: Option<bool>,
    pub heads: u64,
    pub kv_heads: u64,
    pub head_dim: u64,
    pub latent: Option<LatentAttention>,
    /// For each layer, how many tokens a query sees if it has a sliding window.
    pub windows: Vec<Option<u64>>,
    pub experts: Option<Experts>,
    /// The size of the output head. Only a decoder has one, and its attention is causal.
    pub vocabulary: Option<u64>,
    /// The tokens of one image, for a vision encoder.
    pub image_tokens: Option<u64>,
    pub quantisation: Option<Quantisation>,
}

/// The sizes of multi-head latent attention (MLA).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LatentAttention {
    pub query_rank: Option<u64>,
    pub kv_rank: u64,
    /// The parts of a query's head without and with rotary embedding.
    pub plain_dim: u64,
    pub rotary_dim: u64,
    pub value_dim: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experts {
    pub count: u64,
    pub top_k: u64,
    pub width: u64,
    /// The width of the MLP that every token also passes through, or zero.
    pub shared_width: u64,
    /// Experts are in every `period`th layer, after this many dense ones.
    pub dense_layers: usize,
    pub period: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantisation {
    pub weight_bits: u64,
    /// Whether the activations are quantised too, so that the arithmetic runs in the narrow type.
    pub has_narrow_activations: bool,
    /// Whether the attention's projections keep their full width.
    pub spares_attention: bool,
}

impl Model {
    pub fn name(&self) -> &str {
        match &self.source {
            ModelSource::BuiltIn { name, .. } | ModelSource::File(name) => name,
        }
    }

    /// The name of its config, unless it is built in.
    pub fn file(&self) -> Option<&str> {
        matches!(self.source, ModelSource::File(_)).then(|| self.name())
    }
}

impl Transformer {
    pub fn has_experts_in(&self, layer: usize) -> bool {
        self.experts.is_some_and(|experts| layer >= experts.dense_layers && (layer + 1).is_multiple_of(experts.period))
    }
}

//! What was inferred for kernels without shapes, and what would let more be.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inference {
    /// The share of compute-kernel time whose work is inferred. It is part of `modelled_percent`.
    pub inferred_percent: f64,
    /// Sentences on what the work was inferred from.
    pub account: String,
    /// The name of the built-in model or the config that was given.
    pub model: Option<String>,
    /// The layers of a forward pass, if the trace runs a transformer.
    pub layers: Option<usize>,
    /// The one thing to supply next, if it would put much more on the roofline.
    pub request: Option<Request>,
    /// The ids of the built-in models that fit the trace, if none that was given does.
    pub suggestions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub missing: MissingInput,
    /// One sentence that asks for it.
    pub sentence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MissingInput {
    Model,
    Batch,
    TensorParallel,
    ExpertParallel,
}

/// The mark of an op signature whose FLOPs and bytes are inferred.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InferredWork {
    /// What it does, such as `QKV projection` or `mul`.
    pub role: String,
    /// What completes "inferred from".
    pub from: String,
}

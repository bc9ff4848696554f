//! A steady step, replayed on another GPU.

use serde::{Deserialize, Serialize};

use super::Segment;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Projection {
    /// The name of the other GPU.
    pub device: String,
    pub step_ms: f64,
    pub low_ms: f64,
    pub high_ms: f64,
    /// The step as it was recorded.
    pub before_ms: f64,
    /// What limits the step on the other GPU, as a noun phrase.
    pub limit: String,
    /// How the step divides on each GPU.
    pub before: Vec<Segment>,
    pub after: Vec<Segment>,
    /// Sentences on what the figures assume.
    pub assumptions: Vec<String>,
}

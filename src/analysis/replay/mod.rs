//! Predicts the time of a step after a change, by running the host's launches and the GPU's streams again.
//!
//! A trace becomes a `recording`, to which `fit` fits a `program` of actions; `run` plays it under a `change`.
//! `docs/predictions.md` describes the model and its errors.

mod action;
mod change;
mod completions;
mod constants;
mod estimate;
mod extent;
mod fit;
mod host;
mod lead_in;
mod predict;
mod program;
mod recording;
mod run;
#[cfg(test)]
mod tests;
mod waits;
mod without_launches;

pub use change::Edit;
pub use estimate::{Case, Estimate};
pub use extent::{is_predicted, predicted_steps};
pub use host::HostWaits;
pub use predict::{Limiter, ReplayResult};
pub use program::ReplayProgram;
pub use without_launches::predict_without_launches;

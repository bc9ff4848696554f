//! The charts of a step: its phases, its layers, its time across the trace, and its split on another GPU.

pub mod bars;
pub mod layer;
pub mod series;
#[cfg(test)]
mod tests;

//! Chart geometry and hit-testing, over any plotters back end.

pub mod bar;
pub mod palette;

// Only the page draws these, but their geometry is tested natively.
#[cfg(any(test, all(target_arch = "wasm32", feature = "web")))]
pub mod drawing;
#[cfg(any(test, all(target_arch = "wasm32", feature = "web")))]
pub mod ink;
#[cfg(any(test, all(target_arch = "wasm32", feature = "web")))]
pub mod occupancy;
#[cfg(any(test, all(target_arch = "wasm32", feature = "web")))]
pub mod roofline;
#[cfg(any(test, all(target_arch = "wasm32", feature = "web")))]
pub mod step;
pub mod waterfall;

/// A position on a chart. Each chart says in which unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    pub fn new(x: f64, y: f64) -> Self {
        Self { x, y }
    }
}

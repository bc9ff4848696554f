//! Chart geometry and hit-testing, over any plotters back end.

pub mod bar;
pub mod drawing;
pub mod ink;
pub mod occupancy;
pub mod palette;
pub mod roofline;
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

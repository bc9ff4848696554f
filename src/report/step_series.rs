//! The time of each step across the trace.

use serde::{Deserialize, Serialize};

use super::Phase;
use crate::trace::{Interval, Nanos};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepSeries {
    /// The median of the steady steps.
    pub median_ms: f64,
    /// The steps in order. Of a long trace it has the slowest of each few neighbours.
    pub points: Vec<StepPoint>,
    /// How many steps of the whole trace are outliers.
    pub outliers: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepPoint {
    pub label: String,
    /// When it starts, counted from the start of the whole window.
    pub start_ms: f64,
    pub time_ms: f64,
    /// For a serving engine, its phase and the tokens that it processes.
    pub phase: Option<Phase>,
    pub tokens: Option<u64>,
    /// If it is an outlier, its time over the median of the steps like it.
    pub outlier_factor: Option<f64>,
    /// Why it is not a steady step.
    pub left_out: Option<String>,
}

impl StepPoint {
    /// Its ends, counted from the start of the whole window.
    pub fn times(&self) -> Interval {
        let nanos = |ms: f64| (ms * 1e6).round() as Nanos;
        Interval::new(nanos(self.start_ms), nanos(self.start_ms + self.time_ms))
    }
}

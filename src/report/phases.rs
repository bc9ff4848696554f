//! Where a step goes: by phase, and by the ranges that the program names itself.

use serde::{Deserialize, Serialize};

/// What a phase or a range takes in one step. The first four times add up to its part of the step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PhaseTimes {
    pub name: String,
    pub kernel_ms: f64,
    /// Collectives and copies count only where no kernel hides them.
    pub communication_ms: f64,
    pub copy_ms: f64,
    /// The time for which the GPU waits for its work.
    pub idle_ms: f64,
    /// The host's time in launching it, without waits. It runs beside the other times.
    pub host_ms: Option<f64>,
    /// The number of steps that have it.
    pub steps: usize,
}

impl PhaseTimes {
    pub fn total_ms(&self) -> f64 {
        self.kernel_ms + self.communication_ms + self.copy_ms + self.idle_ms
    }
}

/// Narrows a report to the work that one phase or range launches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    pub kind: FilterKind,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FilterKind {
    Phase,
    Range,
}

impl FilterKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Phase => "phase",
            Self::Range => "range",
        }
    }
}

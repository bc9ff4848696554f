//! Kernels by name, how each was launched, and what was measured inside them.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{Launch, Report};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// The demangled part of `name` that identifies the kernel. It is empty in an export that predates it.
    #[serde(default)]
    pub short_name: String,
    pub count: u64,
    /// The time of all its launches. `None` for counters that come without usable times.
    pub time_ms: Option<f64>,
    /// The work of all its launches. An op's work goes to its longest kernel, so one that only helps has none.
    #[serde(default)]
    pub flops: Option<f64>,
    #[serde(default)]
    pub bytes: Option<f64>,
    /// Whether any of that work is inferred.
    #[serde(default)]
    pub inferred: bool,
    /// Its launches, grouped by shape, longest first.
    pub launches: Vec<Launch>,
}

impl Kernel {
    pub fn longest_first(&self, other: &Self) -> Ordering {
        let time = |kernel: &Self| kernel.time_ms.unwrap_or(0.0);
        time(other).total_cmp(&time(self)).then_with(|| self.name.cmp(&other.name))
    }
}

/// Where one launch shape is in a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchRef {
    kernel: usize,
    launch: usize,
}

impl LaunchRef {
    pub fn kernel(self, report: &Report) -> &Kernel {
        &report.kernels[self.kernel]
    }

    pub fn launch(self, report: &Report) -> &Launch {
        &self.kernel(report).launches[self.launch]
    }
}

impl Report {
    /// The launch shapes of all kernels, longest first.
    pub fn launches_by_time(&self) -> Vec<LaunchRef> {
        let mut launches = Vec::new();
        for (kernel, Kernel { launches: shapes, .. }) in self.kernels.iter().enumerate() {
            launches.extend((0..shapes.len()).map(|launch| LaunchRef { kernel, launch }));
        }
        let time = |at: &LaunchRef| at.launch(self).time_ms.unwrap_or(0.0);
        launches.sort_by(|a, b| time(b).total_cmp(&time(a)));
        launches
    }
}

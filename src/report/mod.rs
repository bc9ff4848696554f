//! The one value that the page, the Markdown and the JSON are all made from.
//!
//! Sentences mark names with backticks and have no other markup. They hold text from the trace, so a renderer
//! must escape both what is inside the backticks and what is outside.

mod bottleneck;
mod checks;
mod collectives;
mod comparison;
mod finding;
mod fix;
mod idle;
mod inference;
mod kernel_path;
mod kernels;
mod launch;
mod layer;
mod lever;
mod notice;
mod operations;
mod phases;
mod projection;
mod ranks;
mod scope;
mod scorecard;
mod step_basis;
mod step_series;
mod timeline;

pub use bottleneck::*;
pub use checks::*;
pub use collectives::*;
pub use comparison::*;
pub use finding::*;
pub use fix::*;
pub use idle::*;
pub use inference::*;
pub use kernel_path::*;
pub use kernels::*;
pub use launch::*;
pub use layer::*;
pub use lever::*;
pub use notice::*;
pub use operations::*;
pub use phases::*;
pub use projection::*;
pub use ranks::*;
pub use scope::*;
pub use scorecard::*;
use serde::{Deserialize, Serialize};
pub use step_basis::*;
pub use step_series::*;
pub use timeline::*;

use crate::hardware::Detection;

pub const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub schema_version: u32,
    pub app_version: String,
    /// What limits the run, in one sentence.
    pub verdict: String,
    /// The sentences that follow the verdict in the executive summary.
    pub summary: String,
    /// `None` without a timeline. Like the phases, ranges and layers, it is of the whole step under any filter.
    #[serde(default)]
    pub scorecard: Option<Scorecard>,
    /// The parts of a training step, or the mean step of each serving phase.
    #[serde(default)]
    pub phases: Vec<PhaseTimes>,
    /// The ranges that the program names itself, longest first. They may nest.
    #[serde(default)]
    pub ranges: Vec<PhaseTimes>,
    #[serde(default)]
    pub layers: Vec<FoldedLayer>,
    /// `None` with fewer than three steps.
    #[serde(default)]
    pub step_series: Option<StepSeries>,
    /// `None` without launches.
    #[serde(default)]
    pub profiler_overhead: Option<ProfilerOverhead>,
    /// The step on another GPU, if one was asked for.
    #[serde(default)]
    pub projection: Option<Projection>,
    pub scope: Scope,
    pub device: Detection,
    pub model: ModelIdentity,
    pub gpu_events: GpuEventCounts,
    /// How the window divides. `None` for input that has no timeline, such as counters alone.
    pub timeline_ms: Option<Timeline>,
    /// The same split, as percentages of the total.
    pub timeline_percent: Option<Timeline>,
    pub top_bottleneck: Option<CategoryShare>,
    /// The stacked bar, left to right. It adds up to the total.
    pub breakdown: Vec<Segment>,
    /// Idle time by what the host was doing, largest first.
    pub idle_causes: Vec<IdleCause>,
    /// Prefill, decode and mixed steps, for traces of a serving engine.
    pub serving: Vec<ServingPhase>,
    pub steps: Steps,
    pub next_lever: Option<NextLever>,
    /// Every change that was considered: proposed ones first, and best first.
    #[serde(default)]
    pub fixes: Vec<Fix>,
    /// The fixes to make after the lever, in order.
    #[serde(default)]
    pub follow_ups: Vec<FollowUp>,
    /// The id of a fix that cannot be judged, where recording again is worth more than any lever.
    #[serde(default)]
    pub open_question: Option<String>,
    /// One entry for each priced fix, best first, and then one for each other finding that has an experiment.
    pub predictions: Vec<Prediction>,
    /// The total replayed with nothing changed, against the measured one. `None` without launches.
    pub replay_error_percent: Option<f64>,
    pub top_operations: Vec<TopOperation>,
    /// What the roofline plots. `None` when nothing can be plotted.
    pub roofline: Option<Roofline>,
    pub findings: Findings,
    /// The comparison with a second trace. The compute and fusion findings are then gaps to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    /// An earlier report's or trace's prediction, compared with this trace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prediction_check: Option<PredictionCheck>,
    /// The figures across ranks, if there are several. They cover the whole recording, whichever step is analysed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ranks: Option<Ranks>,
    /// This rank's collectives in a steady step, longest total time first.
    #[serde(default)]
    pub collectives: Vec<StepCollective>,
    pub failed_analyses: Vec<FailedAnalysis>,
    pub high_variance: Vec<HighVariance>,
    pub checks: Vec<Check>,
    pub notices: Vec<Notice>,
    /// The share of compute-kernel time whose row has FLOPs or bytes. `None` without a timeline or such time.
    pub modelled_percent: Option<f64>,
    /// `None` if recorded shapes leave nothing to infer, and no model was given.
    #[serde(default)]
    pub inference: Option<Inference>,
    /// Every op signature, longest first. Other fields refer to these by index.
    pub operations: Vec<Operation>,
    /// Every kernel name, longest first.
    pub kernels: Vec<Kernel>,
    pub kernel_analysis: KernelAnalysis,
    pub bottleneck: Bottleneck,
}

impl Report {
    pub fn has_notice(&self, code: NoticeCode) -> bool {
        self.notices.iter().any(|notice| notice.code == code)
    }

    /// Whether it was read back from its JSON export, so that no trace is behind it.
    pub fn is_reopened(&self) -> bool {
        self.has_notice(NoticeCode::Reopened)
    }

    /// The phases, and then the ranges, that it can be narrowed to.
    pub fn filters(&self) -> Vec<Filter> {
        if self.is_reopened() || self.comparison.is_some() || self.has_notice(NoticeCode::NamesRemoved) {
            return Vec::new();
        }
        let of = |kind| move |times: &PhaseTimes| Filter { kind, name: times.name.clone() };
        let launching = self.ranges.iter().filter(|range| range.total_ms() > range.idle_ms);
        self.phases.iter().map(of(FilterKind::Phase)).chain(launching.map(of(FilterKind::Range))).collect()
    }

    /// The device's name, for a title.
    pub fn platform(&self) -> &str {
        let known = self.device.peaks.as_ref().map(|device| device.name.as_str());
        known.or(self.device.reported_name.as_deref()).unwrap_or("Unknown Device")
    }
}

//! Steps, predictions, and the one change to make next.

use serde::{Deserialize, Serialize};

use super::{FindingRef, Segment, StepBasis};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Steps {
    /// Sentences on how the steps were found, and what is kept out of predictions.
    pub account: String,
    /// The mean of the steady steps. `None` without a timeline.
    pub step_ms: Option<f64>,
    /// Their standard deviation over their mean. `None` with one steady step.
    pub spread_percent: Option<f64>,
    /// The steps of the whole trace, also when only a part is analysed.
    pub list: Vec<Step>,
    /// The number of steps, given only where the list is cut short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub full_length: Option<usize>,
    /// What `step_ms` is the time of. `None` without a timeline.
    #[serde(default)]
    pub basis: Option<StepBasis>,
}

impl Steps {
    pub fn count(&self) -> usize {
        self.full_length.unwrap_or(self.list.len())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub label: String,
    /// When it starts, counted from the start of the whole window.
    pub start_ms: f64,
    pub time_ms: f64,
    /// Why it is not a steady step.
    pub left_out: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LeverKind {
    Host,
    Fusion,
    Kernel,
    Communication,
    Straggler,
    Transfer,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NextLever {
    /// The id of its fix.
    #[serde(default)]
    pub fix: Option<String>,
    pub kind: LeverKind,
    pub scope: String,
    pub bound: String,
    pub evidence: String,
    pub lever: String,
    pub gain: String,
    pub falsifier: String,
    pub predicted_speedup: f64,
    pub best_case_speedup: f64,
}

/// What one change should gain. Speed-ups are of a whole steady step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    /// The id of the fix whose figures these are.
    #[serde(default)]
    pub fix: Option<String>,
    pub title: String,
    pub finding: Option<FindingRef>,
    /// The expected speed-up. `None` for a finding that no priced fix removes.
    pub speedup: Option<f64>,
    pub best_case_speedup: f64,
    pub label: Label,
    /// The chance and effort, which are judgement, with their reason.
    pub judgement: String,
    /// Why it is not the lever. `None` for the lever.
    pub lost_because: Option<String>,
    /// The finding's own explanation, then the alternative one.
    pub explanations: [String; 2],
    pub experiment: ExperimentOffer,
}

/// What kind of figure a gain is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Label {
    Predicted,
    /// An experiment confirmed the gain of the ops; the step's is still replayed.
    Measured,
    Refuted,
    Unresolved,
}

impl Label {
    pub fn name(self) -> &'static str {
        match self {
            Self::Predicted => "predicted",
            Self::Measured => "measured",
            Self::Refuted => "refuted",
            Self::Unresolved => "unresolved",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExperimentOffer {
    pub id: String,
    /// What is run against what, as a clause.
    pub compares: String,
    /// Why there is no script.
    pub refusal: Option<String>,
    /// What its result showed, once one is loaded.
    pub result: Option<String>,
}

/// A steady step replayed under the user's own set of changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WhatIf {
    pub before_ms: f64,
    pub after_ms: f64,
    pub speedup: f64,
    /// Whether the speed-up is of throughput, because the step then holds more work.
    pub is_throughput: bool,
    /// What the changes would save if their separate savings added up.
    pub separate_savings_ms: f64,
    /// What limits the step afterwards, as a noun phrase.
    pub limit: String,
    pub before: Vec<Segment>,
    pub after: Vec<Segment>,
}

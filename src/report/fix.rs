//! The changes that a user can make, and what each should gain.

use serde::{Deserialize, Serialize};

use super::{Confidence, ExperimentOffer, FindingRef, Label, Report};

/// One change that was considered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub id: String,
    pub status: FixStatus,
    pub title: String,
    /// The place in the program to change.
    #[serde(rename = "where")]
    pub location: Option<String>,
    /// The predicted speed-up of this change alone, and its range. `None` unless the change was priced.
    pub speedup: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// The findings that it removes.
    pub findings: Vec<FindingRef>,
    /// What the trace shows, which is the reason for the status.
    pub evidence: String,
    /// What to do. Where the trace cannot tell, it is how to record again.
    pub action: Option<String>,
    pub code: Option<Snippet>,
    pub pricing: Option<Pricing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FixStatus {
    Proposed,
    CannotTell,
    TooSmall,
    InUse,
}

/// Lines to paste. They hold no text from the trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snippet {
    /// `python`, `sh` or `cpp`.
    pub language: String,
    pub text: String,
}

impl Snippet {
    pub fn python(text: impl Into<String>) -> Option<Self> {
        Some(Self { language: "python".into(), text: text.into() })
    }

    pub fn shell(text: impl Into<String>) -> Option<Self> {
        Some(Self { language: "sh".into(), text: text.into() })
    }

    pub fn cpp(text: impl Into<String>) -> Option<Self> {
        Some(Self { language: "cpp".into(), text: text.into() })
    }
}

/// What stands behind a fix's speed-up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pricing {
    /// The step before and after the change, without the profiler's own stalls.
    pub before_ms: f64,
    pub after_ms: f64,
    /// Whether the speed-up is of throughput, because the step then holds more work.
    pub is_throughput: bool,
    pub label: Label,
    /// What the figure takes for granted, as a clause that follows "if".
    pub assumption: String,
    /// What limits the step afterwards, as a noun phrase.
    pub next_limit: String,
    pub confidence: Confidence,
    /// `hours`, `days` or `weeks`.
    pub effort: String,
    /// The observation that would prove the prediction wrong, and what it would suggest.
    pub falsifier: String,
    pub experiment: ExperimentOffer,
}

/// A fix to make after the lever, priced with all those before it already made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FollowUp {
    pub fix: String,
    pub title: String,
    /// The further speed-up, and its range.
    pub speedup: f64,
    pub low: f64,
    pub high: f64,
    pub is_throughput: bool,
    pub after_ms: f64,
    /// What limits the step afterwards, as a noun phrase.
    pub next_limit: String,
}

impl Report {
    pub fn fix(&self, id: &str) -> Option<&Fix> {
        self.fixes.iter().find(|fix| fix.id == id)
    }

    /// The fix that is the next lever. An export from before there were fixes has a lever without one.
    pub fn lever_fix(&self) -> Option<&Fix> {
        self.fix(self.next_lever.as_ref()?.fix.as_ref()?)
    }

    /// The fix that could not be judged, if recording again is worth more than any lever.
    pub fn open_fix(&self) -> Option<&Fix> {
        self.fix(self.open_question.as_ref()?)
    }

    /// The fixes that are worth making, now or after another.
    pub fn advised_fixes(&self) -> impl Iterator<Item = &Fix> {
        let follows = |fix: &Fix| self.follow_ups.iter().any(|follow_up| follow_up.fix == fix.id);
        self.fixes.iter().filter(move |fix| fix.status == FixStatus::Proposed || follows(fix))
    }

    /// The index in `predictions` of a fix's own experiment.
    pub fn prediction_of(&self, id: &str) -> Option<usize> {
        self.predictions.iter().position(|prediction| prediction.fix.as_deref() == Some(id))
    }

    /// The best of the fixes that remove a finding.
    pub fn fix_for(&self, finding: FindingRef) -> Option<&Fix> {
        self.advised_fixes().chain(&self.fixes).find(|fix| fix.findings.contains(&finding))
    }
}

//! What was skipped, repaired, guessed or missing.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One thing that the reader should know about the input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub code: NoticeCode,
    pub message: String,
    /// Whether it changes how the figures must be read.
    pub warning: bool,
}

impl Notice {
    /// A notice that changes how the figures must be read.
    pub fn warning(code: NoticeCode, message: String) -> Self {
        Self { code, message, warning: true }
    }

    /// A notice that is only for the record.
    pub fn remark(code: NoticeCode, message: String) -> Self {
        Self { code, message, warning: false }
    }
}

/// The kind of a notice. Scripts depend on these spellings, so none may change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoticeCode {
    ClippedKernels,
    ContradictedDevice,
    DifferentShapes,
    EmptyRange,
    GraphCapture,
    GuessedDevice,
    ImplausiblePeak,
    InvalidTimes,
    LeftOut,
    MatchedByCategory,
    MissingKernels,
    MissingRanks,
    ModelMismatch,
    NamesRemoved,
    NoKernelTimes,
    NoMessageSizes,
    NoProjection,
    NoShapes,
    NotEvidence,
    OnlyCapture,
    OverlappingStreams,
    PartialFile,
    Reopened,
    Repaired,
    RepeatedRank,
    SerialisedKernels,
    SeveralGpus,
    SkippedEvents,
    SkippedFile,
    UnknownDevice,
    UnlikeSteps,
    UnlinkedEvents,
    UnmatchedCollectives,
    UnmatchedCounters,
    UnmatchedWork,
    UnnumberedRanks,
    UnrelatedClocks,
    UnrelatedTraces,
    UnsizedTransfers,
    UntestedRelease,
    UnusedResult,
    WholeGraphs,
    /// A code in an export that a later release wrote.
    #[serde(untagged)]
    Other(String),
}

/// The code as the JSON spells it.
impl fmt::Display for NoticeCode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_keeps_its_spelling_even_if_it_is_unknown() {
        let codes: Vec<NoticeCode> = serde_json::from_str(r#"["no-shapes", "from-the-future"]"#).unwrap();
        assert_eq!(codes, [NoticeCode::NoShapes, NoticeCode::Other("from-the-future".into())]);
        assert_eq!(codes.iter().map(NoticeCode::to_string).collect::<Vec<_>>(), ["no-shapes", "from-the-future"]);
    }
}

//! Why a session gives no report or no script. Each error prints as whole sentences for the user.

use crate::import::Refusal;
use crate::text::count;

/// How many skipped files are named. It is enough to show a pattern among the files of a large folder.
pub const REFUSALS_SHOWN: usize = 5;

/// A file that gave nothing to analyse.
#[derive(Clone, Debug)]
pub struct SkippedFile {
    pub file: String,
    pub refusal: Refusal,
}

/// No file of the drop can be analysed.
#[derive(Debug)]
pub struct LoadError {
    pub(super) skipped: Vec<SkippedFile>,
}

impl LoadError {
    /// Whether some file would be of use beside another.
    pub fn has_companion(&self) -> bool {
        self.skipped.iter().any(|skipped| skipped.refusal.is_of_companion())
    }
}

impl std::fmt::Display for LoadError {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.skipped.is_empty() {
            return write!(out, "There is no trace here: the folder or archive is empty.");
        }
        let mut lines = Vec::new();
        for SkippedFile { file, refusal } in self.skipped.iter().take(REFUSALS_SHOWN) {
            lines.push(format!("{file} cannot be analysed: {}", refusal.message_for(file)));
        }
        if self.skipped.len() > REFUSALS_SHOWN {
            let more = count((self.skipped.len() - REFUSALS_SHOWN) as u64);
            lines.push(format!("{more} more files could not be analysed."));
        }
        write!(out, "{}", lines.join("\n"))
    }
}

impl std::error::Error for LoadError {}

/// The options or the comparison ask for something that the open files cannot give.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("That needs the trace. This report was reopened from its JSON export.")]
    OptionNeedsTrace,
    #[error("{files} cannot be compared: only its export is open. Use a trace of the run.")]
    ComparisonNeedsTrace { files: String },
    #[error("{files} cannot be compared: it has no timeline. Use a trace of the run.")]
    ComparisonNeedsTimeline { files: String },
    #[error("Removing names needs the trace: an export does not say which of its words are names.")]
    RedactionNeedsTrace,
    #[error("{0}")]
    RedactionFailed(String),
}

/// There is no experiment script for a prediction.
#[derive(Debug, thiserror::Error)]
pub enum ExperimentError {
    #[error("An experiment needs the trace, not its JSON export.")]
    NeedsTrace,
    #[error("That finding is not in the report.")]
    NoSuchFinding,
    #[error("There is no experiment for this finding: {reason}.")]
    Unsupported { reason: String },
}

//! Why a request gets no answer. Each failure prints as whole sentences for the user.

use serde::{Deserialize, Serialize};

use crate::session::{ExperimentError, LoadError, ReportError};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    #[error("Cancelled.")]
    Cancelled,
    /// The input cannot be analysed, or the request cannot be met.
    #[error("{0}")]
    Refused(String),
    /// The files cannot be analysed without another.
    #[error("{0}")]
    Incomplete(String),
    /// A worker is lost, and its trace with it. The next drop gets new workers.
    #[error("{0}")]
    Crashed(String),
}

impl Failure {
    pub fn refused(reason: impl ToString) -> Self {
        Self::Refused(reason.to_string())
    }

    pub fn no_trace() -> Self {
        Self::refused("No trace is open.")
    }

    pub fn could_not_start(cause: &str) -> Self {
        Self::Crashed(format!("The analyser could not start ({cause}). Reload the page."))
    }

    pub fn defect(cause: &str) -> Self {
        Self::Crashed(format!(
            "The analyser stopped on an error ({cause}). Open the trace again; if it stops again, report this message \
             as a bug in Ridgepoint."
        ))
    }

    pub fn wrong_answer() -> Self {
        Self::defect("an answer does not fit its question")
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Self {
        if error.has_companion() { Self::Incomplete(error.to_string()) } else { Self::refused(error) }
    }
}

impl From<ReportError> for Failure {
    fn from(error: ReportError) -> Self {
        Self::refused(error)
    }
}

impl From<ExperimentError> for Failure {
    fn from(error: ExperimentError) -> Self {
        Self::refused(error)
    }
}

//! Reads the JSON file that a script writes.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::trace::Vendor;

const FORMAT: &str = "ridgepoint-experiment-result";
const VERSION: u64 = 1;
/// The times that are accepted, from a picosecond to a day. The range keeps every ratio finite.
const PLAUSIBLE_US: std::ops::RangeInclusive<f64> = 1e-6..=1e11;

/// A script's result file, reduced to the fields that a judgement rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExperimentResult {
    pub id: String,
    pub(super) device: ResultDevice,
    pub(super) reduced: bool,
    pub(super) timing_scope: String,
    pub(super) variants: Vec<Variant>,
    /// What a diagnostic run saw, as sentences.
    pub(super) observations: Vec<String>,
    /// What the run assumed or left out, as sentences.
    pub(super) notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ResultDevice {
    /// The GPU's vendor, or `None` for a CPU.
    pub vendor: Option<Vendor>,
    pub name: String,
}

/// One of the things that a script timed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Variant {
    pub name: String,
    pub role: Role,
    pub check: OutputCheck,
    /// Its measured time, or `None` if it could not run.
    pub time: Option<Time>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    Baseline,
    Candidate,
    Diagnostic,
}

/// Whether a variant's output matched the baseline's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum OutputCheck {
    Passed,
    Failed,
    Unchecked,
}

/// The time of one call. `low_us` and `high_us` are the 10th and 90th percentiles of the rounds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Time {
    pub median_us: f64,
    pub low_us: f64,
    pub high_us: f64,
    pub rounds: u32,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ResultError {
    #[error("The experiment result is over 1 MB, which no script writes.")]
    TooLarge,
    #[error("This is not an experiment result. Use the JSON file that the experiment's script wrote.")]
    Unrecognised,
    #[error("The experiment result has schema_version {0}, and this release reads only version {VERSION}.")]
    Version(u64),
    #[error("The experiment result is not valid: {0}.")]
    Invalid(String),
}

impl ExperimentResult {
    /// The size of the largest result that is accepted. A caller need not read more than one byte past it.
    pub const MAX_BYTES: usize = 1_000_000;

    /// Whether a file that starts with these bytes is a result. Scripts write `format` first.
    pub fn recognise(head: &[u8]) -> bool {
        let mut start =
            without_byte_order_mark(head).iter().copied().take(256).filter(|byte| !byte.is_ascii_whitespace());
        format!(r#"{{"format":"{FORMAT}""#).bytes().all(|expected| start.next() == Some(expected))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, ResultError> {
        if bytes.len() > Self::MAX_BYTES {
            return Err(ResultError::TooLarge);
        }
        let bytes = without_byte_order_mark(bytes);
        let invalid = |error: serde_json::Error| ResultError::Invalid(error.to_string());
        let value: Value = serde_json::from_slice(bytes).map_err(invalid)?;
        if value["format"] != FORMAT {
            return Err(ResultError::Unrecognised);
        }
        match value["schema_version"].as_u64() {
            Some(VERSION) => {}
            Some(version) => return Err(ResultError::Version(version)),
            None => return Err(ResultError::Invalid("it has no schema_version".into())),
        }
        let result: Self = serde_json::from_slice(bytes).map_err(invalid)?;
        if !result.variants.iter().filter_map(|variant| variant.time).all(Time::is_plausible) {
            return Err(ResultError::Invalid("each time must be positive, with low_us ≤ median_us ≤ high_us".into()));
        }
        Ok(result)
    }
}

impl Time {
    fn is_plausible(self) -> bool {
        let times = [self.low_us, self.median_us, self.high_us];
        times.is_sorted() && times.iter().all(|time| PLAUSIBLE_US.contains(time))
    }
}

fn without_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

//! The fields of a report that checking its prediction needs. They can be read back from a JSON export.

use std::io::{BufReader, Read};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::step_likeness::{Tally, Workload};
use crate::report::{Fix, Report, SCHEMA_VERSION, ServingPhase, StepBasis, StepSource};

/// How much of a file [`is_export`] needs.
pub const EXPORT_HEAD_BYTES: u64 = 256;

/// Whether a file that starts with these bytes is a JSON export. `app_version` is its second field as written, and its
/// first once a tool has sorted them.
pub fn is_export(head: &[u8]) -> bool {
    let has = |field: &str| memchr::memmem::find(head, field.as_bytes()).is_some();
    head.trim_ascii_start().starts_with(b"{") && has("\"app_version\"") && !has("traceEvents")
}

/// An earlier report's lever and step time, with enough of its workload to tell whether a later trace is comparable.
#[derive(Deserialize)]
pub struct SavedPrediction {
    schema_version: u32,
    scope: Scope,
    pub device: Device,
    model: Model,
    pub steps: Steps,
    pub next_lever: Option<Lever>,
    #[serde(default)]
    pub fixes: Vec<Fix>,
    #[serde(default)]
    pub serving: Vec<ServingPhase>,
    operations: Vec<Operation>,
    pub kernels: Vec<Kernel>,
}

#[derive(Deserialize)]
struct Scope {
    files: Vec<String>,
}

#[derive(Deserialize)]
pub struct Device {
    pub reported_name: Option<String>,
}

#[derive(Deserialize)]
struct Model {
    precision: Option<String>,
}

#[derive(Deserialize)]
pub struct Steps {
    pub step_ms: Option<f64>,
    pub spread_percent: Option<f64>,
    #[serde(default)]
    basis: Option<StepBasis>,
    /// The steps are counted only for an export that has no `basis`.
    #[serde(default)]
    list: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Lever {
    #[serde(default)]
    pub fix: Option<String>,
    pub lever: String,
    pub predicted_speedup: f64,
}

#[derive(Deserialize)]
pub struct Operation {
    pub name: String,
    pub input_dims: serde_json::Value,
    pub kernel_time_ms: f64,
    count: u64,
}

#[derive(Deserialize)]
pub struct Kernel {
    pub name: String,
    pub time_ms: Option<f64>,
    count: u64,
}

impl SavedPrediction {
    pub fn of(report: &Report) -> Self {
        let operations = report.operations.iter().map(|op| Operation {
            name: op.name.clone(),
            input_dims: op.input_dims.clone(),
            kernel_time_ms: op.kernel_time_ms,
            count: op.count,
        });
        let kernels = report.kernels.iter().map(|kernel| Kernel {
            name: kernel.name.clone(),
            time_ms: kernel.time_ms,
            count: kernel.count,
        });
        let lever = report.next_lever.as_ref();
        Self {
            schema_version: report.schema_version,
            scope: Scope { files: report.scope.files.clone() },
            device: Device { reported_name: report.device.reported_name.clone() },
            model: Model { precision: report.model.precision.clone() },
            steps: Steps {
                step_ms: report.steps.step_ms,
                spread_percent: report.steps.spread_percent,
                basis: report.steps.basis,
                list: Vec::new(),
            },
            next_lever: lever.map(|next| Lever {
                fix: next.fix.clone(),
                lever: next.lever.clone(),
                predicted_speedup: next.predicted_speedup,
            }),
            fixes: report.fixes.clone(),
            serving: report.serving.clone(),
            operations: operations.collect(),
            kernels: kernels.collect(),
        }
    }

    /// Reads a JSON export. The error is a whole message that names `file`.
    pub fn read(file: &str, export: impl Read) -> Result<Self, String> {
        let refusal =
            |why: String| format!("{file} looks like a JSON export of Ridgepoint, but {why}. Use its trace instead.");
        let saved: Self = serde_json::from_reader(BufReader::new(export))
            .map_err(|error| refusal(format!("it cannot be read ({error})")))?;
        match saved.schema_version {
            SCHEMA_VERSION if saved.steps.step_ms.is_none_or(|time| time >= 0.0) => Ok(saved),
            SCHEMA_VERSION => Err(refusal("its step time is negative".to_owned())),
            other => Err(refusal(format!("it has version {other} of the format and this is version {SCHEMA_VERSION}"))),
        }
    }

    /// The steps and the work in the window. An export that does not say what its steps are has them taken as guessed.
    pub(super) fn workload(&self) -> Workload<'_> {
        let count = self.steps.list.len();
        let source = if count > 1 { StepSource::Repetition } else { StepSource::Window };
        let (mut kernels, mut ops) = (Tally::default(), Tally::default());
        for kernel in &self.kernels {
            kernels.add(&kernel.name, kernel.count as f64, kernel.time_ms.unwrap_or(0.0));
        }
        for op in &self.operations {
            ops.add(&op.name, op.count as f64, op.kernel_time_ms);
        }
        Workload { steps: self.steps.basis.unwrap_or(StepBasis { source, phase: None, count }), kernels, ops }
    }

    pub fn step_count(&self) -> usize {
        self.steps.basis.map_or(self.steps.list.len(), |basis| basis.count)
    }

    /// The time of a step without the profiler's stalls, where a fix was priced on it.
    pub fn priced_step_ms(&self) -> f64 {
        let priced = self.fixes.iter().find_map(|fix| Some(fix.pricing.as_ref()?.before_ms));
        priced.or(self.steps.step_ms).unwrap_or(0.0)
    }

    pub fn file(&self) -> String {
        self.scope.files.first().cloned().unwrap_or_default()
    }

    /// The model's main precision, such as `BF16`.
    pub fn precision(&self) -> Option<&str> {
        self.model.precision.as_ref()?.split([' ', ',']).next()
    }

    /// The operations whose shapes were recorded.
    pub fn shaped(&self) -> impl Iterator<Item = &Operation> {
        self.operations.iter().filter(|op| op.input_dims.as_array().is_some_and(|dims| !dims.is_empty()))
    }

    /// Whether most of the kernel time is in operations whose shapes were recorded.
    pub fn has_shapes(&self) -> bool {
        let all: f64 = self.operations.iter().map(|op| op.kernel_time_ms).sum();
        2.0 * self.shaped().map(|op| op.kernel_time_ms).sum::<f64>() > all
    }
}

//! The arguments that say what to analyse, which `analyze` and `experiment` share.

use std::path::{Path, PathBuf};

use clap::Args;

use super::choices::Choices;
use super::workload::WorkloadArguments;
use super::{Failure, files, output};
use crate::model::Workload;
use crate::session::{Options, Session, TimeRange};
use crate::text::fixed;

/// What to analyse.
#[derive(Args)]
pub struct InputArguments {
    /// A trace, with any model config, graph captures, counters, results or other ranks, as files or folders; or a JSON
    /// export. `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// Use the peaks of this built-in device or device file [default: detected from the trace]
    #[arg(long, value_name = "ID|FILE")]
    device: Option<PathBuf>,
    /// The profiler's device number [default: the busiest GPU of the lowest rank]
    #[arg(long, value_name = "N")]
    gpu: Option<u32>,
    /// Of several ranks, the one to report in full [default: the lowest]
    #[arg(long, value_name = "N")]
    rank: Option<u32>,
    /// Analyse only the Nth step, counted from 1 [default: the whole window]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    step: Option<u32>,
    /// Analyse from this many milliseconds after the start of the window [default: its start]
    #[arg(long, value_name = "MS", conflicts_with = "step", allow_negative_numbers = true, value_parser = parse_millis)]
    from_ms: Option<f64>,
    /// Analyse up to this many milliseconds after the start of the window [default: its end]
    #[arg(long, value_name = "MS", conflicts_with = "step", allow_negative_numbers = true, value_parser = parse_millis)]
    to_ms: Option<f64>,
    #[command(flatten)]
    workload: WorkloadArguments,
}

fn parse_millis(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(number),
        _ => Err("expected a number of milliseconds from 0 up, such as 20.5"),
    }
}

impl InputArguments {
    /// Reads the files, and turns the arguments into options. `output_path` is refused if it is one of the inputs.
    pub fn open(&self, output_path: Option<&Path>) -> Result<(Session, Options), Failure> {
        let range = self.range()?;
        let files = files::list(&self.files)?;
        output::refuse_overwriting(output_path, files.iter().map(|file| &file.path).chain(&self.device))?;
        let Self { gpu, rank, step, .. } = *self;
        let choices = Choices { prefix: "--", device: self.device.as_deref(), gpu, rank, step };
        let (mut session, mut options) = choices.open(&files, self.workload.workload())?;
        if range.is_some() && session.is_reopened() {
            return Err(Failure::Usage("--from-ms and --to-ms need the trace, not its JSON export.".into()));
        }
        if options.workload != Workload::default() && session.is_reopened() {
            return Err(Failure::Usage("A model and its batch need the trace, not its JSON export.".into()));
        }
        if let Some(TimeRange { from_ms, .. }) = range {
            session.report(&options);
            let Some(window_ms) = session.window_ms() else {
                return Err(Failure::Usage("--from-ms and --to-ms need a timeline, and the input has none.".into()));
            };
            if from_ms >= window_ms {
                let length = fixed(window_ms, 3);
                return Err(Failure::Usage(format!("--from-ms {from_ms}: The window is only {length} ms long.")));
            }
            options.range = range;
        }
        Ok((session, options))
    }

    /// The range that `--from-ms` and `--to-ms` name, if either is given.
    fn range(&self) -> Result<Option<TimeRange>, Failure> {
        if self.from_ms.is_none() && self.to_ms.is_none() {
            return Ok(None);
        }
        let (from_ms, to_ms) = (self.from_ms.unwrap_or(0.0), self.to_ms.unwrap_or(f64::MAX));
        if from_ms >= to_ms {
            return Err(Failure::Usage(format!("--to-ms {to_ms}: The range must end after its start, {from_ms} ms.")));
        }
        Ok(Some(TimeRange { from_ms, to_ms }))
    }
}

//! The arguments that say what to analyse, which `analyze` and `experiment` share.

use std::path::{Path, PathBuf};

use clap::Args;

use super::workload::WorkloadArguments;
use super::{Failure, devices, files, load, output};
use crate::model::Workload;
use crate::report::GpuChoice;
use crate::session::{Options, Session, TimeRange};
use crate::text::{counted, fixed};

/// What to analyse.
#[derive(Args)]
pub struct InputArguments {
    /// A trace, with any model config, graph capture traces, experiment results or other ranks; or a JSON export
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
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
        let device = self.device.as_deref().map(|given| devices::choose("--device", given)).transpose()?;
        let files = files::list(&self.files)?;
        output::refuse_overwriting(output_path, files.iter().map(|file| &file.path).chain(&self.device))?;
        let session = load::load(&files)?;
        let needs_trace = device.is_some() || self.gpu.is_some() || self.rank.is_some() || self.step.is_some();
        if needs_trace && session.is_reopened() {
            return Err(Failure::Usage(
                "--device, --gpu, --rank and --step need the trace, not its JSON export.".into(),
            ));
        }
        if range.is_some() && session.is_reopened() {
            return Err(Failure::Usage("--from-ms and --to-ms need the trace, not its JSON export.".into()));
        }
        let workload = self.workload.workload();
        if workload != Workload::default() && session.is_reopened() {
            return Err(Failure::Usage("A model and its batch need the trace, not its JSON export.".into()));
        }
        let mut options = Options { gpu: self.gpu_index(&session)?, device, workload, ..Options::default() };
        let mut session = load::reload_for_gpu(&files, session, &options)?;
        if let Some(step) = self.step {
            let steps = session.report(&options).steps.count();
            if step as usize > steps {
                return Err(Failure::Usage(format!("--step {step}: The trace has {}.", counted(steps as u64, "step"))));
            }
            options.step = Some(step as usize - 1);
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

    /// The index among the session's GPUs of the one that `--gpu` and `--rank` name, if either is given.
    fn gpu_index(&self, session: &Session) -> Result<Option<usize>, Failure> {
        let gpus = session.gpus();
        let not_found = |complaint: String| {
            let present: Vec<_> = gpus.iter().map(|gpu| gpu.label.as_str()).collect();
            Failure::Usage(format!("{complaint} The input holds: {}.", present.join("; ")))
        };
        let index = match (self.gpu, self.rank) {
            (None, None) => return Ok(None),
            (None, Some(rank)) => session
                .gpu_of_rank(rank)
                .ok_or_else(|| not_found(format!("--rank {rank}: There is no trace of that rank.")))?,
            (Some(device), rank) => find_device(&gpus, device, rank).ok_or_else(|| {
                let searched = rank.map_or("the trace".to_owned(), |rank| format!("rank {rank}"));
                not_found(format!("--gpu {device}: That GPU has no activity in {searched}."))
            })?,
        };
        Ok(Some(index))
    }
}

/// The index of the GPU with this device number in `rank`, or else in the lowest rank that has such a GPU.
fn find_device(gpus: &[GpuChoice], device: u32, rank: Option<u32>) -> Option<usize> {
    let is_match = |gpu: &GpuChoice| gpu.device == device && (rank.is_none() || gpu.rank == rank);
    (0..gpus.len()).filter(|&index| is_match(&gpus[index])).min_by_key(|&index| gpus[index].rank)
}

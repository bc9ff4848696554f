//! The arguments of `ridgepoint analyze` that name a second input, and the check for a regression against it.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use clap::Args;

use super::choices::Choices;
use super::files::{self, InputFile};
use super::{Failure, output};
use crate::compare::{EXPORT_HEAD_BYTES, SavedPrediction, is_export};
use crate::model::Workload;
use crate::report::{Comparison, PredictionOutcome, Report};
use crate::session::ComparisonTarget;
use crate::text::{fixed, precise_percentage};

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Second trace")]
pub struct Arguments {
    /// Compare with this trace, the target. Repeat it to add graph captures or other ranks
    #[arg(long, value_name = "FILE", group = "other")]
    against: Vec<PathBuf>,
    /// Check the prediction of this earlier trace, or of its JSON report
    #[arg(long, value_name = "FILE", group = "other")]
    since: Vec<PathBuf>,
    /// As --device, for the trace of --against or --since
    #[arg(long, value_name = "ID|FILE", requires = "other")]
    against_device: Option<PathBuf>,
    /// As --gpu, for that trace
    #[arg(long, value_name = "N", requires = "other")]
    against_gpu: Option<u32>,
    /// As --rank, for that trace
    #[arg(long, value_name = "N", requires = "other")]
    against_rank: Option<u32>,
    /// As --step, for that trace
    #[arg(long, value_name = "N", requires = "other", value_parser = clap::value_parser!(u32).range(1..))]
    against_step: Option<u32>,
    /// Exit with status 3 if FILE is more than this much slower than the other trace
    #[arg(long, value_name = "PERCENT", requires = "other", value_parser = parse_percent)]
    fail_on_regression: Option<f64>,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    match text.trim_end_matches('%').parse::<f64>() {
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(number),
        _ => Err("expected a number from 0 up, such as 5"),
    }
}

impl Arguments {
    /// The paths of the second input. There are none without one.
    pub fn paths(&self) -> &[PathBuf] {
        if self.against.is_empty() { &self.since } else { &self.against }
    }

    /// Reads the second input, if there is one. `output_path` is refused if it is one of that input's files. An
    /// earlier trace with no config of its own is given `workload`.
    pub fn open(&self, output_path: Option<&Path>, workload: Workload) -> Result<Option<ComparisonTarget>, Failure> {
        if self.paths().is_empty() {
            return Ok(None);
        }
        let files = files::list(self.paths())?;
        output::refuse_overwriting(output_path, files.iter().map(|file| &file.path).chain(&self.against_device))?;
        let choices = Choices {
            prefix: "--against-",
            device: self.against_device.as_deref(),
            gpu: self.against_gpu,
            rank: self.against_rank,
            step: self.against_step,
        };
        if let [file] = &files[..]
            && let Some(export) = open_if_export(file)
        {
            choices.refuse_for_export()?;
            let earlier = SavedPrediction::read(&file.name, export).map_err(Failure::Input)?;
            return Ok(Some(ComparisonTarget::Earlier(Box::new(earlier))));
        }
        let (mut session, options) = choices.open(&files, Workload::default())?;
        if self.since.is_empty() {
            return Ok(Some(ComparisonTarget::of(session, options)));
        }
        let options = session.options_as_second(&options, workload);
        let earlier = SavedPrediction::of(&session.report(&options));
        Ok(Some(ComparisonTarget::Earlier(Box::new(earlier))))
    }

    /// Applies `--fail-on-regression`. Traces that cannot be judged fail too, with the status of unusable input.
    pub fn check_regression(&self, report: &Report) -> Result<(), Failure> {
        let Some(limit) = self.fail_on_regression else { return Ok(()) };
        let ComparedTimes { time_ms, baseline_ms, is_noise } = ComparedTimes::of(report)?;
        if is_noise || time_ms <= baseline_ms * (1.0 + limit / 100.0) {
            return Ok(());
        }
        let slower = precise_percentage(100.0 * (time_ms - baseline_ms) / baseline_ms);
        let (time, baseline) = (fixed(time_ms, 3), fixed(baseline_ms, 3));
        Err(Failure::Regression(format!(
            "Regression: {time} ms against {baseline} ms is {slower} slower, and the limit is {limit}%."
        )))
    }
}

/// The time of the analysed trace, and that of the second input.
struct ComparedTimes {
    time_ms: f64,
    baseline_ms: f64,
    /// Whether the difference is within the variation between steps.
    is_noise: bool,
}

impl ComparedTimes {
    fn of(report: &Report) -> Result<Self, Failure> {
        let cannot_judge = |why: &str| Failure::Input(format!("--fail-on-regression cannot judge these traces. {why}"));
        match (&report.comparison, &report.prediction_check) {
            (Some(comparison), _) if comparison.related => {
                if let [Some(new), Some(old)] = comparison.traces.each_ref().map(|trace| trace.recorded_on.as_ref())
                    && new != old
                {
                    return Err(cannot_judge(&format!("One was recorded on {new} and the other on {old}.")));
                }
                let [time_ms, baseline_ms] = comparison.total.time_ms;
                Ok(Self { time_ms, baseline_ms, is_noise: comparison.total.noise })
            }
            (None, Some(check)) if check.outcome == Some(PredictionOutcome::OutOfScope) => {
                Err(cannot_judge(&check.reason))
            }
            (None, Some(check)) => {
                let [baseline_ms, time_ms] = check.step.time_ms;
                Ok(Self { time_ms, baseline_ms, is_noise: check.step.noise })
            }
            (Some(Comparison { unlike_steps: Some(why), .. }), _) => Err(cannot_judge(why)),
            _ => Err(cannot_judge("They do not look like the same workload.")),
        }
    }
}

/// Opens the file if it is a JSON export. A pipe is not looked into, since that would use up its start.
fn open_if_export(input: &InputFile) -> Option<impl Read + use<>> {
    if input.is_pipe() {
        return None;
    }
    let mut file = File::open(&input.path).ok()?;
    let mut head = Vec::new();
    file.by_ref().take(EXPORT_HEAD_BYTES).read_to_end(&mut head).ok()?;
    if is_export(&head) { Some(Cursor::new(head).chain(file)) } else { None }
}

//! `ridgepoint experiment` and `ridgepoint calibration`, which write Python scripts to run on a GPU.

use std::path::PathBuf;

use clap::Args;

use super::input::InputArguments;
use super::{Failure, output};
use crate::findings::ExperimentKind;
use crate::fixes::experiments::Experiment;
use crate::report::{Prediction, Report};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// A finding such as compute-p1, fusion-p2 or system-p1 [default: the next lever]
    #[arg(long, value_name = "TIER-pN")]
    finding: Option<String>,
    /// A fix such as graphs or compile, instead of a finding
    #[arg(long, value_name = "ID", conflicts_with = "finding")]
    fix: Option<String>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (mut session, options) = arguments.input.open(arguments.output.as_deref())?;
    let report = session.report(&options);
    let prediction = match &arguments.fix {
        Some(id) => find_fix(&report, id)?,
        None => find_prediction(&report, arguments.finding.as_deref())?,
    };
    let script = session.experiment(prediction).map_err(|error| Failure::Input(error.to_string()))?;
    output::write(arguments.output.as_deref(), script.text.as_bytes())
}

pub fn calibration(output: Option<PathBuf>) -> Result<(), Failure> {
    let script =
        Experiment::new(ExperimentKind::Calibration).script().map_err(|refusal| Failure::Input(refusal.to_string()))?;
    output::write(output.as_deref(), script.text.as_bytes())
}

fn find_fix(report: &Report, id: &str) -> Result<usize, Failure> {
    report.prediction_of(id).ok_or_else(|| {
        let priced: Vec<&str> =
            report.fixes.iter().filter(|fix| fix.pricing.is_some()).map(|fix| fix.id.as_str()).collect();
        match priced.is_empty() {
            true => Failure::Input("No fix is priced for this trace.".to_owned()),
            false => Failure::Usage(format!("--fix {id}: Choose one of {}.", priced.join(", "))),
        }
    })
}

/// The index of the prediction for the finding named `wanted`, or else for the next lever.
fn find_prediction(report: &Report, wanted: Option<&str>) -> Result<usize, Failure> {
    let key = |prediction: &Prediction| prediction.finding.map(|finding| finding.key());
    let is_wanted = |prediction: &Prediction| match wanted {
        Some(wanted) => key(prediction).is_some_and(|key| key.eq_ignore_ascii_case(wanted)),
        None => prediction.lost_because.is_none(),
    };
    if let Some(index) = report.predictions.iter().position(is_wanted) {
        return Ok(index);
    }
    let known: Vec<String> = report.predictions.iter().filter_map(key).collect();
    if known.is_empty() {
        return Err(Failure::Input("No finding of this trace has an experiment.".to_owned()));
    }
    let known = known.join(", ");
    Err(Failure::Usage(match wanted {
        Some(wanted) => format!("--finding {wanted}: Choose one of {known}."),
        None => format!("There is no next lever. Give --finding, one of {known}."),
    }))
}

//! `ridgepoint analyze`, which writes a report.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::input::InputArguments;
use super::{Failure, against, output};
use crate::render;
use crate::session::Options;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    comparison: against::Arguments,
    /// Replace the names of files, hosts and modules with numbered stand-ins
    #[arg(long)]
    remove_names: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value_t = Format::Markdown)]
    format: Format,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Markdown,
    Json,
    /// At most 300 words, for a pull request or a chat
    Brief,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (mut session, options) = arguments.input.open(arguments.output.as_deref())?;
    let options = Options { remove_names: arguments.remove_names, ..options };
    let mut target = arguments.comparison.open(arguments.output.as_deref(), session.workload(&options))?;
    let report =
        session.report_against(&options, target.as_mut()).map_err(|error| Failure::Input(error.to_string()))?;
    let text = match arguments.format {
        Format::Markdown => render::markdown(&report),
        Format::Json => render::json(&report),
        Format::Brief => render::brief(&report),
    };
    output::write(arguments.output.as_deref(), text.as_bytes())?;
    arguments.comparison.check_regression(&report)
}

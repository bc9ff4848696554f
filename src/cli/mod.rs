//! The `ridgepoint` command.

mod against;
mod analyze;
mod choices;
mod devices;
mod experiment;
mod files;
mod input;
mod load;
mod open;
mod output;
mod pool;
mod progress;
mod server;
mod workload;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::session::example;

const INPUT_FORMATS: &str = "\
Input is recognised by its content, and may be packed with gzip, zstd, zip or tar:
  PyTorch         the profiler's JSON, with any graph capture traces, or a Perfetto trace
  Nsight Systems  .nsys-rep or .qdrep, its SQLite export, or the CSV of a GPU trace or kernel summary
  Nsight Compute  .ncu-rep, or its CSV
  rocprofv3       JSON, CSV, a rocpd database or a Perfetto trace; counters also from rocprof-compute
  JAX and XLA     .xplane.pb or .trace.json, from TensorFlow too
  strix           the JSON of a simulation
  Ridgepoint      a JSON export, or the result of an experiment";

const EXIT_STATUS: &str =
    "Exit status: 0 with a report, 1 for input that cannot be analysed, 2 for a wrong call, 3 for a regression.";

/// Turns a GPU profiler trace into a roofline report.
#[derive(Parser)]
#[command(name = "ridgepoint", version, after_help = format!("{INPUT_FORMATS}\n\n{EXIT_STATUS}"))]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Analyse a profile, and write its report as Markdown, HTML, JSON or a brief
    #[command(after_help = INPUT_FORMATS)]
    Analyze(Box<analyze::Arguments>),
    /// Serve the page on this machine, with these files open in it
    #[command(after_help = INPUT_FORMATS)]
    Open(open::Arguments),
    /// Write the Python script that tests a finding on a GPU
    #[command(after_help = INPUT_FORMATS)]
    Experiment(Box<experiment::Arguments>),
    /// Write the Python script that measures a GPU's peaks into a device file
    Calibration {
        /// Write to this file instead of standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// List the built-in devices and their peaks
    Devices,
    /// Write a synthetic trace to try the analysis on
    Example {
        /// Profiler steps to generate, about 0.5 MB each
        #[arg(long, value_name = "N", default_value_t = example::DEFAULT_STEPS)]
        #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        steps: u32,
        /// Write to this file instead of standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

/// Why the command did not succeed, with the message for the user.
enum Failure {
    /// The input cannot be analysed, or the output cannot be written.
    Input(String),
    /// The call is wrong.
    Usage(String),
    /// The report shows a regression above the limit.
    Regression(String),
}

/// Runs the command with the arguments of this process. `site` is the built page as a gzipped tar archive, if this
/// build has it.
pub fn run(site: Option<&[u8]>) -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Analyze(arguments) => analyze::run(&arguments),
        Command::Open(arguments) => open::run(&arguments, site),
        Command::Experiment(arguments) => experiment::run(&arguments),
        Command::Calibration { output } => experiment::calibration(output),
        Command::Devices => output::write(None, devices::table().as_bytes()),
        Command::Example { steps, output } => output::write(output.as_deref(), example::trace(steps)),
    };
    let (status, message) = match result {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Input(message)) => (1, message),
        Err(Failure::Usage(message)) => (2, message),
        Err(Failure::Regression(message)) => (3, message),
    };
    output::say("error", &message);
    ExitCode::from(status)
}

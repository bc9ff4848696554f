//! The `ridgepoint` command.

mod against;
mod analyze;
mod devices;
mod experiment;
mod files;
mod input;
mod load;
mod output;
mod pool;
mod workload;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::session::example;

/// Turns a GPU profiler trace into a roofline report.
#[derive(Parser)]
#[command(name = "ridgepoint", version)]
#[command(
    after_help = "Exit status: 0 with a report, 1 for input that cannot be analysed, 2 for a wrong call, 3 for a regression."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Analyse a PyTorch profiler trace
    Analyze(analyze::Arguments),
    /// Write the Python script that tests a finding on a GPU
    Experiment(experiment::Arguments),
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

/// Runs the command with the arguments of this process.
pub fn run() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Analyze(arguments) => analyze::run(&arguments),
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
    // With standard error closed too, the status is all that can be said.
    let _ = writeln!(io::stderr(), "error: {}", output::for_terminal(&message));
    ExitCode::from(status)
}

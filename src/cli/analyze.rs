//! `ridgepoint analyze`, which writes a report.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::input::InputArguments;
use super::{Failure, against, devices, output};
use crate::render;
use crate::report::{Filter, FilterKind};
use crate::session::{Options, Session};
use crate::text::shortened;

const LISTED_FILTERS: usize = 20;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    comparison: against::Arguments,
    /// Narrow the roofline and the tables to one of the program's own ranges, or to a phase such as backward or decode
    #[arg(long, value_name = "NAME", conflicts_with = "other")]
    range: Option<String>,
    /// Also replay a steady step on this built-in device or device file
    #[arg(long, value_name = "ID|FILE")]
    project: Option<PathBuf>,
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
    let project = arguments.project.as_deref().map(|other| devices::choose("--project", other)).transpose()?;
    output::refuse_overwriting(arguments.output.as_deref(), arguments.project.iter())?;
    let (mut session, options) = arguments.input.open(arguments.output.as_deref())?;
    if (project.is_some() || arguments.range.is_some()) && !session.has_timeline() {
        return Err(Failure::Usage("--range and --project need a trace with a timeline.".into()));
    }
    let filter = arguments.range.as_deref().map(|name| find_filter(&mut session, &options, name)).transpose()?;
    let options = Options { remove_names: arguments.remove_names, filter, project, ..options };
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

/// The range or else the phase that `--range` names.
fn find_filter(session: &mut Session, options: &Options, name: &str) -> Result<Filter, Failure> {
    let report = session.report(options);
    let mut listed = report.filters();
    listed.sort_by_key(|filter| (filter.name != name, filter.kind == FilterKind::Phase));
    if let Some(filter) = listed.into_iter().find(|filter| filter.name.eq_ignore_ascii_case(name)) {
        return Ok(filter);
    }
    // The report lists only the longest ranges of the steady steps.
    let unlisted = Some(Filter { kind: FilterKind::Range, name: name.to_owned() });
    session.report(&Options { filter: unlisted, ..options.clone() }).scope.filter.ok_or_else(|| {
        let names: Vec<String> = report.filters().iter().take(LISTED_FILTERS).map(|it| shortened(&it.name)).collect();
        let choice = if names.is_empty() { String::new() } else { format!(" Choose from: {}.", names.join("; ")) };
        Failure::Usage(format!("--range {name}: No phase or range of that name launches GPU work.{choice}"))
    })
}

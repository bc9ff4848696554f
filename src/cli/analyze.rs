//! `ridgepoint analyze`, which writes a report.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::files::is_standard_stream;
use super::input::InputArguments;
use super::{Failure, against, devices, output};
use crate::render;
use crate::report::{Filter, FilterKind, Report};
use crate::session::{Options, Session};
use crate::text::shortened;

const LISTED_FILTERS: usize = 20;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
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
    /// Write to this file instead of standard output, which is also `-`
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    comparison: against::Arguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// The whole report, to read or to paste
    Markdown,
    /// The report as one page, which needs no script or network
    Html,
    /// Every figure, to process or to reopen
    Json,
    /// At most 300 words, for a pull request or a chat
    Brief,
    /// All four in one JSON object. It is for the Python module of the same release, and is not an interface
    #[value(hide = true)]
    Python,
}

impl Format {
    fn name(self) -> &'static str {
        match self {
            Self::Markdown => "markdown",
            Self::Html => "html",
            Self::Json => "json",
            Self::Brief => "brief",
            Self::Python => "python",
        }
    }

    fn render(self, report: &Report) -> String {
        match self {
            Self::Markdown => render::markdown(report),
            Self::Html => render::html(report),
            Self::Json => render::json(report),
            Self::Brief => render::brief(report),
            Self::Python => {
                let all = [Self::Markdown, Self::Html, Self::Json, Self::Brief].into_iter();
                all.map(|format| (format.name(), format.render(report))).collect::<serde_json::Value>().to_string()
            }
        }
    }

    /// The format that a file's suffix stands for, if that is another one than this.
    fn other_by_suffix(self, path: &Path) -> Option<Self> {
        match (path.extension()?.to_ascii_lowercase().to_str()?, self) {
            ("md" | "markdown", Self::Markdown | Self::Brief) | ("html" | "htm", Self::Html) | ("json", Self::Json) => {
                None
            }
            ("md" | "markdown", _) => Some(Self::Markdown),
            ("html" | "htm", _) => Some(Self::Html),
            ("json", _) => Some(Self::Json),
            _ => None,
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let is_piped = |paths: &[PathBuf]| paths.iter().any(|path| is_standard_stream(path));
    if is_piped(&arguments.input.files) && is_piped(arguments.comparison.paths()) {
        return Err(Failure::Usage("Only one of the two traces can come from standard input.".into()));
    }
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
    output::write(arguments.output.as_deref(), arguments.format.render(&report).as_bytes())?;
    if let Some(path) = &arguments.output
        && let Some(meant) = arguments.format.other_by_suffix(path)
    {
        let (path, written, meant) = (path.display(), arguments.format.name(), meant.name());
        output::say("warning", &format!("{path} was written as {written}. For {meant}, give --format {meant}."));
    }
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

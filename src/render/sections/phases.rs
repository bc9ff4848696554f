//! Where a step goes, by phase and by the program's own ranges.

use super::{Chapter, Content, Position, Section};
use crate::render::blocks::{Block, Cell, Custom, Link, Table};
use crate::report::{Filter, FilterKind, PhaseTimes, Report};
use crate::text::{capitalised, duration_ms, listed};

pub const SECTION: Section = Section {
    id: "phases",
    title: "Phases",
    chapter: Some(Chapter { heading: "Phases", position: Position::Opening }),
    build,
};

const MARKDOWN_RANGES: usize = 15;
const OF_PHASES: &str = "A phase has the work that it launches, and the GPU's wait before that work, such as a wait for \
    data. Collectives and copies count where no kernel hides them. The host's time runs beside the GPU's.";
const OF_RANGES: &str = "A range has the work that it launches, and the time for which the GPU waits while it is open. \
    Ranges may nest, so they need not add up to the step. A `#` stands for any number.";

/// A phase or range, with its name for a chart or a table.
#[derive(Clone)]
pub struct Row {
    pub label: String,
    pub times: PhaseTimes,
    /// What choosing it narrows the report to. It is `None` where there is no trace to narrow.
    pub filter: Option<Filter>,
}

fn build(report: &Report) -> Option<Content> {
    let [phases, ranges] = [FilterKind::Phase, FilterKind::Range].map(|kind| rows(report, kind));
    if phases.is_empty() && ranges.is_empty() {
        return None;
    }
    let mut blocks = Vec::new();
    if !phases.is_empty() {
        blocks.extend([
            Block::Custom(Custom::PhaseBars(FilterKind::Phase)),
            table("Phases", "Phase", phases),
            Block::Note(OF_PHASES.into()),
        ]);
    }
    if !ranges.is_empty() {
        blocks.extend([
            Block::heading("The program's own ranges"),
            Block::Custom(Custom::PhaseBars(FilterKind::Range)),
            table("Ranges", "Range", ranges),
            Block::Note(OF_RANGES.into()),
        ]);
    }
    let note = if report.serving.is_empty() { "In a steady step" } else { "In the mean step of each" };
    Some(Content::new(blocks).with_note(note))
}

/// The rows of one kind. A comparison has the phases of both traces, each next to its counterpart.
pub fn rows(report: &Report, kind: FilterKind) -> Vec<Row> {
    let Some(comparison) = &report.comparison else {
        let filters = report.filters();
        let row = |times: &PhaseTimes| Row {
            label: if kind == FilterKind::Phase { capitalised(&times.name) } else { times.name.clone() },
            times: times.clone(),
            filter: Some(Filter { kind, name: times.name.clone() }).filter(|filter| filters.contains(filter)),
        };
        return if kind == FilterKind::Phase { &report.phases } else { &report.ranges }.iter().map(row).collect();
    };
    let mut rows: Vec<Row> = Vec::new();
    for (side, trace) in comparison.traces.iter().enumerate().filter(|_| kind == FilterKind::Phase) {
        for times in &trace.phases {
            let place = rows.iter().position(|row| row.times.name == times.name).map_or(rows.len(), |first| first + 1);
            let label = format!("{}, Trace {}", capitalised(&times.name), side + 1);
            rows.insert(place, Row { label, times: times.clone(), filter: None });
        }
    }
    rows
}

fn table(caption: &'static str, heading: &'static str, rows: Vec<Row>) -> Block {
    let name = |row: &Row| Cell { link: row.filter.clone().map(Link::Filter), ..Cell::text(&row.label) };
    Table::of(caption, rows)
        .text(heading, name)
        .number("Steps", |row| Cell::count(row.times.steps as u64))
        .number("Total (ms)", |row| Cell::millis(row.times.total_ms()))
        .number("Kernels", |row| Cell::millis(row.times.kernel_ms))
        .number("Communication", |row| Cell::millis(row.times.communication_ms))
        .number("Copies", |row| Cell::millis(row.times.copy_ms))
        .number("Idle", |row| Cell::millis(row.times.idle_ms))
        .number("Host", |row| row.times.host_ms.map(Cell::millis))
        .markdown_rows(MARKDOWN_RANGES)
        .block()
}

/// The time of each phase in one sentence, or nothing if there are fewer than two.
pub fn in_words(phases: &[PhaseTimes]) -> String {
    let parts: Vec<String> =
        phases.iter().map(|phase| format!("{} {}", phase.name, duration_ms(phase.total_ms()))).collect();
    if parts.len() > 1 { format!("{}.", capitalised(&listed(&parts))) } else { String::new() }
}

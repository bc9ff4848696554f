//! How Trace 2 differs from Trace 1, part by part and operation by operation.

use super::{Chapter, Content, Position, Section};
use crate::render::blocks::{Block, Cell, Medium, Number, Table, TableBuilder, Trend, Value};
use crate::report::{Change, Comparison, OperationChange, Report};
use crate::text::{as_given, percentage, short, short_kernel, whole_code};

pub const SECTION: Section = Section {
    id: "differences",
    title: "Differences",
    chapter: Some(Chapter { heading: "Differences", position: Position::Opening }),
    build,
};

const MARKDOWN_MATCHED_ROWS: usize = 25;
const MARKDOWN_UNMATCHED_ROWS: usize = 10;

fn build(report: &Report) -> Option<Content> {
    let comparison = report.comparison.as_ref()?;
    let [first, second] = comparison.traces.each_ref().map(|trace| whole_code(&trace.file));
    let introduction = format!(
        "Trace 1 is {first} and Trace 2 is {second}. A difference is Trace 2 − Trace 1{}. It is noise when it lies \
         inside the spread across steps or calls.",
        for_each_step(comparison)
    );
    Some(Content::new(vec![
        Block::Note(introduction),
        operations("Differences by operation", comparison.operations.clone()).block().page_only(),
        // The page draws the parts in its summary, and can sort one long table.
        Block::Only(Medium::Markdown, parts_and_leading_operations(comparison)),
    ]))
}

fn parts_and_leading_operations(comparison: &Comparison) -> Vec<Block> {
    let parts = Table::of("Differences by part", comparison.breakdown.clone())
        .text("Part", |part| Cell::text(&part.label))
        .number("Trace 1 (ms)", |part| Cell::millis(part.change.time_ms[0]))
        .number("Trace 2 (ms)", |part| Cell::millis(part.change.time_ms[1]))
        .number("Difference (ms)", |part| difference(&part.change))
        .text("Reading", |part| Cell::text(reading(&part.change)));
    let mut blocks = vec![parts.block()];
    let (mut matched, unmatched): (Vec<_>, Vec<_>) =
        comparison.operations.iter().cloned().partition(|row| row.basis.is_some());
    matched.retain(|row| row.change.difference_ms != 0.0);
    for (heading, rows, max_rows) in [
        ("Largest Differences in Matched Work", matched, MARKDOWN_MATCHED_ROWS),
        ("Unmatched Work", unmatched, MARKDOWN_UNMATCHED_ROWS),
    ] {
        if !rows.is_empty() {
            blocks.extend([Block::heading(heading), operations(heading, rows).markdown_rows(max_rows).block()]);
        }
    }
    blocks
}

/// The table of operations with their time in each trace.
pub fn operations(caption: &'static str, rows: Vec<OperationChange>) -> TableBuilder<OperationChange> {
    let matched_by = |row: &OperationChange| match row.basis {
        Some(basis) => Cell::text(basis.label()),
        None => Cell::default().with_badge(Some("Unmatched")),
    };
    Table::of(caption, rows)
        .text("Operation", identity)
        .text("Args", |row| Value::Lines(row.args.clone()))
        .only_in(Medium::Markdown)
        .number("Count (T1/T2)", |row| Cell::text(row.count.map(as_given).join(" / ")))
        .only_in(Medium::Markdown)
        .number("Trace 1 (ms)", |row| time_of_calls(row.change.time_ms[0], row.count[0]))
        .number("Trace 2 (ms)", |row| time_of_calls(row.change.time_ms[1], row.count[1]))
        .number("Difference (ms)", |row| Cell::from(difference(&row.change)).with_aside(reading(&row.change)))
        .text("Reading", |row| Cell::text(reading(&row.change)))
        .only_in(Medium::Markdown)
        .text("Matched by", matched_by)
        .sortable()
}

fn identity(row: &OperationChange) -> Cell {
    let counterpart = row.counterpart.as_ref().map(|other| {
        let kernel = whole_code(&short_kernel(&other.kernel));
        // A row that no op owns is named after its kernel.
        if other.name == row.name || other.name.contains(&other.kernel) {
            format!("In Trace 2: {kernel}")
        } else {
            format!("In Trace 2: {}, {kernel}", whole_code(&other.name))
        }
    });
    let operation = Value::Operation { name: row.name.clone(), category: row.category.clone(), args: row.args.clone() };
    Cell::from(operation).with_aside(counterpart)
}

/// `calls` is a mean where steps are compared, so it need not be whole.
fn time_of_calls(time_ms: f64, calls: f64) -> Option<Cell> {
    let noun = if calls == 1.0 { "call" } else { "calls" };
    (calls > 0.0).then(|| Cell::millis(time_ms).with_aside(format!("{} {noun}", short(calls))))
}

/// The difference in milliseconds.
pub fn difference(change: &Change) -> Number {
    Number { trend: Some(trend(change)), ..Number::new(change.difference_ms, 3) }
}

pub fn trend(change: &Change) -> Trend {
    match change.difference_ms {
        _ if change.noise || change.difference_ms == 0.0 => Trend::Level,
        _ if change.difference_percent.is_none() && change.time_ms[0] > 0.0 => Trend::Level,
        ..0.0 => Trend::Down,
        _ => Trend::Up,
    }
}

/// What a change means, said of Trace 2: `12% faster`, `noise`.
pub fn reading(change: &Change) -> String {
    match change.difference_percent {
        _ if change.difference_ms == 0.0 => "the same".to_owned(),
        _ if change.time_ms[1] == 0.0 => "only in Trace 1".to_owned(),
        _ if change.time_ms[0] == 0.0 => "only in Trace 2".to_owned(),
        None => "not comparable".to_owned(),
        _ if change.noise => "noise".to_owned(),
        Some(percent) => format!("{} {}", percentage(percent.abs()), if percent < 0.0 { "faster" } else { "slower" }),
    }
}

/// The end of a sentence about times, where those are of one step.
pub fn for_each_step(comparison: &Comparison) -> &'static str {
    if comparison.per_step { ", for one mean step" } else { "" }
}

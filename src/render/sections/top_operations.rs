//! Kernel time by category, ranked by the time that could be recovered.

use super::{Content, Section, differences, findings};
use crate::charts::palette::Themed;
use crate::render::blocks::{Block, Cell, Custom, Medium, Table, Value};
use crate::report::{Change, Report, TopOperation};
use crate::text::amount;

pub const SECTION: Section =
    Section { id: "top-operations", title: "Top Operations", chapter: Some(findings::COMPUTE_CHAPTER), build };

const INTRODUCTION: &str = "Categories are ranked by the time that faster kernels could recover; those listed for \
    their size alone come last. Ops counts distinct signatures. The findings follow, each with an impact_score: the \
    percentage of total time that a fix could recover.";

fn build(report: &Report) -> Option<Content> {
    let blocks = vec![
        Block::Only(Medium::Markdown, vec![Block::heading(SECTION.title), Block::paragraph(INTRODUCTION)]),
        Block::Custom(Custom::TopOperations),
    ];
    let content = Content::new(blocks).with_note("Kernel time by category, with the largest possible gain first");
    Some(content.on_page_if(report.timeline_ms.is_some() || !report.top_operations.is_empty()))
}

struct RankedCategory {
    rank: u64,
    top: TopOperation,
    /// Against Trace 2, if there is one.
    change: Option<Change>,
}

impl RankedCategory {
    /// The change, if Trace 2 has this category too.
    fn shared_change(&self) -> Option<Change> {
        self.change.filter(|change| change.time_ms[1] > 0.0)
    }
}

pub fn on_page(report: &Report) -> Block {
    if report.top_operations.is_empty() {
        Block::Note("No category of operations is ranked for this trace.".into())
    } else {
        Block::Table(table(report))
    }
}

/// The table. TraceLens fixes the headings and order of the Markdown's columns.
pub fn table(report: &Report) -> Table {
    let mut rows = Vec::new();
    for (index, top) in report.top_operations.iter().enumerate() {
        let change = report.comparison.as_ref().and_then(|comparison| comparison.top_operations.get(index).copied());
        rows.push(RankedCategory { rank: index as u64 + 1, top: top.clone(), change });
    }
    let is_comparison = report.comparison.is_some();
    let mut table = Table::of(SECTION.title, rows)
        .number("Rank", |row| Cell::count(row.rank))
        .text("Category", |row| Cell::category(&row.top.category));
    table = if is_comparison {
        table
            .number("Trace 1 Time (ms)", |row| row.change.map(|change| Cell::millis(change.time_ms[0])))
            .number("Trace 2 Time (ms)", |row| row.shared_change().map(|change| Cell::millis(change.time_ms[1])))
    } else {
        table.number("Time (ms)", |row| Cell::millis(row.top.time_ms))
    };
    table = table
        .text("% of Compute Time", |row| Value::Meter {
            percent: row.top.percent_of_compute,
            colour: Themed::category(&row.top.category),
        })
        .number("Ops", |row| Cell::count(row.top.signatures));
    if is_comparison {
        table = table.number("Difference (ms)", |row| {
            row.shared_change().map(|change| Cell::from(differences::difference(&change)))
        });
    }
    let gain = |row: &RankedCategory| {
        row.top.impact.map(|impact| Cell::text(format!("{} – {}", amount(impact.low, 1), amount(impact.high, 1))))
    };
    table.number("Gain (% of total)", gain).only_in(Medium::Page).build()
}

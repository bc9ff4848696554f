//! The collectives of one rank. With several ranks, their own section has them.

use super::{Content, Section, ranks};
use crate::math::percent;
use crate::render::blocks::{Block, Cell, Table};
use crate::report::Report;
use crate::text::{bytes, precise_percentage, short};

pub const SECTION: Section =
    Section { id: "collectives", title: "Collectives", chapter: ranks::SECTION.chapter, build };

const MARKDOWN_ROWS: usize = 25;

fn build(report: &Report) -> Option<Content> {
    if report.ranks.is_some() || report.collectives.is_empty() {
        return None;
    }
    let link = report.device.peaks.as_ref().and_then(|device| device.link_gb_s);
    let table = Table::of("Collectives of this rank", report.collectives.clone())
        .text("Collective", |row| Cell::text(&row.kind))
        .number("Size", |row| row.bytes.map(|size| Cell::text(bytes(size as f64))))
        .number("Ranks", |row| row.group_size.map(Cell::count))
        .number("Calls a step", |row| Cell::text(short(row.count_per_step)))
        .number("Time (ms)", |row| Cell::millis(row.time_ms))
        .number("Exposed (ms)", |row| Cell::millis(row.exposed_ms))
        .number("Bus (GB/s)", |row| row.bus_gb_s.map(|rate| Cell::number(rate, 1)))
        .number("Of the link", move |row| Some(Cell::text(precise_percentage(percent(row.bus_gb_s?, link?)))))
        .markdown_rows(MARKDOWN_ROWS);
    let note = format!(
        "Times are for one steady step, and include any waiting for other ranks, so the bandwidths are lower bounds.{}",
        link.map(|link| format!(" This GPU's links carry {} GB/s in each direction.", short(link))).unwrap_or_default()
    );
    Some(Content::new(vec![table.block(), Block::Note(note)]).with_note("Of this rank"))
}

//! The one change to make next, and the two to make after it. The page shows them inside the summary.

use super::{Chapter, Content, Frame, Position, Section, fixes};
use crate::render::blocks::{Block, Cell, Custom, Fact, Table};
use crate::report::{FollowUp, NextLever, Report};
use crate::text::{duration_ms, factor, speedup_range};

pub const SECTION: Section = Section {
    id: "lever",
    title: "Next lever",
    chapter: Some(Chapter { heading: "Next Lever", position: Position::Opening }),
    build,
};

fn build(report: &Report) -> Option<Content> {
    report.next_lever.as_ref()?;
    let mut blocks = vec![Block::Custom(Custom::Lever)];
    if let Some(fix) = report.lever_fix() {
        blocks.push(Block::Facts(fixes::place_and_odds(fix)));
        blocks.extend(fix.code.clone().map(Block::Code));
    }
    if !report.follow_ups.is_empty() {
        blocks.push(Block::paragraph("After that, each of these is priced with the changes before it already made:"));
        blocks.push(follow_ups(&report.follow_ups));
    }
    Some(Content::new(blocks).with_frame(Frame::Hidden))
}

/// The lines that lead up to the lever: what was analysed, and what limits it.
pub fn diagnosis(lever: &NextLever) -> Vec<Fact> {
    vec![
        Fact::sentence("Scope", &lever.scope),
        Fact::sentence("Bound", &lever.bound),
        Fact::sentence("Evidence", &lever.evidence),
    ]
}

/// The lines that follow the lever: what it should gain, and what would prove that wrong.
pub fn expectation(lever: &NextLever) -> Vec<Fact> {
    vec![Fact::sentence("Gain", &lever.gain), Fact::sentence("Would change our mind", &lever.falsifier)]
}

/// A phrase such as `a further 1.30× (1.20× to 1.40×)`.
pub fn further_gain(next: &FollowUp) -> String {
    let of_what = if next.is_throughput { " the throughput" } else { "" };
    format!("a further {}{of_what} ({})", factor(next.speedup), speedup_range(next.low, next.high))
}

fn follow_ups(rows: &[FollowUp]) -> Block {
    Table::of("After the lever", rows.to_vec())
        .text("Then", |row| Cell::sentence(&row.title))
        .text("Gain", |row| Cell::text(further_gain(row)))
        .number("Step", |row| Cell::text(duration_ms(row.after_ms)))
        .text("Limit after it", |row| Cell::text(&row.next_limit))
        .block()
}

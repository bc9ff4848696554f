//! The parts of the Markdown whose form is fixed, because tools that are written for TraceLens parse them.

mod card;
pub(super) mod compute;
mod fusion;
mod summary;
mod system;

use super::blocks;
use super::document::{Document, table_head, table_row};
use crate::render::blocks::{Custom, Fact};
use crate::render::sections::{lever, top_operations};
use crate::report::{Report, Tier};

pub fn write(document: &mut Document, report: &Report, part: Custom) {
    match part {
        Custom::Summary => summary::write(document, report),
        Custom::Lever => write_lever(document, report),
        Custom::TopOperations => write_top_operations(document, report),
        Custom::Findings(Tier::Compute) => compute::write_cards(document, report),
        Custom::Findings(Tier::Fusion) => fusion::write_cards(document, report),
        Custom::Findings(Tier::System) => system::write_cards(document, report),
        Custom::Evidence => {
            compute::write_evidence(document, report);
            fusion::write_evidence(document, report);
            system::write_evidence(document, report);
        }
        Custom::Fixes
        | Custom::MinorFindings
        | Custom::Roofline
        | Custom::Workload
        | Custom::ChosenLaunch
        | Custom::WhatIf
        | Custom::PhaseBars(_)
        | Custom::LayerStrip(_)
        | Custom::StepCharts
        | Custom::ProjectionBars
        | Custom::ProjectionChoice => {}
    }
}

/// The six lines of the lever, a paragraph each.
fn write_lever(document: &mut Document, report: &Report) {
    let Some(next) = &report.next_lever else { return };
    for line in [lever::diagnosis(next), vec![Fact::sentence("Lever", &next.lever)], lever::expectation(next)].concat()
    {
        document.block(blocks::fact(&line));
    }
}

/// The table, with markers round it and after each row.
fn write_top_operations(document: &mut Document, report: &Report) {
    let table = top_operations::table(report);
    let mut lines = vec!["<!-- impact-begin kind=top_ops -->".to_owned(), table_head(&blocks::headings(&table))];
    for (top, cells) in report.top_operations.iter().zip(blocks::rows(&table)) {
        let card::Scores { low, high, .. } = card::Scores::of(top.impact);
        lines.push(format!("{} <!-- top-ops-row low={low} high={high} -->", table_row(cells)));
    }
    lines.push("<!-- impact-end -->".to_owned());
    document.block(lines.join("\n"));
}

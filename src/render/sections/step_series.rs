//! Step time across the trace, and the steps that stand out.

use super::{Chapter, Content, Position, Section};
use crate::render::blocks::{Block, Cell, Custom, Link, Table};
use crate::report::{Report, StepPoint};
use crate::text::{counted, duration_ms, factor};

pub const SECTION: Section = Section {
    id: "steps",
    title: "Steps over time",
    chapter: Some(Chapter { heading: "Steps over Time", position: Position::BeforeAppendix }),
    build,
};

const LISTED_OUTLIERS: usize = 5;

fn build(report: &Report) -> Option<Content> {
    let series = report.step_series.as_ref()?;
    let verdict = match series.outliers {
        0 => "No step is much slower than those like it.".to_owned(),
        1 => "One step is much slower than those like it.".to_owned(),
        count => format!("{} are much slower than those like them.", counted(count as u64, "step")),
    };
    let account = format!("The median steady step takes {}. {verdict}", duration_ms(series.median_ms));
    let mut blocks = vec![Block::paragraph(account), Block::Custom(Custom::StepCharts)];
    let mut outliers: Vec<StepPoint> =
        series.points.iter().filter(|step| step.outlier_factor.is_some()).cloned().collect();
    outliers.sort_by(|a, b| b.time_ms.total_cmp(&a.time_ms));
    outliers.truncate(LISTED_OUTLIERS);
    if !outliers.is_empty() {
        let table = Table::of("The slowest steps that stand out", outliers)
            .text("Slowest steps", |step| Cell::text(&step.label).with_link(Link::Stretch(step.times())))
            .number("Starts at (ms)", |step| Cell::millis(step.start_ms))
            .number("Time (ms)", |step| Cell::millis(step.time_ms))
            .number("Over the median", |step| step.outlier_factor.map(factor).map(Cell::text))
            .text("Left out as", |step| step.left_out.clone().map(Cell::text));
        blocks.push(table.block());
    }
    Some(Content::new(blocks).with_note(counted(report.steps.count() as u64, "step")).with_count(series.outliers))
}

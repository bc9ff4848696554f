//! The step on another GPU.

use super::{Chapter, Content, Position, Section};
use crate::render::blocks::{Block, Cell, Custom, Marker, Table};
use crate::report::{DeviceKind, Projection, Report, Segment};
use crate::text::{duration_ms, factor};

pub const SECTION: Section = Section {
    id: "projection",
    title: "Another GPU",
    chapter: Some(Chapter { heading: "Another GPU", position: Position::Opening }),
    build,
};

/// A speed-up or slow-down below this factor is no change.
const MIN_CHANGE: f64 = 1.03;

fn build(report: &Report) -> Option<Content> {
    let can_project = report.scorecard.is_some()
        && report.device.peaks.is_some()
        && report.scope.device_kind == DeviceKind::Gpu
        && !report.is_reopened();
    let mut blocks: Vec<Block> =
        can_project.then(|| Block::Custom(Custom::ProjectionChoice).page_only()).into_iter().collect();
    if let Some(projection) = &report.projection {
        blocks.extend([
            Block::paragraph(in_words(projection)),
            Block::Custom(Custom::ProjectionBars),
            Block::Folded { label: "Show as a table".into(), key: "projection", blocks: vec![table(projection)] },
            Block::list(Marker::Info, &projection.assumptions),
        ]);
    }
    (!blocks.is_empty()).then(|| Content::new(blocks).with_note("A steady step, replayed"))
}

pub fn in_words(projection: &Projection) -> String {
    let [before, after, low, high] =
        [projection.before_ms, projection.step_ms, projection.low_ms, projection.high_ms].map(duration_ms);
    let change = match projection.before_ms / projection.step_ms {
        speedup if speedup >= MIN_CHANGE => format!("{} as fast", factor(speedup)),
        speedup if 1.0 / speedup >= MIN_CHANGE => format!("{} as long", factor(1.0 / speedup)),
        _ => "no gain".to_owned(),
    };
    let range = if low == high { String::new() } else { format!(" ({low} to {high})") };
    format!(
        "On the {} with the same host, the {before} step should take {after}{range}, which is {change}. The limit is then {}.",
        projection.device, projection.limit
    )
}

fn table(projection: &Projection) -> Block {
    let mut labels: Vec<String> = Vec::new();
    for segment in projection.before.iter().chain(&projection.after) {
        if !labels.contains(&segment.label) {
            labels.push(segment.label.clone());
        }
    }
    let time_in = |segments: Vec<Segment>| {
        move |label: &String| Cell::millis(segments.iter().find(|it| it.label == *label).map_or(0.0, |it| it.time_ms))
    };
    Table::of("The step on each GPU", labels)
        .text("Part", |label| Cell::text(label))
        .number("This GPU (ms)", time_in(projection.before.clone()))
        .number("The other (ms)", time_in(projection.after.clone()))
        .block()
}

//! An earlier lever's predicted gain beside the measured one.

use super::{Chapter, Content, Position, Section};
use crate::render::blocks::{Block, Cell, Fact};
use crate::report::{PredictionCheck, PredictionOutcome, Report};
use crate::text::{factor, whole_code};

pub const SECTION: Section = Section {
    id: "prediction",
    title: "Prediction check",
    chapter: Some(Chapter { heading: "Prediction Check", position: Position::Opening }),
    build,
};

/// The outcome as a sentence.
pub fn outcome(check: &PredictionCheck) -> &'static str {
    match check.outcome {
        Some(PredictionOutcome::Supported) => "Supported.",
        Some(PredictionOutcome::NotSupported) => "Not supported.",
        Some(PredictionOutcome::WithinNoise) => "Within noise.",
        Some(PredictionOutcome::OutOfScope) => "Out of scope.",
        None => "Nothing was predicted.",
    }
}

fn build(report: &Report) -> Option<Content> {
    let check = report.prediction_check.as_ref()?;
    let outcome = outcome(check);
    let premise = format!(
        "This takes {} to have been recorded after the change that {} called for.",
        whole_code(&check.later_file),
        whole_code(&check.earlier_file)
    );
    let facts = vec![
        Fact::sentence("Outcome", format!("{outcome} {}", check.reason)),
        Fact::new("Change", check.lever.as_ref().map(Cell::sentence)),
        Fact::new("Predicted", check.predicted_speedup.map(factor).map(Cell::text)),
        Fact::new("Measured", check.measured_speedup.map(factor).map(Cell::text)),
        Fact::new("New bound", check.new_bound.as_ref().map(Cell::sentence)),
        Fact::new("New lever", check.new_lever.as_ref().map(Cell::sentence)),
    ];
    Some(Content::new(vec![Block::paragraph(premise), Block::Facts(facts)]))
}

//! The evidence behind the findings. The Markdown gathers it in one chapter, and the page folds it into each card.
//!
//! TraceLens fixes the headings and order of the Markdown's columns here.

use super::findings::{Placement, placed};
use super::{Chapter, Content, Frame, Position, Section};
use crate::render::blocks::{Block, Cell, Custom, Fact, Marker, Medium, Table, TableBuilder, Value};
use crate::report::{FusedKernel, FusionEvidence, Handoff, Report, SystemEvidence, Tier};
use crate::text::{bytes, counted, milliseconds, truncated, whole_code};

pub const SECTION: Section = Section {
    id: "evidence",
    title: "Findings",
    chapter: Some(Chapter { heading: "Detailed Analysis", position: Position::Evidence }),
    build,
};

const FUSED_NAME_CHARS: usize = 60;

fn build(report: &Report) -> Option<Content> {
    let content = Content::new(vec![Block::Custom(Custom::Evidence)]).with_frame(Frame::Between);
    Some(content.on_page_if(!placed(report, &Tier::ALL, Placement::InTier).is_empty()))
}

/// The kernels of one instance of a fusion, and what fusing them takes and saves.
pub fn fusion(evidence: &FusionEvidence) -> Vec<Block> {
    let modelled = |kernel: &FusedKernel| Cell::text(if kernel.modelled { "Yes" } else { "No" });
    let table = fused_kernels("Kernels to fuse", &evidence.kernels).text("Perf model", modelled);
    // Cut to their first characters, PyTorch's own kernels all look alike. The page has a column for their ops.
    let owner = |kernel: &FusedKernel| whole_code(&truncated(&kernel.operation, FUSED_NAME_CHARS, "..."));
    let owners: Vec<String> = evidence.kernels.iter().map(owner).collect();
    vec![
        table.block(),
        Block::paragraph(format!("Row by row, the kernels belong to {}.", owners.join(", "))).markdown_only(),
        Block::list(Marker::Plain, evidence.handoffs.iter().map(handoff)),
        Block::Facts(feasibility(evidence)),
    ]
}

/// The table of the kernels that do one instance's work, in either trace.
pub fn fused_kernels(caption: &'static str, kernels: &[FusedKernel]) -> TableBuilder<FusedKernel> {
    Table::of(caption, kernels.to_vec())
        .text("Operation", |kernel| Cell::name(&kernel.operation))
        .only_in(Medium::Page)
        .text("Kernel", |kernel| Value::Symbol { name: kernel.name.clone(), max_chars: FUSED_NAME_CHARS })
        .text("Type", |kernel| Cell::text(&kernel.kind))
        .number("Duration (us)", |kernel| Cell::number(kernel.duration_us, 1))
}

fn handoff(handoff: &Handoff) -> String {
    let (producer, consumer) = (whole_code(&handoff.producer), whole_code(&handoff.consumer));
    format!("{producer} hands {} ({}) to {consumer}.", handoff.tensor, bytes(handoff.bytes))
}

/// What a fusion saves, and what the fused kernel needs.
fn feasibility(evidence: &FusionEvidence) -> Vec<Fact> {
    let mut saving = format!("up to {} of {}", milliseconds(evidence.saving_ms), milliseconds(evidence.time_ms));
    if evidence.bytes_saved > 0.0 {
        saving += &format!(", and {} of memory traffic,", bytes(evidence.bytes_saved));
    }
    let mut facts = vec![Fact::text("Saving", format!("{saving} over {}.", counted(evidence.instances, "instance")))];
    for (label, need) in [("Synchronisation", &evidence.synchronisation), ("Resources", &evidence.resources)] {
        if !need.is_empty() {
            facts.push(Fact::sentence(label, need));
        }
    }
    facts
}

/// The metrics that a system rule looked at.
pub fn system(evidence: &SystemEvidence) -> Block {
    Table::of("Metrics of this finding", evidence.metrics.clone())
        .text("Metric", |metric| Cell::sentence(&metric.name))
        .text("Value", |metric| Cell::sentence(&metric.value))
        .text("Flagged", |metric| Value::Flagged(metric.flagged))
        .block()
}

//! `analysis.md`. Other tools parse it, so headings, labels, icons and markers are exact; see `docs/report.md`.
//!
//! `blocks` writes any section. `fixed_forms` writes the parts whose form is TraceLens's.

mod blocks;
mod brief;
mod document;
mod escape;
mod fixed_forms;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

pub use brief::brief;
use document::Document;

use super::blocks::{Block, Medium};
use super::sections::{Chapter, Position, SECTIONS};
use crate::report::Report;

/// The whole report.
pub fn markdown(report: &Report) -> String {
    let mut document = Document::default();
    document.block(format!("# {}", escape::text(&title(report))));
    for chapter in outline() {
        let Some(text) = write_chapter(report, chapter) else { continue };
        if chapter.position > Position::Opening {
            document.rule();
        }
        document.block(text.trim_end());
    }
    document.finish()
}

/// The `##` chapter that holds the section with this id, as it stands in the whole report. It is empty if there is
/// none.
pub fn chapter(report: &Report, section_id: &str) -> String {
    let chapter = SECTIONS.iter().find(|section| section.id == section_id).and_then(|section| section.chapter);
    chapter.and_then(|chapter| write_chapter(report, chapter)).unwrap_or_default()
}

fn title(report: &Report) -> String {
    let model = report.model.name.as_deref().unwrap_or("Workload");
    match report.comparison.as_ref().map(|comparison| &comparison.traces) {
        Some([first, second]) => format!("{model} - Comparative Analysis: {} vs {}", first.platform, second.platform),
        None => format!("{model} - {} Standalone Analysis", report.platform()),
    }
}

/// Every chapter once, in order.
fn outline() -> Vec<Chapter> {
    let mut chapters = Vec::new();
    for chapter in SECTIONS.iter().filter_map(|section| section.chapter) {
        if !chapters.contains(&chapter) {
            chapters.push(chapter);
        }
    }
    chapters.sort_by_key(|chapter| chapter.position);
    chapters
}

/// `None` if the report has nothing for any section of the chapter.
fn write_chapter(report: &Report, chapter: Chapter) -> Option<String> {
    let sections = SECTIONS.iter().filter(|section| section.chapter == Some(chapter));
    let contents: Vec<_> = sections.filter_map(|section| (section.build)(report)).collect();
    let is_page_only = |block: &Block| matches!(block, Block::Only(Medium::Page, _));
    if contents.iter().all(|content| content.blocks.iter().all(is_page_only)) {
        return None;
    }
    let mut document = Document::default();
    document.block(format!("## {}", chapter.heading));
    for content in &contents {
        blocks::write(&mut document, report, &content.blocks);
    }
    Some(document.finish())
}

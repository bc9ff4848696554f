//! The sections of a report, each described once for the page and the Markdown.

pub mod bottleneck;
mod checks;
mod collectives;
pub mod differences;
pub mod evidence;
pub mod findings;
pub mod fixes;
mod kernel_advice;
pub mod kernels;
mod layer;
pub mod lever;
pub mod phases;
pub mod prediction_check;
pub mod projection;
mod ranks;
mod roofline;
mod scope;
pub mod scorecard;
mod serving;
mod step_series;
pub mod summary;
pub mod top_operations;
mod warnings;
pub mod what_if;

use super::blocks::Block;
use crate::report::Report;

/// Every section, in the order of the page.
pub const SECTIONS: &[Section] = &[
    summary::SECTION,
    scorecard::SECTION,
    warnings::SECTION,
    lever::SECTION,
    prediction_check::SECTION,
    differences::SECTION,
    fixes::SECTION,
    phases::SECTION,
    layer::SECTION,
    step_series::SECTION,
    ranks::SECTION,
    collectives::SECTION,
    roofline::SECTION,
    bottleneck::SECTION,
    top_operations::SECTION,
    serving::SECTION,
    evidence::SECTION,
    findings::COMPUTE,
    findings::FUSION,
    findings::SYSTEM,
    findings::MINOR,
    kernels::SECTION,
    what_if::SECTION,
    projection::SECTION,
    checks::SECTION,
    scope::SECTION,
];

/// One section: its name, its place in the Markdown, and how to fill it.
pub struct Section {
    /// Its anchor on the page. Links hold it, so it never changes.
    pub id: &'static str,
    /// Its heading on the page, and its entry in the list of contents.
    pub title: &'static str,
    /// The chapter of the Markdown that holds it. `None` if only the page does.
    pub chapter: Option<Chapter>,
    /// Fills it from a report, or gives `None` if the report has nothing for it.
    pub build: fn(&Report) -> Option<Content>,
}

/// A `##` heading of the Markdown. Several sections may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chapter {
    pub heading: &'static str,
    pub position: Position,
}

/// Where a chapter stands in the Markdown. Those at one position follow the order of [`SECTIONS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    Opening,
    Findings,
    Evidence,
    AfterEvidence,
    BeforeAppendix,
    Appendix,
}

/// What a section holds for one report.
pub struct Content {
    pub blocks: Vec<Block>,
    /// A few words beside the title on the page.
    pub note: Option<String>,
    /// How many items the list of contents gives for it. Zero gives none.
    pub count: usize,
    pub frame: Frame,
}

/// How the page frames a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame {
    /// A panel with the title, the note and a button that copies the chapter.
    Panel,
    /// Its blocks draw a panel of their own.
    OwnPanel,
    /// A line between two panels, which the list of contents leaves out.
    Between,
    /// The page leaves the section out.
    Hidden,
}

impl Content {
    pub fn new(blocks: Vec<Block>) -> Self {
        Self { blocks, note: None, count: 0, frame: Frame::Panel }
    }

    pub fn with_note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    pub fn with_count(self, count: usize) -> Self {
        Self { count, ..self }
    }

    pub fn with_frame(self, frame: Frame) -> Self {
        Self { frame, ..self }
    }

    /// For a chapter that the Markdown must always have, though the page need not show it empty.
    pub fn on_page_if(self, is_shown: bool) -> Self {
        if is_shown { self } else { self.with_frame(Frame::Hidden) }
    }
}

/// One sentence for each distinct remark, after all the subjects that it is about: `a, b: remark`.
pub fn grouped_by_remark<'a>(remarks: impl IntoIterator<Item = (String, &'a str)>) -> Vec<String> {
    let mut groups: Vec<(Vec<String>, &str)> = Vec::new();
    for (subject, remark) in remarks {
        match groups.iter_mut().find(|(_, known)| *known == remark) {
            Some((subjects, _)) if subjects.contains(&subject) => {}
            Some((subjects, _)) => subjects.push(subject),
            None => groups.push((vec![subject], remark)),
        }
    }
    groups.into_iter().map(|(subjects, remark)| format!("{}: {remark}", subjects.join(", "))).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_remark_is_made_once() {
        let remarks =
            [("a", "x"), ("b", "y"), ("c", "x"), ("a", "x")].map(|(subject, remark)| (subject.to_owned(), remark));
        assert_eq!(grouped_by_remark(remarks), ["a, c: x", "b: y"]);
    }

    #[test]
    fn ids_are_distinct_and_include_those_that_released_links_hold() {
        let ids: BTreeSet<&str> = SECTIONS.iter().map(|section| section.id).collect();
        assert_eq!(ids.len(), SECTIONS.len());
        let released = "summary warnings ranks prediction differences roofline bottleneck top-operations serving \
                        compute fusion system kernels what-if checks scope";
        assert!(released.split(' ').all(|id| ids.contains(id)));
    }
}

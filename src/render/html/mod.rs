//! `analysis.html`: the page's report as one file, with no script and no request. Maud escapes every text.
//!
//! It has the page's markup and style sheets. The page takes the parts that have no controls from here.

mod blocks;
mod cards;
pub mod comparison;
mod pictures;
mod style;
pub mod summary;
#[cfg(test)]
mod tests;
mod widgets;

pub use blocks::{cell_bar, shares};
use maud::{DOCTYPE, Markup, PreEscaped, html};
pub use pictures::roofline_legend;

use super::abridged;
use super::blocks::Badge;
use super::sections::{Content, Frame, SECTIONS, Section, what_if};
use crate::report::Report;
use crate::text::counted;

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

/// The whole report.
pub fn html(report: &Report) -> String {
    let report = &abridged(report);
    let mut sections = Vec::new();
    for section in SECTIONS.iter().filter(|section| section.id != what_if::SECTION.id) {
        sections.extend((section.build)(report).map(|content| (section, content)));
    }
    // The page has the list of GPUs there, even if none is chosen.
    sections.retain(|(_, content)| content.frame != Frame::Hidden && !blocks::are_only_controls(&content.blocks));
    let file = report.scope.files.first().map_or("", String::as_str);
    let document = html! {
        (DOCTYPE)
        html lang="en-GB" data-theme="light" data-saved {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (file) " · Ridgepoint" }
                style { (PreEscaped(style::style())) }
            }
            body { main { .result {
                nav.contents aria-label="Report" { @for (section, content) in &sections { (contents_entry(section, content)) } }
                .report {
                    header.heading { h1 { (file) } (widgets::badges(&heading_badges(report))) }
                    .sections { @for (section, content) in &sections { (panel(report, section, content)) } }
                }
            } } }
        }
    };
    document.into_string() + "\n"
}

/// What follows the name of the trace.
pub fn heading_badges(report: &Report) -> Vec<Badge> {
    let more = report.scope.files.len().saturating_sub(1) as u64;
    let more = (more > 0).then(|| Badge::neutral(format!("+ {}", counted(more, "file"))));
    more.into_iter().chain(report.scope.synthetic.then(|| Badge::caution("Synthetic trace"))).collect()
}

fn contents_entry(section: &Section, content: &Content) -> Markup {
    html! {
        @if content.frame != Frame::Between {
            a href={ "#" (section.id) } { (section.title) @if content.count > 0 { " " span { (content.count) } } }
        }
    }
}

fn panel(report: &Report, section: &Section, content: &Content) -> Markup {
    let body = blocks::write(report, &content.blocks);
    if content.frame != Frame::Panel {
        return body;
    }
    html! {
        section.panel id=(section.id) {
            header { h2 { (section.title) } @if let Some(note) = &content.note { p.note { (note) } } }
            (body)
        }
    }
}

//! The roofline chart, or why there is none.

use super::{Content, Section};
use crate::render::blocks::{Block, Custom};
use crate::report::{NoticeCode, Report};
use crate::text::precise_percentage;

pub const SECTION: Section = Section { id: "roofline", title: "Roofline", chapter: None, build };

fn build(report: &Report) -> Option<Content> {
    let workload = Block::Custom(Custom::Workload);
    let Some(roofline) = &report.roofline else {
        let is_asking = report.inference.as_ref().is_some_and(|inference| inference.request.is_some());
        let blocks = if is_asking { vec![workload] } else { vec![workload, why_empty(report)] };
        return report.timeline_ms.is_some().then(|| Content::new(blocks));
    };
    let plotted = format!("{} of operation time is plotted.", precise_percentage(roofline.plotted_percent));
    let inferred = roofline.points.iter().filter(|&&row| report.operations[row].inferred.is_some()).count();
    let basis = match inferred {
        0 => "modelled",
        _ if inferred == roofline.points.len() => "inferred",
        _ => "modelled or inferred",
    };
    let mut note = if roofline.points.is_empty() {
        "Times, FLOPs and bytes are measured.".to_owned()
    } else if roofline.measured.is_empty() {
        format!("{plotted} Times are measured; FLOPs and bytes are {basis}.")
    } else {
        format!("{plotted} FLOPs and bytes are {basis} for the dots, and measured for the squares.")
    };
    if report.comparison.is_some() {
        note += " Dots and roofs are Trace 1's; an arrow leads to the same work in Trace 2.";
    }
    Some(Content::new(vec![workload, Block::Custom(Custom::Roofline)]).with_note(note))
}

fn why_empty(report: &Report) -> Block {
    let mut text = "Nothing can be plotted: no operation in this trace has both FLOPs and bytes.".to_owned();
    if let Some(notice) = report.notices.iter().find(|notice| notice.code == NoticeCode::NoShapes) {
        text = format!("{text} {}", notice.message);
    }
    Block::Note(text)
}

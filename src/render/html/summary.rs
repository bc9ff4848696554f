//! The first panel of a report.

use maud::{Markup, html};

use super::widgets::{prose, swatch};
use super::{cards, comparison};
use crate::charts::palette::Themed;
use crate::render::sections::scorecard::scores;
use crate::render::sections::summary::SECTION;
use crate::report::{Report, Segment, SegmentKind};
use crate::text::{UNKNOWN, duration_ms, milliseconds, precise_percentage, shortened};

/// A thinner segment would be hidden by the line that parts it from the one before.
pub const PARTED_PERCENT: f64 = 0.8;

pub fn panel(report: &Report) -> Markup {
    html! {
        section.panel id=(SECTION.id) {
            (scorecard(report).unwrap_or_default())
            header { h2.unseen { (SECTION.title) } p.verdict { (prose(&report.verdict)) } }
            @if let Some(account) = overhead(report) { p.note.overhead { (prose(account)) } }
            @if let Some(summary) = digest(report) { p.digest { (prose(summary)) } }
            @if let Some(compared) = &report.comparison {
                (comparison::figures(compared)) (comparison::chart(compared)) (cards::lever(report))
            } @else {
                (cards::lever(report)) (breakdown(report))
            }
        }
    }
}

/// The large figures at the top. A comparison has a section for those of both traces.
pub fn scorecard(report: &Report) -> Option<Markup> {
    let mut scores = scores(report.scorecard.as_ref().filter(|_| report.comparison.is_none())?);
    // The MFU and the MBU are often unknown for one reason.
    if let [.., mfu, mbu] = &mut scores[..]
        && mfu.definition == mbu.definition
    {
        mfu.label = "MFU and MBU";
        scores.pop();
    }
    Some(html! {
        dl.figures.scorecard aria-label="Scorecard" { @for score in scores {
            @if let Some(value) = &score.value {
                div title=(score.definition) { dt { (score.label) } dd { (value) small { (score.remark) } } }
            } @else {
                .unknown { dt { (score.label) } dd { (UNKNOWN) small { (prose(&score.definition)) } } }
            }
        } }
    })
}

/// The profiler's own cost, where it bears on the verdict.
pub fn overhead(report: &Report) -> Option<&str> {
    let overhead = report.profiler_overhead.as_ref()?;
    (overhead.is_host_bound && report.comparison.is_none()).then_some(&overhead.account)
}

/// The summary gives the advice in words, so it is left out where the lever's box does that better.
pub fn digest(report: &Report) -> Option<&str> {
    let has_advice_box = report.comparison.is_none() && (report.lever_fix().is_some() || report.open_fix().is_some());
    (!has_advice_box).then_some(&report.summary)
}

/// The caption of the stacked bar.
pub fn extent(report: &Report) -> String {
    match (&report.scope.filter, report.timeline_ms) {
        (_, None) => "All kernel time".to_owned(),
        (None, Some(time)) => format!("All {} that are analysed", duration_ms(time.total)),
        (Some(filter), Some(time)) => format!("The {} of {}", duration_ms(time.total), shortened(&filter.name)),
    }
}

fn breakdown(report: &Report) -> Markup {
    let segments: Vec<&Segment> = report.breakdown.iter().filter(|segment| segment.time_ms > 0.0).collect();
    let colour = |segment: &Segment| Themed::segment(segment.kind, &segment.label);
    html! {
        @if !segments.is_empty() { .saveable {
            p.extent { (extent(report)) }
            .stacked-bar aria-hidden="true" { @for segment in &segments {
                span.tint.idle[segment.kind == SegmentKind::Idle].parted[segment.percent >= PARTED_PERCENT]
                    style=(format!("{};flex-grow:{:.4}", colour(segment).style(), segment.percent)) title=(segment.label) {}
            } }
            ul.legend aria-label="Total time by kind of work" { @for segment in &segments { li {
                (swatch(colour(segment), &segment.label)) " " b { (precise_percentage(segment.percent)) } " "
                span.muted { (milliseconds(segment.time_ms)) }
            } } }
        } }
    }
}

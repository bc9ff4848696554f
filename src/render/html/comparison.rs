//! The summary's figures and charts when there is a second trace.

use maud::{Markup, html};

use super::widgets::swatch;
use crate::charts::palette::Themed;
use crate::charts::waterfall::{self, Span};
use crate::render::sections::differences::{difference, reading, trend};
use crate::report::{Comparison, SegmentKind};
use crate::text::{milliseconds, or_unknown, precise_percentage};

/// The large figures under the verdict.
pub fn figures(comparison: &Comparison) -> Markup {
    let total = comparison.total;
    let each_step = if comparison.per_step { ", a step" } else { "" };
    let reading = match comparison.unlike_steps {
        _ if comparison.related => reading(&total),
        Some(_) => "cannot be told".to_owned(),
        None => "different workloads".to_owned(),
    };
    let bases: Vec<_> = comparison.matched_by.iter().take(2).map(|share| share.basis.label()).collect();
    html! {
        dl.figures {
            @for (side, trace) in comparison.traces.iter().enumerate() { div {
                dt { "Trace " (side + 1) (each_step) }
                dd {
                    (milliseconds(total.time_ms[side]))
                    small { (trace.platform) ", " (precise_percentage(trace.timeline_percent.idle)) " idle" }
                }
            } }
            div {
                dt { "Difference" }
                dd {
                    (difference(&total).for_people()) " ms"
                    small { (reading) "; spread " (or_unknown(total.spread_ms.map(milliseconds))) }
                }
            }
            div {
                dt { "Kernel time matched" }
                dd {
                    (precise_percentage(comparison.matched_percent))
                    small { @if bases.is_empty() { "nothing" } @else { "by " (bases.join(", ")) } }
                }
            }
        }
    }
}

/// Both totals as stacked bars on one scale, and the waterfall that names their colours.
pub fn chart(comparison: &Comparison) -> Markup {
    let totals = comparison.total.time_ms;
    let longest = totals[0].max(totals[1]).max(f64::MIN_POSITIVE);
    html! {
        .paired-bars aria-hidden="true" { @for (side, total) in totals.into_iter().enumerate() {
            span { "Trace " (side + 1) }
            .stacked-bar style=(format!("width:{:.2}%", 100.0 * total / longest)) {
                @for part in comparison.breakdown.iter().filter(|part| part.change.time_ms[side] > 0.0) {
                    @let (colour, time) = (Themed::segment(part.kind, &part.label), part.change.time_ms[side]);
                    span.tint.idle[part.kind == SegmentKind::Idle] title={ (part.label) ": " (milliseconds(time)) }
                        style=(format!("{};flex-grow:{:.4}", colour.style(), 100.0 * time / total)) {}
                }
            }
            span.number { (milliseconds(total)) }
        } }
        (waterfall(comparison))
    }
}

/// From Trace 1's total to Trace 2's, a row for each part of the timeline.
fn waterfall(comparison: &Comparison) -> Markup {
    let mut parts: Vec<_> = comparison.breakdown.iter().collect();
    parts.sort_by(|a, b| a.change.difference_ms.total_cmp(&b.change.difference_ms));
    let totals = comparison.total.time_ms;
    let steps: Vec<f64> = parts.iter().map(|part| part.change.difference_ms).collect();
    let layout = waterfall::lay_out(totals[0], &steps);
    let total =
        |side: usize| row(html! { "Trace " (side + 1) }, layout.totals[side], "total", &milliseconds(totals[side]), "");
    html! {
        ol.waterfall aria-label="From Trace 1's total to Trace 2's, by kind of work" {
            (total(0))
            @for (part, &span) in parts.iter().zip(&layout.steps) {
                @let label = swatch(Themed::segment(part.kind, &part.label), &part.label);
                @let time = format!("{} ms", difference(&part.change).for_people());
                (row(label, span, trend(&part.change).class(), &time, &reading(&part.change)))
            }
            (total(1))
        }
    }
}

fn row(label: Markup, span: Span, class: &str, time: &str, reading: &str) -> Markup {
    html! {
        li class=(class) {
            span { (label) } " "
            span.track { span style=(format!("left:{:.2}%;width:{:.2}%", span.left, span.width)) {} }
            span.number { (time) } " "
            span.muted { (reading) }
        }
    }
}

//! The details of the dot under the pointer.

use leptos::prelude::*;

use crate::charts::roofline::Dot;
use crate::render::cards::operation::{shapes, short_name};
use crate::report::Operation;
use crate::text::{bandwidth, counted, flop_rate, milliseconds, precise_percentage, short};
use crate::ui::result::cells;
use crate::ui::widgets::{facts, plain, prose};

const WIDTH: f64 = 310.0;
const GAP: f64 = 10.0;

/// A ring round a dot, and its details.
pub fn tooltip(details: AnyView, dot: Dot, chart: (f64, f64)) -> AnyView {
    let ring = format!("left:{}px;top:{}px;width:{}px", dot.x, dot.y, 2.0 * dot.radius + 8.0);
    view! {
        <span class="ring" style=ring></span>
        <div class="tooltip" style=placement(dot, chart)>{details}</div>
    }
    .into_any()
}

pub fn details(op: &Operation) -> AnyView {
    view! {
        {cells::operation(&short_name(op), &op.category, shapes(op))}
        {figures(op)}
        {op.remark.as_ref().map(|remark| view! { <small>{prose(remark)}</small> })}
    }
    .into_any()
}

fn figures(op: &Operation) -> AnyView {
    let time = format!("{}, {} of total", milliseconds(op.kernel_time_ms), precise_percentage(op.percent_of_total));
    let rates =
        op.tflops.zip(op.bandwidth_gb_s).map(|(tflops, gb_s)| format!("{}, {}", flop_rate(tflops), bandwidth(gb_s)));
    let efficiency = op.efficiency_percent.zip(op.bound).map(|(efficiency, bound)| {
        format!("{}, {}", precise_percentage(efficiency), if op.anomaly { "not trusted" } else { bound.label() })
    });
    facts(vec![
        ("Time", Some(plain(time))),
        ("Count", Some(plain(counted(op.count, "call")))),
        ("Intensity", op.flops_per_byte.map(|intensity| plain(format!("{} FLOP/byte", short(intensity))))),
        ("Achieved", rates.map(plain)),
        ("Efficiency", efficiency.map(plain)),
        ("Roof", op.peak.map(|peak| plain(peak.name()))),
    ])
}

/// The style that places the tooltip from the dot towards the middle of the chart, which keeps it clear of the labels.
fn placement(dot: Dot, (width, height): (f64, f64)) -> String {
    let wide = WIDTH.min(width);
    let left = if dot.x < width / 2.0 { dot.x - dot.radius } else { dot.x + dot.radius - wide };
    let left = left.clamp(0.0, width - wide);
    let (edge, offset) = if dot.y < height / 2.0 { ("top", dot.y) } else { ("bottom", height - dot.y) };
    format!("width:{wide}px;left:{left}px;{edge}:{}px", offset + dot.radius + GAP)
}

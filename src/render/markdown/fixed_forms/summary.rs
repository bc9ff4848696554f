//! Executive Summary: one paragraph, five figures and the stacked bar.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::charts::bar;
use crate::render::markdown::document::Document;
use crate::render::markdown::escape;
use crate::report::{CategoryShare, Comparison, Report, Timeline};
use crate::text::{parsable, parsable_signed};

const TOTAL_TIME: &str = "Total Time";
const TOP_BOTTLENECK: &str = "Top Bottleneck Category";

/// A row that gives one part of the timeline as a percentage.
struct ShareRow {
    metric: &'static str,
    percent: fn(Timeline) -> f64,
}

const SHARE_ROWS: [ShareRow; 3] = [
    ShareRow { metric: "Compute %", percent: |split| split.computation },
    ShareRow { metric: "Idle %", percent: |split| split.idle },
    ShareRow { metric: "Exposed Communication %", percent: |split| split.exposed_communication },
];

pub fn write(document: &mut Document, report: &Report) {
    let origin = match (report.scope.synthetic, &report.comparison) {
        (false, _) => "",
        (true, None) => "This trace is synthetic: its times were not measured.",
        (true, Some(_)) => "At least one of the traces is synthetic: its times were not measured.",
    };
    document.block(escape::sentence(&format!("{} {} {origin}", report.verdict, report.summary)));
    match &report.comparison {
        Some(comparison) => write_compared_table(document, report, comparison),
        None => write_standalone_table(document, report),
    }
    let total_ms = match report.timeline_ms {
        Some(timeline) => timeline.total,
        None => report.breakdown.iter().map(|segment| segment.time_ms).sum(),
    };
    if let Some(png) = bar::png(&report.breakdown, total_ms, report.scope.device_kind).or_else(bar::without_times) {
        document.block(format!("![Performance Breakdown](data:image/png;base64,{})", BASE64_STANDARD.encode(png)));
    }
}

fn write_standalone_table(document: &mut Document, report: &Report) {
    let total = report.timeline_ms.map(|timeline| time(timeline.total));
    let mut rows = vec![vec![TOTAL_TIME.to_owned(), total.unwrap_or_default()]];
    for ShareRow { metric, percent } in SHARE_ROWS {
        rows.push(vec![metric.to_owned(), report.timeline_percent.map(percent).map(share).unwrap_or_default()]);
    }
    rows.push(vec![TOP_BOTTLENECK.to_owned(), category(&report.top_bottleneck)]);
    document.table(&["Metric", "Value"], rows);
}

fn write_compared_table(document: &mut Document, report: &Report, comparison: &Comparison) {
    let total = comparison.total;
    let mut difference = format!("{} ms", parsable_signed(total.difference_ms, 3));
    if let Some(percent) = total.difference_percent {
        difference += &format!(" ({}%)", parsable_signed(percent, 1));
    }
    let [first_time, second_time] = total.time_ms.map(time);
    let mut rows = vec![vec![TOTAL_TIME.to_owned(), first_time, second_time, difference]];
    for ShareRow { metric, percent } in SHARE_ROWS {
        let [first, second] = comparison.traces.each_ref().map(|trace| percent(trace.timeline_percent));
        let points =
            if comparison.related { format!("{}%", parsable_signed(second - first, 2)) } else { String::new() };
        rows.push(vec![metric.to_owned(), share(first), share(second), points]);
    }
    let (first_top, second_top) = (category(&report.top_bottleneck), category(&comparison.top_bottleneck));
    rows.push(vec![TOP_BOTTLENECK.to_owned(), first_top, second_top, String::new()]);
    let [first, second] = comparison.traces.each_ref().map(|trace| escape::text(&trace.platform));
    document.table(&["Metric", &format!("Trace 1 - ({first})"), &format!("Trace 2 - ({second})"), "Difference"], rows);
}

fn time(time_ms: f64) -> String {
    format!("{} ms", parsable(time_ms, 3))
}

fn share(percent: f64) -> String {
    format!("{}%", parsable(percent, 2))
}

/// Empty if there is no computation.
fn category(top: &Option<CategoryShare>) -> String {
    let Some(top) = top else { return String::new() };
    escape::text(&format!("{} ({}%)", top.category, parsable(top.percent_of_compute, 1)))
}

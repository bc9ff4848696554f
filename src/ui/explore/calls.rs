//! The row under a table's cursor: its whole name, how long its calls took, and where else it appears.

use leptos::prelude::*;

use super::links::{evidence_links, finding_link};
use super::{Navigator, link_button, live_answer};
use crate::explore::distribution::Distribution;
use crate::explore::focus::{Focus, Key};
use crate::explore::route::View;
use crate::explore::table::{Table, TableColumn, TableRow};
use crate::explore::{Answer, Query};
use crate::text::{counted, duration};
use crate::ui::share::saveable;
use crate::ui::widgets::{code, facts, plain};
use crate::ui::workspace::Workspace;

pub fn view(table: Table, chosen: Memo<Option<TableRow>>) -> AnyView {
    let times = live_answer(move || chosen.get().map(|row| Query::Distribution(row.focus)));
    let identity = move || {
        let row = chosen.get()?;
        let from = match table {
            Table::Operations => View::Operations,
            Table::Kernels => View::Kernels,
        };
        let name = code(row.cell(table, TableColumn::Name)?);
        let arguments = row.cell(table, TableColumn::Arguments).map(str::to_owned);
        Some(view! {
            <h3>{name}</h3>
            <small>{arguments}</small>
            <p class="evidence-links">
                {evidence_links(&row.focus, from)}{roofline_link(row.focus)}{finding_link(row.finding)}
            </p>
        })
    };
    let spread =
        move || if let Some(Answer::Distribution(times)) = times.get() { Some(histogram(&times)) } else { None };
    view! { <div class="details" role="region" aria-label="Chosen row" aria-live="polite">{identity}{spread}</div> }
        .into_any()
}

/// A link to the operation's point on the roofline, if it is plotted.
fn roofline_link(focus: Focus) -> Option<AnyView> {
    let navigator = Navigator::get();
    let is_plotted = Workspace::get().read(|report| {
        let mut points = report.roofline.iter().flat_map(|roofline| &roofline.points);
        points.any(|&row| Focus::Operation(Key::of_operation(&report.operations[row])) == focus)
    });
    let show = move || navigator.show_part_with("roofline".to_owned(), focus.clone());
    is_plotted.then(|| link_button("On the roofline", show))
}

fn histogram(times: &Distribution) -> AnyView {
    let time = |nanos: i64| Some(plain(duration(nanos as f64)));
    let figures = facts(vec![
        ("Shortest call", time(times.shortest)),
        ("Median", time(times.median)),
        ("95th percentile", time(times.percentile_95)),
        ("Longest call", time(times.longest)),
    ]);
    let tallest = times.bins.iter().copied().max().unwrap_or(1) as f64;
    let edge = |bin: usize| {
        duration(times.shortest as f64 + (times.longest - times.shortest) as f64 * bin as f64 / times.bins.len() as f64)
    };
    let bar = |(bin, &calls): (usize, &usize)| {
        let text = format!("{} to {}: {}", edge(bin), edge(bin + 1), counted(calls as u64, "call"));
        // One slow call among thousands is what this is for, so no bar is too short to see.
        let height = if calls == 0 { 0.0 } else { (100.0 * calls as f64 / tallest).max(4.0) };
        let style = format!("height:{height:.0}%");
        view! { <li style=style title=text.clone()><span class="unseen">{text.clone()}</span></li> }
    };
    let chart = (times.bins.len() > 1).then(|| {
        let histogram = view! {
            <ol class="histogram" aria-label="Calls by duration">
                {times.bins.iter().enumerate().map(bar).collect_view()}
            </ol>
            <p class="axis" aria-hidden="true"><span>{edge(0)}</span><span>{edge(times.bins.len())}</span></p>
        };
        view! { <div aria-live="off">{saveable("call times", histogram)}</div> }
    });
    view! { <div class="spread">{figures}{chart}</div> }.into_any()
}

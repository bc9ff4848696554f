//! The charts and controls of the sections on a whole step.

mod chart;
mod scorecard;

use chart::{Action, chart};
use leptos::prelude::*;
pub use scorecard::ScorecardFigures;

use super::shown_report;
use crate::charts::step::bars::{self, Bar};
use crate::charts::step::{layer, series};
use crate::hardware;
use crate::render::sections::phases;
use crate::report::FilterKind;
use crate::ui::device::catalogue_options;
use crate::ui::explore::Navigator;
use crate::ui::workspace::Workspace;

/// The table below the chart has the rest.
const MAX_BARS: usize = 10;

pub fn phase_bars(kind: FilterKind) -> AnyView {
    let mut rows = phases::rows(&shown_report(), kind);
    rows.truncate(MAX_BARS);
    let bars: Vec<Bar> = rows.iter().map(|row| Bar::of_phase(&row.label, &row.times)).collect();
    let navigator = Navigator::get();
    let narrow = rows
        .iter()
        .any(|row| row.filter.is_some())
        .then(|| Action::new("narrows the report to it", move |row| navigator.toggle_filter(rows[row].filter.clone())));
    chart(if kind == FilterKind::Phase { "phases" } else { "ranges" }, move |width| bars::draw(&bars, width), narrow)
}

pub fn layer_strip(index: usize) -> AnyView {
    let folded = shown_report().layers[index].clone();
    let name = if folded.is_backward { "backward layer" } else { "forward layer" };
    chart(name, move |width| layer::draw(&folded, width), None)
}

pub fn step_charts() -> AnyView {
    let Some(steps) = shown_report().step_series.clone() else { return ().into_any() };
    let navigator = Navigator::get();
    let times: Vec<_> = steps.points.iter().map(|step| step.times()).collect();
    let show = navigator
        .has_views
        .get_untracked()
        .then(|| Action::new("shows it on the timeline", move |step| navigator.show_stretch(times[step])));
    let against_tokens = steps.points.iter().any(|step| step.tokens.is_some()).then(|| {
        let steps = steps.clone();
        chart("step time against tokens", move |width| series::against_tokens(&steps, width), show.clone())
    });
    let over_time = chart("steps over time", move |width| series::over_time(&steps, width), show);
    view! { <div class="step-charts">{over_time}{against_tokens}</div> }.into_any()
}

pub fn projection_bars() -> AnyView {
    let report = shown_report();
    let Some(projection) = &report.projection else { return ().into_any() };
    let bars = [
        Bar::of_segments(report.platform(), &projection.before),
        Bar::of_segments(&projection.device, &projection.after),
    ];
    chart("projected step", move |width| bars::draw(&bars, width), None)
}

/// Outlives no report, so the choice is read from the options, and the new list takes the focus back.
pub fn projection_choice() -> AnyView {
    const ID: &str = "project";
    let workspace = Workspace::get();
    let chosen = workspace.options.read_untracked().project.as_ref().and_then(|device| device.id.clone());
    let choose = move |event| {
        let device = hardware::find(&event_target_value(&event)).cloned();
        workspace.choose_and_keep_focus(ID, |options| options.project = device);
    };
    view! {
        <div class="block field live">
            <label for=ID>"Replay the step on"</label>
            <select id=ID on:change=choose>
                <option value="">"No other GPU"</option>
                {catalogue_options(chosen.as_deref())}
            </select>
        </div>
    }
    .into_any()
}

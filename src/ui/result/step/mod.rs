//! The charts and controls of the sections on a whole step.

mod chart;

use chart::{Action, chart};
use leptos::prelude::*;

use super::shown_report;
use crate::hardware;
use crate::render::sections::phases;
use crate::render::step_charts;
use crate::report::FilterKind;
use crate::ui::device::catalogue_options;
use crate::ui::explore::Navigator;
use crate::ui::workspace::Workspace;

pub fn phase_bars(kind: FilterKind) -> AnyView {
    let (rows, navigator) = (phases::rows(&shown_report(), kind), Navigator::get());
    let bars = step_charts::phases(&rows, kind);
    let filters: Vec<_> = rows.into_iter().map(|row| row.filter).collect();
    let can_narrow: Vec<bool> = filters.iter().map(Option::is_some).collect();
    let narrow = Action::new("narrows the report to it", move |row| navigator.toggle_filter(filters[row].clone()));
    chart(bars, Some(narrow.only_for(can_narrow)))
}

pub fn layer_strip(index: usize) -> AnyView {
    chart(step_charts::layer(&shown_report(), index), None)
}

pub fn step_charts() -> AnyView {
    let (report, navigator) = (shown_report(), Navigator::get());
    let times: Vec<_> = report.step_series.iter().flat_map(|steps| &steps.points).map(|step| step.times()).collect();
    let show = navigator
        .has_views
        .get_untracked()
        .then(|| Action::new("shows it on the timeline", move |step| navigator.show_stretch(times[step])));
    let charts = step_charts::series(&report).into_iter().map(|described| chart(described, show.clone()));
    view! { <div class="step-charts">{charts.collect_view()}</div> }.into_any()
}

pub fn projection_bars() -> AnyView {
    step_charts::projection(&shown_report()).map(|described| chart(described, None)).into_any()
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

//! The roofline, its legend and its table.

pub mod canvas;
mod chart;
mod measured;
mod tooltip;

use chart::Chart;
use leptos::prelude::*;

use super::folds::Folds;
use super::operations::OperationTable;
use super::{blocks, shown_report};
use crate::render::cards::operation;
use crate::ui::share::saveable;
use crate::ui::widgets::{Disclosure, Icon};
use crate::ui::{browser, device};

#[component]
pub fn RooflineWithTable() -> AnyView {
    let report = shown_report();
    let Some(roofline) = report.roofline.clone() else { return ().into_any() };
    let request = report.device.peaks.is_none().then(ask_for_device);
    let (points, kernels) = (roofline.points.clone(), roofline.measured.clone());
    let tables = move || {
        let modelled = view! { <OperationTable caption="Plotted operations" rows=points.clone() linked=true /> };
        (
            (!points.is_empty()).then_some(modelled),
            (!kernels.is_empty()).then(|| blocks::table(&operation::measured(&kernels))),
        )
    };
    view! {
        {request}
        {saveable("roofline", view! { <Chart roofline=roofline /> })}
        <Disclosure label="Show as a table" open=Folds::get().open("roofline")>{tables()}</Disclosure>
    }
    .into_any()
}

fn ask_for_device() -> AnyView {
    view! {
        <p class="prompt">
            {Icon::Info.view()}
            <span>"There are no roofs or efficiencies, because the device is unknown."</span>
            <button class="link" on:click=|_| browser::go_to(device::SELECT_ID.into())>"Choose a device"</button>
        </p>
    }
    .into_any()
}

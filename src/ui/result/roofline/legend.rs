//! The key to the roofline's colours and marks.

use leptos::prelude::*;

use crate::report::{Report, Roofline};
use crate::ui::widgets::Tint;

pub fn legend(report: &Report, roofline: &Roofline, off_scale: Signal<bool>) -> AnyView {
    let mut categories = Vec::new();
    let modelled = roofline.points.iter().filter_map(|point| report.operations.get(*point)).map(|op| &op.category);
    for category in modelled.chain(roofline.measured.iter().map(|point| &point.category)) {
        if !categories.contains(&category) {
            categories.push(category);
        }
    }
    let has_inferred = roofline.points.iter().any(|&row| report.operations[row].inferred.is_some());
    let entry = |name: &String| view! { <li>{Tint::category(name).label(name)}</li> };
    view! {
        <ul class="legend" aria-label="Plotted categories">
            {categories.into_iter().map(entry).collect_view()}
            <li class="muted">"A dot's area follows its time"</li>
            {has_inferred.then(|| view! { <li class="muted">"○ Inferred, with no shapes recorded"</li> })}
            {(!roofline.measured.is_empty()).then(|| view! { <li class="muted">"■ Measured by counters"</li> })}
            <li class="muted" hidden=move || !off_scale.get()>"▼ Lies below the axis"</li>
        </ul>
    }
    .into_any()
}

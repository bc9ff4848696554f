//! The list of the phases and ranges that a report can be narrowed to.

use leptos::prelude::*;

use crate::report::{Filter, FilterKind};
use crate::text::{capitalised, shortened};
use crate::ui::explore::Navigator;
use crate::ui::workspace::Workspace;

#[component]
pub fn FilterSelect() -> AnyView {
    let (workspace, navigator) = (Workspace::get(), Navigator::get());
    let chosen = Memo::new(move |_| workspace.read(|report| report.scope.filter.clone()));
    let filters = Memo::new(move |_| {
        let mut filters = workspace.read(|report| report.filters());
        filters.extend(chosen.get().filter(|chosen| !filters.contains(chosen)));
        filters
    });
    let option = move |(index, filter): (usize, Filter)| {
        let label = match filter.kind {
            FilterKind::Phase => capitalised(&filter.name),
            FilterKind::Range => format!("Range: {}", shortened(&filter.name)),
        };
        view! { <option value=index prop:selected=move || chosen.read().as_ref() == Some(&filter)>{label}</option> }
    };
    let choose = move |event| {
        let filter =
            event_target_value(&event).parse().ok().and_then(|index: usize| filters.read().get(index).cloned());
        navigator.go(|route| route.filter = filter);
    };
    view! {
        <Show when=move || { filters.read().len() > 1 || chosen.read().is_some() }>
            <div class="field">
                <label for="filter">"Phase"</label>
                <select id="filter" on:change=choose>
                    <option value="" prop:selected=move || chosen.read().is_none()>"All"</option>
                    {move || filters.get().into_iter().enumerate().map(option).collect_view()}
                </select>
            </div>
        </Show>
    }
    .into_any()
}

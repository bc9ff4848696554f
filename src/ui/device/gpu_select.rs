//! The list of the GPUs in a drop.

use leptos::prelude::*;

use crate::report::GpuChoice;
use crate::text::counted;
use crate::ui::workspace::Workspace;

/// Chooses the GPU to analyse. It is shown only when the drop holds several.
#[component]
pub fn GpuSelect() -> AnyView {
    let workspace = Workspace::get();
    let gpus = Memo::new(move |_| workspace.read(|report| report.scope.gpus.clone()));
    (move || Some(gpus.get()).filter(|gpus| gpus.len() > 1).map(|gpus| select(workspace, gpus))).into_any()
}

fn select(workspace: Workspace, gpus: Vec<GpuChoice>) -> AnyView {
    let selected =
        Memo::new(move |_| workspace.options.read().gpu.unwrap_or(workspace.read(|report| report.scope.selected_gpu)));
    let option = |(index, gpu): (usize, GpuChoice)| {
        let label = format!("{} ({})", gpu.label, counted(gpu.events, "event"));
        view! { <option value=index prop:selected=move || selected.get() == index>{label}</option> }
    };
    let choose = move |event| workspace.choose_gpu(event_target_value(&event).parse().ok());
    view! {
        <div class="field">
            <label for="gpu">"GPU"</label>
            <select id="gpu" on:change=choose>{gpus.into_iter().enumerate().map(option).collect_view()}</select>
        </div>
    }
    .into_any()
}

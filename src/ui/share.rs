//! Saving a chart as a picture, and taking names out of the report.

use leptos::html::Div;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::prelude::*;
use web_sys::Element;

use super::browser;
use super::workspace::Workspace;
use crate::worker::client::describe_thrown;

#[wasm_bindgen]
extern "C" {
    /// From `public/start.js`. Gives a blob.
    #[wasm_bindgen(catch, js_namespace = ridgepoint)]
    async fn capture(element: &Element, format: &str) -> Result<JsValue, JsValue>;
}

fn save(workspace: Workspace, element: Option<Element>, name: &str, format: &'static str) {
    let (Some(element), file) = (element, format!("{name}.{format}")) else { return };
    spawn_local(async move {
        let saved = capture(&element, format).await.and_then(|blob| browser::save(blob.unchecked_ref(), &file));
        let cause = saved.err().map(|error| describe_thrown(&error));
        workspace.alert.set(cause.map(|cause| format!("{file} could not be saved ({cause}).")));
    });
}

/// A chart, with buttons that save it as a picture. `name` is in lower case.
pub fn saveable(name: &str, chart: impl IntoAny) -> AnyView {
    with_buttons(name, chart.into_any(), false)
}

/// Like [`saveable`], for a chart drawn from the trace and not from the report. It keeps its names, so it cannot be saved without them.
pub fn saveable_with_names(name: &str, chart: AnyView) -> AnyView {
    with_buttons(name, chart, true)
}

fn with_buttons(name: &str, chart: AnyView, keeps_names: bool) -> AnyView {
    let (workspace, node) = (Workspace::get(), NodeRef::<Div>::new());
    let is_barred = move || keeps_names && workspace.options.read().remove_names;
    let button = move |format: &'static str| {
        let file = name.replace(' ', "-");
        let press = move |_| save(workspace, node.get_untracked().map(Into::into), &file, format);
        let label = format.to_uppercase();
        view! {
            <button
                class="button quiet small"
                aria-label=format!("Save {label} of the {name}")
                disabled=move || workspace.updating.get()
                hidden=is_barred
                on:click=press
            >
                {label.clone()}
            </button>
        }
    };
    view! {
        <div class="saveable">
            <div node_ref=node>{chart}</div>
            <p class="live">
                {move || if is_barred() { "This view still shows names, so it cannot be saved." } else { "Save as" }}
                {["png", "svg"].map(button)}
            </p>
        </div>
    }
    .into_any()
}

/// The box that removes names. The report on show changes too, so the user sees what every export will say.
#[component]
pub fn RemoveNames() -> AnyView {
    let workspace = Workspace::get();
    let toggle = move |event| workspace.choose(|options| options.remove_names = event_target_checked(&event));
    view! {
        <label
            class="remove-names"
            title="Replace the names of files, hosts and modules, in this report and in everything saved or copied"
            hidden=move || workspace.read(|report| report.is_reopened())
        >
            <input type="checkbox" prop:checked=move || workspace.options.read().remove_names on:change=toggle />
            "Remove names"
        </label>
    }
    .into_any()
}

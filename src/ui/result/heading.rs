//! The line above a report.

use leptos::html::H1;
use leptos::prelude::*;

use crate::render::html::heading_badges;
use crate::ui::browser;
use crate::ui::share::RemoveNames;
use crate::ui::widgets::{Icon, badges};
use crate::ui::workspace::Workspace;
use crate::worker::client::Export;

/// The trace's name and, once the whole report is on the page, the downloads.
#[component]
pub fn Heading(is_finished: Memo<bool>) -> AnyView {
    let workspace = Workspace::get();
    let file = move || workspace.read(|report| report.scope.files.first().cloned());
    let title = NodeRef::<H1>::new();
    // Tells a screen reader that the report has arrived, and starts the keyboard at its top.
    title.on_load(|title| request_animation_frame(move || browser::focus(&title)));
    view! {
        <header class="heading">
            <h1 tabindex="-1" node_ref=title>{file}</h1>
            {move || badges(workspace.read(heading_badges))}
            {move || is_finished.get().then(|| untrack(downloads))}
        </header>
    }
    .into_any()
}

fn downloads() -> AnyView {
    let workspace = Workspace::get();
    view! {
        <div class="actions">
            <RemoveNames />
            <button class="button primary" on:click=move |_| workspace.download(Export::Markdown, "analysis.md")>
                {Icon::Download.view()}
                "Download Markdown"
            </button>
            <button class="button" on:click=move |_| workspace.download(Export::Json, "analysis.json")>
                "Download JSON"
            </button>
            <button class="button" on:click=move |_| workspace.download(Export::Html, "analysis.html")>"Save HTML"</button>
        </div>
    }
    .into_any()
}

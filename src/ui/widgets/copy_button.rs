//! A button that copies text, and says that it did.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Icon;
use crate::render;
use crate::ui::browser;
use crate::ui::workspace::Workspace;

const CONFIRMATION: Duration = Duration::from_millis(1600);

/// What a button copies.
#[derive(Clone, Copy)]
pub enum Clip {
    Text(StoredValue<String>),
    /// The report in at most 300 words.
    Brief,
    /// The chapter of the Markdown that holds the section with this id.
    Markdown(&'static str),
}

/// The button. `what` tells this button from the others, for those who cannot see where it stands.
#[component]
pub fn CopyButton(clip: Clip, what: &'static str, #[prop(default = "Copy")] label: &'static str) -> AnyView {
    let workspace = Workspace::get();
    let copied = RwSignal::new(false);
    let copy = move || async move {
        let text = match clip {
            Clip::Text(text) => text.try_get_value(),
            Clip::Brief => Some(untrack(|| workspace.read(render::brief))),
            Clip::Markdown(section) => workspace.markdown(section).await,
        };
        let Some(text) = text else { return };
        match browser::copy(&text).await {
            // The button may be gone by now.
            Ok(()) => {
                workspace.alert.set(None);
                copied.try_set(true);
                set_timeout(move || _ = copied.try_set(false), CONFIRMATION);
            }
            Err(message) => workspace.alert.set(Some(message.into())),
        }
    };
    let hint = matches!(clip, Clip::Markdown(_) | Clip::Brief).then_some("Copy as Markdown");
    view! {
        <button class="button quiet small" title=hint on:click=move |_| spawn_local(copy())>
            {move || if copied.get() { Icon::Tick.view() } else { Icon::Copy.view() }}
            <span aria-live="polite">{move || if copied.get() { "Copied" } else { label }}</span>
            <span class="unseen">" "{what}</span>
        </button>
    }
    .into_any()
}

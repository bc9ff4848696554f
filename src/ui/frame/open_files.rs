//! The list of the open files, each with a button that removes it.

use leptos::prelude::*;

use crate::text::{self, counted};
use crate::ui::widgets::Icon;
use crate::ui::workspace::{OpenFile, Workspace};

/// Of more files, such as a folder of ranks, the rest are listed on request.
const LEADING_FILES: usize = 6;

#[component]
pub fn OpenFiles() -> AnyView {
    let workspace = Workspace::get();
    let files = Memo::new(move |_| workspace.open_files());
    let limit = RwSignal::new(LEADING_FILES);
    let entries =
        move || files.read().iter().take(limit.get()).map(|file| entry(workspace, file.clone())).collect_view();
    let more = move || {
        let more = files.read().len().checked_sub(limit.get()).filter(|&more| more > 0)?;
        let label = counted(more as u64, "more file");
        Some(
            view! { <li class="rest"><button class="button quiet small" on:click=move |_| limit.set(usize::MAX)>{label}</button></li> },
        )
    };
    view! { <ul class="open-files" aria-label="Open files" hidden=move || files.read().is_empty()>{entries}{more}</ul> }
        .into_any()
}

fn entry(workspace: Workspace, file: OpenFile) -> AnyView {
    let (path, size) = match &file {
        OpenFile::Read { name, bytes, .. } => (name.clone(), Some(text::bytes(*bytes as f64))),
        OpenFile::Companion(companion) => (companion.name.clone(), None),
    };
    let name = path.rsplit('/').next().unwrap_or_default().to_owned();
    let label = format!("Remove {name}");
    view! {
        <li>
            <span title=path>{name}</span>
            {size.map(|size| view! { <span class="muted">{size}</span> })}
            <button class="button quiet small" aria-label=label.clone() title=label on:click=move |_| workspace.remove(&file)>
                {Icon::Close.view()}
            </button>
        </li>
    }
    .into_any()
}

//! The list of sections beside a report.

use leptos::ev;
use leptos::prelude::*;

use crate::render::sections::{Frame, SECTIONS};
use crate::report::Report;
use crate::ui::browser::{element, on_window};
use crate::ui::explore::Navigator;
use crate::ui::workspace::Workspace;

/// A section is the current one once its top is within this many pixels of the window's.
const READING_LINE: f64 = 160.0;

/// A section that is on the page.
#[derive(Clone, Copy, PartialEq)]
struct Entry {
    id: &'static str,
    title: &'static str,
    /// How many items it holds.
    count: usize,
}

#[component]
pub fn Contents() -> AnyView {
    let (workspace, navigator) = (Workspace::get(), Navigator::get());
    let entries = Memo::new(move |_| workspace.read(entries));
    let current = RwSignal::new(SECTIONS[0].id);
    on_window(ev::scroll, move |_| {
        let reached = |id: &&str| element(id).is_some_and(|it| it.get_bounding_client_rect().top() < READING_LINE);
        current.set(entries.get_untracked().into_iter().map(|entry| entry.id).rfind(reached).unwrap_or(SECTIONS[0].id));
    });
    let link = move |Entry { id, title, count }| {
        let address = move || navigator.address(|route| route.part = Some(id.to_owned()));
        let follow = move |event: ev::MouseEvent| {
            event.prevent_default();
            navigator.show_part(id.to_owned());
        };
        view! {
            <a href=address on:click=follow aria-current=move || (current.get() == id).then_some("location")>
                {title}
                {(count > 0).then(|| view! { " "<span>{count}</span> })}
            </a>
        }
    };
    view! {
        <nav class="contents" aria-label="Report">{move || entries.get().into_iter().map(link).collect_view()}</nav>
    }
    .into_any()
}

fn entries(report: &Report) -> Vec<Entry> {
    let mut entries = Vec::new();
    for section in SECTIONS {
        if let Some(content) = (section.build)(report)
            && matches!(content.frame, Frame::Panel | Frame::OwnPanel)
        {
            entries.push(Entry { id: section.id, title: section.title, count: content.count });
        }
    }
    entries
}

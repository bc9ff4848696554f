//! The views behind a report: the timeline, the tables, the flame graph and memory.

mod calls;
mod flame;
mod history;
mod links;
mod live_answer;
mod memory;
mod navigator;
mod table;
mod timeline;

pub use history::clear_fragment;
use leptos::ev;
use leptos::prelude::*;
pub use links::{evidence_links, view_link};
use live_answer::live_answer;
pub use navigator::Navigator;
use wasm_bindgen::JsCast;
use web_sys::{Element, KeyboardEvent};

use super::browser::on_window;
use super::share::saveable_with_names;
use super::widgets::{Icon, prose};
use super::workspace::Workspace;
use crate::explore::route::View;
use crate::explore::table::{Table, TableQuery};
use crate::explore::{Answer, Query};
use crate::report::NoticeCode;
use crate::text::milliseconds;
use crate::trace::{Interval, millis};

const NO_TRACE: &str = "This view needs the trace itself. Open the trace to see it.";

/// The tabs, the range that is analysed, and whichever view is not the report.
#[component]
pub fn Explore() -> AnyView {
    let (navigator, workspace) = (Navigator::get(), Workspace::get());
    on_window(ev::keydown, move |event| {
        let chosen = event.key().parse::<usize>().ok().and_then(|digit| View::ALL.get(digit.checked_sub(1)?));
        if let Some(&view) = chosen.filter(|_| is_shortcut(&event) && navigator.has_views.get_untracked()) {
            navigator.go(|route| route.view = view);
        }
    });
    let tab = move |view: View| {
        let current = move || (navigator.view.get() == view).then_some("page");
        let open = move |event: ev::MouseEvent| {
            event.prevent_default();
            navigator.go(|route| route.view = view);
        };
        view! { <a href=move || navigator.address(|route| route.view = view) aria-current=current on:click=open>{title(view)}</a> }
    };
    // A table keeps its order and its filter while another view is open.
    let [operations, kernels] =
        [Table::Operations, Table::Kernels].map(|table| RwSignal::new(TableQuery::whole(table)));
    let gpu = Memo::new(move |_| (workspace.is_swapped.get(), workspace.read(|report| report.scope.selected_gpu)));
    let content = move || {
        let view = navigator.view.get();
        // Reading the GPU has the view built afresh for another one, or for that of the other trace.
        gpu.get();
        let content = untrack(|| match view {
            View::Report => None,
            View::Timeline => Some(saveable_with_names("timeline", timeline::view())),
            View::Operations => Some(table::view(operations)),
            View::Kernels => Some(table::view(kernels)),
            View::Flame => Some(saveable_with_names("flame graph", flame::view())),
            View::Memory => Some(saveable_with_names("memory curve", memory::view())),
        })?;
        Some(view! {
            <section id=navigator::PANEL_ID class="panel explore" tabindex="-1">
                <h2 class="unseen">{title(view)}</h2>
                {content}
            </section>
        })
    };
    view! {
        <nav class="tabs" aria-label="Views" hidden=move || !navigator.has_views.get()>{View::ALL.map(tab)}</nav>
        {content}
        {range_notice(navigator, workspace)}
    }
    .into_any()
}

fn title(view: View) -> &'static str {
    match view {
        View::Report => "Report",
        View::Timeline => "Timeline",
        View::Operations => "Operations",
        View::Kernels => "Kernel table",
        View::Flame => "Flame graph",
        View::Memory => "Memory",
    }
}

/// Says which range is analysed, while it is not the whole window.
fn range_notice(navigator: Navigator, workspace: Workspace) -> AnyView {
    let notice = move || {
        let Interval { start, end } = navigator.range.get()?;
        let range = format!("{} to {}", milliseconds(millis(start)), milliseconds(millis(end)));
        let is_empty =
            workspace.read(|report| report.notices.iter().any(|notice| notice.code == NoticeCode::EmptyRange));
        let sentence = match (workspace.updating.get(), is_empty) {
            (true, _) => format!("Analysing {range}…"),
            (_, true) => format!("The window holds no time from {range}, so the figures are of the whole window."),
            _ if navigator.view.get() == View::Report => format!("Only {range} is analysed."),
            _ => format!("Only {range} is analysed. {}", workspace.read(|report| report.verdict.clone())),
        };
        Some(view! {
            <p class="prompt range">
                {Icon::Info.view()}
                <span>{prose(&sentence)}</span>
                {button("Analyse the whole window", move || navigator.go(|route| route.range = None))}
            </p>
        })
    };
    view! { <div aria-live="polite">{notice}</div> }.into_any()
}

/// A button that names the selection, and clears it.
fn selection() -> AnyView {
    let navigator = Navigator::get();
    let name = live_answer(move || navigator.focus.get().map(Query::Name));
    let clear = move |_| navigator.go(|route| route.focus = None);
    let chip = move || {
        let Some(Answer::Text(name)) = name.get() else { return None };
        Some(view! {
            <button class="button small chip" title="Clear the selection" on:click=clear>
                <span>{format!("Selected: {name}")}</span>
                {Icon::Close.view()}
            </button>
        })
    };
    chip.into_any()
}

fn button(label: impl Into<String>, action: impl Fn() + 'static) -> AnyView {
    view! { <button class="button small" on:click=move |_| action()>{label.into()}</button> }.into_any()
}

/// A button that looks like a link.
fn link_button(label: impl Into<String>, action: impl Fn() + 'static) -> AnyView {
    view! { <button class="link" on:click=move |_| action()>{label.into()}</button> }.into_any()
}

fn remark(text: impl Into<String>) -> AnyView {
    view! { <p class="muted remark">{prose(&text.into())}</p> }.into_any()
}

/// Stands in for a view: "Preparing…" until the worker answers, and `reason` if the answer is empty.
fn placeholder(answer: &Option<Answer>, reason: &'static str) -> AnyView {
    remark(if answer.is_some() { reason } else { "Preparing…" })
}

/// Whether a key press may be a shortcut: it has no Ctrl, Meta or Alt, and is outside any field.
fn is_shortcut(event: &KeyboardEvent) -> bool {
    let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
    let is_typed =
        target.is_some_and(|element| element.matches("input:not([type=checkbox]), select, textarea") == Ok(true));
    !(is_typed || event.ctrl_key() || event.meta_key() || event.alt_key())
}

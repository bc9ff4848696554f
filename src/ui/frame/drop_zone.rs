//! Dropping files on the window.

use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::{DataTransfer, DragEvent};

use crate::ui::browser::on_window;
use crate::ui::widgets::Icon;
use crate::ui::workspace::Workspace;
use crate::worker::client::read_drop;

/// Takes a drop anywhere in the window, and says so during the drag. Beside a report, the right half compares.
#[component]
pub fn DropZone() -> AnyView {
    let workspace = Workspace::get();
    // Moving between elements enters the next before it leaves the last.
    let entered = RwSignal::new(0u32);
    on_window(ev::dragenter, move |event| {
        if accept(&event).is_some() {
            entered.update(|count| *count += 1);
        }
    });
    on_window(ev::dragleave, move |_| entered.update(|count| *count = count.saturating_sub(1)));
    let is_split = move || workspace.opening.read().is_some() && workspace.loading.read().is_none();
    let aims_right = RwSignal::new(false);
    on_window(ev::dragover, move |event| aims_right.set(accept(&event).is_some() && is_on_the_right(&event)));
    on_window(ev::drop, move |event| {
        entered.set(0);
        if let Some(transfer) = accept(&event) {
            let files = read_drop(&transfer);
            let compares = untrack(is_split) && is_on_the_right(&event);
            spawn_local(async move {
                if compares { workspace.receive_second(files.await).await } else { workspace.receive(files.await) }
            });
        }
    });
    view! {
        <div
            class="drop-overlay"
            class:half=is_split
            class:unaimed=move || is_split() && aims_right.get()
            hidden=move || entered.get() == 0
        >
            {Icon::Open.view()}
            <strong>"Drop to analyse"</strong>
            <span>{move || if is_split() { "Counters, captures, ranks and configs join the report." } else { "It stays on this computer." }}</span>
        </div>
        <div class="drop-overlay second" class:unaimed=move || !aims_right.get() hidden=move || entered.get() == 0 || !is_split()>
            {Icon::Swap.view()}
            <strong>"Drop to compare"</strong>
            <span>"A second trace, or an earlier JSON export."</span>
        </div>
    }
    .into_any()
}

fn is_on_the_right(event: &DragEvent) -> bool {
    document().document_element().is_some_and(|page| 2 * event.client_x() > page.client_width())
}

/// Claims a drag of files, which the browser would otherwise navigate to. Dragged text is left alone.
fn accept(event: &DragEvent) -> Option<DataTransfer> {
    let transfer = event.data_transfer().filter(|transfer| transfer.types().includes(&"Files".into(), 0))?;
    event.prevent_default();
    Some(transfer)
}

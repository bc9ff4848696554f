//! The page. It shows a `Report` and computes no metric.
//!
//! Components return `AnyView`, which keeps their types small and the build short.

mod browser;
mod companions;
mod device;
mod explore;
mod frame;
mod landing;
mod result;
mod served;
mod share;
mod theme;
mod widgets;
mod workspace;

use leptos::prelude::*;

use frame::{Alert, DropZone, Loading, TopBar, WaitingTrace};
use landing::Landing;
use result::ResultPage;
use theme::Appearance;
use workspace::Workspace;

pub fn mount() {
    leptos::mount::mount_to_body(App);
}

#[component]
fn App() -> AnyView {
    let workspace = Workspace::provide();
    Appearance::provide();
    served::open_any(workspace);
    result::warm_up();
    let is_empty = Memo::new(move |_| workspace.is_empty());
    let is_loading = Memo::new(move |_| workspace.loading.read().is_some());
    let opening = Memo::new(move |_| workspace.opening.get());
    view! {
        <TopBar />
        <main>
            <Alert />
            <WaitingTrace />
            {move || is_empty.get().then(|| view! { <Landing /> })}
            {move || is_loading.get().then(|| view! { <Loading /> })}
            // Each trace gets a page of its own, with nothing chosen, folded or selected.
            <For each=move || opening.get() key=|&opening| opening children=|_| ResultPage() />
        </main>
        <DropZone />
    }
    .into_any()
}

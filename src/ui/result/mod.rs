//! The page of a finished report. `render::sections` says what it holds.

mod blocks;
mod breakdown;
mod cells;
mod contents;
mod findings;
mod folds;
mod heading;
mod kernels;
mod lever;
mod operations;
mod roofline;
mod step;
mod summary;
mod workload;

use std::sync::Arc;

use contents::Contents;
pub use findings::unfold;
pub use folds::Folds;
use heading::Heading;
use kernels::ChosenLaunch;
use leptos::prelude::*;
use leptos::task::spawn_local;
pub use roofline::canvas;

use super::browser::{next_frame, next_task};
use super::device::DeviceBar;
use super::explore::{Explore, Navigator};
use super::frame::{OpenFiles, SecondTrace};
use super::widgets::{Clip, CopyButton};
use super::workspace::{Shown, Workspace};
use crate::explore::route::View;
use crate::render::sections::{self, Frame, SECTIONS, Section};
use crate::report::Report;

/// The whole page. The controls outlive a report, so they keep the focus. The sections are built afresh for each one.
#[component]
pub fn ResultPage() -> AnyView {
    let workspace = Workspace::get();
    Folds::provide();
    lever::provide_changes();
    let due = sections_due();
    let is_built = Memo::new(move |_| due.get() == SECTIONS.len());
    let navigator = Navigator::provide(is_built);
    let is_loading = Memo::new(move |_| workspace.loading.read().is_some());
    let sections = move |shown| report_sections(shown, due);
    view! {
        <div class="result" inert=is_loading class:exploring=move || navigator.view.get() != View::Report>
            <Contents />
            <div class="report">
                <Heading is_finished=Memo::new(move |_| is_built.get() && !is_loading.get()) />
                <OpenFiles />
                <SecondTrace />
                <DeviceBar />
                <Explore />
                <div class="sections" aria-busy=move || workspace.updating.get().to_string()>
                    <For each=move || workspace.shown.get() key=|shown| shown.number children=sections />
                </div>
            </div>
        </div>
    }
    .into_any()
}

/// How many sections the page holds so far. The first screen is drawn before anything else is built. The charts and then
/// the findings follow in a task each, to keep tasks short. Later reports replace the first at once, so that the reader
/// keeps their place.
fn sections_due() -> ReadSignal<usize> {
    let before = |next: &Section| SECTIONS.iter().take_while(|section| section.id != next.id).count();
    let (due, set_due) = signal(before(&sections::lever::SECTION));
    spawn_local(async move {
        next_frame().await;
        set_due.try_set(before(&sections::evidence::SECTION));
        next_task().await;
        set_due.try_set(SECTIONS.len());
    });
    due
}

fn report_sections(shown: Shown, due: ReadSignal<usize>) -> AnyView {
    provide_report(shown.report);
    let section = |index: usize| untrack(|| show_section(&SECTIONS[index]));
    view! { <For each=move || 0..due.get() key=|&index| index children=section /> }.into_any()
}

fn show_section(section: &Section) -> AnyView {
    let Some(content) = (section.build)(&shown_report()) else { return ().into_any() };
    match content.frame {
        Frame::Hidden => ().into_any(),
        Frame::OwnPanel | Frame::Between => blocks::show(&content.blocks),
        Frame::Panel => {
            let Section { id, title, chapter, .. } = *section;
            view! {
                <section id=id class="panel" tabindex="-1">
                    <header>
                        <h2>{title}</h2>
                        {content.note.map(|note| view! { <p class="note">{note}</p> })}
                        {chapter.map(|_| view! { <CopyButton clip=Clip::Markdown(id) what=title /> })}
                    </header>
                    {blocks::show(&content.blocks)}
                </section>
            }
            .into_any()
        }
    }
}

/// Builds the example's sections off the page, one a task, until a trace arrives. Browsers compile a function when it
/// is first called, which would otherwise double the task that builds the first real report.
pub fn warm_up() {
    let (workspace, app) = (Workspace::get(), Owner::new());
    spawn_local(async move {
        let Some(report) = workspace.warm_up().await.map(Arc::new) else { return };
        for section in SECTIONS {
            next_task().await;
            if !untrack(|| workspace.is_empty()) {
                return;
            }
            let owner = app.child();
            owner.with(|| {
                Folds::provide();
                lever::provide_changes();
                Navigator::provide_detached();
                provide_report(Arc::clone(&report));
                drop(show_section(section).build());
            });
            // Before any effect has run.
            owner.cleanup();
        }
    });
}

fn provide_report(report: Arc<Report>) {
    provide_context(report);
    ChosenLaunch::provide();
}

/// The report that the calling section belongs to.
fn shown_report() -> Arc<Report> {
    expect_context()
}

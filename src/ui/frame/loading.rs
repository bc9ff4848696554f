//! The progress of reading a drop.

use leptos::prelude::*;

use crate::text::{self, fixed};
use crate::ui::workspace::Workspace;
use crate::worker::client::{Phase, Progress};

#[component]
pub fn Loading() -> AnyView {
    let workspace = Workspace::get();
    let progress = workspace.progress;
    let phase = Memo::new(move |_| match progress.read().as_ref().map(|progress| &progress.phase) {
        None | Some(Phase::Reading) => "Reading",
        Some(Phase::Fetching) => "Fetching",
        Some(Phase::Analysing) => "Analysing",
    });
    let share = move || progress.read().as_ref().and_then(percent_read);
    view! {
        <div class="loading panel" class:over-report=move || workspace.opening.read().is_some()>
            <h1>{move || workspace.loading.get()}</h1>
            <progress max="100" value=share aria-label="Progress"></progress>
            <p>
                <strong role="status">{phase}</strong>
                <span>{move || progress.read().as_ref().map(figures)}</span>
            </p>
            <button class="button" on:click=move |_| workspace.cancel()>"Cancel"</button>
        </div>
    }
    .into_any()
}

fn percent_read(progress: &Progress) -> Option<f64> {
    let total = progress.total_bytes.filter(|total| *total > 0)?;
    Some((100.0 * progress.read_bytes as f64 / total as f64).min(100.0).floor())
}

/// The line under the bar, such as `42% · 210 MB unpacked · 655 MB/s`.
fn figures(progress: &Progress) -> String {
    let unpacked = progress.unpacked_bytes as f64;
    let mut figures = Vec::new();
    if let Some(percent) = percent_read(progress) {
        figures.push(format!("{}%", fixed(percent, 0)));
    }
    let done = if progress.phase == Phase::Fetching { "fetched" } else { "unpacked" };
    figures.push(format!("{} {done}", text::bytes(unpacked)));
    if progress.elapsed_ms > 0.0 {
        figures.push(format!("{} MB/s", fixed(unpacked / 1e3 / progress.elapsed_ms, 0)));
    }
    figures.join(" · ")
}

//! The stacked bar of the summary.

use leptos::prelude::*;

use super::shown_report;
use crate::explore::focus::Focus;
use crate::explore::route::View;
use crate::render::html::summary::{PARTED_PERCENT, extent};
use crate::report::{Segment, SegmentKind};
use crate::text::{milliseconds, precise_percentage};
use crate::ui::explore::{Navigator, view_link};
use crate::ui::widgets::Tint;

/// Total time as one stacked bar. Its legend says the same in words, and pointing at either picks out the other.
#[component]
pub fn Breakdown() -> AnyView {
    let report = shown_report();
    let navigator = Navigator::get();
    let pointed = RwSignal::new(None);
    let faded = move |index: usize| move || pointed.get().is_some_and(|pointed| pointed != index);
    let segments = || report.breakdown.iter().enumerate().filter(|(_, segment)| segment.time_ms > 0.0);
    let tint = |segment: &Segment| Tint::segment(segment.kind, &segment.label);
    let part = |(index, segment): (usize, &Segment)| {
        let focus = Focus::of_segment(segment);
        view! {
            <span
                on:click=move |_| navigator.show(View::Timeline, &focus)
                class="tint"
                class:idle={segment.kind == SegmentKind::Idle}
                class:parted={segment.percent >= PARTED_PERCENT}
                class:faded=faded(index)
                style=format!("{};flex-grow:{:.4}", tint(segment).style(), segment.percent)
                title=format!("{}: {}", segment.label, precise_percentage(segment.percent))
                on:mouseenter=move |_| pointed.set(Some(index))
            ></span>
        }
    };
    let entry = |(index, segment): (usize, &Segment)| {
        view! {
            <li class:faded=faded(index) on:mouseenter=move |_| pointed.set(Some(index))>
                {view_link(tint(segment).label(&segment.label), View::Timeline, Focus::of_segment(segment))}" "
                <b>{precise_percentage(segment.percent)}</b>" "
                <span class="muted">{milliseconds(segment.time_ms)}</span>
            </li>
        }
    };
    view! {
        <p class="extent">{extent(&report)}</p>
        <div class="stacked-bar" aria-hidden="true" on:mouseleave=move |_| pointed.set(None)>
            {segments().map(part).collect_view()}
        </div>
        <ul class="legend" aria-label="Total time by kind of work" on:mouseleave=move |_| pointed.set(None)>
            {segments().map(entry).collect_view()}
        </ul>
    }
    .into_any()
}

//! The timeline. It repaints from the last frame that it has, so a gesture never waits for the worker.

mod details;
mod gestures;
mod layout;
mod paint;
mod state;

use leptos::html::{Div, Input};
use leptos::prelude::*;
use state::TimelineState;
use web_sys::KeyboardEvent;

use super::{NO_TRACE, Navigator, button, live_answer, placeholder, selection};
use crate::explore::focus::Focus;
use crate::explore::timeline::{Move, Paint, TrackList};
use crate::explore::{Answer, Query};
use crate::text::count;
use crate::ui::theme::Appearance;
use crate::ui::workspace::Workspace;

const INSTRUCTIONS: &str = "W and S or Ctrl+wheel zoom; A and D or Shift+drag pan; 0 fits. Drag to analyse a range. \
    Click an event, or step with the arrow keys; F brings it into view, and Esc clears.";

pub fn view() -> AnyView {
    let track_list = live_answer(|| Some(Query::TrackList));
    let content = move || match track_list.get() {
        Some(Answer::TrackList(track_list)) => untrack(|| timeline_view(track_list)),
        other => placeholder(&other, NO_TRACE),
    };
    content.into_any()
}

fn timeline_view(track_list: TrackList) -> AnyView {
    let has_python = track_list.tracks.iter().any(|track| track.is_python);
    let (timeline, appearance) = (TimelineState::new(track_list), Appearance::get());
    paint::keep_painted(timeline, appearance);
    let search = NodeRef::new();
    gestures::listen_for_keys(timeline, search);
    let toggle_python = move |_| timeline.shows_python.update(|shown| *shown = !*shown);
    let height = move || format!("--tracks:{}px", timeline.layout.read().height);
    // What lies above the chart can wrap or grow, so the room that is left is measured.
    let (frame, above) = (NodeRef::<Div>::new(), RwSignal::new(0.0));
    let workspace = Workspace::get();
    Effect::new(move |_| {
        timeline.extent.track();
        workspace.shown.track();
        let top = frame.get()?.get_bounding_client_rect().top() + window().scroll_y().ok()?;
        above.set(top.round());
        Some(())
    });
    view! {
        <div class="timeline-frame" node_ref=frame style=move || format!("--above:{}px", above.get())>
            <div class="toolbar">
                {search_field(timeline, search)}
                {button("Zoom in", move || timeline.zoom(0.5, 0.5))}
                {button("Zoom out", move || timeline.zoom(2.0, 0.5))}
                {button("Fit", move || timeline.fit())}
                {button("Analyse what is in view", move || timeline.analyse(timeline.viewport.get_untracked().interval()))}
                <label hidden=!has_python>
                    <input type="checkbox" prop:checked=timeline.shows_python on:change=toggle_python />
                    " Python frames"
                </label>
            </div>
            {match_toolbar(timeline)}
            <div
                class="timeline"
                style=height
                node_ref=timeline.scroller
                tabindex="0"
                role="application"
                aria-label="Timeline chart"
                aria-describedby="timeline-keys"
                on:scroll=move |_| timeline.on_scroll()
                on:keydown=move |event| gestures::arrow_key(timeline, &event)
            >
                <div>{gestures::canvas(timeline)}</div>
            </div>
            {details::view(timeline)}
            {legend(timeline)}
        </div>
        <p id="timeline-keys" class="muted remark">{INSTRUCTIONS}</p>
    }
    .into_any()
}

fn search_field(timeline: TimelineState, node: NodeRef<Input>) -> AnyView {
    let navigator = Navigator::get();
    let text = move || if let Some(Focus::Search(text)) = navigator.focus.get() { text } else { String::new() };
    let search = move |event| {
        let text = event_target_value(&event);
        navigator.adjust(|route| route.focus = (!text.is_empty()).then(|| Focus::Search(text.clone())));
    };
    let step = move |event: KeyboardEvent| match event.key().as_str() {
        "Enter" => timeline.step(if event.shift_key() { Move::PreviousMatch } else { Move::NextMatch }),
        "Escape" => timeline.focus_chart(),
        _ => {}
    };
    view! {
        <input
            type="text"
            aria-label="Search events"
            placeholder="Search events"
            node_ref=node
            prop:value=text
            on:input=search
            on:keydown=step
        />
    }
    .into_any()
}

/// Counts the selected events and steps through them. It is hidden while nothing is selected.
fn match_toolbar(timeline: TimelineState) -> AnyView {
    let count_text = Memo::new(move |_| {
        let matches = timeline.with_frame(|frame| frame.matches)?? as u64;
        Some(match timeline.details().and_then(|details| details.ordinal) {
            Some(ordinal) => format!("{} of {}", count(ordinal as u64), count(matches)),
            None => format!("{} found", count(matches)),
        })
    });
    view! {
        <div class="toolbar" hidden=move || count_text.read().is_none()>
            {selection()}
            <span role="status">{move || count_text.get()}</span>
            {button("Previous", move || timeline.step(Move::PreviousMatch))}
            {button("Next", move || timeline.step(Move::NextMatch))}
            {button("Longest", move || timeline.step(Move::LongestMatch))}
        </div>
    }
    .into_any()
}

fn legend(timeline: TimelineState) -> AnyView {
    let paints = Memo::new(move |_| {
        let mut paints: Vec<Paint> = Vec::new();
        timeline.with_frame(|frame| {
            paints
                .extend(frame.layers.iter().map(|layer| &layer.paint).filter(|paint| paint.meaning.is_some()).cloned());
        });
        paints.sort_by(|a, b| a.meaning.cmp(&b.meaning));
        paints
    });
    let entry = |Paint { light, dark, meaning }| {
        view! { <li class="swatch tint" style=format!("--light:{light};--dark:{dark}")>{meaning}</li> }
    };
    let entries = move || paints.get().into_iter().map(entry).collect_view();
    view! { <ul class="legend" aria-label="Colours in view">{entries}</ul> }.into_any()
}

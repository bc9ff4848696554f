//! The controls that replay a step with the reader's own changes, and the bars that show the result.

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::fixes::{CategorySpeed, Changes};
use crate::render::cards::fix::label_badge;
use crate::report::{Fix, Segment, SegmentKind, WhatIf};
use crate::text::{factor, milliseconds};
use crate::ui::result::shown_report;
use crate::ui::share::saveable;
use crate::ui::widgets::{Tint, badges, prose};
use crate::ui::workspace::Workspace;

/// Smaller categories cannot move a step visibly.
const MIN_SLIDER_PERCENT: f64 = 1.0;
/// Separate savings that differ from the joint one by less than this share of a step add up.
const ADDS_UP_WITHIN: f64 = 0.005;

/// The reader's changes outlive a report, so that another device or one more file keeps them.
pub fn provide_changes() {
    provide_context(RwSignal::new(Changes::default()));
}

#[component]
pub fn WhatIfControls() -> AnyView {
    let report = shown_report();
    let changes: RwSignal<Changes> = expect_context();
    let outcome = replayed(changes);
    let priced: Vec<&Fix> = report.fixes.iter().filter(|fix| fix.pricing.is_some()).collect();
    let ticks = priced.iter().map(|fix| tick(changes, fix)).collect_view();
    let categories = report.breakdown.iter().filter(|segment| segment.kind == SegmentKind::Category);
    let busy: f64 = categories.clone().map(|segment| segment.percent).sum();
    let sliders = categories.filter(|segment| 100.0 * segment.percent >= MIN_SLIDER_PERCENT * busy);
    let sliders = sliders.map(|segment| slider(changes, segment)).collect_view();
    let bars = view! { <div class="replayed">{move || outcome.read().as_ref().map(result)}</div> };
    view! {
        <div aria-live="polite">{saveable("replayed step", bars)}</div>
        <div class="choices">
            <fieldset hidden=priced.is_empty()><legend>"Make these changes"</legend><div>{ticks}</div></fieldset>
            <fieldset><legend>"Change a category's speed"</legend><div>{sliders}</div></fieldset>
        </div>
    }
    .into_any()
}

/// The replay of `changes`. It keeps one request in flight, so that a fast drag never queues up behind itself.
fn replayed(changes: RwSignal<Changes>) -> RwSignal<Option<WhatIf>> {
    let (workspace, outcome, busy) = (Workspace::get(), RwSignal::new(None), StoredValue::new(false));
    Effect::new(move || {
        changes.track();
        if busy.get_value() {
            return;
        }
        busy.set_value(true);
        spawn_local(async move {
            let mut answered = None;
            while !outcome.is_disposed()
                && let Some(wanted) = changes.try_get_untracked().filter(|wanted| Some(wanted) != answered.as_ref())
            {
                outcome.try_set(workspace.what_if(wanted.clone()).await);
                answered = Some(wanted);
            }
            busy.try_set_value(false);
        });
    });
    outcome
}

fn tick(changes: RwSignal<Changes>, fix: &Fix) -> AnyView {
    let id = fix.id.clone();
    let is_ticked = changes.read_untracked().fixes.contains(&id);
    let toggle = move |event| {
        let mut changes = changes.write();
        changes.fixes.retain(|ticked| *ticked != id);
        if event_target_checked(&event) {
            changes.fixes.push(id.clone());
        }
    };
    view! {
        <label>
            <input type="checkbox" checked=is_ticked on:change=toggle />
            <span>{prose(&fix.title)}" "{fix.pricing.as_ref().map(|pricing| badges(vec![label_badge(pricing.label)]))}</span>
            <b>{fix.speedup.map(factor)}</b>
        </label>
    }
    .into_any()
}

/// The slider for one category. Its scale is logarithmic, from half to eight times the speed.
fn slider(changes: RwSignal<Changes>, segment: &Segment) -> AnyView {
    let category = segment.label.clone();
    let chosen = changes.read_untracked().speeds.iter().find(|it| it.category == category).map_or(1.0, |it| it.speed);
    let speed = RwSignal::new(chosen);
    let drag = move |event| {
        speed.set(event_target_value(&event).parse().map_or(1.0, f64::exp2));
        let mut changes = changes.write();
        changes.speeds.retain(|change| change.category != category);
        changes.speeds.push(CategorySpeed { category: category.clone(), speed: speed.get_untracked() });
    };
    let shown = move || factor(speed.get());
    view! {
        <label>
            {Tint::segment(segment.kind, &segment.label).label(&segment.label)}
            <input type="range" min="-1" max="3" step="0.125" value=chosen.log2() aria-valuetext=shown on:input=drag />
            <b aria-hidden="true">{shown}</b>
        </label>
    }
    .into_any()
}

fn result(outcome: &WhatIf) -> AnyView {
    let longest = outcome.before_ms.max(outcome.after_ms);
    let saved = outcome.before_ms - outcome.after_ms;
    let of_what = if outcome.is_throughput { "the throughput" } else { "as fast" };
    let mut sentence = format!("{} {of_what} (predicted), limited by {}.", factor(outcome.speedup), outcome.limit);
    if !outcome.is_throughput && (outcome.separate_savings_ms - saved).abs() > ADDS_UP_WITHIN * outcome.before_ms {
        let [separate, joint] = [outcome.separate_savings_ms, saved].map(milliseconds);
        sentence += &format!(" The separate savings come to {separate}, but together the changes save {joint}.");
    }
    // Both bars keep one order, so that the eye can follow a category.
    let mut after = outcome.after.clone();
    after.sort_by_key(|segment| outcome.before.iter().position(|it| it.label == segment.label).unwrap_or(usize::MAX));
    let added = after.iter().filter(|segment| outcome.before.iter().all(|it| it.label != segment.label));
    let entry =
        |segment: &Segment| view! { <li>{Tint::segment(segment.kind, &segment.label).label(&segment.label)}</li> };
    view! {
        {bar("Now", &outcome.before, outcome.before_ms, longest)}
        {bar("After", &after, outcome.after_ms, longest)}
        <ul class="legend" aria-label="Parts of a step">{outcome.before.iter().chain(added).map(entry).collect_view()}</ul>
        <p>{sentence}</p>
    }
    .into_any()
}

fn bar(name: &'static str, segments: &[Segment], time_ms: f64, longest_ms: f64) -> AnyView {
    let described = |segment: &Segment| format!("{} {}", segment.label, milliseconds(segment.time_ms));
    let part = |segment: &Segment| {
        let style = format!("{};flex-grow:{:.4}", Tint::segment(segment.kind, &segment.label).style(), segment.percent);
        view! { <span class="tint parted" class:idle={segment.kind == SegmentKind::Idle} style=style title=described(segment)></span> }
    };
    let description = segments.iter().map(described).collect::<Vec<_>>().join(", ");
    view! {
        <div class="step-bar">
            <span>{name}</span>
            <div>
                <div class="stacked-bar" role="img" aria-label=description style=format!("width:{:.2}%", 100.0 * time_ms / longest_ms)>
                    {segments.iter().map(part).collect_view()}
                </div>
            </div>
            <b>{milliseconds(time_ms)}</b>
        </div>
    }
    .into_any()
}

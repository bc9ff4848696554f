//! Shows one value of a table or a list of facts.

use leptos::prelude::*;

use super::kernels::ChosenLaunch;
use super::shown_report;
use crate::explore::focus::Focus;
use crate::explore::route::View;
use crate::render::blocks::{Cell, Link, Value};
use crate::render::html;
use crate::text::{UNKNOWN, precise_percentage};
use crate::ui::explore::{Navigator, view_link};
use crate::ui::widgets::{Tint, Tone, badge, code, markup, plain, prose};
use crate::ui::workspace::Workspace;

pub fn cell(cell: &Cell) -> AnyView {
    let value = match (&cell.value, cell.badge) {
        (Value::Unknown, Some(_)) => ().into_any(),
        (known, _) => value(known),
    };
    let value = match &cell.link {
        Some(link) => linked(value, link),
        None => value,
    };
    let remark = cell.remark.as_ref().or(cell.aside.as_ref());
    if cell.badge.is_none() && remark.is_none() {
        return value;
    }
    let badge = cell.badge.map(|text| badge(text, Tone::Caution));
    let remark = remark.map(|remark| view! { <small>{prose(remark)}</small> });
    (value, badge, remark).into_any()
}

fn value(value: &Value) -> AnyView {
    match value {
        Value::Unknown => plain(UNKNOWN),
        Value::Text(text) => plain(text),
        Value::Sentence(sentence) => prose(sentence),
        Value::Name(name) => code(name),
        Value::Symbol { name, .. } => {
            view! { <div class="operation"><div class="args" title=name.clone()>{name.clone()}</div></div> }.into_any()
        }
        Value::Lines(lines) => {
            lines.iter().map(|line| view! { <small>{line.clone()}</small> }).collect_view().into_any()
        }
        Value::Swatch { label, colour } => Tint(*colour).label(label),
        Value::Operation { name, category, args } => operation(name, category, args.join(" · ")),
        Value::Number(number) => match number.trend {
            Some(trend) => view! { <span class=trend.class()>{number.for_people()}</span> }.into_any(),
            None => plain(number.for_people()),
        },
        Value::Meter { percent, colour } => Tint(*colour).meter(*percent, precise_percentage(*percent)),
        Value::Bar { parts, full_ms } => markup(html::cell_bar(parts, *full_ms)),
        Value::Flagged(is_flagged) => is_flagged.then(|| badge("Flagged", Tone::Caution)).into_any(),
    }
}

/// The name of an op or kernel with its category, above its arguments.
pub fn operation(name: &str, category: &str, args: String) -> AnyView {
    view! {
        <div class="operation">
            <div class="name">{code(name)}{Tint::category(category).label(category)}</div>
            <div class="args">{args}</div>
        </div>
    }
    .into_any()
}

fn linked(value: AnyView, link: &Link) -> AnyView {
    let navigator = Navigator::get();
    match *link {
        Link::IdleCause(cause) => view_link(value, View::Timeline, Focus::Idle(Some(cause))),
        Link::Launch(launch) => ChosenLaunch::get().button(value, launch),
        Link::Gpu(gpu) => rank_button(value, gpu),
        Link::Filter(ref filter) => {
            let (filter, is_chosen) = (filter.clone(), shown_report().scope.filter.as_ref() == Some(filter));
            let toggle = move |_| navigator.toggle_filter(Some(filter.clone()));
            view! { <button class="leads-on" aria-pressed=is_chosen.to_string() on:click=toggle>{value}</button> }
                .into_any()
        }
        Link::Stretch(times) if navigator.has_views.get_untracked() => {
            view! { <button class="leads-on" on:click=move |_| navigator.show_stretch(times)>{value}</button> }
                .into_any()
        }
        Link::Stretch(_) => value,
    }
}

fn rank_button(number: AnyView, gpu: usize) -> AnyView {
    let workspace = Workspace::get();
    let pick = move |_| workspace.choose_gpu(Some(gpu));
    let is_shown = shown_report().scope.selected_gpu == gpu;
    view! {
        <button class="button small" aria-pressed=is_shown.to_string() title="Show the full report for this rank" on:click=pick>
            <span>"Rank "{number}</span>
        </button>
    }
    .into_any()
}

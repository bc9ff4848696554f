//! Buttons that carry a selection from one view to another.

use leptos::prelude::*;

use super::{Navigator, link_button};
use crate::explore::focus::Focus;
use crate::explore::route::View;
use crate::report::FindingRef;

/// A label that opens a view with this selection. It is plain text for input that has no views.
pub fn view_link(label: AnyView, view: View, focus: Focus) -> AnyView {
    let navigator = Navigator::get();
    if !navigator.has_views.get_untracked() {
        return label;
    }
    view! { <button class="leads-on" on:click=move |_| navigator.show(view, &focus)>{label}</button> }.into_any()
}

/// Links to each view, other than `from`, that can show `focus`.
pub fn evidence_links(focus: &Focus, from: View) -> AnyView {
    let navigator = Navigator::get();
    let targets =
        [(View::Timeline, "On the timeline"), (View::Operations, "Its operations"), (View::Kernels, "Its kernels")];
    let has_rows = |view| match focus {
        Focus::Idle(_) => view == View::Timeline,
        Focus::Communication => view != View::Operations,
        Focus::Copies => view != View::Kernels,
        _ => true,
    };
    let link = |(view, label): (View, &str)| {
        let focus = focus.clone();
        link_button(label.to_owned(), move || navigator.show(view, &focus))
    };
    let shown =
        targets.into_iter().filter(|&(view, _)| view != from && has_rows(view) && navigator.has_views.get_untracked());
    view! { <span class="evidence-links">{shown.map(link).collect::<Vec<_>>()}</span> }.into_any()
}

pub fn finding_link(finding: Option<FindingRef>) -> AnyView {
    let navigator = Navigator::get();
    let link = |finding: FindingRef| {
        link_button(format!("See {}", finding.name()), move || navigator.show_part(finding.key()))
    };
    finding.map(link).into_any()
}

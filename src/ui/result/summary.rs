//! The first panel of a report.

use leptos::prelude::*;

use super::breakdown::Breakdown;
use super::lever::Lever;
use super::shown_report;
use crate::render::html::{comparison, summary};
use crate::render::sections::summary::SECTION;
use crate::ui::share::saveable;
use crate::ui::widgets::{Clip, CopyButton, markup, prose};

/// The scorecard, the verdict, the lever and the stacked bar.
#[component]
pub fn Summary() -> AnyView {
    let report = shown_report();
    let overview = match &report.comparison {
        Some(comparison) => {
            (markup(comparison::figures(comparison)), saveable("comparison", markup(comparison::chart(comparison))))
                .into_any()
        }
        None => (!report.breakdown.is_empty()).then(|| saveable("time breakdown", Breakdown())).into_any(),
    };
    let (overhead, digest) = (summary::overhead(&report), summary::digest(&report));
    view! {
        <section id=SECTION.id class="panel" tabindex="-1">
            {summary::scorecard(&report).map(markup)}
            <header>
                <h2 class="unseen">{SECTION.title}</h2>
                <p class="verdict">{prose(&report.verdict)}</p>
                <CopyButton clip=Clip::Brief label="Copy brief" what="of the report" />
                <CopyButton clip=Clip::Markdown(SECTION.id) what=SECTION.title />
            </header>
            {overhead.map(|overhead| view! { <p class="note overhead">{prose(overhead)}</p> })}
            {digest.map(|digest| view! { <p class="digest">{prose(digest)}</p> })}
            {if report.comparison.is_some() { (overview, Lever()).into_any() } else { (Lever(), overview).into_any() }}
        </section>
    }
    .into_any()
}

//! The first panel of a report.

use leptos::prelude::*;

use super::breakdown::Breakdown;
use super::lever::Lever;
use super::shown_report;
use super::step::ScorecardFigures;
use crate::render::sections::summary::SECTION;
use crate::ui::share::saveable;
use crate::ui::widgets::{Clip, CopyButton, prose};

/// The scorecard, the verdict, the lever and the stacked bar.
#[component]
pub fn Summary() -> AnyView {
    let report = shown_report();
    let overview = match &report.comparison {
        Some(comparison) => super::comparison::overview(comparison),
        None => (!report.breakdown.is_empty()).then(|| saveable("time breakdown", Breakdown())).into_any(),
    };
    let overhead = report.profiler_overhead.as_ref().filter(|it| it.is_host_bound && report.comparison.is_none());
    // The summary gives the advice in words, which the lever's box does better.
    let has_advice_box = report.comparison.is_none() && (report.lever_fix().is_some() || report.open_fix().is_some());
    view! {
        <section id=SECTION.id class="panel">
            {report.comparison.is_none().then(ScorecardFigures)}
            <header>
                <h2 class="unseen">{SECTION.title}</h2>
                <p class="verdict">{prose(&report.verdict)}</p>
                <CopyButton clip=Clip::Brief label="Copy brief" what="of the report" />
                <CopyButton clip=Clip::Markdown(SECTION.id) what=SECTION.title />
            </header>
            {overhead.map(|overhead| view! { <p class="note overhead">{prose(&overhead.account)}</p> })}
            {(!has_advice_box).then(|| view! { <p class="digest">{prose(&report.summary)}</p> })}
            {if report.comparison.is_some() { (overview, Lever()).into_any() } else { (Lever(), overview).into_any() }}
        </section>
    }
    .into_any()
}

/// One of the large figures under the verdict.
pub struct KeyFigure {
    pub label: &'static str,
    pub value: String,
    pub remark: String,
}

pub fn key_figures(figures: Vec<KeyFigure>) -> AnyView {
    let figure = |KeyFigure { label, value, remark }| view! { <div><dt>{label}</dt><dd>{value}<small>{remark}</small></dd></div> };
    view! { <dl class="figures">{figures.into_iter().map(figure).collect_view()}</dl> }.into_any()
}

//! The first panel of a report.

use leptos::prelude::*;

use super::breakdown::Breakdown;
use super::lever::Lever;
use super::shown_report;
use crate::render::sections::summary::SECTION;
use crate::report::{Report, Timeline};
use crate::text::{UNKNOWN, counted, milliseconds, precise_percentage};
use crate::ui::share::saveable;
use crate::ui::widgets::{Clip, CopyButton, prose};

/// The verdict, the five figures and the stacked bar.
#[component]
pub fn Summary() -> AnyView {
    let report = shown_report();
    let figures =
        report.timeline_ms.zip(report.timeline_percent).map(|(time, percent)| five_figures(&report, time, percent));
    let overview = match &report.comparison {
        Some(comparison) => super::comparison::overview(comparison),
        None => {
            (figures.map(key_figures), (!report.breakdown.is_empty()).then(|| saveable("time breakdown", Breakdown())))
                .into_any()
        }
    };
    // The summary gives the advice in words, which the lever's box does better.
    let has_advice_box = report.comparison.is_none() && (report.lever_fix().is_some() || report.open_fix().is_some());
    view! {
        <section id=SECTION.id class="panel">
            <header>
                <h2 class="unseen">{SECTION.title}</h2>
                <p class="verdict">{prose(&report.verdict)}</p>
                <CopyButton clip=Clip::Brief label="Copy brief" what="of the report" />
                <CopyButton clip=Clip::Markdown(SECTION.id) what=SECTION.title />
            </header>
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

fn five_figures(report: &Report, time: Timeline, percent: Timeline) -> Vec<KeyFigure> {
    let part = |label, percent, time_ms| KeyFigure {
        label,
        value: precise_percentage(percent),
        remark: milliseconds(time_ms),
    };
    // The top bottleneck of the Markdown is a ranking of its own, which would compete with the lever here.
    let (category, share) = match report.top_operations.iter().max_by(|a, b| a.time_ms.total_cmp(&b.time_ms)) {
        Some(top) => (top.category.clone(), format!("{} of compute time", precise_percentage(top.percent_of_compute))),
        None => (UNKNOWN.into(), "no computation".into()),
    };
    let kernels = counted(report.gpu_events.kernel, "kernel");
    vec![
        KeyFigure { label: "Total time", value: milliseconds(time.total), remark: format!("{kernels} in the trace") },
        part("Compute", percent.computation, time.computation),
        part("Idle", percent.idle, time.idle),
        part("Exposed communication", percent.exposed_communication, time.exposed_communication),
        KeyFigure { label: "Largest category", value: category, remark: share },
    ]
}

pub fn key_figures(figures: Vec<KeyFigure>) -> AnyView {
    let figure = |KeyFigure { label, value, remark }| view! { <div><dt>{label}</dt><dd>{value}<small>{remark}</small></dd></div> };
    view! { <dl class="figures">{figures.into_iter().map(figure).collect_view()}</dl> }.into_any()
}

//! The experiment of a fix or a finding, as its card shows it.

use leptos::prelude::*;

use crate::render::sections::findings::{Placement, placement};
use crate::render::sections::fixes::{experiment_status, gain};
use crate::report::{ExperimentOffer, FindingRef, Report};
use crate::ui::result::shown_report;
use crate::ui::widgets::{Icon, facts, prose};
use crate::ui::workspace::Workspace;

/// What a finding's card says without a click: the gain of a fix that has no card, and what a result showed.
pub fn finding_remarks(finding: FindingRef) -> AnyView {
    let report = shown_report();
    let fix = report.fix_for(finding).filter(|_| !matches!(placement(&report, finding), Placement::InFix(_)));
    let forecast = fix.and_then(|fix| Some(format!("{}: {}.", fix.title, gain(fix)?)));
    let offer = prediction_index(&report, finding).map(|index| &report.predictions[index].experiment);
    (forecast.map(|text| view! { <p class="forecast">{prose(&text)}</p> }), offer.and_then(result_line)).into_any()
}

/// What the result of an experiment showed, once one is loaded.
pub fn result_line(offer: &ExperimentOffer) -> Option<AnyView> {
    offer
        .result
        .as_ref()
        .map(|result| view! { <p class="outcome"><b>"Experiment"</b>" "{prose(result)}</p> }.into_any())
}

/// The other explanation of a finding, and the experiment that decides between the two.
pub fn finding_experiment(finding: FindingRef) -> Option<AnyView> {
    let report = shown_report();
    let index = prediction_index(&report, finding)?;
    let prediction = &report.predictions[index];
    let [_, other] = &prediction.explanations;
    let status = view! { {prose(&status(&prediction.experiment))}" "{download(index)} };
    Some(facts(vec![("Other explanation", Some(prose(other))), ("Experiment", Some(status.into_any()))]))
}

pub fn status(offer: &ExperimentOffer) -> String {
    experiment_status(offer, "Drop its result on this page.")
}

fn prediction_index(report: &Report, finding: FindingRef) -> Option<usize> {
    report.predictions.iter().position(|prediction| prediction.finding == Some(finding))
}

/// The button that saves the script for the prediction at `index`, if it has one.
pub fn download(index: usize) -> Option<AnyView> {
    let (workspace, report) = (Workspace::get(), shown_report());
    (report.predictions.get(index)?.experiment.refusal.is_none() && !report.is_reopened()).then(|| {
        view! {
            <button class="button small" on:click=move |_| workspace.download_experiment(Some(index))>
                {Icon::Download.view()}
                "Download experiment"
            </button>
        }
        .into_any()
    })
}

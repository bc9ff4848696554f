//! The experiment of a fix or a finding, as its card shows it.

use leptos::prelude::*;

use crate::render::sections::fixes::experiment_status;
use crate::report::ExperimentOffer;
use crate::ui::result::shown_report;
use crate::ui::widgets::{Icon, facts, prose};
use crate::ui::workspace::Workspace;

pub const HOW: &str = "Drop its result on this page.";

/// What the result of an experiment showed, once one is loaded.
pub fn result_line(offer: &ExperimentOffer) -> Option<AnyView> {
    offer
        .result
        .as_ref()
        .map(|result| view! { <p class="outcome"><b>"Experiment"</b>" "{prose(result)}</p> }.into_any())
}

/// The other explanation of a finding, and the experiment that decides between the two.
pub fn of_finding(prediction_index: usize) -> AnyView {
    let prediction = &shown_report().predictions[prediction_index];
    let [_, other] = &prediction.explanations;
    let status = view! { {prose(&experiment_status(&prediction.experiment, HOW))}" "{download(prediction_index)} };
    facts(vec![("Other explanation", Some(prose(other))), ("Experiment", Some(status.into_any()))])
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

//! Choosing the GPU to analyse and the device whose peaks it is compared with.

mod device_select;
mod file_input;
mod filter_select;
mod gpu_select;
mod peaks_form;
mod step_select;

use device_select::DeviceSelect;
pub use device_select::{SELECT_ID, catalogue_options};
use filter_select::FilterSelect;
use gpu_select::GpuSelect;
use leptos::prelude::*;
use peaks_form::PeaksForm;
use step_select::StepSelect;

use super::widgets::{Disclosure, Tone, badge};
use super::workspace::Workspace;
use crate::hardware::{self, Certainty, Detection, Device};
use crate::report::Report;

#[component]
pub fn DeviceBar() -> AnyView {
    let workspace = Workspace::get();
    let explanation = move || workspace.read(|report| Some(explain(&report.device)));
    if untrack(|| workspace.read(Report::is_reopened)) {
        let why = "Reopened from a JSON export. Open the trace to change the device, GPU or step, replay changes, \
            run experiments, explore events or remove names.";
        return view! { <div class="device-bar"><p class="explanation">{why}</p></div> }.into_any();
    }
    view! {
        <div class="device-bar">
            <GpuSelect />
            <StepSelect />
            <FilterSelect />
            <DeviceSelect />
            <p class="explanation" aria-live="polite">{explanation}</p>
            <Disclosure label="Edit peaks"><PeaksForm /></Disclosure>
        </div>
    }
    .into_any()
}

fn explain(detection: &Detection) -> AnyView {
    let implausible = detection.peaks.as_ref().map(Device::implausible_figures).unwrap_or_default();
    let doubt = match detection.certainty {
        _ if !implausible.is_empty() => Some("Check the peaks"),
        Certainty::Named | Certainty::Chosen => None,
        Certainty::Guessed => Some("Guess"),
        Certainty::Unknown => Some("Unknown"),
    };
    let mut text = detection.explanation.clone();
    if let Some(name) = detection.reported_name.as_ref().filter(|_| detection.certainty != Certainty::Named) {
        text += &format!(" The trace says “{name}”.");
    }
    let others: Vec<_> = detection.alternatives.iter().filter_map(|id| Some(&*hardware::find(id)?.name)).collect();
    if !others.is_empty() {
        text += &format!(" It could also be {}.", others.join(" or "));
    }
    for sentence in implausible {
        text += &format!(" {sentence}");
    }
    view! { {doubt.map(|doubt| badge(doubt, Tone::Caution))}" "{text} }.into_any()
}

//! Asks for the model of a trace without shapes, and takes its batch and sharding.

use leptos::html::Input;
use leptos::prelude::*;
use web_sys::SubmitEvent;

use super::folds::Folds;
use super::shown_report;
use crate::model::{self, MAX_SIZE, ModelSource, Workload};
use crate::report::{CountSource, Inference, MissingInput, NoticeCode, Scorecard};
use crate::text::count;
use crate::ui::browser::take_files;
use crate::ui::widgets::{Disclosure, Icon, prose};
use crate::ui::workspace::Workspace;

/// A number of the workload, by its label.
struct Field {
    label: &'static str,
    value: fn(&mut Workload) -> &mut Option<u64>,
}

const FIELDS: [Field; 4] = [
    Field { label: "Sequences in a step", value: |workload| &mut workload.batch },
    Field { label: "Tokens in each", value: |workload| &mut workload.seq_len },
    Field { label: "Tensor parallel", value: |workload| &mut workload.tensor_parallel },
    Field { label: "Expert parallel", value: |workload| &mut workload.expert_parallel },
];

#[component]
pub fn WorkloadPrompt() -> AnyView {
    let report = shown_report();
    let inference = report.inference.clone().unwrap_or_default();
    let rests_on_batch = |card: &Scorecard| card.counted_from.is_none_or(|source| source == CountSource::User);
    let wants_batch = report.scorecard.as_ref().is_some_and(rests_on_batch);
    let account = (inference.inferred_percent > 0.0 && inference.request.is_none())
        .then(|| view! { <p class="note">{prose(&inference.account)}</p> });
    if report.is_reopened() || (inference.request.is_none() && inference.model.is_none() && !wants_batch) {
        return view! { <div class="workload">{account}</div> }.into_any();
    }
    let mismatch = report.notices.iter().find(|notice| notice.code == NoticeCode::ModelMismatch);
    let mismatch = mismatch
        .map(|notice| view! { <p class="prompt">{Icon::Warning.view()}<span>{prose(&notice.message)}</span></p> });
    let controls = match inference.request.as_ref().map(|request| (request.missing, prose(&request.sentence))) {
        Some((MissingInput::Model, sentence)) => {
            view! { <div class="prompt">{Icon::Info.view()}<span>{sentence}</span>{model_choice(&inference)}</div> }
                .into_any()
        }
        Some((_, sentence)) => {
            view! { <p class="prompt">{Icon::Info.view()}<span>{sentence}</span></p>{form(&inference)} }.into_any()
        }
        None => {
            let open = Folds::get().open("workload");
            view! { <Disclosure label="Model and batch" open=open>{form(&inference)}</Disclosure> }.into_any()
        }
    };
    view! { <div class="workload">{mismatch}{account}{controls}</div> }.into_any()
}

/// The suggested models, the list of all the built-in ones, and the input for a config.
fn model_choice(inference: &Inference) -> AnyView {
    let workspace = Workspace::get();
    let choose = move |id: &str| {
        let model = model::find(id);
        workspace.choose(|options| options.workload.model = model);
    };
    let suggested = model::built_in().iter().filter(|built_in| inference.suggestions.contains(&built_in.id));
    let suggestion = move |built_in: &'static model::BuiltIn| {
        view! {
            <button class="button small" type="button" title="Its layers fit this trace" on:click=move |_| choose(&built_in.id)>
                "Use "{built_in.name.clone()}
            </button>
        }
    };
    let chosen = workspace.options.read_untracked().workload.model.as_ref().map(|model| model.source.clone());
    let chosen_id = if let Some(ModelSource::BuiltIn { id, .. }) = chosen { id } else { String::new() };
    let own = inference.model.clone().filter(|_| chosen_id.is_empty());
    let option = |built_in: &model::BuiltIn| {
        view! { <option value=built_in.id.clone() selected={built_in.id == chosen_id}>{built_in.name.clone()}</option> }
    };
    let options = model::built_in().iter().map(option).collect_view();
    let load = move |event| {
        let files = take_files(&event_target(&event));
        if !files.is_empty() {
            workspace.add_config(files);
        }
    };
    view! {
        <div class="model-choice">
            <label class="button small">"Add config.json"<input class="unseen" type="file" on:change=load /></label>
            {suggested.map(suggestion).collect_view()}
            <select aria-label="Model" on:change=move |event| choose(&event_target_value(&event))>
                <option value="">{own.unwrap_or("Pick a model".to_owned())}</option>
                {options}
            </select>
        </div>
    }
    .into_any()
}

fn form(inference: &Inference) -> AnyView {
    let workspace = Workspace::get();
    let inputs: [NodeRef<Input>; FIELDS.len()] = std::array::from_fn(|_| NodeRef::new());
    let error = RwSignal::new(None);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let current = workspace.options.read_untracked().workload.clone();
        match read(inputs, current) {
            Ok(workload) => workspace.choose(|options| options.workload = workload),
            Err(message) => error.set(Some(message)),
        }
    };
    let mut current = workspace.options.read_untracked().workload.clone();
    let field = |(field, input): (&Field, NodeRef<Input>)| {
        let value = (field.value)(&mut current).map(|number| number.to_string());
        view! {
            <label>
                {field.label}
                <input type="text" inputmode="numeric" autocomplete="off" placeholder="From the trace" node_ref=input value=value />
            </label>
        }
    };
    let fields = FIELDS.iter().zip(inputs).map(field).collect_view();
    view! {
        <form class="workload-form" on:submit=submit>
            {model_choice(inference)}
            <div class="fields">{fields}<button class="button primary" type="submit">"Use these sizes"</button></div>
            {move || error.get().map(|message: String| view! { <p class="form-error" role="alert">{message}</p> })}
        </form>
    }
    .into_any()
}

/// `workload` with the numbers of the form, or the message that says which of them is wrong.
fn read(inputs: [NodeRef<Input>; FIELDS.len()], mut workload: Workload) -> Result<Workload, String> {
    for (field, input) in FIELDS.iter().zip(inputs) {
        let text = input.get_untracked().map(|input| input.value()).unwrap_or_default();
        let number = text.trim().parse().ok().filter(|number| (1..=MAX_SIZE).contains(number));
        if number.is_none() && !text.trim().is_empty() {
            return Err(format!("“{}” must be a whole number from 1 to {}.", field.label, count(MAX_SIZE)));
        }
        *(field.value)(&mut workload) = number;
    }
    Ok(workload)
}

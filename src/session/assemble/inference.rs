//! Says what was inferred and from what, why a model was rejected, and what to supply next.

use super::checks::ModelCoverage;
use crate::analysis::inference::{Mismatch, ModelFit, Need, SizedPass, TokenSource};
use crate::cost::inferred::{Direction, Job, Sequences, Source};
use crate::findings::{Context, phrases};
use crate::model;
use crate::report::{Inference, MissingInput, ModelIdentity, Notice, NoticeCode, Request};
use crate::text::{count, counted, listed, percentage};

/// The report asks for a model once this share of kernel time is unknown, and for a detail of the run from the second.
const UNKNOWN_PERCENT_FOR_MODEL: f64 = 20.0;
const UNKNOWN_PERCENT_FOR_DETAIL: f64 = 2.0;

pub fn describe(context: &Context, coverage: &ModelCoverage, identity: &ModelIdentity) -> Option<Inference> {
    let inference = &context.analysis.inference;
    let (fit, model) = (&inference.fit, inference.workload.model.as_ref());
    let request = request(fit, coverage);
    if model.is_none() && request.is_none() && !coverage.has_inferred_work() {
        return None;
    }
    // A model's name in the trace's modules or files settles its family.
    let named = identity.name.as_ref().map(|name| name.to_lowercase().replace('_', ""));
    let is_of_family = |family: &str| named.as_ref().is_none_or(|name| name.starts_with(family));
    let suggested =
        model::built_in().iter().filter(|it| fit.candidates.contains(&it.id.as_str()) && is_of_family(&it.family));
    Some(Inference {
        inferred_percent: coverage.inferred,
        account: account(context, coverage),
        model: model.map(|model| model.name().to_owned()),
        layers: fit.layers.filter(|_| fit.is_regular),
        request,
        suggestions: suggested.map(|built_in| built_in.id.clone()).collect(),
    })
}

fn request(fit: &ModelFit, coverage: &ModelCoverage) -> Option<Request> {
    let (missing, what) = match fit.need {
        _ if fit.lacks_model() && coverage.unknown >= UNKNOWN_PERCENT_FOR_MODEL => {
            let sentence = "Add the model's Hugging Face `config.json` to put its GEMMs and attention on the roofline.";
            return Some(Request { missing: MissingInput::Model, sentence: sentence.to_owned() });
        }
        _ if coverage.unknown < UNKNOWN_PERCENT_FOR_DETAIL => return None,
        None => return None,
        Some(Need::Tokens) => (MissingInput::Batch, "the batch size and the sequence length to put the layers"),
        Some(Need::Lengths) => (MissingInput::Batch, "the batch size and the sequence length to put attention"),
        Some(Need::TensorParallel) => {
            (MissingInput::TensorParallel, "the degree of tensor parallelism to put the layers")
        }
        Some(Need::ExpertParallel) => {
            (MissingInput::ExpertParallel, "the degree of expert parallelism to put the experts")
        }
    };
    Some(Request { missing, sentence: format!("Give {what} on the roofline.") })
}

fn account(context: &Context, coverage: &ModelCoverage) -> String {
    let inference = &context.analysis.inference;
    let rows = context.analysis.rows.iter().filter_map(|row| row.inferred.as_ref());
    let (mut by_model, mut by_launch) = (false, false);
    for label in rows {
        by_model |= matches!(label.source, Source::Model { .. });
        by_launch |= label.source == Source::LaunchSize;
    }
    let mut sources = Vec::new();
    sources.extend(inference.workload.model.as_ref().filter(|_| by_model).map(phrases::sizes_of));
    sources.extend(by_launch.then(|| "the kernels' names and launch sizes".to_owned()));
    if sources.is_empty() {
        return "No work is inferred.".to_owned();
    }
    let mut sentences = vec![format!(
        "The work of {} of kernel time is inferred from {}.",
        percentage(coverage.inferred),
        sources.join(", and from ")
    )];
    if by_model {
        sentences.extend(passes(&inference.fit));
    }
    sentences.join(" ")
}

/// Sentences on the passes that the model was fitted to.
fn passes(fit: &ModelFit) -> Vec<String> {
    let ModelFit { sized, forward_passes, .. } = fit;
    let tokens = || sized.iter().map(|pass| pass.tokens);
    let (Some(fewest), Some(most), Some(last)) = (tokens().min(), tokens().max(), sized.last()) else {
        return Vec::new();
    };
    let amount = match last.sequences {
        _ if fewest < most => format!("{} to {} tokens", count(fewest), count(most)),
        Some(Sequences::Even { count: sequences, length }) => {
            format!("{} of {} tokens", counted(sequences, "sequence"), count(length))
        }
        _ => counted(most, "token"),
    };
    let source =
        |(source, name): (TokenSource, &str)| sized.iter().any(|pass| pass.source == source).then(|| name.to_owned());
    let sources = [
        (TokenSource::Annotation, "the engine's annotations"),
        (TokenSource::LaunchSizes, "launch sizes"),
        (TokenSource::User, "the batch that was given"),
    ];
    let sources: Vec<String> = sources.into_iter().filter_map(source).collect();
    let mut sentences = vec![format!("A forward pass has {amount}, according to {}.", listed(&sources))];
    sentences.extend(sharding(last));
    if sized.len() < *forward_passes {
        sentences.push(format!(
            "The model fits {} of {} forward passes.",
            count(sized.len() as u64),
            count(*forward_passes as u64)
        ));
    }
    if fit.unsized_backward_passes > 0 {
        sentences
            .push("The backward pass does not have two GEMMs for each forward one, so it is left unknown.".to_owned());
    }
    sentences
}

fn sharding(pass: &SizedPass) -> Option<String> {
    let tensor = pass.sharding.tensor;
    match pass.sharding.experts.filter(|&experts| experts > tensor) {
        Some(experts) if tensor > 1 => {
            Some(format!("The weights are taken to be split over {tensor} GPUs, and the experts over {experts}."))
        }
        Some(experts) => Some(format!("The experts are taken to be split over {experts} GPUs.")),
        None => (tensor > 1).then(|| format!("The weights are taken to be split over {tensor} GPUs.")),
    }
}

pub fn mismatch_notice(context: &Context) -> Option<Notice> {
    let inference = &context.analysis.inference;
    let model = inference.workload.model.as_ref()?;
    let name = |job: Job| job.name(Direction::Forward);
    let reason = match inference.fit.mismatch? {
        Mismatch::NoLayers => "the trace has no repeated layers with attention".to_owned(),
        Mismatch::Layers { found } => {
            format!("the trace has {found} layers, and the model has {}", model.transformers[0].layers)
        }
        Mismatch::Experts { in_trace: true } => "the trace runs MoE kernels, and the model has no experts".to_owned(),
        Mismatch::Experts { in_trace: false } => {
            "the model has experts, and no kernel in the trace runs them together".to_owned()
        }
        Mismatch::Gemms { found } => {
            format!(
                "a layer in the trace has {}, in no order that this model is known to run",
                counted(found as u64, "GEMM")
            )
        }
        Mismatch::Activation => "one of them has a GELU where the other has a SiLU".to_owned(),
        Mismatch::LaunchSize { job, tokens } => {
            format!("with {}, the launch size of the {} contradicts it", counted(tokens, "token"), name(job))
        }
        Mismatch::Efficiency { job, percent, tokens } => format!(
            "with {}, the {} would run at {} of the roof",
            counted(tokens, "token"),
            job.map_or("GEMMs".to_owned(), name),
            percentage(percent)
        ),
    };
    let sizes = phrases::sizes_of(model);
    let message = if inference.fit.sized.is_empty() {
        format!("The trace does not fit {sizes}, so they are not used: {reason}.")
    } else {
        format!("Some passes do not fit {sizes}, and their work is left unknown: {reason}.")
    };
    Some(Notice::warning(NoticeCode::ModelMismatch, message))
}

//! Puts the fixes and the next lever into words.

mod lever;
mod predictions;

pub use lever::next_lever;
pub use predictions::predictions;

use super::candidate::{Candidate, MIN_GAIN_PERCENT, MIN_SPEEDUP, Priced, State};
use super::experiments::ExperimentResult;
use super::pricing::{Pricer, limit_name};
use super::results;
use super::trials::Trial;
use crate::findings::{Context, ExperimentKind};
use crate::report::{DeviceKind, ExperimentOffer, Fix, Label, Pricing};
use crate::text::{capitalised, duration, factor, speedup_range};

pub fn fix(candidate: &Candidate, pricer: &Pricer, results: &[ExperimentResult]) -> Fix {
    let listed = |evidence: &str| Fix {
        id: candidate.fix.id.to_owned(),
        status: candidate.status(),
        title: candidate.fix.name.to_owned(),
        location: None,
        speedup: None,
        low: None,
        high: None,
        findings: candidate.findings.clone(),
        evidence: evidence.to_owned(),
        action: None,
        code: None,
        pricing: None,
    };
    match &candidate.state {
        State::InUse(evidence) | State::RuledOut(evidence) => listed(evidence),
        State::CannotTell(question) => Fix {
            action: Some(question.how_to_record.clone()),
            code: question.code.clone(),
            ..listed(&question.evidence)
        },
        State::Priced(priced) => {
            let Priced { plan, gain, .. } = &**priced;
            Fix {
                title: plan.title.clone(),
                location: plan.location.clone(),
                speedup: Some(gain.speedup.expected),
                low: Some(gain.speedup.low),
                high: Some(gain.speedup.high),
                action: Some(plan.action.clone()),
                code: plan.code.clone(),
                pricing: Some(pricing(priced, pricer, results)),
                ..listed(&evidence(priced))
            }
        }
    }
}

fn pricing(priced: &Priced, pricer: &Pricer, results: &[ExperimentResult]) -> Pricing {
    let feasibility = priced.feasibility();
    Pricing {
        before_ms: pricer.times.total / 1e6,
        after_ms: priced.gain.after / 1e6,
        is_throughput: priced.plan.doubles_work,
        label: priced.label,
        assumption: priced.plan.assumption.clone(),
        next_limit: limit_name(priced.gain.limit).to_owned(),
        confidence: feasibility.chance.confidence(),
        effort: feasibility.effort.name().to_owned(),
        falsifier: falsifier(priced, pricer),
        experiment: offer(&priced.trial, results),
    }
}

fn evidence(priced: &Priced) -> String {
    format!("{} {}", priced.plan.problem, priced.plan.details).trim_end().to_owned()
}

fn offer(trial: &Trial, results: &[ExperimentResult]) -> ExperimentOffer {
    let experiment = &trial.experiment;
    ExperimentOffer {
        id: experiment.id(),
        compares: experiment.compares(),
        refusal: experiment.check().err().map(|refusal| refusal.to_string()),
        result: results::shown(experiment, results),
    }
}

/// The change with its effect: `Enable CUDA graphs: 84.5 ms to 19.2 ms`.
fn change_and_effect(priced: &Priced, pricer: &Pricer) -> String {
    let effect = if priced.plan.doubles_work {
        format!("{} the throughput", factor(priced.gain.speedup.expected))
    } else {
        format!("{} to {} a step", duration(pricer.times.total), duration(priced.gain.after))
    };
    format!("{}: {effect}", priced.plan.title)
}

/// The observation that would prove the prediction wrong: a result below its range.
fn falsifier(priced: &Priced, pricer: &Pricer) -> String {
    let low = priced.gain.speedup.low.max(MIN_SPEEDUP.min(priced.gain.speedup.expected));
    let by_trace = if priced.plan.doubles_work {
        format!("throughput rises by less than {}", factor(low))
    } else {
        format!("a step still takes over {} after the change", duration(pricer.times.total / low))
    };
    let experiment = &priced.trial.experiment;
    let observation = match experiment.kind {
        _ if priced.label == Label::Measured || experiment.check().is_err() => capitalised(&by_trace),
        ExperimentKind::Counters => format!("The counters show the kernel already at a limit, or {by_trace}"),
        _ => format!("The experiment ({}) gains under {MIN_GAIN_PERCENT}%, or {by_trace}", experiment.compares()),
    };
    format!("{observation}. That would suggest that {}.", priced.fix.feasibility.alternative_explanation)
}

/// Sentences on what the trace cannot tell, and on the lever or why there is none.
pub fn summary(context: &Context, pricer: &Pricer, lever: Option<&Priced>, open: Option<&Candidate>) -> String {
    let question = open.and_then(Candidate::question).map(|open| format!("{} {}", open.evidence, open.how_to_record));
    let next = lever.map(|lever| {
        let speedup = lever.gain.speedup;
        let figures = format!("{}, likely {}", factor(speedup.expected), speedup_range(speedup.low, speedup.high));
        format!("{} ({figures}).", change_and_effect(lever, pricer))
    });
    match (question, next) {
        (Some(question), Some(next)) => format!("{question} Until then, the best that can be priced is small. {next}"),
        (Some(only), None) | (None, Some(only)) => only,
        (None, None) if context.device_kind() == DeviceKind::Tpu => {
            "Ridgepoint prices fixes only for GPUs, so the findings say where the time goes and no gain is predicted."
                .into()
        }
        (None, None) => "None of the fixes that Ridgepoint knows is expected to gain enough to advise.".into(),
    }
}

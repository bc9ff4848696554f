//! Corrects a fix's edits with the results of its experiments.

use rustc_hash::FxHashSet;

use super::experiments::{Experiment, ExperimentResult, Judgement};
use super::inputs::Inputs;
use super::plan::{Fix, Plan};
use super::pricing::Pricer;
use super::step::StepEvent;
use super::trials::{Target, Trial};
use crate::analysis::replay::{Case, Edit, Estimate};
use crate::report::{Label, Notice, NoticeCode};
use crate::text::{code, factor};

/// The range round a measured time. An op runs a little differently inside a model than on its own.
const MEASURED_SPREAD: Estimate = Estimate::new(1.1, 1.0, 0.95);

/// The last of the results of an experiment that is evidence, or else the last that is not.
pub fn judgement(experiment: &Experiment, results: &[ExperimentResult]) -> Option<Judgement> {
    if results.is_empty() {
        return None;
    }
    let id = experiment.id();
    let judgements = results.iter().filter(|result| result.id == id).map(|result| result.judge(experiment));
    judgements.max_by_key(|judgement| !matches!(judgement, Judgement::NotEvidence { .. }))
}

/// What the result of an experiment showed, in sentences.
pub fn shown(experiment: &Experiment, results: &[ExperimentResult]) -> Option<String> {
    Some(match judgement(experiment, results)? {
        Judgement::NotEvidence { reason } => format!("The result is not evidence, because {reason}."),
        Judgement::Diagnostic { detail } | Judgement::Refuted { detail, .. } | Judgement::Supported { detail, .. } => {
            detail
        }
    })
}

/// Puts measured speeds in place of assumed ones, and returns the label that the fix's figure earns. `trials` test
/// this fix, and the first is its own.
pub fn apply(
    fix: &Fix,
    plan: &mut Plan,
    trials: &[Trial],
    results: &[ExperimentResult],
    inputs: &Inputs,
    pricer: &Pricer,
) -> Label {
    // The precision experiment times two changes, and each fix must be judged by its own.
    let results: Vec<ExperimentResult> = results.iter().map(|result| result.for_fix(fix.id)).collect();
    if results.is_empty() {
        return Label::Predicted;
    }
    let assumed = saving(inputs, &plan.edits, |_| true);
    let (mut measured, mut label) = (0.0, Label::Predicted);
    for (position, trial) in trials.iter().enumerate() {
        let speedup = match judgement(&trial.experiment, &results) {
            Some(Judgement::Supported { speedup, .. }) => speedup,
            Some(Judgement::Refuted { .. }) if position == 0 => {
                (plan.edits, plan.ceiling) = (Vec::new(), Vec::new());
                return Label::Refuted;
            }
            Some(Judgement::Refuted { .. }) => 1.0,
            _ => continue,
        };
        if let Target::Mechanism = trial.target {
            // A step cannot gain more than the work that was timed did. A larger result confirms only the mechanism.
            if position == 0 && speedup < pricer.outcome(&plan.edits, Case::Expected).ratio {
                plan.edits = vec![Edit::ScaleStep(Estimate::exactly(1.0 / speedup))];
                plan.ceiling = Vec::new();
                plan.assumption = format!("the step gains the {} that the experiment measured", factor(speedup));
                return Label::Measured;
            }
            continue;
        }
        let timed: Vec<StepEvent> = inputs.step.events().filter(|each| is_target(&trial.target, each)).collect();
        let indices: FxHashSet<usize> = timed.iter().map(|each| each.index).collect();
        measured += saving(inputs, &plan.edits, |event| indices.contains(&event));
        plan.edits.retain(|edit| !matches!(edit, Edit::ScaleEvent(event, _) if indices.contains(event)));
        plan.edits.extend(timed.iter().map(|each| each.scaled(MEASURED_SPREAD.map(|time| (time / speedup).min(1.0)))));
        if assumed > 0.0 && 2.0 * measured >= assumed {
            label = Label::Measured;
        }
    }
    if label == Label::Measured {
        plan.assumption = "the model's ops gain what the experiment measured".to_owned();
    }
    label
}

fn is_target(target: &Target, each: &StepEvent) -> bool {
    match target {
        Target::Row(row) => each.row_index() == Some(*row),
        Target::Calls(calls) => each.event.call().is_some_and(|call| calls.binary_search(&call).is_ok()),
        Target::Mechanism => false,
    }
}

/// The kernel time that the edits are expected to take from the events that pass a test.
fn saving(inputs: &Inputs, edits: &[Edit], counts: impl Fn(usize) -> bool) -> f64 {
    let mut saving = 0.0;
    for edit in edits {
        if let &Edit::ScaleEvent(event, factor) = edit
            && counts(event)
        {
            saving += inputs.context.analysis.events[event].duration() as f64 * (1.0 - factor.expected);
        }
    }
    saving
}

/// A warning for each result that changes nothing, because it belongs to no experiment or is not evidence.
pub fn notices(experiments: &[Experiment], results: &[ExperimentResult]) -> Vec<Notice> {
    let notice = |result: &ExperimentResult| {
        let id = code(&result.id);
        let Some(experiment) = experiments.iter().find(|experiment| experiment.id() == result.id) else {
            let message =
                format!("The result of experiment {id} belongs to no finding of this report, and is not used.");
            return Some(Notice::warning(NoticeCode::UnusedResult, message));
        };
        let Judgement::NotEvidence { reason } = result.judge(experiment) else { return None };
        let message = format!("The result of experiment {id} is not evidence, because {reason}. It changes no figure.");
        Some(Notice::warning(NoticeCode::NotEvidence, message))
    };
    results.iter().filter_map(notice).collect()
}

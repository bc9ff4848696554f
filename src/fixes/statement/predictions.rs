//! The report's `predictions`, through which a finding's gain and experiment are looked up.

use super::offer;
use crate::findings::Feasibility;
use crate::fixes::candidate::{Candidate, Priced};
use crate::fixes::experiments::{Experiment, ExperimentResult};
use crate::fixes::trials::Trial;
use crate::report::{FixStatus, Label, Prediction};
use crate::text::capitalised;

/// A prediction for each priced fix, then one for each remaining finding, and the experiment behind each. A finding
/// has the figures of its fix.
pub fn predictions(
    candidates: &[Candidate],
    finding_trials: &[Trial],
    results: &[ExperimentResult],
) -> (Vec<Prediction>, Vec<Experiment>) {
    let (mut predictions, mut experiments): (Vec<Prediction>, _) = (Vec::new(), Vec::new());
    for (position, candidate) in candidates.iter().enumerate() {
        let Some(priced) = candidate.priced() else { continue };
        let is_lever = position == 0 && candidate.status() == FixStatus::Proposed;
        let is_listed = predictions.iter().any(|earlier| earlier.finding == priced.trial.finding);
        predictions.push(Prediction {
            title: priced.plan.title.clone(),
            finding: priced.trial.finding.filter(|_| !is_listed),
            lost_because: (!is_lever).then(|| why_it_lost(candidate, priced)),
            ..of_fix(priced, &priced.trial, results)
        });
        experiments.push(priced.trial.experiment.clone());
    }
    for trial in finding_trials {
        if trial.finding.is_some() && predictions.iter().any(|earlier| earlier.finding == trial.finding) {
            continue;
        }
        let removes = |candidate: &&Candidate| trial.finding.is_some_and(|at| candidate.findings.contains(&at));
        predictions.push(match candidates.iter().filter(removes).find_map(Candidate::priced) {
            Some(priced) => Prediction {
                lost_because: Some(format!("it is part of the fix \"{}\"", priced.plan.title)),
                ..of_fix(priced, trial, results)
            },
            None => unpriced(trial, results),
        });
        experiments.push(trial.experiment.clone());
    }
    (predictions, experiments)
}

fn of_fix(priced: &Priced, trial: &Trial, results: &[ExperimentResult]) -> Prediction {
    Prediction {
        fix: Some(priced.fix.id.to_owned()),
        speedup: Some(priced.gain.speedup.expected),
        best_case_speedup: priced.best_case,
        label: priced.label,
        judgement: judgement(priced.feasibility()),
        explanations: [priced.plan.problem.clone(), capitalised(priced.fix.feasibility.alternative_explanation)],
        ..unpriced(trial, results)
    }
}

fn unpriced(trial: &Trial, results: &[ExperimentResult]) -> Prediction {
    Prediction {
        fix: None,
        title: trial.title.clone(),
        finding: trial.finding,
        speedup: None,
        best_case_speedup: 100.0 / (100.0 - trial.percent).max(1.0),
        label: Label::Unresolved,
        judgement: judgement(trial.feasibility),
        lost_because: Some("no known fix applies to it".to_owned()),
        explanations: [trial.title.clone(), capitalised(trial.feasibility.alternative_explanation)],
        experiment: offer(trial, results),
    }
}

fn judgement(feasibility: Feasibility) -> String {
    let (confidence, effort) = (feasibility.chance.confidence().name(), feasibility.effort.name());
    format!("Confidence: {confidence}. Effort: {effort}. {}.", capitalised(feasibility.reason))
}

/// Why a priced fix is not the lever, as a clause.
fn why_it_lost(candidate: &Candidate, priced: &Priced) -> String {
    match candidate.status() {
        _ if priced.label == Label::Refuted => "its experiment showed no gain".to_owned(),
        FixStatus::Proposed => "it gains less for its risk and effort".to_owned(),
        _ => "it gains too little".to_owned(),
    }
}

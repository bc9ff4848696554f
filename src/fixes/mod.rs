//! Changes that a user can make: which apply, what each should gain, which to make next, and how to test it.
//!
//! Each file of [`catalogue`] assesses one change and lists its edits to the replay. `pricing` replays them, `results`
//! corrects them with experiments, `ranking` orders them, and `statement` puts the outcome into words.

mod attention;
mod candidate;
mod catalogue;
mod collectives;
mod comparable_work;
mod decode;
pub mod experiments;
mod gathering;
mod host_copies;
mod inputs;
pub mod location;
mod pauses;
mod plan;
mod precision;
mod pricing;
mod projection;
mod ranking;
mod results;
mod statement;
mod step;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod trials;
mod what_if;
mod without_timeline;

pub use inputs::Diagnoses;
pub use projection::project;
pub use step::StepTimes;
pub use what_if::{CategorySpeed, Changes, Replayable, what_if};
pub use without_timeline::advise_without_timeline;

use crate::analysis::replay::ReplayProgram;
use crate::findings::Context;
use crate::report::{DeviceKind, Findings, Fix, FollowUp, NextLever, Notice, Prediction, StepCollective};
use candidate::Candidate;
use experiments::{Experiment, ExperimentResult};
use inputs::Inputs;
use pricing::Pricer;

/// The advice of a report.
#[derive(Default)]
pub struct Advice {
    pub fixes: Vec<Fix>,
    pub lever: Option<NextLever>,
    pub follow_ups: Vec<FollowUp>,
    pub open_question: Option<String>,
    pub predictions: Vec<Prediction>,
    pub collectives: Vec<StepCollective>,
    /// The report's first sentence, if the lever is large enough to be what limits the step.
    pub headline: Option<String>,
    /// Sentences on the lever, or on why there is none.
    pub summary: String,
    pub notices: Vec<Notice>,
    pub kept: Kept,
}

/// What a session keeps of the advice, to answer What if and to write scripts.
#[derive(Default)]
pub struct Kept {
    pub changes: Vec<Replayable>,
    /// The experiment of each prediction.
    pub experiments: Vec<Experiment>,
}

/// Assesses, prices and ranks every fix. The `findings` that a fix removes are reworded to agree with it.
pub fn advise(
    context: &Context,
    program: Option<&ReplayProgram>,
    diagnoses: Diagnoses,
    results: &[ExperimentResult],
    findings: &mut Findings,
) -> Advice {
    let inputs = Inputs::new(context, program, diagnoses);
    let pricer = Pricer::new(context.analysis, program, &inputs.step.times);
    let finding_trials = trials::of_findings(&inputs, findings);
    // Every fix is a change to a GPU program.
    let catalogue = if context.device_kind() == DeviceKind::Gpu { catalogue::FIXES } else { &[] };
    let assess = |fix| Candidate::assess(fix, &inputs, &pricer, &finding_trials, results);
    let mut candidates: Vec<Candidate> = catalogue.iter().filter_map(assess).collect();
    ranking::sort(&mut candidates);
    gathering::align_actions(&inputs, &candidates, findings);

    let lever = candidates.first().and_then(Candidate::proposed);
    let open_question = ranking::open_question(&candidates, lever);
    let (predictions, experiments) = statement::predictions(&candidates, &finding_trials, results);
    Advice {
        fixes: candidates.iter().map(|candidate| statement::fix(candidate, &pricer, results)).collect(),
        lever: lever.map(|lever| statement::next_lever(&inputs, &pricer, lever)),
        follow_ups: ranking::follow_ups(&candidates, &pricer),
        open_question: open_question.map(|candidate| candidate.fix.id.to_owned()),
        collectives: collectives::table(&inputs),
        headline: lever.filter(|lever| lever.is_major()).map(|lever| lever.plan.problem.clone()),
        summary: statement::summary(context, &pricer, lever, open_question),
        notices: results::notices(&experiments, results),
        predictions,
        kept: Kept { changes: candidates.into_iter().filter_map(Candidate::into_replayable).collect(), experiments },
    }
}

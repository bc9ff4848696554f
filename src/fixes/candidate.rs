//! One fix, assessed and priced for one trace.

use super::experiments::ExperimentResult;
use super::inputs::Inputs;
use super::plan::{Assessment, Fix, Plan, Question};
use super::pricing::{Gain, Pricer};
use super::trials::{self, Trial};
use super::what_if::Replayable;
use super::{gathering, pauses, results};
use crate::analysis::replay::{Case, Edit};
use crate::findings::{Chance, Feasibility};
use crate::report::{FindingRef, FixStatus, Label};

/// A smaller gain is lost in the spread of most runs.
pub const MIN_GAIN_PERCENT: f64 = 2.0;
pub const MIN_SPEEDUP: f64 = 1.0 + MIN_GAIN_PERCENT / 100.0;
/// A fix that may well gain nothing needs more to be worth trying.
const MIN_UNLIKELY_SPEEDUP: f64 = 1.05;
/// A fix that gains this much removes what limits the step, so its problem is the report's headline.
const MAJOR_SPEEDUP: f64 = 1.1;

pub struct Candidate {
    pub fix: &'static Fix,
    pub findings: Vec<FindingRef>,
    pub state: State,
}

pub enum State {
    Priced(Box<Priced>),
    InUse(String),
    RuledOut(String),
    CannotTell(Question),
}

pub struct Priced {
    pub fix: &'static Fix,
    pub plan: Plan,
    pub gain: Gain,
    /// Whether it gains mostly by sparing the host launches, although it changes kernels.
    pub gains_on_host: bool,
    /// The most that such a change could gain.
    pub best_case: f64,
    pub label: Label,
    pub trial: Trial,
}

impl Candidate {
    /// Gives `None` if the trace holds nothing that the fix concerns.
    pub fn assess(
        fix: &'static Fix,
        inputs: &Inputs,
        pricer: &Pricer,
        finding_trials: &[Trial],
        results: &[ExperimentResult],
    ) -> Option<Self> {
        let assessment = (fix.assess)(inputs)?;
        let findings = gathering::findings_of(fix, &assessment, inputs);
        let state = match assessment {
            Assessment::InUse(evidence) => State::InUse(evidence),
            Assessment::RuledOut(evidence) => State::RuledOut(evidence),
            Assessment::CannotTell(question) => State::CannotTell(question),
            Assessment::Applies(mut plan) => {
                let own = trials::of_fix(fix, &plan, &findings, finding_trials, inputs);
                let label = results::apply(fix, &mut plan, &own, results, inputs, pricer);
                let gain = pricer.gain(&[], &plan.edits, plan.doubles_work);
                let idle = pauses::idle_between_launches(inputs);
                let gains_on_host = inputs.step.is_launch_bound(idle) && gains_on_host(&plan, gain, pricer);
                if gains_on_host {
                    let idle = inputs.step.part(idle);
                    plan.details = format!("{} {}", plan.problem, plan.details);
                    plan.problem = format!(
                        "The step is launch-bound: the GPU is idle for {idle}, while the host launches small kernels."
                    );
                    plan.assumption += ", and their launches take no host time";
                }
                if rests_on_inferred_work(&plan, inputs) {
                    plan.details = format!("{} The work of these kernels is inferred, not recorded.", plan.details)
                        .trim_start()
                        .to_owned();
                }
                let ceiling =
                    if plan.ceiling.is_empty() { 1.0 } else { pricer.outcome(&plan.ceiling, Case::High).ratio };
                let is_small = gain.speedup.expected < MIN_SPEEDUP && label != Label::Refuted;
                match plan.partly_in_use.take().filter(|_| is_small) {
                    Some(evidence) => State::InUse(evidence),
                    None => {
                        let (best_case, trial) = (gain.speedup.high.max(ceiling), own[0].clone());
                        State::Priced(Box::new(Priced {
                            fix,
                            plan: *plan,
                            gain,
                            gains_on_host,
                            best_case,
                            label,
                            trial,
                        }))
                    }
                }
            }
        };
        Some(Self { fix, findings, state })
    }

    pub fn status(&self) -> FixStatus {
        match &self.state {
            State::Priced(priced) if priced.is_worth(priced.gain.speedup.expected) => FixStatus::Proposed,
            State::Priced(_) | State::RuledOut(_) => FixStatus::TooSmall,
            State::InUse(_) => FixStatus::InUse,
            State::CannotTell(_) => FixStatus::CannotTell,
        }
    }

    pub fn priced(&self) -> Option<&Priced> {
        if let State::Priced(priced) = &self.state { Some(priced) } else { None }
    }

    pub fn proposed(&self) -> Option<&Priced> {
        self.priced().filter(|_| self.status() == FixStatus::Proposed)
    }

    pub fn question(&self) -> Option<&Question> {
        if let State::CannotTell(question) = &self.state { Some(question) } else { None }
    }

    pub fn into_replayable(self) -> Option<Replayable> {
        let State::Priced(priced) = self.state else { return None };
        let Plan { edits, doubles_work, .. } = priced.plan;
        Some(Replayable { id: self.fix.id, includes: self.fix.includes, edits, doubles_work })
    }
}

/// Whether most of the kernel time that a plan shortens has inferred work.
fn rests_on_inferred_work(plan: &Plan, inputs: &Inputs) -> bool {
    let analysis = inputs.context.analysis;
    let (mut inferred, mut all) = (0, 0);
    for edit in &plan.edits {
        let Edit::ScaleEvent(index, _) = *edit else { continue };
        let event = &analysis.events[index];
        all += event.duration();
        if analysis.row_of(event).is_some_and(|row| row.inferred.is_some()) {
            inferred += event.duration();
        }
    }
    inferred > all / 2
}

fn gains_on_host(plan: &Plan, gain: Gain, pricer: &Pricer) -> bool {
    let on_gpu: Vec<Edit> = plan.edits.iter().copied().filter(|edit| !matches!(edit, Edit::MergeEvent(_))).collect();
    on_gpu.len() < plan.edits.len()
        && 2.0 * (pricer.outcome(&on_gpu, Case::Expected).ratio - 1.0) < gain.speedup.expected - 1.0
}

impl Priced {
    pub fn is_major(&self) -> bool {
        self.gain.speedup.expected >= MAJOR_SPEEDUP && self.gain.speedup.low > 1.0
    }

    /// Whether its figure comes from this rank's replay, and not from the other ranks or an experiment.
    pub fn is_replayed(&self) -> bool {
        !self.plan.edits.iter().any(|edit| matches!(edit, Edit::ScaleStep(_)))
    }

    /// Whether a speed-up is enough for this change to be advised.
    pub fn is_worth(&self, speedup: f64) -> bool {
        speedup >= if self.feasibility().chance == Chance::Unlikely { MIN_UNLIKELY_SPEEDUP } else { MIN_SPEEDUP }
    }

    pub fn feasibility(&self) -> Feasibility {
        let usual = self.fix.feasibility;
        let chance = self.plan.chance.unwrap_or(usual.chance);
        let chance = match self.label {
            Label::Measured => Chance::Likely,
            // The replay cannot tell how much of the host's time before a launch is that op's.
            _ if self.gains_on_host && chance == Chance::Likely => Chance::Even,
            _ => chance,
        };
        Feasibility { chance, ..usual }
    }
}

//! Orders the fixes, and chooses the two that follow the lever.

use super::candidate::{Candidate, Priced};
use super::pricing::{Pricer, limit_name};
use crate::analysis::replay::Case;
use crate::findings::{Chance, Effort, Feasibility};
use crate::report::{FixStatus, FollowUp, LeverKind};

const FOLLOW_UPS: usize = 2;
/// A question that concerns less of the step than this is not worth another recording.
const MIN_OPEN_PERCENT: f64 = 15.0;

/// What a speed-up is worth: its logarithm, so that gains add, times its chance and divided by its effort.
pub fn worth(speedup: f64, feasibility: Feasibility) -> f64 {
    let chance = match feasibility.chance {
        Chance::Likely => 0.9,
        Chance::Even => 0.6,
        Chance::Unlikely => 0.3,
    };
    let effort = match feasibility.effort {
        Effort::Hours => 1.0,
        Effort::Days => 1.4,
        Effort::Weeks => 3.0,
    };
    speedup.ln() * chance / effort
}

/// Sorts by status, and within one best first. Unpriced fixes keep the order of the catalogue.
pub fn sort(candidates: &mut [Candidate]) {
    // Not every program can grow its batch, so that advice never leads while a step can be made much shorter.
    let can_shorten =
        candidates.iter().filter_map(Candidate::proposed).any(|each| each.is_major() && !each.plan.doubles_work);
    let score = |candidate: &Candidate| match (candidate.priced(), candidate.question()) {
        (Some(priced), _) if priced.plan.doubles_work && can_shorten => 0.0,
        (Some(priced), _) => worth(priced.gain.speedup.expected, priced.feasibility()),
        // Whether the kernels are slow is the last thing to ask, while much of the step is not spent in them.
        (_, Some(question)) if candidate.fix.kind == LeverKind::Kernel => question.percent.min(MIN_OPEN_PERCENT),
        (_, Some(question)) => question.percent,
        _ => -1.0,
    };
    candidates.sort_by(|a, b| a.status().cmp(&b.status()).then(score(b).total_cmp(&score(a))));
}

/// The largest thing that the trace cannot tell, unless the lever is large enough to come first.
pub fn open_question<'c>(candidates: &'c [Candidate], lever: Option<&Priced>) -> Option<&'c Candidate> {
    let largest = candidates.iter().find(|candidate| candidate.status() == FixStatus::CannotTell)?;
    let matters = largest.question().is_some_and(|question| question.percent >= MIN_OPEN_PERCENT);
    (matters && !lever.is_some_and(Priced::is_major)).then_some(largest)
}

/// Picks the best fix again with the lever made, and once more with both. One that gains nothing now may gain then.
pub fn follow_ups(candidates: &[Candidate], pricer: &Pricer) -> Vec<FollowUp> {
    let Some(lever) = candidates.first().and_then(Candidate::proposed) else { return Vec::new() };
    // A gain from outside the replay leaves no changed step to price others against.
    if !lever.is_replayed() {
        return Vec::new();
    }
    let (mut made, mut edits) = (vec![lever], lever.plan.edits.clone());
    let mut follow_ups = Vec::new();
    while follow_ups.len() < FOLLOW_UPS {
        let before = pricer.outcome(&edits, Case::Expected).ratio;
        let mut best: Option<(f64, &Priced)> = None;
        for next in candidates.iter().filter_map(Candidate::priced) {
            if next.plan.doubles_work || next.plan.edits.is_empty() || made.iter().any(|each| overlap(each, next)) {
                continue;
            }
            let speedup = pricer.outcome(&[&edits[..], &next.plan.edits].concat(), Case::Expected).ratio / before;
            let score = worth(speedup, next.feasibility());
            if next.is_worth(speedup) && best.is_none_or(|(highest, _)| score > highest) {
                best = Some((score, next));
            }
        }
        let is_new_batch = |next: &&Priced| next.plan.doubles_work && made.iter().all(|each| !overlap(each, next));
        let larger_batch = || candidates.iter().filter_map(Candidate::proposed).find(is_new_batch);
        let Some(next) = best.map(|(_, next)| next).or_else(larger_batch) else { break };
        let gain = pricer.gain(&edits, &next.plan.edits, next.plan.doubles_work);
        if !next.is_worth(gain.speedup.expected) {
            break;
        }
        follow_ups.push(FollowUp {
            fix: next.fix.id.to_owned(),
            title: next.plan.title.clone(),
            speedup: gain.speedup.expected,
            low: gain.speedup.low,
            high: gain.speedup.high,
            is_throughput: next.plan.doubles_work,
            after_ms: gain.after / 1e6,
            next_limit: limit_name(gain.limit).to_owned(),
        });
        edits.extend(&next.plan.edits);
        made.push(next);
    }
    follow_ups
}

/// Whether two fixes claim the same gain.
fn overlap(a: &Priced, b: &Priced) -> bool {
    a.fix.id == b.fix.id || a.fix.includes.contains(&b.fix.id) || b.fix.includes.contains(&a.fix.id)
}

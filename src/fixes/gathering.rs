//! Joins each fix to the findings that it removes, and makes their advice agree with it.

use rustc_hash::FxHashSet;

use super::candidate::{Candidate, State};
use super::inputs::Inputs;
use super::plan::{Assessment, Fix, Plan};
use crate::analysis::replay::Edit;
use crate::findings::fusion;
use crate::report::{FindingRef, Findings, Tier};
use crate::text::factor;

/// A kernel whose time falls to this share or less has been replaced, not tuned.
const REPLACED: f64 = 0.55;

/// The findings that a fix removes. One that does not apply still answers the system findings that call for it.
pub fn findings_of(fix: &Fix, assessment: &Assessment, inputs: &Inputs) -> Vec<FindingRef> {
    let at = |tier, index: usize| FindingRef { tier, rank: index + 1 };
    let mut found = Vec::new();
    for (index, flagged) in inputs.diagnoses.system.iter().enumerate() {
        if Some(flagged.remedy) == fix.remedy {
            found.push(at(Tier::System, index));
        }
    }
    let Assessment::Applies(plan) = assessment else { return found };
    found.extend(&plan.also_removes);
    for (index, opportunity) in inputs.diagnoses.fusion.iter().enumerate() {
        if fix.rules.contains(&fusion::rule_of(inputs.context, opportunity).id) {
            found.push(at(Tier::Fusion, index));
        }
    }
    let times = row_times(inputs, plan);
    for (index, diagnosed) in inputs.diagnoses.compute.iter().enumerate() {
        let sum =
            |part: fn(&RowTime) -> f64| diagnosed.signatures.iter().map(|each| part(&times[each.row])).sum::<f64>();
        if fix.rules.contains(&diagnosed.rule.id) || 2.0 * sum(|row| row.replaced) > sum(|row| row.all) {
            found.push(at(Tier::Compute, index));
        }
    }
    found
}

#[derive(Clone, Copy, Default)]
struct RowTime {
    all: f64,
    replaced: f64,
}

/// For each op signature, its time and the part in kernels that the plan replaces.
fn row_times(inputs: &Inputs, plan: &Plan) -> Vec<RowTime> {
    let mut replaced = FxHashSet::default();
    for edit in &plan.edits {
        if let Edit::ScaleEvent(event, factor) = edit
            && factor.expected <= REPLACED
        {
            replaced.insert(*event);
        }
    }
    let mut times = vec![RowTime::default(); inputs.context.analysis.rows.len()];
    for kernel in inputs.step.kernels() {
        let Some(row) = kernel.row_index() else { continue };
        times[row].all += kernel.time();
        times[row].replaced += if replaced.contains(&kernel.index) { kernel.time() } else { 0.0 };
    }
    times
}

/// Gives each system finding the advice of its best fix. A compute finding whose kernels a fix replaces says so,
/// instead of how to tune them. `candidates` are in order, best first.
pub fn align_actions(inputs: &Inputs, candidates: &[Candidate], findings: &mut Findings) {
    let best = |tier, index: usize| {
        candidates.iter().find(|candidate| candidate.findings.contains(&FindingRef { tier, rank: index + 1 }))
    };
    for (index, finding) in findings.system.iter_mut().enumerate() {
        let Some(candidate) = best(Tier::System, index) else { continue };
        finding.action = match &candidate.state {
            State::Priced(priced) if candidate.proposed().is_some() => priced.plan.action.clone(),
            State::Priced(priced) => format!(
                "No change is advised for now. The best one for this would give only {} ({}).",
                factor(priced.gain.speedup.expected),
                priced.plan.title,
            ),
            State::CannotTell(question) => question.how_to_record.clone(),
            State::InUse(evidence) | State::RuledOut(evidence) => format!("No change is advised. {evidence}"),
        };
    }
    for (index, (finding, diagnosed)) in findings.compute.iter_mut().zip(inputs.diagnoses.compute).enumerate() {
        if let Some(priced) = best(Tier::Compute, index).and_then(Candidate::proposed)
            && !priced.fix.rules.contains(&diagnosed.rule.id)
        {
            finding.action = format!("{}. That replaces these kernels, so do not tune them first.", priced.plan.title);
        }
    }
}

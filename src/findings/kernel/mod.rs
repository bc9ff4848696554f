//! Advice on single kernels, from their launch parameters and their counters.

mod collect;
mod kernel_context;
pub(super) mod rules;

use std::collections::BTreeMap;

pub use collect::missing_counters;
use kernel_context::KernelContext;
pub use kernel_context::is_from_library;
use rules::{Advice, RULES, Rule};

use super::{Chance, Effort, ExperimentKind, Feasibility};
use crate::analysis::launches::{LaunchGroup, Machine};
use crate::math::round;
use crate::report::{Confidence, Difficulty, KernelFinding};
use crate::text::{code, short_kernel};

const MAX_FINDINGS: usize = 24;
/// The least share of a kernel's time that advice must gain. Less is within the noise of timing it.
const MIN_GAIN: f64 = 0.02;
const MIN_SHARE_OF_TOTAL: f64 = 0.002;
/// The share of the best case that is expected. This is judgement, not measurement.
const REALISED: f64 = 0.5;

/// A finding on one kernel, with the feasibility of its advice.
pub struct DiagnosedKernel {
    pub finding: KernelFinding,
    pub feasibility: Feasibility,
}

/// A rule's advice on the launches of a kernel that share their launch parameters.
struct AdvisedGroup<'a> {
    group: &'a LaunchGroup<'a>,
    advice: Advice,
}

/// One finding for each rule and kernel, largest expected saving first. `total` is the total time in nanoseconds,
/// or zero if that is unknown.
pub fn findings(groups: &[LaunchGroup], machine: Machine, total: f64) -> Vec<DiagnosedKernel> {
    let mut by_kernel_and_rule: BTreeMap<(&str, usize), Vec<AdvisedGroup>> = BTreeMap::new();
    // Nobody can edit a library's kernel. Someone who has collected its counters still wants to know what they show.
    for group in groups.iter().filter(|group| !is_from_library(group.name) || group.counters.is_some()) {
        let Some(kernel) = KernelContext::new(group, machine) else { continue };
        for (index, rule) in RULES.iter().enumerate() {
            if let Some(advice) = (rule.check)(&kernel)
                && advice.gain >= MIN_GAIN
            {
                by_kernel_and_rule.entry((group.name, index)).or_default().push(AdvisedGroup { group, advice });
            }
        }
    }
    let mut diagnosed: Vec<DiagnosedKernel> =
        by_kernel_and_rule.into_iter().filter_map(|((_, rule), advised)| merge(RULES[rule], &advised)).collect();
    diagnosed.retain(|DiagnosedKernel { finding, .. }| {
        finding
            .time_ms
            .is_none_or(|time_ms| time_ms * 1e6 * finding.best_gain_percent / 100.0 >= MIN_SHARE_OF_TOTAL * total)
    });
    let saving = |kernel: &DiagnosedKernel| kernel.finding.expected_saving_ms.unwrap_or(0.0);
    let gain = |kernel: &DiagnosedKernel| kernel.finding.expected_gain_percent;
    diagnosed.sort_by(|a, b| saving(b).total_cmp(&saving(a)).then(gain(b).total_cmp(&gain(a))));
    diagnosed.truncate(MAX_FINDINGS);
    diagnosed
}

/// Makes one finding of a rule's advice on one kernel. The words come from the launches with the most to gain.
fn merge(rule: &Rule, advised: &[AdvisedGroup]) -> Option<DiagnosedKernel> {
    let time: Option<f64> = advised.iter().map(|each| each.group.time).sum();
    // Launches are weighted by time if every time is known, and otherwise by their number.
    let weight = |each: &AdvisedGroup| time.and(each.group.time).unwrap_or(each.group.count as f64);
    let saving = |each: &AdvisedGroup| weight(each) * each.advice.gain;
    let AdvisedGroup { group, advice } = advised.iter().max_by(|a, b| saving(a).total_cmp(&saving(b)))?;
    let best = advised.iter().map(saving).sum::<f64>() / advised.iter().map(weight).sum::<f64>();
    if !best.is_finite() {
        return None;
    }

    let mut action = advice.action.clone();
    let (mut confidence, mut effort, mut reason) = (rule.confidence, rule.effort, rule.reason);
    if is_from_library(group.name) {
        action += " This kernel belongs to a library, so that means replacing it, for example through `torch.compile`.";
        (confidence, effort, reason) = (Confidence::Low, Difficulty::Difficult, "the kernel belongs to a library");
    }
    let finding = KernelFinding {
        rule: rule.id.to_owned(),
        title: format!("{} in {}", rule.title, code(&short_kernel(group.name))),
        kernel: group.name.to_owned(),
        launches: advised.iter().map(|each| each.group.count).fold(0, u64::saturating_add),
        time_ms: time.map(|time| time / 1e6),
        measured: rule.measured,
        evidence: advice.evidence.clone(),
        action,
        current: advice.current.clone(),
        suggested: advice.suggested.clone(),
        expected_gain_percent: round(100.0 * REALISED * best, 1),
        best_gain_percent: round(100.0 * best, 1),
        expected_saving_ms: time.map(|time| REALISED * best * time / 1e6),
        confidence,
        effort,
    };
    let chance = match confidence {
        Confidence::High => Chance::Likely,
        Confidence::Medium => Chance::Even,
        Confidence::Low => Chance::Unlikely,
    };
    let effort = match effort {
        Difficulty::Trivial | Difficulty::Easy => Effort::Hours,
        Difficulty::Moderate => Effort::Days,
        Difficulty::Difficult => Effort::Weeks,
    };
    let feasibility = Feasibility {
        chance,
        effort,
        reason,
        alternative_explanation: rule.alternative_explanation,
        experiment: ExperimentKind::Counters,
    };
    Some(DiagnosedKernel { finding, feasibility })
}

//! Compute findings: groups of op signatures that run below their roof, each worded by the rule that explains it.

mod categories;
mod op_context;
mod rules;
mod scoring;
mod surroundings;

pub use categories::{category_totals, top_bottleneck, top_operations};
use op_context::OpContext;
use rules::Diagnosis;
pub use rules::Rule;
pub use rules::attention_in_band::usual_band;
pub use rules::no_roofline::missing_for_roofline;
use scoring::{GroupKey, ScoredGroup, ScoredSignature};
pub use scoring::{MIN_FINDING_MID, is_scored};
use surroundings::Surroundings;

use super::{Context, phrases};
use crate::analysis::fusion::Opportunity;
use crate::analysis::roofline::RoofPosition;
use crate::report::{Bound, ComputeEvidence, Finding};
use crate::text::{self, counted, duration, percentage};
use crate::trace::{Nanos, millis};

/// A second cause is named if it explains this share of a finding's impact.
const MIN_SECOND_CAUSE_SHARE: f64 = 0.2;

/// A compute finding, with the rule that worded it and the signatures that it covers.
pub struct DiagnosedOps {
    pub finding: Finding<ComputeEvidence>,
    pub rule: &'static Rule,
    /// The signature that the finding's text describes, as an index into the analysis's rows.
    pub lead: usize,
    pub signatures: Vec<DiagnosedSignature>,
}

/// One op signature of a finding.
pub struct DiagnosedSignature {
    /// An index into the analysis's rows.
    pub row: usize,
    /// The id of the rule that fits this signature.
    pub rule: &'static str,
}

/// A rule that fits some of a group's signatures, with its diagnosis of the largest of them.
struct Explanation {
    rule: &'static Rule,
    lead: usize,
    diagnosis: Diagnosis,
    /// The scores of all the signatures that the rule fits, added up.
    score: f64,
}

/// The compute findings, largest impact first. `fusion` must be in the order of the fusion findings.
pub fn findings(context: &Context, fusion: &[Opportunity]) -> Vec<DiagnosedOps> {
    let surroundings = Surroundings::of(context, fusion);
    let groups = scoring::groups(context, &surroundings);
    let mut found: Vec<DiagnosedOps> =
        groups.iter().filter_map(|group| diagnose(context, &surroundings, group)).collect();
    tell_titles_apart(context, &mut found);
    let mid = |found: &DiagnosedOps| found.finding.impact.map_or(0.0, |impact| impact.mid);
    found.sort_by(|a, b| {
        mid(b).total_cmp(&mid(a)).then_with(|| a.finding.evidence.category_key.cmp(&b.finding.evidence.category_key))
    });
    found
}

/// What the first fitting rule advises for each of `rows`, or `None` for one that is not below its roof.
pub fn actions(context: &Context, rows: &[usize]) -> Vec<Option<String>> {
    let surroundings = Surroundings::of(context, &[]);
    let action = |&row: &usize| {
        if context.roofline_points[row]?.position != RoofPosition::BelowRoof {
            return None;
        }
        let (_, diagnosis) = rules::first_fitting(&OpContext::new(context, &surroundings, row))?;
        Some(diagnosis.action)
    };
    rows.iter().map(action).collect()
}

/// Adds the efficiency, or else a number, to titles that repeat, as they can among the groups of one library.
fn tell_titles_apart(context: &Context, found: &mut [DiagnosedOps]) {
    let titles: Vec<String> = found.iter().map(|found| found.finding.title.clone()).collect();
    for (position, DiagnosedOps { finding, lead, .. }) in found.iter_mut().enumerate() {
        let repeats = |titles: &[String]| titles.iter().filter(|title| **title == finding.title).count();
        if repeats(&titles) > 1 {
            let mark = match context.roofline_points[*lead] {
                Some(point) => format!(", at {} of its roof", percentage(point.efficiency)),
                None => format!(", variant {}", repeats(&titles[..=position])),
            };
            let suffix = phrases::library_suffix(&context.analysis.rows[*lead]);
            finding.title.insert_str(finding.title.len() - suffix.len(), &mark);
        }
    }
}

/// Words a group by the rule that explains most of its impact, applied to the largest signature that the rule fits.
fn diagnose(context: &Context, surroundings: &Surroundings, group: &ScoredGroup) -> Option<DiagnosedOps> {
    let rows = &context.analysis.rows;
    let mut explanations: Vec<Explanation> = Vec::new();
    let mut signatures = Vec::new();
    for &ScoredSignature { row, percent } in &group.signatures {
        let (rule, diagnosis) = rules::first_fitting(&OpContext::new(context, surroundings, row))?;
        signatures.push(DiagnosedSignature { row, rule: rule.id });
        match explanations.iter_mut().find(|known| known.rule.id == rule.id) {
            Some(known) => known.score += percent,
            None => explanations.push(Explanation { rule, lead: row, diagnosis, score: percent }),
        }
    }
    explanations.sort_by(|a, b| b.score.total_cmp(&a.score));
    let Explanation { rule, lead, mut diagnosis, .. } = explanations.remove(0);
    let is_mixed = group.key == GroupKey::Unrated && group.rows().any(|row| rows[row].name != rows[lead].name);
    if is_mixed {
        let (ops, share) = (counted(group.signatures.len() as u64, "operation"), percentage(share(context, group)));
        diagnosis.title = format!("{ops} in {share} of the time have no roofline");
        diagnosis.insight = format!(
            "The work of {ops} is not known, and they take {share} of total time. The largest: {}",
            diagnosis.insight
        );
    }

    let impact = group.impact();
    let mut reasoning = diagnosis.reasoning;
    if let Some(second) = explanations.first()
        && second.score >= MIN_SECOND_CAUSE_SHARE * group.percent()
    {
        reasoning += &format!(" Other rows here have a second cause: {}.", second.diagnosis.title);
    }
    let mut action = diagnosis.action;
    if let Some(rank) = surroundings.replaced_by[lead] {
        action = format!("Do fusion finding P{rank} first, which replaces this GEMM. Otherwise: {action}");
    }
    let row = &rows[lead];
    let time: Nanos = group.rows().map(|row| rows[row].totals.time).sum();
    let finding = Finding {
        rule: rule.id.to_owned(),
        title: text::capitalised(&diagnosis.title)
            + &if is_mixed { String::new() } else { phrases::library_suffix(row) },
        impact: Some(impact),
        insight: diagnosis.insight,
        action,
        identification: identification(context, surroundings, group, lead, time),
        reasoning,
        resolution: diagnosis.resolution.to_owned(),
        evidence: ComputeEvidence {
            category: row.category.name().to_owned(),
            category_key: row.category.key().to_string(),
            heuristic: !matches!(group.key, GroupKey::Quantified { .. }),
            time_ms: millis(time),
            percent_of_total: share(context, group),
            operations: group.rows().collect(),
        },
    };
    Some(DiagnosedOps { finding, rule, lead, signatures })
}

/// The percentage of the steady state that a group's signatures take.
fn share(context: &Context, group: &ScoredGroup) -> f64 {
    group.rows().map(|row| context.analysis.row_share(&context.analysis.rows[row])).sum()
}

/// The sentences that say which ops a finding covers, and that they take `time`.
fn identification(
    context: &Context,
    surroundings: &Surroundings,
    group: &ScoredGroup,
    lead: usize,
    time: Nanos,
) -> String {
    let rows = &context.analysis.rows;
    let lead = &rows[lead];
    let kind = match lead.library {
        _ if group.rows().any(|row| rows[row].category != lead.category) => "several categories".to_owned(),
        Some(library) if group.rows().all(|row| rows[row].library == lead.library) => {
            format!("category {}, run by {library},", lead.category.name())
        }
        _ => format!("category {}", lead.category.name()),
    };
    let mut text = format!(
        "{} in {kind} take{} {} in {}, {} of total time, {}.",
        counted(group.signatures.len() as u64, "signature"),
        if group.signatures.len() == 1 { "s" } else { "" },
        duration(time as f64),
        counted(group.rows().map(|row| rows[row].totals.calls).sum(), "call"),
        percentage(share(context, group)),
        efficiency_range(context, group),
    );
    if lead.origin.module.is_some() || lead.origin.source.is_some() {
        text += &format!(" The one described here first runs{}.", phrases::location(&lead.origin));
    }
    if let Some(label) = &lead.inferred {
        text += &format!(" Its work is inferred from {}.", phrases::inferred_from(context.analysis, label));
    }
    let claimed: Nanos = group.rows().map(|row| surroundings.claimed[row]).sum();
    if claimed > 0 {
        text += &format!(" {} of that time is scored under kernel fusion instead.", duration(claimed as f64));
    }
    text
}

/// A phrase such as `at 31% to 48% of the memory roof`.
fn efficiency_range(context: &Context, group: &ScoredGroup) -> String {
    let GroupKey::Quantified { bound, .. } = group.key else { return "with no usable roofline".to_owned() };
    let efficiencies = || group.rows().filter_map(|row| Some(context.roofline_points[row]?.efficiency));
    let low = percentage(efficiencies().fold(100.0, f64::min));
    let high = percentage(efficiencies().fold(0.0, f64::max));
    let range = if low == high { low } else { format!("{low} to {high}") };
    format!("at {range} of the {} roof", if bound == Bound::Compute { "compute" } else { "memory" })
}

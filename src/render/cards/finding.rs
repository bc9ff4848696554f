//! The card of one finding.

use crate::render::blocks::{Badge, Block, Fact, Stake};
use crate::render::sections::findings::{Placement, placement};
use crate::render::sections::{differences, evidence, fixes};
use crate::report::{ComputeEvidence, Confidence, Finding, FindingRef, Impact, Report, Tier};
use crate::text::{amount, capitalised, milliseconds, precise_percentage};

pub struct FindingCard<'a> {
    pub title: &'a str,
    pub category: Option<&'a str>,
    pub badges: Vec<Badge>,
    pub stake: Option<Stake>,
    pub insight: &'a str,
    pub action: &'a str,
    /// The gain of a fix that removes it and has no card.
    pub forecast: Option<String>,
    /// The index of its experiment among the report's predictions.
    pub prediction: Option<usize>,
    pub reasons: Vec<Fact>,
    /// Indices into the report's operations.
    pub operations: &'a [usize],
}

impl<'a> FindingCard<'a> {
    pub fn of(report: &'a Report, at: FindingRef) -> Self {
        let index = at.rank - 1;
        match at.tier {
            Tier::Compute => {
                let finding = &report.findings.compute[index];
                let ComputeEvidence { category, heuristic, operations, .. } = &finding.evidence;
                let mut badges = Vec::new();
                if operations.iter().any(|&row| report.operations[row].inferred.is_some()) {
                    badges.push(Badge::neutral("Inferred"));
                }
                badges.extend(heuristic.then(|| Badge::caution("Rough estimate")));
                Self { category: Some(category), badges, operations, ..Self::of_any_tier(report, at, finding) }
            }
            Tier::Fusion => {
                let finding = &report.findings.fusion[index];
                let confidence = finding.evidence.confidence;
                let text = format!("{} confidence", capitalised(confidence.name()));
                let badges = vec![Badge { text, is_caution: confidence == Confidence::Low }];
                Self { badges, ..Self::of_any_tier(report, at, finding) }
            }
            Tier::System => {
                let finding = &report.findings.system[index];
                let figure = precise_percentage(finding.evidence.percent_of_total);
                let stake = Some(Stake { figure, meaning: "of time affected".into() });
                Self { stake, ..Self::of_any_tier(report, at, finding) }
            }
        }
    }

    fn of_any_tier<Evidence>(report: &Report, at: FindingRef, finding: &'a Finding<Evidence>) -> Self {
        let mut reasons = Vec::new();
        for (label, reason) in [
            ("Why it is flagged", &finding.identification),
            ("Why it is slow", &finding.reasoning),
            ("Why the fix works", &finding.resolution),
        ] {
            if !reason.is_empty() {
                reasons.push(Fact::sentence(label, reason));
            }
        }
        let gain = |impact: Impact| Stake {
            figure: precise_percentage(impact.mid),
            meaning: format!("of time, {} – {}", amount(impact.low, 1), precise_percentage(impact.high)),
        };
        let fix = report.fix_for(at).filter(|_| !matches!(placement(report, at), Placement::InFix(_)));
        Self {
            title: &finding.title,
            category: None,
            badges: Vec::new(),
            stake: finding.impact.map(gain),
            insight: &finding.insight,
            action: &finding.action,
            forecast: fix.and_then(|fix| Some(format!("{}: {}.", fix.title, fixes::gain(fix)?))),
            prediction: report.predictions.iter().position(|prediction| prediction.finding == Some(at)),
            reasons,
            operations: &[],
        }
    }
}

/// The figures and tables inside an opened card. Those of a compute finding are followed by its operations.
pub fn details(report: &Report, at: FindingRef) -> Vec<Block> {
    let index = at.rank - 1;
    match at.tier {
        Tier::Compute => compute(report, &report.findings.compute[index].evidence),
        Tier::Fusion => fusion(report, index),
        Tier::System => vec![evidence::system(&report.findings.system[index].evidence)],
    }
}

fn compute(report: &Report, data: &ComputeEvidence) -> Vec<Block> {
    let time = format!("{}, {} of total time", milliseconds(data.time_ms), precise_percentage(data.percent_of_total));
    let mut facts = vec![Fact::text("Time", time)];
    if data.heuristic {
        facts.push(Fact::text("Rough estimate", "The gain comes from the share of time alone, not from a roofline."));
    }
    let mut blocks = vec![Block::Facts(facts)];
    if let Some(comparison) = &report.comparison {
        let is_listed = |row: usize| data.operations.contains(&row);
        let rows = comparison.operations.iter().filter(|it| it.basis.is_some() && it.operation.is_some_and(is_listed));
        blocks.push(differences::operations("Differences in this finding", rows.cloned().collect()).block());
    }
    blocks
}

fn fusion(report: &Report, index: usize) -> Vec<Block> {
    let data = &report.findings.fusion[index].evidence;
    // The Markdown has these in the fixed lines of its estimate.
    let mut facts = vec![Fact::text("Once fused", data.bound.label())];
    if !data.confidence_reason.is_empty() {
        facts.push(Fact::sentence("Why this confidence", &data.confidence_reason));
    }
    let mut blocks = vec![Block::Facts(facts)];
    blocks.extend(evidence::fusion(data));
    if let Some(kernels) = report.comparison.as_ref().and_then(|comparison| comparison.fused_kernels.get(index)) {
        let caption = "The same work in Trace 2";
        blocks.extend([Block::paragraph(format!("{caption}:")), evidence::fused_kernels(caption, kernels).block()]);
    }
    blocks
}

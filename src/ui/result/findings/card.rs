//! The card of one finding.

use leptos::prelude::*;

use super::evidence;
use crate::explore::focus::Focus;
use crate::explore::route::View;
use crate::render::blocks::Fact;
use crate::report::{Confidence, Finding, FindingRef, Impact, Tier};
use crate::text::{amount, capitalised, precise_percentage};
use crate::ui::explore::evidence_links;
use crate::ui::result::folds::Folds;
use crate::ui::result::lever::{finding_experiment, finding_remarks};
use crate::ui::result::{blocks, shown_report};
use crate::ui::widgets::{Disclosure, Tint, Tone, badge, prose, two_lines};

pub fn card(at: FindingRef) -> AnyView {
    let (report, index) = (shown_report(), at.rank - 1);
    match at.tier {
        Tier::Compute => {
            let finding = &report.findings.compute[index];
            let category = &finding.evidence.category;
            let caution = finding.evidence.heuristic.then(|| badge("Rough estimate", Tone::Caution));
            let is_inferred = finding.evidence.operations.iter().any(|&row| report.operations[row].inferred.is_some());
            let tags = (
                Tint::category(category).label(category),
                is_inferred.then(|| badge("Inferred", Tone::Neutral)),
                caution,
            );
            layout(at, finding, tags.into_any(), gain(finding.impact))
        }
        Tier::Fusion => {
            let finding = &report.findings.fusion[index];
            let confidence = finding.evidence.confidence;
            let tone = if confidence == Confidence::Low { Tone::Caution } else { Tone::Neutral };
            let tag = badge(format!("{} confidence", capitalised(confidence.name())), tone);
            layout(at, finding, tag, gain(finding.impact))
        }
        Tier::System => {
            let finding = &report.findings.system[index];
            layout(
                at,
                finding,
                ().into_any(),
                side_figure(finding.evidence.percent_of_total, "of time affected".into()),
            )
        }
    }
}

/// What the cards of all tiers share. `tags` follow the title, and `figure` stands at the side.
fn layout<Evidence>(at: FindingRef, finding: &Finding<Evidence>, tags: AnyView, figure: AnyView) -> AnyView {
    let focus = Focus::of_finding(&shown_report(), at);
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
    view! {
        <article class="card" id=at.key() tabindex="-1">
            <span class="rank" class:first={at.rank == 1}>{format!("P{}", at.rank)}</span>
            <header><h3>{prose(&finding.title)}</h3>{tags}</header>
            <p class="stake">{figure}</p>
            <p class="insight">{prose(&finding.insight)}</p>
            <p class="action"><b>"Action"</b>" "{prose(&finding.action)}</p>
            {finding_remarks(at)}
            <Disclosure label="Evidence" open=Folds::get().open(&at.key())>
                {evidence_links(&focus, View::Report)}
                {blocks::facts(&reasons)}
                {finding_experiment(at)}
                {evidence::of(at)}
            </Disclosure>
        </article>
    }
    .into_any()
}

fn side_figure(percent: f64, meaning: String) -> AnyView {
    two_lines(view! { <b>{precise_percentage(percent)}</b> }.into_any(), meaning)
}

fn gain(impact: Option<Impact>) -> AnyView {
    let range = |impact: Impact| format!("of time, {} – {}", amount(impact.low, 1), precise_percentage(impact.high));
    impact.map(|impact| side_figure(impact.mid, range(impact))).into_any()
}

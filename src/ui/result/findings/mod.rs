//! The cards of the three tiers of findings.

mod card;
mod link;

use leptos::prelude::*;
use link::MINOR_FOLD;
pub use link::{finding_link, unfold};

use super::folds::Folds;
use super::shown_report;
use crate::render::cards::{LEADING_FINDINGS, MAX_FINDINGS, OTHER_FINDINGS};
use crate::render::sections;
use crate::render::sections::findings::{Placement, minor_findings, placed};
use crate::report::{FindingRef, Tier};
use crate::text::counted;
use crate::ui::widgets::{Clip, CopyButton, Disclosure};

/// The line above the tiers.
#[component]
pub fn Introduction() -> AnyView {
    let evidence = Clip::Markdown(sections::evidence::SECTION.id);
    view! {
        <div class="findings-lead">
            <p><b>"Other findings."</b>" "{OTHER_FINDINGS}</p>
            <CopyButton clip=evidence label="Copy all evidence" what="of the findings" />
        </div>
    }
    .into_any()
}

/// The cards of one tier that no fix has taken in.
pub fn cards(tier: Tier) -> AnyView {
    let mut leading = placed(&shown_report(), &[tier], Placement::InTier);
    if leading.is_empty() {
        return ().into_any();
    }
    let rest = leading.split_off(leading.len().min(LEADING_FINDINGS));
    view! { <div class="cards">{list(&leading)}{folded(rest, "more finding", tier.name())}</div> }.into_any()
}

/// The findings that leave nothing to do, folded away.
pub fn minor() -> AnyView {
    let folded = folded(minor_findings(&shown_report()), "minor finding", MINOR_FOLD);
    folded.map(|folded| view! { <div class="block">{folded}</div> }).into_any()
}

pub fn list(findings: &[FindingRef]) -> AnyView {
    let cards = findings.iter().take(MAX_FINDINGS).map(|&at| card::card(at)).collect_view();
    (cards, (findings.len() > MAX_FINDINGS).then_some("The downloads hold the remaining findings.")).into_any()
}

fn folded(findings: Vec<FindingRef>, noun: &str, key: &str) -> Option<AnyView> {
    let (label, open) = (counted(findings.len() as u64, noun), Folds::get().open(key));
    (!findings.is_empty())
        .then(|| view! { <Disclosure label=label open=open>{list(&findings)}</Disclosure> }.into_any())
}

//! Leading from elsewhere on the page to a finding.

use leptos::prelude::*;

use crate::render::cards::{LEADING_FINDINGS, fix};
use crate::render::sections::findings::{Placement, placed, placement};
use crate::report::{FindingRef, Report};
use crate::ui::explore::Navigator;
use crate::ui::result::folds::Folds;

pub const MINOR_FOLD: &str = "minor";

/// Opens a finding's evidence, and whatever folds it away.
pub fn unfold(folds: Folds, report: &Report, finding: FindingRef) {
    let is_leading =
        || placed(report, &[finding.tier], Placement::InTier).iter().take(LEADING_FINDINGS).any(|&at| at == finding);
    match placement(report, finding) {
        Placement::InFix(id) => folds.open(&fix::card_id(id)).set(true),
        Placement::Minor => folds.open(MINOR_FOLD).set(true),
        Placement::InTier if is_leading() => {}
        Placement::InTier => folds.open(finding.tier.name()).set(true),
    }
    folds.open(&finding.key()).set(true);
}

pub fn finding_link(finding: FindingRef) -> AnyView {
    let navigator = Navigator::get();
    view! { <button class="link" on:click=move |_| navigator.show_part(finding.key())>{finding.name()}</button> }
        .into_any()
}

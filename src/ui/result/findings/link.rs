//! Leading from elsewhere on the page to a finding.

use leptos::prelude::*;

use crate::render::sections::findings::{Placement, placed, placement};
use crate::report::{FindingRef, Report};
use crate::ui::browser;
use crate::ui::result::folds::Folds;
use crate::ui::result::shown_report;

/// A tier's cards past these are folded away at first.
pub const LEADING_CARDS: usize = 5;
pub const MINOR_FOLD: &str = "minor";

/// The id of a fix's card, and the key of the fold that holds its evidence.
pub fn fix_fold(id: &str) -> String {
    format!("fix-{id}")
}

/// Opens a finding's evidence, and whatever folds it away, and goes there.
pub fn reveal(folds: Folds, report: &Report, finding: FindingRef) {
    let is_leading =
        || placed(report, &[finding.tier], Placement::InTier).iter().take(LEADING_CARDS).any(|&at| at == finding);
    match placement(report, finding) {
        Placement::InFix(id) => folds.open(&fix_fold(id)).set(true),
        Placement::Minor => folds.open(MINOR_FOLD).set(true),
        Placement::InTier if is_leading() => {}
        Placement::InTier => folds.open(finding.tier.name()).set(true),
    }
    folds.open(&finding.key()).set(true);
    browser::go_to(finding.key());
}

pub fn finding_link(finding: FindingRef) -> AnyView {
    let (folds, report) = (Folds::get(), shown_report());
    view! { <button class="link" on:click=move |_| reveal(folds, &report, finding)>{finding.name()}</button> }
        .into_any()
}

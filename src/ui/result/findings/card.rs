//! The card of one finding.

use leptos::prelude::*;

use crate::explore::focus::Focus;
use crate::explore::route::View;
use crate::render::cards::finding::{FindingCard, details};
use crate::report::FindingRef;
use crate::ui::explore::evidence_links;
use crate::ui::result::folds::Folds;
use crate::ui::result::lever::experiment;
use crate::ui::result::operations::OperationTable;
use crate::ui::result::{blocks, shown_report};
use crate::ui::widgets::{Disclosure, Tint, badges, prose, stake};

pub fn card(at: FindingRef) -> AnyView {
    let report = shown_report();
    let card = FindingCard::of(&report, at);
    let outcome = card.prediction.and_then(|index| experiment::result_line(&report.predictions[index].experiment));
    view! {
        <article class="card" id=at.key() tabindex="-1">
            <span class="rank" class:first={at.rank == 1}>{format!("P{}", at.rank)}</span>
            <header>
                <h3>{prose(card.title)}</h3>
                {card.category.map(|category| Tint::category(category).label(category))}
                {badges(card.badges)}
            </header>
            {stake(card.stake)}
            <p class="insight">{prose(card.insight)}</p>
            <p class="action"><b>"Action"</b>" "{prose(card.action)}</p>
            {card.forecast.map(|text| view! { <p class="forecast">{prose(&text)}</p> })}
            {outcome}
            <Disclosure label="Evidence" open=Folds::get().open(&at.key())>{evidence(at)}</Disclosure>
        </article>
    }
    .into_any()
}

fn evidence(at: FindingRef) -> AnyView {
    let report = shown_report();
    let card = FindingCard::of(&report, at);
    let rows = card.operations.to_vec();
    view! {
        {evidence_links(&Focus::of_finding(&report, at), View::Report)}
        {blocks::facts(&card.reasons)}
        {card.prediction.map(experiment::of_finding)}
        {blocks::show(&details(&report, at))}
        {(!rows.is_empty()).then(|| view! { <OperationTable caption="Operations in this finding" rows=rows /> })}
    }
    .into_any()
}

//! The card of each fix that is worth making, with the findings that it removes inside.

use leptos::prelude::*;

use super::experiment;
use crate::render::cards::fix::{self, card_id};
use crate::render::sections::findings::{Placement, placed};
use crate::report::{Fix, Tier};
use crate::ui::explore::Navigator;
use crate::ui::result::folds::Folds;
use crate::ui::result::{blocks, findings, shown_report};
use crate::ui::widgets::{Disclosure, badges, prose, snippet, stake};

#[component]
pub fn FixCards() -> AnyView {
    let report = shown_report();
    let cards = (1..).zip(report.advised_fixes()).map(|(number, fix)| card(number, fix)).collect_view();
    view! { <div class="cards">{cards}</div> }.into_any()
}

fn card(number: usize, fix: &Fix) -> AnyView {
    let report = shown_report();
    let own = placed(&report, &Tier::ALL, Placement::InFix(&fix.id));
    let label = fix::fold_label(own.len());
    let (account, prediction) = (fix::account(fix, experiment::HOW), report.prediction_of(&fix.id));
    let is_lever = report.lever_fix() == Some(fix);
    view! {
        <article class="card fix" id=card_id(&fix.id) tabindex="-1">
            <span class="rank" class:first=is_lever>{number}</span>
            <header><h3>{prose(&fix.title)}</h3>{badges(fix::badges(fix))}</header>
            {stake(fix::stake(fix))}
            <p class="insight">{prose(&fix.evidence)}</p>
            // The lever's instructions are at the top of the page.
            {(!is_lever).then(|| instructions(fix))}
            <Disclosure label=label open=Folds::get().open(&card_id(&fix.id))>
                {blocks::facts(&account)}
                {prediction.and_then(experiment::download)}
                <div class="cards">{findings::list(&own)}</div>
            </Disclosure>
        </article>
    }
    .into_any()
}

/// What to change, where, the code for it, and what its experiment showed.
pub fn instructions(fix: &Fix) -> AnyView {
    view! {
        {fix.action.as_ref().map(|action| view! { <p class="how">{prose(action)}</p> })}
        {fix.location.as_ref().map(|location| view! { <p class="where"><b>"Where"</b>" "{prose(location)}</p> })}
        {fix.code.as_ref().map(|code| snippet(&code.text, "the code"))}
        {fix.pricing.as_ref().and_then(|pricing| experiment::result_line(&pricing.experiment))}
    }
    .into_any()
}

/// A button that leads to the card of the fix with this id.
pub fn link(id: &str, title: &str) -> AnyView {
    let (navigator, card) = (Navigator::get(), card_id(id));
    view! { <button class="link" on:click=move |_| navigator.show_part(card.clone())>{prose(title)}</button> }
        .into_any()
}

//! The card of each fix that is worth making, with the findings that it removes inside.

use leptos::prelude::*;

use super::{experiment, label_badge};
use crate::render::blocks::Fact;
use crate::render::sections::findings::{Placement, placed};
use crate::render::sections::fixes;
use crate::report::{Fix, FixStatus, Tier};
use crate::text::{counted, factor, speedup_range};
use crate::ui::browser;
use crate::ui::result::findings::{self, fix_fold};
use crate::ui::result::folds::Folds;
use crate::ui::result::{blocks, shown_report};
use crate::ui::widgets::{Disclosure, Tone, badge, prose, snippet, two_lines};

#[component]
pub fn FixCards() -> AnyView {
    let report = shown_report();
    let cards = (1..).zip(report.advised_fixes()).map(|(number, fix)| card(number, fix)).collect_view();
    view! { <div class="cards">{cards}</div> }.into_any()
}

fn card(number: usize, fix: &Fix) -> AnyView {
    let report = shown_report();
    let own = placed(&report, &Tier::ALL, Placement::InFix(&fix.id));
    let label = match own.len() as u64 {
        0 => "Assumptions".to_owned(),
        count => format!("Assumptions and {}", counted(count, "finding")),
    };
    let (account, prediction) = (account(fix), report.prediction_of(&fix.id));
    let is_lever = report.lever_fix() == Some(fix);
    let is_for_later = fix.status != FixStatus::Proposed;
    view! {
        <article class="card fix" id=fix_fold(&fix.id) tabindex="-1">
            <span class="rank" class:first=is_lever>{number}</span>
            <header>
                <h3>{prose(&fix.title)}</h3>
                {badges(fix)}
                {is_for_later.then(|| badge("gains only after the lever", Tone::Caution))}
            </header>
            <p class="stake">{stake(fix)}</p>
            <p class="insight">{prose(&fix.evidence)}</p>
            // The lever's instructions are at the top of the page.
            {(!is_lever).then(|| instructions(fix))}
            <Disclosure label=label open=Folds::get().open(&fix_fold(&fix.id))>
                {blocks::facts(&account)}
                {prediction.and_then(experiment::download)}
                <div class="cards">{findings::list(&own)}</div>
            </Disclosure>
        </article>
    }
    .into_any()
}

fn account(fix: &Fix) -> Vec<Fact> {
    let (Some(pricing), Some(gain)) = (&fix.pricing, fixes::gain(fix)) else { return Vec::new() };
    vec![
        Fact::sentence("Gain", format!("{gain}, if {}. The next limit is {}.", pricing.assumption, pricing.next_limit)),
        Fact::sentence("Would change our mind", &pricing.falsifier),
        Fact::sentence("Experiment", experiment::status(&pricing.experiment)),
    ]
}

/// What kind of figure the gain is, how sure it is, and what it costs.
pub fn badges(fix: &Fix) -> AnyView {
    let Some(pricing) = &fix.pricing else { return ().into_any() };
    let confidence = badge(format!("Confidence: {}", pricing.confidence.name()), Tone::Neutral);
    (label_badge(pricing.label), confidence, badge(format!("Effort: {}", pricing.effort), Tone::Neutral)).into_any()
}

/// The speed-up, with its range below.
pub fn stake(fix: &Fix) -> Option<AnyView> {
    let of_what = match &fix.pricing {
        Some(pricing) if pricing.is_throughput => "throughput, ",
        Some(_) => "",
        None => "of kernel time, ",
    };
    let range = format!("{of_what}{}", speedup_range(fix.low?, fix.high?));
    Some(two_lines(view! { <b>{factor(fix.speedup?)}</b> }.into_any(), range))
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
    let card = fix_fold(id);
    view! { <button class="link" on:click=move |_| browser::go_to(card.clone())>{prose(title)}</button> }.into_any()
}

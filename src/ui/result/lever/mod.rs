//! The next lever, the cards of the fixes, their experiments, and the what-if panel.

pub mod experiment;
mod fix_card;
mod what_if;

pub use fix_card::FixCards;
use leptos::prelude::*;
pub use what_if::{WhatIfControls, provide_changes};

use super::folds::Folds;
use super::{blocks, shown_report};
use crate::render::cards::fix::{self, LeverBox};
use crate::render::sections;
use crate::report::{Fix, FollowUp, NextLever};
use crate::ui::widgets::{Clip, CopyButton, Disclosure, Tone, badge, badges, prose, stake};

/// What to do next: record again, make the lever's change, or both.
#[component]
pub fn Lever() -> AnyView {
    let report = shown_report();
    (report.open_fix().map(record_again), report.next_lever.as_ref().map(next_lever)).into_any()
}

fn record_again(fix: &Fix) -> AnyView {
    view! {
        <div class="lever question">
            <header><h3>"Record again"</h3>{badge("cannot tell", Tone::Caution)}</header>
            <p class="advice">{prose(&fix.evidence)}</p>
            {fix_card::instructions(fix)}
        </div>
    }
    .into_any()
}

fn next_lever(lever: &NextLever) -> AnyView {
    let report = shown_report();
    let described = LeverBox::of(&report, lever);
    let account = described.account;
    view! {
        <div id="lever" class="lever">
            <header>
                <h3>{described.heading}</h3>
                {badges(described.badges)}
                <CopyButton clip=Clip::Markdown(sections::lever::SECTION.id) what="Next lever" />
            </header>
            {stake(described.stake)}
            <p class={if described.fix.is_some() { "advice" } else { "how" }}>{prose(&described.advice)}</p>
            {described.fix.map(fix_card::instructions)}
            <div class="more">
                {experiment::download(0)}
                <Disclosure label="Evidence and assumptions" open=Folds::get().open("lever")>{blocks::facts(&account)}</Disclosure>
            </div>
            {(!report.follow_ups.is_empty()).then(|| view! {
                <ol class="follow-ups" aria-label="After the lever">{report.follow_ups.iter().map(follow_up).collect_view()}</ol>
            })}
        </div>
    }
    .into_any()
}

fn follow_up(next: &FollowUp) -> AnyView {
    view! { <li><span>"Then"</span><p>{fix_card::link(&next.fix, &next.title)}{fix::follow_up(next)}</p></li> }
        .into_any()
}

//! The next lever, the cards of the fixes, their experiments, and the what-if panel.

mod experiment;
mod fix_card;
mod what_if;

pub use experiment::{finding_experiment, finding_remarks};
pub use fix_card::FixCards;
use leptos::prelude::*;
pub use what_if::WhatIfControls;

use super::folds::Folds;
use super::{blocks, shown_report};
use crate::render::sections::{self, fixes};
use crate::report::{Fix, FollowUp, Label, NextLever};
use crate::text::{duration_ms, factor};
use crate::ui::widgets::{Clip, CopyButton, Disclosure, Tone, badge, prose, two_lines};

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
    let account = [sections::lever::diagnosis(lever), sections::lever::expectation(lever)].concat();
    let body = match report.lever_fix() {
        Some(fix) => view! {
            <p class="stake">{fix_card::stake(fix)}</p>
            <p class="advice">{prose(&fix.title)}{fixes::effect(fix).map(|effect| format!(": {effect}"))}</p>
            {fix_card::instructions(fix)}
        }
        .into_any(),
        // An export from before there were fixes.
        None => view! {
            <p class="stake">{two_lines(view! { <b>{factor(lever.predicted_speedup)}</b> }.into_any(), "predicted")}</p>
            <p class="how">{prose(&lever.lever)}</p>
        }
        .into_any(),
    };
    view! {
        <div id="lever" class="lever">
            <header>
                <h3>{if report.comparison.is_some() { "Next lever for Trace 1" } else { "Next lever" }}</h3>
                {report.lever_fix().map(fix_card::badges)}
                <CopyButton clip=Clip::Markdown(sections::lever::SECTION.id) what="Next lever" />
            </header>
            {body}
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
    let rest = format!(", to {}. The limit is then {}.", duration_ms(next.after_ms), next.next_limit);
    view! {
        <li><span>"Then"</span><p>{fix_card::link(&next.fix, &next.title)}" for "{sections::lever::further_gain(next)}{rest}</p></li>
    }
    .into_any()
}

fn label_badge(label: Label) -> AnyView {
    badge(label.name(), if label == Label::Refuted { Tone::Caution } else { Tone::Neutral })
}

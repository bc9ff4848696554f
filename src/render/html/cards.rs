//! The next lever, the cards of fixes and findings, and the table of operations.

use maud::{Markup, html};

use super::blocks::{self, cell, facts, grid};
use super::widgets::{badges, category, fold, prose, snippet, stake};
use crate::render::blocks::{Alignment, Badge, Fact};
use crate::render::cards::finding::{FindingCard, details};
use crate::render::cards::fix::{self, LeverBox, card_id};
use crate::render::cards::{LEADING_FINDINGS, MAX_FINDINGS, operation};
use crate::render::sections::findings::{Placement, minor_findings, placed};
use crate::render::sections::{fixes, kernels};
use crate::report::{FindingRef, Fix, Operation, Report, Tier};
use crate::text::counted;

/// What to do next: record again, make the lever's change, or both.
pub fn lever(report: &Report) -> Markup {
    html! {
        @if let Some(fix) = report.open_fix() {
            .lever.question {
                header { h3 { "Record again" } (badges(&[Badge::caution("cannot tell")])) }
                p.advice { (prose(&fix.evidence)) }
                (instructions(fix))
            }
        }
        @if let Some(lever) = &report.next_lever {
            @let described = LeverBox::of(report, lever);
            #lever.lever {
                header { h3 { (described.heading) } (badges(&described.badges)) }
                (stake(described.stake))
                p.advice { (prose(&described.advice)) }
                @if let Some(fix) = described.fix { (instructions(fix)) }
                (fold("Evidence and assumptions", facts(&described.account)))
                @if !report.follow_ups.is_empty() {
                    ol.follow-ups aria-label="After the lever" { @for next in &report.follow_ups { li {
                        span { "Then" }
                        p { a.link href={ "#" (card_id(&next.fix)) } { (prose(&next.title)) } (fix::follow_up(next)) }
                    } } }
                }
            }
        }
    }
}

fn instructions(fix: &Fix) -> Markup {
    html! {
        @if let Some(action) = &fix.action { p.how { (prose(action)) } }
        @if let Some(location) = &fix.location { p.where { b { "Where" } " " (prose(location)) } }
        @if let Some(code) = &fix.code { (snippet(&code.text)) }
        (outcome(fixes::result(fix)))
    }
}

fn outcome(result: Option<&str>) -> Markup {
    html! { @if let Some(result) = result { p.outcome { b { "Experiment" } " " (prose(result)) } } }
}

pub fn fixes(report: &Report) -> Markup {
    html! { .cards { @for (number, fix) in (1..).zip(report.advised_fixes()) { (fix_card(report, number, fix)) } } }
}

fn fix_card(report: &Report, number: usize, fix: &Fix) -> Markup {
    let own = placed(report, &Tier::ALL, Placement::InFix(&fix.id));
    let is_lever = report.lever_fix() == Some(fix);
    let account = fix::account(fix, &fixes::how_to_experiment("fix", &fix.id));
    html! {
        article.card.fix id=(card_id(&fix.id)) {
            span.rank.first[is_lever] { (number) }
            header { h3 { (prose(&fix.title)) } (badges(&fix::badges(fix))) }
            (stake(fix::stake(fix)))
            p.insight { (prose(&fix.evidence)) }
            @if !is_lever { (instructions(fix)) }
            (fold(&fix::fold_label(own.len()), html! { (facts(&account)) .cards { (list(report, &own)) } }))
        }
    }
}

/// The cards of one tier that no fix has taken in.
pub fn findings_of(report: &Report, tier: Tier) -> Markup {
    let all = placed(report, &[tier], Placement::InTier);
    let (leading, rest) = all.split_at(all.len().min(LEADING_FINDINGS));
    html! { @if !all.is_empty() { .cards { (list(report, leading)) (folded(report, rest, "more finding")) } } }
}

pub fn minor(report: &Report) -> Markup {
    html! { .block { (folded(report, &minor_findings(report), "minor finding")) } }
}

fn folded(report: &Report, findings: &[FindingRef], noun: &str) -> Markup {
    html! { @if !findings.is_empty() { (fold(&counted(findings.len() as u64, noun), list(report, findings))) } }
}

fn list(report: &Report, findings: &[FindingRef]) -> Markup {
    html! {
        @for &at in findings.iter().take(MAX_FINDINGS) { (finding_card(report, at)) }
        @if findings.len() > MAX_FINDINGS { "The JSON export holds the remaining findings." }
    }
}

fn finding_card(report: &Report, at: FindingRef) -> Markup {
    let mut card = FindingCard::of(report, at);
    let prediction = card.prediction.map(|index| &report.predictions[index]);
    if let Some(prediction) = prediction {
        let [_, other] = &prediction.explanations;
        let status = fixes::experiment_status(&prediction.experiment, &fixes::how_to_experiment("finding", &at.key()));
        card.reasons.extend([Fact::sentence("Other explanation", other), Fact::sentence("Experiment", status)]);
    }
    let evidence = html! {
        (facts(&card.reasons))
        (blocks::write(report, &details(report, at)))
        (operations(report, "Operations in this finding", card.operations))
    };
    html! {
        article.card id=(at.key()) {
            span.rank.first[at.rank == 1] { "P" (at.rank) }
            header { h3 { (prose(card.title)) } @if let Some(name) = card.category { (category(name)) } (badges(&card.badges)) }
            (stake(card.stake))
            p.insight { (prose(card.insight)) }
            p.action { b { "Action" } " " (prose(card.action)) }
            @if let Some(forecast) = &card.forecast { p.forecast { (prose(forecast)) } }
            (outcome(prediction.and_then(|prediction| prediction.experiment.result.as_deref())))
            (fold("Evidence", evidence))
        }
    }
}

/// The table of the operations at these indices, if there are any.
pub fn operations(report: &Report, caption: &str, rows: &[usize]) -> Markup {
    let mut columns = vec![("Operation", Alignment::Left)];
    columns.extend(operation::HEADINGS.map(|heading| (heading, Alignment::Right)));
    let cells = |index: usize| {
        let op = &report.operations[rows[index]];
        [identity(op)].into_iter().chain(operation::figures(op).iter().map(cell)).collect()
    };
    html! { @if !rows.is_empty() { (grid(caption, &columns, rows.len(), cells)) } }
}

fn identity(op: &Operation) -> Markup {
    html! {
        .operation {
            .name { code { (operation::short_name(op)) } (badges(&operation::badges(op))) (category(&op.category)) }
            .args { (operation::shapes(op)) }
            @if let Some(remark) = &op.remark { small { (prose(remark)) } }
            (fold("Kernels and source", facts(&operation::origin(op))))
        }
    }
}

/// The counters of the longest launches, in place of the page's choice of one.
pub fn counters(report: &Report) -> Markup {
    blocks::write(report, &kernels::leading_counters(report, &report.launches_by_time()))
}

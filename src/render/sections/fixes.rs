//! Every change that was considered: those worth making, those that cannot be judged, and those in use already.

use super::{Chapter, Content, Position, Section};
use crate::render::blocks::{Block, Cell, Custom, Fact, Marker, Medium, Paragraph, Table};
use crate::report::{ExperimentOffer, Fix, FixStatus, Label, Prediction, Report};
use crate::text::{duration_ms, factor, listed, speedup_range};

pub const SECTION: Section = Section {
    id: "fixes",
    title: "Fixes",
    chapter: Some(Chapter { heading: "Fixes", position: Position::Opening }),
    build,
};

const GAINS_DO_NOT_ADD: &str = "Each gain is for that change alone, so gains do not add";

fn build(report: &Report) -> Option<Content> {
    report.timeline_ms?;
    if report.fixes.is_empty() {
        return predictions_of_findings(report);
    }
    let advised: Vec<&Fix> = report.advised_fixes().collect();
    let others =
        |status| report.fixes.iter().filter(move |fix| fix.status == status).filter(|fix| !advised.contains(fix));
    let mut blocks = vec![Block::Custom(Custom::Fixes)];
    // The lever has a chapter of its own.
    for fix in advised.iter().filter(|&&fix| Some(fix) != report.lever_fix()) {
        blocks.push(Block::Only(Medium::Markdown, described(fix)));
    }
    let item = |fix: &Fix, text: String| Paragraph::led_by(format!("{}.", fix.title), text);
    let open = others(FixStatus::CannotTell).map(|fix| item(fix, format!("{} {}", fix.evidence, action(fix))));
    blocks.extend(headed("Cannot tell", Marker::Info, open.collect()));
    let in_use = others(FixStatus::InUse).map(|fix| item(fix, fix.evidence.clone()));
    blocks.extend(headed("Already in use", Marker::Passed, in_use.collect()));

    let (tested, untested): (Vec<&Fix>, Vec<&Fix>) = others(FixStatus::TooSmall).partition(|fix| result(fix).is_some());
    let tested =
        tested.into_iter().map(|fix| item(fix, format!("{} {}", why_too_small(fix), result(fix).unwrap_or_default())));
    blocks.extend(headed("Tested", Marker::Skipped, tested.collect()));
    if !untested.is_empty() {
        let list = Block::List(Marker::Skipped, untested.iter().map(|fix| item(fix, why_too_small(fix))).collect());
        let blocks_inside = vec![Block::heading("No gain expected").markdown_only(), list];
        blocks.push(Block::Folded {
            label: format!("No gain expected ({})", untested.len()),
            key: "too-small",
            blocks: blocks_inside,
        });
    }
    Some(Content::new(blocks).with_note(GAINS_DO_NOT_ADD).with_count(advised.len()))
}

/// An export from before there were fixes has a prediction for each finding instead.
fn predictions_of_findings(report: &Report) -> Option<Content> {
    let priced: Vec<Prediction> = report.predictions.iter().filter(|each| each.speedup.is_some()).cloned().collect();
    priced.first()?;
    let table = Table::of("Predictions", priced)
        .text("Change", |row| Cell::sentence(&row.title).with_remark(row.finding.map(|finding| finding.name())))
        .number("Expected", |row| {
            row.speedup.map(|speedup| Cell::text(format!("{} ({})", factor(speedup), row.label.name())))
        })
        .number("Best case", |row| Cell::text(factor(row.best_case_speedup)));
    Some(Content::new(vec![table.block()]).with_note(GAINS_DO_NOT_ADD))
}

fn headed(heading: &str, marker: Marker, items: Vec<Paragraph>) -> Vec<Block> {
    if items.is_empty() { Vec::new() } else { vec![Block::heading(heading), Block::List(marker, items)] }
}

fn described(fix: &Fix) -> Vec<Block> {
    let mut facts = vec![Fact::sentence("Evidence", &fix.evidence), Fact::sentence("Change", action(fix))];
    let assumption = fix.pricing.as_ref().map(|pricing| pricing.assumption.as_str());
    facts.extend(
        gain(fix).zip(assumption).map(|(gain, because)| Fact::sentence("Gain alone", format!("{gain}, if {because}."))),
    );
    facts.extend(place_and_odds(fix));
    [Block::heading(&fix.title), Block::Facts(facts)].into_iter().chain(fix.code.clone().map(Block::Code)).collect()
}

fn action(fix: &Fix) -> &str {
    fix.action.as_deref().unwrap_or_default()
}

/// What the result of a fix's experiment showed, once one is loaded.
pub fn result(fix: &Fix) -> Option<&str> {
    fix.pricing.as_ref()?.experiment.result.as_deref()
}

fn why_too_small(fix: &Fix) -> String {
    match (&fix.pricing, fix.speedup) {
        (Some(pricing), _) if pricing.label == Label::Refuted => {
            "Its experiment refuted it, so it gains nothing.".to_owned()
        }
        (Some(pricing), Some(speedup)) => {
            format!("It would give {}, and the limit would be {}.", factor(speedup), pricing.next_limit)
        }
        _ => fix.evidence.clone(),
    }
}

/// A phrase such as `84.5 ms to 19.2 ms a step`.
pub fn effect(fix: &Fix) -> Option<String> {
    let pricing = fix.pricing.as_ref()?;
    let (before, after) = (duration_ms(pricing.before_ms), duration_ms(pricing.after_ms));
    Some(if pricing.is_throughput {
        format!("twice the work in {after}, against {before}")
    } else {
        format!("{before} to {after} a step")
    })
}

/// A phrase such as `4.40× (predicted, likely 3.52× to 5.06×), 84.5 ms to 19.2 ms a step`.
pub fn gain(fix: &Fix) -> Option<String> {
    let label = fix.pricing.as_ref().map_or(Label::Predicted, |pricing| pricing.label);
    if label == Label::Refuted {
        return Some("nothing, because its experiment refuted it".to_owned());
    }
    let figures = format!("{} ({}, likely {})", factor(fix.speedup?), label.name(), speedup_range(fix.low?, fix.high?));
    Some(effect(fix).map_or(figures.clone(), |effect| format!("{figures}, {effect}")))
}

/// Where to make a change, which findings it removes, how sure it is, and how to test it.
pub fn place_and_odds(fix: &Fix) -> Vec<Fact> {
    let mut facts: Vec<Fact> = fix.location.iter().map(|location| Fact::sentence("Where", location)).collect();
    if !fix.findings.is_empty() {
        let names: Vec<String> =
            fix.findings.iter().map(|finding| format!("{} P{}", finding.tier.name(), finding.rank)).collect();
        facts.push(Fact::text("Findings that it removes", listed(&names)));
    }
    if let Some(pricing) = &fix.pricing {
        facts.push(Fact::text("Confidence", pricing.confidence.name()));
        facts.push(Fact::text("Effort", &pricing.effort));
        let how = how_to_experiment("fix", &fix.id);
        facts.push(Fact::sentence("Experiment", experiment_status(&pricing.experiment, &how)));
    }
    facts
}

/// A sentence with the command that writes an experiment's script. `option` is `fix` or `finding`.
pub fn how_to_experiment(option: &str, id: &str) -> String {
    format!("`ridgepoint experiment --{option} {id}` writes the script.")
}

/// Sentences on an experiment. `how` says how to get its script.
pub fn experiment_status(offer: &ExperimentOffer, how: &str) -> String {
    match (&offer.result, &offer.refusal) {
        (Some(result), _) => result.clone(),
        (None, Some(refusal)) => format!("There is none: {refusal}."),
        (None, None) => format!("Not yet run. It times {}. {how}", offer.compares),
    }
}

//! The card of one fix, and the box of the next lever.

use crate::render::blocks::{Badge, Fact, Stake};
use crate::render::sections::{self, fixes};
use crate::report::{Fix, FixStatus, FollowUp, Label, NextLever, Report};
use crate::text::{counted, duration_ms, factor, speedup_range};

/// The id of a fix's card, and the key of the fold that holds its evidence.
pub fn card_id(fix: &str) -> String {
    format!("fix-{fix}")
}

pub fn label_badge(label: Label) -> Badge {
    Badge { text: label.name().to_owned(), is_caution: label == Label::Refuted }
}

/// What kind of figure the gain is, how sure it is, and what it costs.
pub fn badges(fix: &Fix) -> Vec<Badge> {
    let mut badges = Vec::new();
    if let Some(pricing) = &fix.pricing {
        badges.push(label_badge(pricing.label));
        badges.push(Badge::neutral(format!("Confidence: {}", pricing.confidence.name())));
        badges.push(Badge::neutral(format!("Effort: {}", pricing.effort)));
    }
    badges.extend((fix.status != FixStatus::Proposed).then(|| Badge::caution("gains only after the lever")));
    badges
}

/// The speed-up, with its range below.
pub fn stake(fix: &Fix) -> Option<Stake> {
    let of_what = match &fix.pricing {
        Some(pricing) if pricing.is_throughput => "throughput, ",
        Some(_) => "",
        None => "of kernel time, ",
    };
    Some(Stake { figure: factor(fix.speedup?), meaning: format!("{of_what}{}", speedup_range(fix.low?, fix.high?)) })
}

/// The label of the fold that holds the account and this many findings.
pub fn fold_label(findings: usize) -> String {
    match findings {
        0 => "Assumptions".to_owned(),
        count => format!("Assumptions and {}", counted(count as u64, "finding")),
    }
}

/// `how` is a sentence on how to run the experiment.
pub fn account(fix: &Fix, how: &str) -> Vec<Fact> {
    let (Some(pricing), Some(gain)) = (&fix.pricing, fixes::gain(fix)) else { return Vec::new() };
    vec![
        Fact::sentence("Gain", format!("{gain}, if {}. The next limit is {}.", pricing.assumption, pricing.next_limit)),
        Fact::sentence("Would change our mind", &pricing.falsifier),
        Fact::sentence("Experiment", fixes::experiment_status(&pricing.experiment, how)),
    ]
}

pub struct LeverBox<'a> {
    pub heading: &'static str,
    /// `None` in an export from before there were fixes.
    pub fix: Option<&'a Fix>,
    pub badges: Vec<Badge>,
    pub stake: Option<Stake>,
    pub advice: String,
    pub account: Vec<Fact>,
}

impl<'a> LeverBox<'a> {
    pub fn of(report: &'a Report, lever: &NextLever) -> Self {
        let fix = report.lever_fix();
        let advice = |fix: &Fix| match fixes::effect(fix) {
            Some(effect) => format!("{}: {effect}", fix.title),
            None => fix.title.clone(),
        };
        let predicted = Stake { figure: factor(lever.predicted_speedup), meaning: "predicted".into() };
        Self {
            heading: if report.comparison.is_some() { "Next lever for Trace 1" } else { "Next lever" },
            fix,
            badges: fix.map(badges).unwrap_or_default(),
            stake: fix.map_or(Some(predicted), stake),
            advice: fix.map_or(lever.lever.clone(), advice),
            account: [sections::lever::diagnosis(lever), sections::lever::expectation(lever)].concat(),
        }
    }
}

/// The rest of the sentence that starts with a follow-up's title.
pub fn follow_up(next: &FollowUp) -> String {
    let (gain, step) = (sections::lever::further_gain(next), duration_ms(next.after_ms));
    format!(" for {gain}, to {step}. The limit is then {}.", next.next_limit)
}

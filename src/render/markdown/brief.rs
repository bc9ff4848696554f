//! The report in at most 300 words and no picture, for a pull request, a chat or a coding agent.

use std::collections::BTreeMap;

use super::document::Document;
use super::escape;
use crate::render::sections::{fixes, lever, phases, prediction_check, projection, scorecard};
use crate::report::{Comparison, Fix, FixStatus, Report, Scorecard};
use crate::text::{code, duration_ms, factor, listed};

const MAX_WORDS: usize = 300;
const MAX_OPERATIONS: usize = 3;
const MAX_WARNINGS: usize = 2;

/// The brief as Markdown. Its parts come most important first, and one that does not fit is left out whole.
pub fn brief(report: &Report) -> String {
    let mut brief = Brief::default();
    let files = match &report.comparison {
        Some(Comparison { traces: [first, second], .. }) => format!(
            "Trace 1 is {} on {}, and Trace 2 is {} on {}",
            code(&first.file),
            first.platform,
            code(&second.file),
            second.platform
        ),
        None => format!("{} on {}", code(report.scope.files.first().map_or("", String::as_str)), report.platform()),
    };
    brief.add(
        "Ridgepoint",
        &format!("{files}.{}", if report.scope.synthetic { " The times are synthetic." } else { "" }),
    );
    brief.add("Verdict", &report.verdict);
    add_scorecards(&mut brief, report);
    if let Some(check) = &report.prediction_check {
        let figures = check.predicted_speedup.zip(check.measured_speedup);
        let figures = figures
            .map(|(predicted, measured)| format!(" Predicted {}, measured {}.", factor(predicted), factor(measured)));
        brief.add(
            "Prediction check",
            &format!("{}{} {}", prediction_check::outcome(check), figures.unwrap_or_default(), check.reason),
        );
    }
    match &report.comparison {
        Some(comparison) => add_comparison(&mut brief, report, comparison),
        None => add_advice(&mut brief, report),
    }
    if report.comparison.is_none() {
        brief.add("Phases", &phases::in_words(&report.phases));
    }
    for warning in report.notices.iter().filter(|notice| notice.warning).take(MAX_WARNINGS) {
        brief.add("Warning", &warning.message);
    }
    brief.document.finish()
}

fn add_scorecards(brief: &mut Brief, report: &Report) {
    let in_words = |card: &Option<Scorecard>| card.as_ref().map(scorecard::in_words).unwrap_or_default();
    match &report.comparison {
        Some(Comparison { traces: [first, second], .. }) => {
            brief.add("Trace 1", &format!("{} {}", in_words(&first.scorecard), phases::in_words(&first.phases)));
            brief.add("Trace 2", &format!("{} {}", in_words(&second.scorecard), phases::in_words(&second.phases)));
        }
        None => brief.add("Scorecard", &in_words(&report.scorecard)),
    }
    if let Some(projected) = &report.projection {
        brief.add("Another GPU", &projection::in_words(projected));
    }
}

fn add_advice(brief: &mut Brief, report: &Report) {
    let open = report.open_fix();
    if let Some(open) = open {
        brief.add("Record again", &format!("{} {}", open.evidence, open.action.as_deref().unwrap_or_default()));
    }
    match (report.lever_fix(), &report.next_lever) {
        (Some(fix), _) => add_lever(brief, fix, &report.verdict),
        (None, Some(next)) => brief.add("Fix", &format!("{} {}", next.lever, next.gain)),
        (None, None) if open.is_none() => brief.add("Advice", &report.summary),
        (None, None) => {}
    }
    if let Some(overhead) = report.profiler_overhead.as_ref().filter(|overhead| overhead.is_host_bound) {
        brief.add("Profiler", &overhead.account);
    }
    for next in &report.follow_ups {
        brief.add(
            "Then",
            &format!("{}, for {}. The limit is then {}.", next.title, lever::further_gain(next), next.next_limit),
        );
    }
    let in_use: Vec<String> =
        report.fixes.iter().filter(|fix| fix.status == FixStatus::InUse).map(|fix| fix.title.clone()).collect();
    if !in_use.is_empty() {
        brief.add("Already in use", &format!("{}.", in_use.join(". ")));
    }
}

fn add_lever(brief: &mut Brief, fix: &Fix, verdict: &str) {
    brief.add("Fix", &format!("{}. {}", fix.title, fix.action.as_deref().unwrap_or_default()));
    if let Some(gain) = fixes::gain(fix) {
        let basis = fix.pricing.as_ref().map_or(" of kernel time.".to_owned(), |pricing| {
            format!(
                ", if {}. Confidence: {}. Effort: {}.",
                pricing.assumption,
                pricing.confidence.name(),
                pricing.effort
            )
        });
        brief.add("Gain", &format!("{gain}{basis}"));
    }
    brief.add("Evidence", fix.evidence.strip_prefix(verdict).unwrap_or(&fix.evidence));
    brief.add("Where", fix.location.as_deref().unwrap_or_default());
    brief.add("Experiment", fixes::result(fix).unwrap_or_default());
    if let Some(snippet) = &fix.code {
        brief.add_block(escape::fenced(&snippet.language, &snippet.text));
    }
}

fn add_comparison(brief: &mut Brief, report: &Report, comparison: &Comparison) {
    brief.add("Why", &report.summary);
    let mut by_name: BTreeMap<&str, f64> = BTreeMap::new();
    for op in comparison.operations.iter().filter(|op| comparison.related && !op.change.noise) {
        *by_name.entry(&op.name).or_default() += op.change.difference_ms;
    }
    let mut changed: Vec<(&str, f64)> = by_name.into_iter().collect();
    changed.retain(|&(_, difference)| difference != 0.0);
    changed.sort_by(|(_, a), (_, b)| b.abs().total_cmp(&a.abs()));
    let describe = |&(name, difference): &(&str, f64)| {
        format!(
            "{} takes {} {}",
            code(name),
            duration_ms(difference.abs()),
            if difference < 0.0 { "less" } else { "more" }
        )
    };
    let largest: Vec<String> = changed.iter().take(MAX_OPERATIONS).map(describe).collect();
    if !largest.is_empty() {
        brief.add("In Trace 2", &format!("{}.", listed(&largest)));
    }
    if let Some((fix, gain)) = report.lever_fix().and_then(|fix| Some((fix, fixes::gain(fix)?))) {
        brief.add("Next fix for Trace 1", &format!("{}: {gain}.", fix.title));
    }
}

#[derive(Default)]
struct Brief {
    document: Document,
    words: usize,
}

impl Brief {
    /// Adds a labelled paragraph, unless it is empty.
    fn add(&mut self, label: &str, sentences: &str) {
        if !sentences.trim().is_empty() {
            self.add_block(format!("**{label}:** {}", escape::sentence(sentences.trim())));
        }
    }

    fn add_block(&mut self, markdown: String) {
        let words = markdown.split_whitespace().count();
        if self.words + words <= MAX_WORDS {
            self.words += words;
            self.document.block(markdown);
        }
    }
}

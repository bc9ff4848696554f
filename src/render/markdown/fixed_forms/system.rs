//! The system tier: its cards, and its part of Detailed Analysis.

use super::card;
use crate::render::blocks::Fact;
use crate::render::markdown::document::Document;
use crate::render::markdown::{blocks, escape};
use crate::render::sections::{evidence, findings, fixes};
use crate::report::{FindingRef, Report, Tier};
use crate::text::{milliseconds, parsable};

const ALL_CLEAR: &str = "✅ No system-level bottlenecks detected.";

pub fn write_cards(document: &mut Document, report: &Report) {
    document.block("> **Note:** System-level analysis is exploratory and still changing.");
    if report.comparison.is_some() {
        document.block("> **Comparative Note:** Only Trace 1 is covered here, over its whole window.");
    }
    let device = report.scope.device_kind.noun();
    document.block(format!(
        "It covers {device} utilisation, transfers between host and device, and the overlap of communication with \
         computation."
    ));
    if let (Some(timeline), Some(causes)) = (report.timeline_ms, findings::idle_causes(report)) {
        let lead_in =
            format!("What the host was doing during the {} that the {device} was idle:", milliseconds(timeline.idle));
        document.block(escape::text(&lead_in));
        blocks::table(document, &causes);
    }
    if report.findings.system.is_empty() {
        card::write_empty_tier(document, report, Tier::System, &all_clear_with_figures(report));
    }
    for item in card::ranked(Tier::System, &report.findings.system) {
        let fix = report.fix_for(FindingRef { tier: Tier::System, rank: item.rank });
        let gain = fix.and_then(|fix| Some(format!("{}: {}.", fix.title, fixes::gain(fix)?)));
        let remark = gain.map(|gain| blocks::fact(&Fact::sentence("Predicted gain", gain)));
        item.write_card(document, None, "Not quantifiable from trace data", remark);
    }
}

pub fn write_evidence(document: &mut Document, report: &Report) {
    document.block("### System-Level Insights");
    if report.findings.system.is_empty() {
        card::write_empty_tier(document, report, Tier::System, ALL_CLEAR);
    }
    for item in card::ranked(Tier::System, &report.findings.system) {
        let system = &item.finding.evidence;
        item.open_evidence(document, "", &system.fields.iter().map(String::as_str).collect::<Vec<_>>());
        blocks::write(document, report, &[evidence::system(system)]);
        item.write_reasoning_and_resolution(document);
        document.block(format!(
            "**Impact estimate:** This concerns {}% of total time; the part that a fix would recover is not \
             quantifiable from trace data.",
            parsable(system.percent_of_total, 2)
        ));
    }
}

fn all_clear_with_figures(report: &Report) -> String {
    let Some(percent) = report.timeline_percent else { return ALL_CLEAR.to_owned() };
    format!(
        "{ALL_CLEAR} Computation takes {}% of the time; exposed copies ({}%) and communication ({}%) are negligible.",
        parsable(percent.computation, 2),
        parsable(percent.exposed_memcpy, 2),
        parsable(percent.exposed_communication, 2)
    )
}

//! The three tiers of findings.

use super::{Chapter, Content, Frame, Position, Section, checks};
use crate::charts::palette::{self, Themed};
use crate::render::blocks::{Block, Cell, Custom, Link, Marker, Medium, Paragraph, Table, Value};
use crate::report::{CheckStatus, FindingRef, IdleCause, Impact, Report, Tier};

pub const COMPUTE_CHAPTER: Chapter = Chapter { heading: "Compute Kernel Optimizations", position: Position::Findings };

pub const COMPUTE: Section = Section {
    id: Tier::Compute.name(),
    title: "Compute kernels",
    chapter: Some(COMPUTE_CHAPTER),
    build: |report| Some(cards(report, Tier::Compute).with_note("Operations that run below their roof")),
};

pub const FUSION: Section = Section {
    id: Tier::Fusion.name(),
    title: "Kernel fusion",
    chapter: Some(Chapter { heading: "Kernel Fusion Opportunities (Experimental)", position: Position::Findings }),
    build: |report| Some(cards(report, Tier::Fusion).with_note("Experimental: kernels that could run as one")),
};

pub const SYSTEM: Section = Section {
    id: Tier::System.name(),
    title: "System",
    chapter: Some(Chapter { heading: "System-Level Optimizations", position: Position::Findings }),
    build: system,
};

pub const MINOR: Section = Section {
    id: "minor",
    title: "Minor findings",
    chapter: None,
    build: |report| {
        let content = Content::new(vec![Block::Custom(Custom::MinorFindings)]);
        minor_findings(report)
            .first()
            .map(|_| content.with_note("Small, without a roofline, or with nothing to gain now"))
    },
};

/// On the page, a finding is minor below this percentage of total time.
const MIN_PERCENT: f64 = 2.0;

/// Where the page shows a finding. The Markdown lists them all by tier.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement<'a> {
    /// Inside the card of the fix with this id.
    InFix(&'a str),
    /// In the panel of its tier.
    InTier,
    /// Folded away with the others that leave nothing to do.
    Minor,
}

pub fn placement(report: &Report, at: FindingRef) -> Placement<'_> {
    let fix = report.fix_for(at);
    if let Some(fix) = fix.filter(|&fix| report.advised_fixes().any(|advised| advised.id == fix.id)) {
        return Placement::InFix(&fix.id);
    }
    let index = at.rank.wrapping_sub(1);
    let is_large = |impact: Option<Impact>| impact.is_some_and(|impact| impact.mid >= MIN_PERCENT);
    let matters = match at.tier {
        Tier::System => report.findings.system.get(index).is_some_and(|it| it.evidence.percent_of_total >= MIN_PERCENT),
        // These are then the gaps to the other trace.
        _ if report.comparison.is_some() => true,
        _ if fix.is_some() => false,
        Tier::Fusion => report.findings.fusion.get(index).is_some_and(|it| is_large(it.impact)),
        Tier::Compute => (report.findings.compute.get(index))
            .is_some_and(|it| is_large(it.impact) && !it.evidence.heuristic && it.rule != "attention-in-band"),
    };
    if matters { Placement::InTier } else { Placement::Minor }
}

/// The findings of these tiers that have a placement, in order.
pub fn placed(report: &Report, tiers: &[Tier], wanted: Placement) -> Vec<FindingRef> {
    let all =
        tiers.iter().flat_map(|&tier| (1..=report.findings.count(tier)).map(move |rank| FindingRef { tier, rank }));
    all.filter(|&at| placement(report, at) == wanted).collect()
}

pub fn minor_findings(report: &Report) -> Vec<FindingRef> {
    placed(report, &Tier::ALL, Placement::Minor)
}

fn cards(report: &Report, tier: Tier) -> Content {
    let count = placed(report, &[tier], Placement::InTier).len();
    Content::new(vec![Block::Custom(Custom::Findings(tier))]).with_count(count).on_page_if(count > 0)
}

fn system(report: &Report) -> Option<Content> {
    let mut content = cards(report, Tier::System).with_note("Idle time, transfers and communication");
    // The Markdown has this table before the cards, where no parser takes it for part of one.
    if let Some(table) = idle_causes(report) {
        content.blocks.push(Block::Only(Medium::Page, vec![Block::heading(table.caption), Block::Table(table)]));
        if report.timeline_percent.is_some_and(|percent| percent.idle >= MIN_PERCENT) {
            content = content.with_frame(Frame::Panel);
        }
    }
    Some(content)
}

/// The table of idle time by what the host was doing. `None` if there is no idle time.
pub fn idle_causes(report: &Report) -> Option<Table> {
    let colour = |row: &IdleCause| Themed::new(|theme| palette::idle_cause(row.cause, theme));
    let cause = move |row: &IdleCause| {
        Cell::from(Value::Swatch { label: row.label.clone(), colour: colour(row) })
            .with_link(Link::IdleCause(row.cause))
    };
    let table = Table::of("Idle time by cause", report.idle_causes.clone())
        .text("Cause", cause)
        .number("Idle time (ms)", |row| Cell::millis(row.time_ms))
        .text("% of idle time", move |row| Value::Meter { percent: row.percent_of_idle, colour: colour(row) })
        .number("Gaps mostly due to it", |row| Cell::count(row.gaps));
    (!report.idle_causes.is_empty()).then(|| table.build())
}

/// Why having no findings does not mean that a tier is clear. `None` if all its checks ran, so that it does.
pub fn why_not_clear(report: &Report, tier: Tier) -> Option<Vec<Block>> {
    let checks = || report.checks.iter().filter(|check| check.tier == tier);
    let any_ran = checks().any(|check| check.status != CheckStatus::CouldNotRun);
    let mut reasons = checks::not_run(checks());
    for failed in report.failed_analyses.iter().filter(|failed| failed.tier == tier) {
        reasons.push(format!("{} failed: {}", failed.analysis, failed.error));
    }
    let status = match (any_ran, reasons.is_empty()) {
        (true, true) => return None,
        (true, false) => {
            Paragraph::led_by("Only partly analysed.", "The checks that ran gave no finding, but these could not run:")
        }
        (false, false) => Paragraph::led_by("Not analysed.", "These checks could not run:"),
        (false, true) => Paragraph::led_by("Not analysed.", "No check of this kind ran on this trace."),
    };
    Some(vec![Block::Paragraph(status), Block::list(Marker::Skipped, reasons)])
}

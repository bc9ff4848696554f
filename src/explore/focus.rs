//! The selection that all views share. However it was made, it stands for a set of GPU events or of idle gaps.

use serde::{Deserialize, Serialize};

use super::ExploreContext;
use super::flame::{Flame, Grouping};
pub use super::key::Key;
use crate::analysis::gaps::Cause;
use crate::analysis::{Analysis, fusion};
use crate::cost::Lane;
use crate::report::{FindingRef, Operation, Report, Segment, SegmentKind, Tier};
use crate::text;
use crate::trace::{GpuKind, TextMemo, millis};

/// What the user has selected.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Focus {
    Operation(Key),
    Kernel(Key),
    /// The finding with this key, at whichever rank it now has. Without a key, the one at this rank.
    Finding(FindingRef, Option<Key>),
    Category(String),
    Communication,
    Copies,
    /// Every event that the report covers. With a filter, the timeline shows these when nothing else is selected.
    Analysed,
    /// Idle gaps with this cause, or all of them for `None`.
    Idle(Option<Cause>),
    /// Everything under a frame of the flame graph.
    Frame(Grouping, Key),
    /// Events of the host or the GPU whose names hold this text, in any case.
    Search(String),
}

impl Focus {
    pub fn of_segment(segment: &Segment) -> Self {
        match segment.kind {
            SegmentKind::Category => Self::Category(segment.label.clone()),
            SegmentKind::Communication => Self::Communication,
            SegmentKind::Copies => Self::Copies,
            SegmentKind::Idle => Self::Idle(None),
        }
    }

    /// The selection for a finding. A system finding has no rows of its own, so it selects the kind of time it is
    /// about.
    pub fn of_finding(report: &Report, at: FindingRef) -> Self {
        let finding = report.findings.system.get(at.rank.wrapping_sub(1)).filter(|_| at.tier == Tier::System);
        let Some(finding) = finding else { return Self::Finding(at, Key::of_finding(report, at)) };
        let mentions = |parts: &[&str]| parts.iter().any(|part| finding.rule.contains(part));
        if mentions(&["communication", "overlap", "straggler"]) {
            Self::Communication
        } else if mentions(&["to-host", "to-device"]) {
            Self::Copies
        } else {
            Self::Idle(None)
        }
    }

    /// Says in a few words what is selected.
    pub fn name(&self, context: ExploreContext) -> String {
        self.name_if_present(context).unwrap_or_else(|| "something that is not in this report".to_owned())
    }

    fn name_if_present(&self, context: ExploreContext) -> Option<String> {
        let report = context.report;
        let name = match self {
            Self::Operation(key) => {
                let operation = report.operations.iter().find(|operation| Key::of_operation(operation) == *key)?;
                text::shortened(&operation.name)
            }
            Self::Kernel(key) => {
                let kernel = report.kernels.iter().find(|kernel| Key::of_kernel(&kernel.name) == *key)?;
                text::short_kernel(&kernel.name)
            }
            Self::Finding(at, key) => find_finding(report, *at, *key)?.name(),
            Self::Category(name) => name.clone(),
            Self::Communication => "communication".to_owned(),
            Self::Copies => "copies".to_owned(),
            Self::Analysed => "everything that is analysed".to_owned(),
            Self::Idle(None) => "idle gaps".to_owned(),
            Self::Idle(Some(cause)) => {
                let idle = report.idle_causes.iter().find(|idle| idle.cause == *cause)?;
                format!("idle gaps mostly due to: {}", idle.label)
            }
            Self::Frame(grouping, key) => Flame::of(context, *grouping).name_of(*key)?,
            Self::Search(text) => format!("names with “{text}”"),
        };
        Some(name)
    }

    /// Whether an idle gap with this cause is selected.
    pub fn selects_gap(&self, cause: Cause) -> bool {
        match self {
            Self::Idle(wanted) => wanted.is_none_or(|wanted| wanted == cause),
            Self::Search(text) => contains_ignoring_case(cause.label(), &text.to_lowercase()),
            _ => false,
        }
    }

    /// For each event of the analysed part, whether it is selected.
    pub fn events(&self, context: ExploreContext) -> Vec<bool> {
        let ExploreContext { trace, part, report, .. } = context;
        let events = part.events.iter();
        let mut name_matches = TextMemo::new(&trace.strings);
        match self {
            Self::Operation(key) => events_of_operations(context, |operation| Key::of_operation(operation) == *key),
            Self::Category(name) => events_of_operations(context, |operation| operation.category == *name),
            Self::Kernel(key) => {
                let mut has_key = |name| name_matches.get(name, || Key::of_kernel(&trace.strings[name]) == *key);
                events.map(|event| event.kind == GpuKind::Kernel && has_key(event.name)).collect()
            }
            Self::Finding(at, key) => match find_finding(report, *at, *key) {
                Some(FindingRef { tier: Tier::Compute, rank }) => {
                    events_of_rows(part, &compute_finding_rows(report, rank))
                }
                Some(FindingRef { tier: Tier::Fusion, rank }) => {
                    let calls = fusion_finding_calls(context, rank);
                    events.map(|event| event.call().is_some_and(|call| calls[call])).collect()
                }
                _ => vec![false; part.events.len()],
            },
            Self::Idle(_) => vec![false; part.events.len()],
            Self::Analysed => vec![true; part.events.len()],
            Self::Communication => events.map(|event| event.lane == Lane::Communication).collect(),
            Self::Copies => events.map(|event| event.lane == Lane::Copy).collect(),
            Self::Frame(grouping, key) => Flame::of(context, *grouping).events_under(*key),
            Self::Search(text) => {
                let text = text.to_lowercase();
                let mut has_text =
                    |name| name_matches.get(name, || contains_ignoring_case(&trace.strings[name], &text));
                events.map(|event| has_text(event.name)).collect()
            }
        }
    }
}

/// Where in this report a selected finding is. Its old rank is tried first, in case two have its key.
fn find_finding(report: &Report, at: FindingRef, key: Option<Key>) -> Option<FindingRef> {
    let others = (1..=report.findings.count(at.tier)).map(|rank| FindingRef { rank, ..at });
    [at].into_iter().chain(others).find(|&at| key.is_none() || Key::of_finding(report, at) == key)
}

pub fn contains_ignoring_case(text: &str, lowercase_part: &str) -> bool {
    text.to_lowercase().contains(lowercase_part)
}

fn events_of_operations(context: ExploreContext, is_selected: impl Fn(&Operation) -> bool) -> Vec<bool> {
    let rows: Vec<bool> = context.report.operations.iter().map(is_selected).collect();
    events_of_rows(context.part, &rows)
}

/// For each event, whether it belongs to a call of one of the flagged rows.
fn events_of_rows(part: &Analysis, rows: &[bool]) -> Vec<bool> {
    let is_selected = |call: usize| rows.get(part.calls[call].row) == Some(&true);
    part.events.iter().map(|event| event.call().is_some_and(is_selected)).collect()
}

/// For each operation, whether the compute finding of this rank lists it.
fn compute_finding_rows(report: &Report, rank: usize) -> Vec<bool> {
    let mut rows = vec![false; report.operations.len()];
    if let Some(finding) = report.findings.compute.get(rank.wrapping_sub(1)) {
        for &row in &finding.evidence.operations {
            rows[row] = true;
        }
    }
    rows
}

/// For each call, whether the fusion finding of this rank would merge it.
fn fusion_finding_calls(ExploreContext { part, report, .. }: ExploreContext, rank: usize) -> Vec<bool> {
    let mut calls = vec![false; part.calls.len()];
    let Some(finding) = report.findings.fusion.get(rank.wrapping_sub(1)) else { return calls };
    // A comparison ranks the findings afresh, so the opportunity is found by its time. Its rank is only tried first.
    let opportunities = fusion::select(part, report.device.peaks.as_ref());
    let mut candidates = opportunities.get(rank - 1).into_iter().chain(&opportunities);
    if let Some(opportunity) = candidates.find(|opportunity| millis(opportunity.time) == finding.evidence.time_ms) {
        for call in opportunity.members(part) {
            calls[call] = true;
        }
    }
    calls
}

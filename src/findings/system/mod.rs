//! Findings about the run as a whole: idle time, copies and communication.

mod blocking_communication;
mod device_to_host;
mod host_to_device;
pub mod idle;
mod poor_overlap;
mod remedy;
pub mod straggler;
mod transfers;

pub use remedy::Remedy;
pub use transfers::Transfers;

use super::{Context, Feasibility};
use crate::report::{Check, CheckStatus, Finding, Metric, SystemEvidence, Tier};

/// Every rule, in the order of the report's list of checks.
pub const RULES: [Rule; 6] = [
    idle::RULE,
    device_to_host::RULE,
    host_to_device::RULE,
    blocking_communication::RULE,
    poor_overlap::RULE,
    straggler::RULE,
];

pub struct Rule {
    /// The `rule` of a finding in the JSON export.
    pub id: &'static str,
    /// Its name in the report's list of checks.
    name: &'static str,
    check: fn(&Context) -> CheckResult,
}

/// What a rule concludes about the run.
pub enum CheckResult {
    /// Nothing is wrong. The text gives the figure that decided it.
    Passed(String),
    /// The trace cannot tell. The text says what to record next time.
    CouldNotRun(String),
    /// The rule is for another kind of input, and is left out of the list of checks.
    NotApplicable,
    Flagged(Box<SystemFinding>),
}

/// A system finding, with what it prescribes and how feasible that is.
pub struct SystemFinding {
    pub finding: Finding<SystemEvidence>,
    pub remedy: Remedy,
    pub feasibility: Feasibility,
}

/// Runs every rule, and returns the findings in order of importance with the list of checks.
pub fn findings(context: &Context) -> (Vec<SystemFinding>, Vec<Check>) {
    let mut findings: Vec<SystemFinding> = Vec::new();
    let mut checks = Vec::new();
    for rule in RULES {
        let (status, detail) = match (rule.check)(context) {
            CheckResult::NotApplicable => continue,
            CheckResult::Passed(detail) => (CheckStatus::Passed, detail),
            CheckResult::CouldNotRun(detail) => (CheckStatus::CouldNotRun, detail),
            CheckResult::Flagged(flagged) => {
                let detail = flagged.finding.identification.clone();
                match findings.iter_mut().find(|kept| kept.remedy == flagged.remedy) {
                    Some(kept) => absorb(&mut kept.finding, flagged.finding),
                    None => findings.push(*flagged),
                }
                (CheckStatus::Flagged, detail)
            }
        };
        checks.push(Check { name: rule.name.to_owned(), tier: Tier::System, status, detail });
    }
    for finding in &mut findings {
        name_device(context, &mut finding.finding);
    }
    for check in &mut checks {
        context.name_device(&mut check.detail);
    }
    let share = |flagged: &SystemFinding| flagged.finding.evidence.percent_of_total;
    findings.sort_by(|a, b| a.priority().cmp(&b.priority()).then(share(b).total_cmp(&share(a))));
    (findings, checks)
}

/// Findings are listed in this order, and within one priority by their share of total time.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    Idle,
    Straggler,
    Other,
}

impl SystemFinding {
    fn priority(&self) -> Priority {
        if self.finding.rule == idle::RULE.id {
            Priority::Idle
        } else if self.remedy == Remedy::FixStraggler {
            Priority::Straggler
        } else {
            Priority::Other
        }
    }
}

fn name_device(context: &Context, finding: &mut Finding<SystemEvidence>) {
    let Finding { title, insight, action, identification, reasoning, resolution, evidence, .. } = finding;
    let metrics = evidence.metrics.iter_mut().map(|metric| &mut metric.name);
    for sentences in [title, insight, action, identification, reasoning, resolution].into_iter().chain(metrics) {
        context.name_device(sentences);
    }
}

/// Merges `other` into a finding that has the same remedy.
fn absorb(kept: &mut Finding<SystemEvidence>, other: Finding<SystemEvidence>) {
    kept.insight = format!("{} {}", kept.insight, other.insight);
    kept.identification = format!("{} {}", kept.identification, other.identification);
    for metric in other.evidence.metrics {
        if kept.evidence.metrics.iter().all(|known| known.name != metric.name) {
            kept.evidence.metrics.push(metric);
        }
    }
    for field in other.evidence.fields {
        if !kept.evidence.fields.contains(&field) {
            kept.evidence.fields.push(field);
        }
    }
}

fn metric(name: &str, value: String, flagged: bool) -> Metric {
    Metric { name: name.to_owned(), value, flagged }
}

/// Builds a finding's evidence. `fields` names the JSON fields that the metrics come from.
fn evidence(percent_of_total: f64, metrics: Vec<Metric>, fields: &[&str]) -> SystemEvidence {
    SystemEvidence { percent_of_total, metrics, fields: fields.iter().map(|&field| field.to_owned()).collect() }
}

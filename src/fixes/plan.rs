//! What a fix is, and what it can say about a trace.

use super::inputs::Inputs;
use crate::analysis::replay::Edit;
use crate::findings::system::Remedy;
use crate::findings::{Chance, Feasibility};
use crate::report::{FindingRef, LeverKind, Snippet};

/// One change that a user can make.
pub struct Fix {
    /// Its id in the JSON export. It is public, and the fix's file is named after it.
    pub id: &'static str,
    /// Its title where it is only listed.
    pub name: &'static str,
    pub kind: LeverKind,
    /// What limits a step that this fix would speed up.
    pub bound: &'static str,
    /// The ids of the compute and fusion rules whose findings it removes.
    pub rules: &'static [&'static str],
    /// The system findings that it answers.
    pub remedy: Option<Remedy>,
    /// The ids of the fixes whose gain is part of this one's, so that the two are never added.
    pub includes: &'static [&'static str],
    pub feasibility: Feasibility,
    /// Returns `None` if the trace holds nothing that the fix concerns.
    pub assess: fn(&Inputs) -> Option<Assessment>,
}

pub enum Assessment {
    Applies(Box<Plan>),
    /// The user does this already. The sentence says what shows it.
    InUse(String),
    /// There is nothing for it to gain. The sentence says why.
    RuledOut(String),
    CannotTell(Question),
}

/// What a trace leaves open.
pub struct Question {
    pub evidence: String,
    pub how_to_record: String,
    pub code: Option<Snippet>,
    /// The percentage of the step that it concerns.
    pub percent: f64,
}

/// A fix as it applies to one trace.
#[derive(Default)]
pub struct Plan {
    /// The change, as an instruction without a full stop.
    pub title: String,
    /// One sentence on what is wrong, fit to be the report's headline.
    pub problem: String,
    /// Further sentences of evidence, if any.
    pub details: String,
    pub action: String,
    pub location: Option<String>,
    pub code: Option<Snippet>,
    /// The edits to the replay. They model the change that `action` recommends and no other.
    pub edits: Vec<Edit>,
    /// What the figure takes for granted, as a clause that follows "if".
    pub assumption: String,
    /// The edits for the most that such a change could gain, if that is more than the top of its range.
    pub ceiling: Vec<Edit>,
    /// Whether a step then holds twice the work.
    pub doubles_work: bool,
    /// Replaces the fix's usual chance of working.
    pub chance: Option<Chance>,
    /// A sentence on the part that is in use already. If the rest gains too little, the fix counts as in use.
    pub partly_in_use: Option<String>,
    /// Findings that it removes, besides those of its rules.
    pub also_removes: Vec<FindingRef>,
    /// The op signature to build an experiment from, if no finding has a suitable one.
    pub lead_row: Option<usize>,
}

impl Plan {
    pub fn applies(self) -> Option<Assessment> {
        Some(Assessment::Applies(Box::new(self)))
    }
}

impl Question {
    pub fn cannot_tell(self) -> Option<Assessment> {
        Some(Assessment::CannotTell(self))
    }
}

pub fn in_use(evidence: impl Into<String>) -> Option<Assessment> {
    Some(Assessment::InUse(evidence.into()))
}

pub fn ruled_out(evidence: impl Into<String>) -> Option<Assessment> {
    Some(Assessment::RuledOut(evidence.into()))
}

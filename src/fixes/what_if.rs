//! Replays the user's own choice of changes, all at once.

use serde::{Deserialize, Serialize};

use super::pricing::{Pricer, limit_name};
use super::step::StepTimes;
use crate::analysis::Analysis;
use crate::analysis::replay::{Case, Edit, ReplayProgram};
use crate::report::WhatIf;
use crate::trace::Trace;

/// The changes that the user has chosen to combine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// The ids of fixes.
    pub fixes: Vec<String>,
    pub speeds: Vec<CategorySpeed>,
}

/// How many times as fast the kernels of one category run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CategorySpeed {
    pub category: String,
    pub speed: f64,
}

/// The edits from which a fix's figure came.
pub struct Replayable {
    pub(super) id: &'static str,
    pub(super) includes: &'static [&'static str],
    pub(super) edits: Vec<Edit>,
    pub(super) doubles_work: bool,
}

/// Replays a steady step with all the chosen changes together, and with each of them alone.
pub fn what_if(
    trace: &Trace,
    analysis: &Analysis,
    program: &ReplayProgram,
    fixes: &[Replayable],
    changes: &Changes,
) -> WhatIf {
    let ticked: Vec<&Replayable> = fixes.iter().filter(|fix| changes.fixes.iter().any(|id| id == fix.id)).collect();
    let is_included = |fix: &Replayable| ticked.iter().any(|other| other.includes.contains(&fix.id));
    let mut parts: Vec<Vec<Edit>> =
        ticked.iter().filter(|fix| !is_included(fix)).map(|fix| fix.edits.clone()).collect();
    for CategorySpeed { category: name, speed } in changes.speeds.iter().filter(|change| change.speed > 0.0) {
        let category = analysis.timeline.by_category.keys().find(|category| category.name() == name);
        if let Some(&category) = category {
            parts.push(vec![Edit::ScaleCategory(category, 1.0 / speed)]);
        }
    }
    let times = StepTimes::of(trace, analysis);
    let pricer = Pricer::new(analysis, Some(program), &times);
    let (all, before_ms) = (parts.concat(), times.total / 1e6);
    let after = pricer.outcome(&all, Case::Expected);
    let is_throughput = ticked.iter().any(|fix| fix.doubles_work);
    let saving = |edits: &Vec<Edit>| before_ms - before_ms / pricer.outcome(edits, Case::Expected).ratio;
    let bar = |edits: &[Edit], step_ms: f64| program.predict_split(analysis, edits).breakdown_of_step(step_ms);
    WhatIf {
        before_ms,
        after_ms: before_ms / after.ratio,
        speedup: after.ratio * if is_throughput { 2.0 } else { 1.0 },
        is_throughput,
        separate_savings_ms: parts.iter().map(saving).sum::<f64>() + 0.0,
        limit: limit_name(after.limit).to_owned(),
        before: bar(&[], before_ms),
        after: bar(&all, before_ms / after.ratio),
    }
}

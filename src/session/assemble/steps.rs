//! The steps of the whole trace, and what predictions leave out.

use crate::analysis::Analysis;
use crate::analysis::steps::{Source, StepStatus};
use crate::report::{Step, Steps};
use crate::text::{self, counted, duration};
use crate::trace::millis;

/// The most steps that a report lists. A loop over one kernel has a step for each launch.
const LISTED_STEPS: usize = 100_000;
/// The account names this many of the steps that are left out, and counts the rest.
const NAMED_STEPS: usize = 3;

/// Lists the steps of the `whole` trace, with the figures of the `part` that is analysed, which may be all of it.
pub fn steps(whole: &Analysis, part: &Analysis) -> Steps {
    let step = |step: &crate::analysis::steps::Step| Step {
        label: step.label(),
        start_ms: millis(step.start - whole.window.start),
        time_ms: millis(step.time()),
        left_out: why_left_out(step.status).map(str::to_owned),
    };
    Steps {
        account: account(part),
        step_ms: Some(part.steps.mean_time(part.one_off_gap()) / 1e6),
        spread_percent: part.steps.spread_percent(part.one_off_gap()),
        list: whole.steps.list.iter().take(LISTED_STEPS).map(step).collect(),
        full_length: Some(whole.steps.list.len()).filter(|&length| length > LISTED_STEPS),
        basis: Some(part.steps.basis()),
    }
}

pub fn why_left_out(status: StepStatus) -> Option<&'static str> {
    match status {
        StepStatus::Steady => None,
        StepStatus::First => Some("it starts before the window"),
        StepStatus::WarmUp => Some("warm-up"),
        StepStatus::Opening => Some("a prefill or set-up before the repeats"),
        StepStatus::Closing => Some("it includes the work after the loop"),
        StepStatus::OneOffGap => Some("a one-off gap"),
        StepStatus::OtherPhase => Some("another phase"),
        StepStatus::Unfinished => Some("unfinished"),
    }
}

/// Says where the steps come from, and what predictions leave out.
fn account(analysis: &Analysis) -> String {
    let found = counted(analysis.steps.list.len() as u64, "step");
    let mut text = match analysis.steps.source {
        Source::Profiler => format!("{found}, from the profiler's annotations."),
        Source::Serving => format!("{found}, from the serving engine's annotations."),
        Source::Ranges => format!("{found}, from named ranges that repeat."),
        Source::Optimizer => format!("{found}, from the optimizer's annotations."),
        Source::Graphs => format!("{found}, from repeated graph launches."),
        Source::Repetition => format!("{found}, from repetition in the kernel sequence."),
        Source::Window => "Nothing repeats, so the window counts as one step and the spread is unknown.".to_owned(),
    };
    let mut left_out = Vec::new();
    let mut unnamed = 0;
    for step in &analysis.steps.list {
        let Some(reason) = why_left_out(step.status) else { continue };
        if left_out.len() < NAMED_STEPS {
            left_out.push(format!("{} ({reason})", step.label().to_lowercase()));
        } else {
            unnamed += 1;
        }
    }
    if unnamed > 0 {
        left_out.push(counted(unnamed, "more step"));
    }
    if let Some(gap) = analysis.one_off_gap() {
        left_out.push(format!("one gap of {} that does not recur", duration(gap.length() as f64)));
    }
    if !left_out.is_empty() {
        text += &format!(" Predictions leave out {}.", text::listed(&left_out));
    }
    text
}

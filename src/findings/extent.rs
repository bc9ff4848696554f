//! Sentences on which part of the recording the figures describe.

use super::Context;
use crate::analysis::steady::Transient;
use crate::report::Filter;
use crate::text::{self, code, duration, fixed};
use crate::trace::{ImportIssue, Nanos, millis};

/// Less than this percentage of the window is left out without a word beside the verdict.
const MIN_NAMED_PERCENT: f64 = 0.5;

/// The sentence that names a chosen step or range.
pub fn chosen_part(context: &Context) -> Option<String> {
    let part = context.analysis.chosen.as_ref()?;
    let [from, to] = [part.offsets.start, part.offsets.end].map(|time| fixed(millis(time), 3));
    let what = part.step.as_ref().map_or("the chosen range".to_owned(), |step| step.to_lowercase() + ",");
    let whole = duration(part.whole_length as f64);
    Some(format!("This report covers only {what} from {from} to {to} ms of the trace's {whole}."))
}

/// The sentence that names the phase or range that a filter keeps.
pub fn filtered_part(context: &Context) -> Option<String> {
    let Filter { kind, name } = context.analysis.filter.as_ref()?;
    Some(format!(
        "The time split, the roofline and the tables cover only what the {} {} launches.",
        kind.name(),
        code(name)
    ))
}

/// The sentence that says that the file is cut off, and what is done about it.
pub fn cut_file(context: &Context) -> Option<String> {
    if context.trace.issues.count(ImportIssue::CutShort) == 0 {
        return None;
    }
    Some(match context.analysis.cut_time() {
        0 => "The file is cut off, so this report covers only the part that was read.".to_owned(),
        time => format!(
            "The file is cut off and lacks the work of {} inside its window, so this report covers only the {} \
             that it holds whole.",
            duration(time as f64),
            duration(context.analysis.timeline.total as f64),
        ),
    })
}

/// The percentage of the window that is not in the steady state.
pub fn left_out_percent(context: &Context) -> f64 {
    context.analysis.share(context.analysis.steady.left_out.values().sum())
}

/// Whether the steady state differs from the window by enough to show in the verdict.
pub fn leaves_out_much(context: &Context) -> bool {
    left_out_percent(context) >= MIN_NAMED_PERCENT
}

/// The sentence that names what the steady state leaves out.
pub fn left_out(context: &Context) -> Option<String> {
    let analysis = context.analysis;
    let named: Vec<String> = analysis.steady.left_out.iter().map(|(&kind, &time)| transient(kind, time)).collect();
    if named.is_empty() {
        return None;
    }
    Some(format!(
        "The verdict, findings and scores leave out {}; the timeline's figures cover all {}.",
        text::listed(&named),
        duration(analysis.timeline.total as f64),
    ))
}

fn transient(kind: Transient, time: Nanos) -> String {
    let time = duration(time as f64);
    match kind {
        Transient::WarmUp => format!("{time} of warm-up"),
        Transient::Compilation => format!("{time} of compilation that does not recur"),
        Transient::Loading => format!("{time} of module loading"),
        Transient::Profiler => format!("{time} of the profiler's own stalls"),
        Transient::StartUpWait => format!("one start-up wait of {time} in a collective"),
        Transient::EarlierWork => format!("{time} in which a launched kernel waits behind work that the file lacks"),
        Transient::OneOffGap => format!("one gap of {time} that does not recur"),
    }
}

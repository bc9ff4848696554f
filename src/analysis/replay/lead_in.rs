//! Extends a change to the step before the predicted ones.
//!
//! Fixes edit only the events of the predicted steps. But the first of those starts where the step before leaves the
//! host and the queues, so that step must be changed too.

use rustc_hash::FxHashMap;

use crate::analysis::Analysis;
use crate::trace::TextId;

/// An event of the step before, and the event of the first predicted step whose edits it shares.
pub struct Counterpart {
    pub earlier: usize,
    pub predicted: usize,
}

/// Pairs the events of step `first` with those of the step before: by name, and from the ends of the steps, since the
/// earlier one may have begun before the recording.
pub fn counterparts(analysis: &Analysis, first: usize) -> Vec<Counterpart> {
    let Some(before) = first.checked_sub(1) else { return Vec::new() };
    let begun = analysis.events.partition_point(|event| event.start <= analysis.steps.list[first].end);
    let events_of = |step: usize| (0..begun).filter(move |&event| analysis.steps.of_event[event] == step);
    let mut by_name: FxHashMap<TextId, Vec<usize>> = FxHashMap::default();
    for event in events_of(first) {
        by_name.entry(analysis.events[event].name).or_default().push(event);
    }
    let pair = |earlier: usize| {
        Some(Counterpart { earlier, predicted: by_name.get_mut(&analysis.events[earlier].name)?.pop()? })
    };
    events_of(before).rev().filter_map(pair).collect()
}

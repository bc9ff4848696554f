//! A chosen step or range, cut out of the analysis of the whole window.

use super::{Analysis, Event, OpCall, Window};
use crate::trace::{Interval, Nanos};

/// Which part of the whole window an analysis covers.
#[derive(Clone, Debug)]
pub struct ChosenPart {
    /// Its ends, counted from the start of the whole window.
    pub offsets: Interval,
    pub whole_length: Nanos,
    /// The label of the step that it is, if it is one.
    pub step: Option<String>,
}

impl ChosenPart {
    pub(super) fn of(whole: &Analysis, range: Interval) -> Self {
        let (steps, window) = (&whole.steps.list, whole.window);
        let step = steps.iter().find(|step| steps.len() > 1 && Interval::new(step.start, step.end) == range);
        Self {
            offsets: Interval::new(range.start - window.start, range.end - window.start),
            whole_length: window.end - window.start,
            step: step.map(|step| step.label()),
        }
    }
}

/// The window of a range, and the events that run in it, clipped to its edges.
pub(super) fn clip(whole: &Analysis, Interval { start, end }: Interval) -> (Window, Vec<Event>) {
    // An instant on an edge belongs to the later range, so that adjacent ranges share no event.
    let is_last = end == whole.window.end;
    let earlier = whole.events.partition_point(|event| event.start < end || is_last);
    let mut events = Vec::new();
    for event in whole.events[..earlier].iter().filter(|event| event.end > start || event.start >= start) {
        events.push(event.detached().at(event.start.max(start), event.end.min(end)));
    }
    let unlinked = events.iter().filter(|event| event.launch().is_none()).count();
    let window = Window {
        start,
        end,
        opens_idle: events.first().is_none_or(|first| first.start > start),
        follows_launches: whole.window.follows_launches && 2 * unlinked <= events.len(),
        unlinked_events: unlinked as u64,
        ..Window::default()
    };
    (window, events)
}

impl Analysis {
    /// This analysis's copy of an event that a range may have clipped.
    pub(super) fn unclipped(&self, event: &Event) -> Option<&Event> {
        let index = self.events.binary_search_by_key(&event.row, |event| event.row).ok()?;
        Some(&self.events[index])
    }

    /// The call of this analysis that owns an event of a range.
    pub(super) fn unclipped_call(&self, event: &Event) -> Option<&OpCall> {
        Some(&self.calls[self.unclipped(event)?.call()?])
    }
}

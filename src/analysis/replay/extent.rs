//! How much of a trace is replayed. Steady steps are alike, so a long trace needs only its start.

use crate::analysis::steps::Steps;

/// A prediction replays as many steady steps as it takes to pass this many events.
const PREDICTED_EVENTS: usize = 8_000;
/// The replay is fitted to this many events and checked on them, or on more if the predicted steps need it.
pub const CHECKED_EVENTS: usize = 1_000_000;

/// The steps and events that a replay covers.
#[derive(Debug, PartialEq)]
pub struct Extent {
    /// The steps that a prediction averages.
    pub predicted: Vec<usize>,
    /// A prediction also replays the step after those, as its launches can overlap them.
    pub closing_step: usize,
    /// How many events are replayed, from the first by start. Whatever one of them waits for started earlier, so it is
    /// among them.
    pub events: usize,
    /// How many steps those events reach into.
    pub steps: usize,
}

/// The steady steps that a prediction averages, in order.
pub fn predicted_steps(steps: &Steps) -> Vec<usize> {
    let (mut predicted, mut events) = (Vec::new(), 0);
    for (index, step) in steps.list.iter().enumerate().filter(|(_, step)| step.is_steady()) {
        predicted.push(index);
        events += step.events;
        if events >= PREDICTED_EVENTS {
            break;
        }
    }
    predicted
}

/// Whether a step is among the [`predicted_steps`]. Most steps of a long trace come after them, and need no search.
pub fn is_predicted(predicted: &[usize], step: usize) -> bool {
    Some(&step) <= predicted.last() && predicted.binary_search(&step).is_ok()
}

impl Extent {
    pub fn of(steps: &Steps, checked_events: usize) -> Self {
        let predicted = predicted_steps(steps);
        let closing_step = predicted.last().copied().unwrap_or(0) + 1;
        let needed = steps.of_event.iter().rposition(|&step| step <= closing_step).map_or(0, |event| event + 1);
        let events = needed.max(checked_events).min(steps.of_event.len());
        Self {
            predicted,
            closing_step,
            events,
            steps: steps.of_event[..events].iter().max().map_or(0, |step| step + 1),
        }
    }
}

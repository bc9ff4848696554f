//! A prediction for a trace that has no launches to replay. Kernel time saved comes off the step, and gaps stay.

use super::change::{Change, Edit};
use super::{Case, Limiter, ReplayResult, is_predicted, predicted_steps};
use crate::analysis::Analysis;
use crate::analysis::intervals::UnionLength;
use crate::cost::Lane;
use crate::trace::Interval;

pub fn predict_without_launches(analysis: &Analysis, edits: &[Edit], case: Case) -> ReplayResult {
    let steps = predicted_steps(&analysis.steps);
    let of_event = &analysis.steps.of_event;
    let events = of_event.iter().rposition(|&step| is_predicted(&steps, step)).map_or(0, |event| event + 1);
    let change = Change::new(analysis, events, edits, case);

    let (mut kernels, mut communication, mut idle) = (0.0, 0.0, 0.0);
    let (mut busy, mut reach) = (UnionLength::default(), analysis.window.start);
    for (index, (event, edit)) in analysis.events.iter().zip(&change.event_edits).enumerate() {
        // Only the time that an event adds to those before it can come off the step.
        let time = busy.add(event.interval()) as f64 * edit.factor;
        let pause = analysis.steady.length_of(Interval::new(reach, event.start.max(reach)));
        reach = reach.max(event.end);
        if !is_predicted(&steps, of_event[index]) {
            continue;
        }
        if !edit.without_pause {
            idle += pause as f64;
        }
        if event.lane == Lane::Communication {
            communication += time;
        } else {
            kernels += time;
        }
    }
    let [kernels, communication, idle] = [kernels, communication, idle].map(|time| time / steps.len().max(1) as f64);
    let limit = if idle > kernels.max(communication) {
        Limiter::Unrecorded
    } else if communication > kernels {
        Limiter::Communication
    } else {
        Limiter::Kernels
    };
    let step = (kernels + communication + idle).max(1.0);
    ReplayResult { step, host: 0.0, kernels, communication, limit, step_factor: 1.0 }.under(&change)
}

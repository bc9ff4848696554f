//! What the host does in the steps that a prediction averages.

use super::action::{Action, ActionKind};
use super::program::ReplayProgram;
use crate::analysis::Analysis;
use crate::analysis::copies::crosses_host;
use crate::analysis::gaps::Cause;
use crate::cost::Lane;
use crate::trace::{Nanos, Trace};

/// The places where the host waits for the GPU.
#[derive(Default)]
pub struct HostWaits {
    /// The copies that it waits for, as indices of events.
    pub copies: Vec<usize>,
    /// The number of calls such as `cudaDeviceSynchronize`, which read nothing.
    pub explicit: usize,
}

impl ReplayProgram {
    /// The host time that a predicted step spends on this cause, whether or not the GPU waits for it.
    pub fn host_time_in(&self, cause: Cause) -> f64 {
        let overheads = self.predicted_actions().filter_map(|action| action.overhead);
        let time: Nanos = overheads.filter(|overhead| overhead.cause == cause).map(|overhead| overhead.time).sum();
        time as f64 / self.extent.predicted.len() as f64
    }

    /// Where the host waits for the GPU in the predicted steps.
    pub fn host_waits(&self, trace: &Trace, analysis: &Analysis) -> HostWaits {
        let mut waits = HostWaits::default();
        // The copy that the last action launched, and whether that call already waited for it.
        let mut last_copy: Option<(usize, bool)> = None;
        for action in self.predicted_actions().filter(|action| action.kind != ActionKind::Background) {
            let first = self.launched[action.events.clone()].first().copied();
            match (action.kind, last_copy) {
                (ActionKind::BlockingCopy, _) => waits.copies.extend(first),
                // PyTorch reads a value with an asynchronous copy and a wait for its stream.
                (ActionKind::Sync, Some((copy, false))) => waits.copies.push(copy),
                (ActionKind::Sync, None) => waits.explicit += 1,
                _ => {}
            }
            let copy = first.filter(|&event| {
                let event = &analysis.events[event];
                event.lane == Lane::Copy && crosses_host(&trace.strings[event.name])
            });
            last_copy = copy.map(|copy| (copy, action.kind == ActionKind::BlockingCopy));
        }
        waits
    }

    fn predicted_actions(&self) -> impl Iterator<Item = &Action> {
        let early = self.actions.iter().take_while(|action| action.step <= self.extent.closing_step);
        early.filter(|action| self.extent.predicted.binary_search(&action.step).is_ok())
    }
}

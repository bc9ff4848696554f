//! What the host does in the steps that a prediction averages.

use super::action::{Action, ActionKind, LONGEST_DISPATCH};
use super::program::ReplayProgram;
use crate::analysis::copies::crosses_host;
use crate::analysis::gaps::Cause;
use crate::analysis::{Analysis, Event};
use crate::cost::Lane;
use crate::trace::{Nanos, Trace};

/// A pause is a wait for a loader's thread if that thread still launches work after this share of it.
const LATE_IN_PAUSE: f64 = 0.75;

/// A pause of the program that ends when a loader's own thread has launched a batch.
pub struct LoaderWait {
    /// The event that the program launches after it.
    pub next: usize,
    pub time: Nanos,
}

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

    /// The host's time before and in each launch, without its waits, with the first event that it launches.
    pub fn host_times(&self, analysis: &Analysis) -> Vec<(usize, Nanos)> {
        let (mut times, mut pending) = (Vec::new(), 0);
        for action in self.actions.iter().filter(|action| action.kind != ActionKind::Background) {
            let incidental = action.overhead.filter(|overhead| overhead.cause.is_incidental());
            pending += (action.lead + action.cost - incidental.map_or(0, |overhead| overhead.time)).max(0);
            if let Some(&event) = self.launched[action.events.clone()].first() {
                let one_off = analysis.one_off_gap().filter(|gap| gap.next == event).map_or(0, |gap| gap.length());
                times.push((event, (std::mem::take(&mut pending) - one_off).max(0)));
            }
        }
        times
    }

    /// How many steps, from the first, it replays in full.
    pub fn whole_steps(&self, analysis: &Analysis) -> usize {
        self.extent.steps.saturating_sub(usize::from(self.extent.events < analysis.events.len()))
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

    /// The waits for a loader that has its own thread and streams, if most predicted steps have one. Its kernels break
    /// up the GPU's gaps, so only the host's side shows these.
    pub fn loader_waits(&self, analysis: &Analysis) -> Vec<LoaderWait> {
        let mut waits = Vec::new();
        // How long after the program's last call another thread last launched work of its own.
        let mut latest = 0;
        for action in self.actions.iter().take_while(|action| action.step <= self.extent.closing_step) {
            let first = self.launched[action.events.clone()].first().copied();
            if action.kind == ActionKind::Background {
                let is_loading = |event: &Event| event.launch().is_some() && event.lane != Lane::Communication;
                latest =
                    if first.is_some_and(|event| is_loading(&analysis.events[event])) { action.lead } else { latest };
                continue;
            }
            let is_pause = action.lead > LONGEST_DISPATCH && !action.is_inside_model;
            if let Some(next) = first.filter(|_| self.extent.predicted.binary_search(&action.step).is_ok())
                && is_pause
                && latest as f64 >= LATE_IN_PAUSE * action.lead as f64
            {
                waits.push(LoaderWait { next, time: action.lead });
            }
            latest = 0;
        }
        if waits.len() >= 2 && 2 * waits.len() > self.extent.predicted.len() { waits } else { Vec::new() }
    }

    fn predicted_actions(&self) -> impl Iterator<Item = &Action> {
        let early = self.actions.iter().take_while(|action| action.step <= self.extent.closing_step);
        early.filter(|action| self.extent.predicted.binary_search(&action.step).is_ok())
    }
}

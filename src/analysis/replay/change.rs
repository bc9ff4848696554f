//! The changes that can be replayed, and what a set of them does to each event.

use super::lead_in::Counterpart;
use super::{Case, Estimate};
use crate::analysis::Analysis;
use crate::analysis::gaps::Cause;
use crate::analysis::steady::Transient;
use crate::cost::{Category, Lane};

/// One change to the recorded program. A factor multiplies a time, so 0.5 is twice as fast. Events are given by their
/// indices in the analysis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    ScaleEvent(usize, Estimate),
    /// Removes an event's launch, with the host time that led to it, as fusing it into another would.
    MergeEvent(usize),
    ScaleCategory(Category, f64),
    /// Scales the per-op host time between one blocking call and the next, as a CUDA graph would.
    CaptureGraph(Estimate),
    /// The host no longer waits for this copy.
    Unblock(usize),
    /// The same, and the copy also runs a step ahead, on a stream of its own.
    Prefetch(usize),
    /// Removes the calls that wait for the device or a stream without reading anything.
    RemoveSynchronisation,
    ScaleHostWork(Cause, Estimate),
    /// Removes the host's pause before this event.
    RemovePause(usize),
    /// The data loader needs this many nanoseconds for each batch, so no step is shorter.
    LoaderPeriod(Estimate),
    /// Scales the whole step, for a gain that is known from outside the replay.
    ScaleStep(Estimate),
}

/// What a set of edits does to one GPU event.
#[derive(Clone, Copy)]
pub struct EventEdit {
    pub factor: f64,
    /// It needs no launch of its own.
    pub merged: bool,
    pub unblocked: bool,
    /// It runs on a side stream that nothing waits for.
    pub prefetched: bool,
    pub without_pause: bool,
}

/// Some of the host time before a launch may be other code than that of its op.
const MERGED_DISPATCH: Estimate = Estimate::new(0.5, 0.0, 0.0);

const UNCHANGED: EventEdit =
    EventEdit { factor: 1.0, merged: false, unblocked: false, prefetched: false, without_pause: false };

/// A set of edits, resolved for a run.
pub struct Change {
    /// The edit of each event.
    pub event_edits: Vec<EventEdit>,
    /// The share of the dispatch time that stays, if launches are captured in CUDA graphs.
    pub graph: Option<f64>,
    /// The share of the dispatch time that a merged launch still costs.
    pub merged_dispatch: f64,
    pub removes_syncs: bool,
    host_work: Vec<(Cause, f64)>,
    pub loader_period: f64,
    pub step_factor: f64,
}

impl Change {
    /// Applies the edits to the first `events` of the analysis.
    pub fn new(analysis: &Analysis, events: usize, edits: &[Edit], case: Case) -> Self {
        let mut change = Self {
            event_edits: vec![UNCHANGED; events],
            graph: None,
            merged_dispatch: MERGED_DISPATCH.at(case),
            removes_syncs: false,
            host_work: Vec::new(),
            loader_period: 0.0,
            step_factor: 1.0,
        };
        for &edit in edits {
            match edit {
                Edit::ScaleEvent(event, factor) => change.edit(event, |edit| edit.factor *= factor.at(case)),
                Edit::MergeEvent(event) => change.edit(event, |edit| edit.merged = true),
                Edit::ScaleCategory(category, factor) => change.scale_category(analysis, category, factor),
                Edit::CaptureGraph(kept) => change.graph = Some(kept.at(case)),
                Edit::Unblock(event) => change.edit(event, |edit| edit.unblocked = true),
                Edit::Prefetch(event) => {
                    change.edit(event, |edit| (edit.unblocked, edit.prefetched) = (true, true));
                }
                Edit::RemoveSynchronisation => change.removes_syncs = true,
                Edit::ScaleHostWork(cause, factor) => change.host_work.push((cause, factor.at(case))),
                Edit::RemovePause(event) => change.edit(event, |edit| edit.without_pause = true),
                Edit::LoaderPeriod(period) => change.loader_period = period.at(case),
                Edit::ScaleStep(factor) => change.step_factor *= factor.at(case),
            }
        }
        change
    }

    fn edit(&mut self, event: usize, apply: impl FnOnce(&mut EventEdit)) {
        if let Some(edit) = self.event_edits.get_mut(event) {
            apply(edit);
        }
    }

    fn scale_category(&mut self, analysis: &Analysis, category: Category, factor: f64) {
        for (edit, event) in self.event_edits.iter_mut().zip(&analysis.events) {
            if analysis.row_of(event).is_some_and(|row| row.category == category && !row.transfer) {
                edit.factor *= factor;
            }
        }
    }

    /// Gives each event of the step before the predicted ones the edits of its counterpart.
    pub fn extend_to(&mut self, lead_in: &[Counterpart]) {
        for pair in lead_in {
            if let Some(&like) = self.event_edits.get(pair.predicted) {
                self.edit(pair.earlier, |edit| *edit = like);
            }
        }
    }

    /// The factor on host work of this cause.
    pub fn host_factor(&self, cause: Cause) -> f64 {
        self.host_work.iter().filter(|(scaled, _)| *scaled == cause).map(|(_, factor)| factor).product()
    }

    /// Takes out what a steady run does not pay, so that no change is credited with removing it.
    pub fn leave_out_transients(&mut self, analysis: &Analysis) {
        self.host_work.extend([(Cause::Loading, 0.0), (Cause::Profiler, 0.0)]);
        if !analysis.steady.left_out.contains_key(&Transient::StartUpWait) {
            return;
        }
        for (edit, event) in self.event_edits.iter_mut().zip(&analysis.events) {
            if event.lane == Lane::Communication {
                edit.factor *= analysis.steady.length_of(event.interval()) as f64 / event.duration().max(1) as f64;
            }
        }
    }
}

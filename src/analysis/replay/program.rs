//! What the host did, reduced to launches, waits, and the work between them.

use super::action::Action;
use super::constants::Constants;
use super::extent::{CHECKED_EVENTS, Extent};
use super::fit::{Fit, fit};
use super::lead_in::{Counterpart, counterparts};
use super::recording::Recording;
use super::waits;
use crate::analysis::Analysis;
use crate::trace::{Gpu, Nanos, Trace};

/// A trace in a form that can be run again with some of its times changed.
pub struct ReplayProgram {
    pub(super) extent: Extent,
    pub(super) lead_in: Vec<Counterpart>,
    /// The actions, in the order in which the host began them.
    pub(super) actions: Vec<Action>,
    /// The events in launch order, which the ranges of the actions point into.
    pub(super) launched: Vec<usize>,
    /// For each event, the event on another stream that it waits for.
    pub(super) waits: Vec<Option<usize>>,
    /// For each event, the GPU work before it that the trace lacks.
    pub(super) holes: Vec<Nanos>,
    pub(super) constants: Constants,
    /// The first events of streams that were still busy with work from before the recording.
    pub(super) held_back: Vec<usize>,
    /// The host's clock before the first action.
    pub(super) origin: Nanos,
    /// Whether any wait between streams comes from timing instead of a record.
    pub infers_waits: bool,
    /// The total replayed with nothing changed, against the measured one. Positive is too slow.
    pub error_percent: f64,
}

impl ReplayProgram {
    /// Fits a program to the trace. Gives `None` when most GPU events have no launch in it.
    pub fn of(trace: &Trace, gpu: &Gpu, analysis: &Analysis) -> Option<Self> {
        Self::covering(trace, gpu, analysis, Extent::of(&analysis.steps, CHECKED_EVENTS))
    }

    pub(super) fn covering(trace: &Trace, gpu: &Gpu, analysis: &Analysis, extent: Extent) -> Option<Self> {
        if !analysis.window.follows_launches || analysis.timeline.total <= 0 {
            return None;
        }
        let mut program = Self::fitted(Recording::new(trace, analysis, extent.events), gpu, analysis, extent)?;
        program.error_percent = program.measure_error(analysis);
        Some(program)
    }

    /// Consumes the recording, so that its memory is free before the first run.
    fn fitted(recording: Recording, gpu: &Gpu, analysis: &Analysis, extent: Extent) -> Option<Self> {
        let origin = recording.calls.first()?.time.min(analysis.window.start);
        let waits = waits::between_streams(&recording, gpu, analysis);
        let Fit { actions, constants, held_back } = fit(&recording, analysis, &waits.by_event, origin);
        Some(Self {
            lead_in: counterparts(analysis, *extent.predicted.first()?),
            extent,
            actions,
            launched: recording.launched,
            waits: waits.by_event,
            holes: recording.holes,
            constants,
            held_back,
            origin,
            infers_waits: waits.any_inferred,
            error_percent: 0.0,
        })
    }
}

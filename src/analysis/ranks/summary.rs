//! All that is kept of a rank once its trace is gone. It grows with the number of collectives and nothing else.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::collective::CollectiveCall;
use super::describer::Describer;
use super::pre_collective::{self, PreCollective};
use crate::analysis;
use crate::analysis::gaps::Idle;
use crate::analysis::intervals::{Union, UnionLength};
use crate::analysis::timeline::Timeline;
use crate::cost::Lane;
use crate::report;
use crate::trace::{Gpu, Interval, Nanos, Trace};

/// One rank's timeline totals and collectives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub rank: Option<u32>,
    pub world_size: Option<u32>,
    /// The start of the window. Like every time here, it includes the file's base time.
    pub start: Nanos,
    pub timeline_ms: report::Timeline,
    /// Its communication kernels, in order of their ends.
    pub collectives: Vec<Collective>,
    /// The distinct arguments of those collectives.
    pub calls: Vec<CollectiveCall>,
    /// The names of kernels and host code that each [`PreCollective`] refers to.
    pub names: Vec<String>,
}

/// One communication kernel.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Collective {
    pub start: Nanos,
    pub end: Nanos,
    /// Its part of the timeline's exposed communication.
    pub exposed: Nanos,
    /// An index into `calls`.
    pub call: u32,
    pub before: PreCollective,
}

impl Summary {
    pub fn of(trace: &Trace, gpu: &Gpu, rank: Option<u32>) -> Self {
        let (window, events) = analysis::in_window(trace, gpu, None);
        let computing: Union =
            events.iter().filter(|event| event.lane == Lane::Compute).map(|event| event.interval()).collect();
        let kernels = || events.iter().filter(|event| event.lane == Lane::Communication);
        let (preceding, names) =
            pre_collective::before_each_collective(trace, &events, &Idle::of(trace, gpu, window.start, &events));

        let mut describer = Describer::new(trace, gpu);
        let mut calls = Numbering::default();
        let mut communicating = UnionLength::default();
        let mut collectives = Vec::new();
        for (event, before) in kernels().zip(preceding) {
            let added = communicating.add(event.interval());
            let hidden: Nanos =
                computing.within(Interval::new(event.end - added, event.end)).map(Interval::length).sum();
            // A kernel cut to the window would pass for a quick one.
            let whole = gpu.events.get(event.row);
            let [start, end] = [whole.start, whole.end].map(|time| time.saturating_add(trace.base_time));
            let call = calls.number(describer.describe(event));
            collectives.push(Collective { start, end, exposed: added - hidden, call, before });
        }
        collectives.sort_by_key(|collective| collective.end);
        Self {
            rank,
            world_size: trace.world_size,
            start: window.start.saturating_add(trace.base_time),
            timeline_ms: Timeline::of(&events, window.start, |_| None).in_millis(),
            collectives,
            calls: calls.values,
            names,
        }
    }

    pub fn call(&self, collective: &Collective) -> &CollectiveCall {
        &self.calls[collective.call as usize]
    }
}

/// Numbers distinct values in the order in which they are met.
pub struct Numbering<T> {
    pub values: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { values: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    pub fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}

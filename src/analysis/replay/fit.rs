//! Turns recorded calls into actions, telling host work from waiting, and samples the replay's latencies.

use std::collections::BTreeMap;

use super::action::{Action, ActionKind, LONGEST_DISPATCH, Wait};
use super::constants::{Constants, Samples};
use super::recording::{HostCall, RecordedCall, Recording, UNEXPLAINED};
use super::waits::{self, HostWait};
use crate::analysis::gaps::{Cause, CauseTime, dominant_cause};
use crate::analysis::steps::median;
use crate::analysis::{Analysis, Event};
use crate::cost::Lane;
use crate::trace::{Call, CallKind, Interval, MICROSECOND, Nanos, Trace};

/// A launch this soon after the window opens can still find its stream busy with earlier work.
const OPENING: Nanos = 1000 * MICROSECOND;
/// Launches can block once about this many are outstanding.
const FULL_QUEUE: usize = 200;
/// The host time of a launch, for a trace with no kernel launch to measure.
const DEFAULT_LAUNCH_COST: Nanos = 5 * MICROSECOND;

/// What is learnt about the host from a recording.
pub struct Fit {
    /// The actions, in the order in which the host began them.
    pub actions: Vec<Action>,
    pub constants: Constants,
    /// The first events of streams that were still busy with work from before the recording.
    pub held_back: Vec<usize>,
}

/// Fits the host's side of the replay. `stream_waits` is by event, and `origin` is where the host's clock starts.
pub fn fit(recording: &Recording, analysis: &Analysis, stream_waits: &[Option<usize>], origin: Nanos) -> Fit {
    let host_calls = recording.calls.iter().filter_map(|recorded| recorded.host_call(recording.trace));
    let launches = host_calls.filter(|host| host.kind == CallKind::KernelLaunch);
    let mut fitter = Fitter {
        recording,
        analysis,
        stream_waits,
        launch_cost: median(launches.map(|host| host.call.end - host.call.start)).unwrap_or(DEFAULT_LAUNCH_COST),
        samples: Samples::default(),
        tails: BTreeMap::new(),
        held_back: Vec::new(),
        clock: origin,
        step: 0,
    };
    let mut actions = Vec::with_capacity(recording.calls.len());
    actions.extend(recording.calls.iter().filter_map(|recorded| fitter.action_of(recorded)));
    Fit { actions, constants: fitter.samples.reduce(fitter.launch_cost), held_back: fitter.held_back }
}

struct Fitter<'a> {
    recording: &'a Recording<'a>,
    analysis: &'a Analysis,
    stream_waits: &'a [Option<usize>],
    /// The median host time of a kernel launch.
    launch_cost: Nanos,
    samples: Samples,
    /// The last event launched on each stream.
    tails: BTreeMap<u32, usize>,
    held_back: Vec<usize>,
    /// The host time up to which the actions so far account.
    clock: Nanos,
    step: usize,
}

/// How the host spent its time inside one call.
struct CallTime {
    kind: ActionKind,
    cost: Nanos,
    wait: Option<Wait>,
    /// When the call is taken to return. One that goes on long after it has handed its work over returns early, and
    /// the rest is host work before the next.
    returned: Nanos,
}

impl Fitter<'_> {
    /// The action of the next call, or `None` for a call that only orders the streams.
    fn action_of(&mut self, recorded: &RecordedCall) -> Option<Action> {
        let recording = self.recording;
        let own = &recording.launched[recorded.events.clone()];
        if let Some(&first) = own.first() {
            self.step = self.analysis.steps.of_event[first];
        }
        let mut action = Action {
            kind: ActionKind::Background,
            lead: (recorded.time - self.clock).max(0),
            cost: 0,
            overhead: None,
            is_inside_model: false,
            wait: None,
            events: recorded.events.clone(),
            step: self.step,
        };
        let host = recorded.host_call(recording.trace);
        if let Some(host) = host
            && recording.program_threads.contains(&host.thread)
        {
            let time = match own.first() {
                None if matches!(host.kind, CallKind::StreamWait | CallKind::EventRecord) => return None,
                None => self.synchronisation(host, recorded.events.start),
                Some(&first) if blocks_on_copy(recording.trace, host, &recording.events[first]) => {
                    self.blocking_copy(host.call, own)
                }
                Some(&first) => self.launch(host, first, recorded.events.start),
            };
            (action.kind, action.cost, action.wait) = (time.kind, time.cost, time.wait);
            action.overhead = self.overhead(host.thread, host.call.start + time.cost);
            if let Some((&first, previous)) = own.first().zip(recorded.events.start.checked_sub(1)) {
                action.is_inside_model = action.lead + action.cost > LONGEST_DISPATCH
                    && self
                        .analysis
                        .share_a_model(&recording.events[recording.launched[previous]], &recording.events[first]);
            }
            self.clock = self.clock.max(time.returned);
        }
        self.enqueue(own, host, action.kind);
        Some(action)
    }

    /// Times a call that only waits. `launched` is the number of events launched before it.
    fn synchronisation(&mut self, host: HostCall, launched: usize) -> CallTime {
        let call = host.call;
        let HostWait { target, done } = waits::of_host(self.recording, host, &self.tails, launched);
        let mut cost = call.end - call.start;
        if done > call.start {
            cost = cost.min(self.launch_cost);
            let after = call.end - done;
            if after < UNEXPLAINED {
                self.samples.wake.push(after);
            } else {
                cost += after;
            }
        }
        let is_explicit = matches!(host.kind, CallKind::DeviceSync | CallKind::StreamSync);
        let kind = if is_explicit { ActionKind::Sync } else { ActionKind::OtherWait };
        CallTime { kind, cost, wait: target, returned: call.end }
    }

    /// Times a call that returns when its copies, the events `own`, have ended.
    fn blocking_copy(&mut self, call: Call, own: &[usize]) -> CallTime {
        let events = self.recording.events;
        let ready = self.ready_at(own[0]);
        let before = events[own[0]].start - ready.max(call.start);
        let after = call.end - events[own[own.len() - 1]].end;
        let mut time = CallTime { kind: ActionKind::BlockingCopy, cost: 0, wait: None, returned: call.end };
        if before >= UNEXPLAINED {
            time.cost = before;
        } else if ready <= call.start {
            self.samples.copy_latency.push(before);
        }
        if after >= UNEXPLAINED {
            time.returned -= after;
        } else {
            self.samples.copy_return.push(after);
        }
        time
    }

    /// Times the launch of a kernel or graph whose first event is `first`, after `launched` other events.
    fn launch(&mut self, HostCall { call, kind, .. }: HostCall, first: usize, launched: usize) -> CallTime {
        let kind = if kind == CallKind::GraphLaunch { ActionKind::Graph } else { ActionKind::Kernel };
        let (event, length) = (&self.recording.events[first], call.end - call.start);
        let wait = if kind == ActionKind::Graph { None } else { self.wait_for_full_queue(call, launched) };
        let lingers = length >= UNEXPLAINED && call.end - event.start >= UNEXPLAINED && wait.is_none();
        let returned = if lingers { event.start.max(call.start + self.launch_cost.min(length)) } else { call.end };

        let ready = self.ready_at(first);
        let is_opening = call.start < self.analysis.window.start + OPENING && !self.tails.contains_key(&event.stream);
        if is_opening && event.start - ready.max(call.end) >= UNEXPLAINED {
            self.held_back.push(first);
        } else if returned == call.end && ready <= call.start && self.recording.holes[first] == 0 {
            self.samples.latency_of(kind).push(event.start - call.end);
        }
        let cost = if wait.is_some() { self.launch_cost } else { returned - call.start };
        CallTime { kind, cost, wait, returned }
    }

    /// For a launch that blocked because too many were outstanding, the event whose end made room for it.
    fn wait_for_full_queue(&self, call: Call, launched: usize) -> Option<Wait> {
        let Recording { events, completions, .. } = self.recording;
        let is_slow = call.end - call.start > 4 * self.launch_cost;
        if !is_slow || launched.saturating_sub(completions.count_by(call.start)) < FULL_QUEUE {
            return None;
        }
        completions.latest_by(call.end, launched).filter(|&event| events[event].end > call.start).map(Wait::Event)
    }

    /// When an event could have started, had it been launched long before.
    fn ready_at(&self, event: usize) -> Nanos {
        let events = self.recording.events;
        let before = [self.tails.get(&events[event].stream).copied(), self.stream_waits[event]];
        before.into_iter().flatten().map(|earlier| events[earlier].end).fold(self.analysis.window.start, Nanos::max)
    }

    /// The host work other than per-op work that took longest between the clock and `until`.
    fn overhead(&self, thread: usize, until: Nanos) -> Option<CauseTime> {
        if until - self.clock < UNEXPLAINED {
            return None;
        }
        let mut parts = Vec::new();
        self.analysis.idle.activities.split(thread, Interval::new(self.clock, until), &mut parts);
        parts.retain(|part| {
            use Cause::{Allocation, Compilation, DataLoading, Loading, Profiler, Transfer};
            matches!(part.cause, DataLoading | Allocation | Compilation | Loading | Profiler | Transfer)
        });
        dominant_cause(&parts)
    }

    /// Appends a call's events to their streams, and samples the pause before each one that was already queued.
    fn enqueue(&mut self, own: &[usize], host: Option<HostCall>, kind: ActionKind) {
        let Recording { events, holes, .. } = self.recording;
        for &event in own {
            let Some(previous) = self.tails.insert(events[event].stream, event) else { continue };
            let free = events[previous].end;
            let was_queued = event != own[0] || host.is_none_or(|host| host.call.end <= free);
            if !was_queued || holes[event] != 0 {
                continue;
            }
            let start = events[event].start;
            match self.stream_waits[event] {
                Some(other) if events[other].end > free => self.samples.hand_over.push(start - events[other].end),
                _ => self.samples.gap_of(kind).push(start - free),
            }
        }
    }
}

/// Whether a call waited for its copy. A copy to or from pageable memory blocks even when it is asked not to.
fn blocks_on_copy(trace: &Trace, HostCall { call, kind, .. }: HostCall, copy: &Event) -> bool {
    let outlasts = kind.is_copy() && copy.lane == Lane::Copy && call.end >= copy.start + copy.duration() / 2;
    outlasts
        && (kind == CallKind::BlockingCopy
            || trace.strings[copy.name].contains("Pageable")
            || call.end - call.start >= UNEXPLAINED)
}

//! Runs a program under a change, giving every GPU event new times.

use rustc_hash::FxHashMap;

use super::action::{Action, ActionKind, LONGEST_DISPATCH, Wait};
use super::change::Change;
use super::program::ReplayProgram;
use crate::analysis::Analysis;
use crate::analysis::gaps::{Cause, Gap};
use crate::cost::Lane;
use crate::trace::{Interval, MICROSECOND, Nanos};

/// The longest pause between two kernels of a graph.
const GRAPH_GAP: Nanos = 3 * MICROSECOND / 2;

/// The times that one run gives.
pub struct Schedule {
    /// When each event runs.
    pub spans: Vec<Interval>,
    pub steps: Vec<StepTotals>,
    pub start: Nanos,
}

/// When a step ends, and how long the host and the GPU are busy in it.
#[derive(Clone, Copy, Default)]
pub struct StepTotals {
    pub end: Nanos,
    pub host: Nanos,
    pub kernels: Nanos,
    pub communication: Nanos,
}

/// Runs `actions`, which are the first of the program's. The host time of the `one_off` gap is left out.
pub fn run(
    program: &ReplayProgram,
    analysis: &Analysis,
    actions: &[Action],
    change: &Change,
    one_off: Option<&Gap>,
) -> Schedule {
    let window_start = analysis.window.start;
    let mut runner = Runner {
        program,
        analysis,
        change,
        schedule: Schedule {
            spans: vec![Interval { start: window_start, end: window_start }; change.event_edits.len()],
            steps: vec![StepTotals::default(); program.extent.steps],
            start: if analysis.window.opens_idle { window_start } else { Nanos::MAX },
        },
        clock: program.origin,
        device_end: window_start,
        stream_ends: FxHashMap::default(),
        side_copies_end: 0,
        in_graph: false,
        after_unblocked: false,
        after_copy: false,
        after_one_off: one_off.map(|gap| gap.next),
        one_off_position: one_off.and_then(|gap| program.launched.iter().position(|&event| event == gap.next)),
        time_to_skip: one_off.map_or(0, Gap::length),
    };
    for action in actions {
        runner.perform(action);
    }
    runner.schedule
}

/// The state of the host and the GPU during a run.
struct Runner<'a> {
    program: &'a ReplayProgram,
    analysis: &'a Analysis,
    change: &'a Change,
    schedule: Schedule,
    /// The host's clock.
    clock: Nanos,
    /// When all the work launched so far ends.
    device_end: Nanos,
    /// When each stream is next free.
    stream_ends: FxHashMap<u32, Nanos>,
    /// When the side stream of prefetched copies is next free.
    side_copies_end: Nanos,
    /// Whether work was launched since the last blocking call, so that a captured graph would already be under way.
    in_graph: bool,
    /// Whether the last action was a copy that no longer blocks, which makes a synchronisation after it needless.
    after_unblocked: bool,
    /// Whether the last action was any copy, so that a synchronisation after it is part of a read.
    after_copy: bool,
    /// The event that ends the one-off gap, its position in launch order, and the host time still to be left out.
    after_one_off: Option<usize>,
    one_off_position: Option<usize>,
    time_to_skip: Nanos,
}

impl Runner<'_> {
    fn perform(&mut self, action: &Action) {
        let Self { program, analysis, change, .. } = *self;
        let own = &program.launched[action.events.clone()];
        let first_edit = own.first().map(|&event| change.event_edits[event]);
        let is_unblocked = first_edit.is_some_and(|edit| edit.unblocked);
        let blocks = match action.kind {
            ActionKind::Sync if self.after_copy => !self.after_unblocked,
            ActionKind::Sync => !change.removes_syncs,
            ActionKind::OtherWait => true,
            ActionKind::BlockingCopy => !is_unblocked,
            _ => false,
        };
        let graph =
            change.graph.filter(|_| self.in_graph && matches!(action.kind, ActionKind::Kernel | ActionKind::Graph));
        let dispatch = graph.unwrap_or(1.0)
            * if first_edit.is_some_and(|edit| edit.merged) { change.merged_dispatch } else { 1.0 };
        let host = self.host_time(action, dispatch, first_edit.is_some_and(|edit| edit.without_pause));
        let waits =
            if matches!(action.kind, ActionKind::Sync | ActionKind::OtherWait) { blocks } else { graph.is_none() };
        let arrival = self.advance_host(action, host, if waits { action.wait } else { None });

        for &event in own {
            let end = self.run_event(event, action, arrival);
            if action.kind == ActionKind::BlockingCopy && blocks && !change.event_edits[event].merged {
                self.clock = self.clock.max(end + program.constants.copy_return);
            }
        }
        if action.kind != ActionKind::Background {
            // What led to the first launch lies before the window.
            if action.events.start > 0 || analysis.window.opens_idle {
                self.schedule.steps[action.step].host += host;
            }
            self.in_graph = !blocks && (self.in_graph || !own.is_empty());
            self.after_unblocked = is_unblocked;
            self.after_copy = own.first().is_some_and(|&event| analysis.events[event].lane == Lane::Copy);
        }
    }

    /// The host's time for an action, without waiting. `dispatch` is the share of its per-op work that a graph or a
    /// fused kernel leaves.
    fn host_time(&mut self, action: &Action, dispatch: f64, without_pause: bool) -> Nanos {
        if action.kind == ActionKind::Background {
            // A loader's own thread launches its work early once the loader keeps up.
            return (action.lead as f64 * self.change.host_factor(Cause::DataLoading).min(1.0)) as Nanos;
        }
        let (mut per_op, mut overhead_time) = (action.cost + if without_pause { 0 } else { action.lead }, 0.0);
        if let Some(overhead) = action.overhead {
            let time = overhead.time.min(per_op);
            per_op -= time;
            overhead_time = time as f64 * self.change.host_factor(overhead.cause);
        }
        let is_dispatch = per_op <= LONGEST_DISPATCH || (action.is_inside_model && self.change.graph.is_some());
        let host = (overhead_time + per_op as f64 * if is_dispatch { dispatch } else { 1.0 }) as Nanos;
        let borders_gap =
            self.one_off_position.is_some_and(|at| (action.events.start..=action.events.end).contains(&at));
        if borders_gap && 2 * host > self.time_to_skip {
            return host - std::mem::take(&mut self.time_to_skip).min(host);
        }
        host
    }

    /// Moves the host's clock past an action that takes `host` time. Returns when its work reaches the GPU.
    fn advance_host(&mut self, action: &Action, host: Nanos, wait: Option<Wait>) -> Nanos {
        let constants = &self.program.constants;
        let awaited_end = wait.map(|wait| match wait {
            Wait::Device => self.device_end,
            Wait::Event(event) => self.schedule.spans[event].end,
        });
        match action.kind {
            ActionKind::Background => self.clock + host,
            ActionKind::Sync | ActionKind::OtherWait => {
                // Time in the call beyond that of a launch is host work after the wait.
                let inside = host - host.min(action.lead);
                let after_wait = inside - inside.min(constants.launch_cost);
                let woken = awaited_end.map_or(Nanos::MIN, |end| end + constants.wake);
                self.clock = (self.clock + host - after_wait).max(woken) + after_wait;
                self.clock
            }
            ActionKind::BlockingCopy => {
                self.clock += host;
                self.clock + if action.cost > 0 { 0 } else { constants.copy_latency }
            }
            ActionKind::Kernel | ActionKind::Graph => {
                self.clock = (self.clock + host).max(awaited_end.unwrap_or(Nanos::MIN));
                let is_graph = action.kind == ActionKind::Graph;
                self.clock + if is_graph { constants.graph_latency } else { constants.kernel_latency }
            }
        }
    }

    /// Runs one event of an action, and adds it to the totals of its step. Returns when it ends.
    fn run_event(&mut self, index: usize, action: &Action, arrival: Nanos) -> Nanos {
        let (event, constants) = (&self.analysis.events[index], &self.program.constants);
        let gap = match action.kind {
            ActionKind::Graph => constants.graph_gap,
            ActionKind::Kernel if self.change.graph.is_some() => constants.kernel_gap.min(GRAPH_GAP),
            _ => constants.kernel_gap,
        };
        let is_held = self.program.held_back.contains(&index) && self.after_one_off != Some(index);
        let earliest = arrival.max(if is_held { event.start } else { self.analysis.window.start });
        let Interval { start, end } = self.occupy_stream(index, earliest, gap);

        self.schedule.spans[index] = Interval { start, end };
        self.schedule.start = self.schedule.start.min(start);
        self.device_end = self.device_end.max(end);
        let totals = &mut self.schedule.steps[action.step];
        totals.end = totals.end.max(end);
        let busy = end - start + if self.change.event_edits[index].merged { 0 } else { gap };
        if event.lane == Lane::Communication {
            totals.communication += busy;
        } else {
            totals.kernels += busy;
        }
        end
    }

    /// Finds when an event can run on its stream, or on a side stream if it is prefetched, and books that time.
    fn occupy_stream(&mut self, index: usize, earliest: Nanos, gap: Nanos) -> Interval {
        let Self { program, analysis, change, .. } = *self;
        let (event, edit, hole) = (&analysis.events[index], change.event_edits[index], program.holes[index]);
        let released = match program.waits[index] {
            Some(other) if !change.event_edits[other].prefetched => {
                self.schedule.spans[other].end + program.constants.hand_over.max(hole)
            }
            _ => Nanos::MIN,
        };
        let free = self.stream_ends.entry(event.stream).or_insert(Nanos::MIN / 2);
        let queued = *free + if edit.merged { 0 } else { gap };
        let in_turn = earliest.max(released).max(queued).max(*free + hole.max(gap.min(0)));
        let (start, stream_end) = if edit.prefetched {
            (earliest.max(self.side_copies_end), &mut self.side_copies_end)
        } else {
            (in_turn, free)
        };
        *stream_end = start + (event.duration() as f64 * edit.factor) as Nanos;
        Interval { start, end: *stream_end }
    }
}

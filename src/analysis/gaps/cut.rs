//! Holes in a file that was cut off. Profilers write their buffers in any order, so the missing end of a file can be
//! the middle of the recording.

use rustc_hash::FxHashSet;

use crate::analysis::Event;
use crate::analysis::steps::median;
use crate::trace::{Gpu, ImportIssue, Nanos, Trace};

/// Where ops have lost their launches, correlation ids must also jump by this many usual steps.
const JUMP_WITH_OPS: u64 = 4;
/// With no ops to confirm it, the jump must be this large.
const JUMP_ALONE: u64 = 100;

/// The evidence of where a cut file lacks both launches and kernels.
pub struct CutFile {
    /// The median difference between the correlation ids of successive launches.
    usual_jump: u64,
    has_ops: bool,
    /// The sorted starts of ops that hold no runtime call, although others with their arguments launch work.
    emptied_ops: Vec<Nanos>,
}

impl CutFile {
    /// Gives `None` for a file that is whole.
    pub fn of(trace: &Trace, gpu: &Gpu, events: &[Event]) -> Option<Self> {
        if trace.issues.count(ImportIssue::CutShort) == 0 {
            return None;
        }
        let jumps = events.windows(2).map(|pair| jump(gpu, &pair[0], &pair[1])).filter(|&jump| jump > 0);
        let usual_jump = median(jumps.map(|jump| jump.min(u64::from(u32::MAX)) as i64)).unwrap_or(1) as u64;
        let has_ops = trace.threads_of(gpu).any(|(_, host)| host.ops.len() > 0 && host.calls.len() > 0);
        Some(Self { usual_jump, has_ops, emptied_ops: emptied_ops(trace, gpu, events) })
    }

    /// Whether the file lacks work between these two events.
    pub fn lacks_work_between(&self, trace: &Trace, gpu: &Gpu, before: &Event, after: &Event) -> bool {
        let jumps = jump(gpu, before, after) / self.usual_jump;
        if !self.has_ops {
            return jumps >= JUMP_ALONE;
        }
        let launched = |event: &Event| event.launch().map_or(event.start, |launch| launch.start(trace));
        let next_emptied = self.emptied_ops.get(self.emptied_ops.partition_point(|&start| start <= launched(before)));
        jumps >= JUMP_WITH_OPS && next_emptied.is_some_and(|&start| start < launched(after))
    }
}

/// How far apart the correlation ids of two events are, or zero if either has none.
fn jump(gpu: &Gpu, first: &Event, second: &Event) -> u64 {
    let [first, second] = [first, second].map(|event| gpu.events.correlation[event.row]);
    if first == 0 || second == 0 { 0 } else { first.abs_diff(second) }
}

fn emptied_ops(trace: &Trace, gpu: &Gpu, events: &[Event]) -> Vec<Nanos> {
    let mut launching = FxHashSet::default();
    for launch in events.iter().filter_map(|event| event.launch()) {
        let (ops, time) = (&trace.threads[launch.thread].ops, launch.start(trace));
        if let Some(row) = ops.start.partition_point(|start| start <= time).checked_sub(1)
            && ops.end[row] > time
        {
            launching.insert((ops.name[row], ops.shape[row]));
        }
    }
    let mut starts = Vec::new();
    for (_, host) in trace.threads_of(gpu) {
        for op in host.ops.iter().filter(|op| launching.contains(&(op.name, op.shape))) {
            let next_call = host.calls.start.partition_point(|start| start < op.start);
            if next_call == host.calls.len() || host.calls.start[next_call] > op.end {
                starts.push(op.start);
            }
        }
    }
    starts.sort_unstable();
    starts
}

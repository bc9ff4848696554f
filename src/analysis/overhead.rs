//! What the profiler costs the host, from the recorded times of ops that do nothing.

use super::Analysis;
use super::sample::StepSample;
use super::steps::median;
use crate::trace::{Gpu, Interval, Nanos, TextMemo, Trace};

/// These only describe a tensor anew. The first two call others of them, whose recording lies wholly inside their time.
const NESTING_VIEWS: [&str; 2] = ["aten::t", "aten::transpose"];
const PLAIN_VIEWS: [&str; 2] = ["aten::view", "aten::as_strided"];
/// The longest and the shortest time of such an op without a profiler.
const UNPROFILED: [f64; 2] = [3_000.0, 1_000.0];
const MIN_CALLS: usize = 10;

pub struct Overhead {
    /// The least and the most that recording one op takes, in nanoseconds.
    pub per_op: [f64; 2],
    pub ops_per_step: f64,
}

/// One recorded call of a view, with the number of ops that it consists of.
struct View {
    time: Nanos,
    ops: usize,
}

/// Estimates from the host's ops while it launches the first sampled step.
pub fn estimate(trace: &Trace, gpu: &Gpu, analysis: &Analysis, sample: &StepSample) -> Option<Overhead> {
    let step = *sample.steps.first()?;
    let events = sample.events.iter().take_while(|&&event| analysis.steps.of_event[event] <= step + 1);
    let of_step = events.filter(|&&event| analysis.steps.of_event[event] == step);
    let launches: Vec<Nanos> =
        of_step.filter_map(|&event| Some(analysis.events[event].launch()?.start(trace))).collect();
    let span = Interval::new(*launches.iter().min()?, *launches.iter().max()?);

    let mut nests = TextMemo::new(&trace.strings);
    let (mut ops_in_step, mut nesting, mut plain) = (0, Vec::new(), Vec::new());
    for (_, thread) in trace.threads_of(gpu) {
        let starts = &thread.ops.start;
        let rows = starts.partition_point(|start| start < span.start)..starts.partition_point(|start| start < span.end);
        ops_in_step += rows.len();
        let mut reach = Nanos::MIN;
        for row in rows {
            let op = thread.ops.get(row);
            let name = || &trace.strings[op.name];
            let kind = nests.get(op.name, || {
                NESTING_VIEWS.contains(&name()).then_some(true).or(PLAIN_VIEWS.contains(&name()).then_some(false))
            });
            if let Some(is_nesting) = kind.filter(|_| op.start >= reach) {
                reach = op.end;
                let ops = starts.partition_point(|start| start < op.end).saturating_sub(row).max(1);
                if is_nesting { &mut nesting } else { &mut plain }.push(View { time: op.end - op.start, ops });
            }
        }
    }
    let views = [nesting, plain].into_iter().find(|views| views.len() >= MIN_CALLS)?;
    let per_op = UNPROFILED.map(|own| {
        let excess = views.iter().map(|view| ((view.time as f64 - own) / view.ops as f64) as Nanos);
        median(excess).unwrap_or(0).max(0) as f64
    });
    Some(Overhead { per_op, ops_per_step: ops_in_step as f64 })
}

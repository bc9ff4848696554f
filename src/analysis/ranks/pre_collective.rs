//! What a rank did between one collective and the next, which is what makes it early or late.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::summary::Numbering;
use crate::analysis::gaps::{Cause, Gap, Idle};
use crate::analysis::intervals::UnionLength;
use crate::analysis::{Event, origin};
use crate::cost::Lane;
use crate::text::{short_frame, short_kernel};
use crate::trace::{Nanos, TextId, Trace};

/// How a rank spent the time between one collective and the next.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PreCollective {
    /// The time in kernels and copies, without communication.
    pub busy: Nanos,
    pub idle: Nanos,
    /// The kernel or copy that took the most time, as an index into the names.
    pub kernel: Option<u32>,
    /// What explains the most idle time.
    pub cause: Option<Cause>,
    /// The host's op, line or annotation that fills most of the idle time, as an index into the names. It is known only
    /// if one gap is most of that time.
    pub host_location: Option<u32>,
}

/// Describes the time before each communication event, in the order of `events`. It also returns the names that the
/// descriptions refer to.
pub fn before_each_collective(trace: &Trace, events: &[Event], idle: &Idle) -> (Vec<PreCollective>, Vec<String>) {
    let mut names = Numbering::default();
    let (mut preceding, mut long_gaps) = (Vec::new(), Vec::new());
    let (mut first, mut later_gaps) = (0, &idle.gaps[..]);
    let mut working = UnionLength::default();
    for (index, _) in events.iter().enumerate().filter(|(_, event)| event.lane == Lane::Communication) {
        let gaps;
        (gaps, later_gaps) = later_gaps.split_at(later_gaps.partition_point(|gap| gap.next <= index));
        let mut by_kernel: FxHashMap<TextId, Nanos> = FxHashMap::default();
        for event in &events[first..index] {
            *by_kernel.entry(event.name).or_default() += working.add(event.interval());
        }
        let mut by_cause: BTreeMap<Cause, Nanos> = BTreeMap::new();
        for gap in gaps {
            *by_cause.entry(gap.cause).or_default() += gap.length();
        }

        let idle = by_cause.values().sum();
        if let Some(&gap) = gaps.iter().find(|gap| gap.length() > idle / 2) {
            long_gaps.push(LongGap { collective: preceding.len(), gap });
        }
        let kernel = by_kernel.iter().max_by_key(|&(&name, &time)| (time, &trace.strings[name]));
        preceding.push(PreCollective {
            busy: by_kernel.values().sum(),
            idle,
            kernel: kernel.map(|(&name, _)| names.number(short_kernel(&trace.strings[name]))),
            cause: by_cause.into_iter().max_by_key(|&(_, time)| time).map(|(cause, _)| cause),
            host_location: None,
        });
        first = index + 1;
    }
    for (long_gap, name) in long_gaps.iter().zip(host_locations(trace, events, &long_gaps)) {
        preceding[long_gap.collective].host_location = name.map(|name| names.number(name.to_owned()));
    }
    (preceding, names.values)
}

/// A gap that is most of the idle time before a collective.
struct LongGap {
    /// The collective's position among the communication events.
    collective: usize,
    gap: Gap,
}

/// A Python frame, annotation, op or runtime call on a host thread.
struct HostSpan {
    start: Nanos,
    end: Nanos,
    name: TextId,
    is_frame: bool,
}

/// The shortest span found so far that fills most of a gap.
#[derive(Clone, Copy)]
struct Innermost<'t> {
    length: Nanos,
    name: &'t str,
}

/// Finds the innermost host span that fills most of each gap. Such a span holds the gap's middle, so one pass finds
/// them all.
fn host_locations<'t>(trace: &'t Trace, events: &[Event], gaps: &[LongGap]) -> Vec<Option<&'t str>> {
    /// A real stack is far shallower. This keeps spans that overlap without nesting from taking quadratic time.
    const MAX_MEAN_DEPTH: usize = 1024;
    let middles: Vec<Nanos> = gaps.iter().map(|LongGap { gap, .. }| gap.start + gap.length() / 2).collect();
    let threads: BTreeSet<usize> = events.iter().filter_map(|event| Some(event.launch()?.thread)).collect();
    let mut innermost: Vec<Option<Innermost>> = vec![None; gaps.len()];
    let mut budget = MAX_MEAN_DEPTH.saturating_mul(gaps.len());
    for host in threads.into_iter().map(|thread| &trace.threads[thread]) {
        let frames = host.frames.iter().map(|span| HostSpan {
            start: span.start,
            end: span.end,
            name: span.name,
            is_frame: true,
        });
        let annotations = host.annotations.iter().map(|span| HostSpan {
            start: span.start,
            end: span.end,
            name: span.name,
            is_frame: false,
        });
        let ops = host.ops.iter().map(|op| HostSpan { start: op.start, end: op.end, name: op.name, is_frame: false });
        let calls = host.calls.iter().map(|call| HostSpan {
            start: call.start,
            end: call.end,
            name: call.name,
            is_frame: false,
        });
        for HostSpan { start, end, name, is_frame } in calls.chain(ops).chain(annotations).chain(frames) {
            let held = middles.partition_point(|&middle| middle < start)..middles.len();
            for index in held.take_while(|&index| middles[index] <= end).take(budget) {
                budget -= 1;
                let (gap, name) = (gaps[index].gap, &trace.strings[name]);
                let fills = end.min(gap.end) - start.max(gap.start) > gap.length() / 2;
                let says_where = if is_frame { origin::is_source(name) } else { !name.starts_with("ProfilerStep#") };
                if fills && says_where && innermost[index].is_none_or(|known| end - start < known.length) {
                    let name = if is_frame { short_frame(name) } else { name };
                    innermost[index] = Some(Innermost { length: end - start, name });
                }
            }
        }
    }
    innermost.into_iter().map(|found| found.map(|span| span.name)).collect()
}

//! Gives the rows that have no model the FLOPs and bytes that hardware counters measured for their kernels.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{LaunchGroup, is_matrix_kernel, join, of_table, of_trace};
use crate::analysis::{Analysis, OpSignature};
use crate::cost::{self, Cost, Work};
use crate::hardware::{Precision, Unit};
use crate::report::{BottleneckClass, Counters};
use crate::trace::{Gpu, GpuKind, Trace};

/// The share of a row's time that must be in kernels with counters. The rest is taken to run at the same rate.
const MIN_COUNTED_SHARE: f64 = 0.9;
/// Counters are a mean over a kernel's launches of one shape. They describe a row's launches only if those take the
/// mean time to within this factor, because one grid can serve work of many sizes.
const MAX_FACTOR_FROM_MEAN: f64 = 1.25;
/// How far the counter profiler's time may be from the trace's for both to be of the same work. It locks clocks and
/// flushes caches, and it adds some nanoseconds of its own.
const MAX_FACTOR_FROM_TRACE: f64 = 3.0;
const PROFILER_NANOS: f64 = 20_000.0;

/// Whether a row's work comes from counters, and not from a model.
pub fn is_measured(row: &OpSignature) -> bool {
    matches!(row.work(), Some(Work::Measured { .. }))
}

/// The launches of one group within one row.
#[derive(Clone, Copy, Default)]
struct Launches {
    count: f64,
    time: f64,
}

/// The sums over a row's kernels.
#[derive(Default)]
struct RowSums {
    time: f64,
    /// The part of `time` that the sums below are of.
    counted_time: f64,
    bytes: f64,
    flops: BTreeMap<(Unit, Precision), f64>,
    lacks_flops: bool,
}

/// Fills in the cost of each row that has none or only an inferred one, from the counters that came with the trace.
pub fn cost_rows(trace: &Trace, gpu: &Gpu, analysis: &mut Analysis) {
    let Some(table) = trace.counters.as_ref().filter(|table| !table.is_of_other_gpu(trace.device_record(gpu))) else {
        return;
    };
    let mut groups = of_trace(trace, gpu, analysis, &vec![None; analysis.rows.len()]);
    // Joining may complete a group's shape, so the groups are indexed first.
    let indices: FxHashMap<_, usize> =
        groups.iter().enumerate().map(|(index, group)| ((group.name, group.geometry), index)).collect();
    let mut measured = of_table(table, None);
    measured.retain(|group| group.counters.is_some());
    join(&mut groups, &measured);

    let mut by_row_and_group: BTreeMap<(usize, usize), Launches> = BTreeMap::new();
    for event in analysis.events.iter().filter(|event| event.kind == GpuKind::Kernel) {
        let Some(row) = event.call().map(|call| analysis.calls[call].row) else { continue };
        if (analysis.rows[row].cost.is_none() || analysis.rows[row].inferred.is_some())
            && let Some(&group) = indices.get(&(&trace.strings[event.name], event.geometry(trace, gpu)))
        {
            let launches = by_row_and_group.entry((row, group)).or_default();
            launches.count += 1.0;
            launches.time += event.duration() as f64;
        }
    }
    let mut by_row: BTreeMap<usize, RowSums> = BTreeMap::new();
    for ((row, group), launches) in by_row_and_group {
        by_row.entry(row).or_default().add(&groups[group], launches);
    }
    for (row, sums) in by_row {
        let row = &mut analysis.rows[row];
        if !row.transfer
            && let Some(cost) = sums.cost(row)
        {
            (row.cost, row.inferred) = (Some(cost), None);
            row.totals.rate_by_mean();
        }
    }
}

impl RowSums {
    fn add(&mut self, group: &LaunchGroup, launches: Launches) {
        self.time += launches.time;
        let Some(counters) = group.counters.as_ref().filter(|counters| describes(counters, group, launches)) else {
            return;
        };
        let Some(bytes) = counters.bytes else { return };
        if counters.flops.is_none() && may_be_compute_bound(counters, group.name) {
            return;
        }
        self.counted_time += launches.time;
        self.bytes += launches.count * bytes;
        self.lacks_flops |= counters.flops.is_none();
        for part in &counters.arithmetic {
            *self.flops.entry((part.unit, part.precision)).or_default() += launches.count * part.flops;
        }
    }

    /// The work of the row's mean call, held against the peak of the arithmetic that it does most.
    fn cost(&self, row: &OpSignature) -> Option<Cost> {
        if self.counted_time <= 0.0 || self.counted_time < MIN_COUNTED_SHARE * self.time.max(row.totals.time as f64) {
            return None;
        }
        let per_call = self.time / self.counted_time / row.totals.calls as f64;
        let has_flops = !self.lacks_flops;
        let counted = || self.flops.iter().filter(|&(_, &flops)| has_flops && flops > 0.0);
        let most = counted().max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(&kind, _)| kind);
        Some(Cost {
            flops: per_call * counted().fold(0.0, |sum, (_, flops)| sum + flops),
            bytes: Some(per_call * self.bytes),
            unit: most.map_or(Unit::Vector, |(unit, _)| unit),
            precision: most.map(|(_, precision)| precision),
            inputs: Vec::new(),
            output: None,
            work: Work::Measured { has_flops },
            assumption: Some(if has_flops {
                "its FLOPs and bytes are measured by hardware counters"
            } else {
                "its bytes are measured by hardware counters, and without its FLOPs it is compared with the memory roof \
                 alone"
            }),
        })
    }
}

/// Whether a group's counters are of the same work as these launches of it.
fn describes(counters: &Counters, group: &LaunchGroup, launches: Launches) -> bool {
    let own = launches.time / launches.count;
    let is_near = |other: f64, factor: f64, slack: f64| own.max(other) <= factor * own.min(other) + slack;
    group.time.is_some_and(|time| is_near(time / group.count as f64, MAX_FACTOR_FROM_MEAN, 0.0))
        && counters.time_ms.is_none_or(|ms| is_near(ms * 1e6, MAX_FACTOR_FROM_TRACE, PROFILER_NANOS))
}

/// Whether a kernel could be far from the memory roof and still be at its limit.
fn may_be_compute_bound(counters: &Counters, kernel: &str) -> bool {
    match counters.class {
        Some(BottleneckClass::Memory) => false,
        Some(BottleneckClass::Compute | BottleneckClass::Balanced) => true,
        _ => {
            counters.matrix_utilisation.is_some_and(|busy| busy > 0.0)
                || is_matrix_kernel(kernel)
                || cost::uses_tensor_cores(kernel) == Some(true)
        }
    }
}

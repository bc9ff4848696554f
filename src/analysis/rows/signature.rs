//! An op signature, which is one row of the report's table of operations.

use crate::analysis::origin::Origin;
use crate::cost::inferred::InferredLabel;
use crate::cost::{self, Args, Category, Cost, ServingStep};
use crate::report::KernelPath;
use crate::trace::{Geometry, Nanos, RecordId, Shape, TextId};

/// All calls of one op with the same arguments.
pub struct OpSignature {
    pub name: String,
    pub category: Category,
    pub shape: RecordId<Shape>,
    pub args: Args,
    pub cost: Option<Cost>,
    /// Set if `cost` is inferred, and not worked out from recorded shapes.
    pub inferred: Option<InferredLabel>,
    /// Whether the row is a kernel that no op owns.
    pub synthetic: bool,
    /// Whether it was launched by a graph replay that no capture explains.
    pub replayed: bool,
    /// Whether it copies between host and device, which the system rules judge instead of the roofline.
    pub transfer: bool,
    /// The serving step, for rows whose work depends on it.
    pub step: Option<ServingStep>,
    pub origin: Origin,
    pub kernel_path: KernelPath,
    pub library: Option<&'static str>,
    /// The names of the first call's events, in launch order.
    pub kernels: Vec<TextId>,
    pub longest_kernel: TextId,
    pub geometry: Geometry,
    pub totals: Totals,
}

/// Sums over the calls of a row.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub calls: u64,
    pub events: u64,
    /// The time inside the window, with overlapping calls counted in full.
    pub time: Nanos,
    /// The nanoseconds in the steady state, with overlaps shared among the events that run.
    pub steady_time: f64,
    /// The full time of the calls that have any `steady_time`.
    unshared_time: f64,
    /// The number of calls, where one that a range clips counts by the share of its time that is inside.
    pub calls_inside: f64,
    /// The time of the calls with what a range has clipped from them. Rates come from unclipped times.
    unclipped_time: f64,
    /// The summed durations of its kernels and fills.
    pub compute_time: Nanos,
    /// The part of `compute_time` in kernels that only change the memory layout.
    pub layout_time: Nanos,
    /// The part of `compute_time` in kernels that write the KV cache.
    pub cache_write_time: Nanos,
    /// The sum of the squares of the calls' times.
    squares: f64,
    /// How many calls took any time, and the sum of the inverses of their times.
    timed_calls: u64,
    inverses: f64,
}

impl Totals {
    pub fn mean(&self) -> f64 {
        self.unclipped_time / self.calls as f64
    }

    /// How many calls, of this row or others, run at once on average while one of its calls does.
    pub fn concurrency(&self) -> f64 {
        if self.steady_time > 0.0 { (self.unshared_time / self.steady_time).max(1.0) } else { 1.0 }
    }

    /// Adds a call of `time`, of which `shared` nanoseconds fall to it in the steady state.
    pub(in crate::analysis) fn add_steady(&mut self, time: Nanos, shared: f64) {
        if shared > 0.0 {
            self.steady_time += shared;
            self.unshared_time += time as f64;
        }
    }

    /// The harmonic mean of the calls' times. Work divided by this is the plain mean of the calls' rates.
    pub fn harmonic_mean(&self) -> Option<f64> {
        (self.timed_calls > 0).then(|| self.timed_calls as f64 / self.inverses)
    }

    /// Makes [`Self::harmonic_mean`] the plain mean, for a row whose cost is the mean of calls that differ in work.
    pub fn rate_by_mean(&mut self) {
        self.inverses = self.timed_calls as f64 / self.mean();
    }

    /// The sample standard deviation of call times over their mean.
    pub fn variation(&self) -> Option<f64> {
        let (calls, mean) = (self.calls as f64, self.mean());
        let variance = (self.squares - calls * mean * mean).max(0.0) / (calls - 1.0);
        (self.calls > 1 && mean > 0.0).then(|| variance.sqrt() / mean)
    }

    pub(super) fn add_compute(&mut self, time: Nanos, helper: HelperKind) {
        self.compute_time += time;
        match helper {
            HelperKind::LayoutChange => self.layout_time += time,
            HelperKind::KvCacheWrite => self.cache_write_time += time,
            HelperKind::None => {}
        }
    }

    /// The mean share of a call that is in the window. A chosen range may clip some.
    pub fn share_inside(&self) -> f64 {
        self.calls_inside / self.calls as f64
    }

    /// Adds a call that takes `time`, of which `inside` is in the window.
    pub(super) fn add_call(&mut self, inside: Nanos, time: Nanos) {
        self.calls += 1;
        self.calls_inside += if inside < time { inside as f64 / time as f64 } else { 1.0 };
        self.time = self.time.saturating_add(inside);
        self.unclipped_time += time as f64;
        self.squares += (time as f64).powi(2);
        if time > 0 {
            self.timed_calls += 1;
            self.inverses += 1.0 / time as f64;
        }
    }
}

impl OpSignature {
    pub fn work(&self) -> Option<&cost::Work> {
        self.cost.as_ref().map(|cost| &cost.work)
    }

    /// Its name for a sentence. A kernel with no op goes by its inferred role, if it has one.
    pub fn op_name(&self) -> &str {
        self.inferred.as_ref().filter(|_| self.synthetic).map_or(&self.name, |inferred| &inferred.role)
    }

    /// Whether it copies a tensor and keeps its type.
    pub fn is_plain_copy(&self) -> bool {
        match (self.args.slots(), &self.cost) {
            ([to, from, ..], _) => self.name == "aten::copy_" && to.type_name == from.type_name,
            (_, Some(Cost { inputs, output: Some(output), work: cost::Work::Move, .. })) => {
                inputs[..] == [output.clone()]
            }
            _ => false,
        }
    }

    pub fn has_shapes(&self) -> bool {
        !self.synthetic && !self.args.slots().is_empty()
    }
}

/// Whether a kernel does an op's own work, or a side task whose time is also counted apart.
#[derive(Clone, Copy)]
pub(super) enum HelperKind {
    None,
    LayoutChange,
    KvCacheWrite,
}

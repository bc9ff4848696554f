//! Adds up the FLOPs and bytes of each kernel name. An op's work goes to its longest kernel.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::cost::Work;
use crate::findings::Context;
use crate::report::Kernel;
use crate::trace::TextId;

/// A kernel has a total if no more than this share of its time is in calls of unknown work.
const MAX_UNKNOWN_SHARE: f64 = 0.1;

#[derive(Default)]
struct Total {
    sum: f64,
    known_time: f64,
    unknown_time: f64,
}

#[derive(Default)]
struct Totals {
    flops: Total,
    bytes: Total,
    is_inferred: bool,
}

impl Total {
    fn add(&mut self, work: Option<f64>, time: f64) {
        match work {
            Some(work) => (self.sum, self.known_time) = (self.sum + work, self.known_time + time),
            None => self.unknown_time += time,
        }
    }

    fn get(&self) -> Option<f64> {
        let time = self.known_time + self.unknown_time;
        (self.known_time > 0.0 && self.unknown_time <= MAX_UNKNOWN_SHARE * time).then_some(self.sum)
    }
}

pub fn add_to(kernels: &mut [Kernel], context: &Context) {
    let Context { trace, analysis, .. } = *context;
    let mut by_name: FxHashMap<TextId, Totals> = FxHashMap::default();
    for call in &analysis.calls {
        let Some(longest) = analysis.events_of(call).min_by_key(|event| Reverse(event.duration())) else { continue };
        let (row, time) = (&analysis.rows[call.row], longest.duration() as f64);
        let inside = row.totals.share_inside();
        let flops =
            row.cost.as_ref().filter(|cost| cost.work != Work::Measured { has_flops: false }).map(|cost| cost.flops);
        let totals = by_name.entry(longest.name).or_default();
        totals.flops.add(flops.map(|flops| inside * flops), time);
        totals.bytes.add(row.cost.as_ref().and_then(|cost| Some(inside * cost.bytes?)), time);
        totals.is_inferred |= row.inferred.is_some();
    }
    for kernel in kernels {
        if let Some(totals) = trace.strings.find(kernel.name.as_bytes()).and_then(|name| by_name.get(&name)) {
            (kernel.flops, kernel.bytes) = (totals.flops.get(), totals.bytes.get());
            kernel.inferred = totals.is_inferred && kernel.flops.or(kernel.bytes).is_some();
        }
    }
}

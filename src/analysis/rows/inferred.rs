//! Gives inferred work to calls whose own arguments settle none.

use super::OpSignature;
use crate::analysis::Event;
use crate::analysis::attribution::{OpCall, Owner, union_time};
use crate::analysis::inference::{Entry, Works};
use crate::cost::inferred::Inferred;
use crate::cost::{WHOLE_CONTEXT, Work};
use crate::hardware::Unit;
use crate::trace::{GpuKind, Nanos};

/// The share of a call's kernel time that must have inferred work. A matrix op's helpers count as its overhead, as
/// they do with recorded shapes.
const MIN_KNOWN_SHARE: f64 = 0.75;
const MIN_MATRIX_SHARE: f64 = 0.5;

/// Makes one call of a kernel that no op owns and of its helpers.
pub fn join_helpers(calls: &mut Vec<OpCall>, call_events: &[usize], events: &[Event], works: &Works) {
    calls.dedup_by(|next, call| {
        let are_alone = [&call.owner, &next.owner].iter().all(|owner| matches!(owner, Owner::Synthetic { .. }));
        let (last, first) = (call_events[call.events.end - 1], call_events[next.events.start]);
        let helps = works.of(&events[first]) == Entry::HelpsPrevious || works.of(&events[last]) == Entry::HelpsNext;
        let joins = are_alone && helps && first == last + 1;
        if joins {
            call.events.end = next.events.end;
            call.time = union_time(events, &call_events[call.events.clone()]);
        }
        joins
    });
}

/// Whether inferred work is better than what a row has. Only the model says which layers have a sliding window.
pub fn is_wanted(row: &OpSignature) -> bool {
    let lacks_window =
        |work: &Work, assumption| matches!(work, Work::PagedAttention { .. }) && assumption == Some(WHOLE_CONTEXT);
    !row.transfer && row.cost.as_ref().is_none_or(|cost| lacks_window(&cost.work, cost.assumption))
}

/// Lists the works of a call: its matrix work if it has any, and otherwise all of it. None is listed if too little of
/// the call is known.
pub fn list_works(events: &[&Event], works: &Works, listed: &mut Vec<u32>) {
    let is_matrix = |work: u32| works.get(work).cost.unit == Unit::Matrix;
    let has_matrix = events.iter().any(|event| matches!(works.of(event), Entry::Work(work) if is_matrix(work)));
    let (mut known, mut all): (Nanos, Nanos) = (0, 0);
    listed.clear();
    for event in events.iter().filter(|event| event.kind != GpuKind::Memset) {
        all += event.duration();
        match works.of(event) {
            Entry::Unknown => continue,
            Entry::Work(work) if is_matrix(work) == has_matrix => listed.push(work),
            _ => {}
        }
        known += event.duration();
    }
    if (known as f64) < all as f64 * if has_matrix { MIN_MATRIX_SHARE } else { MIN_KNOWN_SHARE } {
        listed.clear();
    }
}

/// Gives a row the sum of the `listed` works, described as the largest of them.
pub fn apply(row: &mut OpSignature, listed: &[u32], works: &Works) {
    let all = || listed.iter().map(|&work| works.get(work));
    let size = |inferred: &Inferred| inferred.cost.flops + inferred.cost.bytes.unwrap_or(0.0);
    let Some(Inferred { mut cost, label, step }) = all().max_by(|a, b| size(a).total_cmp(&size(b))).cloned() else {
        return;
    };
    cost.flops = all().map(|inferred| inferred.cost.flops).sum();
    cost.bytes = all().map(|inferred| inferred.cost.bytes).sum();
    if listed.len() > 1 && !matches!(cost.work, Work::Moe { .. } | Work::PagedAttention { .. }) {
        cost.work = Work::Other;
    }
    (row.cost, row.inferred, row.step) = (Some(cost), Some(label), step.or(row.step));
}

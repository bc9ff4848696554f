//! The differences: in total, by part of the timeline, by category and by operation.

use std::collections::BTreeMap;

use super::match_totals::Matched;
use super::spread::{self, Spread};
use super::step_pairing::StepPairing;
use super::{Both, TracePair, both};
use crate::findings::Context;
use crate::math::{percent, round};
use crate::report::{
    Change, Counterpart, Operation, OperationChange, Report, Segment, SegmentChange, SegmentKind, Timeline,
};

/// The change in total time, and in each part of the timeline.
pub fn timeline(contexts: Both<&Context>, step_pairing: &StepPairing) -> (Change, Vec<SegmentChange>) {
    let steps: Both<Vec<Vec<Segment>>> =
        both(|side| step_pairing.steps[side].iter().map(|step| step.timeline.breakdown()).collect());
    let wholes = contexts.map(|context| context.analysis.timeline.breakdown());
    let change = |is_counted: &dyn Fn(&Segment) -> bool| {
        let time = |parts: &Vec<Segment>| parts.iter().filter(|part| is_counted(part)).map(|part| part.time_ms).sum();
        let time_ms = both(|side| {
            if step_pairing.per_step {
                step_pairing.scale(side) * steps[side].iter().map(time).sum::<f64>()
            } else {
                time(&wholes[side])
            }
        });
        let deviations = both(|side| {
            let repeats = step_pairing.scale(side) * steps[side].len() as f64;
            let steady = steps[side].iter().zip(&step_pairing.steps[side]).filter(|(_, step)| step.is_steady);
            Some(repeats * steady.map(|(parts, _)| time(parts)).collect::<Spread>().deviation()?)
        });
        Change::new(time_ms.map(|time| time + 0.0), spread::of_difference(deviations))
    };

    let kinds: BTreeMap<&str, SegmentKind> = wholes.iter().flatten().map(|part| (&*part.label, part.kind)).collect();
    let part = |(label, kind): (&str, SegmentKind)| SegmentChange {
        kind,
        label: label.to_owned(),
        change: change(&|part| part.label == label),
    };
    let mut parts: Vec<SegmentChange> = kinds.into_iter().map(part).collect();
    parts.sort_by(|a, b| (a.kind as u8).cmp(&(b.kind as u8)).then(b.change.time_ms[0].total_cmp(&a.change.time_ms[0])));
    (change(&|_| true), parts)
}

/// One side's parts as percentages of its total.
pub fn percentages(total: &Change, parts: &[SegmentChange], side: usize) -> Timeline {
    let share = |kind: SegmentKind| {
        let time: f64 = parts.iter().filter(|part| part.kind == kind).map(|part| part.change.time_ms[side]).sum();
        percent(time + 0.0, total.time_ms[side])
    };
    Timeline {
        total: 100.0,
        computation: share(SegmentKind::Category),
        exposed_communication: share(SegmentKind::Communication),
        exposed_memcpy: share(SegmentKind::Copies),
        idle: share(SegmentKind::Idle),
    }
}

/// The change in a category's kernel time, whether or not that time was matched.
pub fn category(pair: &TracePair, parts: &[SegmentChange], name: &str) -> Change {
    let time_ms = both(|side| {
        let rows = pair.contexts[side].analysis.rows.iter().zip(&pair.totals.time[side]);
        rows.filter(|(row, _)| !row.transfer && row.category.name() == name)
            .fold(0.0, |sum, (_, time)| sum + time / 1e6)
    });
    Change::new(time_ms, parts.iter().find(|part| part.label == name).and_then(|part| part.change.spread_ms))
}

/// The change in each op signature, matched or not, largest difference first.
pub fn operations(pair: &TracePair, reports: Both<&Report>) -> Vec<OperationChange> {
    let entry = |side: usize, row: usize, count: Both<f64>, change: Change| {
        let operation @ Operation { name, category, .. } = &reports[side].operations[row];
        OperationChange {
            operation: (side == 0).then_some(row),
            name: name.clone(),
            category: category.clone(),
            args: operation.labelled_args(),
            basis: None,
            count: count.map(|count| round(count, 3)),
            change,
            counterpart: None,
        }
    };
    let mut changes = Vec::new();
    for (row, matched) in pair.totals.matched.iter().enumerate().filter(|(_, matched)| matched.calls[0] > 0.0) {
        let (basis, counterpart) = (matched.basis(), counterpart(pair, matched, reports[1]));
        changes.push(OperationChange { basis, counterpart, ..entry(0, row, matched.calls, matched.change()) });
    }
    for side in 0..2 {
        let only = |value: f64| both(|other| if other == side { value } else { 0.0 });
        for (row, alone) in pair.totals.unmatched[side].iter().enumerate().filter(|(_, alone)| alone.calls > 0.0) {
            changes.push(entry(side, row, only(alone.calls), Change::new(only(alone.time / 1e6), None)));
        }
    }
    changes.sort_by(|a, b| b.change.difference_ms.abs().total_cmp(&a.change.difference_ms.abs()));
    changes
}

/// Describes the op in Trace 2 that does most of a matched signature's work.
fn counterpart(pair: &TracePair, matched: &Matched, second: &Report) -> Option<Counterpart> {
    let (row, context) = (matched.partner()?, pair.contexts[1]);
    let operation = &second.operations[row];
    // The rates of a call that also does other work say nothing about this signature's.
    let own_rate = |rate: Option<f64>| if matched.is_shared { None } else { rate };
    Some(Counterpart {
        name: operation.name.clone(),
        kernel: context.trace.strings[context.analysis.rows[row].longest_kernel].to_owned(),
        library: operation.library.clone(),
        flops_per_byte: own_rate(operation.flops_per_byte),
        tflops: own_rate(operation.tflops),
    })
}

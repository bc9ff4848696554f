//! Collects the sequences of Trace 1's ops that Trace 2 runs in fewer kernels.

use std::collections::BTreeMap;

use super::call_group::{CallGroup, SplitCall};
use super::{Both, both};
use crate::analysis::fusion::MAX_KERNELS;
use crate::analysis::{Event, OpSignature, origin};
use crate::cost;
use crate::findings::Context;
use crate::trace::GpuKind;

/// Every distinct sequence that Trace 2 fuses.
#[derive(Default)]
pub struct FusedSequences<'a> {
    by_key: BTreeMap<SequenceKey<'a>, FusedSequence<'a>>,
}

/// What the instances of one sequence have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SequenceKey<'a> {
    module: &'a str,
    ops: Vec<&'a str>,
}

/// All instances of one sequence. Times are nanoseconds.
#[derive(Default)]
pub struct FusedSequence<'a> {
    /// The class of the module around it, or nothing.
    pub module: &'a str,
    pub instances: f64,
    /// The calls of the first instance.
    pub example: Both<Vec<usize>>,
    /// The time that each of Trace 1's signatures has in the sequence, and Trace 2's time for that work.
    pub rows: BTreeMap<usize, Both<f64>>,
}

impl<'a> FusedSequences<'a> {
    pub fn iter(&self) -> impl Iterator<Item = &FusedSequence<'a>> {
        self.by_key.values()
    }

    /// Counts a group of matched calls, if Trace 2 does its work in fewer ops and fewer kernels.
    pub fn add(&mut self, group: &CallGroup<'a, '_>) {
        let CallGroup { contexts: [context, _], calls, weights } = *group;
        if calls[0].len() <= calls[1].len() || !merges_kernels(group) {
            return;
        }
        let module = module_around(context, calls[0]);
        let ops = rows_of(context, calls[0]).into_iter().map(|row| row.name.as_str()).collect();
        let first = || FusedSequence { module, example: calls.map(<[_]>::to_vec), ..FusedSequence::default() };
        let fused = self.by_key.entry(SequenceKey { module, ops }).or_insert_with(first);
        fused.instances += weights[0];
        for SplitCall { row, time } in group.split() {
            let sum = fused.rows.entry(row).or_default();
            *sum = both(|side| sum[side] + weights[side] * time[side]);
        }
    }
}

impl FusedSequence<'_> {
    pub fn time(&self) -> Both<f64> {
        both(|side| self.rows.values().map(|time| time[side]).sum())
    }

    pub fn saving(&self) -> f64 {
        let [own, other] = self.time();
        own - other
    }

    /// The signatures of Trace 1's calls in the first instance. `context` is Trace 1's.
    pub fn example_rows<'c>(&self, context: &Context<'c>) -> Vec<&'c OpSignature> {
        rows_of(context, &self.example[0])
    }
}

/// Whether Trace 2 has fewer kernels that do real work. Dropping copies or changes of layout is not fusion.
fn merges_kernels(group: &CallGroup) -> bool {
    let [mut first, second] = both(|side| {
        let events = events_of(group.contexts[side], group.calls[side]);
        events.filter(|event| event.kind == GpuKind::Kernel).collect::<Vec<_>>()
    });
    first.sort_by_key(|event| event.duration());
    let mut dropped = first.iter().take(first.len().saturating_sub(second.len()));
    let is_work = |event: &&Event| !cost::is_layout_change(&group.contexts[0].trace.strings[event.name]);
    first.len() <= MAX_KERNELS && !second.is_empty() && dropped.any(is_work)
}

fn events_of<'a>(context: &'a Context, calls: &[usize]) -> impl Iterator<Item = &'a Event> {
    calls.iter().flat_map(|&call| context.analysis.events_of(&context.analysis.calls[call]))
}

fn rows_of<'a>(context: &Context<'a>, calls: &[usize]) -> Vec<&'a OpSignature> {
    calls.iter().map(|&call| &context.analysis.rows[context.analysis.calls[call].row]).collect()
}

/// The class of the innermost module that holds all the calls, or nothing.
fn module_around<'a>(context: &Context<'a>, calls: &[usize]) -> &'a str {
    /// Keeps a deep stack from being walked for each group.
    const LEVELS: usize = 8;
    let analysis = context.analysis;
    let nodes = || calls.iter().filter_map(|&call| analysis.calls[call].node);
    let innermost = nodes().next().and_then(|node| analysis.origins.module(node));
    std::iter::successors(innermost, |&module| analysis.origins.module(analysis.tree.nodes[module].parent()?))
        .take(LEVELS)
        .find(|&module| nodes().all(|node| analysis.tree.subtree(module).contains(&node)))
        .map_or("", |module| origin::class_name(&context.trace.strings[analysis.tree.nodes[module].name]))
}

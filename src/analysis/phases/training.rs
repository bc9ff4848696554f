//! The phase of each event in a training step.

use std::collections::BTreeMap;

use crate::analysis::passes::Pass;
use crate::analysis::steps::Source;
use crate::analysis::tree::NodeKind;
use crate::analysis::{Analysis, Event};
use crate::cost::{KernelTraits, KernelType, Lane, Role, kernel_type};
use crate::trace::{TextMemo, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TrainingPhase {
    Forward,
    /// Forward ops that run again inside the backward pass, under activation checkpointing.
    Recompute,
    Backward,
    Optimizer,
}

impl TrainingPhase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Forward => "forward",
            Self::Recompute => "recompute",
            Self::Backward => "backward",
            Self::Optimizer => "optimizer",
        }
    }
}

/// The phase of each of `events`. Gives `None` if none is of a backward pass, as when one graph holds the whole step.
pub fn training_phases(trace: &Trace, analysis: &Analysis, events: &[usize]) -> Option<Vec<TrainingPhase>> {
    if !analysis.passes.trains {
        return None;
    }
    let mut memo = TextMemo::new(&trace.strings);
    let mut phases: Vec<TrainingPhase> = Vec::with_capacity(events.len());
    // Where the events start that follow the backward pass, until the model computes again.
    let mut after_backward = None;
    // Other sources may put a step's start anywhere in the loop.
    let has_marked_steps = matches!(analysis.steps.source, Source::Profiler | Source::Ranges | Source::Optimizer);
    let step_of = |position: usize| analysis.steps.of_event[events[position]];
    for (position, event) in events.iter().map(|&index| &analysis.events[index]).enumerate() {
        if has_marked_steps && position > 0 && step_of(position) != step_of(position - 1) && event.lane == Lane::Compute
        {
            after_backward = None;
        }
        let traits = memo.get(event.name, || KernelTraits::of(&trace.strings[event.name]));
        let is_update = matches!(traits.role, Some(Role::FusedOptimizer | Role::Foreach));
        let phase = match analysis.pass_of(trace, event) {
            _ if event.launch().is_none() => phases.last().copied().unwrap_or(TrainingPhase::Forward),
            Pass::Backward if is_recomputed(trace, analysis, event) => TrainingPhase::Recompute,
            Pass::Backward => TrainingPhase::Backward,
            Pass::Optimizer => TrainingPhase::Optimizer,
            Pass::Forward if is_update && after_backward.is_some() => TrainingPhase::Optimizer,
            Pass::Forward => TrainingPhase::Forward,
        };
        match phase {
            TrainingPhase::Backward => after_backward = Some(phases.len() + 1),
            TrainingPhase::Optimizer => {
                // Clipping and unscaling the gradients belong to the update.
                if let Some(start) = after_backward.as_mut() {
                    phases[*start..].fill(TrainingPhase::Optimizer);
                    *start = phases.len() + 1;
                }
            }
            _ if traits.kind.is_matrix() || traits.kind == KernelType::Attention => after_backward = None,
            _ => {}
        }
        phases.push(phase);
    }
    if has_marked_steps {
        mark_ends_of_steps(trace, analysis, events, &mut phases);
    }
    phases.contains(&TrainingPhase::Backward).then_some(phases)
}

/// What a step runs after its last backward kernel is the update, whatever its kernels are called, unless the model
/// itself runs again.
fn mark_ends_of_steps(trace: &Trace, analysis: &Analysis, events: &[usize], phases: &mut [TrainingPhase]) {
    let mut kinds = TextMemo::new(&trace.strings);
    // The steps whose backward pass has ended for now, with the events that have followed it.
    let mut tails: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (position, &index) in events.iter().enumerate() {
        let (event, step) = (&analysis.events[index], analysis.steps.of_event[index]);
        let kind = kinds.get(event.name, || kernel_type(&trace.strings[event.name]));
        match phases[position] {
            TrainingPhase::Backward => tails.entry(step).or_default().clear(),
            TrainingPhase::Forward
                if matches!(kind, KernelType::Attention | KernelType::Convolution | KernelType::Norm) =>
            {
                _ = tails.remove(&step)
            }
            TrainingPhase::Forward if event.lane != Lane::Copy => {
                _ = tails.get_mut(&step).map(|tail| tail.push(position))
            }
            _ => {}
        }
    }
    for position in tails.into_values().flatten() {
        phases[position] = TrainingPhase::Optimizer;
    }
}

/// Autograd numbers an op only while it records a graph, which it does in the backward pass only to recompute.
fn is_recomputed(trace: &Trace, analysis: &Analysis, event: &Event) -> bool {
    let Analysis { tree, origins, .. } = analysis;
    if let Some(label) = analysis.row_of(event).and_then(|row| row.inferred.as_ref())
        && label.is_recomputed()
    {
        return true;
    }
    let Some((node, root)) = event.node().and_then(|node| Some((node, origins.backward_root(node)?))) else {
        return false;
    };
    // The op under the root is the backward node itself, which has the number of its forward op.
    let mut inner = tree.ancestry(node).map(|node| &tree.nodes[node]).take_while(|node| node.parent() > Some(root));
    inner.any(|node| {
        node.kind == NodeKind::Op && node.op(trace).sequence.is_some() && !trace.strings[node.name].contains("Backward")
    })
}

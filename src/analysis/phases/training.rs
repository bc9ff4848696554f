//! The phase of each event in a training step.

use crate::analysis::passes::Pass;
use crate::analysis::tree::NodeKind;
use crate::analysis::{Analysis, Event};
use crate::cost::{KernelTraits, KernelType, Role};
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
    for event in events.iter().map(|&index| &analysis.events[index]) {
        let traits = memo.get(event.name, || KernelTraits::of(&trace.strings[event.name]));
        let is_update = matches!(traits.role, Some(Role::FusedOptimizer | Role::Foreach));
        let phase = match analysis.pass_of(trace, event) {
            _ if event.launch.is_none() => phases.last().copied().unwrap_or(TrainingPhase::Forward),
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
    phases.contains(&TrainingPhase::Backward).then_some(phases)
}

/// Autograd numbers an op only while it records a graph, which it does in the backward pass only to recompute.
fn is_recomputed(trace: &Trace, analysis: &Analysis, event: &Event) -> bool {
    let Analysis { tree, origins, .. } = analysis;
    if let Some(label) = event.call.and_then(|call| analysis.rows[analysis.calls[call].row].inferred.as_ref())
        && label.is_recomputed()
    {
        return true;
    }
    let Some((node, root)) = event.node.and_then(|node| Some((node, origins.backward_root(node)?))) else {
        return false;
    };
    // The op under the root is the backward node itself, which has the number of its forward op.
    let mut inner = tree.ancestry(node).map(|node| &tree.nodes[node]).take_while(|node| node.parent > Some(root));
    inner.any(|node| {
        node.kind == NodeKind::Op && node.op(trace).sequence.is_some() && !trace.strings[node.name].contains("Backward")
    })
}

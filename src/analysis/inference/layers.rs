//! Finds a transformer's layers by their attention kernels, and divides them into passes. It needs no model.

use std::ops::{Range, RangeInclusive};

use super::kernels::Kernels;
use crate::analysis::serving::ServingSteps;
use crate::cost::inferred::KernelClass;

/// How many kernels may lie between the softmax of unfused attention and the GEMMs on each side of it.
const MAX_KERNELS_ON_SCORES: usize = 16;
const GEMMS_IN_LAYER: RangeInclusive<usize> = 3..=13;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LayerKind {
    Forward,
    /// A forward layer that runs again just before its backward pass.
    Recompute,
    Backward,
}

/// One run of one layer, known by its attention.
#[derive(Clone, Debug)]
pub struct Layer {
    /// The fused kernel with its helpers, or the softmax of unfused attention.
    pub attention: Range<usize>,
    pub is_fused: bool,
    pub kind: LayerKind,
    /// The serving step that launched it.
    pub step: Option<usize>,
}

/// One run through a stack of layers.
#[derive(Clone, Debug)]
pub struct Pass {
    /// Indices into [`Layers::list`]. A backward pass includes the layers that it recomputes.
    pub layers: Range<usize>,
    pub is_backward: bool,
}

pub struct Layers {
    pub list: Vec<Layer>,
    pub passes: Vec<Pass>,
    pub has_backward: bool,
    event_count: usize,
}

impl Layers {
    pub fn find(kernels: &Kernels, serving: &ServingSteps) -> Self {
        let mut list = attention_runs(kernels);
        for layer in &mut list {
            let launch = kernels.events[layer.attention.start].launch();
            layer.step = launch.and_then(|launch| serving.index_at(launch.start(kernels.trace)));
        }
        mark_recomputed(&mut list);
        let mut layers = Self { list, passes: Vec::new(), has_backward: false, event_count: kernels.events.len() };
        layers.passes = layers.divide(kernels);
        layers.has_backward = layers.passes.iter().any(|pass| pass.is_backward);
        layers
    }

    /// The events between a layer's attention and that of the layer before it.
    pub fn before(&self, layer: usize) -> Range<usize> {
        layer.checked_sub(1).map_or(0, |previous| self.list[previous].attention.end)..self.list[layer].attention.start
    }

    pub fn after(&self, layer: usize) -> Range<usize> {
        self.list[layer].attention.end..self.list.get(layer + 1).map_or(self.event_count, |next| next.attention.start)
    }

    /// Whether passes of `length` layers hold half of the forward layers, and one has as few GEMMs in each layer as a
    /// language or vision transformer does.
    pub fn are_regular(&self, kernels: &Kernels, length: usize) -> bool {
        let forward = || self.passes.iter().filter(|pass| !pass.is_backward).map(|pass| pass.layers.clone());
        let usual: Vec<Range<usize>> = forward().filter(|layers| layers.len() == length).collect();
        let is_plausible =
            |layer| GEMMS_IN_LAYER.contains(&self.after(layer).filter(|&at| kernels.classes[at].is_matrix()).count());
        2 * usual.len() * length >= forward().map(|layers| layers.len()).sum()
            && usual.last().is_some_and(|layers| (layers.start..layers.end - 1).all(is_plausible))
    }

    fn divide(&self, kernels: &Kernels) -> Vec<Pass> {
        let is_forward = |layer: &Layer| layer.kind == LayerKind::Forward;
        let (mut passes, mut start) = (Vec::new(), 0);
        for run in
            self.list.chunk_by(|a, b| is_forward(a) == is_forward(b) && a.step == b.step && a.is_fused == b.is_fused)
        {
            let (end, is_backward) = (start + run.len(), !is_forward(&run[0]));
            if !is_backward {
                for last in self.last_layers(kernels, start..end) {
                    passes.push(Pass { layers: start..last + 1, is_backward });
                    start = last + 1;
                }
            }
            passes.push(Pass { layers: start..end, is_backward });
            start = end;
        }
        passes
    }

    /// The layers of a run after which another pass starts. More happens there than between two layers: a last norm,
    /// the output head, or the next embedding.
    fn last_layers(&self, kernels: &Kernels, run: Range<usize>) -> Vec<usize> {
        let landmarks = |layer: usize| {
            let stream = kernels.events[self.list[layer].attention.start].stream;
            let is_landmark = |&at: &usize| match kernels.classes[at] {
                KernelClass::Gemm | KernelClass::Norm | KernelClass::Mean => true,
                KernelClass::Lookup => kernels.events[at].stream == stream,
                _ => false,
            };
            self.after(layer).filter(is_landmark).count()
        };
        let counts: Vec<usize> = (run.start..run.end - 1).map(landmarks).collect();
        let has_experts = |layer: usize| self.after(layer).any(|at| kernels.classes[at] == KernelClass::Experts);
        let is_moe: Vec<bool> = (run.start..run.end - 1).map(has_experts).collect();
        let stands_out = |gap: usize| {
            // Dense and MoE layers may alternate, and a dense one among them has more GEMMs without ending the pass.
            let reach = if is_moe[gap] { 2 } else { 1 };
            let mut others =
                (gap.saturating_sub(reach)..counts.len().min(gap + reach + 1)).filter(|&other| other != gap);
            counts.len() > 1 && others.all(|other| counts[other] < counts[gap] && (is_moe[gap] || !is_moe[other]))
        };
        (0..counts.len()).filter(|&gap| stands_out(gap)).map(|gap| run.start + gap).collect()
    }
}

fn attention_runs(kernels: &Kernels) -> Vec<Layer> {
    let layer = |attention, is_fused, backward| Layer {
        attention,
        is_fused,
        kind: if backward { LayerKind::Backward } else { LayerKind::Forward },
        step: None,
    };
    let mut list: Vec<Layer> = Vec::new();
    // Whether no GEMM has run since the latest fused kernel, and the first helper since the latest GEMM.
    let (mut is_open, mut first_helper) = (false, None);
    for (at, &class) in kernels.classes.iter().enumerate() {
        match (class, list.last_mut()) {
            (KernelClass::Attention { .. } | KernelClass::AttentionHelper, Some(open)) if is_open => {
                open.attention.end = at + 1
            }
            (KernelClass::AttentionHelper, _) => first_helper = first_helper.or(Some(at)),
            (KernelClass::Attention { backward }, _) => {
                list.push(layer(first_helper.take().unwrap_or(at)..at + 1, true, backward));
                is_open = true;
            }
            (KernelClass::Softmax { backward }, _) if lies_between_gemms(kernels, at) => {
                list.push(layer(at..at + 1, false, backward));
                (is_open, first_helper) = (false, None);
            }
            _ if class.is_matrix() => (is_open, first_helper) = (false, None),
            _ => {}
        }
    }
    // A softmax between two fused kernels is a router's.
    let is_fused: Vec<bool> = list.iter().map(|layer| layer.is_fused).collect();
    let mut is_kept = (0..is_fused.len())
        .map(|at| is_fused[at] || at == 0 || !is_fused[at - 1] || is_fused.get(at + 1) == Some(&false));
    list.retain(|_| is_kept.next() == Some(true));
    list
}

/// Whether a softmax works on scores: only pointwise kernels lie between it and a GEMM on each side.
fn lies_between_gemms(kernels: &Kernels, softmax: usize) -> bool {
    let is_notable =
        |class: &&KernelClass| !matches!(class, KernelClass::Other | KernelClass::Add | KernelClass::GemmHelper);
    let before = kernels.classes[..softmax].iter().rev().take(MAX_KERNELS_ON_SCORES).find(is_notable);
    let after = kernels.classes[softmax + 1..].iter().take(MAX_KERNELS_ON_SCORES).find(is_notable);
    [before, after] == [Some(&KernelClass::Gemm); 2]
}

/// With activation checkpointing, forward and backward layers alternate.
fn mark_recomputed(list: &mut [Layer]) {
    let is_backward: Vec<bool> = list.iter().map(|layer| layer.kind == LayerKind::Backward).collect();
    for (at, layer) in list.iter_mut().enumerate() {
        let follows_backward = at > 0 && is_backward[at - 1];
        let ahead = &is_backward[at..];
        if ahead.starts_with(&[false, true, false, true]) || (follows_backward && ahead.starts_with(&[false, true])) {
            layer.kind = LayerKind::Recompute;
        }
    }
}

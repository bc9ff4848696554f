//! The layers among some events, with where each begins and ends. It needs neither a model nor shapes.

use std::collections::BTreeMap;
use std::ops::Range;

use super::kernels::Kernels;
use super::layers::{LayerKind, Layers};
use crate::analysis::{Analysis, Event};
use crate::cost::inferred::KernelClass;
use crate::trace::{Gpu, Trace};

/// A shorter run may be one layer with cross-attention.
const MIN_LAYERS: usize = 3;

/// One run of one layer. Every index is a position among the events that were searched.
pub struct FoundLayer {
    pub events: Range<usize>,
    /// Its fused attention kernel, or the softmax of unfused attention.
    pub attention: usize,
    pub is_fused: bool,
    /// In a forward layer, the GEMM that takes the attention's result.
    pub output_projection: Option<usize>,
}

struct FoundPass {
    is_backward: bool,
    layers: Vec<FoundLayer>,
}

pub struct FoundLayers {
    pub classes: Vec<KernelClass>,
    passes: Vec<FoundPass>,
}

impl FoundLayers {
    /// `events` are indices into the analysis's events, in order.
    pub fn among(trace: &Trace, gpu: &Gpu, analysis: &Analysis, events: &[usize]) -> Self {
        let events: Vec<Event> = events.iter().map(|&index| analysis.events[index]).collect();
        let kernels = Kernels::by_name(trace, gpu, &events);
        let layers = Layers::find(&kernels, &analysis.serving);
        let mut passes = Vec::new();
        for (is_backward, members) in whole_passes(&layers) {
            passes.push(FoundPass { is_backward, layers: bounded(&kernels, &layers, &members, is_backward) });
        }
        Self { classes: kernels.classes, passes }
    }

    pub fn is_empty(&self) -> bool {
        self.passes.is_empty()
    }

    /// The passes in one direction whose length holds the most layers, if it holds over half of them.
    pub fn usual_passes(&self, is_backward: bool) -> Vec<&[FoundLayer]> {
        let mut by_length: BTreeMap<usize, Vec<&[FoundLayer]>> = BTreeMap::new();
        let mut all_layers = 0;
        for pass in self.passes.iter().filter(|pass| pass.is_backward == is_backward) {
            by_length.entry(pass.layers.len()).or_default().push(&pass.layers);
            all_layers += pass.layers.len();
        }
        let is_usual = |length: usize, passes: usize| length >= MIN_LAYERS && 2 * length * passes >= all_layers;
        by_length.into_iter().rfind(|(length, passes)| is_usual(*length, passes.len())).unwrap_or_default().1
    }
}

/// Whether each pass is a backward one, and its layers without those that it recomputes. Unlike layers can look like the
/// end of a forward pass, so unequal pieces are joined if together they are as long as the backward pass after them.
fn whole_passes(layers: &Layers) -> Vec<(bool, Vec<usize>)> {
    let mut passes: Vec<(bool, Vec<usize>)> = Vec::new();
    for pass in &layers.passes {
        let members: Vec<usize> =
            pass.layers.clone().filter(|&at| layers.list[at].kind != LayerKind::Recompute).collect();
        if pass.is_backward {
            let first = passes.iter().rposition(|(is_backward, _)| *is_backward).map_or(0, |last| last + 1);
            let joined: Vec<usize> = passes[first..].iter().flat_map(|(_, members)| members).copied().collect();
            let are_alike = passes[first..].windows(2).all(|pair| pair[0].1.len() == pair[1].1.len());
            if joined.len() == members.len() && !are_alike {
                passes.splice(first.., [(false, joined)]);
            }
        }
        passes.push((pass.is_backward, members));
    }
    passes
}

/// Cuts a pass into its layers. The ends of a pass hold other work too, so they are cut as the layers next to them are.
fn bounded(kernels: &Kernels, layers: &Layers, members: &[usize], is_backward: bool) -> Vec<FoundLayer> {
    let anchor = |layer: usize| layers.list[layer].attention.start;
    let cut_between = |pair: &[usize]| {
        // Unfused attention has a GEMM of its own on each side of the softmax, and two in the backward pass.
        let own_gemms = usize::from(!layers.list[pair[0]].is_fused) * (1 + usize::from(is_backward));
        let cut = if is_backward {
            past_block(kernels, layers.after(pair[0]), own_gemms).map(|last| last + 1)
        } else {
            past_block(kernels, layers.before(pair[1]).rev(), own_gemms)
        };
        cut.unwrap_or(anchor(pair[1]))
    };
    let mut cuts: Vec<usize> = members.windows(2).map(cut_between).collect();
    let (&[first, second, ..], &[.., before_last, last]) = (members, members) else { return Vec::new() };
    let (lead, tail) = (anchor(second) - cuts[0], cuts[cuts.len() - 1] - anchor(before_last));
    cuts.insert(0, anchor(first).saturating_sub(lead));
    cuts.push((anchor(last) + tail).min(kernels.events.len()));

    let mut found = Vec::new();
    for (&layer, ends) in members.iter().zip(cuts.windows(2)) {
        let is_fused = layers.list[layer].is_fused;
        let mut own = layers.list[layer].attention.clone();
        let mut gemms = layers.after(layer).filter(|&at| kernels.classes[at] == KernelClass::Gemm);
        found.push(FoundLayer {
            events: ends[0]..ends[1],
            attention: own
                .find(|&at| matches!(kernels.classes[at], KernelClass::Attention { .. }))
                .unwrap_or(anchor(layer)),
            is_fused,
            output_projection: gemms.nth(usize::from(!is_fused)).filter(|_| !is_backward),
        });
    }
    found
}

/// Walks away from the attention, past its input projections and the norm beyond them. Gives the last event of that.
fn past_block(kernels: &Kernels, walk: impl Iterator<Item = usize>, own_gemms: usize) -> Option<usize> {
    let (mut gemms, mut last) = (0, None);
    for at in walk {
        match (kernels.classes[at], last) {
            (KernelClass::Norm | KernelClass::Mean, _) if gemms > own_gemms => last = Some(at),
            (KernelClass::Gemm, None) => gemms += 1,
            (_, None) => {}
            // A norm may be spelled out as several elementwise kernels.
            (KernelClass::Other, Some(_)) if kernels.eager(at).is_some() => last = Some(at),
            _ => break,
        }
    }
    last
}

//! Which GEMMs a layer runs, and in what order. Frameworks fuse different projections, so each way is tried in turn.

use std::ops::Range;

use super::kernels::Kernels;
use super::layers::Layers;
use super::model_fit::Mismatch;
use crate::cost::inferred::Projection::{self, *};
use crate::cost::inferred::{Job, KernelClass};
use crate::model::Transformer;

/// The GEMMs of a forward layer, each list in order of execution.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Those before the attention, and those from it to the MLP.
    pub inputs: Vec<Projection>,
    pub outputs: Vec<Projection>,
    pub dense_mlp: &'static [Projection],
    /// The router and the shared expert of an MoE layer, and the GEMMs over all its experts.
    pub beside_experts: Vec<Projection>,
    pub experts: &'static [Job],
}

/// The layers of one forward pass, held against a model.
#[derive(Clone)]
pub struct Stack<'a> {
    pub kernels: &'a Kernels<'a>,
    pub layers: &'a Layers,
    pub model: &'a Transformer,
    /// Indices into the list of `layers`.
    pub range: Range<usize>,
    /// The number in the model of the first of them. It is above zero if the window opens inside the pass.
    pub first_number: usize,
}

impl Stack<'_> {
    pub fn has_experts_in(&self, layer: usize) -> bool {
        self.model.has_experts_in(self.first_number + layer - self.range.start)
    }

    /// All but the last, after which anything may run.
    pub fn inner_layers(&self) -> Range<usize> {
        self.range.start..self.range.end - 1
    }
}

impl Layout {
    /// Finds the layout that every layer of a pass follows. `likely` is tried first.
    pub fn find(stack: &Stack, likely: Option<&Self>) -> Result<Self, Mismatch> {
        let fits = |layout: &Self| stack.inner_layers().all(|layer| layout.fits(stack, layer));
        if let Some(likely) = likely.filter(|likely| fits(likely)) {
            return Ok(likely.clone());
        }
        let is_fused = stack.layers.list[stack.range.start].is_fused;
        candidates(stack.model, is_fused).into_iter().find(fits).ok_or_else(|| {
            let count = |class| stack.kernels.of_class(stack.layers.after(stack.range.end - 2), class).len();
            match (count(KernelClass::Experts) > 0, stack.has_experts_in(stack.range.end - 2)) {
                (in_trace, configured) if in_trace != configured => Mismatch::Experts { in_trace },
                _ => Mismatch::Gemms { found: count(KernelClass::Gemm) },
            }
        })
    }

    /// The dense GEMMs of a layer's MLP or MoE block.
    pub fn block(&self, has_experts: bool) -> &[Projection] {
        if has_experts { &self.beside_experts } else { self.dense_mlp }
    }

    pub fn is_absorbed(&self) -> bool {
        self.inputs.contains(&IntoLatent)
    }

    /// Whether the kernels from this layer's attention to the next one's follow the layout.
    fn fits(&self, stack: &Stack, layer: usize) -> bool {
        let (kernels, gap, has_experts) = (stack.kernels, stack.layers.after(layer), stack.has_experts_in(layer));
        let (gemms, experts) =
            (kernels.of_class(gap.clone(), KernelClass::Gemm), kernels.of_class(gap, KernelClass::Experts));
        let block = self.block(has_experts);
        if gemms.len() != self.outputs.len() + block.len() + self.inputs.len()
            || experts.len() != if has_experts { self.experts.len() } else { 0 }
        {
            return false;
        }
        let (outputs, rest) = gemms.split_at(self.outputs.len());
        let (dense, inputs) = rest.split_at(block.len());
        let matrices = || dense.iter().chain(&experts).copied();
        let (Some(first), Some(last)) = (matrices().min(), matrices().max()) else { return false };
        let has_between =
            |from: usize, to: usize, test: fn(KernelClass) -> bool| (from + 1..to).any(|at| test(kernels.classes[at]));

        // For a dense model the count alone settles the layout, so its norms need not be recognised.
        let is_divided = if stack.model.experts.is_some() || stack.model.latent.is_some() {
            has_between(last, inputs[0], KernelClass::divides_blocks)
                && has_between(outputs[outputs.len() - 1], first, KernelClass::divides_blocks)
        } else {
            let activates = |class| class == KernelClass::Activation;
            last + 1 < inputs[0] && !has_between(last, inputs[0], activates)
        };
        let dense = by_stream(kernels, dense, outputs[0]);
        let position = |wanted: &[Projection]| block.iter().position(|projection| wanted.contains(projection));
        let shared = position(&[SharedGateAndUp, SharedUp]).zip(position(&[SharedDown]));
        is_divided
            && shared
                .is_none_or(|(up, down)| has_between(dense[up], dense[down], |class| class == KernelClass::Activation))
    }
}

/// Puts the GEMMs on the stream of `main` first. A shared expert may run on another, in no fixed order with the router.
pub fn by_stream(kernels: &Kernels, gemms: &[usize], main: usize) -> Vec<usize> {
    let mut gemms = gemms.to_vec();
    gemms.sort_by_key(|&gemm| kernels.events[gemm].stream != kernels.events[main].stream);
    gemms
}

fn candidates(model: &Transformer, is_fused: bool) -> Vec<Layout> {
    let dense_mlps: &[&[Projection]] =
        if model.is_gated { &[&[GateAndUp, Down], &[Gate, Up, Down]] } else { &[&[Up, Down]] };
    let expert_gemms: &[&[Job]] = &[
        &[Job::ExpertsGateAndUp, Job::ExpertsDown],
        &[Job::FusedExperts],
        &[Job::ExpertsUp, Job::ExpertsUp, Job::ExpertsDown],
    ];
    let mut layouts = Vec::new();
    for AroundAttention { mut inputs, mut outputs } in around_attention(model) {
        if !is_fused {
            inputs.push(Scores);
            outputs.insert(0, WeightedValues);
        }
        for beside_experts in beside_experts(model) {
            for (&dense_mlp, &experts) in dense_mlps.iter().flat_map(|mlp| expert_gemms.iter().map(move |it| (mlp, it)))
            {
                let (inputs, outputs, beside_experts) = (inputs.clone(), outputs.clone(), beside_experts.clone());
                layouts.push(Layout { inputs, outputs, dense_mlp, beside_experts, experts });
            }
        }
    }
    layouts
}

struct AroundAttention {
    inputs: Vec<Projection>,
    outputs: Vec<Projection>,
}

fn around_attention(model: &Transformer) -> Vec<AroundAttention> {
    let Some(latent) = model.latent else {
        return [vec![Qkv], vec![Query, Key, Value]]
            .map(|inputs| AroundAttention { inputs, outputs: vec![Output] })
            .into();
    };
    let starts: &[&[Projection]] = match latent.query_rank {
        Some(_) => &[&[QueryAndLatentDown, QueryUp], &[QueryDown, QueryUp, LatentDown]],
        None => &[&[Query, LatentDown]],
    };
    let mut ways = Vec::new();
    for &start in starts {
        ways.push(AroundAttention { inputs: [start, &[LatentUp]].concat(), outputs: vec![Output] });
        ways.push(AroundAttention { inputs: [start, &[IntoLatent]].concat(), outputs: vec![OutOfLatent, Output] });
    }
    ways
}

/// An engine may fuse the router into another kernel, and run the shared expert as one of the others.
fn beside_experts(model: &Transformer) -> Vec<Vec<Projection>> {
    let mut ways = vec![vec![Router], vec![]];
    if model.experts.is_some_and(|experts| experts.shared_width > 0) {
        for shared in [&[SharedGateAndUp, SharedDown][..], &[SharedUp, SharedUp, SharedDown]] {
            for shared in [shared.to_vec(), [shared, &[SharedWeight]].concat()] {
                ways.extend([[&[Router], &shared[..]].concat(), [&shared[..], &[Router]].concat()]);
            }
        }
        ways.extend([vec![SharedGateAndUp, SharedDown]]);
    }
    ways
}

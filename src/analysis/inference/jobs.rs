//! Gives each kernel of a pass its job, by walking outwards from each layer's attention.

use std::ops::Range;

use super::kernels::Kernels;
use super::layers::{LayerKind, Layers};
use super::layout::{Layout, Stack, by_stream};
use crate::cost::inferred::{self, Direction, Heads, Job, KernelClass, Projection, Requests};
use crate::model::Transformer;

#[derive(Clone, Copy, Debug)]
pub struct Assignment {
    pub event: usize,
    pub job: Job,
    pub direction: Direction,
}

struct Assigner<'a> {
    kernels: &'a Kernels<'a>,
    layers: &'a Layers,
    model: &'a Transformer,
    layout: &'a Layout,
    found: Vec<Assignment>,
}

/// The jobs of a forward pass, without its head.
pub fn forward(stack: &Stack, layout: &Layout) -> Vec<Assignment> {
    let Stack { kernels, layers, model, .. } = *stack;
    let mut assigner = Assigner { kernels, layers, model, layout, found: Vec::new() };
    for layer in stack.range.clone() {
        assigner.forward_layer(layer, stack.first_number + layer - stack.range.start, Direction::Forward, 0);
    }
    assigner.found
}

/// The jobs of a backward pass, which has two GEMMs for each forward one. Gives `None` if it has any other number, as
/// with frozen weights or adapters.
pub fn backward(stack: &Stack, layout: &Layout) -> Option<Vec<Assignment>> {
    let Stack { kernels, layers, model, .. } = *stack;
    let mut assigner = Assigner { kernels, layers, model, layout, found: Vec::new() };
    let mut number = stack.first_number;
    for layer in stack.range.clone() {
        let count = layout.outputs.len() + layout.block(model.has_experts_in(number)).len();
        if layers.list[layer].kind == LayerKind::Recompute {
            // Recomputing stops early if it can, since nothing needs the result of the last GEMM.
            let stops_early = kernels.of_class(layers.after(layer), KernelClass::Gemm).len() == 3 * count - 1;
            assigner.forward_layer(layer, number, Direction::Recompute, stops_early.into());
        } else {
            assigner.backward_layer(layer, number);
            number = number.saturating_sub(1);
        }
    }
    let inside = layers.list[stack.range.start].attention.end..layers.list[stack.range.end - 1].attention.start;
    let is_inner_matrix = |at: &usize| inside.contains(at) && kernels.classes[*at].is_matrix();
    let mut assigned: Vec<usize> = assigner.found.iter().map(|it| it.event).filter(is_inner_matrix).collect();
    assigned.sort_unstable();
    assigned.into_iter().eq(inside.clone().filter(is_inner_matrix)).then_some(assigner.found)
}

/// The GEMMs after a forward pass that may be the output head and its gradients.
pub fn head(stack: &Stack, layout: &Layout) -> Vec<Assignment> {
    let last = stack.range.end - 1;
    let own = layout.outputs.len() + layout.block(stack.has_experts_in(last)).len();
    let next_kind = stack.layers.list.get(last + 1).map(|layer| layer.kind);
    let of_next_layer = match next_kind {
        Some(LayerKind::Backward) => 2 * own,
        Some(_) => layout.inputs.len(),
        None => 0,
    };
    let gemms = stack.kernels.of_class(stack.layers.after(last), KernelClass::Gemm);
    let job = Job::Gemm(Projection::Head);
    let forward = |event| Assignment { event, job, direction: Direction::Forward };
    let trains = matches!(next_kind, Some(LayerKind::Backward | LayerKind::Recompute));
    match *gemms.get(own..gemms.len().saturating_sub(of_next_layer)).unwrap_or_default() {
        [head, first, second] if trains => {
            [forward(head)].into_iter().chain(gradients(stack.kernels, [first, second], job)).collect()
        }
        // A compiler may put off the gradient of the weights.
        [head, input] if trains && !inferred::is_weight_gradient(stack.kernels.name(input)) => {
            vec![forward(head), Assignment { event: input, job, direction: Direction::InputGradient }]
        }
        // The next pass may start with a small product for its rotary angles. Any more are a head in chunks.
        [head] | [head, _] if !trains => vec![forward(head)],
        _ => Vec::new(),
    }
}

/// Tells apart the two backward GEMMs of one forward GEMM. Autograd runs the input's gradient first.
fn gradients(kernels: &Kernels, mut pair: [usize; 2], job: Job) -> [Assignment; 2] {
    pair.sort_by_key(|&event| (inferred::is_weight_gradient(kernels.name(event)), event));
    let [input, weight] = pair;
    [
        Assignment { event: input, job, direction: Direction::InputGradient },
        Assignment { event: weight, job, direction: Direction::WeightGradient },
    ]
}

impl Assigner<'_> {
    fn add(&mut self, event: usize, job: Job, direction: Direction) {
        self.found.push(Assignment { event, job, direction });
    }

    /// `left_out` is how many GEMMs at the end of the layer do not run.
    fn forward_layer(&mut self, layer: usize, number: usize, direction: Direction, left_out: usize) {
        let Self { kernels, layers, model, layout, .. } = *self;
        let (attention, has_experts) = (layers.list[layer].attention.clone(), model.has_experts_in(number));
        let mut inputs = kernels.of_class(layers.before(layer), KernelClass::Gemm);
        inputs.drain(..inputs.len().saturating_sub(layout.inputs.len()));
        for (&event, &projection) in inputs.iter().rev().zip(layout.inputs.iter().rev()) {
            self.add(event, Job::Gemm(projection), direction);
        }
        self.attention(layer, number, direction);
        if let Some(&first) = inputs.first() {
            self.around_heads(first..attention.start, direction);
            if number == 0 || direction == Direction::Recompute {
                let mut earlier =
                    (layers.before(layer).start..first).rev().take_while(|&at| !kernels.classes[at].is_matrix());
                if let Some(norm) = earlier.find(|&at| kernels.classes[at] == KernelClass::Norm) {
                    self.add(norm, Job::Norm { adds: false }, direction);
                }
            }
        }

        let (gap, block) = (layers.after(layer), layout.block(has_experts));
        let mut gemms = kernels.of_class(gap.clone(), KernelClass::Gemm);
        gemms.truncate(layout.outputs.len() + block.len() - left_out);
        let (outputs, dense) = gemms.split_at(layout.outputs.len().min(gemms.len()));
        let mut experts = kernels.of_class(gap.clone(), KernelClass::Experts);
        experts.truncate(if has_experts { layout.experts.len() } else { 0 });
        let ordered = by_stream(kernels, dense, attention.start);
        for (&event, &projection) in outputs.iter().zip(&layout.outputs).chain(ordered.iter().zip(block)) {
            self.add(event, Job::Gemm(projection), direction);
        }
        for (&event, &job) in experts.iter().zip(layout.experts) {
            self.add(event, job, direction);
        }

        let matrices = || dense.iter().chain(&experts).copied();
        let (Some(&output), Some(first), Some(last)) = (outputs.last(), matrices().min(), matrices().max()) else {
            return;
        };
        self.residual(output..first, direction);
        if !has_experts && let [activation] = kernels.of_class(first..last, KernelClass::Activation)[..] {
            self.add(activation, Job::Activation, direction);
        }
        let is_whole = dense.len() == block.len() && direction == Direction::Forward;
        let mut end = (last + 1..gap.end).find(|&at| kernels.classes[at].is_matrix()).unwrap_or(gap.end);
        if number + 1 == model.layers {
            // What follows the last norm belongs to the next pass, and that norm may cover only some of the tokens.
            let rows = |norm: usize| kernels.geometry(norm).blocks;
            let is_usual = |norm: usize| {
                (output..first).any(|other| kernels.classes[other] == KernelClass::Norm && rows(other) == rows(norm))
            };
            let norm = (last..end).find(|&at| matches!(kernels.classes[at], KernelClass::Norm | KernelClass::Mean));
            end = norm.map_or(last, |norm| norm + usize::from(is_usual(norm)));
        }
        if is_whole {
            self.residual(last..end, direction);
        }
        if let (Some(&down), true) = (experts.last(), is_whole)
            && let [combine] = kernels.of_class(down..end, KernelClass::Combine)[..]
        {
            self.add(combine, Job::Combine, direction);
        }
    }

    fn backward_layer(&mut self, layer: usize, number: usize) {
        let Self { kernels, layers, model, layout, .. } = *self;
        self.attention(layer, number, Direction::InputGradient);
        let has_experts = model.has_experts_in(number);
        let gemm = |projection: &Projection| Job::Gemm(*projection);
        let earlier = |class| kernels.of_class(layers.before(layer), class).into_iter().rev().collect();
        let walks: [(Vec<usize>, Vec<Job>); 3] = [
            (kernels.of_class(layers.after(layer), KernelClass::Gemm), layout.inputs.iter().rev().map(gemm).collect()),
            (earlier(KernelClass::Gemm), layout.outputs.iter().chain(layout.block(has_experts)).map(gemm).collect()),
            (earlier(KernelClass::Experts), layout.experts.iter().copied().filter(|_| has_experts).collect()),
        ];
        for (events, jobs) in walks {
            for (&pair, job) in events.as_chunks().0.iter().zip(jobs) {
                self.found.extend(gradients(kernels, pair, job));
            }
        }
    }

    fn attention(&mut self, layer: usize, number: usize, direction: Direction) {
        let Self { kernels, layers, model, .. } = *self;
        let (run, window) = (layers.list[layer].attention.clone(), model.windows[number]);
        if !layers.list[layer].is_fused {
            return self.add(run.start, Job::Softmax, direction);
        }
        let mut main: Vec<usize> =
            run.filter(|&at| matches!(kernels.classes[at], KernelClass::Attention { .. })).collect();
        if direction.is_backward() {
            // The gradients of the queries and of the keys may have a kernel each.
            main = main.into_iter().max_by_key(|&at| kernels.events[at].duration()).into_iter().collect();
        }
        let decodes = |at| inferred::is_decode_attention(kernels.name(at));
        match main[..] {
            [only] => self.add(only, Job::Attention { window, requests: None }, direction),
            [first, second] if decodes(first) != decodes(second) => {
                for event in [first, second] {
                    let requests = Some(if decodes(event) { Requests::Decode } else { Requests::Prefill });
                    self.add(event, Job::Attention { window, requests }, direction);
                }
            }
            _ => {}
        }
    }

    /// The kernels between the first projection and the attention.
    fn around_heads(&mut self, gap: Range<usize>, direction: Direction) {
        if self.model.latent.is_some() {
            return;
        }
        let kernels = self.kernels;
        if let [query, key] = kernels.of_class(gap.clone(), KernelClass::Norm)[..] {
            self.add(query, Job::HeadNorm(Heads::Query), direction);
            self.add(key, Job::HeadNorm(Heads::Key), direction);
        }
        for (class, job) in [(KernelClass::Rotary, Job::Rotary), (KernelClass::CacheWrite, Job::CacheWrite)] {
            if let [only] = kernels.of_class(gap.clone(), class)[..] {
                self.add(only, job, direction);
            }
        }
    }

    /// The residual add and the norms between two blocks. If no kernel only adds, the last norm does it.
    fn residual(&mut self, gap: Range<usize>, direction: Direction) {
        let (adds, norms) =
            (self.kernels.of_class(gap.clone(), KernelClass::Add), self.kernels.of_class(gap, KernelClass::Norm));
        if let [add] = adds[..] {
            self.add(add, Job::ResidualAdd, direction);
        }
        // Gemma has a norm on each side of the add. Two kernels may also be the halves of one norm.
        let is_whole = |&at: &usize| inferred::is_whole_norm(self.kernels.name(at));
        if norms.len() <= 2 && norms.iter().all(is_whole) {
            for &norm in &norms {
                self.add(norm, Job::Norm { adds: adds.is_empty() && Some(&norm) == norms.last() }, direction);
            }
        }
    }
}

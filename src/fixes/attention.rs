//! Finds attention that runs as a GEMM, a softmax and a GEMM, from the order of the kernels.

use rustc_hash::FxHashSet;

use super::step::{SteadyStep, StepEvent};
use crate::cost::{KernelType, Role};

/// Scaling, masking, casts, dropout and the copies of the values all come between the two GEMMs.
const MAX_KERNELS_BETWEEN: usize = 24;
/// One softmax between two GEMMs in a step may be a classifier's. Attention has one in every layer.
const MIN_PER_STEP: f64 = 2.0;
/// The two GEMMs of attention have the same FLOPs. A router's is far smaller than the MoE GEMM after it.
const MAX_GEMM_RATIO: f64 = 10.0;

/// One attention, or its backward pass.
pub struct Instance<'a> {
    pub gemms: Vec<StepEvent<'a>>,
    /// The kernels that work on the score matrix.
    pub between: Vec<StepEvent<'a>>,
    pub softmax: StepEvent<'a>,
}

#[derive(Default)]
pub struct UnfusedAttention<'a> {
    pub instances: Vec<Instance<'a>>,
    members: FxHashSet<usize>,
}

impl<'a> UnfusedAttention<'a> {
    pub fn find(step: &SteadyStep<'a>) -> Self {
        let mut instances = Vec::new();
        for kernels in step.kernels_by_stream() {
            let gemms: Vec<usize> = (0..kernels.len()).filter(|&at| kernels[at].kind() == KernelType::Gemm).collect();
            for (position, pair) in gemms.windows(2).enumerate() {
                let between = &kernels[pair[0] + 1..pair[1]];
                let Some(softmax) = softmax_among(between) else { continue };
                // The backward pass has two GEMMs on each side: for the values and scores, then the queries and keys.
                let outer = usize::from(softmax.traits.is_backward);
                let own = &gemms[position.saturating_sub(outer)..(position + 2 + outer).min(gemms.len())];
                let [first, second] = [pair[0], pair[1]].map(|at| kernels[at]);
                let is_alike = first.time().max(second.time()) <= MAX_GEMM_RATIO * first.time().min(second.time());
                if is_alike && first.step() == second.step() {
                    let gemms = own.iter().map(|&at| kernels[at]).collect();
                    instances.push(Instance { gemms, between: between.to_vec(), softmax });
                }
            }
        }
        let has_shapes = instances
            .iter()
            .any(|instance| instance.softmax.row().is_some_and(|row| row.has_shapes() && row.cost.is_some()));
        if !has_shapes && (instances.len() as f64) < MIN_PER_STEP * step.count {
            return Self::default();
        }
        let members = instances.iter().flat_map(Instance::kernels).map(|kernel| kernel.index).collect();
        Self { instances, members }
    }

    pub fn holds(&self, kernel: &StepEvent) -> bool {
        self.members.contains(&kernel.index)
    }
}

impl<'a> Instance<'a> {
    pub fn kernels(&self) -> impl Iterator<Item = &StepEvent<'a>> {
        self.gemms.iter().chain(&self.between)
    }
}

/// The softmax of attention scores, if that is what the kernels between two GEMMs compute.
fn softmax_among<'a>(between: &[StepEvent<'a>]) -> Option<StepEvent<'a>> {
    use KernelType::{Activation, Elementwise, Reduce, Softmax, Unknown};
    let works_on_scores = |kernel: &StepEvent| {
        matches!(kernel.kind(), Elementwise | Activation | Reduce | Softmax | Unknown)
            && !matches!(kernel.traits.role, Some(Role::Selection | Role::LogSoftmax))
    };
    if between.len() > MAX_KERNELS_BETWEEN || !between.iter().all(works_on_scores) {
        return None;
    }
    // A softmax written by hand is a maximum, an exponential and a sum.
    let reductions = between.iter().filter(|kernel| kernel.kind() == Reduce).count();
    let is_softmax = |kernel: &&StepEvent| {
        kernel.kind() == Softmax || (kernel.traits.role == Some(Role::Exponential) && reductions >= 2)
    };
    // Scores have a dimension for the heads or the batch. A router's or a classifier's logits have none.
    let has_heads = |kernel: &StepEvent| {
        let input = kernel.row().filter(|row| row.has_shapes()).and_then(|row| row.cost.as_ref()?.inputs.first());
        input.is_none_or(|input| input.dims.len() >= 3)
    };
    between.iter().find(is_softmax).copied().filter(has_heads)
}

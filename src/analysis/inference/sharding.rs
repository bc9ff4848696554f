//! How many GPUs share a layer, from the collectives inside it.

use std::ops::Range;

use super::jobs::Assignment;
use super::layout::Stack;
use crate::cost::CollectiveKind::{self, AllGather, AllReduce, AllToAll, ReduceScatter, Unknown};
use crate::cost::inferred::{self, Job, KernelClass, Projection, Sharding};
use crate::model::Workload;

const TENSOR_DEGREES: [u64; 6] = [2, 4, 8, 16, 3, 6];

/// The ways in which a pass may be sharded.
pub struct Shardings {
    /// The one that the user or the trace names, if either does.
    pub named: Option<Sharding>,
    pub others: Vec<Sharding>,
    /// The ranks of the job, which no degree can exceed.
    pub world: Option<u64>,
}

pub fn candidates(stack: &Stack, jobs: &[Assignment], workload: &Workload) -> Shardings {
    let kernels = stack.kernels;
    let collective = |range: Range<usize>, test: &dyn Fn(CollectiveKind) -> bool| {
        let mut found = range.filter(|&at| kernels.classes[at] == KernelClass::Collective);
        found.find(|&at| test(kernels.collective_kind(at)))
    };
    let (mut reductions, mut exchanges, mut other_traffic) = (Vec::new(), 0, 0);
    let outputs = jobs.iter().filter(|assignment| assignment.job == Job::Gemm(Projection::Output));
    for (layer, output) in stack.inner_layers().zip(outputs) {
        let end = stack.layers.after(layer).end;
        let block = (output.event + 1..end).find(|&at| kernels.classes[at].is_matrix()).unwrap_or(end);
        // Tensor parallelism sums after the attention and after the MLP. A sharded optimizer only gathers here.
        if collective(block..end, &|kind| kind != AllGather).is_some() {
            other_traffic += 1;
            let after_attention =
                collective(output.event..block, &|kind| [AllReduce, ReduceScatter, Unknown].contains(&kind));
            // A dense layer that runs its attention and MLP side by side sums them once.
            let after_both = collective(block..end, &|kind| kind == AllReduce && stack.model.experts.is_none());
            reductions.extend(after_attention.or(after_both));
        }
        exchanges += usize::from(collective(block..end, &|kind| kind == AllToAll).is_some());
    }
    let is_usual = |layers: usize| 4 * layers >= 3 * stack.inner_layers().len();
    let is_tensor_parallel = is_usual(reductions.len());
    let world = kernels.trace.world_size.map(u64::from).filter(|&ranks| ranks > 1);
    let exchanges_tokens =
        stack.model.experts.is_some() && (exchanges > 0 || (is_usual(other_traffic) && !is_tensor_parallel));
    let sharding = |tensor: u64| {
        let experts = if exchanges_tokens { world } else { Some(tensor) };
        Sharding { tensor, experts: workload.expert_parallel.or(experts) }
    };

    if let Some(tensor) = workload.tensor_parallel.or((!is_tensor_parallel).then_some(1)) {
        return Shardings { named: Some(sharding(tensor)), others: Vec::new(), world };
    }
    let divides = |degree: &u64| *degree > 1 && stack.model.heads.is_multiple_of(*degree);
    let named = inferred::named_group_size(kernels.name(reductions[0])).or(recorded_group_size(stack, reductions[0]));
    // An engine's copies of a model have a world each, unless they exchange tokens. In training they share one.
    let gathers =
        stack.inner_layers().any(|it| collective(stack.layers.after(it), &|kind| kind == AllGather).is_some());
    let has_one_copy = !stack.layers.has_backward && !gathers && exchanges == 0;
    let named = named.or(world.filter(|&ranks| has_one_copy && ranks <= 8)).filter(divides);
    let is_possible = |degree: &u64| divides(degree) && world.is_none_or(|ranks| ranks.is_multiple_of(*degree));
    let others = TENSOR_DEGREES.into_iter().filter(|degree| is_possible(degree) && Some(*degree) != named);
    Shardings { named: named.map(sharding), others: others.map(sharding).collect(), world }
}

fn recorded_group_size(stack: &Stack, collective: usize) -> Option<u64> {
    let (spans, start) = (&stack.kernels.gpu.collectives, stack.kernels.events[collective].start);
    let span = &spans[spans.binary_search_by_key(&start, |span| span.start).ok()?];
    (span.message.group_size > 0).then_some(span.message.group_size.into())
}

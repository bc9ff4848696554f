//! Costs the jobs of a pass, and ties each helper kernel to the one that it serves.

use rustc_hash::FxHashMap;

use super::jobs::Assignment;
use super::kernels::Kernels;
use super::works::{Entry, Works};
use crate::cost::inferred::{
    Direction, Inferred, InferredLabel, Job, KernelClass, LayerSizes, Sequences, Sharding, Source,
};
use crate::trace::TextId;

/// Everything that the work of a launch depends on.
#[derive(PartialEq, Eq, Hash)]
struct WorkKey {
    kernel: TextId,
    job: Job,
    direction: Direction,
    /// The hidden size, which tells a model's stacks apart.
    hidden: u64,
    tokens: u64,
    sharding: Sharding,
    sequences: Option<Sequences>,
}

pub struct Recorder<'a, 'w> {
    kernels: &'a Kernels<'a>,
    works: &'w mut Works,
    known: FxHashMap<WorkKey, Entry>,
}

impl<'a, 'w> Recorder<'a, 'w> {
    pub fn new(kernels: &'a Kernels<'a>, works: &'w mut Works) -> Self {
        Self { kernels, works, known: FxHashMap::default() }
    }

    pub fn add(&mut self, jobs: &[Assignment], sizes: &LayerSizes) {
        let Self { kernels, .. } = *self;
        let LayerSizes { model, tokens, sharding, .. } = *sizes;
        for &Assignment { event, job, direction } in jobs {
            let sequences = sizes.sequences.filter(|_| job.depends_on_lengths());
            let key = WorkKey {
                kernel: kernels.events[event].name,
                job,
                direction,
                hidden: model.hidden,
                tokens,
                sharding,
                sequences,
            };
            let entry = *self.known.entry(key).or_insert_with(|| {
                let label = InferredLabel { role: job.name(direction), source: Source::Model { tokens } };
                let step = if let Some(Sequences::Served(step)) = sequences { Some(step) } else { None };
                let cost = sizes.cost(job, direction, kernels.name(event));
                cost.map_or(Entry::Unknown, |cost| self.works.add(Inferred { cost, label, step }))
            });
            self.works.set(&kernels.events[event], entry);
            if entry != Entry::Unknown {
                self.add_helpers(event, job, direction);
            }
        }
    }

    fn add_helpers(&mut self, main: usize, job: Job, direction: Direction) {
        let Self { kernels, .. } = *self;
        let is_attention = matches!(job, Job::Attention { .. });
        let helps = |at: &usize| match kernels.classes[*at] {
            KernelClass::GemmHelper => matches!(job, Job::Gemm(_)) && *at > main,
            KernelClass::AttentionHelper => is_attention,
            KernelClass::Attention { .. } => is_attention && direction.is_backward(),
            _ => false,
        };
        for at in std::iter::successors(kernels.next(main), |&at| kernels.next(at)).take_while(helps) {
            self.works.set(&kernels.events[at], Entry::HelpsPrevious);
        }
        for at in std::iter::successors(kernels.previous(main), |&at| kernels.previous(at)).take_while(helps) {
            if self.works.of(&kernels.events[at]) == Entry::Unknown {
                self.works.set(&kernels.events[at], Entry::HelpsNext);
            }
        }
    }
}

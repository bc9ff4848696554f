//! Sizes the kernels whose own launch, or that of a neighbour, shows their tensors. It needs no model.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::kernels::Kernels;
use super::works::{Entry, Works};
use crate::analysis::copies::{self, Direction};
use crate::cost::inferred::{self, Dtype, Elements, FlashKernel, Inferred, InferredLabel, KernelClass, Source};
use crate::cost::{Cost, KernelType, kernel_type};
use crate::trace::{CopySizes, Geometry, GpuKind, TextId};

/// The last block may be almost empty, so fewer blocks than this leave the size open by more than a quarter.
const MIN_BLOCKS: u64 = 4;
/// A neighbour that gives rows of another length covers some other tensor.
const ROW_LENGTHS: std::ops::RangeInclusive<u64> = 32..=1 << 18;

/// Everything that the work of a launch depends on.
#[derive(PartialEq, Eq, Hash)]
struct Situation {
    launch: (TextId, Geometry),
    copied_bytes: u64,
    /// The launches before and after it, for a kernel that needs them.
    neighbours: [Option<(TextId, Geometry)>; 2],
}

struct Sizer<'a> {
    kernels: &'a Kernels<'a>,
    /// Every number of elements that some launch or the model gives.
    sizes: BTreeSet<u64>,
}

/// Fills in the events that lack shapes and that the model left unknown.
pub fn infer(kernels: &Kernels, lacks_shapes: &[bool], works: &mut Works) {
    let mut sizes = BTreeSet::new();
    for inferred in works.list() {
        sizes.extend(
            inferred
                .cost
                .output
                .iter()
                .map(|tensor| tensor.dims.iter().fold(1, |all: u64, &size| all.saturating_mul(size))),
        );
    }
    let launch = |at: usize| (kernels.events[at].name, kernels.geometry(at));
    let mut situations: FxHashMap<Situation, usize> = FxHashMap::default();
    // An event of each situation, and each event with its situation.
    let (mut samples, mut members) = (Vec::new(), Vec::new());
    for (at, event) in kernels.events.iter().enumerate() {
        if !lacks_shapes[at] || works.of(event) != Entry::Unknown || !may_be_sized(kernels, at) {
            continue;
        }
        let is_alone = event.kind == GpuKind::Memcpy || kernels.eager(at).is_some_and(|eager| !eager.casts);
        let neighbours = [kernels.previous(at), kernels.next(at)].map(|other| other.filter(|_| !is_alone).map(launch));
        let situation = Situation { launch: launch(at), copied_bytes: kernels.gpu.events.bytes[event.row], neighbours };
        let index = *situations.entry(situation).or_insert_with(|| {
            sizes.extend(kernels.elements(at).map(|elements| elements.most));
            samples.push(at);
            samples.len() - 1
        });
        members.push((at, index));
    }

    let sizer = Sizer { kernels, sizes };
    // Situations that differ only in a neighbour may give the same work, which is then one row.
    let mut known: FxHashMap<(TextId, [u64; 2]), Entry> = FxHashMap::default();
    let mut entries = Vec::new();
    for at in samples {
        entries.push(sizer.infer(at).map_or(Entry::Unknown, |inferred| {
            let figures = [inferred.cost.flops, inferred.cost.bytes.unwrap_or(0.0)].map(f64::to_bits);
            *known.entry((kernels.events[at].name, figures)).or_insert_with(|| works.add(inferred))
        }));
    }
    for (at, index) in members {
        works.set(&kernels.events[at], entries[index]);
    }
}

fn may_be_sized(kernels: &Kernels, at: usize) -> bool {
    use KernelClass::{Attention, Concatenation, Mean, Norm, Softmax};
    kernels.events[at].kind == GpuKind::Memcpy
        || matches!(kernels.classes[at], Norm | Mean | Concatenation | Softmax { .. } | Attention { .. })
        || kernels.eager(at).is_some()
}

impl Sizer<'_> {
    fn infer(&self, at: usize) -> Option<Inferred> {
        let Self { kernels, .. } = *self;
        let (role, cost) = match (kernels.eager(at), kernels.classes[at]) {
            _ if kernels.events[at].kind == GpuKind::Memcpy => return self.device_copy(at),
            (Some(eager), _) => (eager.op, eager.cost(self.count(at)?, self.source_type(at))?),
            (None, KernelClass::Norm) => ("norm", self.row_wise(at)?),
            (None, KernelClass::Softmax { .. }) => ("softmax", self.row_wise(at)?),
            (None, KernelClass::Mean) => ("mean", self.mean_of_squares(at)?),
            (None, KernelClass::Concatenation) => ("cat", self.rotated_halves(at)?),
            (None, _) => {
                let neighbours = [kernels.previous(at), kernels.next(at)].into_iter().flatten();
                let neighbours: Vec<Elements> = neighbours.filter_map(|other| kernels.elements(other)).collect();
                ("attention", FlashKernel::parse(kernels.name(at))?.cost(kernels.geometry(at).axes, &neighbours)?)
            }
        };
        Some(Inferred { cost, label: InferredLabel { role: role.to_owned(), source: Source::LaunchSize }, step: None })
    }

    fn device_copy(&self, at: usize) -> Option<Inferred> {
        let Self { kernels, .. } = *self;
        if copies::direction(kernels.name(at)) != Some(Direction::OnDevice)
            || kernels.trace.copy_sizes != CopySizes::Exact
        {
            return None;
        }
        let cost = inferred::device_copy(kernels.gpu.events.bytes[kernels.events[at].row])?;
        Some(Inferred { cost, label: InferredLabel { role: "copy".to_owned(), source: Source::CopySize }, step: None })
    }

    /// The elements of an elementwise kernel. Kernels round one tensor up to blocks of different sizes, and all take the
    /// tightest of those figures, so that fusion can follow the tensor.
    fn count(&self, at: usize) -> Option<u64> {
        let Elements { above, most } = self.kernels.elements(at)?;
        let tightest = self.sizes.range(above + 1..=most).next().copied().unwrap_or(most);
        (self.kernels.geometry(at).blocks >= MIN_BLOCKS).then_some(tightest)
    }

    /// The type that a cast reads: the one that the kernel before it wrote, if that has the same size and another type.
    fn source_type(&self, at: usize) -> Option<Dtype> {
        let Self { kernels, .. } = *self;
        // A reduction that widens its input is one op, of which the cast is only a part.
        if kernels.next(at).is_some_and(|after| kernel_type(kernels.name(after)) == KernelType::Reduce) {
            return None;
        }
        let before = kernels.previous(at)?;
        let written = kernels.eager(before).filter(|eager| !eager.casts || eager.op == "copy")?.operands.output;
        let is_same_tensor = kernels.elements(before)?.overlaps(kernels.elements(at)?);
        (is_same_tensor && written != kernels.eager(at)?.operands.output).then_some(written)
    }

    /// A norm or softmax gives its rows, and the kernel before it their length.
    fn row_wise(&self, at: usize) -> Option<Cost> {
        let Self { kernels, .. } = *self;
        let (name, rows, before) = (kernels.name(at), kernels.geometry(at).blocks, kernels.previous(at)?);
        let elements = kernels.elements(before)?;
        let length = (elements.above / rows.max(1) + 1).next_multiple_of(8);
        let length = if elements.contains(rows * length) { length } else { elements.most / rows.max(1) };
        let dtype = inferred::activation_type(name)
            .filter(|&dtype| Some(dtype) == kernels.eager(before).map(|it| it.operands.output))?;
        // One that also adds the residual moves twice as much, and only the model shows which do.
        let is_sized = inferred::works_row_by_row(name) && !name.contains("add") && !name.contains("Add");
        let fits = ROW_LENGTHS.contains(&length) && elements.contains(rows * length) && self.count(before).is_some();
        inferred::row_wise(name, rows, length, dtype).filter(|_| is_sized && fits)
    }

    /// The mean in an RMS norm reads the squares before it, and the next kernel works on its results.
    fn mean_of_squares(&self, at: usize) -> Option<Cost> {
        let Self { kernels, .. } = *self;
        let (before, after) = (kernels.previous(at)?, kernels.next(at)?);
        let squares = kernels.eager(before).filter(|eager| eager.op == "pow")?;
        let (elements, results) =
            (self.count(before)?, self.count(after).or(kernels.elements(after).map(|it| it.most))?);
        inferred::mean(elements, results, squares.operands.output).filter(|_| results < elements)
    }

    /// Rotary embedding negates half of a tensor, joins it to the other half, and multiplies the whole.
    fn rotated_halves(&self, at: usize) -> Option<Cost> {
        let Self { kernels, .. } = *self;
        let (before, after) = (kernels.previous(at)?, kernels.next(at)?);
        let negation = kernels.eager(before).filter(|eager| eager.op == "neg")?;
        let half = kernels.elements(before)?;
        let is_whole = Elements { above: 2 * half.above, most: 2 * half.most }.overlaps(kernels.elements(after)?);
        inferred::concatenation(self.count(after)?, negation.operands.output).filter(|_| is_whole)
    }
}

//! A GPU's events in time order, with what their names and launch sizes say.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Event;
use crate::cost::inferred::{EagerKernel, Elements, KernelClass, Release};
use crate::cost::{CollectiveKind, Lane};
use crate::trace::{Geometry, Gpu, GpuKind, TextId, TextMemo, Trace};

/// Two launches of fewer blocks than this can cover the same elements by chance.
const MIN_VOTING_BLOCKS: u64 = 8;
const MIN_VOTES: u64 = 2;

/// Every index in this module is one into `events`.
pub struct Kernels<'a> {
    pub trace: &'a Trace,
    pub gpu: &'a Gpu,
    pub events: &'a [Event],
    pub classes: Vec<KernelClass>,
    eager: FxHashMap<TextId, EagerKernel>,
    collectives: FxHashMap<TextId, CollectiveKind>,
    /// The releases of PyTorch that can have run these kernels.
    releases: Vec<Release>,
}

impl<'a> Kernels<'a> {
    pub fn new(trace: &'a Trace, gpu: &'a Gpu, events: &'a [Event]) -> Self {
        let mut kernels = Self::by_name(trace, gpu, events);
        kernels.narrow_releases();
        kernels
    }

    /// Reads only the names, which is enough for everything but [`Self::elements`].
    pub fn by_name(trace: &'a Trace, gpu: &'a Gpu, events: &'a [Event]) -> Self {
        let (mut eager, mut releases) = (FxHashMap::default(), Release::ALL.to_vec());
        let mut collectives = FxHashMap::default();
        let mut memo = TextMemo::new(&trace.strings);
        let mut classes = Vec::with_capacity(events.len());
        for event in events {
            classes.push(memo.get(event.name, || {
                let name = &trace.strings[event.name];
                eager.extend(EagerKernel::parse(name).map(|kernel| (event.name, kernel)));
                releases.retain(|release| release.can_have(name));
                match event.lane {
                    Lane::Communication => {
                        collectives.insert(event.name, CollectiveKind::of_kernel(name));
                        KernelClass::Collective
                    }
                    Lane::Compute if event.kind == GpuKind::Kernel => KernelClass::of(name),
                    _ => KernelClass::Other,
                }
            }));
        }
        Self { trace, gpu, events, classes, eager, collectives, releases }
    }

    pub fn name(&self, at: usize) -> &'a str {
        &self.trace.strings[self.events[at].name]
    }

    pub fn geometry(&self, at: usize) -> Geometry {
        self.events[at].geometry_with_axes(self.trace, self.gpu)
    }

    pub fn eager(&self, at: usize) -> Option<&EagerKernel> {
        self.eager.get(&self.events[at].name)
    }

    pub fn collective_kind(&self, at: usize) -> CollectiveKind {
        self.collectives.get(&self.events[at].name).copied().unwrap_or(CollectiveKind::Unknown)
    }

    /// The elements that an elementwise kernel covers, if its launch size shows them.
    pub fn elements(&self, at: usize) -> Option<Elements> {
        self.eager(at)?.elements(self.geometry(at), &self.releases)
    }

    pub fn of_class(&self, range: Range<usize>, class: KernelClass) -> Vec<usize> {
        range.filter(|&at| self.classes[at] == class).collect()
    }

    /// The event just before another, if it is on the same stream.
    pub fn previous(&self, at: usize) -> Option<usize> {
        at.checked_sub(1).filter(|&before| self.events[before].stream == self.events[at].stream)
    }

    pub fn next(&self, at: usize) -> Option<usize> {
        (self.events.get(at + 1)?.stream == self.events[at].stream).then_some(at + 1)
    }

    /// Rules out releases by the kernels' names, and then by which of them makes neighbours cover the same tensor.
    fn narrow_releases(&mut self) {
        let mut releases = std::mem::take(&mut self.releases);
        if self.trace.device_record(self.gpu).and_then(|record| record.compute).is_some_and(|it| it != (9, 4)) {
            releases.retain(|&release| release != Release::Gfx942);
        }
        let mut seen = FxHashSet::default();
        for (at, event) in self.events.iter().enumerate() {
            if let Some(kernel) = self.eager(at)
                && let threads @ 1.. = self.geometry(at).threads
                && seen.insert(event.name)
            {
                releases.retain(|release| release.can_launch(kernel, threads));
            }
        }
        if releases.len() > 1 && !seen.is_empty() {
            let votes: Vec<u64> = releases.iter().map(|&release| self.votes_for(release)).collect();
            let most = votes.iter().copied().max().unwrap_or(0);
            let mut votes = votes.into_iter();
            releases.retain(|_| votes.next().is_some_and(|votes| most < MIN_VOTES || 2 * votes > most));
        }
        self.releases = releases;
    }

    /// How often a vectorised kernel covers the same elements as a neighbour whose name gives its own.
    fn votes_for(&self, release: Release) -> u64 {
        let agree = |first: usize| {
            let second = self.next(first)?;
            let (a, b) = (self.eager(first)?, self.eager(second)?);
            let elements = |kernel: &EagerKernel, at| {
                kernel.elements(Some(self.geometry(at)).filter(|it| it.blocks >= MIN_VOTING_BLOCKS)?, &[release])
            };
            Some(a.is_vectorised() != b.is_vectorised() && elements(a, first)?.overlaps(elements(b, second)?))
        };
        (0..self.events.len()).filter(|&first| agree(first) == Some(true)).count() as u64
    }
}

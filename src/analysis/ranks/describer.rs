//! Finds what a communication kernel sends.

use rustc_hash::FxHashMap;

use super::collective::{CollectiveCall, CollectiveKind};
use crate::analysis::Event;
use crate::trace::{CollectiveArgs, CollectiveSpan, Gpu, Nanos, TextMemo, Trace};

/// Bounds the search among collectives that start in the same instant.
const MAX_STREAMS: usize = 64;

/// Finds the arguments of a communication kernel. It tries the kernel's own record, then the op around its launch, then
/// the annotation there, and last the kernel's name.
pub struct Describer<'a> {
    trace: &'a Trace,
    gpu: &'a Gpu,
    kernel_kinds: TextMemo<CollectiveKind>,
    /// The `nccl:` annotations of each thread, in order of their starts.
    annotations: FxHashMap<usize, Vec<NcclAnnotation>>,
}

struct NcclAnnotation {
    start: Nanos,
    end: Nanos,
    kind: CollectiveKind,
}

impl<'a> Describer<'a> {
    pub fn new(trace: &'a Trace, gpu: &'a Gpu) -> Self {
        Self { trace, gpu, kernel_kinds: TextMemo::new(&trace.strings), annotations: FxHashMap::default() }
    }

    pub fn describe(&mut self, event: &Event) -> CollectiveCall {
        let strings = &self.trace.strings;
        let mut call = match self.message(event) {
            Some(message) => CollectiveCall::recorded(strings, message),
            None => CollectiveCall::unrecorded(CollectiveKind::Unknown),
        };
        if call.kind == CollectiveKind::Unknown {
            let by_name = self.kernel_kinds.get(event.name, || CollectiveKind::of_kernel(&strings[event.name]));
            call.kind = self.annotated_kind(event).unwrap_or(by_name);
        }
        call
    }

    /// The arguments recorded on the kernel itself, or else on the op that launched it.
    fn message(&self, event: &Event) -> Option<CollectiveArgs> {
        let start = self.gpu.events.start[event.row];
        let own = &self.gpu.collectives[self.gpu.collectives.partition_point(|span| span.start < start)..];
        let mut together = own.iter().take_while(|span| span.start == start).take(MAX_STREAMS);
        let around_launch = || {
            let launch = event.launch()?;
            let (ops, time) = (&self.trace.threads[launch.thread].collectives, launch.start(self.trace));
            ops[..ops.partition_point(|span| span.start <= time)].last().filter(|span| time <= span.end)
        };
        let is_own = |span: &&CollectiveSpan| span.end == self.gpu.events.end[event.row];
        together.find(is_own).or_else(around_launch).map(|span| span.message)
    }

    fn annotated_kind(&mut self, event: &Event) -> Option<CollectiveKind> {
        let (trace, launch) = (self.trace, event.launch()?);
        let spans = self.annotations.entry(launch.thread).or_insert_with(|| {
            let all = trace.threads[launch.thread].annotations.iter();
            all.filter_map(|span| {
                let kind = CollectiveKind::named(trace.strings[span.name].strip_prefix("nccl:")?);
                Some(NcclAnnotation { start: span.start, end: span.end, kind })
            })
            .collect()
        });
        let time = launch.start(trace);
        let &NcclAnnotation { end, kind, .. } = spans[..spans.partition_point(|span| span.start <= time)].last()?;
        (time <= end && kind != CollectiveKind::Unknown).then_some(kind)
    }
}

//! Whether a GPU event belongs to the forward pass, the backward pass or the optimizer.

use std::collections::BTreeMap;

use super::intervals::Union;
use super::origin::Origins;
use super::{Analysis, Event};
use crate::cost::{KernelTraits, Role};
use crate::trace::{Gpu, Interval, TextMemo, Trace};

/// A thread with fewer backward kernels than this share of its launches does not run the backward pass.
const MIN_BACKWARD_SHARE: f64 = 0.05;
/// The events that are looked at to tell the threads apart.
const SAMPLED_EVENTS: usize = 50_000;
const OPTIMIZER_STEP: &str = "Optimizer.step#";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Also everything in a program that does not train.
    Forward,
    Backward,
    Optimizer,
}

/// The host times and threads that mark each pass.
#[derive(Default)]
pub struct Passes {
    optimizer_ranges: Union,
    backward_ranges: Union,
    /// Autograd's threads, for a trace that has no ops.
    backward_threads: Vec<usize>,
    /// The optimizer's class, such as `AdamW`. Of several, it is the one that takes the most host time.
    pub optimizer: Option<String>,
    /// Whether anything shows a backward pass or an optimizer.
    pub trains: bool,
}

impl Passes {
    pub fn find(trace: &Trace, gpu: &Gpu, events: &[Event], origins: &Origins) -> Self {
        let mut marks = TextMemo::new(&trace.strings);
        let (mut optimizer_ranges, mut backward_ranges) = (Vec::new(), Vec::new());
        let mut optimizers: BTreeMap<&str, i64> = BTreeMap::new();
        for span in trace.threads_of(gpu).flat_map(|(_, thread)| thread.annotations.iter()) {
            let name = &trace.strings[span.name];
            match marks.get(span.name, || marked_pass(name)) {
                Pass::Forward => {}
                Pass::Backward => backward_ranges.push(Interval::new(span.start, span.end)),
                Pass::Optimizer => {
                    optimizer_ranges.push(Interval::new(span.start, span.end));
                    if let Some(class) = name.strip_prefix(OPTIMIZER_STEP).and_then(|rest| rest.strip_suffix(".step")) {
                        *optimizers.entry(class).or_default() += span.end - span.start;
                    }
                }
            }
        }
        optimizer_ranges.sort_unstable();
        backward_ranges.sort_unstable();
        let by_kernels = KernelSigns::of(trace, events);
        let has_ops = origins.has_backward_pass();
        Self {
            trains: has_ops || by_kernels.trains || !optimizer_ranges.is_empty() || !backward_ranges.is_empty(),
            optimizer: optimizers.into_iter().max_by_key(|&(_, time)| time).map(|(class, _)| class.to_owned()),
            optimizer_ranges: optimizer_ranges.into_iter().collect(),
            backward_ranges: backward_ranges.into_iter().collect(),
            backward_threads: if has_ops { Vec::new() } else { by_kernels.backward_threads },
        }
    }
}

impl Analysis {
    pub fn pass_of(&self, trace: &Trace, event: &Event) -> Pass {
        let Some(launch) = event.launch().filter(|_| self.passes.trains) else { return Pass::Forward };
        let (passes, time) = (&self.passes, launch.start(trace));
        // An optimizer that takes a closure runs the backward pass inside its own range.
        if event.node().is_some_and(|node| self.origins.is_backward(node))
            || passes.backward_threads.contains(&launch.thread)
        {
            Pass::Backward
        } else if passes.optimizer_ranges.containing(time).is_some() {
            Pass::Optimizer
        } else if passes.backward_ranges.containing(time).is_some() {
            Pass::Backward
        } else {
            Pass::Forward
        }
    }
}

/// The pass that a range's name marks. One that names two passes, or none, marks nothing.
fn marked_pass(range: &str) -> Pass {
    if range.starts_with(OPTIMIZER_STEP) {
        return Pass::Optimizer;
    }
    let name = range.to_lowercase();
    let words: Vec<&str> = name.split(|letter: char| !letter.is_ascii_alphabetic()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_other = has(&["forward", "fwd", "zero", "pre", "post"]);
    match (is_other, has(&["backward", "bwd"]), has(&["optimizer", "optimiser", "optim"])) {
        (false, true, false) => Pass::Backward,
        (false, false, true) => Pass::Optimizer,
        _ => Pass::Forward,
    }
}

/// What the kernels' names alone show.
struct KernelSigns {
    trains: bool,
    backward_threads: Vec<usize>,
}

#[derive(Default)]
struct Launches {
    all: usize,
    backward: usize,
}

impl KernelSigns {
    fn of(trace: &Trace, events: &[Event]) -> Self {
        let mut traits = TextMemo::new(&trace.strings);
        let mut by_thread: BTreeMap<usize, Launches> = BTreeMap::new();
        let mut trains = false;
        for event in events.iter().take(SAMPLED_EVENTS) {
            let KernelTraits { is_backward, role, .. } =
                traits.get(event.name, || KernelTraits::of(&trace.strings[event.name]));
            // A transposed convolution runs a `dgrad` kernel in the forward pass.
            let is_backward = is_backward && !trace.strings[event.name].contains("dgrad");
            trains |= is_backward || role == Some(Role::FusedOptimizer);
            if let Some(launch) = event.launch() {
                let launches = by_thread.entry(launch.thread).or_default();
                launches.all += 1;
                launches.backward += usize::from(is_backward);
            }
        }
        let has_forward_thread = by_thread.values().any(|launches| launches.backward == 0);
        by_thread.retain(|_, launches| {
            has_forward_thread && launches.backward as f64 >= MIN_BACKWARD_SHARE * launches.all as f64
        });
        Self { trains, backward_threads: by_thread.into_keys().collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::Pass::*;
    use super::*;
    use crate::testing::Script;

    fn passes(script: &Script) -> Vec<Pass> {
        let trace = script.trace();
        let analysis = Analysis::of(&trace, 0, None);
        analysis.events.iter().map(|event| analysis.pass_of(&trace, event)).collect()
    }

    #[test]
    fn ranges_mark_passes_unless_they_name_two() {
        let mut script = Script::h100();
        for range in ["forward_backward", "## backward_pass ##", "optimizer.zero_grad", "Optimizer.step#SGD.step"] {
            script.annotation(range, |script| script.launch("kernel", 10.0));
        }
        assert_eq!(passes(&script), [Forward, Backward, Forward, Optimizer]);
    }

    #[test]
    fn autograd_s_thread_is_known_by_its_kernels() {
        let mut script = Script::h100();
        script.launch("gemm", 10.0);
        script.on_thread(2, |script| {
            script.launch("gemm", 10.0);
            script.launch("layer_norm_backward_kernel", 10.0);
        });
        assert_eq!(passes(&script), [Forward, Backward, Backward]);
    }
}

//! The collectives of a steady step: their sizes, their bandwidth, and how much of them could be hidden.

use std::collections::BTreeMap;

use super::inputs::Inputs;
use super::step::{SteadyStep, StepEvent};
use crate::analysis::intervals::Union;
use crate::analysis::passes::Pass;
use crate::analysis::ranks::{CollectiveCall, CollectiveKind, Describer};
use crate::analysis::replay::{Edit, Estimate};
use crate::analysis::steps::median;
use crate::cost::Lane;
use crate::findings::Context;
use crate::report::StepCollective;
use crate::trace::Nanos;

/// The share of a collective's time that the kernels beside it do not lose, since both need SMs and bandwidth.
const OVERLAP_YIELD: Estimate = Estimate::new(0.3, 0.7, 0.95);

pub struct Collective<'a> {
    pub kernel: StepEvent<'a>,
    pub call: CollectiveCall,
    /// The part of its time in which nothing computes.
    pub exposed: f64,
    pub timing: Timing,
}

/// When a collective is launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// Before the backward pass, or in a step that has none.
    Forward,
    DuringBackward,
    AfterBackward,
}

impl Collective<'_> {
    pub fn reduces_gradients(&self) -> bool {
        self.timing != Timing::Forward
            && matches!(self.call.kind, CollectiveKind::AllReduce | CollectiveKind::ReduceScatter)
    }
}

pub fn of<'a>(context: &'a Context<'a>, step: &SteadyStep<'a>) -> Vec<Collective<'a>> {
    if step.times.communication == 0.0 {
        return Vec::new();
    }
    let launched =
        |each: &StepEvent| each.event.launch().map_or(each.event.start, |launch| launch.start(context.trace));
    let mut backward: BTreeMap<usize, (Nanos, Nanos)> = BTreeMap::new();
    // Autograd also adds up and copies the finished gradients, so the pass ends with its last GEMM or convolution.
    for kernel in step.kernels().filter(|kernel| kernel.kind().is_matrix() && kernel.pass() == Pass::Backward) {
        let time = launched(&kernel);
        let (first, last) = backward.entry(kernel.step()).or_insert((time, time));
        (*first, *last) = ((*first).min(time), (*last).max(time));
    }
    let computing: Union = step.kernels().map(|kernel| kernel.event.interval()).collect();
    let mut describer = Describer::new(context.trace, context.gpu);
    let describe = |kernel: StepEvent<'a>| Collective {
        call: describer.describe(kernel.event),
        exposed: (kernel.time() - computing.length_within(kernel.event.interval()) as f64).max(0.0),
        timing: match backward.get(&kernel.step()) {
            Some(&(_, last)) if launched(&kernel) > last => Timing::AfterBackward,
            Some(&(first, _)) if launched(&kernel) >= first => Timing::DuringBackward,
            _ => Timing::Forward,
        },
        kernel,
    };
    step.events().filter(|each| each.event.lane == Lane::Communication).map(describe).collect()
}

/// The collectives of one kind and size.
pub struct Group<'c, 'a> {
    pub call: &'c CollectiveCall,
    pub members: Vec<&'c Collective<'a>>,
}

impl Group<'_, '_> {
    pub fn time(&self) -> f64 {
        self.members.iter().map(|member| member.kernel.time()).sum()
    }

    pub fn median_time(&self) -> f64 {
        median(self.members.iter().map(|member| member.kernel.time() as Nanos)).unwrap_or(0) as f64
    }

    /// The bytes that one call sends over this rank's links.
    pub fn bus_bytes(&self) -> Option<f64> {
        Some(self.call.bytes? as f64 * self.call.kind.bus_factor(self.call.group_size?)?)
    }

    /// The bandwidth of the median call for this many bytes. A byte a nanosecond is a gigabyte a second.
    pub fn rate(&self, bytes: Option<f64>) -> Option<f64> {
        bytes.filter(|_| self.median_time() > 0.0).map(|bytes| bytes / self.median_time())
    }
}

/// Groups the collectives by kind and size, longest total time first.
pub fn groups<'c, 'a>(collectives: &'c [Collective<'a>]) -> Vec<Group<'c, 'a>> {
    let mut by_call = BTreeMap::new();
    for collective in collectives {
        let call = &collective.call;
        let group = by_call.entry((call.kind, call.bytes, call.group_size));
        group.or_insert_with(|| Group { call, members: Vec::new() }).members.push(collective);
    }
    let mut groups: Vec<Group> = by_call.into_values().collect();
    groups.sort_by(|a, b| b.time().total_cmp(&a.time()));
    groups
}

/// The report's table of this rank's collectives.
pub fn table(inputs: &Inputs) -> Vec<StepCollective> {
    let millis_per_step = |nanos: f64| nanos / inputs.step.count / 1e6;
    let row = |group: &Group| StepCollective {
        kind: group.call.kind.name().to_owned(),
        bytes: group.call.bytes,
        group_size: group.call.group_size,
        count_per_step: group.members.len() as f64 / inputs.step.count,
        time_ms: millis_per_step(group.time()),
        exposed_ms: millis_per_step(group.members.iter().map(|member| member.exposed).sum()),
        algorithm_gb_s: group.rate(group.call.bytes.map(|bytes| bytes as f64)),
        bus_gb_s: group.rate(group.bus_bytes()),
    };
    groups(&inputs.collectives).iter().map(row).collect()
}

/// The edits that start gradient collectives during the backward pass instead of after it.
///
/// The optimizer still waits for them, so they stay in place and only shrink by what the backward pass can hide. The
/// last gradients are ready only when it ends, so the longest collective of each step is never hidden.
pub fn hidden_under_backward(inputs: &Inputs, late: &[&Collective]) -> Vec<Edit> {
    let step = &inputs.step;
    let time = step.time_of(late.iter().map(|each| &each.kernel));
    let exposed = late.iter().map(|each| each.exposed).sum::<f64>() / step.count;
    let mut longest: BTreeMap<usize, f64> = BTreeMap::new();
    for each in late {
        let of_step = longest.entry(each.kernel.step()).or_default();
        *of_step = of_step.max(each.kernel.time());
    }
    let tail = longest.values().sum::<f64>() / step.count;
    let early = inputs.collectives.iter().filter(|each| each.timing == Timing::DuringBackward);
    let room =
        step.kernel_time(|kernel| kernel.pass() == Pass::Backward) - step.time_of(early.map(|each| &each.kernel));
    let hidden = (time - tail).min(exposed).min(room).max(0.0);
    let factor = OVERLAP_YIELD.map(|share| 1.0 - share * hidden / time.max(1.0));
    late.iter().map(|each| each.kernel.scaled(factor)).collect()
}

/// A sentence on this rank's time in collectives being waiting for a straggler, if the other ranks show that.
pub fn blamed_on_straggler(inputs: &Inputs) -> Option<String> {
    let (rank, own) = (inputs.context.ranks?.holding_up()?, inputs.context.own_rank?);
    (own.wait_ms > own.transfer_ms)
        .then(|| format!("The other ranks show that this time is mostly waiting for rank {rank}, so fix that first."))
}

//! Find why large collectives reach far less than the link should give them.

use super::prelude::*;
use crate::fixes::collectives::{Group, blamed_on_straggler, groups};
use crate::text::{bandwidth, bytes};

/// A smaller message is bound by latency on any link.
const MIN_BYTES: u64 = 1 << 20;
const LATENCY_NANOS: f64 = 40_000.0;
/// The share of a link's rate that large collectives usually reach.
const USUAL_SHARE: Estimate = Estimate::new(0.15, 0.4, 0.65);
/// A collective is slow if it takes this many times as long as is usual.
const SLOW_FACTOR: f64 = 3.0;
const GPUS_PER_NODE: u32 = 8;
/// The rate of a network card of 400 Gb/s, which a larger group needs.
const NETWORK_GB_S: f64 = 50.0;
/// The rate of PCIe 4, for a GPU with no link of its own.
const PCIE_GB_S: f64 = 25.0;
const MIN_OPEN_PERCENT: f64 = 5.0;

pub const FIX: Fix = Fix {
    id: "slow-collective",
    name: "A faster transport for collectives",
    kind: LeverKind::Communication,
    bound: "communication",
    rules: &[],
    remedy: Some(Remedy::Communicate),
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "a wrong transport is a setting, but one rank cannot rule out waiting",
        alternative_explanation: "this rank is waiting for a slower one",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let all = groups(&inputs.collectives);
    all.first()?;
    if let Some(evidence) = blamed_on_straggler(inputs) {
        return ruled_out(evidence);
    }
    let slow: Vec<&Group> = all.iter().filter(|group| is_slow(inputs, group)).collect();
    let Some(lead) = slow.first() else { return without_slow_ones(inputs, &all) };

    let mut edits = Vec::new();
    for group in &slow {
        let usual = usual_time(inputs, group)?;
        edits.extend(
            group
                .members
                .iter()
                .map(|member| member.kernel.scaled(usual.map(|time| (time / member.kernel.time()).min(1.0)))),
        );
    }
    let (tests, topology) = if inputs.context.is_amd() {
        ("rccl-tests", "rocm-smi --showtopo")
    } else {
        ("nccl-tests", "nvidia-smi topo -m")
    };
    let size = lead.call.bytes?;
    let gpus = lead.call.group_size?.min(GPUS_PER_NODE);
    Plan {
        title: format!("Find why the {} is slow", lead.call.kind.name()),
        problem: format!(
            "Exposed collectives take {}: one {} of {} reaches {}, on a link of {}.",
            step.part(step.times.exposed_communication),
            lead.call.kind.name(),
            bytes(size as f64),
            bandwidth(lead.rate(lead.bus_bytes())?),
            bandwidth(link_gb_s(inputs, lead)),
        ),
        details: "One rank cannot tell a slow transport from waiting for a peer.".into(),
        action: format!(
            "Time the same size with {tests}. If it is slow there too, the log shows whether it goes through shared memory \
             or sockets instead of P2P. If it is fast, a peer is late: open the traces of all ranks together."
        ),
        location: Some(location::of_event(inputs.context, &lead.members[0].kernel)),
        code: Snippet::shell(format!("{topology}\nNCCL_DEBUG=INFO all_reduce_perf -b {size} -e {size} -g {gpus}")),
        edits,
        assumption: "the transport is the cause, and the collectives reach a usual share of the link".into(),
        ..Plan::default()
    }
    .applies()
}

fn without_slow_ones(inputs: &Inputs, all: &[Group]) -> Option<Assessment> {
    let step = &inputs.step;
    let exposed_in = |group: &Group| group.members.iter().map(|member| member.exposed).sum::<f64>() / step.count;
    let unsized_time: f64 = all.iter().filter(|group| group.bus_bytes().is_none()).map(exposed_in).sum();
    let unsized_time = unsized_time.min(step.times.exposed_communication);
    if step.percent(unsized_time) >= MIN_OPEN_PERCENT {
        let how = if inputs.stack.is_pytorch() {
            "with PyTorch 2.3 or later, which records the sizes,"
        } else {
            "with message sizes,"
        };
        return Question {
            evidence: format!(
                "Exposed collectives take {}, the largest part in {}. Without their sizes, the trace cannot tell a \
                 slow link from waiting for a peer.",
                step.part(unsized_time),
                all.iter().max_by(|a, b| exposed_in(a).total_cmp(&exposed_in(b)))?.call.kind.name(),
            ),
            how_to_record: format!("Record every rank {how} and open the traces together."),
            code: None,
            percent: step.percent(unsized_time),
        }
        .cannot_tell();
    }
    let largest =
        all.iter().filter(|group| group.call.bytes >= Some(MIN_BYTES)).max_by_key(|group| group.call.bytes)?;
    ruled_out(format!(
        "The largest {} reaches {}.",
        largest.call.kind.name(),
        bandwidth(largest.rate(largest.bus_bytes())?)
    ))
}

/// Whether even the quickest call is slow. A late peer delays some calls, and a slow transport all of them.
fn is_slow(inputs: &Inputs, group: &Group) -> bool {
    let own = group.members.iter().map(|member| member.kernel.time()).fold(f64::INFINITY, f64::min);
    let across_ranks = inputs.context.ranks.and_then(|ranks| {
        let size = group.call.bytes.map(|size| size as f64);
        let row = ranks.collectives.iter().find(|row| row.kind == group.call.kind.name() && row.bytes == size)?;
        Some(row.transfer_ms * 1e6 / row.count as f64)
    });
    let quickest = across_ranks.map_or(own, |transfer| transfer.min(own));
    group.call.bytes >= Some(MIN_BYTES)
        && usual_time(inputs, group).is_some_and(|usual| quickest > SLOW_FACTOR * usual.expected)
}

fn usual_time(inputs: &Inputs, group: &Group) -> Option<Estimate> {
    let bytes = group.bus_bytes()?;
    Some(USUAL_SHARE.map(|share| LATENCY_NANOS + bytes / (share * link_gb_s(inputs, group))))
}

/// The rate of the slowest link that a group's collectives cross.
fn link_gb_s(inputs: &Inputs, group: &Group) -> f64 {
    let own = inputs.context.device.and_then(|device| device.link_gb_s).unwrap_or(PCIE_GB_S);
    match group.call.group_size.unwrap_or(GPUS_PER_NODE) {
        ranks if ranks > GPUS_PER_NODE => own.min(NETWORK_GB_S),
        // AMD joins each pair of GPUs directly, so a smaller group has fewer of the links.
        ranks if inputs.context.is_amd() => own * f64::from(ranks.max(2) - 1) / f64::from(GPUS_PER_NODE - 1),
        _ => own,
    }
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;
    use serde_json::json;

    /// 10 ms of kernels, and then an all-reduce of fp32 elements among eight ranks.
    fn reducing(elements: Option<u64>, micros: f64) -> Script {
        steps(|script| {
            script.kernel(BF16_GEMM, 10_000.0);
            let message = elements.map_or(json!({}), |elements| {
                json!({"Collective name": "allreduce", "dtype": "Float", "In msg nelems": elements, "Out msg nelems": elements, "Group size": 8})
            });
            script.span("cpu_op", "record_param_comms", message, |script| script.blocking_collective(micros));
        })
    }

    #[test]
    fn a_large_all_reduce_far_below_the_link_is_slow() {
        // 100 MB put 175 MB on the links, which takes 1.01 ms at 40% of 450 GB/s.
        let script = reducing(Some(25_000_000), 10_000.0);
        assert_proposed(&script, "slow-collective", 20.0 / 11.01);
        let row = &script.report().collectives[0];
        assert_eq!(
            (row.kind.as_str(), row.bytes, row.count_per_step, row.bus_gb_s),
            ("all-reduce", Some(100_000_000), 1.0, Some(17.5))
        );
    }

    #[test]
    fn one_at_the_usual_rate_has_nothing_to_gain() {
        assert_status(&reducing(Some(25_000_000), 800.0), "slow-collective", TooSmall);
    }

    #[test]
    fn a_small_one_is_not_the_link_and_an_unsized_one_cannot_tell() {
        assert_not_proposed(&reducing(Some(100), 10_000.0), "slow-collective");
        assert_status(&reducing(None, 10_000.0), "slow-collective", CannotTell);
    }
}

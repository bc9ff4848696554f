//! Collectives that run while nothing else does.

use std::collections::BTreeMap;

use super::{CheckResult, Remedy, Rule, SystemFinding, evidence, metric, poor_overlap, straggler};
use crate::analysis::Event;
use crate::cost::Lane;
use crate::findings::Context;
use crate::report::Finding;
use crate::text::{self, code, count, counted, duration, percentage};
use crate::trace::Nanos;

pub const RULE: Rule = Rule { id: "blocking-communication", name: "Blocking communication", check };

const MAX_PERCENT: f64 = 5.0;

/// The launches of one collective kernel. Totals compare by time first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct KernelTotal {
    time: Nanos,
    calls: u64,
}

fn check(context: &Context) -> CheckResult {
    let Context { trace, analysis, .. } = *context;
    let exposed = analysis.steady.timeline.exposed_communication;
    let share = analysis.steady.share(exposed);
    if analysis.steady.timeline.communication == 0 {
        return CheckResult::Passed(poor_overlap::none(context));
    }
    let identification =
        format!("Exposed communication is {} of total time; the limit is {MAX_PERCENT}%.", percentage(share));
    if share <= MAX_PERCENT {
        return CheckResult::Passed(identification);
    }
    let mut by_kernel: BTreeMap<&str, KernelTotal> = BTreeMap::new();
    let steady_time = |event: &Event| analysis.steady.length_of(event.interval());
    let is_counted = |event: &&Event| event.lane == Lane::Communication && analysis.steady.holds(event.interval());
    let collectives = || analysis.events.iter().filter(is_counted);
    for event in collectives() {
        let total = by_kernel.entry(&trace.strings[event.name]).or_default();
        total.time += steady_time(event);
        total.calls += 1;
    }
    let (kernel, KernelTotal { time, calls }) =
        by_kernel.into_iter().max_by_key(|&(_, total)| total).unwrap_or_default();
    let longest = collectives().map(steady_time).max().unwrap_or(0);
    let metrics = vec![
        metric("Exposed communication", format!("{} ({})", duration(exposed as f64), percentage(share)), true),
        metric("All communication", duration(analysis.steady.timeline.communication as f64), false),
        metric("Collectives", count(collectives().count() as u64), false),
        metric("Longest collective", duration(longest as f64), false),
    ];
    let finding = Finding {
        rule: RULE.id.to_owned(),
        title: "Exposed communication blocks the GPU".to_owned(),
        impact: None,
        insight: format!(
            "For {}, {} of total time, the GPU runs a collective and nothing else.",
            duration(exposed as f64),
            percentage(share)
        ),
        action: poor_overlap::ACTION.to_owned(),
        identification,
        reasoning: format!(
            "{} takes {} in {}. {}",
            code(&text::short_kernel(kernel)),
            duration(time as f64),
            counted(calls, "call"),
            straggler::waiting_or_link(context),
        ),
        resolution: poor_overlap::RESOLUTION.to_owned(),
        evidence: evidence(share, metrics, &["timeline_ms.exposed_communication", "kernels"]),
    };

    CheckResult::Flagged(Box::new(SystemFinding {
        finding,
        remedy: Remedy::Communicate,
        feasibility: poor_overlap::FEASIBILITY,
    }))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn all_reduce(micros: f64) -> Script {
        let mut script = one_op("aten::mm", SQUARE, "gemm", 9500.0);
        script.launch("ncclDevKernel_AllReduce", micros);
        script
    }

    #[test]
    fn fires_above_five_percent() {
        assert_says(all_reduce(550.0), "blocking-communication", "a collective and nothing else");
        assert_silent(all_reduce(450.0), "blocking-communication");
    }

    #[test]
    fn absorbs_poor_overlap_which_has_the_same_action() {
        let system = all_reduce(550.0).report().findings.system;
        assert_eq!(system.len(), 1);
        assert!(system[0].evidence.metrics.iter().any(|metric| metric.name == "Overlap ratio"));
    }
}

//! Communication that is mostly not hidden behind computation.

use super::{CheckResult, Remedy, Rule, SystemFinding, evidence, metric};
use crate::findings::{Chance, Context, Effort, ExperimentKind, Feasibility};
use crate::math::percent;
use crate::report::Finding;
use crate::text::{duration, percentage};
use crate::trace::{MICROSECOND, Nanos};

pub const RULE: Rule = Rule { id: "poor-overlap", name: "Communication overlap", check };

const MIN_OVERLAP_PERCENT: f64 = 70.0;
const MIN_COMMUNICATION: Nanos = 100 * MICROSECOND;

pub const RESOLUTION: &str =
    "A collective that is shorter, or that runs beside kernels, holds the GPU up for less time.";
pub const FEASIBILITY: Feasibility = Feasibility {
    chance: Chance::Even,
    effort: Effort::Days,
    reason: "it needs independent work to run beside the collective",
    alternative_explanation: "this rank is waiting for a slower one",
    experiment: ExperimentKind::Overlap,
};

/// The percentage of communication time that runs beside computation.
fn overlap(context: &Context) -> f64 {
    let timeline = &context.analysis.steady.timeline;
    percent((timeline.communication - timeline.exposed_communication) as f64, timeline.communication as f64)
}

/// The sentence for a steady state that has no collectives.
pub fn none(context: &Context) -> String {
    let qualifier = if context.analysis.timeline.communication > 0 { " in the steady state" } else { "" };
    format!("There is no communication{qualifier}.")
}

fn is_poor(context: &Context) -> bool {
    context.analysis.steady.timeline.communication >= MIN_COMMUNICATION && overlap(context) < MIN_OVERLAP_PERCENT
}

/// The action of a communication finding that no fix answers.
pub const ACTION: &str = "Shard so that fewer or smaller collectives are needed.";

fn check(context: &Context) -> CheckResult {
    let timeline = &context.analysis.steady.timeline;
    if timeline.communication == 0 {
        return CheckResult::Passed(none(context));
    }
    let (all, hidden) = (duration(timeline.communication as f64), percentage(overlap(context)));
    let identification = format!(
        "{hidden} of {all} of communication overlaps computation; {MIN_OVERLAP_PERCENT}% is expected from {} up.",
        duration(MIN_COMMUNICATION as f64)
    );
    if !is_poor(context) {
        return CheckResult::Passed(identification);
    }
    let share = context.analysis.steady.share(timeline.exposed_communication);
    let metrics = vec![metric("Overlap ratio", hidden.clone(), true), metric("All communication", all, false)];
    let finding = Finding {
        rule: RULE.id.to_owned(),
        title: "Communication overlaps little computation".to_owned(),
        impact: None,
        insight: format!("Computation hides {hidden} of the communication."),
        action: ACTION.to_owned(),
        identification,
        reasoning: format!(
            "The other {} is exposed, which is {} of total time.",
            duration(timeline.exposed_communication as f64),
            percentage(share)
        ),
        resolution: RESOLUTION.to_owned(),
        evidence: evidence(share, metrics, &["timeline_ms.exposed_communication"]),
    };
    CheckResult::Flagged(Box::new(SystemFinding { finding, remedy: Remedy::Communicate, feasibility: FEASIBILITY }))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    /// A collective of 300 µs, of which `exposed` outlasts a long GEMM.
    fn all_reduce(exposed: f64) -> Script {
        let mut script = one_op("aten::mm", SQUARE, "gemm", 9000.0);
        script.host(8700.0 + exposed - 10.0);
        script.on_stream(20, |script| script.launch("ncclDevKernel_AllReduce", 300.0));
        script
    }

    #[test]
    fn fires_below_seventy_percent() {
        assert_says(all_reduce(120.0), "poor-overlap", "Computation hides");
        assert_silent(all_reduce(60.0), "poor-overlap");
    }
}

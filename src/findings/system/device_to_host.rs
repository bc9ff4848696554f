//! Values read back to the host in the hot path.

use super::transfers::Transfers;
use super::{CheckResult, Remedy, Rule, SystemFinding, evidence};
use crate::analysis::copies::Direction;
use crate::analysis::gaps::Cause;
use crate::findings::{Chance, Context, Effort, ExperimentKind, Feasibility};
use crate::report::Finding;
use crate::text::{counted, duration};
use crate::trace::Framework;

pub const RULE: Rule = Rule { id: "device-to-host-copies", name: "Device-to-host copies", check };

pub const FEASIBILITY: Feasibility = Feasibility {
    chance: Chance::Even,
    effort: Effort::Hours,
    reason: "a read can go only if the host does not need the value at once",
    alternative_explanation: "the host is the limit even without the waits",
    experiment: ExperimentKind::Transfer,
};

pub fn action(context: &Context) -> &'static str {
    match context.trace.capabilities.framework {
        Some(Framework::Xla) => {
            "Keep values on the device: take `jax.device_get`, `float()` and logging out of the hot path. If the \
             copies are host offloading, offload less."
        }
        _ => "Keep values on the GPU, or read them together once a step.",
    }
}

fn check(context: &Context) -> CheckResult {
    let copies = Transfers::of(context, Direction::ToHost);
    if let Some(result) = copies.unflagged() {
        return result;
    }
    let stalled = context.analysis.steady.idle_time(Cause::Synchronisation);
    let finding = Finding {
        rule: RULE.id.to_owned(),
        title: "Device-to-host copies in the hot path".to_owned(),
        impact: None,
        insight: format!(
            "{} to the host take {}{}.",
            counted(copies.copies, "copy"),
            duration(copies.time as f64),
            copies.culprit
        ),
        action: action(context).to_owned(),
        identification: copies.identification(),
        reasoning: format!(
            "{} The host cannot use a value until all earlier work has ended, and the GPU idles for {} after such \
             waits.",
            copies.rate(),
            duration(stalled as f64),
        ),
        resolution: "A host that does not wait keeps launching ahead, so the GPU's queue never empties.".to_owned(),
        evidence: evidence(
            copies.percent,
            copies.metrics("Device-to-host"),
            &["timeline_ms.exposed_memcpy", "idle_causes"],
        ),
    };
    CheckResult::Flagged(Box::new(SystemFinding { finding, remedy: Remedy::SynchroniseLess, feasibility: FEASIBILITY }))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn reads(copies: usize) -> Script {
        let mut script = one_op("aten::mm", SQUARE, "gemm", 9000.0);
        script.repeat(copies, |script| script.copy("Memcpy DtoH (Device -> Pinned)", 4, 2.0));
        script
    }

    #[test]
    fn fires_above_ten_copies() {
        assert_says(reads(11), "device-to-host-copies", "11 copies to the host");
        assert_silent(reads(10), "device-to-host-copies");
    }
}

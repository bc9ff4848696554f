//! Data staged from the host again and again.

use super::transfers::Transfers;
use super::{CheckResult, Remedy, Rule, SystemFinding, evidence};
use crate::analysis::copies::Direction;
use crate::analysis::gaps::Cause;
use crate::findings::{Chance, Context, Effort, ExperimentKind, Feasibility};
use crate::report::Finding;
use crate::text::{count, counted, duration};
use crate::trace::Framework;

pub const RULE: Rule = Rule { id: "host-to-device-copies", name: "Host-to-device copies", check };

pub const FEASIBILITY: Feasibility = Feasibility {
    chance: Chance::Likely,
    effort: Effort::Hours,
    reason: "pinning and prefetching are settings of the input pipeline",
    alternative_explanation: "the data is not ready any earlier",
    experiment: ExperimentKind::Transfer,
};

pub fn action(context: &Context) -> &'static str {
    match context.trace.capabilities.framework {
        Some(Framework::Xla) => {
            "Keep weights and constants on the device, and send inputs a step ahead with `jax.device_put`. If the \
             copies are host offloading, offload less."
        }
        _ => "Create constants on the GPU once, and send inputs a step ahead on a side stream.",
    }
}

fn check(context: &Context) -> CheckResult {
    let copies = Transfers::of(context, Direction::ToDevice);
    if let Some(result) = copies.unflagged() {
        return result;
    }
    let pageable = match copies.pageable {
        0 => String::new(),
        pageable => {
            format!(" {} of them come from pageable memory, which the driver must stage first.", count(pageable))
        }
    };
    let finding = Finding {
        rule: RULE.id.to_owned(),
        title: "Host-to-device copies in the hot path".to_owned(),
        impact: None,
        insight: format!(
            "{} to the GPU take{} {}{}.",
            counted(copies.copies, "copy"),
            if copies.copies == 1 { "s" } else { "" },
            duration(copies.time as f64),
            copies.culprit
        ),
        action: action(context).to_owned(),
        identification: copies.identification(),
        reasoning: format!(
            "{}{pageable} Copies of all kinds run with no kernel beside them for {}, and the GPU idles for {} while \
             the host is inside copy calls.",
            copies.rate(),
            duration(context.analysis.steady.timeline.exposed_copies as f64),
            duration(context.analysis.steady.idle_time(Cause::Transfer) as f64),
        ),
        resolution: "A transfer that starts a step ahead runs while kernels do.".to_owned(),
        evidence: evidence(copies.percent, copies.metrics("Host-to-device"), &["timeline_ms.exposed_memcpy"]),
    };
    CheckResult::Flagged(Box::new(SystemFinding { finding, remedy: Remedy::PinAndPrefetch, feasibility: FEASIBILITY }))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn upload(micros: f64) -> Script {
        let mut script = one_op("aten::mm", SQUARE, "gemm", 950.0);
        script.copy("Memcpy HtoD (Pageable -> Device)", 1 << 20, micros);
        script
    }

    #[test]
    fn fires_above_five_percent() {
        assert_says(upload(55.0), "host-to-device-copies", "pageable memory");
        assert_silent(upload(45.0), "host-to-device-copies");
    }
}

//! Very many GEMMs, each too small to pay for its launch.

use super::prelude::*;

const MANY_CALLS: u64 = 1000;
const TINY_NANOS: f64 = 2_000.0;

pub const RULE: Rule = Rule {
    id: "tiny-products",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Days,
        reason: "batched kernels exist, but the calls must be independent",
        alternative_explanation: "each call waits for the last, so they cannot be batched",
        experiment: ExperimentKind::LaunchOverhead,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let ideal = op.roofline_point()?.ideal;
    if op.gemm().is_none() || op.row.totals.calls < MANY_CALLS || ideal >= TINY_NANOS {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} is called too often with too little work", op.label()),
        insight: format!(
            "{} is called {} times, and each call would take {} at the roof.",
            op.what(),
            count(op.row.totals.calls),
            duration(ideal)
        ),
        action: format!("Batch the independent calls of {} into one `torch.bmm` or grouped GEMM.", op.label()),
        reasoning: format!("{} A kernel takes a few microseconds to start and drain, whatever it does.", op.measured()),
        resolution: "One launch with many GEMMs fills every compute unit, and pays the fixed cost once.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    fn small_gemms(calls: usize) -> Script {
        let mut script = Script::h100();
        script.repeat(calls, |script| script.op("aten::mm", "bf16[64,64] bf16[64,64]", "gemm", 4.0));
        script
    }

    #[test]
    fn fires_from_a_thousand_calls() {
        assert_says(small_gemms(1000), RULE.id, "1,000 times");
        assert_silent(small_gemms(999), RULE.id);
    }
}

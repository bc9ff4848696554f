//! Paged attention on steps that are mostly prompt tokens.

use super::prelude::*;
use crate::analysis::serving::batch_size;
use crate::math::percent;

const MIN_PREFILL_PERCENT: f64 = 80.0;

pub const RULE: Rule = Rule {
    id: "prefill-attention",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "the back end and the chunk size are flags of the engine",
        alternative_explanation: "the prompts are too short for any kernel to do better",
        experiment: ExperimentKind::Counters,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let Work::PagedAttention { .. } = op.work()? else { return None };
    let step = op.row.step?;
    if percent(step.prefill.q as f64, batch_size(step) as f64) <= MIN_PREFILL_PERCENT {
        return None;
    }
    Some(Diagnosis {
        title: "Prefill attention is below its roof".to_owned(),
        insight: format!(
            "{} {} on {} from {}.",
            op.what(),
            op.reaches(),
            counted(step.prefill.q, "prompt token"),
            counted(step.prefill.requests, "request")
        ),
        action: format!(
            "Compare {} with the engine's other attention back ends, and use chunked prefill if these steps delay \
             decoding.",
            op.kernel_label()
        ),
        reasoning: format!("{} Its work grows with the square of each prompt's length.", op.measured()),
        resolution: "A back end tiled for these lengths keeps the matrix units busy; chunks bound the time of a step, \
                     not the total.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_a_prefill_step() {
        assert_says(paged_attention(2048, 32, 1.0), RULE.id, "2,048 prompt tokens");
        assert_silent(paged_attention(128, 32, 1.0), RULE.id);
    }
}

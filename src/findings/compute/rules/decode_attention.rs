//! Paged attention on decode steps, which reads the whole KV cache for a few new tokens.

use super::prelude::*;
use crate::analysis::serving::batch_size;
use crate::math::percent;

const MAX_PREFILL_PERCENT: f64 = 20.0;

pub const RULE: Rule = Rule {
    id: "decode-attention",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Days,
        reason: "it needs more requests at once, or a narrower KV cache",
        alternative_explanation: "the kernel splits the context too coarsely to fill the device",
        experiment: ExperimentKind::Counters,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let Work::PagedAttention { .. } = op.work()? else { return None };
    let step = op.row.step?;
    if percent(step.prefill.q as f64, batch_size(step) as f64) >= MAX_PREFILL_PERCENT {
        return None;
    }
    Some(Diagnosis {
        title: "Decode attention is limited by KV cache reads".to_owned(),
        insight: format!(
            "{} reads {} for {}, and {}.",
            op.what(),
            counted(step.decode.k, "cached token"),
            counted(step.decode.q, "new one"),
            op.reaches()
        ),
        action: "Serve more requests a step or use speculative decoding, and consider an fp8 KV cache.".to_owned(),
        reasoning: format!("{} Each cached key and value is used for one query position only.", op.measured()),
        resolution: "More requests give the kernel more independent reads in flight, and speculation uses each read \
                     for several tokens.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_a_decode_step() {
        assert_says(paged_attention(0, 32, 1.0), RULE.id, "32 new ones");
        assert_silent(paged_attention(8, 32, 1.0), RULE.id);
    }
}

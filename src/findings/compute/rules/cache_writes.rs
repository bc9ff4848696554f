//! Paged attention that spends much of its time writing the KV cache.

use super::prelude::*;
use crate::math::percent;

const MAX_WRITE_PERCENT: f64 = 10.0;

pub const RULE: Rule = Rule {
    id: "cache-writes",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Hours,
        reason: "the block size is one flag, but the write is mostly fixed cost",
        alternative_explanation: "the write is a short kernel whatever the layout",
        experiment: ExperimentKind::Counters,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let Work::PagedAttention { .. } = op.work()? else { return None };
    let totals = &op.row.totals;
    let share = percent(totals.cache_write_time as f64, totals.compute_time as f64);
    if share <= MAX_WRITE_PERCENT {
        return None;
    }
    Some(Diagnosis {
        title: "KV cache writes take a large part of paged attention".to_owned(),
        insight: format!("{} spends {} of its time writing the KV cache.", op.what(), percentage(share)),
        action: "Try KV cache block sizes of 16, 32 and 64, or a back end that writes the cache inside the attention \
                 kernel."
            .to_owned(),
        reasoning: format!("{} The writes take {} in all.", op.measured(), duration(totals.cache_write_time as f64)),
        resolution: "Writes that match the KV cache's layout are coalesced, and a fused write needs no launch of its own.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_above_a_tenth() {
        assert_says(paged_attention(0, 32, 60.0), RULE.id, "writing the KV cache");
        assert_silent(paged_attention(0, 32, 40.0), RULE.id);
    }
}

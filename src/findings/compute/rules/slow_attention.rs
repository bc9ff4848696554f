//! Fused attention below the usual band for its length.

use super::attention_in_band::{EfficiencyBand, usual_band};
use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "slow-attention",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "another back end is one setting, but may be no faster",
        alternative_explanation: "the head size or the mask limits every back end",
        experiment: ExperimentKind::Counters,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let &Work::Attention { query_len, key_len, query_heads, kv_heads, backward, .. } = op.work()? else { return None };
    // A few queries leave the GPU as empty as a short sequence does.
    let length = query_len.min(key_len);
    let EfficiencyBand { low, high } = usual_band(length);
    let allowance = match (backward, query_heads > kv_heads) {
        (true, _) => " A backward pass is expected to be somewhat lower.".to_owned(),
        (false, true) => {
            format!(" {query_heads} query heads share {kv_heads} key heads, which some kernels handle poorly.")
        }
        (false, false) => String::new(),
    };
    let assumption = op.cost()?.assumption.map_or(String::new(), |clause| format!(" The {clause}."));
    Some(Diagnosis {
        title: format!(
            "Fused attention{} is slow for {} tokens",
            if backward { " backward" } else { "" },
            count(length)
        ),
        insight: format!("{} {}, where {low}% to {high}% is usual.", op.what(), op.reaches()),
        action: format!(
            "Time the other attention back ends against {}, with `torch.nn.attention.sdpa_kernel` or the library's \
             own setting.",
            op.kernel_label()
        ),
        reasoning: format!(
            "{}{allowance} It is already one fused kernel, so the loss is inside it.{assumption}",
            op.measured()
        ),
        resolution: "Back ends differ in tile size and in how they overlap loads with matrix steps, and one may suit \
                     this head size.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_below_the_band() {
        assert_says(one_op(FLASH, &flash_args(2048), "flash_fwd_kernel", 600.0), RULE.id, "where 40% to 60% is usual");
        assert_silent(one_op(FLASH, &flash_args(2048), "flash_fwd_kernel", 400.0), RULE.id);
    }

    #[test]
    fn says_when_the_flops_are_only_a_lower_bound() {
        let args = format!("{} i32[9] i32[9] =4096 =4096 =0. =1. =True", "bf16[16384,16,64] ".repeat(3));
        let packed = one_op("flash_attn::_flash_attn_varlen_forward", &args, "flash_fwd_kernel", 2000.0);
        assert_says(packed, RULE.id, "FLOPs are a lower bound");
    }
}

//! Copies that make the operands of fused attention contiguous.

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "attention-copies",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "fused attention accepts strided operands",
        alternative_explanation: "the kernel needs this layout, and would copy inside instead",
        experiment: ExperimentKind::Layout,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let copies = op.surroundings.beside_attention[op.index];
    if 2 * copies <= op.row.totals.calls {
        return None;
    }
    Some(Diagnosis {
        title: "Attention operands are copied before the kernel".to_owned(),
        insight: format!("{} copies the queries, keys and values just before fused attention.", op.what()),
        action: "Remove the `.contiguous()` calls around the attention, and pass it the transposed views.".to_owned(),
        reasoning: format!(
            "{} {} of them are next to an attention call and have the size of its operands.",
            op.measured(),
            count(copies)
        ),
        resolution: "The attention kernel follows strides itself, so the copies disappear.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    fn attention_after(copies: usize) -> Script {
        let mut script = Script::h100();
        script.repeat(copies, |script| {
            script.op("aten::copy_", "bf16[8,16,2048,64] bf16[8,16,2048,64]", "direct_copy_kernel", 60.0)
        });
        script.op(FLASH, &flash_args(2048), "flash_fwd_kernel", 300.0);
        script
    }

    #[test]
    fn fires_on_three_copies() {
        assert_says(attention_after(3), RULE.id, "queries, keys and values");
        assert_silent(attention_after(2), RULE.id);
    }
}

//! Reads or writes by index, which cannot stream.

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "scattered-access",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Days,
        reason: "the access pattern comes from the data",
        alternative_explanation: "many indices collide, so the writes wait for one another",
        experiment: ExperimentKind::Counters,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    if op.work()? != &Work::Indexed {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} is a gather or scatter", op.label()),
        insight: format!("{} {}, because each index starts a separate access.", op.what(), op.reaches()),
        action: format!("Sort or merge the indices of {}, and batch its small calls into one.", op.label()),
        reasoning: format!(
            "{} Only the selected elements are counted; the cache lines fetched around them are not.",
            op.measured()
        ),
        resolution: "Neighbouring indices share cache lines, and one large call keeps more accesses in flight.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    #[test]
    fn fires_on_a_gather_but_not_on_a_stream() {
        assert_says(
            one_op("aten::index_select", "bf16[100000,1024] =0 i64[32768]", "indexSelectLargeIndex", 300.0),
            RULE.id,
            "each index",
        );
        assert_silent(one_op("aten::relu", LARGE, "elementwise", 300.0), RULE.id);
    }
}

//! Batch norm on channels-first tensors, where it is a large part of the computation.

use super::prelude::*;
use crate::cost::{Access, Category, NormKind};
use crate::math::percent;
use crate::trace::Nanos;

const MIN_NORM_PERCENT: f64 = 10.0;

pub const RULE: Rule = Rule {
    id: "batch-norm-layout",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Even,
        effort: Effort::Hours,
        reason: "channels-last is one line, but not every library gains from it",
        alternative_explanation: "the two passes over the input are the cost in any layout",
        experiment: ExperimentKind::Layout,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let Work::Norm { kind: NormKind::Batch, .. } = op.work()? else { return None };
    let input = op.row.args.slots().first().filter(|slot| slot.dims.len() >= 4 && slot.access() != Access::Permuted)?;
    let timeline = &op.context.analysis.timeline;
    let norm_time: Nanos =
        [Category::NormFwd, Category::NormBwd].iter().filter_map(|norm| timeline.by_category.get(norm)).sum();
    let share = percent(norm_time as f64, timeline.computation as f64);
    let layout = if input.strides.is_empty() {
        "Strides were not recorded, so channels-first is assumed"
    } else {
        "Its input is channels-first"
    };
    if share < MIN_NORM_PERCENT {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} gathers each channel from across the batch", op.label()),
        insight: format!("{} {}, and norms are {} of the computation.", op.what(), op.reaches(), percentage(share)),
        action: format!(
            "Time {} with `memory_format=torch.channels_last`{}.",
            op.label(),
            if op.context.analysis.origins.has_backward_pass() {
                ""
            } else {
                ", or fold it into the convolution if its statistics are fixed"
            }
        ),
        reasoning: format!(
            "{} {layout}. Training reads the input twice, so about two thirds of this roof is the limit.",
            op.measured()
        ),
        resolution: "With channels last, neighbouring threads read neighbouring channels, so every load is coalesced.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    fn batch_norm(strides: &str) -> Script {
        let args = format!("f32[64,64,56,56]/{strides} f32[64] f32[64] f32[64] f32[64] =True =0.1 =1e-05");
        one_op("aten::batch_norm", &args, "bn_fw_tr", 200.0)
    }

    #[test]
    fn fires_on_channels_first() {
        assert_says(batch_norm("[200704,3136,56,1]"), RULE.id, "channels_last");
        assert_silent(batch_norm("[200704,1,3584,64]"), RULE.id);
    }
}

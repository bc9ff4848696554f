//! A convolution that transposes its tensors for the library, and back.

use super::prelude::*;
use crate::math::percent;

const MAX_TRANSPOSE_PERCENT: f64 = 10.0;

pub const RULE: Rule = Rule {
    id: "layout-transposes",
    diagnose,
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "it is one line, and the transposes are measured",
        alternative_explanation: "the convolution itself is the slow part",
        experiment: ExperimentKind::Layout,
    },
};

fn diagnose(op: &OpContext) -> Option<Diagnosis> {
    let Work::Convolution { kernel, .. } = op.work()? else { return None };
    let totals = &op.row.totals;
    let share = percent(totals.layout_time as f64, totals.compute_time as f64);
    let format = if kernel.len() == 3 { "channels_last_3d" } else { "channels_last" };
    if share <= MAX_TRANSPOSE_PERCENT {
        return None;
    }
    Some(Diagnosis {
        title: format!("{} transposes its tensors on every call", op.label()),
        insight: format!(
            "{} spends {} of its time changing layout between channels-first and channels-last.",
            op.what(),
            percentage(share)
        ),
        action: format!(
            "Convert the model and its inputs with `.to(memory_format=torch.{format})`, so that {} needs no \
             transposes.",
            op.label()
        ),
        reasoning: format!(
            "{} Layout kernels take {} of its {}.",
            op.measured(),
            duration(totals.layout_time as f64),
            duration(totals.compute_time as f64)
        ),
        resolution: "Tensors then stay in the layout that the library computes in, from one convolution to the next.",
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    fn with_transpose(micros: f64) -> Script {
        let mut script = Script::h100();
        script.op_with("aten::convolution", &conv_args(256, 3, 1), |script| {
            script.launch("cudnn::nchwToNhwcKernel", micros);
            script.launch("fprop_implicit_gemm", 900.0);
        });
        script
    }

    #[test]
    fn fires_above_a_tenth() {
        assert_says(with_transpose(110.0), RULE.id, "channels_last");
        assert_silent(with_transpose(90.0), RULE.id);
    }
}

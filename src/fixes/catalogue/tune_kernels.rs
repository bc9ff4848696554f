//! Let a tuner search for better kernels, where one exists on this stack and comparable work runs much faster.

use super::prelude::*;
use crate::cost::{Args, Work};
use crate::findings::compute::missing_for_roofline;
use crate::fixes::comparable_work::ComparableWork;
use crate::math::percent;

/// Comparable work must run this many times as fast.
const MIN_GAP: f64 = 1.2;
/// The share of that gap that a tuner closes. Work of another shape is never quite comparable.
const CLOSED: Estimate = Estimate::new(0.1, 0.4, 1.0);
/// A tuner seldom takes more than this off a kernel, whatever the gap.
const LARGEST_GAP: f64 = 0.5;
/// With less of the kernel time on the roofline, the rest may hide more than any fix that is priced.
const MIN_RATED_PERCENT: f64 = 50.0;

pub const FIX: Fix = Fix {
    id: "tune-kernels",
    name: "Tuned library kernels",
    kind: LeverKind::Kernel,
    bound: "kernels below their roof",
    rules: &[],
    remedy: None,
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Hours,
        reason: "a tuner is one setting, but the library may have nothing better",
        alternative_explanation: "the shapes themselves limit these kernels",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

#[derive(Clone, Copy, PartialEq)]
enum Tuner {
    /// It has candidates only on ROCm in most releases of PyTorch.
    TunableOp,
    ConvolutionSearch,
    Inductor,
}

/// A kernel that a tuner reaches, with the share of its time that comparable work does without.
struct SlowKernel<'a> {
    tuner: Tuner,
    kernel: StepEvent<'a>,
    gap: f64,
}

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let unrated = step.kernel_time(|kernel| kernel.roofline_point().is_none());
    if percent(unrated, step.kernel_time(|_| true)) > 100.0 - MIN_RATED_PERCENT {
        return without_roofline(inputs, unrated);
    }
    let searches = searches_convolutions(inputs);
    let comparable = ComparableWork::of(inputs.context);
    let mut slow: Vec<SlowKernel> = Vec::new();
    for kernel in step.kernels().filter(|kernel| !inputs.attention.holds(kernel)) {
        let (Some(row), Some(point)) = (kernel.row(), kernel.roofline_point()) else { continue };
        let tuner = match row.work() {
            Some(Work::Gemm { .. }) if inputs.context.is_amd() && row.name.starts_with("aten::") => Tuner::TunableOp,
            Some(Work::Convolution { .. }) if searches == Some(false) => Tuner::ConvolutionSearch,
            Some(Work::Generated { reduces: true }) if inputs.stack.is_own_pytorch() => Tuner::Inductor,
            _ => continue,
        };
        if let Some(reached) =
            comparable.best_efficiency(row, point).filter(|reached| *reached >= MIN_GAP * point.efficiency)
        {
            slow.push(SlowKernel { tuner, kernel, gap: (1.0 - point.efficiency / reached).min(LARGEST_GAP) });
        }
    }
    let saving = |tuner: &Tuner| -> f64 {
        slow.iter().filter(|each| each.tuner == *tuner).map(|each| each.kernel.time() * each.gap).sum()
    };
    let tuner = [Tuner::TunableOp, Tuner::ConvolutionSearch, Tuner::Inductor]
        .into_iter()
        .max_by(|a, b| saving(a).total_cmp(&saving(b)))?;
    slow.retain(|each| each.tuner == tuner);
    let kernels = || slow.iter().map(|each| &each.kernel);
    let Some(lead) = costliest(kernels()) else {
        return match searches {
            Some(true) => in_use("`cudnn.benchmark` already searches the convolution algorithms."),
            _ => ruled_out("No kernel that a tuner on this stack reaches is well below comparable work."),
        };
    };
    let (title, what, action, snippet) = match tuner {
        Tuner::TunableOp => (
            "Tune the GEMMs with TunableOp",
            "GEMMs",
            "Run once with TunableOp on, unless it already is. It saves the best kernel for each shape, and later runs reuse them.",
            Snippet::shell("export PYTORCH_TUNABLEOP_ENABLED=1"),
        ),
        Tuner::ConvolutionSearch => (
            "Let the library search its convolution algorithms",
            "Convolutions",
            "Turn on the search. It runs once for each shape, so it suits inputs of a fixed size.",
            Snippet::python("torch.backends.cudnn.benchmark = True"),
        ),
        Tuner::Inductor => (
            "Autotune the compiled kernels",
            "Compiled reductions",
            "Compile with autotuning, unless it is already on. The first step then takes minutes.",
            Snippet::python("model = torch.compile(model, mode=\"max-autotune-no-cudagraphs\")"),
        ),
    };
    Plan {
        title: title.into(),
        problem: format!(
            "{what} that run well below comparable work in this trace take {}.",
            step.part(step.time_of(kernels()))
        ),
        action: action.into(),
        location: Some(location::of_event(inputs.context, &lead)),
        code: snippet,
        edits: slow
            .iter()
            .map(|each| each.kernel.with_work_scaled(CLOSED.map(|share| 1.0 - share * each.gap)))
            .collect(),
        assumption: "the tuner finds kernels that close two fifths of that gap".into(),
        ..Plan::default()
    }
    .applies()
}

fn without_roofline(inputs: &Inputs, unrated: f64) -> Option<Assessment> {
    let step = &inputs.step;
    let kernels: Vec<StepEvent> = step.kernels().filter(|kernel| kernel.roofline_point().is_none()).collect();
    let replayed: Vec<&StepEvent> = kernels.iter().filter(|each| each.row().is_some_and(|row| row.replayed)).collect();
    let is_mostly_replayed = 2.0 * step.time_of(replayed.iter().copied()) > unrated;
    let lead = if is_mostly_replayed { costliest(replayed) } else { costliest(&kernels) };
    let missing = missing_for_roofline(inputs.context, lead?.row()?)?;
    Question {
        evidence: format!(
            "The trace cannot tell whether the kernels in {} are slow, because {}.",
            step.part(unrated),
            missing.reason
        ),
        how_to_record: format!("{}.", missing.remedy),
        code: None,
        percent: step.percent(unrated),
    }
    .cannot_tell()
}

/// Whether `cudnn.benchmark` is on, which PyTorch passes to this op as its tenth argument.
fn searches_convolutions(inputs: &Inputs) -> Option<bool> {
    let (trace, tree) = (inputs.context.trace, &inputs.context.analysis.tree);
    let name = trace.strings.find(b"aten::_convolution")?;
    let shape = trace.shapes.get(tree.nodes.iter().find(|node| node.name == name)?.op(trace).shape);
    let [dims, types, strides, values] =
        [shape.dims, shape.types, shape.strides, shape.values].map(|text| &trace.strings[text]);
    match Args::parse(dims, types, strides, values).slots().get(9)?.value.as_str() {
        "True" => Some(true),
        "False" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// Two GEMMs of the same size, of which the second takes `micros`.
    fn two_gemms(micros: f64) -> Script {
        steps(|script| {
            script.op("aten::mm", SQUARE, "Cijk_Alik_Bljk_BBS", 300.0);
            script.op("aten::mm", "bf16[8192,4096] bf16[4096,2048]", "Cijk_Alik_Bljk_BBS", micros);
        })
    }

    #[test]
    fn tunable_op_is_advised_on_rocm_only() {
        let fix = assert_proposed(&two_gemms(600.0).on_device(MI300X), "tune-kernels", 900.0 / (900.0 - 0.4 * 300.0));
        assert!(fix.advice().contains("TUNABLEOP"));
        assert_status(&two_gemms(600.0), "tune-kernels", TooSmall);
    }

    #[test]
    fn a_kernel_near_comparable_work_is_left_alone() {
        assert_status(&two_gemms(330.0).on_device(MI300X), "tune-kernels", TooSmall);
    }

    #[test]
    fn a_search_that_is_on_is_in_use() {
        let script = steps(|script| {
            script.op_with("aten::convolution", &conv_args(64, 3, 1), |script| {
                script.op("aten::_convolution", &format!("{} =True", conv_args(64, 3, 1)), "fprop", 900.0);
            });
        });
        assert_status(&script, "tune-kernels", InUse);
    }

    #[test]
    fn without_shapes_it_says_how_to_record_them() {
        let script = steps(|script| script.op("aten::mm", "", BF16_GEMM, 900.0));
        assert!(assert_status(&script, "tune-kernels", CannotTell).advice().contains("record_shapes=True"));
        assert!(script.report().summary.contains("cannot tell"));
    }
}

//! Compile the model, so that chains of elementwise, norm and reduction kernels are fused, with their launches.

use super::prelude::*;
use rustc_hash::FxHashMap;

use crate::analysis::fusion::RunKind;
use crate::analysis::passes::Pass;
use crate::cost::Author;
use crate::math::percent;

/// The compiler ends a kernel at a reduction or a change of shape, so a longer chain becomes several.
const MAX_CHAIN: usize = 10;
/// A fused chain takes this much of the time of its longest kernel, and this much of the time of the others.
const OF_LONGEST: Estimate = Estimate::new(1.0, 1.0, 0.8);
const OF_OTHERS: Estimate = Estimate::new(0.55, 0.2, 0.05);
/// The range round a time that was worked out from the bytes of a chain.
const SPREAD_WITH_SHAPES: Estimate = Estimate::new(1.5, 1.0, 0.75);
/// Less than this percentage of the fusable time in generated kernels is some library's helper, not the model.
const COMPILED_PERCENT: f64 = 10.0;

pub const FIX: Fix = Fix {
    id: "compile",
    name: "Compilation",
    kind: LeverKind::Fusion,
    bound: "memory, in unfused elementwise kernels",
    rules: &[
        "unfused-rms-norm",
        "unfused-layer-norm",
        "unfused-batch-norm",
        "unfused-rotary",
        "unfused-swiglu",
        "unfused-gelu",
        "norm-neighbours",
        "elementwise-chain",
        "fusable",
        "broadcast-or-cast",
        "attention-copies",
        "strided-access",
        "slow-norm",
        "slow-reduction",
    ],
    remedy: None,
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Days,
        reason: "the compiler fuses such ops reliably, but the code must compile",
        alternative_explanation: "the intermediates stay in the L2 cache, or are needed elsewhere",
        experiment: ExperimentKind::Fusion,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    if inputs.stack.is_xla() {
        return in_use("XLA compiles and fuses the program.");
    }
    let time = FusableTime::of(inputs);
    if time.is_compiled() {
        return in_use(format!("Kernels from `torch.compile` take {}.", inputs.step.part(time.generated)));
    }
    plan(inputs)?.applies()
}

/// The time in a step of the kernels that the compiler wrote, and of those that it could replace.
pub(super) struct FusableTime {
    pub generated: f64,
    pub eager: f64,
}

impl FusableTime {
    pub fn of(inputs: &Inputs) -> Self {
        Self {
            generated: inputs.step.kernel_time(|kernel| kernel.traits.author == Author::Inductor),
            eager: inputs.step.kernel_time(|kernel| is_fusable(inputs, kernel)),
        }
    }

    pub fn is_compiled(&self) -> bool {
        self.generated > 0.0 && percent(self.generated, self.generated + self.eager) >= COMPILED_PERCENT
    }
}

/// The plan that fuses every eager chain, if there is one.
pub(super) fn plan(inputs: &Inputs) -> Option<Plan> {
    let (step, chains) = (&inputs.step, chains(inputs));
    let longest = chains.iter().max_by(|a, b| step.time_of(*a).total_cmp(&step.time_of(*b)))?;

    let from_bytes = factors_from_bytes(inputs);
    let mut edits = Vec::new();
    for chain in &chains {
        let by_count = factor_by_count(chain);
        for (position, kernel) in chain.iter().enumerate() {
            let known = kernel.event.call().and_then(|call| from_bytes.get(&call));
            edits.push(
                kernel.scaled(
                    known.map_or(by_count, |factor| SPREAD_WITH_SHAPES.map(|spread| (spread * factor).min(1.0))),
                ),
            );
            edits.extend((position > 0).then_some(Edit::MergeEvent(kernel.index)));
        }
    }
    let (action, snippet) = match inputs.stack.engine {
        Some(Engine::Vllm) => ("Start vLLM without `--enforce-eager` and `-O0`, which turn its compilation off.", None),
        Some(_) => (
            "Turn on the engine's compilation, which is still experimental.",
            Snippet::shell("sglang serve --model-path MODEL --enable-torch-compile"),
        ),
        None => (
            "Wrap the model once, before the loop. `TORCH_LOGS=graph_breaks` shows any code that is left out.",
            Snippet::python("model = torch.compile(model)  # PyTorch 2.0 or later"),
        ),
    };
    let kernels = step.per_step(chains.iter().map(Vec::len).sum());
    Some(Plan {
        title: "Compile the model with `torch.compile`".into(),
        problem: format!(
            "Unfused elementwise, norm and reduction kernels take {}.",
            step.part(step.time_of(chains.iter().flatten()))
        ),
        details: format!(
            "Each step has {} in {}.",
            counted(kernels, "such kernel"),
            counted(step.per_step(chains.len()), "chain")
        ),
        action: action.into(),
        location: costliest(longest).map(|kernel| location::of_event(inputs.context, &kernel)),
        code: snippet,
        edits,
        assumption: "each chain becomes one kernel that moves its remaining bytes at the bandwidth reached now".into(),
        chance: inputs.stack.engine.map(|_| Chance::Unlikely),
        ..Plan::default()
    })
}

fn is_fusable(inputs: &Inputs, kernel: &StepEvent) -> bool {
    use KernelType::{Activation, Elementwise, Norm, Reduce, Softmax};
    let is_pytorch_op =
        kernel.traits.author == Author::Eager || kernel.row().is_some_and(|row| row.name.starts_with("aten::"));
    // The compiler also replaces the batch norms of cuDNN and MIOpen.
    (is_pytorch_op || (kernel.traits.role == Some(Role::ChannelsFirstNorm) && inputs.stack.is_pytorch()))
        && matches!(kernel.kind(), Elementwise | Activation | Norm | Reduce | Softmax)
        && !matches!(kernel.traits.role, Some(Role::LayoutChange | Role::Foreach | Role::FusedOptimizer))
        && !inputs.attention.holds(kernel)
        && kernel.pass() != Pass::Optimizer
}

/// The runs of two or more fusable kernels that follow one another on a stream.
fn chains<'a>(inputs: &Inputs<'a>) -> Vec<Vec<StepEvent<'a>>> {
    let mut chains = Vec::new();
    for kernels in inputs.step.kernels_by_stream() {
        for run in kernels.split(|kernel| !is_fusable(inputs, kernel)) {
            let of_one_pass = run.chunk_by(|a, b| a.step() == b.step() && a.pass() == b.pass());
            chains.extend(
                of_one_pass.flat_map(|run| run.chunks(MAX_CHAIN)).filter(|chain| chain.len() >= 2).map(<[_]>::to_vec),
            );
        }
    }
    chains
}

/// The factor on a chain whose bytes are unknown.
fn factor_by_count(chain: &[StepEvent]) -> Estimate {
    let all = chain.iter().map(StepEvent::time).sum::<f64>().max(1.0);
    let longest = chain.iter().map(StepEvent::time).fold(0.0, f64::max);
    Estimate::by_case(|case| (OF_LONGEST.at(case) * longest + OF_OTHERS.at(case) * (all - longest)) / all)
}

/// For each op call of a fusion finding, the factor that its chain's bytes give.
fn factors_from_bytes(inputs: &Inputs) -> FxHashMap<usize, f64> {
    let analysis = inputs.context.analysis;
    let mut factors = FxHashMap::default();
    for &instance in inputs.diagnoses.fusion.iter().flat_map(|opportunity| &opportunity.instances) {
        for run in analysis.fusion.plans[instance.plan].runs.iter().filter(|run| run.kind == RunKind::Streaming) {
            let factor = run.expected_time(analysis, instance) / run.measured(analysis, instance).max(1.0);
            factors.extend(run.members.iter().map(|member| (instance.first_call + member, factor)));
        }
    }
    factors
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// Ten layers of a GEMM of 400 µs and these kernels, of 100 µs each.
    fn layers(kernels: &[&str]) -> Script {
        steps(|script| {
            script.repeat(10, |script| {
                script.kernel(BF16_GEMM, 400.0);
                for kernel in kernels {
                    script.kernel(kernel, 100.0);
                }
            });
        })
    }

    #[test]
    fn a_chain_is_found_without_shapes() {
        assert_proposed(&layers(&[EAGER; 6]), "compile", 1000.0 / (400.0 + 100.0 + 0.2 * 500.0));
    }

    #[test]
    fn generated_kernels_are_in_use() {
        assert_status(&layers(&["triton_poi_fused_add_mul_0", EAGER, EAGER]), "compile", InUse);
    }

    #[test]
    fn a_lone_kernel_and_custom_kernels_make_no_chain() {
        assert_not_proposed(&layers(&[EAGER]), "compile");
        assert_not_proposed(&layers(&["my_rms_norm", "my_rope"]), "compile");
    }
}

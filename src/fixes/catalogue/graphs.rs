//! Replay the step as a CUDA or HIP graph, so that no Python or dispatch runs between its kernels.

use super::prelude::*;
use crate::analysis::gaps::Cause;
use crate::analysis::serving::batch_size;
use crate::fixes::pauses;
use crate::math::percent;
use crate::trace::{CallKind, Interval, TextMemo};

/// The share of the dispatch time that stays, for the parts of a step that turn out not to be capturable.
const DISPATCH_KEPT: Estimate = Estimate::new(0.06, 0.0, 0.0);
/// Graphs cover the step from this percentage of its kernels, and a part of it from the second.
const COVERED_PERCENT: f64 = 90.0;
const PARTLY_COVERED_PERCENT: f64 = 20.0;
/// Each wait for the GPU ends a graph, so many of them make the capture hard.
const MAX_WAITS: u64 = 4;
const FAR_TOO_MANY_WAITS: u64 = 32;
/// A graph needs a launch of its own, so it saves little on fewer launches than this.
const MIN_LAUNCHES: u64 = 4;
const MAX_IDLE_PERCENT: f64 = 15.0;

pub const FIX: Fix = Fix {
    id: "graphs",
    name: "CUDA or HIP graphs",
    kind: LeverKind::Host,
    bound: "the host, launching kernels",
    rules: &["tiny-products"],
    remedy: Some(Remedy::CaptureGraph),
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Days,
        reason: "graphs remove host time reliably, but need fixed shapes and no waits inside",
        alternative_explanation: "the profiler's own overhead makes the host look slow",
        experiment: ExperimentKind::LaunchOverhead,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let graphs = if inputs.context.is_amd() { "HIP graphs" } else { "CUDA graphs" };
    if inputs.program.is_none() {
        return without_launches(inputs);
    }
    let Launches { eager, covered_percent } = Launches::count(inputs);
    let covering = format!("{graphs} launch {} of the kernels.", percentage(covered_percent));
    if covered_percent >= COVERED_PERCENT {
        return in_use(covering);
    }
    // The host's waits for kernels that the trace lacks look like host work to a replay.
    if 2.0 * step.times.idle_in(Cause::Unrecorded) > step.times.total {
        return Question {
            evidence: format!("The trace lacks the kernels of {}.", step.part(step.times.idle_in(Cause::Unrecorded))),
            how_to_record: "Record fewer steps, so that the profiler keeps every kernel. If graphs are in use, record \
                            once with them off."
                .into(),
            code: None,
            percent: step.percent(step.times.idle_in(Cause::Unrecorded)),
        }
        .cannot_tell();
    }
    if (eager as u64) < MIN_LAUNCHES {
        return ruled_out("There are too few launches to capture.");
    }
    let is_partial = covered_percent >= PARTLY_COVERED_PERCENT;
    let waits = step.per_step(inputs.waits.copies.len() + inputs.waits.explicit);
    let (mut action, code) = advice(inputs);
    if waits > MAX_WAITS {
        action +=
            &format!(" The host waits for the GPU {} a step, and no graph can span a wait.", counted(waits, "time"));
    }
    let has_few_launches = step.per_step(eager) < MIN_LAUNCHES && !is_partial;
    if has_few_launches {
        action += " A graph needs a launch of its own, so this gains only if one graph holds many steps.";
    }
    let (idle, launches) = (pauses::idle_between_launches(inputs), counted(step.per_step(eager), "launch"));
    let is_slowed = inputs.context.has_stacks_or_shapes();
    Plan {
        title: match (is_partial, has_few_launches) {
            (true, _) => format!("Extend the {graphs} to the whole step"),
            (_, true) => format!("Enable {graphs}, with many steps in each"),
            _ => format!("Enable {graphs}"),
        },
        problem: format!(
            "{} is idle for {} while the host makes {launches}.",
            step.idle_subject(idle),
            step.part(idle)
        ),
        details: if is_slowed {
            "Recording stacks and shapes slows the host, so time a step without the profiler first."
        } else {
            ""
        }
        .into(),
        action,
        location: launching_code(inputs),
        code,
        edits: vec![Edit::CaptureGraph(DISPATCH_KEPT)],
        assumption: "a graph replaces the per-op host work between one blocking call and the next".into(),
        chance: if waits > FAR_TOO_MANY_WAITS || has_few_launches {
            Some(Chance::Unlikely)
        } else {
            (waits > MAX_WAITS || inputs.trains || inputs.stack.is_xla()).then_some(Chance::Even)
        },
        partly_in_use: is_partial.then_some(covering),
        ..Plan::default()
    }
    .applies()
}

fn without_launches(inputs: &Inputs) -> Option<Assessment> {
    let (step, idle) = (&inputs.step, inputs.step.times.idle());
    if step.percent(idle) <= MAX_IDLE_PERCENT {
        return ruled_out(format!("The GPU is idle for only {}.", step.part(idle)));
    }
    Question {
        evidence: format!(
            "Without the host's launches, the trace cannot tell why the GPU is idle for {}.",
            step.part(idle)
        ),
        how_to_record: inputs.context.trace.capabilities.how_to_see_launches.into(),
        code: None,
        percent: step.percent(idle),
    }
    .cannot_tell()
}

struct Launches {
    /// The number of kernels that are launched one by one.
    eager: usize,
    covered_percent: f64,
}

impl Launches {
    fn count(inputs: &Inputs) -> Self {
        let trace = inputs.context.trace;
        let mut kinds = TextMemo::new(&trace.strings);
        let (mut eager, mut replayed) = (0, 0);
        for call in inputs.step.events().filter_map(|each| each.event.launch()).map(|launch| launch.call(trace)) {
            match kinds.get(call.name, || CallKind::of(&trace.strings[call.name])) {
                CallKind::GraphLaunch => replayed += 1,
                CallKind::KernelLaunch => eager += 1,
                _ => {}
            }
        }
        Self { eager, covered_percent: percent(f64::from(replayed), f64::from(replayed) + eager as f64) }
    }
}

/// The code that makes the launches of one step.
fn launching_code(inputs: &Inputs) -> Option<String> {
    let (trace, first) = (inputs.context.trace, inputs.step.kernels().find(|kernel| kernel.event.launch().is_some())?);
    let thread = first.event.launch()?.thread;
    let launches = || {
        let of_step = inputs.step.kernels().filter(|kernel| kernel.step() == first.step());
        of_step
            .filter_map(|kernel| kernel.event.launch())
            .filter(|launch| launch.thread == thread)
            .map(|launch| launch.start(trace))
    };
    location::of_host_time(inputs.context, thread, Interval::new(launches().min()?, launches().max()?))
}

fn advice(inputs: &Inputs) -> (String, Option<Snippet>) {
    let stack = inputs.stack;
    let (action, code) = match stack.engine {
        Some(Engine::Vllm) => (
            "Start vLLM without `--enforce-eager`. Steps above the largest captured size also run eagerly, so capture \
             sizes that cover these.",
            Snippet::shell(format!("vllm serve MODEL{}  # without --enforce-eager", vllm_capture_size(inputs))),
        ),
        Some(Engine::Sglang) => (
            "Start SGLang without `--disable-decode-cuda-graph` and `--disable-prefill-cuda-graph`, and capture up to \
             the largest batch that you serve.",
            Snippet::shell("sglang serve --model-path MODEL --cuda-graph-max-bs-decode LARGEST_BATCH"),
        ),
        Some(Engine::LlamaCpp) => (
            "Build llama.cpp with `GGML_CUDA_GRAPHS` or `GGML_HIP_GRAPHS` on, and leave its switch unset.",
            Snippet::shell("unset GGML_CUDA_DISABLE_GRAPHS"),
        ),
        None if stack.is_xla() => (
            "Put the whole step under one `jax.jit`. XLA turns its command buffers off while it is profiled, so first \
             record again with them on.",
            Snippet::shell("export XLA_FLAGS=--xla_enable_command_buffers_during_profiling=true"),
        ),
        None if !stack.is_pytorch() => (
            "Capture the repeated launches from their stream once, and replay the graph.",
            Snippet::cpp(CAPTURE_IN_CPP.replace("cuda", if inputs.context.is_amd() { "hip" } else { "cuda" })),
        ),
        None if stack.is_compiled => (
            "The model is compiled already, so let the compiler capture it. Shapes must stay the same.",
            Snippet::python("model = torch.compile(model, mode=\"reduce-overhead\")"),
        ),
        None if inputs.trains => (
            "Capture the forward pass, the backward pass and the optimizer as one graph. Shapes must stay the same, and \
             Adam needs `capturable=True`.",
            Snippet::python(CAPTURE_IN_PYTHON.replace("STEP", "train_step")),
        ),
        None => (
            "Capture the forward pass once and replay it. Pad inputs to a few fixed shapes, with a graph for each.",
            Snippet::python(CAPTURE_IN_PYTHON.replace("STEP", "model")),
        ),
    };
    (action.into(), code)
}

/// The option that makes vLLM capture the largest step of the trace, or nothing if the steps are not annotated.
fn vllm_capture_size(inputs: &Inputs) -> String {
    let steps = inputs.context.analysis.serving.list().iter().map(|step| step.tokens);
    match steps.max_by_key(|&tokens| batch_size(tokens)) {
        Some(tokens) if tokens.prefill.q > 0 => {
            format!(" -cc.max_prefill_cudagraph_capture_tokens={}", batch_size(tokens).min(1 << 20).next_power_of_two())
        }
        _ => String::new(),
    }
}

const CAPTURE_IN_PYTHON: &str = "\
graph = torch.cuda.CUDAGraph()  # after a few warm-up steps on a side stream
with torch.cuda.graph(graph):
    static_out = STEP(static_batch)
static_batch.copy_(batch); graph.replay()  # each step";

const CAPTURE_IN_CPP: &str = "\
cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
launch_kernels(stream);
cudaStreamEndCapture(stream, &graph);
cudaGraphInstantiateWithFlags(&exec, graph, 0);
cudaGraphLaunch(exec, stream);  // each iteration";

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// Fifty kernels a step, each after 100 µs of host work.
    fn eager(op: &'static str, kernel_micros: f64) -> Script {
        steps(|script| {
            script.repeat(50, |script| {
                script.host(90.0);
                script.op(op, "", BF16_GEMM, kernel_micros);
            });
        })
    }

    #[test]
    fn a_graph_leaves_only_the_kernels() {
        let fix = assert_proposed(&eager("aten::mm", 39.0), "graphs", 2.5);
        assert!(fix.advice().contains("torch.cuda.graph") && !fix.advice().contains("vllm"), "{fix:?}");
    }

    #[test]
    fn an_engine_is_given_its_own_option() {
        let fix = assert_proposed(&eager("vllm::gemm", 39.0), "graphs", 2.5);
        assert!(fix.advice().contains("--enforce-eager") && !fix.advice().contains("torch."), "{fix:?}");
    }

    #[test]
    fn a_step_of_graph_launches_is_in_use() {
        let replayed = steps(|script| {
            script.host(500.0);
            script.replay_graph(&[(BF16_GEMM, 5.0); 50]);
        });
        assert_status(&replayed, "graphs", InUse);
    }

    #[test]
    fn one_launch_a_step_needs_a_graph_of_many_steps() {
        let script = steps(|script| {
            script.annotation("Torch-Compiled Region: 0/0", |script| script.host(200.0));
            script.op("aten::mv", "", BF16_GEMM, 5.0);
        });
        let fix = fix(&script, "graphs").unwrap();
        assert!(fix.advice().contains("many steps") && fix.advice().contains("reduce-overhead"), "{fix:?}");
    }

    #[test]
    fn a_host_that_keeps_ahead_gains_nothing() {
        assert_status(&eager("aten::mm", 110.0), "graphs", TooSmall);
    }
}

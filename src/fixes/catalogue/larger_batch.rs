//! Double the batch, where the kernels are too small to fill the GPU. It gains throughput, and never shortens a step.

use super::prelude::*;
use crate::analysis::gaps::Cause;
use crate::analysis::passes::Pass;
use crate::fixes::decode::reads_weights;
use crate::math::percent;

/// The factors on a kernel's time when the batch doubles: one that leaves the GPU mostly empty, an MoE layer, which
/// then reads more of its experts, and any other.
const SPARE_ROOM: Estimate = Estimate::new(1.5, 1.2, 1.05);
const MORE_EXPERTS: Estimate = Estimate::new(1.8, 1.4, 1.1);
const FULL: Estimate = Estimate::new(2.05, 2.0, 1.8);
/// A kernel this short is mostly its fixed cost. So is one of up to the second time, if it leaves half the SMs idle.
const SHORT_NANOS: f64 = 8_000.0;
const NARROW_NANOS: f64 = 50_000.0;
const MIN_SPARE_PERCENT: f64 = 50.0;
const MAX_UNEXPLAINED_PERCENT: f64 = 25.0;
/// A step with fewer kernels is a benchmark of an op, which has no batch to speak of.
const MIN_KERNELS: u64 = 8;

pub const FIX: Fix = Fix {
    id: "larger-batch",
    name: "A larger batch",
    kind: LeverKind::Kernel,
    bound: "work too small to fill the GPU",
    rules: &["small-work", "expert-weights", "decode-attention"],
    remedy: None,
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Unlikely,
        effort: Effort::Hours,
        reason: "it needs the memory and the demand, and it changes latency or convergence",
        alternative_explanation: "the kernels are slow at any size",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let is_model = (inputs.stack.framework.is_some() || inputs.stack.engine.is_some())
        && step.per_step(step.kernels().count()) >= MIN_KERNELS;
    // Nothing says how waiting, or idle time of unknown cause, grows with the batch.
    let unexplained = step.times.exposed_communication + if inputs.program.is_none() { step.times.idle() } else { 0.0 };
    if !is_model || step.percent(unexplained) > MAX_UNEXPLAINED_PERCENT {
        return None;
    }
    let (mut edits, mut spare) = (vec![Edit::ScaleHostWork(Cause::DataLoading, Estimate::exactly(2.0))], Vec::new());
    for each in step.events().filter(|each| each.pass() != Pass::Optimizer) {
        let factor = match each.kind() {
            // Gradients have the size of the weights.
            KernelType::Collective if inputs.trains => continue,
            KernelType::Collective | KernelType::MemCpy => FULL,
            KernelType::MoeGemm if reads_weights(inputs, &each) => MORE_EXPERTS,
            _ if reads_weights(inputs, &each) || is_small(inputs, &each) => SPARE_ROOM,
            _ => FULL,
        };
        spare.extend((factor != FULL).then_some(each));
        edits.push(each.scaled(factor));
    }
    let share = percent(step.time_of(&spare), step.kernel_time(|_| true)).min(100.0);
    if share < MIN_SPARE_PERCENT {
        return ruled_out(format!("Kernels that fill the GPU take {} of the kernel time.", percentage(100.0 - share)));
    }
    let lead = costliest(&spare)?;
    let now = inputs.decode_tokens(&lead);
    Plan {
        title: now.map_or("Double the batch size".into(), |now| format!("Raise the decode batch from {now} to {}", 2 * now)),
        problem: format!("The batch is too small for this GPU: {} of the kernel time would grow far less than the batch does.", percentage(share)),
        action: match inputs.stack.engine {
            Some(_) => "Send more requests at once, and see that no limit of the engine or its KV cache holds them back. Each token then takes longer.",
            None if inputs.trains => "Double the batch if memory allows, and adjust the learning rate or halve the gradient accumulation.",
            None => "Run twice as many inputs in each call, if memory and latency allow.",
        }
        .into(),
        location: Some(location::of_event(inputs.context, &lead)),
        code: match inputs.stack.engine.zip(now.map(|now| 2 * now)) {
            Some((Engine::Vllm, requests)) => Snippet::shell(format!("vllm serve MODEL --max-num-seqs {requests}  # if it is lower now")),
            Some((Engine::Sglang, requests)) => {
                Snippet::shell(format!("sglang serve --model-path MODEL --max-running-requests {requests}  # if it is lower now"))
            }
            _ => None,
        },
        edits,
        assumption: "twice the batch fits in memory, and only the kernels that fill the GPU take twice as long".into(),
        doubles_work: true,
        ..Plan::default()
    }
    .applies()
}

fn is_small(inputs: &Inputs, kernel: &StepEvent) -> bool {
    let context = inputs.context;
    let blocks = kernel.event.geometry(context.trace, context.gpu).blocks;
    let leaves_sms_idle = context.sm_count().is_some_and(|sms| (1..=u64::from(sms / 2)).contains(&blocks));
    kernel.time() < if leaves_sms_idle { NARROW_NANOS } else { SHORT_NANOS }
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    fn graph_of(kernel_micros: f64) -> Script {
        steps(|script| script.replay_graph(&[(BF16_GEMM, kernel_micros); 100]))
    }

    #[test]
    fn small_kernels_gain_throughput_while_the_step_grows() {
        let pricing = assert_proposed(&graph_of(5.0), "larger-batch", 2.0 / 1.2).pricing.unwrap();
        assert!(pricing.is_throughput && pricing.after_ms > pricing.before_ms, "{pricing:?}");
    }

    #[test]
    fn kernels_that_fill_the_gpu_already_gain_nothing() {
        assert_status(&graph_of(500.0), "larger-batch", TooSmall);
    }

    #[test]
    fn many_small_kernels_beside_one_large_one_are_not_enough() {
        let script = steps(|script| {
            script.replay_graph(&[(BF16_GEMM, 5.0); 100]);
            script.kernel(BF16_GEMM, 600.0);
        });
        assert_not_proposed(&script, "larger-batch");
    }
}

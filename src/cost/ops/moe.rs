//! Mixture-of-experts (MoE) layers whose weights are among their arguments.

use crate::cost::Category::{MoeAux, MoeFused, MoeUnfused};
use crate::cost::args::count;
use crate::cost::builder::CostBuilder;
use crate::cost::dtype::Dtype;
use crate::cost::kernel::LowerName;
use crate::cost::model::Op;
use crate::cost::{Args, Cost, Invocation, KernelType, Slot, Stage, Work, kernel_type};

pub const OPS: &[Op] = &[
    Op::subtree("vllm::rocm_aiter_fused_moe aiter::fused_moe_", MoeFused, |call| {
        MoeLayer::from_weights(call.args, 0, last_size(call.args, 3)?)?.shared(call.args)?.quantising().of_stage(call)
    })
    .with_stages(numbered_stages),
    Op::subtree("aiter::{fmoe_g1u1,fmoe_fp8_blockscale_g1u1}", MoeFused, |call| {
        MoeLayer {
            result_type: call.args.tensor(0)?.dtype(),
            ..MoeLayer::from_weights(call.args, 1, call.args.size(8)?)?
        }
        .fused()
    }),
    Op::direct("vllm::{,inplace_,outplace_}fused_experts", MoeUnfused, |call| triton_layer(call, &[7, 8]))
        .with_stages(alternating_stages),
    Op::direct("sglang::{inplace,outplace}_fused_experts", MoeUnfused, |call| triton_layer(call, &[7, 9, 10, 11]))
        .with_stages(alternating_stages),
    Op::subtree("aiter::ck_moe_stage1", MoeUnfused, |call| up_alone(call.args, 6)),
    Op::subtree("aiter::moe_cktile2stages_gemm1_ck", MoeUnfused, |call| up_alone(call.args, 2)),
    Op::subtree("aiter::ck_moe_stage2", MoeUnfused, |call| down_alone(call.args, 2)),
    Op::subtree("aiter::moe_cktile2stages_gemm2_ck", MoeUnfused, |call| down_alone(call.args, 1)),
    Op::subtree("sglang_profiler::fused_moe_triton_kernels_invoke_fused_moe_kernel", MoeUnfused, one_gemm),
    Op::direct("_moe_C::moe_sum", MoeAux, |call| {
        let x = call.args.tensor(0)?;
        CostBuilder::vector(x.elements(), x.dtype(), Work::Other).read(x).write_like(call.args.tensor(1)?).finish()
    }),
];

const EVEN_ROUTING: &str = "bytes assume that tokens spread evenly over the experts";

/// Whether a kernel may run the experts' GEMMs, unlike the routing, quantisation and activation kernels around them.
pub fn may_hold_experts(kernel: &str) -> bool {
    let kind = kernel_type(kernel);
    kind.is_matrix() || kind == KernelType::Unknown
}

/// Takes the expert kernels of a layer in pairs, up and then down. An odd number of them gets no stages.
pub fn alternating_stages(kernels: &[&str]) -> Vec<Option<Stage>> {
    let is_expert: Vec<bool> = kernels.iter().map(|kernel| kernel_type(kernel) == KernelType::MoeGemm).collect();
    let paired = is_expert.iter().filter(|&&is_expert| is_expert).count() % 2 == 0;
    let mut stages = [Stage::Up, Stage::Down].into_iter().cycle();
    is_expert.into_iter().map(|is_expert| if is_expert && paired { stages.next() } else { None }).collect()
}

/// Reads the stage from the names of FlyDSL's kernels. Any other kernels stay together as one fused row.
fn numbered_stages(kernels: &[&str]) -> Vec<Option<Stage>> {
    let stage = |name: LowerName| {
        if name.has("moe_gemm1 _moe1_") {
            Some(Stage::Up)
        } else if name.has("moe_gemm2 _moe2_") {
            Some(Stage::Down)
        } else {
            None
        }
    };
    kernels.iter().map(|kernel| stage(LowerName::new(kernel))).collect()
}

/// Costs the Triton layer of vLLM and SGLang. `w8a8` lists the slots in which their releases keep the flags that ask for
/// 8-bit activations.
fn triton_layer(call: &Invocation, w8a8: &[usize]) -> Option<Cost> {
    // Only its stages are costed: it never runs as one fused kernel.
    call.stage?;
    let layer = MoeLayer::from_weights(call.args, 0, last_size(call.args, 4)?)?.shared(call.args)?;
    let flags: Vec<bool> = w8a8.iter().filter_map(|&slot| call.args.flag(slot)).collect();
    let quantises = if flags.is_empty() { layer.weight_type == Some(Dtype::FP8) } else { flags.contains(&true) };
    if quantises { layer.quantising() } else { layer }.of_stage(call)
}

/// The sizes and types of an MoE layer. Each token passes through `top_k` of the experts, each an MLP from `hidden` to
/// `width` and back.
#[derive(Clone, Copy)]
pub struct MoeLayer {
    pub tokens: u64,
    pub experts: u64,
    /// The share of the experts that this GPU holds.
    pub local_share: f64,
    pub top_k: u64,
    pub hidden: u64,
    pub width: u64,
    /// 2 if the up projection has a gate, else 1.
    pub gates: u64,
    pub input_type: Option<Dtype>,
    pub weight_type: Option<Dtype>,
    /// The type whose peak applies.
    pub arithmetic: Option<Dtype>,
    pub result_type: Option<Dtype>,
}

impl MoeLayer {
    /// Reads a layer from its input `[T,H]` and the weights after it, `[E,g·I,H]` and `[E,H,I]`, whose last axis may be
    /// packed.
    fn from_weights(args: &Args, input: usize, top_k: u64) -> Option<Self> {
        let ([tokens, hidden], [experts, up_rows, stored_hidden]) = (args.shape(input)?, args.shape(input + 1)?);
        let [_, _, stored_width] = args.shape(input + 2)?;
        let (packing, weight_type) = unpacked(args.tensor(input + 1)?, hidden, stored_hidden)?;
        let (width, input_type) = (stored_width.checked_mul(packing)?, args.tensor(input)?.dtype());
        let gates = gates(up_rows, width)?;
        let (arithmetic, result_type) = (input_type, input_type.map(Dtype::widened));
        Some(Self {
            tokens,
            experts,
            local_share: 1.0,
            top_k,
            hidden,
            width,
            gates,
            input_type,
            weight_type,
            arithmetic,
            result_type,
        })
    }

    /// Allows for expert parallelism, under which the weights are the local experts only. The op is then given a vector
    /// of integers with an entry for every expert, and perhaps one to spare.
    fn shared(self, args: &Args) -> Option<Self> {
        let mut layer = self;
        for slot in args.slots().iter().skip(5).filter(|slot| matches!(slot.dtype(), Some(Dtype::INT32 | Dtype::INT64)))
        {
            match slot.dims[..] {
                // A count of the rows in use: the input is a buffer, whose shape does not show the work.
                [1] => return None,
                [entries] if entries > self.experts => {
                    layer.experts = if entries.is_multiple_of(self.experts) { entries } else { entries - 1 };
                    layer.local_share = self.experts as f64 / layer.experts as f64;
                }
                _ => {}
            }
        }
        Some(layer)
    }

    /// Takes the op to quantise its input to the type of its weights, if they have 8 bits.
    fn quantising(self) -> Self {
        Self { arithmetic: self.weight_type.filter(|dtype| dtype.size == 1.0).or(self.arithmetic), ..self }
    }

    /// The shape of the activations between the two GEMMs, on this GPU.
    fn between(self) -> [u64; 3] {
        let tokens =
            if self.local_share < 1.0 { (self.tokens as f64 * self.local_share).ceil() as u64 } else { self.tokens };
        [tokens, self.top_k, self.width]
    }

    fn of_stage(self, call: &Invocation) -> Option<Cost> {
        match call.stage {
            Some(Stage::Up) => self.up(),
            Some(Stage::Down) => self.down(),
            _ if call.kernels.iter().any(|kernel| may_hold_experts(kernel)) => self.fused(),
            _ => None,
        }
    }

    pub fn up(self) -> Option<Cost> {
        let builder = self.builder(self.gates, 0.0)?.read_as(&[self.tokens, self.hidden], self.input_type);
        builder.write(&self.between(), self.result_type).finish()
    }

    pub fn down(self) -> Option<Cost> {
        let builder = self.builder(1, 0.0)?.read_as(&self.between(), self.input_type);
        builder.write(&[self.tokens, self.hidden], self.result_type).finish()
    }

    pub fn fused(self) -> Option<Cost> {
        let dims = [self.tokens, self.hidden];
        let weighted_sum = count(&dims) * (2.0 * self.top_k as f64 - 1.0);
        self.builder(self.gates + 1, weighted_sum)?
            .read_as(&dims, self.input_type)
            .write(&dims, self.result_type)
            .finish()
    }

    /// Starts a cost with the FLOPs and the weights of this many `hidden × width` matrices in each expert.
    fn builder(self, matrices: u64, other_flops: f64) -> Option<CostBuilder> {
        let Self { tokens, experts, top_k, .. } = self;
        if !(1..=experts).contains(&top_k) {
            return None;
        }
        let weights = count(&[matrices, self.hidden, self.width]);
        let untouched = (1.0 - top_k as f64 / experts as f64).powi(tokens.try_into().unwrap_or(i32::MAX));
        let flops = self.local_share * (count(&[2, tokens, top_k]) * weights + other_flops);
        let builder = CostBuilder::matrix(flops, self.arithmetic, Work::Moe { tokens, experts, top_k });
        let touched = self.local_share * experts as f64 * (1.0 - untouched);
        Some(builder.extra_traffic(touched * weights, self.weight_type).assuming(EVEN_ROUTING))
    }
}

/// How many values share a stored element of `weights`, and the type of one value.
fn unpacked(weights: &Slot, values: u64, stored: u64) -> Option<(u64, Option<Dtype>)> {
    let packing = values.checked_div(stored).filter(|&packing| packing > 0 && values.is_multiple_of(stored))?;
    Some((packing, weights.dtype().map(|dtype| Dtype { size: dtype.size / packing as f64, ..dtype })))
}

fn gates(up_rows: u64, width: u64) -> Option<u64> {
    [1, 2].into_iter().find(|&gates| width.checked_mul(gates) == Some(up_rows))
}

fn last_size(args: &Args, slot: usize) -> Option<u64> {
    args.shape(slot).map(|[_, size]| size)
}

/// The width and type of activations. Packed fp4 ones are twice as wide as their slot says.
fn activations(slot: &Slot) -> Option<(u64, Option<Dtype>)> {
    let stored = *slot.dims.last()?;
    Some(if slot.dtype() == Some(Dtype::FP4_PAIR) {
        (stored.checked_mul(2)?, Some(Dtype::FP4))
    } else {
        (stored, slot.dtype())
    })
}

/// Costs an op that runs only the up projection: input `[T,H]`, weights `[E,g·I,H]`, and `[T,k,I]` in slot `result`.
fn up_alone(args: &Args, result: usize) -> Option<Cost> {
    let ([tokens, _], [experts, up_rows, stored], [_, top_k, width]) =
        (args.shape(0)?, args.shape(1)?, args.shape(result)?);
    let (hidden, input_type) = activations(args.tensor(0)?)?;
    let (_, weight_type) = unpacked(args.tensor(1)?, hidden, stored)?;
    let (gates, result_type) = (gates(up_rows, width)?, args.tensor(result)?.dtype());
    MoeLayer {
        tokens,
        experts,
        local_share: 1.0,
        top_k,
        hidden,
        width,
        gates,
        input_type,
        weight_type,
        arithmetic: input_type,
        result_type,
    }
    .up()
}

/// Costs an op that runs only the down projection: input `[T,k,I]`, and `[E,H,I]` in slot `weights`.
fn down_alone(args: &Args, weights: usize) -> Option<Cost> {
    let ([tokens, top_k, _], [experts, hidden, stored]) = (args.shape(0)?, args.shape(weights)?);
    let (width, input_type) = activations(args.tensor(0)?)?;
    let (_, weight_type) = unpacked(args.tensor(weights)?, width, stored)?;
    MoeLayer {
        tokens,
        experts,
        local_share: 1.0,
        top_k,
        hidden,
        width,
        gates: 1,
        input_type,
        weight_type,
        arithmetic: input_type,
        result_type: Some(Dtype::TWO_BYTES),
    }
    .down()
}

/// Costs an op that runs either projection, with weights `[E,N,K]`. The up projection has an input row for each token,
/// and the down projection one for each pair of token and expert.
fn one_gemm(call: &Invocation) -> Option<Cost> {
    let args = call.args;
    let (x, [experts, width, stored], [tokens, top_k]) = (args.tensor(0)?, args.shape(1)?, args.shape(8)?);
    let (hidden, input_type) = activations(x)?;
    let (_, weight_type) = unpacked(args.tensor(1)?, hidden, stored)?;
    let result_type = Some(Dtype::TWO_BYTES);
    let experts = MoeLayer {
        tokens,
        experts,
        local_share: 1.0,
        top_k,
        hidden,
        width,
        gates: 1,
        input_type,
        weight_type,
        arithmetic: input_type,
        result_type,
    };
    experts.builder(1, 0.0)?.read(x).write(&[tokens, top_k, width], result_type).finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cost::testing::{Call, call};
    use crate::hardware::Precision;

    // Two tokens, each routed to 2 of 4 experts, touch 4 × (1 − ½²) = 3 of them. H is 8 and I is 6.
    const LAYER: &str = "bf16[2,8] bf16[4,12,8] bf16[4,8,6] fp32[2,2] i32[2,2]";
    const UP_FIGURES: (u64, u64) = (2 * 4 * 96, 2 * (16 + 3 * 96 + 24));
    const DOWN_FIGURES: (u64, u64) = (2 * 4 * 48, 2 * (24 + 3 * 48 + 16));

    #[test]
    fn a_fused_layer_keeps_its_activations_on_chip() {
        let fused = Call { kernels: &["fmoe_bf16_g1u1_silu"], ..call("aiter::fused_moe_", LAYER) };
        assert_eq!(fused.figures(), (768 + 384 + 16 * 3, 2 * (32 + 3 * 144)));
        assert_eq!(Call { kernels: &["MoeSortingKernel"], ..fused }.cost(), None);
    }

    #[test]
    fn packed_weights_are_wider_than_their_slots() {
        let packed =
            Call { kernels: &["fmoe"], ..call("aiter::fused_moe_", "bf16[2,8] u8[4,12,4] u8[4,8,3] fp32[2,2]") };
        assert_eq!(packed.figures(), (1200, 64 + 3 * 72));
    }

    #[test]
    fn stages_of_one_op() {
        let layer = call("vllm::inplace_fused_experts", LAYER);
        assert_eq!(Call { stage: Some(Stage::Up), ..layer }.figures(), UP_FIGURES);
        assert_eq!(Call { stage: Some(Stage::Down), ..layer }.figures(), DOWN_FIGURES);
        assert_eq!(layer.cost(), None);
    }

    #[test]
    fn stages_as_ops_of_their_own() {
        assert_eq!(call("aiter::ck_moe_stage1", "bf16[2,8] bf16[4,12,8] -*4 bf16[2,2,6]").figures(), UP_FIGURES);
        assert_eq!(call("aiter::ck_moe_stage2", "bf16[2,2,6] - bf16[4,8,6]").figures(), DOWN_FIGURES);
        let name = "sglang_profiler::fused_moe_triton_kernels_invoke_fused_moe_kernel_7";
        assert_eq!(call(name, "bf16[2,8] bf16[4,12,8] -*6 i32[2,2]").figures(), (768, 2 * (16 + 288 + 48)));
    }

    #[test]
    fn expert_kernels_must_pair_up() {
        assert_eq!(
            alternating_stages(&["fused_moe_kernel", "act_and_mul", "fused_moe_kernel"]),
            [Some(Stage::Up), None, Some(Stage::Down)]
        );
        assert_eq!(alternating_stages(&["fused_moe_kernel"]), [None]);
        assert_eq!(
            numbered_stages(&["moe_sorting", "moe_gemm1_0", "moe_gemm2_0"]),
            [None, Some(Stage::Up), Some(Stage::Down)]
        );
    }

    #[test]
    fn a_gpu_with_half_of_the_experts_does_half_of_the_work() {
        let up = |name, args| Call { stage: Some(Stage::Up), ..call(name, args) }.cost();
        // Of 4 experts 3 are touched, and half of those are here.
        let half = Some((384.0, Some(2.0 * (16.0 + 1.5 * 96.0 + 12.0))));
        let masked = up("aiter::fused_moe_", "bf16[2,8] bf16[2,12,8] bf16[2,8,6] fp32[2,2] i32[2,2] i32[5]");
        assert_eq!(masked.map(|cost| (cost.flops, cost.bytes)), half);
        let mapped = up("vllm::fused_experts", "bf16[2,8] bf16[2,12,8] bf16[2,8,6] fp32[2,2] i32[2,2] -*9 i32[4]");
        assert_eq!(mapped.map(|cost| (cost.flops, cost.bytes)), half);
        assert_eq!(
            up("aiter::fused_moe_", "bf16[2,8] bf16[2,12,8] bf16[2,8,6] fp32[2,2] i32[2,2] i32[5] -*8 i32[1]"),
            None
        );
    }

    #[test]
    fn an_op_that_quantises_its_input_has_the_peak_of_its_weights() {
        let precision =
            |name, args| Call { stage: Some(Stage::Up), ..call(name, args) }.cost().unwrap().precision.unwrap();
        assert_eq!(precision("aiter::fused_moe_", "bf16[2,8] fp8[4,12,8] fp8[4,8,6] fp32[2,2]"), Precision::Fp8);
        let sglang = "sglang::inplace_fused_experts";
        assert_eq!(
            precision(sglang, "bf16[2,8] fp8[4,12,8] fp8[4,8,6] - i32[2,2] -*3 =True =False =True"),
            Precision::Fp8
        );
        assert_eq!(
            precision(sglang, "bf16[2,8] i8[4,12,8] i8[4,8,6] - i32[2,2] -*3 =True =False =False =False =True"),
            Precision::Bf16
        );
    }
}

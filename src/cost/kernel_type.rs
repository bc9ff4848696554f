//! What kind of work a kernel does, judged by its name alone.

use super::collective::collective;
use super::kernel::{LowerName, is_generated, is_layout_change};

/// The kind of work that a kernel does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KernelType {
    MemCpy,
    Collective,
    MoeGemm,
    Norm,
    Attention,
    KvCacheStore,
    MoeRouting,
    Rotary,
    Quantisation,
    Activation,
    Gemm,
    Convolution,
    Softmax,
    Reduce,
    Elementwise,
    Unknown,
}

impl KernelType {
    pub fn name(self) -> &'static str {
        match self {
            Self::MemCpy => "MemCpy",
            Self::Collective => "Collective",
            Self::MoeGemm => "MoE GEMM",
            Self::Norm => "Norm",
            Self::Attention => "Attention",
            Self::KvCacheStore => "KV cache store",
            Self::MoeRouting => "MoE routing",
            Self::Rotary => "Rotary",
            Self::Quantisation => "Quantisation",
            Self::Activation => "Activation",
            Self::Gemm => "GEMM",
            Self::Convolution => "Convolution",
            Self::Softmax => "Softmax",
            Self::Reduce => "Reduce",
            Self::Elementwise => "Elementwise",
            Self::Unknown => "Unknown",
        }
    }

    pub fn is_matrix(self) -> bool {
        matches!(self, Self::MoeGemm | Self::Gemm | Self::Convolution)
    }
}

/// Name patterns for each type. The first line that fits wins. See `LowerName::has` for the notation.
type Rules = &'static [(KernelType, &'static str)];

const RULES: Rules = &[
    (KernelType::MemCpy, "memcpy memory_copy_ rocclr_copybuffer"),
    (
        KernelType::MoeRouting,
        "topk_forward topkgating topk_softmax grouped_topk moe_fused_gate bitmatrix combined_routing routingindices \
         routingmain moesorting moe_sorting moe_align count_and_sort_expert moe_sum finalizekernel finalizemoerouting \
         finalize_matmul expandinputrows",
    ),
    (
        KernelType::MoeGemm,
        "matmul_ogs ^fmoe moe_gemm moegemm moe_mxgemm moeflatmm fused_moe_kernel marlin_moe moe_wna16 swiglu+gemm \
         swiglu+bmm ^bmm_+dynbatch _moe1_ _moe2_",
    ),
    (
        KernelType::Norm,
        "rmsnorm rms_norm layer_norm layernorm l2norm batch_norm batchnorm group_norm groupnorm instance_norm \
         ^bn_fw ^bn_bw ^ln_fwd ^ln_bwd rowwisemoments gammabeta computefusedparams computeinternalgradients \
         cucomputegradinput",
    ),
    (KernelType::KvCacheStore, "reshape_and_cache concat_and_cache store_kvcache set_kv_buffer append_paged_kv"),
    (
        KernelType::Attention,
        "attention fmha flash_attn flashattn flash_fwd flash_bwd attn_fwd attn_bwd _sdpa_ reduce_segments ^sage_fwd \
         bwd_kernel_dk_dv bwd_kernel_dq batchprefill batchdecode mergestates ^mla_ ^pa_decode ^pa_fwd aiter+^pa_ \
         _fwd_grouped_kernel_stage _fwd_kernel_stage ^kernel_mha",
    ),
    (
        KernelType::Convolution,
        "fprop dgrad wgrad convolve convolution conv2d conv3d conv_fwd conv_bwd conv_depthwise naive_conv asmconv \
         miopenconv scudnn hcudnn 884cudnn 1688cudnn 16816cudnn winograd implicit_gemm igemm_fwd igemm_bwd igemm_wrw \
         xdlops_bwd_weight im2col im2d2col col2im fft2d_",
    ),
    (
        KernelType::Gemm,
        "cijk_ nvjet wvsplitk splitkreduce cublas xmma_gemm cutlass+gemm _gemm_ gemm_kernel kernel_gemm gemv marlin \
         machete llgemm mul_mat_",
    ),
    (KernelType::Rotary, "rotary ^rope"),
    (KernelType::Quantisation, "_quant quantize ^quant_"),
    (KernelType::Activation, "act_and_mul ^silu ^gelu swiglu geglu"),
    (KernelType::Softmax, "softmax"),
    (KernelType::Elementwise, "elementwise direct_copy_kernel catarraybatchedcopy embedding gather_kernel indexselect"),
    (KernelType::Gemm, "gemm matmul ^bmm scaled_mm"),
    (KernelType::Reduce, "reduce_kernel devicereduce devicescan scan_innermost scan_outer"),
    (KernelType::Elementwise, "multi_tensor_apply fused_dropout fillbuffer memset subtensoropwith"),
];

/// The rules for kernels from `torch.compile`. It names a kernel after every op that fed it, so a pointwise one may
/// well say `addmm` or `convolution`.
const GENERATED_RULES: Rules = &[
    (KernelType::Attention, "triton_tem_+attention"),
    (KernelType::Convolution, "triton_tem_+convolution"),
    (KernelType::Gemm, "triton_tem_"),
    (KernelType::Norm, "layer_norm rms_norm batch_norm group_norm mean+pow+rsqrt"),
    (KernelType::Softmax, "softmax"),
    (KernelType::Reduce, "triton_red_ triton_per_"),
    (KernelType::Activation, "^silu ^gelu"),
    (KernelType::Elementwise, "triton_"),
];

pub fn kernel_type(kernel: &str) -> KernelType {
    if is_layout_change(kernel) {
        return KernelType::Elementwise;
    }
    if collective(kernel).is_some() {
        return KernelType::Collective;
    }
    let name = LowerName::new(kernel);
    let rules = if is_generated(&name) { GENERATED_RULES } else { RULES };
    rules.iter().find(|(_, patterns)| name.has(patterns)).map_or(KernelType::Unknown, |(kind, _)| *kind)
}

#[cfg(test)]
mod tests {
    use super::KernelType::*;
    use super::*;

    #[test]
    fn names_that_mention_two_kinds_of_work() {
        let cases = [
            ("_matmul_ogs_NNT_bf16xbf16xmxfp4_16x128x256x1_swiglu", MoeGemm),
            ("_swiglu_forward_kernel", Activation),
            ("_finalize_matmul_scatter_bf16", MoeRouting),
            ("_ZN5aiter24add_rmsnorm_quant_kernel", Norm),
            ("sm90_xmma_gemm_bf16bf16_bf16f32_gelu_tilesize128x128x64", Gemm),
            ("sm80_xmma_fprop_implicit_gemm_tf32f32", Convolution),
            ("cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma", Attention),
            ("void splitKreduce_kernel<float>", Gemm),
            ("void vllm::reshape_and_cache_flash_kernel<__nv_bfloat16>", KvCacheStore),
            ("void at::native::vectorized_elementwise_kernel<4, at::native::GeluCUDAKernelImpl>", Activation),
            ("void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float>>", Reduce),
            ("void cunn_SoftMaxForward<8, float>", Softmax),
            ("triton_poi_fused_addmm_convolution_view_3", Elementwise),
            ("triton_red_fused_add_mean_mul_pow_rsqrt_0", Norm),
            ("triton_tem_fused_relu_31", Gemm),
            ("batched_transpose_256x4_half", Elementwise),
            ("get_device_properties", Unknown),
        ];
        for (kernel, expected) in cases {
            assert_eq!(kernel_type(kernel), expected, "{kernel}");
        }
    }
}

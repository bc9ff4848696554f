//! What a kernel's name says about the part that it can play in a transformer layer.

use super::EagerKernel;
use super::symbol::{self, Template};
use crate::cost::kernel::LowerName;
use crate::cost::{Category, KernelTraits, KernelType, Role, category};
use crate::text::short_kernel;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KernelClass {
    Gemm,
    /// The reduction that ends a split-K GEMM, or an epilogue that runs apart.
    GemmHelper,
    /// A GEMM over all the experts of an MoE layer.
    Experts,
    /// The sum of the results of each token's experts.
    Combine,
    Attention {
        backward: bool,
    },
    /// What prepares a fused attention kernel, or merges its parts.
    AttentionHelper,
    Softmax {
        backward: bool,
    },
    Norm,
    /// The mean in a norm that is spelled out as several kernels.
    Mean,
    Activation,
    /// PyTorch's own sum of two tensors.
    Add,
    Rotary,
    CacheWrite,
    /// An embedding, or any other read by index.
    Lookup,
    Concatenation,
    Collective,
    Other,
}

const ATTENTION_HELPERS: &str = "reduce combine merge stage2 preprocess postprocess dot_do_o convert clear_ prepare \
    metadata indices ograddoto _odo shuffle mask_";

impl KernelClass {
    pub fn of(kernel: &str) -> Self {
        let traits = KernelTraits::of(kernel);
        let (name, backward) = (LowerName::new(kernel), traits.is_backward);
        let function = || LowerName::new(&short_kernel(kernel));
        match traits.kind {
            KernelType::Collective => Self::Collective,
            // These take the parameters of a grouped GEMM, and so have its name among their arguments.
            KernelType::Gemm | KernelType::MoeGemm if function().has("computestrides doactivation") => Self::Other,
            KernelType::MoeGemm if function().has("reduce sort") => Self::Other,
            KernelType::MoeGemm => Self::Experts,
            KernelType::MoeRouting if name.has("moe_sum finalize") => Self::Combine,
            KernelType::Gemm if function().has("reduce postgsu globalkernel") => Self::GemmHelper,
            // These only prepare the operands or the result of another kernel. Tensile's have no macro tile.
            KernelType::Gemm if function().has("scal_ repack permute _starts prepare transpose_") => Self::Other,
            KernelType::Gemm if name.has("cijk_") && !name.has("_mt") => Self::Other,
            KernelType::Gemm => match category(None, None, kernel) {
                Category::GroupedGemmFwd | Category::GroupedGemmBwd => Self::Experts,
                _ => Self::Gemm,
            },
            KernelType::Attention if function().has(ATTENTION_HELPERS) => Self::AttentionHelper,
            KernelType::Attention => Self::Attention { backward },
            KernelType::Softmax if traits.role != Some(Role::LogSoftmax) => Self::Softmax { backward },
            KernelType::Norm => Self::Norm,
            KernelType::Reduce if name.has("meanops") => Self::Mean,
            KernelType::Activation => Self::Activation,
            KernelType::Rotary => Self::Rotary,
            KernelType::KvCacheStore => Self::CacheWrite,
            _ if name.has("catarraybatchedcopy") => Self::Concatenation,
            _ if name.has("embedding gather_kernel indexselect") => Self::Lookup,
            _ => match EagerKernel::parse(kernel) {
                Some(eager) if eager.op == "add" && eager.operands.inputs.len() == 2 => Self::Add,
                _ => Self::Other,
            },
        }
    }

    /// What a kernel of this class does, in a word or two.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gemm => "GEMM",
            Self::GemmHelper => "GEMM epilogue",
            Self::Experts => "MoE GEMM",
            Self::Combine => "MoE combine",
            Self::Attention { .. } => "attention",
            Self::AttentionHelper => "attention helper",
            Self::Softmax { .. } => "softmax",
            Self::Norm => "norm",
            Self::Mean => "mean",
            Self::Activation => "activation",
            Self::Add => "add",
            Self::Rotary => "rotary embedding",
            Self::CacheWrite => "KV cache write",
            Self::Lookup => "lookup",
            Self::Concatenation => "concatenation",
            Self::Collective => "collective",
            Self::Other => "other",
        }
    }

    pub fn is_matrix(self) -> bool {
        matches!(self, Self::Gemm | Self::Experts)
    }

    /// Whether it can stand between the attention and the MLP, or between two layers. An all-reduce may hold the norm.
    pub fn divides_blocks(self) -> bool {
        matches!(self, Self::Norm | Self::Mean | Self::Collective)
    }
}

/// Whether a forward norm or softmax is known to run one block for each row.
pub fn works_row_by_row(kernel: &str) -> bool {
    LowerName::new(kernel).has(
        "vectorized_layer_norm_kernel vllm::rms_norm_kernel fused_add_rms_norm_kernel \
         flashinfer::+rmsnormkernel flashinfer4norm+rmsnormkernel aiter+rmsnorm_quant_kernel cunn_softmaxforward",
    )
}

/// Whether a norm's kernel both gathers its statistics and applies them.
pub fn is_whole_norm(kernel: &str) -> bool {
    !LowerName::new(kernel).has("rowwisemoments layernormforwardcudakernel triton_poi_")
}

/// Whether an activation kernel runs a GELU, and not a SiLU, where its name tells.
pub fn runs_gelu(kernel: &str) -> Option<bool> {
    let name = LowerName::new(kernel);
    let (gelu, silu) = (name.has("gelu geglu"), name.has("silu swiglu"));
    (gelu != silu).then_some(gelu)
}

/// Whether an attention kernel serves only requests that decode.
pub fn is_decode_attention(kernel: &str) -> bool {
    LowerName::new(kernel).has("decode paged_attention ^pa_ forgen _kernel_stage1")
}

/// Whether a GEMM transposes its operands as the gradient of a weight does. BLAS calls that layout NT.
pub fn is_weight_gradient(kernel: &str) -> bool {
    let name = LowerName::new(&format!("{kernel}_"));
    name.has("_nt_ _ntn_ _ntt_ ailk_bjlk")
}

/// The number of GPUs that one of the engines' own all-reduce kernels was compiled for.
pub fn named_group_size(kernel: &str) -> Option<u64> {
    let name = symbol::normalised(kernel);
    Template::first_in(&name).filter(|template| template.name.starts_with("cross_device_reduce"))?.number(1)
}

#[cfg(test)]
mod tests {
    use super::KernelClass::*;
    use super::*;

    #[test]
    fn helpers_are_told_from_the_kernels_that_they_serve() {
        let cases = [
            ("nvjet_tst_64x8_64x16_4x1_v_bz_splitK_TNT", Gemm),
            ("void cublasLt::splitKreduce_kernel<32, 16, int, float>(cublasSplitKParams<float>)", GemmHelper),
            ("Cijk_Alik_Bljk_BBS_BH_MT32x32x256_MI16x16x1", Gemm),
            ("Cijk_SB_BiasS_HAS_ScaleAlphaVec_PostGSU4_VW1", GemmHelper),
            ("Cijk_S_BiasS", Other),
            ("void computeStridesTmaWarpSpecializedKernel<half>(TmaWarpSpecializedGroupedGemmInput)", Other),
            ("_fwd_kernel_stage1", Attention { backward: false }),
            ("_fwd_kernel_stage2", AttentionHelper),
            ("void cutlass::device_kernel<GemmUniversal<GroupProblemShape<int>, Reduce> >(Params)", Experts),
            ("void flash::flash_fwd_splitkv_kernel<Traits<128> >(Params)", Attention { backward: false }),
            ("void flash::flash_fwd_splitkv_combine_kernel<Traits<128> >(Params)", AttentionHelper),
            (
                "void flash::flash_bwd_dq_dk_dv_loop_seqk_parallel_kernel<Traits<128> >(Params)",
                Attention { backward: true },
            ),
            ("void flash::flash_bwd_dot_do_o_kernel<true, Traits<128> >(Params)", AttentionHelper),
            ("triton_per_fused__to_copy_embedding_fused_add_rms_norm_1", Norm),
            ("cunn_SoftMaxForward<4, float, float, float, LogSoftMaxForwardEpilogue>", Other),
        ];
        for (kernel, expected) in cases {
            assert_eq!(KernelClass::of(kernel), expected, "{kernel}");
        }
    }

    #[test]
    fn a_custom_all_reduce_names_its_gpus() {
        assert_eq!(
            named_group_size("void vllm::cross_device_reduce_1stage<__nv_bfloat16, (int)4>(RankData*)"),
            Some(4)
        );
        assert_eq!(named_group_size("multimem_all_reduce_kernel<c10::BFloat16, 16>"), None);
    }
}

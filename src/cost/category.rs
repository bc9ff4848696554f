//! Sorts rows into categories, by op name or else by kernel name.

use std::sync::LazyLock;

use super::kernel::{LowerName, is_layout_change};
use super::ops::moe;
use super::registry::{NameIndex, entry};
use super::{KernelType, Stage, kernel_type};

/// The kind of work under which a report groups an op signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Category {
    Gemm,
    GroupedGemmFwd,
    GroupedGemmBwd,
    ConvFwd,
    ConvBwd,
    SdpaFwd,
    SdpaBwd,
    InferenceAttention,
    NormFwd,
    NormBwd,
    RmsNorm,
    Elementwise,
    Reduce,
    MultiTensorApply,
    Triton,
    MoeFused,
    MoeUnfused,
    MoeAux,
    MoeCommFwd,
    MoeCommBwd,
    RopeFwd,
    RopeBwd,
    CrossEntropyFwd,
    CrossEntropyBwd,
    SsmFwd,
    SsmBwd,
    GroupQuant,
    RecordParamComms,
    CustomCollective,
    Other,
}

impl Category {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gemm => "GEMM",
            Self::GroupedGemmFwd => "GroupedGEMM_fwd",
            Self::GroupedGemmBwd => "GroupedGEMM_bwd",
            Self::ConvFwd => "CONV_fwd",
            Self::ConvBwd => "CONV_bwd",
            Self::SdpaFwd => "SDPA_fwd",
            Self::SdpaBwd => "SDPA_bwd",
            Self::InferenceAttention => "InferenceAttention",
            Self::NormFwd => "NORM_fwd",
            Self::NormBwd => "NORM_bwd",
            Self::RmsNorm => "RMSNorm",
            Self::Elementwise => "elementwise",
            Self::Reduce => "reduce",
            Self::MultiTensorApply => "multi_tensor_apply",
            Self::Triton => "triton",
            Self::MoeFused => "MoE_fused",
            Self::MoeUnfused => "MoE_unfused",
            Self::MoeAux => "MoE_aux",
            Self::MoeCommFwd => "MoE_comm_fwd",
            Self::MoeCommBwd => "MoE_comm_bwd",
            Self::RopeFwd => "RoPE_fwd",
            Self::RopeBwd => "RoPE_bwd",
            Self::CrossEntropyFwd => "CrossEntropy_fwd",
            Self::CrossEntropyBwd => "CrossEntropy_bwd",
            Self::SsmFwd => "SSM_fwd",
            Self::SsmBwd => "SSM_bwd",
            Self::GroupQuant => "GroupQuant",
            Self::RecordParamComms => "record_param_comms",
            Self::CustomCollective => "CustomCollective",
            Self::Other => "other",
        }
    }

    /// The name in lower case, as the JSON's `category_key` has it.
    pub fn key(self) -> String {
        self.name().to_ascii_lowercase()
    }

    /// Whether this is the forward or backward pass of a state-space model.
    pub fn is_ssm(self) -> bool {
        matches!(self, Self::SsmFwd | Self::SsmBwd)
    }

    /// The category of this work's backward pass.
    pub fn backward(self) -> Self {
        match self {
            Self::GroupedGemmFwd => Self::GroupedGemmBwd,
            Self::ConvFwd => Self::ConvBwd,
            Self::SdpaFwd => Self::SdpaBwd,
            Self::NormFwd => Self::NormBwd,
            Self::MoeCommFwd => Self::MoeCommBwd,
            Self::RopeFwd => Self::RopeBwd,
            Self::CrossEntropyFwd => Self::CrossEntropyBwd,
            Self::SsmFwd => Self::SsmBwd,
            other => other,
        }
    }
}

/// Ops that have a category but no model.
const UNMODELLED: &[(&str, Category)] = &[
    ("aten::{cudnn,miopen}_convolution{,_transpose} aten::miopen_depthwise_convolution", Category::ConvFwd),
    ("aten::{cudnn,miopen}_convolution_backward_* ConvBias{,ReLU}_Backward", Category::ConvBwd),
    ("FusedAttnFunc", Category::SdpaFwd),
    ("{Flash,Fused}AttnFuncBackward", Category::SdpaBwd),
    ("aiter::{get_mla_metadata_v1,indexer_score_topk}", Category::InferenceAttention),
    (
        "aiter::{moe_sorting_fwd,moe_sorting_opus_fwd,moe_align_block_size,moe_sum,topk_softmax,topk_softmax_asm,\
         topk_sigmoid,grouped_topk,biased_grouped_topk_hip,moe_fused_gate} _moe_C::moe_align_block_size",
        Category::MoeAux,
    ),
    ("{MoEDispatch,MoECombine,TokenPermuteMaskMap,_OperationFuserAutogradFunction}", Category::MoeCommFwd),
    ("{MoEDispatch,MoECombine,TokenPermuteMaskMap,_OperationFuserAutogradFunction}Backward", Category::MoeCommBwd),
    ("FusedRoPEFuncBackward", Category::RopeBwd),
    ("CrossEntropyFunctionBackward", Category::CrossEntropyBwd),
    ("MambaSplitConv1dScanCombinedFn DaoAILab::_causal_conv1d_fwd_cpp", Category::SsmFwd),
    ("MambaSplitConv1dScanCombinedFnBackward DaoAILab::_causal_conv1d_bwd_cpp", Category::SsmBwd),
    (
        "_C_custom_ar::{all_reduce,qr_all_reduce} sgl_kernel::{all_reduce_reg,qr_all_reduce} \
         sglang::reg_all_gather_into_tensor aiter::{reduce_scatter,all_gather_reg,fused_allreduce_rmsnorm}",
        Category::CustomCollective,
    ),
    ("triton*", Category::Triton),
    ("record_param_comms*", Category::RecordParamComms),
];

/// Finds the category of an op. An op that no table knows is judged by its longest kernel, like a kernel with no op.
pub fn category(op: Option<&str>, stage: Option<Stage>, longest_kernel: &str) -> Category {
    static BY_NAME: LazyLock<NameIndex<Category>> = LazyLock::new(|| NameIndex::new(UNMODELLED.iter().copied()));
    match stage {
        Some(Stage::Up | Stage::Down) => return Category::MoeUnfused,
        Some(Stage::Combine) => return Category::MoeAux,
        None => {}
    }
    match op.and_then(entry) {
        // What is left of an op once its expert kernels have rows of their own.
        Some(op) if op.model.stages.is_some() && !moe::may_hold_experts(longest_kernel) => Category::MoeAux,
        Some(op) => op.category,
        None => op.and_then(|op| BY_NAME.get(op)).unwrap_or_else(|| by_kernel(longest_kernel)),
    }
}

fn by_kernel(kernel: &str) -> Category {
    let name = LowerName::new(kernel);
    let forward = match kernel_type(kernel) {
        KernelType::Collective => Category::CustomCollective,
        _ if kernel.starts_with("triton_") => Category::Triton,
        _ if is_layout_change(kernel) => Category::ConvFwd,
        _ if name.has("multi_tensor_apply") => Category::MultiTensorApply,
        _ if name.has("cross_entropy") => Category::CrossEntropyFwd,
        _ if name.has("selective_scan causal_conv1d _chunk_scan _chunk_state _state_passing") => Category::SsmFwd,
        KernelType::Gemm if name.has("grouped_gemm groupedgemm gemmgrouped groupproblemshape") => {
            Category::GroupedGemmFwd
        }
        KernelType::Gemm => Category::Gemm,
        KernelType::Convolution => Category::ConvFwd,
        KernelType::Attention if name.has(SERVING_ATTENTION) => Category::InferenceAttention,
        KernelType::Attention => Category::SdpaFwd,
        KernelType::KvCacheStore => Category::InferenceAttention,
        KernelType::Norm if name.has("rmsnorm rms_norm") => Category::RmsNorm,
        KernelType::Norm => Category::NormFwd,
        KernelType::MoeGemm if name.has("^fmoe") => Category::MoeFused,
        KernelType::MoeGemm => Category::MoeUnfused,
        KernelType::MoeRouting => Category::MoeAux,
        KernelType::Rotary => Category::RopeFwd,
        KernelType::Quantisation => Category::GroupQuant,
        KernelType::Reduce => Category::Reduce,
        KernelType::Elementwise if name.has("catarray embedding") => Category::Other,
        KernelType::Activation | KernelType::Elementwise => Category::Elementwise,
        KernelType::MemCpy | KernelType::Softmax | KernelType::Unknown => Category::Other,
    };
    if name.has(BACKWARD) { forward.backward() } else { forward }
}

/// Words in the names of attention kernels that read a KV cache.
const SERVING_ATTENTION: &str =
    "paged unified_attention reduce_segments batchprefill batchdecode mergestates ^mla_ ^pa_ _kernel_stage";
/// Words in the names of the kernels of a backward pass.
pub(super) const BACKWARD: &str =
    "bwd backward bprop dgrad wgrad _wrw bn_bw grad_input gradinput gradgammabeta internalgradients cutlassb";

#[cfg(test)]
mod tests {
    use super::Category::*;
    use super::*;

    #[test]
    fn the_op_decides_when_it_is_known() {
        assert_eq!(category(Some("aten::convolution"), None, "ampere_sgemm_128x64_nn"), ConvFwd);
        assert_eq!(category(Some("aiter::moe_sum"), None, "reduce_kernel"), MoeAux);
        assert_eq!(category(Some("triton_tem_fused_flex_attention_0"), None, "x"), Triton);
        assert_eq!(category(Some("MyFunction"), None, "ampere_sgemm_128x64_nn"), Gemm);
    }

    #[test]
    fn stages_and_what_they_leave() {
        assert_eq!(category(Some("vllm::moe_forward"), Some(Stage::Up), "_matmul_ogs"), MoeUnfused);
        assert_eq!(category(Some("vllm::moe_forward"), None, "quantize_with_block_size"), MoeAux);
    }

    #[test]
    fn kernels_without_an_op() {
        let cases = [
            ("nvjet_tst_64x16_64x16_2x4_2cta_h_bz_bias_TNT", Gemm),
            ("Cijk_Alik_Bljk_BBS_BH_MT32x32x64", Gemm),
            ("igemm_wrw_gtcx2_nhwc_bf16", ConvBwd),
            ("volta_scudnn_128x64_relu_small_nn_v1", ConvFwd),
            ("void pytorch_flash::flash_bwd_dq_dk_dv_loop_kernel", SdpaBwd),
            ("fmha_cutlassF_f32_aligned_64x128_rf_sm80", SdpaFwd),
            ("paged_attention_ll4mi_reduce_kernel", InferenceAttention),
            ("void cudnn::bn_bw_1C11_kernel_new<float>", NormBwd),
            ("_ZN7ck_tile6kentryILi1ENS_12Rmsnorm2dFwd", RmsNorm),
            ("bmm_Bfloat16_MxE2m1MxE4m3_Fp32_t128x16x256u2_dynBatch_sm100f", MoeUnfused),
            ("_topk_forward", MoeAux),
            ("triton_poi_fused_addmm_gelu_24", Triton),
            ("void at::native::vectorized_elementwise_kernel<4, FillFunctor<int>>", Elementwise),
            ("void multi_tensor_apply_kernel<TensorListMetadata<4>, AdamFunctor<float>>", MultiTensorApply),
            ("my_kernel", Other),
        ];
        for (kernel, expected) in cases {
            assert_eq!(category(None, None, kernel), expected, "{kernel}");
        }
    }
}

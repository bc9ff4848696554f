//! The precision in which a kernel works, judged by its name.

use super::kernel::LowerName;
use crate::hardware::Precision;

/// Name patterns for the type of a kernel's inputs. The first line that fits wins. The narrow types come first,
/// because many names also give their accumulator, which is `f32` or `float`.
const BY_WORD: &[(Precision, &str)] = &[
    (Precision::Fp4, "e2m1 fp4"),
    (Precision::Fp8, "e4m3 e5m2 fp8 _f8 float8"),
    (Precision::Int8, "int8 _i8 _s8 i8816 i16832 a8w8"),
    (Precision::Bf16, "bf16 bfloat16 df16b"),
    (Precision::Fp16, "fp16 f16 half hgemm h884 h1688 h16816 hcudnn"),
    // With no 16-bit type in the name, the 16×8×8 instruction is TF32's.
    (Precision::Tf32, "tf32 xf32 tensorop_s1688"),
    (Precision::Fp64, "dgemm zgemm f64 <double"),
    (Precision::Fp32, "sgemm cgemm scudnn f32 fp32 <float"),
];

/// The precision of a kernel's inputs, where its name tells.
pub fn precision_in_name(kernel: &str) -> Option<Precision> {
    if kernel.starts_with("Cijk_") {
        return of_tensile(kernel);
    }
    if let Some(rest) = kernel.strip_prefix("nvjet_") {
        return of_nvjet(rest);
    }
    // This enum is a parameter of vLLM's kernels whatever the cache holds. Its value 0 means "as the model".
    let name = kernel.replace("Fp8KVCacheDataType)0", "");
    // A mangled name refers to its earlier parts by number, as in `S8_`.
    let name = LowerName::new(&if kernel.starts_with("_Z") { name.replace("S8_", "") } else { name });
    BY_WORD.iter().find(|(_, patterns)| name.has(patterns)).map(|&(precision, _)| precision)
}

/// Tensile gives the type after the two layouts: `Cijk_Alik_Bljk_BBS_BH_…`.
fn of_tensile(kernel: &str) -> Option<Precision> {
    match kernel.split('_').nth(3)?.as_bytes() {
        [b'F' | b'B', b'8', ..] => Some(Precision::Fp8),
        [b'I', b'8', ..] => Some(Precision::Int8),
        [b'B', ..] => Some(Precision::Bf16),
        [b'H', ..] => Some(Precision::Fp16),
        [b'S', ..] if kernel.contains("_MX_") || kernel.to_lowercase().contains("xf32") => Some(Precision::Tf32),
        [b'S', ..] => Some(Precision::Fp32),
        [b'D', ..] => Some(Precision::Fp64),
        _ => None,
    }
}

/// cuBLAS gives a letter for each type, after an optional architecture: `nvjet_sm100_tst_…`.
fn of_nvjet(rest: &str) -> Option<Precision> {
    match rest.split('_').find(|part| !part.starts_with("sm"))?.as_bytes().first()? {
        b't' => Some(Precision::Bf16),
        b'h' => Some(Precision::Fp16),
        b's' => Some(Precision::Tf32),
        b'q' | b'r' => Some(Precision::Fp8),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::Precision::*;
    use super::*;

    #[test]
    fn the_inputs_decide_and_not_the_accumulator() {
        let cases = [
            ("volta_sgemm_128x64_tn", Some(Fp32)),
            ("volta_fp16_sgemm_fp16_128x64_tn", Some(Fp16)),
            ("sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n", Some(Bf16)),
            ("sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_ffma", Some(Fp32)),
            ("sm80_xmma_fprop_implicit_gemm_indexed_tf32f32_tf32f32_f32", Some(Tf32)),
            ("cutlass_80_tensorop_s1688gemm_128x128_16x5_tn_align4", Some(Tf32)),
            ("cutlass_75_tensorop_bf16_s1688gemm_bf16_256x128_tn_align1", Some(Bf16)),
            ("fmha_cutlassF_f32_aligned_64x64_rf_sm80", Some(Fp32)),
            ("gemv2T_kernel_val<int, int, __half, __half, __half, float>", Some(Fp16)),
            ("cudnn::detail::dgrad_engine<float, 512, 6>", Some(Fp32)),
            ("_matmul_ogs_NNT_bf16xbf16xmxfp4_16x128x256x1", Some(Fp4)),
            ("paged_attention_kernel<__hip_bfloat16, (vllm::Fp8KVCacheDataType)0>", Some(Bf16)),
            ("paged_attention_kernel<__hip_bfloat16, (vllm::Fp8KVCacheDataType)1>", Some(Fp8)),
            ("Cijk_Ailk_Bjlk_S_B_Bias_HA_S", Some(Fp32)),
            ("Cijk_Alik_Bljk_S_MX_B_Bias", Some(Tf32)),
            ("Cijk_Alik_Bljk_B_BS_BH", Some(Bf16)),
            ("Cijk_Alik_Bljk_F8BS_BH", Some(Fp8)),
            ("nvjet_sm100_tst_96x64_64x13", Some(Bf16)),
            ("nvjet_qqtst_192x192_128x4", Some(Fp8)),
            ("_ZN2ck4convItttftNS_11PassThroughES8_S8_EEv", None),
            ("_ZN5aiter4gemmIDF16bEEv", Some(Bf16)),
            ("attn_fwd", None),
        ];
        for (kernel, expected) in cases {
            assert_eq!(precision_in_name(kernel), expected, "{kernel}");
        }
    }
}

//! The types of a GEMM's weights and activations. The kernel's name comes first, because an engine may quantise a model
//! as it loads it, or widen the weights again before it multiplies.

use crate::cost::dtype::Dtype;
use crate::cost::kernel::LowerName;
use crate::cost::precision_in_name;
use crate::hardware::Precision;
use crate::model::Quantisation;

/// Kernels that widen narrow weights as they read them, and multiply in 16 bits.
const WEIGHT_ONLY: &str = "marlin machete awq gptq wna16 w4a16 w8a16 a16w4 a16w8 tinygemm 4bit xbf16x e2m1bfloat16";
const FP4_BY_FP8: &str = "e2m1mxe4m3 w4a8 a8w4 fp8xmxfp4 e4nvxmxfp4";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GemmTypes {
    /// The type of the activations as they are read, whose peak applies.
    pub input: Dtype,
    pub weights: Dtype,
    pub result: Dtype,
}

/// The type of 16 bits or more that a kernel's name gives.
pub fn activation_type(kernel: &str) -> Option<Dtype> {
    match precision_in_name(kernel)? {
        Precision::Bf16 => Some(Dtype::BF16),
        Precision::Fp16 => Some(Dtype::FP16),
        Precision::Fp32 | Precision::Tf32 => Some(Dtype::FP32),
        Precision::Fp64 => Some(Dtype::FP64),
        Precision::Fp8 | Precision::Fp4 | Precision::Int8 => None,
    }
}

/// Whether a kernel's name gives a type of eight bits or fewer.
pub fn has_narrow_type(kernel: &str) -> bool {
    matches!(precision_in_name(kernel), Some(Precision::Fp8 | Precision::Fp4 | Precision::Int8))
}

/// The hidden size and the width of an expert as they are stored. FP4 kernels read whole blocks, and vLLM pads to these.
pub fn padded_expert(kernel: &str, weights: Dtype, hidden: u64, width: u64) -> [u64; 2] {
    if weights.precision != Some(Precision::Fp4) {
        return [hidden, width];
    }
    [hidden.next_multiple_of(if kernel.starts_with("bmm_") { 256 } else { 128 }), width.next_multiple_of(128)]
}

impl GemmTypes {
    /// `configured` is what the model's config says of these weights, and `usual` is the type of its activations. Gives
    /// `None` if the weights are packed and nothing says how.
    pub fn of(kernel: &str, configured: Option<Quantisation>, usual: Dtype) -> Option<Self> {
        let name = LowerName::new(kernel);
        let wide = activation_type(kernel);
        let named = match precision_in_name(kernel) {
            Some(Precision::Fp4) => Some(Dtype::FP4),
            Some(Precision::Fp8) => Some(Dtype::FP8),
            Some(Precision::Int8) => Some(Dtype::INT8),
            _ => None,
        };
        let of_bits = |bits: u64| match bits {
            8 => Dtype::FP8,
            4 => Dtype::FP4,
            _ => Dtype::packed(bits),
        };
        let result = wide.unwrap_or(usual);
        let (input, weights) = match (named, configured) {
            (_, Some(configured)) if name.has(WEIGHT_ONLY) => {
                (result, named.filter(|&named| named == Dtype::FP4).unwrap_or(Dtype::packed(configured.weight_bits)))
            }
            (_, None) if name.has(WEIGHT_ONLY) => {
                (result, named.or(name.has("w4 int4 4bit tinygemm").then(|| Dtype::packed(4)))?)
            }
            (Some(named), _) if name.has(FP4_BY_FP8) => (Dtype::FP8, named),
            (Some(named), _) => (named, named),
            (None, Some(configured)) if wide.is_none() && configured.has_narrow_activations => {
                (of_bits(configured.weight_bits), of_bits(configured.weight_bits))
            }
            (None, Some(configured)) if wide.is_none() => (result, Dtype::packed(configured.weight_bits)),
            (None, _) => (result, result),
        };
        Some(Self { input, weights, result })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bytes of one activation and of one weight.
    fn sizes(kernel: &str, configured: Option<(u64, bool)>) -> Option<(f64, f64)> {
        let configured = configured.map(|(weight_bits, has_narrow_activations)| Quantisation {
            weight_bits,
            has_narrow_activations,
            spares_attention: false,
        });
        GemmTypes::of(kernel, configured, Dtype::BF16).map(|types| (types.input.size, types.weights.size))
    }

    #[test]
    fn the_name_outranks_the_config() {
        assert_eq!(sizes("nvjet_qqtst_128x128_128x6", None), Some((1.0, 1.0)));
        assert_eq!(sizes("nvjet_tst_128x128_64x6", Some((4, false))), Some((2.0, 2.0)));
        assert_eq!(sizes("_matmul_ogs_NNT_bf16xbf16xmxfp4_16x128", None), Some((2.0, 0.5)));
        assert_eq!(sizes("bmm_Bfloat16_MxE2m1MxE4m3_Fp32_t128x16", Some((4, false))), Some((1.0, 0.5)));
    }

    #[test]
    fn the_config_fills_in_what_the_name_leaves_out() {
        assert_eq!(sizes("fused_moe_kernel", None), Some((2.0, 2.0)));
        assert_eq!(sizes("fused_moe_kernel", Some((8, true))), Some((1.0, 1.0)));
        assert_eq!(sizes("marlin::Marlin<__half, 1125899906843648l>", Some((4, false))), Some((2.0, 0.5)));
        assert_eq!(sizes("marlin::Marlin<__half, 1125899906843648l>", None), None);
    }
}

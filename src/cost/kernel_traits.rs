//! Everything that advice needs to know from a kernel's name, read once for each name.

use super::category::BACKWARD;
use super::kernel::{LowerName, is_layout_change};
use super::{KernelType, kernel_type, precision_in_name};
use crate::hardware::Precision;

#[derive(Clone, Copy, Debug)]
pub struct KernelTraits {
    pub kind: KernelType,
    pub precision: Option<Precision>,
    pub author: Author,
    pub role: Option<Role>,
    pub is_backward: bool,
    /// Whether it reads weights of eight bits or fewer.
    pub has_narrow_weights: bool,
    /// The number of elements to which its loads are aligned, from a CUTLASS name that ends in `align1`.
    pub alignment: Option<u8>,
}

/// What wrote a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// It is one of PyTorch's own, which eager mode runs for a single op.
    Eager,
    /// `torch.compile` generated it.
    Inductor,
    Other,
}

/// A particular job that a fix looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    LayoutChange,
    ChannelsFirstNorm,
    FusedOptimizer,
    /// One op over a list of tensors, as `torch._foreach_add_` runs.
    Foreach,
    MatrixVector,
    LogSoftmax,
    Exponential,
    /// Sorting or picking the largest, as a router or a sampler does.
    Selection,
    Cast,
}

/// The first line that fits wins. See `LowerName::has` for the notation.
const ROLES: &[(Role, &str)] = &[
    (
        Role::FusedOptimizer,
        "fusedadam fusedsgd fusedadagrad adamfunctor adamcapturablefunctor sgdfunctor lambstage koptimizer",
    ),
    (Role::Foreach, "multi_tensor_apply"),
    (Role::MatrixVector, "gemv mul_mat_vec wvsplitk llgemm"),
    (Role::LogSoftmax, "logsoftmax log_softmax"),
    (Role::Exponential, "exp_kernel"),
    (Role::Selection, "topk sort argmax multinomial"),
    (Role::Cast, "direct_copy_kernel bfloat16_copy_kernel float16_copy_kernel"),
];
const CHANNELS_FIRST_NORMS: &str = "batch_norm_collect_statistics batch_norm_backward batch_norm_transform_input \
    bn_fw_tr_1c11 bn_bw_1c11 miopenbatchnorm";
const NARROW_WEIGHTS: &str = "marlin machete awq gptq w4a w8a wna16 int4 tinygemm 4bit mul_mat_vec_q mul_mat_q";

impl KernelTraits {
    pub fn of(kernel: &str) -> Self {
        let name = LowerName::new(kernel);
        let precision = precision_in_name(kernel);
        let is_narrow = matches!(precision, Some(Precision::Fp4 | Precision::Fp8 | Precision::Int8));
        Self {
            kind: kernel_type(kernel),
            precision,
            author: author(kernel, &name),
            role: role(kernel, &name),
            is_backward: name.has(BACKWARD),
            has_narrow_weights: is_narrow || name.has(NARROW_WEIGHTS),
            alignment: kernel.split_once("_align").and_then(|(_, rest)| {
                let digits = rest.split(|letter: char| !letter.is_ascii_digit()).next()?;
                digits.parse().ok()
            }),
        }
    }
}

fn author(kernel: &str, name: &LowerName) -> Author {
    if kernel.starts_with("triton_") {
        Author::Inductor
    } else if name.has("at::native:: _zn2at6native cunn_softmax softmax_warp_ elementwise_kernel") {
        Author::Eager
    } else {
        Author::Other
    }
}

fn role(kernel: &str, name: &LowerName) -> Option<Role> {
    let only_casts = |ops: &str| ops.trim_matches(|letter: char| letter == '_' || letter.is_ascii_digit()) == "to_copy";
    // The fifth parameter of this kernel says whether it takes the logarithm.
    let takes_logarithm = |parameters: &str| parameters.split(", ").nth(4).is_some_and(|flag| flag.starts_with("true"));
    if is_layout_change(kernel) {
        Some(Role::LayoutChange)
    } else if name.has(CHANNELS_FIRST_NORMS) && !name.has("channels_last nhwc") {
        Some(Role::ChannelsFirstNorm)
    } else if kernel.strip_prefix("triton_poi_fused").is_some_and(only_casts) {
        Some(Role::Cast)
    } else if kernel.split_once("softmax_warp_").is_some_and(|(_, parameters)| takes_logarithm(parameters)) {
        Some(Role::LogSoftmax)
    } else {
        ROLES.iter().find(|(_, patterns)| name.has(patterns)).map(|&(role, _)| role)
    }
}

#[cfg(test)]
mod tests {
    use super::Role::*;
    use super::*;

    #[test]
    fn roles_and_their_lookalikes() {
        let cases = [
            ("multi_tensor_apply_kernel<FusedAdamMathFunctor<float, 4>>", Some(FusedOptimizer)),
            ("multi_tensor_apply_kernel<BinaryOpListAlphaFunctor<float, 2>>", Some(Foreach)),
            ("batch_norm_collect_statistics_kernel<float>", Some(ChannelsFirstNorm)),
            ("batch_norm_collect_statistics_channels_last_kernel<float>", None),
            ("softmax_warp_forward<float, float, float, 10, true, false>(float*)", Some(LogSoftmax)),
            ("softmax_warp_forward<float, float, float, 10, false, true>(float*)", None),
            ("triton_poi_fused__to_copy_1", Some(Cast)),
            ("triton_poi_fused__to_copy_mul_1", None),
        ];
        for (kernel, expected) in cases {
            assert_eq!(KernelTraits::of(kernel).role, expected, "{kernel}");
        }
    }

    #[test]
    fn alignment_is_read_only_where_it_is_a_number() {
        let alignment = |kernel| KernelTraits::of(kernel).alignment;
        assert_eq!(alignment("Kernel<cutlass_80_tensorop_s1688gemm_256x64_16x4_tn_align1>"), Some(1));
        assert_eq!(alignment("fmha_cutlassF_f32_aligned_64x64_rf_sm80"), None);
    }
}

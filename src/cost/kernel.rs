//! Single facts that can be read from a kernel's name.

use memchr::memmem;

use super::collective::collective;

/// The part of the GPU timeline to which a kernel counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Compute,
    Communication,
    Copy,
}

/// Tells computation from collectives and copies by the kernel's name.
pub fn lane(kernel: &str) -> Lane {
    // Some ROCm releases file copies as kernels.
    const COPIES: &str = "MEMORY_COPY_HOST_TO_DEVICE MEMORY_COPY_DEVICE_TO_HOST MEMORY_COPY_DEVICE_TO_DEVICE \
        __amd_rocclr_copyBuffer __amd_rocclr_copyBufferRect __amd_rocclr_copyBufferAligned \
        __amd_rocclr_copyBufferRectAligned";
    let name = kernel.trim_end_matches(".kd");
    if COPIES.split(' ').any(|copy| copy == name) {
        Lane::Copy
    } else if collective(kernel).is_some() {
        Lane::Communication
    } else {
        Lane::Compute
    }
}

/// Whether `torch.compile` wrote the kernel.
pub(super) fn is_generated(kernel: &LowerName) -> bool {
    kernel.has("triton_poi_ triton_red_ triton_per_ triton_tem_ triton_for_")
}

/// Whether the kernel is a fused attention or a fused gated activation.
pub fn is_already_fused(kernel: &str) -> bool {
    LowerName::new(kernel).has(
        "attn_fwd attn_bwd fmha unified_attention paged_attention flash_attn flashattn flash_fwd flash_bwd _sdpa_ \
         silu_and_mul act_and_mul",
    )
}

/// Whether the kernel only converts between channels-first and channels-last.
pub fn is_layout_change(kernel: &str) -> bool {
    // Only the function's own name counts: convolution kernels mention layouts in their parameters.
    let function = kernel.split('<').next().unwrap_or(kernel);
    LowerName::new(function)
        .has("batched_transpose nchw2nhwc nhwc2nchw nchwtonhwc nhwctonchw transpose_nchw transpose_cnhw")
}

/// The part of a GEMM's output that one block computes, along PyTorch's M and N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub m: u64,
    pub n: u64,
}

/// The tile that a BLAS kernel's name gives.
pub fn tile(kernel: &str) -> Option<Tile> {
    let name = LowerName::new(kernel);
    let marker = if name.has("cijk_") {
        "_mt"
    } else if name.has("xmma_gemm") {
        "_tilesize"
    } else if name.has("nvjet_ ampere_+gemm turing_+gemm volta_+gemm maxwell_+gemm cutlass_+gemm_ cutlass3x_+gemm_") {
        "_"
    } else {
        return None;
    };
    // CUTLASS 3 names put the size of the instruction before that of the tile, but run the former into `gemm`.
    let sizes = |text: &str| {
        let mut sizes =
            text.split('_').next()?.split('x').map(|size| size.parse::<u64>().ok().filter(|&size| size > 0));
        Some((sizes.next()??, sizes.next()??))
    };
    // BLAS is column-major, so PyTorch hands it the transposed product.
    name.as_str().split(marker).skip(1).find_map(sizes).map(|(n, m)| Tile { m, n })
}

/// Whether an NVIDIA kernel runs on tensor cores, where its name tells.
pub fn uses_tensor_cores(kernel: &str) -> Option<bool> {
    let name = LowerName::new(kernel);
    if name.has(
        "tensorop tf32 wmma gmma nvjet s884 h884 s1688 h1688 s16816 h16816 i8816 i16832 xmma+_tensor xmma+warpgroup",
    ) {
        Some(true)
    } else if name.has("sgemm dgemm cgemm simt ffma gemv scudnn dgrad_engine dgrad2d_alg wgrad_alg") {
        Some(false)
    } else {
        None
    }
}

/// A name in lower case, to be searched.
pub(super) struct LowerName {
    text: String,
    /// Which pairs of neighbouring bytes it may hold. A name meets hundreds of patterns, and this rules most of them out
    /// without a search.
    pairs: [u32; 32],
}

impl LowerName {
    pub fn new(name: &str) -> Self {
        let (text, mut pairs) = (name.to_ascii_lowercase(), [0; 32]);
        for &[first, second] in text.as_bytes().array_windows() {
            pairs[usize::from(first % 32)] |= 1 << (second % 32);
        }
        Self { text, pairs }
    }

    fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether any of the patterns, which are separated by spaces, fits.
    /// `a+b` needs both parts, and `^a` must not follow a letter.
    pub fn has(&self, patterns: &str) -> bool {
        let mut patterns = patterns.as_bytes().split(|&byte| byte == b' ');
        patterns.any(|pattern| pattern.split(|&byte| byte == b'+').all(|part| self.has_part(part)))
    }

    fn has_part(&self, part: &[u8]) -> bool {
        let (name, word) = (self.text.as_bytes(), part.strip_prefix(b"^").unwrap_or(part));
        let may_hold = |&[first, second]: &[u8; 2]| self.pairs[usize::from(first % 32)] & 1 << (second % 32) != 0;
        let fits_at = |at: usize| word.len() == part.len() || !name[..at].last().is_some_and(u8::is_ascii_alphabetic);
        word.array_windows().all(may_hold) && memmem::find_iter(name, word).any(fits_at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes() {
        assert_eq!(lane("ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)"), Lane::Communication);
        assert_eq!(lane("void multimem_all_reduce_kernel<c10::BFloat16, 16>"), Lane::Communication);
        assert_eq!(lane("__amd_rocclr_copyBufferRect.kd"), Lane::Copy);
        assert_eq!(lane("__amd_rocclr_fillBufferAligned.kd"), Lane::Compute);
        assert_eq!(lane("void at::native::direct_copy_kernel"), Lane::Compute);
    }

    #[test]
    fn tiles_are_swapped_into_row_major_order() {
        assert_eq!(tile("Cijk_Alik_Bljk_BBS_BH_MT256x128x64_MI16x16x1_SN"), Some(Tile { m: 128, n: 256 }));
        assert_eq!(tile("ampere_sgemm_128x32_tn"), Some(Tile { m: 32, n: 128 }));
        assert_eq!(tile("nvjet_tst_144x128_64x6_2x1_v_bz_bias_TNN"), Some(Tile { m: 128, n: 144 }));
        assert_eq!(
            tile("sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x256x64_warpgroupsize2x1x1"),
            Some(Tile { m: 256, n: 128 })
        );
        assert_eq!(
            tile("void cutlass::Kernel<cutlass_80_tensorop_s1688gemm_256x64_16x4_nn_align4>"),
            Some(Tile { m: 64, n: 256 })
        );
        assert_eq!(
            tile("cutlass3x_sm90_tensorop_s64x128x16gemm_bf16_bf16_f32_128x256x64_2x1x1"),
            Some(Tile { m: 256, n: 128 })
        );
        assert_eq!(tile("volta_scudnn_128x64_relu_small_nn_v1"), None);
        assert_eq!(tile("ampere_sgemm_0x32_tn"), None);
    }

    #[test]
    fn tensor_cores() {
        assert_eq!(uses_tensor_cores("cutlass_80_tensorop_s1688gemm_256x64_16x4_nn_align4"), Some(true));
        assert_eq!(
            uses_tensor_cores("sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize128x128x8_stage3_ffma"),
            Some(false)
        );
        assert_eq!(uses_tensor_cores("ampere_sgemm_128x64_nn"), Some(false));
        assert_eq!(uses_tensor_cores("triton_tem_fused_mm_2"), None);
    }

    #[test]
    fn layout_changes_and_fused_kernels() {
        assert!(is_layout_change("void cudnn::ops::nchwToNhwcKernel<float, float>(cudnn::ops::nchw2nhwc_params_t)"));
        assert!(!is_layout_change("sm80_xmma_fprop_implicit_gemm_f32_nhwckrsc_nchw_tilesize128x128x16"));
        assert!(is_already_fused("fmhaSm100aKernel_QkvE4m3"));
        assert!(!is_already_fused("cunn_SoftMaxForward"));
    }
}

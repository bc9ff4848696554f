//! Finds the kernels whose time is that of reading weights, as in a decode step.

use super::inputs::Inputs;
use super::step::StepEvent;
use crate::cost::{KernelType, Role, Work};

/// With more rows than this, a GEMM is no longer far below the ridge of the roofline.
const MAX_ROWS: u64 = 128;
/// The weights must have this many times the elements of the input and of the output.
const MIN_WEIGHT_RATIO: u64 = 8;

/// Whether a kernel is a GEMM with so few rows that reading its weights is all that it does.
pub fn reads_weights(inputs: &Inputs, kernel: &StepEvent) -> bool {
    if !matches!(kernel.kind(), KernelType::Gemm | KernelType::MoeGemm) || inputs.trains {
        return false;
    }
    match kernel.work() {
        Some(&Work::Gemm { batch, m, n, k, .. }) => {
            batch == 1 && m <= MAX_ROWS && n.min(k) / m.max(1) >= MIN_WEIGHT_RATIO
        }
        Some(&Work::Moe { tokens, experts, top_k }) => tokens.saturating_mul(top_k) / experts.max(1) <= MAX_ROWS,
        _ => {
            kernel.traits.role == Some(Role::MatrixVector)
                || inputs.decode_tokens(kernel).is_some_and(|tokens| tokens <= MAX_ROWS)
        }
    }
}

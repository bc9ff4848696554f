//! Recognises well-known sequences by their ops.

use super::{Run, RunKind};
use crate::analysis::OpSignature;
use crate::cost::Work;

/// The well-known computation that a sequence of ops spells out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Attention,
    RmsNorm,
    LayerNorm,
    /// A batch norm with fixed statistics, spelled out as arithmetic.
    FrozenNorm,
    Rotary,
    SwiGlu,
    Gelu,
    /// Pointwise ops after a GEMM.
    GemmEpilogue,
    ConvolutionEpilogue,
    /// A library norm with pointwise ops beside it.
    NormNeighbours,
    /// Any other memory-bound ops that feed one another.
    Chain,
}

impl Pattern {
    pub fn of(rows: &[&OpSignature], first: &Run, runs: &[Run]) -> Self {
        let ops = || runs.iter().flat_map(|run| &run.members).map(|&at| rows[at]);
        let has = |op: &str| ops().any(|row| bare_name(row) == op);
        let has_norm = ops().any(|row| matches!(row.work(), Some(Work::Norm { .. })));
        let normalises = has("rsqrt") || (has("sqrt") && has("mean"));
        let gathers_statistics = has("mean") || has("var") || has("sum");
        match first.kind {
            RunKind::Attention => Self::Attention,
            _ if normalises && gathers_statistics && has("sub") => Self::LayerNorm,
            _ if normalises && gathers_statistics => Self::RmsNorm,
            _ if has("rsqrt") && has("mul") && has("sub") => Self::FrozenNorm,
            _ if has("neg") && (has("cat") || has("stack")) && has("mul") => Self::Rotary,
            _ if has("silu") && has("mul") => Self::SwiGlu,
            _ if has("mul") && (has("erf") || (has("tanh") && has("pow"))) => Self::Gelu,
            _ if ops().map(bare_name).eq(["mul", "sigmoid", "mul"]) => Self::Gelu,
            _ if has_norm => Self::NormNeighbours,
            _ => match first.producer.and_then(|at| rows[at].work()) {
                Some(Work::Convolution { .. }) => Self::ConvolutionEpilogue,
                Some(_) => Self::GemmEpilogue,
                None => Self::Chain,
            },
        }
    }
}

/// An op's name without its namespace and underscores: `add` for `aten::add_`.
pub fn bare_name(row: &OpSignature) -> &str {
    row.op_name().rsplit("::").next().unwrap_or_default().trim_matches('_')
}

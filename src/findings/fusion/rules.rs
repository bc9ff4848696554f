//! The rule for each pattern of ops that can be fused: its id, title and advice.

use crate::analysis::fusion::Pattern;
use crate::findings::{Chance, Effort, ExperimentKind, Feasibility};

pub struct Rule {
    /// The `rule` of a finding in the JSON export.
    pub id: &'static str,
    pub title: &'static str,
    /// What to do, as a sentence without its full stop.
    pub action: &'static str,
    pub feasibility: Feasibility,
}

const READY_MADE: Feasibility = Feasibility {
    chance: Chance::Likely,
    effort: Effort::Hours,
    reason: "a library kernel for it exists",
    alternative_explanation: "the intermediates stay in L2 or are needed elsewhere, so fusing saves little",
    experiment: ExperimentKind::Fusion,
};
const COMPILED: Feasibility = Feasibility {
    effort: Effort::Days,
    reason: "the compiler fuses such ops, but the code must compile",
    ..READY_MADE
};
const UNCERTAIN: Feasibility = Feasibility {
    chance: Chance::Even,
    effort: Effort::Days,
    reason: "it needs a kernel that is as fast as the library's",
    ..READY_MADE
};

pub fn rule(pattern: Pattern) -> Rule {
    match pattern {
        Pattern::Attention => Rule {
            id: "unfused-attention",
            title: "Unfused attention",
            action: "Call `torch.nn.functional.scaled_dot_product_attention` with a flash or memory-efficient back end",
            feasibility: READY_MADE,
        },
        Pattern::RmsNorm => Rule {
            id: "unfused-rms-norm",
            title: "Unfused RMSNorm",
            action: "Apply `torch.compile`, or use the fused RMSNorm kernel of a library",
            feasibility: READY_MADE,
        },
        Pattern::LayerNorm => Rule {
            id: "unfused-layer-norm",
            title: "Unfused LayerNorm",
            action: "Call `torch.nn.functional.layer_norm`",
            feasibility: READY_MADE,
        },
        Pattern::FrozenNorm => Rule {
            id: "unfused-batch-norm",
            title: "Unfused BatchNorm",
            action: "Fold the fixed scale and shift into the convolution's weights",
            feasibility: READY_MADE,
        },
        Pattern::Rotary => Rule {
            id: "unfused-rotary",
            title: "Unfused RoPE",
            action: "Apply `torch.compile`, or use the fused rotary embedding kernel of a library",
            feasibility: READY_MADE,
        },
        Pattern::SwiGlu => Rule {
            id: "unfused-swiglu",
            title: "Unfused SwiGLU",
            action: "Apply `torch.compile` to join the SiLU and the multiply, which gives two fifths of this gain; the rest \
                     needs a GEMM with the gate in its epilogue",
            feasibility: UNCERTAIN,
        },
        Pattern::Gelu => Rule {
            id: "unfused-gelu",
            title: "Unfused GELU",
            action: "Use a one-kernel activation, or `torch.compile` this one",
            feasibility: READY_MADE,
        },
        Pattern::GemmEpilogue => Rule {
            id: "gemm-epilogue",
            title: "GEMM epilogue",
            action: "Move the pointwise work into the GEMM, with a library epilogue or \
                     `torch.compile(mode=\"max-autotune\")`",
            feasibility: UNCERTAIN,
        },
        Pattern::ConvolutionEpilogue => Rule {
            id: "convolution-epilogue",
            title: "Convolution epilogue",
            action: "Move the pointwise work into the convolution, with the library's fused bias and activation",
            feasibility: UNCERTAIN,
        },
        Pattern::NormNeighbours => Rule {
            id: "norm-neighbours",
            title: "Pointwise ops beside a norm",
            action: "Use a norm kernel that also does the pointwise work, or `torch.compile` the block",
            feasibility: COMPILED,
        },
        Pattern::Chain => Rule {
            id: "elementwise-chain",
            title: "Elementwise chain",
            action: "Apply `torch.compile`, or write one kernel for the chain",
            feasibility: COMPILED,
        },
    }
}

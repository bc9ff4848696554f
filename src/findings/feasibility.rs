//! A rule's judgement of its own advice: how likely it is to work, what it costs, and how to find out.

use crate::report::Confidence;

#[derive(Clone, Copy, Debug)]
pub struct Feasibility {
    pub chance: Chance,
    pub effort: Effort,
    /// Why the chance and the effort are rated so, as a clause.
    pub reason: &'static str,
    /// The other explanation that fits the same evidence, as a clause.
    pub alternative_explanation: &'static str,
    /// The experiment that tells the rule's explanation from the alternative one.
    pub experiment: ExperimentKind,
}

/// How likely the advice is to work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chance {
    Likely,
    Even,
    Unlikely,
}

impl Chance {
    pub fn confidence(self) -> Confidence {
        match self {
            Self::Likely => Confidence::High,
            Self::Even => Confidence::Medium,
            Self::Unlikely => Confidence::Low,
        }
    }
}

/// How long the change takes to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// A setting, or a few lines.
    Hours,
    /// A change to the model or its serving.
    Days,
    /// A new kernel.
    Weeks,
}

impl Effort {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hours => "hours",
            Self::Days => "days",
            Self::Weeks => "weeks",
        }
    }
}

/// What an experiment script runs, and what it compares that with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExperimentKind {
    /// The same ops eagerly and as a graph.
    LaunchOverhead,
    /// The recorded GEMM beside a padded one and a large square one.
    Shape,
    /// The recorded op in fp32 beside tf32 and bf16.
    Precision,
    /// Recorded strides beside contiguous or channels-last.
    Layout,
    /// The op sequence beside its fused form.
    Fusion,
    /// The counters that tell data supply from stalls, synchronisation and residency.
    Counters,
    /// What the compiler emitted.
    Disassembly,
    /// One serial chain of instructions beside several independent ones.
    Dependency,
    /// What the device can really do.
    Calibration,
    /// Pageable and blocking copies beside pinned and asynchronous ones.
    Transfer,
    /// A collective before compute, beside the two overlapped.
    Overlap,
    /// A new trace after the change, since no script can stand in for it.
    NewTrace,
}

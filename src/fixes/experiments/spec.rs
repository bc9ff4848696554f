//! The data that a script is given, and what each kind of experiment needs of it.
//!
//! Every string here is either ours or cut down to letters, digits and a few harmless marks.

use serde::Serialize;

use super::allowed::{self, Family};
use super::operands::{Op, Operand};
use super::{Experiment, Handoff, OpSpec, Refusal, Transfer};
use crate::analysis::fusion::Pattern;
use crate::cost::uses_tensor_cores;
use crate::findings::ExperimentKind;
use crate::trace::Vendor;

/// Enough launches to show their cost, in a script that stays small.
const MAX_OPS: usize = 400;
const MAX_NAME_CHARS: usize = 200;
const MAX_COPY_BYTES: u64 = 1 << 36;
const NEEDS_NEW_TRACE: &str = "only a new trace can test this change";

/// The block of data at the top of a script.
#[derive(Debug, Default, Serialize)]
pub struct Spec {
    pub vendor: Option<Vendor>,
    pub device_name: Option<String>,
    /// The word that picks the kernel out in a profiler's filter.
    pub kernel: Option<String>,
    /// Whether fp32 GEMMs ran as tf32, where the kernel's name tells. AMD's matrix units also take plain fp32.
    pub tf32: Option<bool>,
    /// Whether convolutions ran with `cudnn.benchmark`, where their arguments tell.
    pub benchmark: Option<bool>,
    pub pattern: Option<&'static str>,
    pub handoffs: Vec<Handoff>,
    pub transfer: Option<Copies>,
    /// What had to be assumed or left out, as sentences.
    pub notes: Vec<String>,
    pub ops: Vec<Op>,
}

#[derive(Debug, Serialize)]
pub struct Copies {
    to_host: bool,
    bytes_each: u64,
    copies: u64,
}

impl Spec {
    pub fn of(experiment: &Experiment) -> Result<Self, Refusal> {
        require(experiment.vendor != Some(Vendor::Google), "scripts run only on CUDA and ROCm devices")?;
        let mut spec = Self {
            vendor: experiment.vendor,
            device_name: experiment.device_name.as_deref().map(plain_words).filter(|name| !name.is_empty()),
            tf32: if experiment.vendor == Some(Vendor::Amd) { None } else { uses_tensor_cores(&experiment.kernel) },
            transfer: experiment.transfer.and_then(Copies::of),
            ..Self::default()
        };
        match experiment.kind {
            ExperimentKind::Calibration | ExperimentKind::Dependency | ExperimentKind::Overlap => {}
            ExperimentKind::NewTrace => return Err(Refusal::Unsuited(NEEDS_NEW_TRACE)),
            ExperimentKind::Transfer => {
                require(spec.transfer.is_some(), "the trace gives no usable size for the copies")?
            }
            ExperimentKind::Counters | ExperimentKind::Disassembly => {
                spec.kernel = kernel_word(&experiment.kernel);
                require(spec.kernel.is_some(), "the kernel has no name that a profiler could select")?;
                // Without the op, the script profiles the user's own command.
                spec.ops = rebuild_all(experiment).unwrap_or_default();
            }
            ExperimentKind::LaunchOverhead => spec.add_launches(experiment)?,
            ExperimentKind::Fusion => spec.add_sequence(experiment)?,
            ExperimentKind::Shape | ExperimentKind::Precision | ExperimentKind::Layout => {
                spec.add_single_op(experiment)?
            }
        }
        spec.benchmark = spec.ops.iter().find_map(Op::benchmark);
        spec.note_assumptions();
        Ok(spec)
    }

    /// Adds the ops of a launch experiment. A launch costs much the same whatever the op, so a few that cannot be
    /// rebuilt are left out.
    fn add_launches(&mut self, experiment: &Experiment) -> Result<(), Refusal> {
        require(!experiment.ops.is_empty(), NO_OPS)?;
        let mut refusals = Vec::new();
        for op in rebuild_each(experiment) {
            match op {
                Ok(op) => self.ops.push(op),
                Err(refusal) => refusals.push(refusal),
            }
        }
        if refusals.len() > self.ops.len() {
            return Err(refusals.swap_remove(0));
        }
        if self.ops.len() < experiment.ops.len() {
            self.notes.push(format!("It runs {} of the {} recorded ops.", self.ops.len(), experiment.ops.len()));
        }
        Ok(())
    }

    fn add_sequence(&mut self, experiment: &Experiment) -> Result<(), Refusal> {
        self.ops = rebuild_all(experiment)?;
        require(self.ops.len() >= 2, "fusion needs at least two ops, and the finding has one")?;
        let in_order = |&Handoff { producer, consumer }: &Handoff| producer < consumer && consumer < self.ops.len();
        require(
            !experiment.handoffs.is_empty() && experiment.handoffs.iter().all(in_order),
            "the trace does not show which op feeds which",
        )?;
        require(!self.ops.iter().any(Op::needs_autograd), "a vendor's backward op cannot be compiled on its own")?;
        self.handoffs = experiment.handoffs.clone();
        self.pattern = experiment.fused.map(pattern_key);
        Ok(())
    }

    fn add_single_op(&mut self, experiment: &Experiment) -> Result<(), Refusal> {
        self.ops = rebuild_all(experiment)?;
        let is_matrix = |op: &Op| matches!(op.family, Family::Gemm | Family::Convolution);
        match experiment.kind {
            ExperimentKind::Shape => require(
                matches!(&self.ops[..], [op] if is_matrix(op)),
                "only one GEMM or convolution can be set beside a square GEMM",
            ),
            ExperimentKind::Precision => require(
                self.ops.iter().flat_map(Op::tensors).any(|tensor| tensor.dtype == "float32"),
                "the op has no fp32 operand",
            ),
            _ => Ok(()),
        }
    }

    fn note_assumptions(&mut self) {
        let operands = || self.ops.iter().flat_map(|op| &op.operands);
        let lacks_strides =
            |operand: &Operand| matches!(operand, Operand::Tensor(tensor) if tensor.strides.len() < tensor.dims.len());
        if operands().any(lacks_strides) {
            self.notes.push("Tensors whose strides were not recorded are contiguous.".into());
        }
        if operands().any(|operand| matches!(operand, Operand::Tensors(_))) {
            self.notes.push("The members of a tensor list are contiguous, and their type is inferred.".into());
        }
    }
}

impl Copies {
    fn of(Transfer { to_host, bytes, copies }: Transfer) -> Option<Self> {
        let bytes_each = bytes.checked_div(copies).filter(|each| (1..=MAX_COPY_BYTES).contains(each))?;
        Some(Self { to_host, bytes_each, copies })
    }
}

/// The name by which a script knows a fusion pattern.
pub fn pattern_key(pattern: Pattern) -> &'static str {
    match pattern {
        Pattern::Attention => "attention",
        Pattern::RmsNorm => "rms-norm",
        Pattern::LayerNorm => "layer-norm",
        Pattern::GemmEpilogue => "product-epilogue",
        _ => "chain",
    }
}

const NO_OPS: &str = "no single op with recorded shapes stands for this work";

fn require(holds: bool, otherwise: &'static str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::Unsuited(otherwise)) }
}

fn rebuild_all(experiment: &Experiment) -> Result<Vec<Op>, Refusal> {
    require(!experiment.ops.is_empty(), NO_OPS)?;
    require(experiment.ops.len() <= MAX_OPS, "the sequence is too long for a script")?;
    rebuild_each(experiment).collect()
}

/// Rebuilds each op in turn. A tensor list takes the type of the last op before it, or else the type in the kernel's
/// name.
fn rebuild_each(experiment: &Experiment) -> impl Iterator<Item = Result<Op, Refusal>> {
    let named = |words: &[&str]| words.iter().any(|word| experiment.kernel.contains(word));
    let mut list_dtype = if named(&["c10::Half"]) {
        "float16"
    } else if named(&["BFloat16", "OpaqueType<2", "OpaqueTypeILj2"]) {
        "bfloat16"
    } else {
        "float32"
    };
    experiment.ops.iter().take(MAX_OPS).map(move |op| {
        list_dtype = first_float_dtype(op).unwrap_or(list_dtype);
        Op::rebuild(op, list_dtype)
    })
}

fn first_float_dtype(op: &OpSpec) -> Option<&'static str> {
    let tensors = op.args.slots().iter().filter(|slot| !slot.dims.is_empty());
    tensors.filter_map(|slot| allowed::dtype(&slot.type_name)).find(|dtype| dtype.contains("float"))
}

fn plain_words(text: &str) -> String {
    let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || c == '-')).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").chars().take(MAX_NAME_CHARS).collect()
}

/// The function's own name, or for a wrapper such as `cutlass::Kernel<T>` the name of what it wraps.
fn kernel_word(kernel: &str) -> Option<String> {
    let kernel = kernel.trim_start_matches("void ").replace("(anonymous namespace)::", "");
    let names = kernel.split(['<', '(']).take(2).filter_map(|path| {
        let name = path.split(',').next()?.rsplit("::").next()?;
        name.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_')).find(|word| !word.is_empty())
    });
    let is_wrapper = |name: &str| matches!(name, "Kernel" | "Kernel2" | "kernel" | "device_kernel" | "enable_if");
    let name = names.reduce(|outer, inner| if is_wrapper(outer) && kernel.contains('<') { inner } else { outer })?;
    Some(name.chars().take(MAX_NAME_CHARS).collect())
}

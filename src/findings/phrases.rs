//! Phrases that name an op and the place in the program that it comes from.

use crate::analysis::origin::Origin;
use crate::analysis::{Analysis, OpSignature};
use crate::cost::inferred::{InferredLabel, Source};
use crate::model::{Model, ModelSource};
use crate::text::{code, counted, short_frame, whole_code};

/// The module and source line of an op, as far as they are known: `` in `Mlp` (`model.py(88): forward`)``.
pub fn location(origin: &Origin) -> String {
    let frame = origin.caller.as_ref().or(origin.source.as_ref()).map(|frame| code(short_frame(frame)));
    let pass = if origin.borrowed { "the backward pass of " } else { "" };
    match (&origin.module, frame) {
        (Some(module), Some(frame)) => format!(" in {pass}{} ({frame})", code(module)),
        (Some(module), None) => format!(" in {pass}{}", code(module)),
        (None, Some(frame)) => format!(" in {pass}{frame}"),
        (None, None) => String::new(),
    }
}

/// The op and its largest operand: `` `aten::mul` on (16,559,1024) bf16 ``. An op without inputs shows its output.
pub fn operation(row: &OpSignature) -> String {
    let largest = match &row.cost {
        Some(cost) if cost.inputs.is_empty() => cost.output.as_ref(),
        Some(cost) => cost.inputs.iter().rev().max_by(|a, b| a.bytes.total_cmp(&b.bytes)),
        None => None,
    };
    match largest {
        Some(tensor) if row.inferred.is_some() => format!("{} on an inferred {tensor}", code(&row.name)),
        Some(tensor) => format!("{} on {tensor}", code(&row.name)),
        None => code(&row.name),
    }
}

/// `` the sizes in `config.json` ``, or `the sizes of Qwen3 8B`.
pub fn sizes_of(model: &Model) -> String {
    match &model.source {
        ModelSource::BuiltIn { name, .. } => format!("the sizes of {name}"),
        ModelSource::File(file) => format!("the sizes in {}", whole_code(file)),
    }
}

/// What completes "inferred from".
pub fn inferred_from(analysis: &Analysis, label: &InferredLabel) -> String {
    match (label.source, &analysis.inference.workload.model) {
        (Source::Model { tokens }, Some(model)) => {
            format!("its place in the layer, {} and {}", sizes_of(model), counted(tokens, "token"))
        }
        (Source::CopySize, _) => "the size of the copy".to_owned(),
        _ => "the kernel's name and launch size".to_owned(),
    }
}

/// The library that runs an op, as the end of a title: ` (cuBLAS)`. It is empty if there is none.
pub fn library_suffix(row: &OpSignature) -> String {
    row.library.map(|library| format!(" ({library})")).unwrap_or_default()
}

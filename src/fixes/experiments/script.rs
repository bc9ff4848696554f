//! Joins the Python modules that an experiment needs into one file, with its data at the top.

use std::collections::BTreeSet;

use serde_json::Value;

use super::spec::Spec;
use super::{Experiment, Script};
use crate::findings::ExperimentKind;

macro_rules! python {
    ($($module:literal),+) => { &[$(include_str!(concat!("python/", $module, ".py"))),+] };
}

const SHARED: &[&str] = python!("spec", "harness", "timing");
const REBUILDING: &[&str] = python!("tensors", "attention", "calls", "reduce");
/// What `spec.py` holds in place of the data.
const PLACEHOLDER: &str = "SPEC_GOES_HERE";
const USAGE: &str = "\
Run it with the PyTorch that made the trace, on the same kind of device, while nothing else uses the device. Then drop
the JSON file that it writes on the Ridgepoint page, with the trace open. --help lists the options.
Its tensors are random: it holds only shapes, types and strides.";

/// The fixed parts of the script for one kind of experiment.
pub struct Template {
    /// The kind's name in file names, results and ids.
    pub key: &'static str,
    /// What is run against what, as a clause.
    pub compares: &'static str,
    /// Whether the script needs the modules that rebuild recorded ops.
    rebuilds_ops: bool,
    modules: &'static [&'static str],
}

pub fn template(kind: ExperimentKind) -> Template {
    match kind {
        ExperimentKind::LaunchOverhead => Template {
            key: "launch-overhead",
            compares: "the recorded ops launched one by one beside the same ops as a graph",
            rebuilds_ops: true,
            modules: python!("launch_overhead"),
        },
        ExperimentKind::Shape => Template {
            key: "shape",
            compares: "the recorded shape beside a padded one and a large square GEMM",
            rebuilds_ops: true,
            modules: python!("shape"),
        },
        ExperimentKind::Precision => Template {
            key: "precision",
            compares: "the recorded op in fp32 beside tf32 and bf16",
            rebuilds_ops: true,
            modules: python!("precision"),
        },
        ExperimentKind::Layout => Template {
            key: "layout",
            compares: "the recorded strides beside contiguous and channels-last ones",
            rebuilds_ops: true,
            modules: python!("layout"),
        },
        ExperimentKind::Fusion => Template {
            key: "fusion",
            compares: "the recorded ops beside their fused form",
            rebuilds_ops: true,
            modules: python!("wiring", "library", "fusion"),
        },
        ExperimentKind::Counters => Template {
            key: "counters",
            compares: "the kernel's counters for data supply beside those for stalls, synchronisation and residency",
            rebuilds_ops: true,
            modules: python!("tools", "counters"),
        },
        ExperimentKind::Disassembly => Template {
            key: "disassembly",
            compares: "the kernel's machine code beside the matrix instructions and wide loads that it should hold",
            rebuilds_ops: true,
            modules: python!("tools", "disassembly"),
        },
        ExperimentKind::Dependency => Template {
            key: "dependency",
            compares: "one serial chain of instructions beside several independent ones",
            rebuilds_ops: false,
            modules: python!("dependency"),
        },
        ExperimentKind::Calibration => Template {
            key: "calibration",
            compares: "large GEMMs and copies beside the peaks in use",
            rebuilds_ops: false,
            modules: python!("calibration"),
        },
        ExperimentKind::Transfer => Template {
            key: "transfer",
            compares: "pageable, blocking copies beside pinned, asynchronous ones",
            rebuilds_ops: false,
            modules: python!("transfer"),
        },
        ExperimentKind::NewTrace => Template {
            key: "new-trace",
            compares: "a trace before and after the change",
            rebuilds_ops: false,
            modules: &[],
        },
        ExperimentKind::Overlap => Template {
            key: "overlap",
            compares: "an all-reduce before a GEMM beside the two overlapped",
            rebuilds_ops: false,
            modules: python!("overlap"),
        },
    }
}

pub fn assemble(experiment: &Experiment, spec: &Spec) -> Script {
    let template = template(experiment.kind);
    let id = experiment.id();
    let rebuilding = if template.rebuilds_ops { REBUILDING } else { &[] };
    let mut imports = BTreeSet::new();
    let bodies: Vec<&str> =
        [SHARED, rebuilding, template.modules].concat().into_iter().map(|module| split(module, &mut imports)).collect();
    let imports: Vec<&str> = imports.into_iter().collect();
    let text = format!(
        "#!/usr/bin/env python3\n\"\"\"Ridgepoint experiment {id}.\n\nIt sets {}.\n\n{USAGE}\n\"\"\"\n\n{}\n\n{}\n",
        experiment.compares(),
        imports.join("\n"),
        bodies.join("\n\n\n").replacen(PLACEHOLDER, &data(&id, template.key, spec), 1),
    );
    Script { file_name: format!("ridgepoint_{}_{}.py", template.key.replace('-', "_"), &id[..8]), text }
}

/// Collects a module's imports from outside the script, and returns what follows them.
fn split<'a>(module: &'a str, imports: &mut BTreeSet<&'a str>) -> &'a str {
    let mut rest = module.split_once("\n\n").map_or(module, |(_docstring, rest)| rest);
    while let Some((block, after)) = rest.split_once("\n\n") {
        if !(block.starts_with("import ") || block.starts_with("from ")) {
            break;
        }
        if !block.starts_with("from .") {
            imports.extend(block.lines());
        }
        rest = after;
    }
    rest.trim()
}

/// The script's data as JSON, with a line for each field and each op.
fn data(id: &str, kind: &str, spec: &Spec) -> String {
    let mut fields = vec![format!(r#""id": "{id}""#), format!(r#""question": "{kind}""#)];
    let spec = serde_json::to_value(spec).unwrap_or_default();
    for (key, value) in spec.as_object().into_iter().flatten() {
        fields.push(match value {
            Value::Array(ops) if key == "ops" && !ops.is_empty() => {
                let ops: Vec<String> = ops.iter().map(Value::to_string).collect();
                format!("\"ops\": [\n    {}\n  ]", ops.join(",\n    "))
            }
            _ => format!(r#""{key}": {value}"#),
        });
    }
    format!("{{\n  {}\n}}", fields.join(",\n  "))
}

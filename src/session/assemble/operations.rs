//! The report's table of operations, and the roofline drawn from it.

use serde_json::Value;

use crate::analysis::fusion::Opportunity;
use crate::analysis::roofline::{RoofPosition, RooflinePoint};
use crate::analysis::serving::Phase;
use crate::analysis::{Analysis, OpSignature};
use crate::cost::Work;
use crate::findings::{Context, phrases};
use crate::hardware::{Device, Peak};
use crate::math::percent;
use crate::report::{ComputeEvidence, Finding, FindingRef, InferredWork, Operation, Roof, Roofline, Tier};
use crate::text;
use crate::trace::{TextId, millis};

/// A roof is drawn when this share of the plotted time is held against it.
const MIN_ROOF_PERCENT: f64 = 0.05;
/// serde_json reads 128 levels, and a report that holds the shape must still be readable.
const MAX_SHAPE_NESTING: usize = 100;

pub fn operations(context: &Context) -> Vec<Operation> {
    context
        .analysis
        .rows
        .iter()
        .zip(&context.roofline_points)
        .map(|(row, point)| operation(context, row, *point))
        .collect()
}

/// Points each operation at its compute finding, or else at the first fusion finding that it is in.
pub fn link_findings(
    operations: &mut [Operation],
    analysis: &Analysis,
    fusion: &[Opportunity],
    compute: &[Finding<ComputeEvidence>],
) {
    for (index, opportunity) in fusion.iter().enumerate().rev() {
        for call in opportunity.members(analysis) {
            operations[analysis.calls[call].row].finding = Some(FindingRef { tier: Tier::Fusion, rank: index + 1 });
        }
    }
    for (index, finding) in compute.iter().enumerate() {
        for &row in &finding.evidence.operations {
            operations[row].finding = Some(FindingRef { tier: Tier::Compute, rank: index + 1 });
        }
    }
}

/// An op's dimensions or types as the trace has them, or `null` if they nest deeper than any real ones.
fn recorded_json(text: &str) -> Value {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    serde_json::from_str(text).ok().filter(|value| depth(value) <= MAX_SHAPE_NESTING).unwrap_or_default()
}

fn operation(context: &Context, row: &OpSignature, point: Option<RooflinePoint>) -> Operation {
    let strings = &context.trace.strings;
    let shape = context.trace.shapes.get(row.shape);
    let json = |text: TextId| recorded_json(&strings[text]);
    let (flops, bytes) = (row.cost.as_ref().map(|cost| cost.flops), row.cost.as_ref().and_then(|cost| cost.bytes));
    let flops = flops.filter(|_| row.work() != Some(&Work::Measured { has_flops: false }));
    let per_nanosecond =
        |work: Option<f64>| if row.transfer { None } else { Some(work? / row.totals.harmonic_mean()?) };
    Operation {
        name: row.name.clone(),
        category: row.category.name().to_owned(),
        phase: row.step.and_then(Phase::of).filter(|&phase| phase != Phase::Mixed).map(|phase| phase.name().to_owned()),
        input_dims: json(shape.dims),
        input_types: json(shape.types),
        args: args(row),
        library: row.library.map(str::to_owned),
        module: row.origin.module.clone(),
        kernel_path: row.kernel_path.clone(),
        kernel_names: row.kernels.iter().map(|&kernel| strings[kernel].to_owned()).collect(),
        count: row.totals.calls,
        kernel_time_ms: millis(row.totals.time),
        percent_of_total: context.analysis.row_share(row),
        flops,
        bytes,
        inferred: row.inferred.as_ref().map(|label| InferredWork {
            role: label.role.clone(),
            from: phrases::inferred_from(context.analysis, label),
        }),
        flops_per_byte: flops.zip(bytes.filter(|&bytes| bytes > 0.0)).map(|(flops, bytes)| flops / bytes),
        tflops: per_nanosecond(flops).map(|gflops| gflops / 1e3),
        bandwidth_gb_s: per_nanosecond(bytes),
        efficiency_percent: point.map(|point| point.efficiency),
        bound: point.map(|point| point.bound),
        peak: point.and_then(|point| point.peak),
        anomaly: point.is_some_and(|point| point.position == RoofPosition::Anomaly),
        remark: remark(row, point),
        finding: None,
    }
}

/// The recorded arguments, or else the tensors that are inferred to be read.
fn args(row: &OpSignature) -> Vec<String> {
    match row.cost.as_ref().filter(|_| row.inferred.is_some() && !row.has_shapes()) {
        Some(cost) if cost.inputs.is_empty() => cost.output.iter().map(ToString::to_string).collect(),
        Some(cost) => cost.inputs.iter().map(ToString::to_string).collect(),
        None => row.args.describe(),
    }
}

/// Sentences on why an op has no score although it has a model, and on what its model assumes.
fn remark(row: &OpSignature, point: Option<RooflinePoint>) -> Option<String> {
    let position = match point.map(|point| point.position) {
        _ if row.transfer => Some("It copies between host and device, so the memory roof does not apply."),
        Some(RoofPosition::Cached) => {
            Some("It beats the memory roof because its data fits in the L2 or last-level cache.")
        }
        Some(RoofPosition::AtRoof) => Some("It is at its roof, to within the error of the timing and the peak."),
        Some(RoofPosition::Anomaly) => Some("It is above its roof, so the peak, the precision or the model is wrong."),
        Some(RoofPosition::BelowRoof) | None => None,
    };
    let assumption = row.cost.as_ref().and_then(|cost| cost.assumption);
    let sentences =
        position.map(str::to_owned).into_iter().chain(assumption.map(|clause| text::capitalised(clause) + "."));
    sentences.reduce(|first, second| format!("{first} {second}"))
}

/// The roofline of the operations that have FLOPs and bytes, or `None` if none has.
pub fn roofline(operations: &[Operation], device: Option<&Device>) -> Option<Roofline> {
    let is_positive = |value: Option<f64>| value.is_some_and(|value| value > 0.0);
    let is_plotted = |&row: &usize| is_positive(operations[row].flops_per_byte) && is_positive(operations[row].tflops);
    let points: Vec<usize> = (0..operations.len()).filter(is_plotted).collect();
    if points.is_empty() {
        return None;
    }
    let plotted: f64 = points.iter().map(|&row| operations[row].kernel_time_ms).sum();

    let mut peaks: Vec<(Peak, f64)> = Vec::new();
    for (peak, time) in points.iter().filter_map(|&row| Some((operations[row].peak?, operations[row].kernel_time_ms))) {
        match peaks.iter_mut().find(|(known, _)| *known == peak) {
            Some((_, total)) => *total += time,
            None => peaks.push((peak, time)),
        }
    }
    peaks.retain(|&(_, time)| percent(time, plotted) >= MIN_ROOF_PERCENT);
    peaks.sort_by(|(a, _), (b, _)| b.tflops.total_cmp(&a.tflops));
    let bandwidth = device.map(|device| device.memory_bandwidth_gb_s);
    let roof = |(peak, _): (Peak, f64)| Some(Roof { peak, ridge_flops_per_byte: peak.tflops * 1e3 / bandwidth? });
    Some(Roofline {
        memory_bandwidth_gb_s: bandwidth,
        roofs: peaks.into_iter().filter_map(roof).collect(),
        plotted_percent: percent(plotted, operations.iter().map(|operation| operation.kernel_time_ms).sum()),
        points,
        measured: Vec::new(),
    })
}

//! Which of a report's rows the roofline plots, and how each is marked.

use rustc_hash::FxHashMap;

use super::{Mark, Sample, Target};
use crate::charts::palette::{self, Theme};
use crate::report::{MeasuredPoint, OperationChange, Report, Roofline};

pub fn samples(report: &Report, roofline: &Roofline) -> Vec<Sample> {
    let changes = report.comparison.iter().filter(|it| it.related).flat_map(|it| &it.operations);
    let target = |change: &OperationChange| {
        let other = change.counterpart.as_ref().filter(|_| !change.change.noise)?;
        Some((change.operation?, Target { flops_per_byte: other.flops_per_byte?, tflops: other.tflops? }))
    };
    let targets: FxHashMap<usize, Target> = changes.filter_map(target).collect();
    let sample = |&operation: &usize| {
        let op = report.operations.get(operation)?;
        Some(Sample {
            operation,
            flops_per_byte: op.flops_per_byte?,
            tflops: op.tflops?,
            time_ms: op.kernel_time_ms,
            target: targets.get(&operation).copied(),
        })
    };
    let kernels = (report.operations.len()..).zip(&roofline.measured).map(|(operation, point)| {
        let MeasuredPoint { flops_per_byte, tflops, time_ms, .. } = *point;
        Sample { operation, flops_per_byte, tflops, time_ms, target: None }
    });
    roofline.points.iter().filter_map(sample).chain(kernels).collect()
}

/// Measured kernels are numbered on from the last operation.
pub fn measured_point(report: &Report, index: usize) -> Option<&MeasuredPoint> {
    report.roofline.as_ref()?.measured.get(index.checked_sub(report.operations.len())?)
}

pub fn mark(report: &Report, index: usize, theme: Theme) -> Mark {
    if let Some(point) = measured_point(report, index) {
        return Mark::Square(palette::category(&point.category, theme));
    }
    let operation = &report.operations[index];
    let colour = palette::category(&operation.category, theme);
    if operation.inferred.is_some() { Mark::Ring(colour) } else { Mark::Dot(colour) }
}

/// The categories that are plotted, each once.
pub fn categories<'a>(report: &'a Report, roofline: &'a Roofline) -> Vec<&'a str> {
    let mut categories = Vec::new();
    let modelled = roofline.points.iter().filter_map(|point| report.operations.get(*point)).map(|op| &op.category);
    for category in modelled.chain(roofline.measured.iter().map(|point| &point.category)) {
        if !categories.contains(&category.as_str()) {
            categories.push(category.as_str());
        }
    }
    categories
}

/// What the marks mean. `has_off_scale` is whether any dot lies below the axis.
pub fn legend_notes(report: &Report, roofline: &Roofline, has_off_scale: bool) -> Vec<&'static str> {
    let has_inferred = roofline.points.iter().any(|&row| report.operations[row].inferred.is_some());
    let mut notes = vec!["A dot's area follows its time"];
    notes.extend(has_inferred.then_some("○ Inferred, with no shapes recorded"));
    notes.extend((!roofline.measured.is_empty()).then_some("■ Measured by counters"));
    notes.extend(has_off_scale.then_some("▼ Lies below the axis"));
    notes
}

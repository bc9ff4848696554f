//! The lever for input that lists kernels but has no timeline. Its gain is of the kernels' times added up.

use super::candidate::MIN_SPEEDUP;
use super::catalogue::edit_kernel::{self, FIX};
use super::ranking::worth;
use crate::analysis::replay::Estimate;
use crate::findings::kernel::DiagnosedKernel;
use crate::report::{BottleneckClass, Fix, FixStatus, NextLever, Report};
use crate::text::{code, counted, duration_ms, factor, short_kernel, speedup_range};

/// Gives the report its best finding on a single kernel as its fix and its lever, if one gains enough.
pub fn advise_without_timeline(report: &mut Report, findings: &[DiagnosedKernel]) {
    let Some(total_ms) = report.bottleneck.makespan_ms else { return };
    let speedup = |diagnosed: &DiagnosedKernel| -> Option<Estimate> {
        let speedup = edit_kernel::saving_ms(&diagnosed.finding)?.map(|saving| total_ms / (total_ms - saving));
        (speedup.expected >= MIN_SPEEDUP && speedup.high.is_finite()).then_some(speedup)
    };
    let priced = findings.iter().filter_map(|diagnosed| Some((diagnosed, speedup(diagnosed)?)));
    let score = |(diagnosed, speedup): &(&DiagnosedKernel, Estimate)| worth(speedup.expected, diagnosed.feasibility);
    let Some((diagnosed, speedup)) = priced.rev().max_by(|a, b| score(a).total_cmp(&score(b))) else { return };

    let DiagnosedKernel { finding, feasibility, .. } = diagnosed;
    let device = report.device.peaks.as_ref().map_or("An unknown device", |device| &device.name);
    let bound = report.bottleneck.class.map_or("unknown", BottleneckClass::name).to_lowercase();
    let evidence = format!("{} ({}). {}", finding.title, finding.basis(), finding.evidence);
    report.next_lever = Some(NextLever {
        fix: Some(FIX.id.to_owned()),
        kind: FIX.kind,
        scope: format!("{device}, {} without the time between them", counted(report.gpu_events.kernel, "launch")),
        bound: format!("{bound}; {} of kernel time (measured)", duration_ms(total_ms)),
        evidence: evidence.clone(),
        lever: finding.action.clone(),
        gain: format!(
            "{} of kernel time, likely {} (predicted), if {}. With no timeline, the program's gain is unknown.",
            factor(speedup.expected),
            speedup_range(speedup.low, speedup.high),
            edit_kernel::assumption(finding),
        ),
        falsifier: format!(
            "The kernels still take over {} after the change. That would suggest that {}.",
            duration_ms(total_ms / speedup.low),
            feasibility.alternative_explanation,
        ),
        predicted_speedup: speedup.expected,
        best_case_speedup: speedup.high,
    });
    report.fixes = vec![Fix {
        id: FIX.id.to_owned(),
        status: FixStatus::Proposed,
        title: edit_kernel::title(finding),
        location: Some(code(&short_kernel(&finding.kernel))),
        speedup: Some(speedup.expected),
        low: Some(speedup.low),
        high: Some(speedup.high),
        findings: Vec::new(),
        evidence,
        action: Some(finding.action.clone()),
        code: None,
        pricing: None,
    }];
}

//! A report for input that lists kernels but has no timeline.

use std::collections::BTreeMap;

use crate::cost::{self, Lane};
use crate::hardware::Detection;
use crate::math::percent;
use crate::report::{
    CategoryShare, Check, CheckStatus, DeviceKind, GpuEventCounts, Kernel, Notice, Report, SCHEMA_VERSION, Scope,
    Segment, SegmentKind, Steps, Tier, TopOperation,
};
use crate::text::{code, counted, duration_ms, percentage, short_kernel};

const RECORD_A_TIMELINE: &str = "It needs a timeline. Record one with `torch.profiler` and `record_shapes=True`, \
                                 `nsys profile --export=sqlite` or `rocprofv3 --runtime-trace`.";

/// What is known of an input that has no timeline.
pub struct Listing {
    pub files: Vec<String>,
    /// The kind of input as a phrase, such as `an Nsight Systems kernel summary`.
    pub format: String,
    /// One for each name, in any order.
    pub kernels: Vec<Kernel>,
    pub notices: Vec<Notice>,
}

pub fn without_timeline(listing: Listing, device: Detection) -> Report {
    let Listing { files, format, mut kernels, mut notices } = listing;
    kernels.sort_by(Kernel::longest_first);
    notices.extend(super::notices::of_device(&device));
    let launches = kernels.iter().fold(0_u64, |sum, kernel| sum.saturating_add(kernel.count));
    let totals = category_totals(&kernels);
    let top_operations = top_operations(&totals);
    let blocked = |name: &str, tier: Tier| Check {
        name: name.to_owned(),
        tier,
        status: CheckStatus::CouldNotRun,
        detail: RECORD_A_TIMELINE.to_owned(),
    };
    let checks = vec![
        blocked("Operations against the roofline", Tier::Compute),
        blocked("Kernel fusion", Tier::Fusion),
        blocked("Idle time, transfers and communication", Tier::System),
    ];
    Report {
        schema_version: SCHEMA_VERSION,
        app_version: env!("CARGO_PKG_VERSION").to_owned(),
        verdict: verdict(&kernels, launches),
        summary: format!("The input is {format}, which has no timeline, so idle time and overlap are unknown."),
        scorecard: None,
        phases: Vec::new(),
        ranges: Vec::new(),
        layers: Vec::new(),
        step_series: None,
        profiler_overhead: None,
        projection: None,
        scope: Scope {
            files,
            synthetic: false,
            gpus: Vec::new(),
            selected_gpu: 0,
            device_kind: DeviceKind::Gpu,
            window: format!("Everything in {format}."),
            filter: None,
        },
        device,
        model: Default::default(),
        gpu_events: GpuEventCounts { kernel: launches, ..Default::default() },
        timeline_ms: None,
        timeline_percent: None,
        top_bottleneck: (top_operations.first())
            .map(|top| CategoryShare { category: top.category.clone(), percent_of_compute: top.percent_of_compute }),
        breakdown: breakdown(&totals),
        idle_causes: Vec::new(),
        serving: Vec::new(),
        steps: Steps { account: "None, without a timeline.".to_owned(), ..Steps::default() },
        next_lever: None,
        fixes: Vec::new(),
        follow_ups: Vec::new(),
        open_question: None,
        collectives: Vec::new(),
        predictions: Vec::new(),
        replay_error_percent: None,
        top_operations,
        roofline: None,
        findings: Default::default(),
        comparison: None,
        prediction_check: None,
        ranks: None,
        failed_analyses: Vec::new(),
        high_variance: Vec::new(),
        checks,
        notices,
        modelled_percent: None,
        inference: None,
        operations: Vec::new(),
        kernels,
        kernel_analysis: Default::default(),
        bottleneck: Default::default(),
    }
}

fn verdict(kernels: &[Kernel], launches: u64) -> String {
    let total: f64 = kernels.iter().filter_map(|kernel| kernel.time_ms).sum();
    let (launches, names) = (counted(launches, "launch"), counted(kernels.len() as u64, "kernel"));
    let Some((longest, time)) = kernels.first().and_then(|kernel| Some((kernel, kernel.time_ms?))) else {
        return format!("No usable times were recorded for the {launches} of {names}.");
    };
    let (name, all) = (code(&short_kernel(&longest.name)), duration_ms(total));
    if kernels.len() == 1 {
        return format!("{name} runs for {all} in {launches}.");
    }
    format!("{names} run for {all} in {launches}; {name} is {} of that.", percentage(percent(time, total)))
}

/// The kernels whose names suggest one category.
struct CategoryTotal {
    label: &'static str,
    kind: SegmentKind,
    time_ms: f64,
    kernels: u64,
}

/// Kernel time by the category that each name suggests, largest first.
fn category_totals(kernels: &[Kernel]) -> Vec<CategoryTotal> {
    let mut by_label = BTreeMap::new();
    for kernel in kernels {
        let Some(time_ms) = kernel.time_ms else { continue };
        let (kind, label) = match cost::lane(&kernel.name) {
            Lane::Compute => (SegmentKind::Category, cost::category(None, None, &kernel.name).name()),
            Lane::Communication => (SegmentKind::Communication, "Communication"),
            Lane::Copy => (SegmentKind::Copies, "Copies"),
        };
        let total = by_label.entry(label).or_insert(CategoryTotal { label, kind, time_ms: 0.0, kernels: 0 });
        total.time_ms += time_ms;
        total.kernels += 1;
    }
    let mut totals: Vec<CategoryTotal> = by_label.into_values().collect();
    totals.sort_by(|a, b| b.time_ms.total_cmp(&a.time_ms));
    totals
}

fn breakdown(totals: &[CategoryTotal]) -> Vec<Segment> {
    let all = totals.iter().map(|total| total.time_ms).sum();
    let segment = |total: &CategoryTotal| Segment {
        kind: total.kind,
        label: total.label.to_owned(),
        time_ms: total.time_ms,
        percent: percent(total.time_ms, all),
    };
    totals.iter().map(segment).collect()
}

fn top_operations(totals: &[CategoryTotal]) -> Vec<TopOperation> {
    let computing = || totals.iter().filter(|total| total.kind == SegmentKind::Category);
    let computation = computing().map(|total| total.time_ms).sum();
    let top_operation = |total: &CategoryTotal| TopOperation {
        category: total.label.to_owned(),
        time_ms: total.time_ms,
        percent_of_compute: percent(total.time_ms, computation),
        signatures: total.kernels,
        impact: None,
    };
    computing().map(top_operation).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::detect;
    use crate::render::{json, markdown};

    fn report(kernels: &[(&str, u64, Option<f64>)]) -> Report {
        let kernel = |&(name, count, time_ms): &(&str, _, _)| Kernel {
            name: name.into(),
            short_name: short_kernel(name),
            count,
            time_ms,
            flops: None,
            bytes: None,
            inferred: false,
            launches: Vec::new(),
        };
        let kernels = kernels.iter().map(kernel).collect();
        let listing = Listing { files: vec!["a.csv".into()], format: "a table".into(), kernels, notices: Vec::new() };
        without_timeline(listing, detect(None))
    }

    #[test]
    fn kernel_times_are_shared_out_and_the_timeline_is_unknown() {
        let report = report(&[("ncclDevKernel_AllReduce", 1, Some(1.0)), ("ampere_sgemm_32x32_tn", 2, Some(3.0))]);
        assert_eq!(report.verdict, "2 kernels run for 4.00 ms in 3 launches; `ampere_sgemm_32x32_tn` is 75% of that.");
        let shares: Vec<_> = report.breakdown.iter().map(|part| (part.label.as_str(), part.percent)).collect();
        assert_eq!(shares, [("GEMM", 75.0), ("Communication", 25.0)]);
        assert!(json(&report).contains("\"timeline_ms\": null"));
        assert!(markdown(&report).contains("| Idle % | — |"));
        assert!(json(&report).contains("\"modelled_percent\": null"));
        assert!(!markdown(&report).contains("0.0% of compute-kernel time"));
    }

    #[test]
    fn a_listing_without_times_still_has_its_picture() {
        let report = report(&[("copy", 2, None)]);
        assert_eq!(report.verdict, "No usable times were recorded for the 2 launches of 1 kernel.");
        assert!(markdown(&report).contains("](data:image/png;base64,"));
    }
}

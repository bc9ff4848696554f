//! What the steady state leaves out, and how the rest is scored.

use super::*;
use crate::testing::{SQUARE, Script, one_op};

/// Ten steps of one GEMM of 1 ms, each after `before`, which is given the step's number.
fn steps(before: impl Fn(&mut Script, usize)) -> Script {
    let mut script = Script::h100();
    for number in 0..10 {
        script.annotation(&format!("ProfilerStep#{number}"), |script| {
            before(script, number);
            script.op("aten::mm", SQUARE, "gemm", 1000.0);
        });
    }
    script
}

fn high_score(report: &Report) -> f64 {
    report.findings.compute.iter().map(|finding| finding.impact.unwrap().high).sum()
}

#[track_caller]
fn assert_left_out(report: &Report, words: &str) {
    assert!(report.notices.iter().any(|notice| notice.message.contains(words)), "{:?}", report.notices);
    assert!(report.verdict.starts_with("The GPU computes for"), "{}", report.verdict);
    assert!(report.verdict.contains("of steady state") && has_notice(report, "left-out"));
    assert!(report.findings.system.iter().all(|finding| finding.rule == "poor-overlap"));
}

#[test]
fn a_warm_up_step_changes_neither_the_verdict_nor_the_score() {
    let report = steps(|script, number| {
        script.repeat(if number == 0 { 9 } else { 0 }, |script| {
            script.launch("autotune", 1000.0);
            script.host(3000.0);
        });
    })
    .report();
    assert_left_out(&report, "of warm-up");
    assert!(report.verdict.contains("100% of 9.00 ms"), "{}", report.verdict);
    assert_eq!(high_score(&report), high_score(&steps(|_, _| {}).report()));
    assert!(report.timeline_percent.unwrap().idle > 40.0);
}

#[test]
fn a_long_first_repeat_that_computes_throughout_is_not_warm_up() {
    let mut script = Script::h100();
    for micros in [5000.0, 1000.0, 1000.0, 1000.0] {
        script.launch("gemm", micros);
    }
    assert!(!has_notice(&script.report(), "left-out"));
}

#[test]
fn module_loading_and_the_profilers_stalls_are_left_out_but_a_full_queue_is_not() {
    let stalled = |name: &'static str| {
        steps(|script, number| {
            if number == 4 || number == 7 {
                script.synchronise();
                script.on_thread(0, |script| script.span("overhead", name, json!({}), |script| script.host(3000.0)));
            }
        })
        .report()
    };
    assert_left_out(&stalled("Runtime Triggered Module Loading"), "6.00 ms of module loading");
    assert_left_out(&stalled("Activity Buffer Request"), "6.00 ms of the profiler's own stalls");
    assert!(stalled("Command Buffer Full").verdict.contains("idle"));
}

#[test]
fn one_start_up_wait_is_left_out_but_waits_that_recur_are_not() {
    let waiting = |waits: &'static [usize]| {
        let mut script = Script::h100();
        for layer in 0..12 {
            script.launch(&format!("gemm_{layer}"), 1000.0);
            script.launch("ncclDevKernel_AllReduce", if waits.contains(&layer) { 500_010.0 } else { 10.0 });
        }
        script.report()
    };
    let report = waiting(&[0]);
    assert_left_out(&report, "one start-up wait of 500 ms");
    assert!(report.predictions.iter().all(|prediction| prediction.speedup.is_none_or(|speedup| speedup < 1.02)));
    for report in [waiting(&[0, 6]), waiting(&[6])] {
        assert_eq!(report.findings.system[0].rule, "blocking-communication");
    }
}

#[test]
fn kernels_that_wait_behind_unrecorded_work_are_not_idle_time() {
    let on = |stream: u32, start: f64, id: u64| {
        span("kernel", &format!("k{id}"), start, 1000.0, json!({"correlation": id, "stream": stream}))
    };
    let launches = [launch(10.0, 1), launch(12.0, 2), launch(14.0, 3)];
    let report = report_of(&[launches, [on(1, 20.0, 1), on(2, 51_020.0, 2), on(3, 92_020.0, 3)]].concat());
    assert_left_out(&report, "90.0 ms in which a launched kernel waits");
    assert_eq!(report.timeline_ms.unwrap().idle, 90.0);
}

#[test]
fn concurrent_kernels_share_their_overlap_and_their_roof() {
    let on_streams = |micros: f64| {
        let mut script = Script::h100();
        for stream in 0..4 {
            script.on_stream(stream, |script| script.op("aten::mm", SQUARE, "gemm", micros));
        }
        script.report()
    };
    let report = on_streams(10_000.0);
    let row = &report.operations[0];
    assert_eq!((row.kernel_time_ms, row.percent_of_total.round()), (40.0, 100.0));
    assert!((high_score(&report) - (100.0 - 4.0 * row.efficiency_percent.unwrap())).abs() < 0.1);
    // Each of the four reaches over a quarter of the peak, so the GPU has nothing more to give.
    assert_eq!(high_score(&on_streams(600.0)), 0.0);
}

/// 12,000 GEMMs, each of a shape of its own, whose times `micros` gives.
fn dynamic_shapes(micros: impl Fn(usize) -> f64) -> Script {
    let mut script = Script::h100();
    for call in 0..12_000 {
        let args = format!("bf16[{},{}] bf16[{1},4096]", 4096 + 8 * (call % 100), 4096 + 8 * (call / 100));
        script.op("aten::mm", &args, "gemm", micros(call));
    }
    script
}

#[test]
fn thousands_of_small_rows_add_up_alone_and_in_a_comparison() {
    let slow = dynamic_shapes(|_| 2000.0).json();
    let mut session = open(&[("slow.json", &slow)]);
    assert!((85.0..92.0).contains(&high_score(&session.report(&Options::default()))));
    let mut against = |other: Script| {
        let mut target = ComparisonTarget::Trace(Box::new(open(&[("other.json", &other.json())])), Box::default());
        high_score(&session.report_against(&Options::default(), Some(&mut target)).unwrap())
    };
    assert_eq!(against(dynamic_shapes(|_| 1000.0)), 50.0);
    assert_eq!(against(dynamic_shapes(|call| if call % 2 == 0 { 1800.0 } else { 2200.0 })), 0.0);
}

#[test]
fn small_unrated_kernels_of_many_names_make_one_finding() {
    let mut script = one_op("aten::mm", SQUARE, "gemm", 0.0);
    for number in 0..200 {
        script.launch(&format!("generated_{number}"), 100.0);
    }
    let report = script.report();
    assert_eq!((report.findings.compute.len(), high_score(&report).round()), (1, 45.0));
}

#[test]
fn a_tpu_is_not_called_a_gpu() {
    let mut script = Script::h100();
    script.repeat(20, |script| {
        script.host(900.0);
        script.op("aten::mm", SQUARE, "gemm", 400.0);
    });
    let mut trace = script.trace();
    trace.devices[0].vendor = Some(crate::trace::Vendor::Google);
    let analysis = crate::analysis::Analysis::of(&trace, 0, None);
    let context = crate::findings::Context::new(&trace, &trace.gpus[0], &analysis, None);
    let (findings, _) = crate::findings::system::findings(&context);
    assert!(findings[0].finding.title.starts_with("The TPU is idle"));
    let mut sentence = "The GPU runs `GPU_kernel`.".to_owned();
    context.name_device(&mut sentence);
    assert_eq!(sentence, "The TPU runs `GPU_kernel`.");
}

//! Predictions against a simulator that shares no code with the replay, where the truth is a second simulation.

use super::extent::Extent;
use super::{Case, Edit, Estimate, Limiter, ReplayProgram};
use crate::analysis::Analysis;
use crate::cost::Category;
use crate::testing::*;

const TOLERANCE: f64 = 0.03;

/// Times in microseconds. Every step has ten layers.
#[derive(Clone, Copy)]
struct Workload {
    python: f64,
    gemm: f64,
    relu: Option<f64>,
    /// Host work after the layers.
    epilogue: f64,
    synchronises: bool,
    all_reduce: Option<f64>,
    overlaps: bool,
}

const GPU_BOUND: Workload = Workload {
    python: 20.0,
    gemm: 300.0,
    relu: Some(60.0),
    epilogue: 0.0,
    synchronises: false,
    all_reduce: None,
    overlaps: false,
};
const HOST_BOUND: Workload = Workload { python: 200.0, gemm: 30.0, relu: Some(6.0), ..GPU_BOUND };

fn simulate(workload: Workload, steps: usize) -> Script {
    let mut script = Script::h100().with_latencies(7);
    for step in 0..steps {
        script.annotation(&format!("ProfilerStep#{step}"), |script| {
            script.repeat(10, |script| {
                script.host(workload.python);
                script.op("aten::mm", SQUARE, "gemm", workload.gemm);
                if let Some(relu) = workload.relu {
                    script.host(workload.python);
                    script.op("aten::relu", LARGE, "elementwise", relu);
                }
                if let Some(time) = workload.all_reduce {
                    script.on_stream(20, |script| {
                        script.wait_for_stream(7);
                        script.launch("ncclDevKernel_AllReduce", time);
                    });
                    if !workload.overlaps {
                        script.wait_for_stream(20);
                    }
                }
            });
            if workload.synchronises {
                script.synchronise();
            }
            script.host(workload.epilogue);
        });
    }
    script
}

/// The simulator's own steady step, from two runs of different lengths.
fn true_step(workload: Workload) -> f64 {
    (simulate(workload, 40).gpu_end() - simulate(workload, 20).gpu_end()) / 20.0
}

#[track_caller]
fn check(before: Workload, after: Workload, edits: impl Fn(&Analysis) -> Vec<Edit>) -> (f64, Limiter) {
    let trace = simulate(before, 6).trace();
    let analysis = Analysis::of(&trace, 0, None);
    let program = ReplayProgram::of(&trace, &trace.gpus[0], &analysis).unwrap();
    assert!(program.error_percent.abs() < 100.0 * TOLERANCE);
    let changed = program.predict(&analysis, &edits(&analysis), Case::Expected);
    let (predicted, truth) =
        (program.predict(&analysis, &[], Case::Expected).step / changed.step, true_step(before) / true_step(after));
    assert!((predicted / truth - 1.0).abs() < TOLERANCE, "predicted {predicted:.3}×, but it is {truth:.3}×");
    (predicted, changed.limit)
}

fn events_of_row(analysis: &Analysis, row: usize) -> impl Iterator<Item = usize> {
    analysis.calls.iter().filter(move |call| call.row == row).flat_map(|call| analysis.event_ids(call).iter().copied())
}

fn halve_gemms(before: Workload) -> (f64, Limiter) {
    check(before, Workload { gemm: before.gemm / 2.0, ..before }, |_| vec![Edit::ScaleCategory(Category::Gemm, 0.5)])
}

#[test]
fn a_gpu_bound_step_gains_what_its_kernels_save() {
    let (speedup, limit) = halve_gemms(GPU_BOUND);
    assert!(speedup > 1.65 && limit == Limiter::Kernels);
}

#[test]
fn the_start_of_a_long_trace_predicts_what_the_whole_does() {
    let trace = simulate(Workload { all_reduce: Some(100.0), synchronises: true, ..GPU_BOUND }, 400).trace();
    let analysis = Analysis::of(&trace, 0, None);
    let replay = |checked_events| {
        let extent = Extent::of(&analysis.steps, checked_events);
        let program = ReplayProgram::covering(&trace, &trace.gpus[0], &analysis, extent).unwrap();
        assert!(program.error_percent.abs() < 100.0 * TOLERANCE);
        (
            program.extent.events,
            program.predict(&analysis, &[Edit::ScaleCategory(Category::Gemm, 0.5)], Case::Expected).step,
        )
    };
    // Steps have 30 events. The first is left out, 267 pass 8,000 events, and one more follows.
    let ((needed, from_needed), (cut, from_cut), (all, from_all)) = (replay(0), replay(9_001), replay(usize::MAX));
    assert_eq!((needed, cut, all), (269 * 30, 9_001, 400 * 30));
    assert!((from_needed / from_all - 1.0).abs() < 1e-3 && (from_cut / from_all - 1.0).abs() < 1e-3);
}

#[test]
fn a_host_bound_step_gains_nothing_from_faster_kernels() {
    let (speedup, limit) = halve_gemms(HOST_BOUND);
    assert!(speedup < 1.01 && limit == Limiter::Host);
}

#[test]
fn a_mixed_step_gains_only_until_the_host_is_the_limit() {
    let (speedup, limit) = halve_gemms(Workload { python: 140.0, ..GPU_BOUND });
    assert!((1.15..1.25).contains(&speedup) && limit == Limiter::Host);
}

#[test]
fn fusing_removes_host_time_too() {
    let fuse = |analysis: &Analysis| {
        let relus = events_of_row(analysis, analysis.rows.iter().position(|row| row.name == "aten::relu").unwrap());
        relus.flat_map(|event| [Edit::ScaleEvent(event, Estimate::exactly(0.0)), Edit::MergeEvent(event)]).collect()
    };
    let (speedup, _) = check(HOST_BOUND, Workload { relu: None, ..HOST_BOUND }, fuse);
    assert!(speedup > 1.9);
}

#[test]
fn a_graph_leaves_only_the_kernels() {
    let before = Workload { python: 400.0, ..GPU_BOUND };
    let (speedup, _) =
        check(before, Workload { python: 0.0, ..before }, |_| vec![Edit::CaptureGraph(Estimate::exactly(0.0))]);
    assert!(speedup > 2.0);
}

#[test]
fn a_synchronisation_puts_host_and_gpu_in_series() {
    let before = Workload { synchronises: true, epilogue: 1500.0, ..GPU_BOUND };
    let (_, limit) = halve_gemms(before);
    assert_eq!(limit, Limiter::Serialised);
    let (speedup, _) = check(before, Workload { synchronises: false, ..before }, |_| vec![Edit::RemoveSynchronisation]);
    assert!(speedup > 1.35);
}

#[test]
fn the_next_step_waits_for_a_collective_that_held_nothing_up_when_it_was_recorded() {
    // The host is so slow that the GPU never has to wait, and the trace has no record of the streams' waits.
    let mut script = Script::h100();
    for step in 0..6 {
        script.annotation(&format!("ProfilerStep#{step}"), |script| {
            script.op("aten::mm", SQUARE, "gemm", 300.0);
            script.host(400.0);
            script.on_stream(20, |script| script.launch("ncclDevKernel_AllReduce", 200.0));
            script.host(400.0);
        });
    }
    let step = step_with(&script, &[Edit::CaptureGraph(Estimate::exactly(0.0))]);
    assert!((step / 500_000.0 - 1.0).abs() < TOLERANCE, "{step}");
}

fn step_with(script: &Script, edits: &[Edit]) -> f64 {
    let trace = script.trace();
    let analysis = Analysis::of(&trace, 0, None);
    let program = ReplayProgram::of(&trace, &trace.gpus[0], &analysis).unwrap();
    assert!(program.error_percent.abs() < 100.0 * TOLERANCE, "{}", program.error_percent);
    program.predict(&analysis, edits, Case::Expected).step
}

#[test]
fn a_loader_with_its_own_thread_and_stream_runs_beside_the_program() {
    // In each 2 ms, the program launches a GEMM, and the loader decodes ten images and waits for each.
    let mut script = Script::h100();
    for step in 0..8 {
        script.annotation(&format!("ProfilerStep#{step}"), |script| {
            script.op("aten::mm", SQUARE, "gemm", 2_000.0);
            script.on_thread(2, |script| {
                script.repeat(10, |script| {
                    script.annotation("decode", |script| script.on_stream(30, |script| script.launch("decode", 100.0)));
                    script.call("cudaStreamSynchronize", 101.0);
                });
            });
        });
    }
    // The loader's waits are not the program's, so there are none to remove.
    let trace = script.trace();
    let analysis = Analysis::of(&trace, 0, None);
    assert_eq!(ReplayProgram::of(&trace, &trace.gpus[0], &analysis).unwrap().host_waits(&trace, &analysis).explicit, 0);
    assert!((step_with(&script, &[]) / 2e6 - 1.0).abs() < TOLERANCE);
    assert_eq!(script.report().advised_fixes().count(), 0);
}

#[test]
fn hidden_communication_surfaces_when_compute_shrinks() {
    let (speedup, limit) = halve_gemms(Workload { all_reduce: Some(300.0), overlaps: true, ..GPU_BOUND });
    assert!((1.15..1.25).contains(&speedup) && limit == Limiter::Communication);
}

/// The figures of `docs/predictions.md`.
#[test]
#[ignore = "needs ../shared"]
fn one_device_is_predicted_from_the_op_times_of_another() {
    let [h100, mi300] = ["h100", "mi300"].map(|device| sample(&format!("kineto/{device}-qwen-0.5b.json.gz")));
    for (from, to, published_error) in [(&h100, &mi300, -0.5), (&mi300, &h100, 1.7)] {
        let (own, other) = (Analysis::of(from, 0, None), Analysis::of(to, 0, None));
        let key = |row: &crate::analysis::OpSignature| (row.name.clone(), row.args.describe());
        let mean_time = |analysis: &Analysis, wanted| {
            let rows = || analysis.rows.iter().filter(|row| key(row) == wanted);
            rows().map(|row| row.totals.time as f64).sum::<f64>()
                / rows().map(|row| row.totals.calls as f64).sum::<f64>()
        };
        let factors = own.rows.iter().map(|row| mean_time(&other, key(row)) / mean_time(&own, key(row))).enumerate();
        let mut edits = Vec::new();
        for (row, factor) in factors.filter(|(_, factor)| factor.is_finite()) {
            edits.extend(events_of_row(&own, row).map(|event| Edit::ScaleEvent(event, Estimate::exactly(factor))));
        }
        let predicted =
            ReplayProgram::of(from, &from.gpus[0], &own).unwrap().predict(&own, &edits, Case::Expected).step;
        let error = 100.0 * (predicted / other.timeline.total as f64 - 1.0);
        println!(
            "{} of {} events matched; predicted {predicted:.0} ns, measured {} ns, error {error:.1}%",
            edits.len(),
            own.events.len(),
            other.timeline.total
        );
        assert!((error - published_error).abs() < 0.1);
    }
}

//! Matching CUDA graph replays to their captures.

use super::*;
use crate::testing::{SQUARE, Script, one_op};

/// A GEMM and a ReLU on `batch` rows. ROCm names the kernel of each launch, and CUDA does not.
fn capture(batch: u64, named: bool) -> String {
    let mut script = Script::h100();
    script.annotation(&format!("capture_{batch}_FULL"), |script| {
        script.call("hipStreamBeginCapture", 1.0);
        for (op, args, kernel) in [("aten::mm", " bf16[64,64]", "gemm"), ("aten::relu", "", "relu")] {
            script.op_with(op, &format!("bf16[{batch},64]{args}"), |script| {
                script.call_with("hipLaunchKernel", 1.0, if named { json!({"kernel": kernel}) } else { json!({}) });
            });
        }
        script.call("hipStreamEndCapture", 1.0);
    });
    script.json()
}

fn replay(batch: u64, kernels: &[(&str, f64)], captures: &[(&str, &str)]) -> Report {
    let mut script = Script::h100();
    script.annotation(&format!("step[DECODE bs={batch}]"), |script| script.replay_graph(kernels));
    open(&[captures, &[("trace.json", &script.json())]].concat()).report(&Options::default())
}

const KERNELS: [(&str, f64); 2] = [("gemm", 30.0), ("relu", 10.0)];

#[test]
fn a_replay_takes_the_shapes_of_the_smallest_capture_that_holds_its_batch() {
    let report = replay(
        12,
        &KERNELS,
        &[("8.json", &capture(8, true)), ("16.json", &capture(16, true)), ("32.json", &capture(32, true))],
    );
    assert_eq!(rows(&report), [("aten::mm", 1, 30.0), ("aten::relu", 1, 10.0)]);
    assert_eq!(report.operations[0].input_dims, json!([[16, 64], [64, 64]]));
    assert_eq!(report.scope.files, ["trace.json", "16.json"]);
    assert_eq!((report.serving[0].phase.as_str(), report.serving[0].tokens), ("decode", 12));
}

#[test]
fn each_replay_finds_its_own_graph_among_many_that_share_kernels() {
    let mut captures = Script::h100();
    for (graph, last) in ["first", "second", "second", "third"].into_iter().enumerate() {
        captures.annotation(&format!("capture_8_mode{graph}"), |script| {
            script.call("hipStreamBeginCapture", 1.0);
            for kernel in ["shared", last] {
                script.op_with(&format!("{kernel}_of_{graph}"), "bf16[8,64]", |script| {
                    script.call_with("hipLaunchKernel", 1.0, json!({"kernel": kernel}));
                });
            }
            script.call("hipStreamEndCapture", 1.0);
        });
    }
    let captures = [("captures.json", &captures.json()[..])];
    let replayed = |last| replay(8, &[("shared", 30.0), (last, 10.0)], &captures);
    assert_eq!(rows(&replayed("third")), [("shared_of_3", 1, 30.0), ("third_of_3", 1, 10.0)]);
    assert_eq!(rows(&replayed("second")), [("shared_of_1", 1, 30.0), ("second_of_1", 1, 10.0)]);
    assert_eq!(replayed("fourth").scope.files, ["trace.json"]);
}

#[test]
fn kernels_in_another_order_are_paired_by_name() {
    let report = replay(8, &[KERNELS[1], KERNELS[0]], &[("8.json", &capture(8, true))]);
    assert_eq!(rows(&report), [("aten::mm", 1, 30.0), ("aten::relu", 1, 10.0)]);
}

#[test]
fn a_pairing_by_order_alone_is_said_to_be_so() {
    let report = replay(8, &KERNELS, &[("8.json", &capture(8, false))]);
    assert_eq!(report.modelled_percent, Some(100.0));
    assert!(report.notices.iter().any(|notice| notice.warning && notice.message.contains("count and order alone")));
}

#[test]
fn the_capture_of_another_graph_or_of_a_smaller_batch_is_not_used() {
    let captures = [("8.json", &capture(8, true)[..])];
    for report in [replay(8, &[("gemm", 30.0), ("gelu", 10.0)], &captures), replay(9, &KERNELS, &captures)] {
        assert_eq!((report.modelled_percent, report.failed_analyses.len()), (Some(0.0), 1));
        assert!(has_notice(&report, "no-shapes"));
        assert_eq!(report.operations[0].category, "GEMM");
    }
}

#[test]
fn a_hole_in_a_replay_is_missing_work_and_not_idle_time() {
    let mut script = one_op("aten::mm", SQUARE, "gemm", 400.0);
    let correlation = script.call_with("cudaGraphLaunch", 4.0, json!({}));
    script.queue("kernel", "first", 10.0, json!({"correlation": correlation}));
    script.host(3000.0);
    script.queue("kernel", "last", 10.0, json!({"correlation": correlation}));
    let report = script.report();
    assert!(has_notice(&report, "missing-kernels") && report.findings.system.is_empty());
    assert_eq!(report.idle_causes[0].cause, crate::report::Cause::Unrecorded);
}

//! Synthetic steps, whose kernels the host waits for, so that every time can be checked on paper.

use serde_json::json;

use crate::report::{Filter, FilterKind, NoticeCode, PhaseTimes, Report};
use crate::session::Options;
use crate::testing::{Script, open};

const ROOT: &str = "autograd::engine::evaluate_function: MmBackward0";
const SQUARE: &str = "bf16[1024,1024] bf16[1024,1024]";

fn numbered(script: &mut Script, name: &str, body: impl FnOnce(&mut Script)) {
    script.span("cpu_op", name, json!({"Sequence number": 7}), |script| {
        script.host(1.0);
        body(script);
    });
}

/// Four steps of 1 ms forward, 2 ms backward and 0.5 ms optimizer. `inside` runs first in the backward node.
fn training(inside: impl Fn(&mut Script)) -> Script {
    let mut script = Script::h100();
    for step in 0..4 {
        script.annotation(&format!("ProfilerStep#{step}"), |script| {
            script.annotation(&format!("block_{step}"), |script| script.op("aten::mm", SQUARE, "gemm", 1000.0));
            script.annotation("gradients", |script| {
                script.on_thread(2, |script| {
                    numbered(script, ROOT, |script| {
                        numbered(script, "MmBackward0", |script| {
                            inside(script);
                            script.repeat(2, |script| script.op("aten::mm", SQUARE, "gemm", 1000.0));
                        });
                    });
                });
            });
            script.launch("clip_kernel", 100.0);
            script.annotation("Optimizer.step#SGD.step", |script| script.launch("update_kernel", 400.0));
        });
    }
    script
}

fn kernel_times(list: &[PhaseTimes]) -> Vec<(&str, f64)> {
    list.iter().map(|times| (times.name.as_str(), (times.kernel_ms * 1e3).round())).collect()
}

fn filtered(script: &Script, kind: FilterKind, name: &str) -> Report {
    let filter = Some(Filter { kind, name: name.to_owned() });
    open(&[("trace.json", &script.json())]).report(&Options { filter, ..Options::default() })
}

#[test]
fn a_training_step_divides_into_phases_that_add_up() {
    let report = training(|_| {}).report();
    assert_eq!(kernel_times(&report.phases), [("forward", 1000.0), ("backward", 2000.0), ("optimizer", 500.0)]);
    let total: f64 = report.phases.iter().map(PhaseTimes::total_ms).sum();
    assert!((total - report.scorecard.unwrap().step_ms).abs() < 1e-6);
}

#[test]
fn a_numbered_op_inside_the_backward_pass_is_recomputed_and_counts_only_in_the_hfu() {
    let recompute =
        |script: &mut Script| numbered(script, "aten::linear", |script| script.op("aten::mm", SQUARE, "gemm", 1000.0));
    let report = training(recompute).report();
    assert_eq!(kernel_times(&report.phases)[1..3], [("recompute", 1000.0), ("backward", 2000.0)]);
    let card = report.scorecard.unwrap();
    assert!((card.mfu_percent.unwrap() / card.hfu_percent.unwrap() - 0.75).abs() < 1e-9);
}

#[test]
fn the_rest_of_a_marked_step_is_the_update_and_the_start_of_the_next_is_not() {
    let mut script = Script::h100();
    for step in 0..4 {
        script.annotation(&format!("ProfilerStep#{step}"), |script| {
            script.launch("multi_tensor_apply_kernel<Copy>", 100.0);
            script.launch("gemm", 1000.0);
            script.annotation("backward", |script| script.launch("gemm", 2000.0));
            script.host(1.0);
            script.launch("newton_schulz_gemm", 500.0);
        });
    }
    assert_eq!(
        kernel_times(&script.report().phases),
        [("forward", 1100.0), ("backward", 2000.0), ("optimizer", 500.0)]
    );
}

#[test]
fn a_collective_counts_only_where_no_kernel_hides_it() {
    let mut script = Script::h100();
    script.annotation("all", |script| {
        script.on_stream(9, |script| script.launch("ncclDevKernel_AllReduce_Sum_bf16_RING_LL", 3000.0));
        script.launch("gemm", 1000.0);
    });
    let range = &script.report().ranges[0];
    assert_eq!((range.kernel_ms, range.communication_ms), (1.0, 2.0));
}

#[test]
fn a_range_holds_autograds_launches_and_its_numbers_do_not_matter() {
    assert_eq!(kernel_times(&training(|_| {}).report().ranges), [("gradients", 2000.0), ("block_#", 1000.0)]);
}

#[test]
fn a_wait_belongs_to_the_range_that_is_open_and_not_to_the_next_launch() {
    let mut script = Script::h100();
    for step in 0..4 {
        script.annotation(&format!("ProfilerStep#{step}"), |script| {
            script.annotation("read", |script| script.host(5000.0));
            script.annotation("compute", |script| script.launch("gemm", 1000.0));
            script.synchronise();
        });
    }
    let report = script.report();
    let rounded = |range: &PhaseTimes| (range.name.clone(), range.idle_ms.round(), range.host_ms.unwrap().round());
    assert_eq!(
        report.ranges.iter().map(rounded).collect::<Vec<_>>(),
        [("read".into(), 5.0, 5.0), ("compute".into(), 0.0, 0.0)]
    );
    assert!(filtered(&script, FilterKind::Range, "compute").timeline_ms.unwrap().idle < 0.1);
    assert_eq!(report.filters().len(), 1);
}

#[test]
fn a_graph_that_holds_the_whole_step_has_no_phases() {
    let mut script = Script::h100();
    script.repeat(4, |script| script.replay_graph(&[("gemm", 100.0), ("layer_norm_backward_kernel", 100.0)]));
    assert_eq!(script.report().phases, []);
}

#[test]
fn each_serving_phase_has_its_mean_step() {
    let mut script = Script::h100();
    for (step, micros) in
        [("DECODE bs=8", 100.0), ("EXTEND bs=1 toks=512", 900.0), ("DECODE bs=8", 100.0), ("DECODE bs=8", 300.0)]
    {
        script.annotation(&format!("step[{step}]"), |script| script.launch("gemm", micros));
    }
    let report = script.report();
    assert_eq!(kernel_times(&report.phases), [("prefill", 900.0), ("decode", 167.0)]);
    assert_eq!(filtered(&script, FilterKind::Phase, "decode").timeline_ms.unwrap().computation, 0.5);
}

#[test]
fn a_filter_narrows_the_tables_and_keeps_the_figures_of_the_step() {
    let script = training(|_| {});
    let (whole, backward) = (script.report(), filtered(&script, FilterKind::Phase, "backward"));
    assert_eq!(backward.kernels.iter().map(|it| (it.name.as_str(), it.count)).collect::<Vec<_>>(), [("gemm", 8)]);
    assert_eq!(backward.timeline_ms.unwrap().computation, 8.0);
    assert_eq!((backward.scorecard, backward.phases, backward.fixes.len()), (whole.scorecard, whole.phases, 0));
    assert!(backward.summary.contains("only what the phase `backward` launches"));
}

#[test]
fn a_filter_that_selects_nothing_is_said_to() {
    let report = filtered(&training(|_| {}), FilterKind::Range, "backward");
    assert!(report.has_notice(NoticeCode::EmptyRange) && report.scope.filter.is_none());
}

#[test]
fn a_range_that_stands_for_several_loses_its_name_too() {
    let options = Options { remove_names: true, ..Options::default() };
    let report = open(&[("trace.json", &training(|_| {}).json())]).report_against(&options, None).unwrap();
    assert!(report.ranges.iter().all(|range| range.name.starts_with("range-")), "{:?}", report.ranges);
}

#[test]
#[ignore = "needs ../shared"]
fn the_phases_of_real_steps_share_out_the_window() {
    for name in ["v100-ddp-rank1", "mi300-resnet-train", "a100-recsys"] {
        let trace = crate::testing::sample(&format!("kineto/{name}.json.gz"));
        let whole = crate::analysis::Analysis::of(&trace, 0, None);
        let mut events = 0;
        for name in ["forward", "recompute", "backward", "optimizer"] {
            let filter = Filter { kind: FilterKind::Phase, name: name.to_owned() };
            let Some(part) = whole.filtered(&trace, &trace.gpus[0], &whole, &filter) else { continue };
            assert_eq!(part.idle.by_cause.values().sum::<i64>(), part.timeline.idle, "{name}");
            events += part.events.len();
        }
        assert_eq!(events, whole.events.len(), "{name}");
    }
}

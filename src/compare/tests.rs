//! Pairs small enough to work out on paper. Times are microseconds.

use crate::report::{Comparison, MatchBasis, OperationChange, Report};
use crate::session::{ComparisonTarget, Options, Session};
use crate::testing::{LARGE, SQUARE, Script, open};

const WIDE: &str = "bf16[4096,4096] bf16[4096,12288]";

fn script(body: impl FnOnce(&mut Script)) -> Script {
    let mut script = Script::h100();
    body(&mut script);
    script
}

fn compare(first: &Script, second: &Script) -> (Report, Comparison) {
    compare_sessions(open(&[("one.json", &first.json())]), open(&[("two.json", &second.json())]))
}

fn compare_sessions(mut first: Session, second: Session) -> (Report, Comparison) {
    let report = first
        .report_against(&Options::default(), Some(&mut ComparisonTarget::Trace(second.into(), Box::default())))
        .unwrap();
    let comparison = report.comparison.clone().unwrap();
    (report, comparison)
}

/// The time on each side, and how it was matched.
fn row(comparison: &Comparison, name: &str) -> ([f64; 2], Option<MatchBasis>) {
    let rows: Vec<&OperationChange> = comparison.operations.iter().filter(|row| row.name.contains(name)).collect();
    assert_eq!(rows.len(), 1, "{name} in {:#?}", comparison.operations);
    (rows[0].change.time_ms.map(|time| (time * 1e3).round()), rows[0].basis)
}

fn has_notice(report: &Report, code: &str) -> bool {
    report.notices.iter().any(|notice| notice.code.to_string() == code)
}

fn module(script: &mut Script, class: &str, body: impl FnOnce(&mut Script)) {
    script.frame(&format!("nn.Module: {class}_0"), body);
}

fn gemm(script: &mut Script, micros: f64) {
    script.op("aten::mm", SQUARE, "gemm", micros);
}

fn relu(script: &mut Script, micros: f64) {
    script.op("aten::relu", LARGE, "elementwise_relu", micros);
}

fn layer(script: &mut Script, gemm_micros: f64) {
    module(script, "Mlp", |script| {
        gemm(script, gemm_micros);
        relu(script, 200.0);
    });
}

fn steps(gemm_micros: &[f64]) -> Script {
    script(|script| {
        for (step, &micros) in gemm_micros.iter().enumerate() {
            script.annotation(&format!("ProfilerStep#{step}"), |script| layer(script, micros));
        }
    })
}

#[test]
fn a_trace_against_itself_has_no_gap() {
    let trace = steps(&[800.0, 810.0, 790.0]);
    let (report, comparison) = compare(&trace, &trace);
    assert_eq!((comparison.matched_percent, comparison.total.difference_ms), (100.0, 0.0));
    assert!(comparison.operations.iter().all(|row| row.change.difference_ms == 0.0));
    assert!(report.findings.compute.is_empty() && report.findings.fusion.is_empty());
    assert_eq!(report.verdict, "Both traces take 3.00 ms.");
}

#[test]
fn the_impact_is_the_gap_as_a_share_of_trace_1() {
    let (report, comparison) = compare(&steps(&[800.0]), &steps(&[400.0]));
    assert_eq!(row(&comparison, "aten::mm"), ([800.0, 400.0], Some(MatchBasis::HostTree)));
    let impact = report.findings.compute[0].impact.unwrap();
    assert_eq!([impact.low, impact.mid, impact.high], [30.0, 35.0, 40.0]);
    assert_eq!(report.verdict, "Trace 2 is 40% faster than Trace 1: 600 µs against 1.00 ms.");
    let parts: f64 = comparison.breakdown.iter().map(|part| part.change.difference_ms).sum();
    assert_eq!((parts, comparison.total.difference_ms), (-0.4, -0.4));

    let (swapped, _) = compare(&steps(&[400.0]), &steps(&[800.0]));
    assert!(swapped.findings.compute.is_empty());
}

#[test]
fn no_gap_is_scored_beyond_the_roofline_of_trace_1() {
    let (report, _) = compare(&steps(&[800.0]), &steps(&[20.0]));
    let at_roof = 800.0 * report.operations[0].efficiency_percent.unwrap() / 100.0;
    assert!(at_roof > 100.0);
    assert!((report.findings.compute[0].impact.unwrap().high - (800.0 - at_roof) / 10.0).abs() < 0.01);
}

#[test]
fn lines_folders_wrappers_and_vendor_ops_do_not_hide_a_match() {
    let first = script(|script| {
        script.frame("/a/model.py(10): forward", |script| {
            layer(script, 800.0);
            script.op("aten::cudnn_batch_norm", LARGE, "cudnn_bn", 90.0);
        });
    });
    let second = script(|script| {
        script.frame("main.py(3): run", |script| {
            script.frame("/b/model.py(12): forward", |script| {
                module(script, "Checkpointed", |script| layer(script, 500.0));
                script.op("aten::miopen_batch_norm", LARGE, "MIOpenBatchNorm", 70.0);
            });
            script.op("aten::sum", LARGE, "reduce", 30.0);
        });
    });
    let (_, comparison) = compare(&first, &second);
    assert_eq!(row(&comparison, "aten::mm"), ([800.0, 500.0], Some(MatchBasis::HostTree)));
    assert_eq!(row(&comparison, "batch_norm"), ([90.0, 70.0], Some(MatchBasis::Position)));
    assert_eq!(row(&comparison, "aten::sum"), ([0.0, 30.0], None));
}

#[test]
fn work_that_trace_2_lacks_is_unmatched_and_no_gap() {
    let first = script(|script| {
        module(script, "Net", |script| {
            layer(script, 800.0);
            script.op("aten::sum", LARGE, "reduce", 1000.0);
        });
    });
    let second = script(|script| module(script, "Net", |script| layer(script, 800.0)));
    let (report, comparison) = compare(&first, &second);
    assert_eq!((comparison.matched_percent, row(&comparison, "aten::sum")), (50.0, ([1000.0, 0.0], None)));
    assert!(report.findings.compute.is_empty() && has_notice(&report, "unmatched-work"));
}

#[test]
fn fused_time_is_split_in_proportion_and_scored_once() {
    let norm = |fused: bool| {
        script(|script| {
            layer(script, 1000.0);
            module(script, "RMSNorm", |script| {
                if fused {
                    script.op("aten::rms_norm", LARGE, "rms_norm_kernel", 200.0);
                } else {
                    for (op, micros) in [("pow", 400.0), ("mean", 200.0), ("rsqrt", 100.0), ("mul", 100.0)] {
                        script.op(&format!("aten::{op}"), LARGE, op, micros);
                    }
                }
            });
        })
    };
    let (report, comparison) = compare(&norm(false), &norm(true));
    let ((pow, _), (mean, _)) = (row(&comparison, "pow"), row(&comparison, "mean"));
    assert_eq!([pow, mean], [[400.0, 100.0], [200.0, 50.0]]);
    let [fusion] = &report.findings.fusion[..] else { panic!("{:#?}", report.findings) };
    assert_eq!((fusion.impact.unwrap().high, fusion.evidence.kernels.len()), (30.0, 4));
    assert_eq!(comparison.fused_kernels[0][0].name, "rms_norm_kernel");
    assert!(fusion.title.ends_with("in `RMSNorm`") && report.findings.compute.is_empty());
}

#[test]
fn one_wide_gemm_stands_for_the_three_it_replaced() {
    let attention = |gemms: &[(&str, f64)]| {
        script(|script| {
            module(script, "Attention", |script| {
                for &(args, micros) in gemms {
                    module(script, "Linear", |script| script.op("aten::mm", args, "gemm", micros));
                }
                relu(script, 200.0);
            });
        })
    };
    let (_, comparison) = compare(&attention(&[(SQUARE, 300.0); 3]), &attention(&[(WIDE, 600.0)]));
    assert_eq!(row(&comparison, "aten::mm"), ([900.0, 600.0], Some(MatchBasis::Position)));
}

#[test]
fn without_stacks_ops_match_by_shape_whatever_their_order() {
    let first = script(|script| {
        gemm(script, 300.0);
        script.op("aten::bmm", "bf16[2,64,64] bf16[2,64,64]", "batched_gemm", 900.0);
    });
    let second = script(|script| {
        module(script, "Net", |script| {
            script.op("aten::bmm", "bf16[2,64,64] bf16[2,64,64]", "batched_gemm", 700.0);
            script.op("aten::addmm", &format!("bf16[4096] {SQUARE}"), "gemm", 250.0);
        });
    });
    let (_, comparison) = compare(&first, &second);
    assert_eq!(row(&comparison, "aten::mm"), ([300.0, 250.0], Some(MatchBasis::OpAndShape)));
    assert_eq!(row(&comparison, "aten::bmm"), ([900.0, 700.0], Some(MatchBasis::OpAndShape)));
}

#[test]
fn a_graph_replay_matches_by_kernel_name_with_the_ops_helper_kernels() {
    let eager = script(|script| {
        script.op_with("aten::mm", SQUARE, |script| {
            script.launch("gemm", 300.0);
            script.launch("split_k_reduce", 50.0);
        });
        relu(script, 200.0);
    });
    let graph = script(|script| {
        script.replay_graph(&[("gemm", 290.0), ("split_k_reduce", 40.0), ("elementwise_relu", 190.0)]);
    });
    let (_, comparison) = compare(&eager, &graph);
    assert_eq!(row(&comparison, "aten::mm"), ([350.0, 330.0], Some(MatchBasis::KernelName)));
}

#[test]
fn without_ops_only_the_category_matches_and_the_report_says_so() {
    let [first, second] =
        [("nvjet_tst_128", 500.0), ("Cijk_Ailk", 400.0)].map(|gemm| script(|script| script.replay_graph(&[gemm])));
    let (report, comparison) = compare(&first, &second);
    assert_eq!(row(&comparison, "nvjet"), ([500.0, 400.0], Some(MatchBasis::KernelCategory)));
    assert!(has_notice(&report, "matched-by-category"));
}

#[test]
fn traces_of_different_lengths_are_compared_per_step() {
    let (report, comparison) = compare(&steps(&[800.0; 3]), &steps(&[400.0; 6]));
    assert!(comparison.per_step && comparison.matched_percent == 100.0);
    let (times, _) = row(&comparison, "aten::mm");
    assert_eq!(times, [800.0, 400.0]);
    assert_eq!(comparison.total.time_ms.map(|time| (time * 1e3).round()), [1000.0, 600.0]);
    assert_eq!(report.findings.compute[0].impact.unwrap().high, 40.0);
}

#[test]
fn a_difference_inside_the_spread_is_noise() {
    let (report, comparison) = compare(&steps(&[800.0, 700.0, 900.0]), &steps(&[760.0, 860.0, 660.0]));
    assert!(comparison.total.noise && comparison.operations[0].change.noise);
    assert!(report.findings.compute.is_empty() && report.verdict.starts_with("The difference is noise"));

    let (report, comparison) = compare(&steps(&[800.0, 799.0, 801.0]), &steps(&[760.0, 761.0, 759.0]));
    assert!(!comparison.total.noise && report.findings.compute.len() == 1);
}

#[test]
fn other_shapes_get_a_warning() {
    let [first, second] = [SQUARE, WIDE]
        .map(|args| script(|script| module(script, "Net", |script| script.op("aten::mm", args, "gemm", 900.0))));
    let (reshaped, _) = compare(&first, &second);
    assert!(has_notice(&reshaped, "different-shapes"));
    let (same, _) = compare(&first, &first);
    assert!(!has_notice(&same, "different-shapes"));
}

#[test]
fn a_change_of_precision_is_the_same_workload() {
    let run = |args: &str, kernel: &str, micros| script(|script| script.op("aten::mm", args, kernel, micros));
    let fp32 = run(&SQUARE.replace("bf16", "f32"), "ampere_sgemm_128x64_tn", 3_000.0);
    let (_, comparison) = compare(&fp32, &run(SQUARE, "nvjet_tst_256x128_64x4", 200.0));
    assert!(comparison.related && comparison.matched_percent == 100.0, "{comparison:#?}");
}

#[test]
fn unrelated_traces_get_a_warning_and_no_findings() {
    let other = script(|script| {
        module(script, "Pool", |script| {
            for op in ["cumsum", "sort"] {
                script.op(op, LARGE, op, 9.0);
            }
        });
    });
    let (report, comparison) = compare(&steps(&[800.0]), &other);
    assert!(!comparison.related && comparison.matched_percent == 0.0 && has_notice(&report, "unrelated-traces"));
    assert!(report.findings.compute.is_empty() && !report.verdict.contains('%'));
}

#[test]
fn a_stack_that_branches_at_each_of_thousands_of_levels_is_matched() {
    let nested = |micros: f64| {
        let events = (0..5000).flat_map(|level: u32| {
            let (start, length) = (10 * level, 200_000 - 20 * level);
            [
                format!(r#"{{"ph":"X","cat":"python_function","name":"a.py(1): f{level}","pid":1,"tid":1,"ts":{start},"dur":{length}}}"#),
                format!(r#"{{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":1,"tid":1,"ts":{start}.5,"dur":1,"args":{{"correlation":1{level}}}}}"#),
                format!(r#"{{"ph":"X","cat":"kernel","name":"k{level}","pid":0,"tid":7,"ts":{start}.9,"dur":{micros},"args":{{"correlation":1{level},"device":0,"stream":7}}}}"#),
            ]
        });
        open(&[("deep.json", &format!("[{}]", events.collect::<Vec<_>>().join(",")))])
    };
    let (_, comparison) = compare_sessions(nested(4.0), nested(2.0));
    assert_eq!((comparison.matched_percent, comparison.matched_by[0].basis), (100.0, MatchBasis::HostTree));
}

#[test]
#[cfg(not(target_arch = "wasm32"))]
fn the_markdown_of_a_comparison() {
    use crate::render::chapter;

    let net = |gemm_micros: f64, activations: &[(&str, f64)]| {
        script(|script| {
            layer(script, gemm_micros);
            module(script, "Gate", |script| {
                for &(op, micros) in activations {
                    script.op(op, LARGE, &op.replace("aten::", "k|"), micros);
                }
            });
        })
    };
    let mut second = net(500.0, &[("silu_and_mul", 100.0)]);
    second.op("aten::sum", LARGE, "reduce", 50.0);
    let (report, _) = compare(&net(800.0, &[("aten::silu", 150.0), ("aten::mul", 150.0)]), &second);
    let sections = ["summary", "differences", "compute", "fusion", "evidence"];
    let markdown = sections.map(|part| chapter(&report, part)).join("\n");
    let text: Vec<_> = markdown.lines().filter(|line| !line.starts_with("![")).collect();
    insta::assert_snapshot!(text.join("\n"));
}

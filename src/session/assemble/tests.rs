//! The scorecard, the folded layer, the steps over time and the profiler's cost, on synthetic traces.

use crate::hardware::{self, Basis};
use crate::model::Workload;
use crate::report::{CountSource, NoticeCode, Report, Scorecard};
use crate::session::{Options, TimeRange};
use crate::testing::{Script, conv_args, flash_args, open};

/// Five steps, in each of which the GPU is never idle unless `step` makes it so.
fn steps(step: impl Fn(&mut Script, usize)) -> Script {
    let mut script = Script::h100();
    for number in 0..5 {
        script.annotation(&format!("ProfilerStep#{number}"), |script| step(script, number));
    }
    script
}

fn report_with(script: &Script, options: &Options) -> Report {
    open(&[("trace.json", &script.json())]).report(options)
}

fn card(script: &Script) -> Scorecard {
    script.report().scorecard.unwrap()
}

fn gemm(script: &mut Script, rows: u64, micros: f64) {
    script.op("aten::mm", &format!("bf16[{rows},4096] bf16[4096,4096]"), "nvjet_tst_128x128_TNT", micros);
}

/// A forward pass of four layers over 512 tokens. The MLP of layer `slow` takes 0.2 ms longer.
fn transformer(script: &mut Script, slow: usize) {
    script.launch("vectorized_gather_kernel", 10.0);
    for layer in 0..4 {
        script.launch("rms_norm_kernel", 10.0);
        gemm(script, 512, 100.0);
        script.op("aten::_flash_attention_forward", &flash_args(512), "flash_fwd_kernel", 50.0);
        gemm(script, 512, 40.0);
        script.launch("rms_norm_kernel", 10.0);
        gemm(script, 512, if layer == slow { 300.0 } else { 100.0 });
        gemm(script, 512, 100.0);
    }
    script.launch("rms_norm_kernel", 10.0);
    gemm(script, 1, 30.0);
}

#[track_caller]
fn assert_near(found: Option<f64>, expected: f64) {
    assert!((found.unwrap() / expected - 1.0).abs() < 0.01, "{found:?} is not {expected}");
}

#[test]
fn the_mfu_is_against_the_data_sheet_and_the_mbu_against_the_bandwidth() {
    let card = card(&steps(|script, _| gemm(script, 4096, 1000.0)));
    let tflops = 2.0 * 4096_f64.powi(3) / 1e9;
    assert_near(card.mfu_percent, 100.0 * tflops / 989.4);
    assert_near(card.achievable_mfu_percent, 100.0 * tflops / 794.5);
    assert_near(card.mbu_percent, 100.0 * 3.0 * 2.0 * 4096.0 * 4096.0 / 1e6 / 3350.0);
    assert_eq!(card.peak.unwrap().basis, Basis::DataSheet);
}

#[test]
fn utilisation_is_unknown_when_over_a_fifth_of_the_work_is() {
    let with_unknown = |micros| {
        card(&steps(|script, _| {
            gemm(script, 4096, 1000.0);
            script.launch("mystery", micros);
        }))
    };
    assert!(with_unknown(240.0).mfu_percent.is_some());
    let card = with_unknown(260.0);
    assert_eq!((card.mfu_percent, card.mbu_percent), (None, None));
    assert!(card.without_mfu.unwrap().contains("79% of kernel time"));
}

#[test]
fn a_decode_step_gives_its_tokens_and_their_context() {
    let mut script = Script::h100();
    let step = "execute_8_context_0(sq0sk0sqsq0sqsk0)_generation_8(sq8sk800sqsq8sqsk800)";
    script.repeat(4, |script| script.annotation(step, |script| script.launch("gemm", 2000.0)));
    let card = card(&script);
    assert_near(card.tokens_per_s, 4000.0);
    assert_near(card.time_per_output_token_ms, 2.0);
    assert_eq!((card.decode_batch, card.mean_context), (Some(8.0), Some(100.0)));
}

#[test]
fn speculative_decoding_gives_no_tokens() {
    let mut script = Script::h100();
    script.repeat(4, |script| script.annotation("step[TARGET_VERIFY bs=8]", |script| script.launch("gemm", 2000.0)));
    let card = card(&script);
    assert!(card.tokens_per_s.is_none() && card.without_throughput.unwrap().contains("speculative"));
}

#[test]
fn every_pass_of_a_transformer_adds_its_tokens() {
    let card = card(&steps(|script, _| script.repeat(3, |script| transformer(script, 9))));
    assert_eq!((card.tokens_per_step, card.counted_from), (Some(3.0 * 512.0), Some(CountSource::Shapes)));
}

#[test]
fn layers_with_cross_attention_or_without_new_tokens_are_not_passes() {
    let attend = |script: &mut Script| {
        script.launch("rms_norm_kernel", 10.0);
        gemm(script, 512, 100.0);
        script.op("aten::_flash_attention_forward", &flash_args(512), "flash_fwd_kernel", 50.0);
        gemm(script, 512, 40.0);
    };
    for attentions_in_block in [2, 4] {
        let block = |script: &mut Script| {
            script.repeat(attentions_in_block, attend);
            script.repeat(2, |script| gemm(script, 512, 200.0));
        };
        assert_eq!(card(&steps(|script, _| script.repeat(6, block))).tokens_per_step, None);
    }
}

#[test]
fn a_pause_of_the_server_is_no_part_of_the_time_per_output_token() {
    let mut script = Script::h100();
    script.repeat(4, |script| {
        script.repeat(10, |script| script.annotation("step[DECODE bs=8]", |script| script.launch("gemm", 2000.0)));
        script.host(300_000.0);
    });
    assert_near(card(&script).time_per_output_token_ms, 2.0);
}

#[test]
fn only_a_convolution_of_images_or_a_shared_batch_gives_samples() {
    let convolution =
        |channels| card(&steps(|script, _| script.op("aten::convolution", &conv_args(channels, 3, 1), "fprop", 500.0)));
    assert!(convolution(3).samples_per_step.is_some() && convolution(64).samples_per_step.is_none());
    let mlp = card(&steps(|script, _| {
        script.op("aten::mm", "bf16[64,100] bf16[100,4096]", "gemm", 100.0);
        script.repeat(2, |script| gemm(script, 64, 100.0));
    }));
    assert_eq!(mlp.samples_per_step, Some(64.0));
}

#[test]
fn the_user_gives_the_batch_that_nothing_shows() {
    let script = steps(|script, _| script.launch("mystery", 1000.0));
    assert!(card(&script).without_throughput.unwrap().contains("--batch"));
    let workload = Workload { batch: Some(4), seq_len: Some(100), ..Workload::default() };
    let given = report_with(&script, &Options { workload, ..Options::default() }).scorecard.unwrap();
    assert_near(given.tokens_per_s, 400_000.0);
}

#[test]
fn a_range_that_cuts_a_step_has_no_throughput() {
    let options = Options { range: Some(TimeRange { from_ms: 2.0, to_ms: 3.0 }), ..Options::default() };
    let card = report_with(&steps(|script, _| transformer(script, 9)), &options).scorecard.unwrap();
    assert!(card.tokens_per_s.is_none() && card.without_throughput.unwrap().contains("may cut a step"));
}

#[test]
fn layers_fold_into_one_that_starts_at_its_norm() {
    let report = steps(|script, _| transformer(script, 2)).report();
    let [layer] = &report.layers[..] else { panic!("{:?}", report.layers) };
    let kernels: Vec<(&str, f64)> = layer.kernels.iter().map(|it| (it.role.as_str(), it.time_ms)).collect();
    let expected = [
        ("norm", 0.01),
        ("QKV projection", 0.1),
        ("attention", 0.05),
        ("output projection", 0.04),
        ("norm", 0.01),
        ("MLP GEMM", 0.1),
        ("MLP GEMM", 0.1),
    ];
    assert_eq!(kernels, expected);
    assert_eq!((&layer.layer_ms[..], &layer.outliers[..]), (&[0.41, 0.41, 0.61, 0.41][..], &[2][..]));
}

#[test]
fn a_slow_step_stands_out_only_among_steps_like_it() {
    let series = steps(|script, number| script.launch("gemm", if number == 3 { 3000.0 } else { 1000.0 }))
        .report()
        .step_series
        .unwrap();
    assert_eq!(series.outliers, 1);
    assert_near(series.points[3].outlier_factor, 3.0);

    let mut serving = Script::h100();
    for tokens in [100, 100, 100, 4000, 100] {
        let step = format!("step[EXTEND bs=1 toks={tokens}]");
        serving.annotation(&step, |script| script.launch("gemm", f64::from(tokens)));
    }
    let series = serving.report().step_series.unwrap();
    assert_eq!((series.outliers, series.points[3].tokens), (0, Some(4000)));
}

#[test]
fn slow_views_show_the_profilers_cost() {
    let script = steps(|script, _| {
        script.launch("gemm", 10.0);
        script.repeat(100, |script| {
            script.span("cpu_op", "aten::view", serde_json::json!({}), |script| script.host(9.0))
        });
        script.launch("gemm", 10.0);
    });
    let overhead = script.report().profiler_overhead.unwrap();
    // Each of the 100 views is 6 to 8 µs slower than without a profiler.
    assert_eq!([overhead.low_ms, overhead.high_ms], [Some(0.6), Some(0.8)]);
    assert!(overhead.is_host_bound && overhead.account.contains("may be the profiler's"));
}

fn projected(script: &Script, id: &str) -> crate::report::Projection {
    report_with(script, &Options { project: hardware::find(id).cloned(), ..Options::default() }).projection.unwrap()
}

#[test]
fn a_kernel_is_scaled_by_the_roof_that_binds_it() {
    let add =
        steps(|script, _| script.op("aten::add", "bf16[400000000] bf16[400000000] 1", "elementwise_kernel", 1000.0));
    assert_near(Some(projected(&add, "h200-sxm").step_ms), 3350.0 / 4800.0);
    let product = steps(|script, _| gemm(script, 16384, 1000.0));
    assert_near(Some(projected(&product, "mi300x").step_ms), 794.5 / 708.0);
    let same = projected(&product, "h100-sxm");
    assert_eq!([same.low_ms, same.step_ms, same.high_ms], [same.before_ms; 3]);
}

#[test]
fn a_host_bound_step_gains_nothing_from_another_gpu() {
    let script = steps(|script, _| {
        script.repeat(50, |script| {
            script.host(100.0);
            gemm(script, 512, 40.0);
        });
    });
    let projection = projected(&script, "b200");
    assert_near(Some(projection.low_ms), projection.before_ms);
    assert_eq!(projection.limit, "the host");
}

#[test]
fn a_kernel_of_few_blocks_keeps_its_time() {
    let of_blocks =
        |blocks| projected(&steps(|script, _| script.launch_grid("mystery", [blocks, 1, 1], 1000.0)), "b200").step_ms;
    assert!(of_blocks(4) > 0.99 && of_blocks(4000) < 0.5);
}

#[test]
fn a_device_that_the_trace_contradicts_points_to_projection() {
    let script = steps(|script, _| gemm(script, 512, 40.0));
    let warning = |id| {
        let report = report_with(&script, &Options { device: hardware::find(id).cloned(), ..Options::default() });
        report.notices.into_iter().find(|notice| notice.code == NoticeCode::ContradictedDevice)
    };
    assert!(warning("b200").unwrap().message.contains("`--project b200`") && warning("h100-sxm").is_none());
}

#[test]
fn an_unknown_device_is_not_projected() {
    let trace = r#"{"traceEvents":[{"ph":"X","cat":"kernel","name":"gemm","pid":0,"tid":7,"ts":5,"dur":9}]}"#;
    let report = open(&[("trace.json", trace)])
        .report(&Options { project: hardware::find("b200").cloned(), ..Options::default() });
    assert!(report.projection.is_none() && report.has_notice(NoticeCode::NoProjection));
}

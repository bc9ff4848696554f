//! Where the tokens, the lengths and the sharding come from.

use super::*;
use crate::session::{ComparisonTarget, TimeRange};

fn tokens(report: &Report) -> f64 {
    row(report, "output projection").flops.unwrap() / (2.0 * HIDDEN * HIDDEN)
}

#[test]
fn without_any_source_the_report_asks_for_the_batch() {
    let report = report(&script(&pass(FUSED_LAYER)), json!({}));
    assert_eq!(
        (missing(&report), mismatch(&report), report.modelled_percent),
        (Some(MissingInput::Batch), None, Some(0.0))
    );
}

#[test]
fn the_roof_tells_a_decode_from_a_prefill_of_the_given_batch() {
    let given = |seq_len| report_with(&script(&pass(FUSED_LAYER)), &config(json!({})), batch(8, seq_len));
    assert_eq!((tokens(&given(64)), tokens(&given(4096))), (512.0, 8.0));
    assert_eq!(row(&given(4096), "attention").flops, Some(2.0 * 8.0 * 256.0 * 8.0 * 4096.0));
}

#[test]
fn launch_sizes_outrank_a_batch_that_holds_several_passes() {
    let words = pass("norm:512 gemm flash gemm norm:512 gemm silu gemm");
    let report = report_with(&script(&words), &config(json!({})), batch(8, 256));
    assert!(report.inference.unwrap().account.contains("2 sequences of 256 tokens, according to launch sizes"));
}

#[test]
fn a_graph_pads_the_gemms_and_not_the_attention() {
    let step = "execute_27_context_0(sq0sk0sqsq0sqsk0)_generation_27(sq27sk2700sqsq27sqsk2700)";
    let report = report(&annotated(step, &pass(&FUSED_LAYER.replace("norm", "norm:32"))), json!({}));
    assert_eq!((tokens(&report), row(&report, "attention").flops), (32.0, Some(2.0 * 8.0 * 256.0 * 2700.0)));
}

#[test]
fn an_annotation_without_lengths_leaves_attention_unknown_until_they_are_given() {
    let script = annotated("step[DECODE bs=32]", &pass(FUSED_LAYER));
    let without = report(&script, json!({}));
    assert_eq!(
        (tokens(&without), with_role(&without, "attention").len(), missing(&without)),
        (32.0, 0, Some(MissingInput::Batch))
    );
    let given = report_with(&script, &config(json!({})), Workload { seq_len: Some(1000), ..Workload::default() });
    assert_eq!(row(&given, "attention").flops, Some(2.0 * 8.0 * 256.0 * 32000.0));
}

#[test]
fn a_compiled_norm_gives_tokens_only_where_a_gemms_grid_confirms_them() {
    let layer = |output| pass(&format!("compiled-norm:128 gemm flash {output} compiled-norm:128 gemm silu gemm"));
    assert_eq!(tokens(&report(&script(&layer("tiled:8x8x2")), json!({}))), 512.0);
    assert_eq!(missing(&report(&script(&layer("gemm")), json!({}))), Some(MissingInput::Batch));
}

fn sharded(collective: &str) -> Script {
    annotated(DECODE, &pass(&format!("norm gemm paged gemm {collective} norm gemm silu gemm {collective}")))
}

#[test]
fn tensor_parallelism_divides_the_weights_and_copies_the_key_heads() {
    let report = report(&sharded("allreduce4"), json!({}));
    assert_gemm(&report, "QKV projection", [32.0, HIDDEN, 256.0 + 2.0 * 128.0]);
    assert_gemm(&report, "down projection", [32.0, 768.0, HIDDEN]);
    assert!(report.inference.unwrap().account.contains("split over 4 GPUs"));
}

#[test]
fn a_degree_that_nothing_names_is_asked_for() {
    let unnamed = report(&sharded("allreduce"), json!({}));
    assert_eq!((missing(&unnamed), unnamed.modelled_percent), (Some(MissingInput::TensorParallel), Some(0.0)));
    let given = Workload { tensor_parallel: Some(2), ..Workload::default() };
    assert_gemm(
        &report_with(&sharded("allreduce"), &config(json!({})), given),
        "down projection",
        [32.0, 1536.0, HIDDEN],
    );
}

#[test]
fn the_world_gives_the_degree_unless_it_may_hold_copies_of_the_model() {
    let in_world = |ranks: u32, collectives: &str| {
        let info = format!(r#"{{"distributedInfo":{{"rank":0,"world_size":{ranks}}},"#);
        let (trace, config) = (sharded(collectives).json().replacen('{', &info, 1), config(json!({})).to_string());
        open(&[("trace.json", &trace), ("config.json", &config)]).report(&Options::default())
    };
    assert_gemm(&in_world(8, "allreduce"), "down projection", [32.0, 384.0, HIDDEN]);
    assert_gemm(&in_world(2, "allreduce allgather"), "down projection", [32.0, 1536.0, HIDDEN]);
    assert_eq!(missing(&in_world(8, "allreduce allgather")), Some(MissingInput::TensorParallel));
}

#[test]
fn one_all_reduce_in_a_dense_layer_is_tensor_parallelism() {
    let script = annotated(DECODE, &pass("norm gemm paged gemm norm gemm silu gemm allreduce4"));
    assert_gemm(&report(&script, json!({})), "down projection", [32.0, 768.0, HIDDEN]);
}

#[test]
fn a_pass_with_more_rows_than_the_given_batch_stays_unknown() {
    let passes = [8, 2048, 8].map(|rows| pass(&FUSED_LAYER.replace("norm", &format!("compiled-norm:{rows}"))));
    let given = Workload { batch: Some(8), ..Workload::default() };
    let report = report_with(&script(&passes.concat()), &config(json!({})), given);
    assert_eq!(row(&report, "output projection").count, 2 * LAYERS as u64);
}

#[test]
fn experts_stay_unknown_if_the_trace_is_quantised_and_the_config_is_not() {
    let config = json!({"num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 512});
    let rows = |gemm: &str| {
        let script = annotated(DECODE, &pass(&format!("norm {gemm} paged {gemm} norm gemm experts experts")));
        with_role(&report(&script, config.clone()), "MoE down projection").len()
    };
    assert_eq!((rows("gemm"), rows("sm90_fp8_gemm_1d2d_impl")), (1, 0));
}

#[test]
fn a_gemms_grid_settles_the_degree() {
    let words = pass("norm gemm paged gemm allreduce norm tiled:6x1x1 silu gemm allreduce");
    assert_gemm(&report(&annotated(DECODE, &words), json!({})), "down projection", [32.0, 384.0, HIDDEN]);
}

#[test]
fn gathering_sharded_weights_is_not_tensor_parallelism() {
    assert_gemm(&report(&sharded("allgather"), json!({})), "down projection", [32.0, 3072.0, HIDDEN]);
}

#[test]
fn expert_parallelism_keeps_the_flops_and_divides_the_weights() {
    let script = annotated(DECODE, &pass("norm gemm paged gemm norm gemm dispatch experts experts dispatch"));
    let config = config(json!({"num_experts": 8, "num_experts_per_tok": 8, "moe_intermediate_size": 512}));
    let down = |gpus| {
        let report = report_with(&script, &config, Workload { expert_parallel: Some(gpus), ..Workload::default() });
        let row = row(&report, "MoE down projection");
        (row.flops.unwrap(), row.bytes.unwrap())
    };
    let (weights, results_for_peers) = (8.0 * 512.0 * HIDDEN * 2.0, 3.0 * 32.0 * HIDDEN * 2.0);
    assert_eq!(down(4), (down(1).0, down(1).1 - 0.75 * weights + results_for_peers));
    let unsaid = report_with(&script, &config, Workload::default());
    assert_eq!(
        (missing(&unsaid), with_role(&unsaid, "MoE down projection").len()),
        (Some(MissingInput::ExpertParallel), 0)
    );
}

#[test]
fn recorded_shapes_win_except_for_a_window_that_they_lack() {
    let mut script = Script::h100();
    script.annotation(DECODE, |script| {
        script.repeat(LAYERS, |script| {
            run(script, "norm");
            script.op("aten::mm", "bf16[32,1024] bf16[1024,1000]", "nvjet_tst_64x8_TNT", 20.0);
            let args = "bf16[32,8,128] bf16[32,2,128] bf16[32,2,128] bf16[32,8,128]";
            script.op("vllm::unified_attention_with_output", args, "kernel_unified_attention_2d", 20.0);
            run(script, "gemm norm gemm silu gemm");
        });
    });
    let report = report(&script, json!({"sliding_window": 100}));
    let recorded = report.operations.iter().find(|op| op.name == "aten::mm").unwrap();
    assert_eq!((recorded.flops, &recorded.inferred), (Some(2.0 * 32.0 * 1024.0 * 1000.0), &None));
    assert_eq!(row(&report, "sliding-window attention").flops, Some(2.0 * 8.0 * 256.0 * 3200.0));
}

#[test]
fn a_range_too_short_to_hold_a_pass_keeps_the_work_of_the_whole_window() {
    let trace = annotated(DECODE, &pass("norm gemm splitk paged gemm norm gemm silu gemm")).json();
    let mut session = open(&[("trace.json", &trace), ("config.json", &config(json!({})).to_string())]);
    // It ends half way through the first split-K reduction.
    let report =
        session.report(&Options { range: Some(TimeRange { from_ms: 0.0, to_ms: 0.07 }), ..Options::default() });
    let qkv = row(&report, "QKV projection");
    assert_eq!((qkv.count, qkv.tflops), (1, Some(2.0 * 32.0 * HIDDEN * 1536.0 / 40e6)));
}

#[test]
fn the_second_trace_of_a_comparison_borrows_the_model() {
    let (trace, config) = (annotated(DECODE, &pass(FUSED_LAYER)).json(), config(json!({})).to_string());
    let mut second = ComparisonTarget::Trace(
        Box::new(open(&[("b.json", &trace.replace("nvjet_tst", "nvjet_hsh"))])),
        Box::default(),
    );
    let mut first = open(&[("a.json", &trace), ("config.json", &config)]);
    let report = first.report_against(&Options::default(), Some(&mut second)).unwrap();
    assert_eq!(report.comparison.unwrap().matched_percent.round(), 100.0);
}

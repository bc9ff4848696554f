//! The role that each kernel gets, in each kind of model.

use super::*;

#[test]
fn a_fused_decode_layer() {
    let report = report(&annotated(DECODE, &pass(FUSED_LAYER)), json!({}));
    assert_gemm(&report, "QKV projection", [32.0, HIDDEN, 1024.0 + 2.0 * 256.0]);
    assert_gemm(&report, "output projection", [32.0, 1024.0, HIDDEN]);
    assert_gemm(&report, "gate and up projection", [32.0, HIDDEN, 6144.0]);
    assert_gemm(&report, "down projection", [32.0, 3072.0, HIDDEN]);
    assert_eq!(row(&report, "output head").flops, Some(2.0 * 32.0 * HIDDEN * 8192.0));
    // Keys and values of two heads for 32,000 tokens, and the queries and results of 32.
    assert_eq!(row(&report, "attention").bytes, Some(2.0 * (32000.0 * 2.0 * 256.0 + 32.0 * 2.0 * 1024.0)));
    assert_eq!(row(&report, "residual add and norm").bytes, Some(4.0 * 32.0 * HIDDEN * 2.0));
    assert_eq!(row(&report, "activation").bytes, Some(3.0 * 32.0 * 3072.0 * 2.0));
    assert_eq!((row(&report, "norm").count, row(&report, "residual add and norm").count), (1, 8));
    assert!(report.has_notice(NoticeCode::NoShapes) && missing(&report).is_none());
    assert_eq!(report.scope.files, ["trace.json", "config.json"]);
}

#[test]
fn separate_projections_have_their_own_sizes() {
    let report =
        report(&annotated(DECODE, &pass("norm gemm gemm gemm paged gemm norm gemm silu gemm gemm")), json!({}));
    assert_gemm(&report, "query projection", [32.0, HIDDEN, 1024.0]);
    assert_gemm(&report, "value projection", [32.0, HIDDEN, 256.0]);
    assert_gemm(&report, "gate projection", [32.0, HIDDEN, 3072.0]);
}

#[test]
fn a_helper_joins_its_kernel_and_has_no_work_of_its_own() {
    let report = report(&annotated(DECODE, &pass("norm gemm splitk paged merge gemm norm gemm silu gemm")), json!({}));
    assert_eq!([row(&report, "QKV projection"), row(&report, "attention")].map(|row| row.kernel_names.len()), [2, 2]);
    let work = |name: &str| report.kernels.iter().find(|kernel| kernel.name.contains(name)).unwrap().flops;
    assert_eq!((work("reduce_segments"), work("splitKreduce")), (None, None));
    assert_eq!(work("unified_attention"), Some(4.0 * row(&report, "attention").flops.unwrap()));
}

#[test]
fn only_the_layers_with_a_window_read_less_of_the_cache() {
    let report =
        report(&annotated(DECODE, &pass(FUSED_LAYER)), json!({"sliding_window": 100, "sliding_window_pattern": 4}));
    let (windowed, full) = (row(&report, "sliding-window attention"), row(&report, "attention"));
    assert_eq!((windowed.count, full.count), (3, 1));
    assert_eq!(full.flops.unwrap() / windowed.flops.unwrap(), 10.0);
}

#[test]
fn a_mixed_step_gives_each_attention_kernel_its_own_requests() {
    let step = "execute_132_context_1(sq100sk100sqsq10000sqsk10000)_generation_32(sq32sk32000sqsq32sqsk32000)";
    let report = report(&annotated(step, &pass("norm gemm prefill decode gemm norm gemm silu gemm")), json!({}));
    let flops: Vec<f64> = with_role(&report, "attention").iter().filter_map(|row| row.flops).collect();
    let for_each_pair = 2.0 * 8.0 * 256.0;
    assert!(flops.contains(&(for_each_pair * 5000.0)) && flops.contains(&(for_each_pair * 32000.0)), "{flops:?}");
    assert_eq!(row(&report, "output head").flops, Some(2.0 * 33.0 * HIDDEN * 8192.0));
}

fn experts() -> Value {
    json!({"num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 512})
}

#[test]
fn an_moe_layer() {
    let layer = "norm gemm paged gemm norm gemm topk_softmax experts silu experts combine";
    let report = report(&annotated(DECODE, &pass(layer)), experts());
    assert_gemm(&report, "MoE router", [32.0, HIDDEN, 8.0]);
    assert_gemm(&report, "MoE gate and up projection", [64.0, HIDDEN, 1024.0]);
    assert_gemm(&report, "MoE down projection", [64.0, 512.0, HIDDEN]);
    assert_eq!(row(&report, "MoE combine").bytes, Some(3.0 * 32.0 * HIDDEN * 2.0));
}

#[test]
fn the_activation_shows_which_gemms_are_the_shared_expert() {
    let mut changes = experts();
    changes["shared_expert_intermediate_size"] = 768.into();
    for block in
        ["ROUTER_gemm_kernel gemm silu gemm experts experts", "gemm silu gemm ROUTER_gemm_kernel experts experts"]
    {
        let report = report(&annotated(DECODE, &pass(&format!("norm gemm paged gemm norm {block}"))), changes.clone());
        assert_eq!(row(&report, "MoE router").kernel_names, ["ROUTER_gemm_kernel"]);
        assert_gemm(&report, "shared expert's down projection", [32.0, 768.0, HIDDEN]);
    }
}

#[test]
fn latent_attention_decodes_in_the_latent_space_after_a_dense_first_layer() {
    let mut changes = json!({
        "q_lora_rank": 384, "kv_lora_rank": 256, "qk_nope_head_dim": 64, "qk_rope_head_dim": 32, "v_head_dim": 48,
        "first_k_dense_replace": 1,
    });
    changes.as_object_mut().unwrap().extend(experts().as_object().unwrap().clone());
    let attention = "norm gemm norm gemm gemm paged gemm gemm norm";
    let words =
        format!("embed {attention} gemm silu gemm {} norm", format!("{attention} gemm experts experts ").repeat(3));
    let report = report(&annotated(DECODE, &words), changes);
    assert_gemm(&report, "query and KV down projection", [32.0, HIDDEN, 384.0 + 256.0 + 32.0]);
    assert_gemm(&report, "query up projection", [32.0, 384.0, 8.0 * 96.0]);
    assert_gemm(&report, "absorbed key projection", [8.0 * 32.0, 64.0, 256.0]);
    assert_gemm(&report, "absorbed value projection", [8.0 * 32.0, 256.0, 48.0]);
    assert_gemm(&report, "output projection", [32.0, 8.0 * 48.0, HIDDEN]);
    assert_eq!(row(&report, "attention").flops, Some(2.0 * 8.0 * (2.0 * 256.0 + 32.0) * 32000.0));
    assert_eq!((row(&report, "down projection").count, row(&report, "MoE router").count), (1, 3));
}

#[test]
fn unfused_attention_is_still_advised_against() {
    let words = pass("norm:512 gemm gemm softmax gemm gemm norm:512 gemm silu gemm");
    let report = report_with(&script(&words), &config(json!({})), batch(2, 256));
    assert_gemm(&report, "attention score GEMM", [16.0 * 256.0, 128.0, 256.0]);
    assert_eq!(row(&report, "attention softmax").bytes, Some(2.0 * 16.0 * 256.0 * 256.0 * 2.0));
    let fix = report.fixes.iter().find(|fix| fix.id == "fused-attention").unwrap();
    assert!(fix.speedup.is_some() && fix.evidence.contains("inferred"), "{fix:?}");
}

const FORWARD: &str = "norm:512 gemm flash:4x2x8 gemm norm:512 gemm silu gemm";
const BACKWARD: &str = "dgrad wgrad wgrad dgrad dgrad wgrad flash-bwd dgrad wgrad ";

#[test]
fn the_backward_pass_has_two_gemms_for_each_forward_one() {
    let report = report(&script(&format!("{} dgrad wgrad {}", pass(FORWARD), BACKWARD.repeat(LAYERS))), json!({}));
    assert_gemm(&report, "gate and up projection gradient", [512.0, HIDDEN, 6144.0]);
    assert_eq!(row(&report, "gate and up projection weight gradient").args, ["(6144,512) bf16", "(512,1024) bf16"]);
    assert_eq!(row(&report, "output head weight gradient").flops, row(&report, "output head").flops);
    let forward = 2.0 * 2.0 * 8.0 * 256.0 * 256.0 * 128.0;
    assert_eq!(
        [row(&report, "attention").flops, row(&report, "attention gradient").flops],
        [forward, 2.5 * forward].map(Some)
    );
}

#[test]
fn a_checkpointed_layer_may_stop_before_its_last_gemm() {
    for (recomputed, down) in [(FORWARD, 1), (FORWARD.strip_suffix("gemm").unwrap(), 0)] {
        let backward = format!("{recomputed} {BACKWARD}").repeat(LAYERS);
        let report = report(&script(&format!("{} dgrad wgrad {backward}", pass(FORWARD))), json!({}));
        assert_gemm(&report, "recomputed QKV projection", [512.0, HIDDEN, 1536.0]);
        assert_gemm(&report, "down projection gradient", [512.0, 3072.0, HIDDEN]);
        assert_eq!(with_role(&report, "recomputed down projection").len(), down);
    }
}

#[test]
fn a_backward_pass_with_frozen_weights_stays_unknown() {
    let backward = "dgrad dgrad dgrad flash-bwd dgrad ".repeat(LAYERS);
    let report = report(&script(&format!("{} dgrad {backward}", pass(FORWARD))), json!({}));
    assert!(with_role(&report, "down projection gradient").is_empty());
    assert!(report.inference.unwrap().account.contains("backward pass does not have two GEMMs"));
}

#[test]
fn passes_are_told_apart_without_a_head_and_where_the_window_cuts_them() {
    let layers = |count| format!("{FORWARD} ").repeat(count);
    let words = format!("{} norm:512 embed {} norm:512 embed {}", layers(3), layers(4), layers(3));
    let report = report(&script(&words), json!({"sliding_window": 64, "max_window_layers": 1}));
    assert_eq!(row(&report, "QKV projection").count, 10);
    // The first pass lacks its first layer, which is the only full one.
    assert_eq!((row(&report, "attention").count, with_role(&report, "output head").len()), (2, 0));
}

//! Models that do not fit, and what the report asks for and suggests.

use super::*;
use crate::session::Loader;

#[track_caller]
fn assert_rejected(script: &Script, changes: Value, reason: &str) {
    let report = report(script, changes);
    assert!(mismatch(&report).is_some_and(|message| message.contains(reason)), "{:?}", mismatch(&report));
    assert_eq!(report.modelled_percent, Some(0.0));
}

#[test]
fn the_layer_count_is_that_of_one_pass() {
    let twice = script(&pass(FUSED_LAYER).repeat(2));
    for layers in [2, 3, 8] {
        assert_rejected(
            &twice,
            json!({"num_hidden_layers": layers}),
            &format!("has 4 layers, and the model has {layers}"),
        );
    }
    assert_rejected(&script("gemm gemm"), json!({}), "no repeated layers");
}

#[test]
fn another_kind_of_layer_is_rejected() {
    let decode = |layer| annotated(DECODE, &pass(layer));
    assert_rejected(&decode(FUSED_LAYER), json!({"num_experts": 8, "num_experts_per_tok": 2}), "the model has experts");
    assert_rejected(&decode("norm gemm paged gemm norm gemm experts experts"), json!({}), "the model has no experts");
    assert_rejected(&decode("norm gemm gemm gemm gemm gemm paged gemm norm gemm silu gemm"), json!({}), "has 8 GEMMs");
    assert_rejected(&decode("norm gemm paged gemm norm gemm gelu gemm"), json!({}), "GELU");
}

#[test]
fn sizes_that_beat_the_roof_or_contradict_a_launch_are_rejected() {
    let decode = |layer| annotated(DECODE, &pass(layer));
    assert_rejected(&decode(FUSED_LAYER), json!({"intermediate_size": 65536}), "gate and up projection would run at");
    let tiled = decode("norm gemm paged gemm norm tiled:48x1x1 silu gemm");
    assert_eq!(mismatch(&report(&tiled, json!({}))), None);
    assert_rejected(&tiled, json!({"intermediate_size": 2048}), "launch size of the gate and up projection");
}

#[test]
fn sizes_that_leave_long_gemms_almost_idle_are_rejected() {
    let slow = annotated(DECODE, &pass(FUSED_LAYER)).json().replace("\"dur\":20.0", "\"dur\":900.0");
    let report =
        open(&[("trace.json", &slow), ("config.json", &config(json!({})).to_string())]).report(&Options::default());
    assert!(
        mismatch(&report).is_some_and(|message| message.contains("the GEMMs would run at")),
        "{:?}",
        report.notices
    );
}

#[test]
fn experts_above_their_roof_stay_unknown_and_the_rest_is_kept() {
    let script = annotated(DECODE, &pass("norm gemm paged gemm norm gemm experts experts"));
    let report = report(&script, json!({"num_experts": 64, "num_experts_per_tok": 8, "moe_intermediate_size": 4096}));
    assert_eq!((mismatch(&report), with_role(&report, "MoE down projection").len()), (None, 0));
    assert_gemm(&report, "MoE router", [32.0, HIDDEN, 64.0]);
}

#[test]
fn without_a_model_one_card_and_one_request_stand_for_all_that_is_unknown() {
    let layers = format!("{FUSED_LAYER} ").repeat(16);
    let report = annotated(DECODE, &layers).report();
    let rules: Vec<&str> = report.findings.compute.iter().map(|finding| finding.rule.as_str()).collect();
    assert_eq!((rules, missing(&report)), (vec!["no-roofline"], Some(MissingInput::Model)));
    assert!(report.findings.compute[0].action.contains("`config.json`"));
    assert_eq!(report.inference.unwrap().layers, Some(16));
}

#[test]
fn a_built_in_model_is_suggested_if_its_layers_and_family_fit() {
    let suggestions = |module: &str| {
        let mut script = Script::h100();
        script.annotation(DECODE, |script| {
            script.frame(module, |script| run(script, &format!("{FUSED_LAYER} ").repeat(16)))
        });
        let slowed = script.json().replace("\"dur\":20.0", "\"dur\":20.5");
        open(&[("trace.json", &slowed.replace("H100 80GB HBM3", "B200"))])
            .report(&Options::default())
            .inference
            .unwrap()
            .suggestions
    };
    assert_eq!(suggestions("nn.Module: LlamaForCausalLM_0"), ["llama-3.2-1b"]);
    assert!(suggestions("nn.Module: OlmoForCausalLM_0").is_empty());
}

#[test]
fn a_convolutional_network_is_not_asked_for_a_config() {
    assert_eq!(script(&"fprop_implicit_gemm batch_norm ".repeat(20)).report().inference, None);
}

#[test]
fn a_config_that_cannot_be_used_says_why_and_costs_nothing_else() {
    let trace = script("gemm").json();
    let skipped = |files: &[(&str, &str)]| open(files).report(&Options::default()).notices.remove(0).message;
    let (good, bad) = (config(json!({})).to_string(), config(json!({"hidden_size": null})).to_string());
    assert!(skipped(&[("trace.json", &trace), ("config.json", &bad)]).contains("lacks `hidden_size`"));
    assert!(skipped(&[("trace.json", &trace), ("config.json", &good[..60])]).contains("not valid JSON"));
    let other = config(json!({"hidden_size": 2048})).to_string();
    assert!(
        skipped(&[("b.json", &other), ("trace.json", &trace), ("a.json", &good)]).starts_with("`b.json` was skipped")
    );

    let mut loader = Loader::default();
    crate::input::Sink::begin(&mut loader, "config.json");
    loader.feed(good.as_bytes());
    crate::input::Sink::end(&mut loader, None);
    assert!(loader.finish().is_err_and(|error| error.to_string().contains("together with a trace")));
}

//! What the reports of the real traces in `../shared` must say. CI runs these with `--ignored`.
#![cfg(not(target_arch = "wasm32"))]

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

fn samples() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../shared/samples")
}

fn analyse(files: &[PathBuf]) -> Option<Value> {
    assert!(files.iter().all(|file| file.exists()), "{files:?} is missing");
    let run = Command::new(env!("CARGO_BIN_EXE_ridgepoint")).args(["analyze", "--format", "json"]).args(files).output();
    serde_json::from_slice(&run.unwrap().stdout).ok()
}

fn report(name: &str) -> Value {
    analyse(&[samples().join(format!("kineto/{name}.json.gz"))]).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn finding<'a>(report: &'a Value, tier: &str, rule: &str) -> &'a Value {
    list(&report["findings"][tier])
        .iter()
        .find(|finding| finding["rule"] == rule)
        .unwrap_or_else(|| panic!("no {rule}"))
}

#[track_caller]
fn assert_mentions(text: &Value, words: &str) {
    assert!(text.as_str().unwrap().contains(words), "{text} lacks {words:?}");
}

#[test]
#[ignore = "needs ../shared"]
fn qwen_has_unfused_rms_norm_and_rotary() {
    for device in ["h100", "mi300"] {
        let report = report(&format!("{device}-qwen-0.5b"));
        let norm = finding(&report, "fusion", "unfused-rms-norm");
        assert_eq!((&norm["evidence"]["instances"], &norm["evidence"]["confidence"]), (&49.into(), &"high".into()));
        assert_mentions(&report["verdict"], "Unfused elementwise");
        assert_eq!(report["next_lever"]["fix"], "compile");
        assert_mentions(&norm["insight"], "modeling_qwen2.py(218)");
        assert_mentions(&finding(&report, "fusion", "unfused-rotary")["title"], "apply_rotary_pos_emb");
        assert_eq!((&report["model"]["name"], &report["next_lever"]["kind"]), (&"Qwen2".into(), &"fusion".into()));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn owlv2_has_unfused_attention_and_waits_for_data_half_the_time() {
    let report = report("h100-owlv2");
    assert_mentions(&finding(&report, "fusion", "unfused-attention")["insight"], "(16,5185,5185) bf16");
    assert_mentions(&finding(&report, "compute", "misaligned-product")["action"], "Use fused attention");
    assert_mentions(
        &finding(&report, "system", "idle")["insight"],
        "47% of total time, mostly while the host waits for the data loader",
    );
    assert_eq!(list(&report["steps"]["list"]).len(), 5);
}

#[test]
#[ignore = "needs ../shared"]
fn bert_small_is_bound_by_its_host_and_not_by_a_gemm() {
    let report = report("h100-bert-small");
    assert_mentions(&finding(&report, "system", "idle")["action"], "Capture the forward pass");
    assert_eq!(report["findings"]["compute"][0]["rule"], "small-work");
    assert_eq!(report["next_lever"]["fix"], "graphs");
    let kernel_fixes = list(&report["predictions"]).iter().filter(|each| each["kind"] == "kernel");
    assert!(
        kernel_fixes.filter(|each| each["fix"] != "larger-batch").all(|each| each["speedup"].as_f64() < Some(1.02))
    );
}

#[test]
#[ignore = "needs ../shared"]
fn resnet_is_bound_by_communication_until_the_host_caps_the_gain() {
    let report = report("mi300-resnet-train");
    finding(&report, "system", "blocking-communication");
    finding(&report, "compute", "layout-transposes");
    let lever = &report["next_lever"];
    assert_eq!(lever["kind"], "communication");
    assert_mentions(&lever["gain"], "The next limit is the host");
    // The host needs about 16 ms of each 19 ms step.
    assert!((1.1..1.2).contains(&number(&lever["predicted_speedup"])) && number(&lever["best_case_speedup"]) < 1.25);
}

#[test]
#[ignore = "needs ../shared"]
fn eager_vllm_is_told_to_turn_its_graphs_on() {
    let report = report("b200-vllm-moe-eager");
    assert_mentions(&finding(&report, "system", "idle")["action"], "--enforce-eager");
    assert_mentions(&finding(&report, "compute", "expert-weights")["insight"], "4 of 128 experts");
}

#[test]
#[ignore = "needs ../shared"]
fn long_gaps_of_dispatch_count_as_idle_time_in_the_headline() {
    let report = analyse(&[samples().join("../cases/traces/h100-nanogpt-2026.json.gz")]).unwrap();
    assert_mentions(&report["verdict"], "launch-bound: the GPU is idle for 49%");
}

#[test]
#[ignore = "needs ../shared"]
fn a_graph_replay_is_rated_only_with_its_capture() {
    let alone = report("gfx942-vllm-decode");
    assert_eq!(alone["findings"]["compute"][0]["evidence"]["category"], "MoE_unfused");
    assert_mentions(&finding(&alone, "compute", "no-roofline")["action"], "capture trace");
    let files = ["kineto/gfx942-vllm-decode.json.gz", "captures/gfx942-vllm-decode"].map(|path| samples().join(path));
    let grafted = analyse(&files).unwrap();
    assert_eq!(grafted["findings"]["compute"][0]["rule"], "expert-weights");
    assert_eq!(grafted["serving"][0]["phase"], "decode");
}

#[test]
#[ignore = "needs ../shared"]
fn a_one_off_gap_is_named_and_is_not_the_lever() {
    let report = report("mi300-sglang-decode");
    assert_mentions(&report["steps"]["account"], "463 ms");
    let left_out = list(&report["notices"]).iter().find(|notice| notice["code"] == "left-out").unwrap();
    assert_mentions(&left_out["message"], "463 ms in which a launched kernel waits");
    assert!(number(&report["steps"]["step_ms"]) < 11.0 && report["next_lever"]["kind"] != "host");
}

/// The lever is the first fix, a large one is the headline, and a finding has the figure of its fix.
fn assert_tells_one_story(report: &Value) {
    let (name, fixes) = (&report["scope"]["files"][0], list(&report["fixes"]));
    let lever = fixes.first().filter(|fix| fix["status"] == "proposed");
    assert_eq!(lever.map_or(&Value::Null, |fix| &fix["id"]), &report["next_lever"]["fix"], "{name}");
    if let Some(lever) = lever.filter(|fix| number(&fix["speedup"]) >= 1.1 && number(&fix["low"]) > 1.0) {
        assert_mentions(&lever["evidence"], report["verdict"].as_str().unwrap());
    }
    for fix in fixes.iter().filter(|fix| fix["speedup"].is_number()) {
        assert!(number(&fix["low"]) <= number(&fix["speedup"]) && number(&fix["speedup"]) <= number(&fix["high"]));
        let mut predictions = list(&report["predictions"]).iter().filter(|each| each["fix"] == fix["id"]);
        assert!(predictions.all(|each| each["speedup"] == fix["speedup"]), "{name}: {}", fix["id"]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_report_is_consistent_and_its_replay_is_close() {
    let files = std::fs::read_dir(samples().join("kineto")).unwrap().map(|entry| entry.unwrap().path());
    let reports =
        files.filter(|file| file.extension().is_some_and(|suffix| suffix == "gz")).filter_map(|file| analyse(&[file]));
    let mut errors = Vec::new();
    for report in reports {
        let name = &report["scope"]["files"][0];
        let bar: f64 = list(&report["breakdown"]).iter().map(|segment| number(&segment["percent"])).sum();
        assert!((bar - 100.0).abs() < 1e-6, "{name}");
        for fusion in list(&report["findings"]["fusion"]) {
            assert!(number(&fusion["evidence"]["saving_ms"]) < number(&fusion["evidence"]["time_ms"]), "{name}");
        }
        for row in list(&report["operations"]).iter().filter(|row| row["efficiency_percent"].as_f64() > Some(100.0)) {
            assert!(row["remark"].is_string(), "{name}: {} is above its roof unexplained", row["name"]);
        }
        let mut rule_of_insight = HashMap::new();
        for finding in ["compute", "fusion", "system"].iter().flat_map(|tier| list(&report["findings"][tier])) {
            let first = rule_of_insight.entry(finding["insight"].to_string()).or_insert(&finding["rule"]);
            assert_eq!(**first, finding["rule"], "{name}");
        }
        assert_tells_one_story(&report);
        errors.extend(report["replay_error_percent"].as_f64().map(f64::abs));
    }
    errors.sort_by(f64::total_cmp);
    println!(
        "{} replays: median error {:.2}%, worst {:.2}%",
        errors.len(),
        errors[errors.len() / 2],
        errors[errors.len() - 1]
    );
    assert!(errors.len() >= 20 && errors[errors.len() / 2] <= 3.0 && errors[errors.len() - 1] <= 10.0, "{errors:?}");
}

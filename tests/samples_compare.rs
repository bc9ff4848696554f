//! Comparisons of the real traces in `../shared`.
#![cfg(not(target_arch = "wasm32"))]

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../shared/samples/kineto/{name}.json.gz"))
}

fn compare(first: &Path, second: &Path) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ridgepoint"));
    let output =
        command.args(["analyze", "--format", "json"]).arg(first).arg("--against").arg(second).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn matched(report: &Value) -> f64 {
    report["comparison"]["matched_percent"].as_f64().unwrap()
}

fn differences(report: &Value, list: &str) -> Vec<f64> {
    report["comparison"][list].as_array().unwrap().iter().map(|row| row["difference_ms"].as_f64().unwrap()).collect()
}

#[test]
#[ignore = "reads ../shared"]
fn one_model_on_two_vendors_is_matched_and_its_parts_add_up() {
    for model in ["qwen-0.5b", "bert-small"] {
        let [nvidia, amd] = ["h100", "mi300"].map(|device| sample(&format!("{device}-{model}")));
        for report in [compare(&nvidia, &amd), compare(&amd, &nvidia)] {
            assert!(matched(&report) >= 95.0, "{model}: {}", report["summary"]);
            let totals = [&report, &report["comparison"]].map(|it| it["timeline_ms"]["total"].as_f64().unwrap());
            let parts: f64 = differences(&report, "breakdown").iter().sum();
            assert!((parts - (totals[1] - totals[0])).abs() < 1e-4, "{model}");
        }
    }
}

#[test]
#[ignore = "reads ../shared"]
fn the_fall_backs_match_a_trace_stripped_of_its_stacks_or_ops() {
    let file = std::fs::File::open(sample("mi300-qwen-0.5b")).unwrap();
    let mut trace: Value =
        serde_json::from_reader(std::io::BufReader::new(flate2::read::GzDecoder::new(file))).unwrap();
    let stripped = tempfile::NamedTempFile::new().unwrap();
    for (category, basis) in [("python_function", "op-and-shape"), ("cpu_op", "kernel-category")] {
        trace["traceEvents"].as_array_mut().unwrap().retain(|event| event["cat"] != category);
        std::fs::write(stripped.path(), trace.to_string()).unwrap();
        let report = compare(&sample("h100-qwen-0.5b"), stripped.path());
        assert!(matched(&report) >= 95.0, "{}", report["summary"]);
        assert_eq!(report["comparison"]["matched_by"][0]["basis"], basis);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn a_trace_against_itself_has_no_gap() {
    for name in ["a100-compile-graph", "h100-qwen-0.5b", "mi210-gpu-only", "mi300-resnet-train", "mi300-sglang-decode"]
    {
        let report = compare(&sample(name), &sample(name));
        assert_eq!(matched(&report), 100.0, "{name}");
        assert!(differences(&report, "operations").iter().all(|&difference| difference == 0.0), "{name}");
        assert!(["compute", "fusion"].iter().all(|tier| report["findings"][tier][0].is_null()), "{name}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn a_plain_comparison_checks_no_prediction_in_either_order() {
    let (h100, mi300) = (sample("h100-qwen-0.5b"), sample("mi300-qwen-0.5b"));
    for report in [compare(&h100, &mi300), compare(&mi300, &h100)] {
        assert!(report["comparison"]["related"] == true && report["prediction_check"].is_null());
    }
}

#[test]
#[ignore = "reads ../shared"]
fn different_models_are_called_unrelated() {
    let pairs = [
        ["h100-qwen-0.5b", "h100-bert-small"],
        ["a100-alexnet", "mi300-resnet-train"],
        ["gfx942-vllm-decode", "mi300-sglang-decode"],
        ["mi210-gpu-only", "mi300-qwen-0.5b"],
    ];
    for [first, second] in pairs {
        let report = compare(&sample(first), &sample(second));
        assert_eq!(report["notices"][0]["code"], "unrelated-traces", "{first}: {}", report["summary"]);
        assert!(report["findings"]["compute"][0].is_null());
    }
}

#[test]
#[ignore = "reads ../shared"]
fn comparative_reports_have_the_agreed_form() {
    let checker = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/tools/check-report");
    let report = tempfile::NamedTempFile::new().unwrap();
    let pairs = [
        ["h100-qwen-0.5b", "mi300-qwen-0.5b"],
        ["mi300-bert-small", "h100-bert-small"],
        ["h100-bert-small", "h100-bert-small"],
        ["h100-bert-small", "a100-alexnet"],
    ];
    for [first, second] in pairs {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ridgepoint"));
        command.arg("analyze").arg(sample(first)).arg("--against").arg(sample(second)).arg("-o").arg(report.path());
        assert!(command.status().unwrap().success());
        assert!(Command::new(&checker).arg(report.path()).status().unwrap().success(), "{first} against {second}");
    }
}

//! The command, run as a user runs it.
#![cfg(not(target_arch = "wasm32"))]

mod manners;

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

struct Folder(TempDir);

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with_trace(trace: &Value) -> Self {
        Self::new().with("trace.json", trace.to_string())
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ridgepoint"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    fn run(&self, arguments: &str) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    fn output(&self, arguments: &str) -> String {
        let outcome = self.run(arguments);
        assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""), "{arguments}");
        outcome.stdout
    }

    fn report(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.output(&format!("analyze --format json {arguments}"))).unwrap()
    }

    fn assert_fails(&self, arguments: &str, status: i32, message: &str) {
        let outcome = self.run(arguments);
        assert_eq!((outcome.status, outcome.stdout.as_str()), (status, ""), "{arguments}: {}", outcome.stderr);
        assert!(outcome.stderr.contains(message), "{arguments}: {}", outcome.stderr);
    }
}

/// One 1000³ bf16 product, which is 2 GFLOP, on each of these GPUs for this many microseconds.
fn products(gpus: &[(u32, u32)]) -> Value {
    let events = gpus.iter().flat_map(|&(gpu, micros)| {
        let (id, start) = (gpu + 1, 1000 + 100 * gpu);
        [
            json!({"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 90, "tid": 90, "ts": start, "dur": 20,
                "args": {"External id": id, "Input Dims": [[1000, 1000], [1000, 1000]],
                    "Input type": ["c10::BFloat16", "c10::BFloat16"]}}),
            json!({"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 90, "tid": 90, "ts": start + 5,
                "dur": 5, "args": {"External id": id, "correlation": id}}),
            json!({"ph": "X", "cat": "kernel", "name": "gemm", "pid": gpu, "tid": 7, "ts": start + 15, "dur": micros,
                "args": {"External id": id, "correlation": id, "device": gpu, "stream": 7}}),
        ]
    });
    json!({"traceEvents": events.collect::<Vec<_>>()})
}

fn one_product() -> Value {
    products(&[(0, 100)])
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

#[test]
fn markdown_is_the_default_and_a_file_gets_the_same_bytes() {
    let folder = Folder::with_trace(&one_product());
    let printed = folder.output("analyze trace.json");
    assert!(printed.starts_with("# ") && printed.contains("| Total Time | 0.100 ms |"), "{printed}");
    assert_eq!(folder.output("analyze trace.json -o analysis.md"), "");
    assert_eq!(folder.read("analysis.md"), printed);
}

#[test]
fn packing_and_folders_do_not_change_the_report() {
    let text = one_product().to_string();
    let plain = Folder::new().with("trace", &text).output("analyze trace");
    let packed = Folder::new().with("run/trace", gzip(&text)).with("run/.git/other.json", &text);
    assert_eq!(packed.output("analyze run/trace"), plain);
    assert_eq!(packed.output("analyze run"), plain);
}

#[test]
fn the_order_of_the_files_does_not_matter() {
    let folder =
        Folder::new().with("a.json", one_product().to_string()).with("b.json", products(&[(0, 300)]).to_string());
    assert_eq!(folder.output("analyze b.json a.json"), folder.output("analyze a.json b.json"));
}

#[test]
fn a_long_file_that_is_no_trace_is_named_and_the_next_one_is_read() {
    let report = Folder::with_trace(&one_product()).with("log.txt", "words ".repeat(2_000_000)).report(".");
    assert_eq!(report["timeline_ms"]["total"], 0.1);
    assert!(column(&report["notices"], "message").iter().any(|message| message.contains("log.txt")), "{report}");
}

#[test]
fn peaks_come_from_an_id_or_a_file() {
    let lab = json!({"schema_version": 1, "name": "Lab", "memory_bandwidth_gb_s": 1000, "peak_tflops": {"matrix": {"bf16": 40}}});
    let folder = Folder::with_trace(&one_product()).with("lab.json", lab.to_string());
    let efficiency =
        |option: &str| folder.report(&format!("trace.json {option}"))["operations"][0]["efficiency_percent"].as_f64();
    // 2 GFLOP in 100 µs is 20 TFLOP/s.
    assert!((efficiency("--device lab.json").unwrap() - 50.0).abs() < 0.01);
    assert!((efficiency("--device MI300X").unwrap() - 100.0 * 20.0 / 708.0).abs() < 0.01);
    assert_eq!(efficiency(""), None);
}

#[test]
fn gpu_is_the_profilers_number_and_the_busiest_is_the_default() {
    let folder = Folder::with_trace(&products(&[(2, 100), (5, 300)]));
    assert_eq!(folder.report("trace.json")["timeline_ms"]["total"], 0.3);
    assert_eq!(folder.report("trace.json --gpu 2")["timeline_ms"]["total"], 0.1);
    folder.assert_fails("analyze trace.json --gpu 1", 2, "GPU 2; GPU 5");
}

#[test]
fn input_that_cannot_be_analysed_exits_with_1() {
    let folder =
        Folder::with_trace(&one_product()).with("empty.json", "").with("other.json", "{}").with("bare/.DS_Store", "");
    for name in ["empty.json", "other.json", "missing.json", "bare"] {
        folder.assert_fails(&format!("analyze {name} -o analysis.md"), 1, name);
    }
    assert!(!folder.0.path().join("analysis.md").exists());
    folder.assert_fails("analyze trace.json -o missing/analysis.md", 1, "Cannot write to missing/analysis.md");
}

#[test]
fn a_wrong_call_exits_with_2() {
    let folder = Folder::with_trace(&one_product());
    for (arguments, message) in [
        ("", "Usage"),
        ("analyze", "FILE"),
        ("analyze trace.json --format pdf", "markdown, html, json"),
        ("analyze trace.json --device h100", "Did you mean h100-sxm or"),
        ("analyze trace.json --device trace.json", "not a device file"),
        ("analyze trace.json -o ./trace.json", "one of the input files"),
        ("analyze trace.json --from-ms -1", "milliseconds from 0 up"),
        ("analyze trace.json --to-ms nan", "milliseconds from 0 up"),
        ("analyze trace.json --from-ms 2 --to-ms 1", "must end after its start"),
        ("analyze trace.json --from-ms 500", "The window is only"),
        ("analyze trace.json --to-ms 1 --step 1", "cannot be used with"),
        ("example --steps 0", "--steps"),
    ] {
        folder.assert_fails(arguments, 2, message);
    }
    assert_eq!(folder.read("trace.json"), one_product().to_string());
}

#[test]
fn a_range_is_analysed_and_named() {
    let folder = Folder::with_trace(&products(&[(0, 1000)]));
    for (flags, total) in [("--from-ms 0.25 --to-ms 0.75", 0.5), ("--from-ms 0.25", 0.75), ("--to-ms 0.25", 0.25)] {
        assert_eq!(folder.report(&format!("trace.json {flags}"))["timeline_ms"]["total"], total);
    }
    assert!(folder.output("analyze trace.json --from-ms 0.25").contains("from 0.250 to 1.000 ms"));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::new();
    let mut child = folder.command("example").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let name = "a\u{1b}[2Jb\u{9b}c";
    let mut archive = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_size(4);
    archive.append_data(&mut header, name, &b"text"[..]).unwrap();
    let folder = Folder::with_trace(
        &serde_json::from_str(&one_product().to_string().replace("\"gemm\"", &json!(name).to_string())).unwrap(),
    )
    .with("run.tar", archive.into_inner().unwrap());
    folder.assert_fails("analyze run.tar", 1, "a\u{fffd}[2Jb\u{fffd}c");
    let markdown = folder.output("analyze trace.json --device h100-sxm");
    assert!(markdown.contains("a\u{fffd}[2Jb\u{fffd}c"), "{markdown}");
}

#[test]
fn a_recorded_environment_appears_in_no_output() {
    let environment = json!({"HF_TOKEN": "s3cret"});
    let mut trace = one_product();
    for key in ["env", "metadata", "distributedInfo"] {
        trace[key] = json!({"rank": 0, "environ": environment});
    }
    trace["traceName"] = json!("/home/s3cret/trace.json");
    trace["deviceProperties"] = json!([{"id": 0, "name": "NVIDIA H100 80GB HBM3", "numSms": 132, "env": environment}]);
    let events = trace["traceEvents"].as_array_mut().unwrap();
    for event in events.iter_mut() {
        event["args"]["env"] = environment.clone();
    }
    for (name, key) in [("process_name", "name"), ("process_labels", "labels"), ("thread_name", "name")] {
        events.extend([0, 90].map(
            |pid| json!({"ph": "M", "name": name, "pid": pid, "tid": pid, "args": {key: "HF_TOKEN=s3cret python"}}),
        ));
    }
    let whole = trace.to_string();
    let folder = Folder::with_trace(&trace)
        .with("cut.json", &whole[..whole.len() - 60])
        .with("env.json", environment.to_string());
    for (file, status) in [("trace.json", 0), ("trace.json --gpu 9", 2), ("cut.json", 0), ("env.json", 1), (".", 0)] {
        for format in ["markdown", "json"] {
            let outcome = folder.run(&format!("analyze {file} --format {format}"));
            let said = outcome.stdout + &outcome.stderr;
            assert_eq!(outcome.status, status, "{file}: {said}");
            assert!(!said.contains("s3cret") && !said.contains("HF_TOKEN"), "{file}: {said}");
        }
    }
}

#[test]
fn a_device_file_in_the_wrong_unit_opens_with_a_warning() {
    let lab = json!({"schema_version": 1, "name": "Lab", "memory_bandwidth_gb_s": 3.35, "peak_tflops": {"matrix": {"bf16": 800}}});
    let folder = Folder::new().with("lab.json", lab.to_string());
    folder.output("example -o example.json");
    let markdown = folder.output("analyze example.json --device lab.json");
    assert!(markdown.contains("- The memory bandwidth of 3.35 GB/s is implausibly low"), "{markdown}");
    assert!(markdown.contains("`implausible-peak`"));
}

#[test]
fn devices_lists_ids_with_their_peaks() {
    let table = Folder::new().output("devices");
    let row: Vec<_> = table.lines().find(|line| line.starts_with("mi300x ")).unwrap().split_whitespace().collect();
    assert_eq!(row, ["mi300x", "Instinct", "MI300X", "5300", "163.4", "654*", "708*", "1273*", "—"]);
}

#[test]
fn the_brief_is_short_and_gives_the_lever_with_its_code() {
    let folder = Folder::new();
    folder.output("example -o example.json");
    let (report, brief) = (folder.report("example.json"), folder.output("analyze --format brief example.json"));
    for part in [&report["verdict"], &report["fixes"][0]["title"], &report["fixes"][0]["code"]["text"]] {
        assert!(brief.contains(part.as_str().unwrap()), "{brief} lacks {part}");
    }
    assert!(brief.split_whitespace().count() <= 300 && !brief.contains("data:image"), "{brief}");
}

#[test]
fn an_experiment_is_written_for_a_priced_fix_only() {
    let folder = Folder::new();
    folder.output("example -o example.json");
    assert!(folder.output("experiment example.json --fix compile").contains("import torch"));
    folder.assert_fails("experiment example.json --fix straggler", 2, "straggler");
}

#[test]
fn the_example_is_labelled_and_its_faults_are_found() {
    let folder = Folder::new();
    folder.output("example -o example.json");
    let report = folder.report("example.json");
    assert_eq!(report["scope"]["synthetic"], true);
    assert_eq!(report["device"]["peaks"]["id"], "h100-sxm");
    let findings = &report["findings"];
    assert!(findings["compute"][0].to_string().contains("50257"), "{}", findings["compute"][0]);
    let fusions = column(&findings["fusion"], "title").join("\n");
    assert!(fusions.contains("RMSNorm") && fusions.contains("attention"), "{fusions}");
    let system = findings["system"].to_string().to_lowercase();
    assert!(system.contains("idle") && system.contains("pageable"), "{system}");
}

/// One product that takes `micros`.
fn product_taking(micros: u32, op: &str) -> String {
    let host = |cat, name, ts, dur, args| json!({"ph": "X", "cat": cat, "name": name, "pid": 1, "tid": 1, "ts": ts, "dur": dur, "args": args});
    let shapes = json!({"Input Dims": [[2048, 2048], [2048, 2048]], "Input type": ["c10::BFloat16", "c10::BFloat16"]});
    let kernel = json!({"ph": "X", "cat": "kernel", "name": op, "pid": 0, "tid": 7, "ts": 20, "dur": micros, "args": {"correlation": 1, "device": 0, "stream": 7}});
    let launch = host("cuda_runtime", "cudaLaunchKernel", 12, 2, json!({"correlation": 1}));
    json!({"traceEvents": [host("cpu_op", op, 10, 6, shapes), launch, kernel]}).to_string()
}

#[test]
fn a_regression_above_the_limit_has_its_own_status_and_still_a_report() {
    let folder = (Folder::new().with("old.json", product_taking(1000, "aten::mm")))
        .with("new.json", product_taking(1100, "aten::mm"))
        .with("other.json", product_taking(1000, "aten::sort"));
    let comparison = &folder.report("new.json --against old.json")["comparison"];
    assert_eq!((&comparison["timeline_ms"]["total"], &comparison["matched_percent"]), (&json!(1.0), &json!(100.0)));

    folder.output("analyze old.json --format json -o export.json");
    for baseline in ["--against old.json", "--since old.json", "--since export.json", "--against export.json"] {
        let failed = folder.run(&format!("analyze new.json {baseline} --fail-on-regression 9"));
        assert!(failed.status == 3 && failed.stderr.contains("10.0% slower"), "{baseline}: {}", failed.stderr);
        assert!(failed.stdout.contains("## Executive Summary"));
        folder.output(&format!("analyze new.json {baseline} --fail-on-regression 11"));
    }
    folder.output("analyze old.json --against new.json --fail-on-regression 0");

    let status = |arguments: &str| folder.run(&format!("analyze new.json {arguments}")).status;
    assert_eq!(
        ["--against", "--since"].map(|flag| status(&format!("{flag} other.json --fail-on-regression 50"))),
        [1, 1]
    );
    let wrong = ["--fail-on-regression 5", "--against old.json --since old.json", "--against old.json -o old.json"];
    assert_eq!(wrong.map(status), [2; 3]);
}

#[test]
fn an_export_without_names_reopens_but_takes_no_other_device() {
    let folder = Folder::new();
    assert_eq!(folder.run("example -o node7.json").status, 0);
    assert_eq!(folder.run("analyze node7.json --remove-names --format json -o export.json").status, 0);
    assert!(!folder.read("export.json").contains("node7") && !folder.read("export.json").contains(".py("));
    let reopened = folder.run("analyze export.json");
    assert!(reopened.status == 0 && reopened.stdout.contains("module-1"), "{}", reopened.stderr);
    assert_eq!(folder.run("analyze export.json --gpu 0").status, 2);
}

/// One decode step of 16 layers, with no shapes, launch sizes or annotations.
fn decode_step() -> Value {
    let layer = ["rms_norm_kernel", "gemm_bf16", "paged_attention_v1_kernel", "gemm_bf16"];
    let mlp = ["rms_norm_kernel", "gemm_bf16", "silu_and_mul", "gemm_bf16"];
    let names = [layer, mlp].concat().repeat(16);
    let events = names.iter().enumerate().map(|(index, name)| {
        json!({"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": 1000 + 40 * index, "dur": 40,
            "args": {"device": 0, "stream": 7}})
    });
    json!({"traceEvents": events.collect::<Vec<_>>()})
}

#[test]
fn a_built_in_model_and_a_batch_give_a_trace_without_shapes_its_work() {
    let folder = Folder::with_trace(&decode_step());
    let asked = folder.report("trace.json --device h100-sxm --model llama-3.2-1b");
    assert_eq!(asked["inference"]["request"]["missing"], "batch");

    let report = folder.report("trace.json --device h100-sxm --model llama-3.2-1b --batch 4 --seq-len 100");
    let operations = report["operations"].as_array().unwrap();
    let down = operations.iter().find(|op| op["inferred"]["role"] == "down projection").unwrap();
    assert_eq!(down["flops"].as_f64(), Some(2.0 * 4.0 * 8192.0 * 2048.0));
}

#[test]
fn an_unknown_model_and_an_empty_batch_are_refused() {
    let folder = Folder::with_trace(&decode_step());
    folder.assert_fails("analyze trace.json --model llama-9", 2, "llama-3.2-1b");
    folder.assert_fails("analyze trace.json --batch 0", 2, "--batch");
}

#[test]
fn a_step_is_projected_to_another_gpu() {
    let folder = Folder::with_trace(&decode_step());
    let report = folder.report("trace.json --device h100-sxm --project h200-sxm");
    assert!(report["projection"]["step_ms"].as_f64() < report["scorecard"]["step_ms"].as_f64());
    folder.assert_fails("analyze trace.json --project h900", 2, "--project h900");
}

#[test]
fn an_unknown_range_is_refused_with_the_known_ones() {
    let mut trace = one_product();
    let range =
        json!({"ph": "X", "cat": "user_annotation", "name": "Encoder", "pid": 90, "tid": 90, "ts": 1, "dur": 1e9});
    trace["traceEvents"].as_array_mut().unwrap().push(range);
    let folder = Folder::with_trace(&trace);
    assert_eq!(
        folder.report("trace.json --range encoder")["scope"]["filter"],
        json!({"kind": "range", "name": "Encoder"})
    );
    folder.assert_fails("analyze trace.json --range decoder", 2, "Choose from: Encoder");
    folder.assert_fails("analyze trace.json --range Encoder --against trace.json", 2, "--against");
}

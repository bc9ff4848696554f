//! Pipes, output files, help, and the options of the second trace.

use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::{Folder, gzip, one_product, product_taking, products};

fn piped(folder: &Folder, arguments: &str, input: &[u8]) -> Value {
    let mut command = folder.command(&format!("analyze --format json {arguments}"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn a_dash_is_standard_input_and_output() {
    let folder = Folder::with_trace(&one_product());
    let report = piped(&folder, "- -o -", &gzip(&one_product().to_string()));
    assert_eq!((&report["scope"]["files"], &report["timeline_ms"]["total"]), (&json!(["stdin"]), &json!(0.1)));
    assert!(!folder.0.path().join("-").exists());
    let compared = piped(&folder, "trace.json --against -", products(&[(0, 50)]).to_string().as_bytes());
    assert_eq!(compared["comparison"]["timeline_ms"]["total"], 0.05);
    folder.assert_fails("analyze - --against -", 2, "Only one");
    folder.assert_fails("analyze -", 1, "stdin cannot be analysed: it is empty");
}

#[test]
fn a_zip_can_be_piped() {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("run/trace.json", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(one_product().to_string().as_bytes()).unwrap();
    let report = piped(&Folder::new(), "-", archive.finish().unwrap().get_ref());
    assert_eq!(report, Folder::with_trace(&one_product()).report("trace.json"));
}

#[test]
fn an_export_to_compare_with_may_be_compressed_or_piped() {
    let folder = Folder::with_trace(&one_product());
    let export = folder.output("analyze trace.json --format json");
    let folder = folder.with("old.json", &export).with("old.json.gz", gzip(&export));
    let plain = folder.report("trace.json --against old.json");
    assert!(plain["prediction_check"].is_object());
    assert_eq!(folder.report("trace.json --against old.json.gz"), plain);
    assert_eq!(piped(&folder, "trace.json --against -", export.as_bytes()), plain);
}

#[cfg(unix)]
#[test]
fn no_link_or_redirection_leads_the_output_onto_an_input() {
    let folder = Folder::with_trace(&one_product()).with("other.json", "{}");
    let at = |name: &str| folder.0.path().join(name);
    fs::hard_link(at("trace.json"), at("hard.md")).unwrap();
    std::os::unix::fs::symlink("trace.json", at("soft.md")).unwrap();
    for link in ["hard.md", "soft.md"] {
        folder.assert_fails(&format!("analyze trace.json -o {link}"), 2, "is one of the input files");
        folder.assert_fails(&format!("experiment trace.json -o {link}"), 2, "is one of the input files");
    }
    let input = || File::options().read(true).append(true).open(at("trace.json")).unwrap();
    assert_eq!(folder.command("analyze - -o hard.md").stdin(input()).output().unwrap().status.code(), Some(2));
    assert_eq!(folder.command("analyze trace.json").stdout(input()).output().unwrap().status.code(), Some(2));
    assert_eq!(folder.read("trace.json"), one_product().to_string());
}

#[cfg(unix)]
#[test]
fn a_replaced_output_keeps_its_link_and_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::with_trace(&one_product()).with("reports/kept.md", "old");
    let at = |name: &str| folder.0.path().join(name);
    fs::set_permissions(at("reports/kept.md"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("reports/kept.md", at("latest.md")).unwrap();
    folder.output("analyze trace.json -o latest.md");
    assert_eq!(folder.read("reports/kept.md"), folder.output("analyze trace.json -o /dev/stdout"));
    assert_eq!(at("reports/kept.md").metadata().unwrap().permissions().mode() & 0o777, 0o640);

    folder.output("analyze trace.json -o new.md");
    assert_eq!(at("new.md").metadata().unwrap().permissions(), at("trace.json").metadata().unwrap().permissions());
}

#[test]
fn a_suffix_of_another_format_gets_a_warning_and_changes_nothing() {
    let folder = Folder::with_trace(&one_product());
    let outcome = folder.run("analyze trace.json -o out.html");
    assert_eq!(outcome.status, 0);
    assert_eq!(outcome.stderr, "warning: out.html was written as markdown. For html, give --format html.\n");
    assert_eq!(folder.read("out.html"), folder.output("analyze trace.json"));
    for fitting in ["--format html -o out.HTML", "--format brief -o out.md", "--format json -o out.txt"] {
        folder.output(&format!("analyze trace.json {fitting}"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_a_progress_bar() {
    let folder = Folder::with_trace(&one_product());
    let call = format!("stty cols 80; '{}' analyze trace.json -o out.md", env!("CARGO_BIN_EXE_ridgepoint"));
    let mut in_terminal = std::process::Command::new("script");
    in_terminal.args(["--quiet", "--command", &call, "/dev/null"]).env("TERM", "xterm").current_dir(folder.0.path());
    let shown = String::from_utf8(in_terminal.output().unwrap().stdout).unwrap();
    assert!(shown.contains("Reading ") && shown.contains("% of ") && shown.ends_with("\u{1b}[2K"), "{shown:?}");
    assert_eq!(folder.read("out.md"), folder.output("analyze trace.json"));
}

#[test]
fn the_second_trace_has_its_own_device_gpu_rank_and_step() {
    let ranked = |rank: u32, micros| {
        let mut trace = products(&[(0, micros), (1, micros / 2)]);
        trace["distributedInfo"] = json!({"rank": rank, "world_size": 2});
        trace.to_string()
    };
    let folder = Folder::with_trace(&one_product()).with("run/0.json", ranked(0, 80)).with("run/1.json", ranked(1, 60));
    let second = |options: &str| folder.report(&format!("trace.json --against run {options}"))["comparison"].take();
    let totals =
        ["", "--against-gpu 1", "--against-rank 1"].map(|options| second(options)["timeline_ms"]["total"].take());
    assert_eq!(totals, [0.08, 0.04, 0.06]);
    assert!(second("--against-device mi300x")["traces"][1]["platform"].as_str().unwrap().contains("MI300X"));
    folder.assert_fails("analyze trace.json --against run --against-gpu 5", 2, "--against-gpu 5: That GPU");
    folder.assert_fails("analyze trace.json --since run --against-step 9", 2, "--against-step 9: The trace has");
    folder.assert_fails("analyze trace.json --against-gpu 0", 2, "--against <FILE>");

    folder.output("example -o steps.json");
    let step = folder.report("steps.json --step 2")["timeline_ms"].take();
    assert_eq!(folder.report("trace.json --against steps.json --against-step 2")["comparison"]["timeline_ms"], step);
    folder.output("analyze trace.json --format json -o old.json");
    folder.assert_fails("analyze trace.json --against old.json --against-gpu 0", 2, "need the trace");
}

#[test]
fn a_gate_cannot_judge_traces_of_two_devices() {
    let on = |device: &str, micros| {
        let mut trace: Value = serde_json::from_str(&product_taking(micros, "aten::mm")).unwrap();
        trace["deviceProperties"] = json!([{"id": 0, "name": device}]);
        trace.to_string()
    };
    let folder = Folder::new().with("old.json", on("NVIDIA A10", 2000)).with("new.json", on("NVIDIA L4", 1000));
    for flag in ["--against", "--since"] {
        let outcome = folder.run(&format!("analyze new.json {flag} old.json --fail-on-regression 5"));
        assert!(outcome.status == 1 && outcome.stderr.contains("NVIDIA A10"), "{flag}: {}", outcome.stderr);
        assert!(outcome.stdout.contains("## Executive Summary"));
    }
    folder.output("analyze new.json --against old.json");
    folder.output("analyze new.json --device mi300x --against new.json --fail-on-regression 5");
}

#[test]
fn help_names_every_format_that_is_read_or_written() {
    let help = Folder::new().output("analyze --help");
    let read = "PyTorch .nsys-rep SQLite CSV .ncu-rep rocprofv3 rocpd .xplane.pb Perfetto strix zstd";
    for format in read.split(' ').chain(["markdown", "html", "json", "brief"]) {
        assert!(help.contains(format), "{format}");
    }
}

#[test]
fn a_device_file_among_the_files_is_told_where_it_goes_or_its_typo() {
    let device =
        r#"{"schema_version": 1, "name": "Lab", "memory_bandwidth_gb_s": 9, "peak_tflops": {"matrix": {"bf16": 5}}}"#;
    let folder = Folder::new().with("lab.json", device).with("typo.json", device.replace("peak_tflops", "peak_tflop"));
    folder.assert_fails("analyze lab.json", 1, "--device");
    folder.assert_fails("analyze typo.json", 1, "Did you mean `peak_tflops`?");
}

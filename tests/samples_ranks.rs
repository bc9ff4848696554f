//! What must hold for the real multi-rank samples.
#![cfg(not(target_arch = "wasm32"))]

use std::process::Command;

use serde_json::Value;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/samples/ranks");

fn analyse(path: &str, flags: &[&str]) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ridgepoint"));
    let output = command.args(["analyze", "--format", "json", path]).args(flags).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn has_notice(report: &Value, code: &str) -> bool {
    items(&report["notices"]).any(|notice| notice["code"] == code)
}

#[test]
#[ignore = "needs ../shared"]
fn three_v100s_wait_for_rank_2() {
    let report = analyse(&format!("{SAMPLES}/v100x4"), &[]);
    let ranks = &report["ranks"];
    assert_eq!([&ranks["count"], &ranks["straggler"]], [4, 2]);
    for row in items(&ranks["per_rank"]).filter(|row| row["rank"] != 2) {
        assert!((3000.0..3100.0).contains(&number(&row["wait_ms"])), "{row}");
    }
    assert!(ranks["meanwhile"][0]["activity"].as_str().unwrap().contains("# running sparse arch"), "{ranks}");
    assert!(has_notice(&report, "no-message-sizes") && !has_notice(&report, "unrelated-clocks"));

    let card = items(&report["findings"]["system"]).find(|card| card["rule"] == "blocking-communication").unwrap();
    assert!(card["action"].as_str().unwrap().contains("would not shorten the wait"), "{card}");
    let on_collectives = |fix: &&Value| fix["id"].as_str().unwrap().contains("collective");
    let statuses: Vec<&Value> = items(&report["fixes"]).filter(on_collectives).map(|fix| &fix["status"]).collect();
    assert_eq!(statuses, ["too-small"; 2]);
}

#[test]
#[ignore = "needs ../shared"]
fn each_v100_rank_is_reported_as_it_is_alone_but_for_the_lever() {
    for rank in ["0", "1", "2", "3"] {
        let among = analyse(&format!("{SAMPLES}/v100x4"), &["--rank", rank]);
        let alone = analyse(&format!("{SAMPLES}/v100x4/rank{rank}.json.gz"), &[]);
        assert_eq!(among["kernels"], alone["kernels"]);
        assert_eq!(among["ranks"]["per_rank"][rank.parse::<usize>().unwrap()]["timeline_ms"], alone["timeline_ms"]);
        assert_eq!(among["next_lever"]["kind"], "straggler", "rank {rank}");
        assert!(alone.get("ranks").is_none());
    }
}

#[test]
#[ignore = "needs ../shared"]
fn an_archive_of_ranks_reads_like_their_folder() {
    let archive = tempfile::NamedTempFile::new().unwrap();
    let mut builder = tar::Builder::new(archive.as_file());
    builder.append_dir_all("run", format!("{SAMPLES}/v100x4")).unwrap();
    builder.finish().unwrap();
    let flags = ["--rank", "3"];
    assert_eq!(analyse(archive.path().to_str().unwrap(), &flags), analyse(&format!("{SAMPLES}/v100x4"), &flags));
}

#[test]
#[ignore = "needs ../shared"]
fn a_merged_file_gives_four_ranks_and_their_bandwidth() {
    let report = analyse(&format!("{SAMPLES}/rocm-x4-merged.json.gz"), &[]);
    let ranks = &report["ranks"];
    assert_eq!([&ranks["count"], &ranks["straggler"]], [4, 3]);
    assert!(items(&ranks["per_rank"]).all(|row| row["collectives"] == 21), "{ranks}");
    // The largest bucket, 6,822,912 floats, takes 324, 315 and 314 µs on the rank that arrives last.
    let bucket = items(&ranks["collectives"]).find(|row| row["bytes"] == 27_291_648.0).unwrap();
    let expected = 3.0 * 27_291_648.0 / 953e3;
    assert!((number(&bucket["algorithm_gb_s"]) - expected).abs() < 0.2, "{bucket}");
    assert!((number(&bucket["bus_gb_s"]) - 1.5 * expected).abs() < 0.3, "{bucket}");
    assert!(!has_notice(&report, "no-message-sizes") && !has_notice(&report, "unrelated-clocks"));
}

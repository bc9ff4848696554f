mod fixture;
mod round_trip;

use serde_json::Value;

use super::fixed_forms::compute;
use super::*;
use crate::hardware::detect;
use crate::report::{Check, CheckStatus, Confidence, Findings, Tier};

fn lines_starting<'a>(text: &'a str, prefix: &str) -> Vec<&'a str> {
    text.lines().filter(|line| line.starts_with(prefix)).collect()
}

fn between<'a>(text: &'a str, open: &str, close: char) -> Vec<&'a str> {
    text.split(open).skip(1).map(|rest| rest.split(close).next().unwrap()).collect()
}

fn without_findings(statuses: &[CheckStatus]) -> Report {
    let check = |tier, status| Check { name: "A check".into(), tier, status, detail: "Record shapes.".into() };
    let tiers = [Tier::Compute, Tier::Fusion, Tier::System];
    let checks = statuses.iter().flat_map(|&status| tiers.map(|tier| check(tier, status))).collect();
    Report { findings: Findings::default(), failed_analyses: Vec::new(), checks, ..fixture::report() }
}

#[test]
fn whole_report() {
    let text = markdown(&fixture::report());
    insta::assert_snapshot!(text.replace(between(&text, "base64,", ')')[0], "PNG"));
}

#[test]
fn the_sections_are_the_report_in_order() {
    let report = fixture::report();
    let ids = ["summary", "warnings", "lever", "fixes", "compute", "fusion", "system", "evidence", "kernels", "scope"];
    let sections = ids.map(|id| chapter(&report, id));
    let (opening, rest) = (sections[..4].join("\n"), sections[4..].join("\n---\n\n"));
    let title = "# Qwen2 - Instinct MI300X Standalone Analysis";
    assert_eq!(markdown(&report), format!("{title}\n\n{opening}\n---\n\n{rest}"));
}

#[test]
fn every_card_links_to_its_own_block() {
    let text = markdown(&fixture::report());
    let anchors = ["compute-p1", "compute-p2", "compute-p3", "fusion-P1", "system-p1"];
    assert_eq!(between(&text, "](#detailed-analysis-", ')'), anchors);
    assert_eq!(between(&text, "<a id=\"detailed-analysis-", '"'), anchors);
}

#[test]
fn icons_follow_rank_but_for_fusion_follow_confidence() {
    let mut report = fixture::report();
    let findings = &mut report.findings;
    findings.system = vec![findings.system[0].clone(); 4];
    findings.fusion = vec![findings.fusion[0].clone(); 3];
    for (finding, level) in findings.fusion.iter_mut().zip([Confidence::High, Confidence::High, Confidence::Low]) {
        finding.evidence.confidence = level;
    }
    let (fusion, system) = (chapter(&report, "fusion"), chapter(&report, "system"));
    assert_eq!(between(&fusion, "### ", ':'), ["🔴 P1", "🔴 P2", "🟢 P3"]);
    assert_eq!(between(&system, "### ", ':'), ["🔴 P1", "🟡 P2", "🟢 P3", "🟢 P4"]);
}

#[test]
fn an_empty_tier_is_clear_only_if_all_its_checks_ran() {
    let clear = [
        "✅ No compute kernel optimization opportunities identified.",
        "No kernel fusion opportunities detected.",
        "No fusion impact estimates available.",
        "✅ No system-level bottlenecks detected.",
    ];
    let passed = markdown(&without_findings(&[CheckStatus::Passed]));
    assert_eq!(clear.map(|sentence| passed.matches(sentence).count()), [2, 1, 1, 2]);
    for (statuses, verdict) in [
        (&[][..], "**Not analysed.** No check"),
        (&[CheckStatus::CouldNotRun], "**Not analysed.** These checks could not run:\n\n- A check: Record shapes."),
        (&[CheckStatus::CouldNotRun, CheckStatus::Passed], "**Only partly analysed.**"),
    ] {
        let text = markdown(&without_findings(statuses));
        assert_eq!(text.matches(verdict).count(), 6, "{text}");
        assert!(clear.iter().all(|sentence| !text.contains(sentence)), "{text}");
    }
    let failed =
        Report { failed_analyses: fixture::report().failed_analyses, ..without_findings(&[CheckStatus::Passed]) };
    assert!(chapter(&failed, "system").ends_with("- Overlap failed: The streams are not recorded.\n"));
}

#[test]
fn warnings_appear_only_when_there_are_some() {
    let mut report = Report { high_variance: Vec::new(), failed_analyses: Vec::new(), ..fixture::report() };
    assert_eq!(chapter(&report, "warnings"), "## Warnings\n\n- The file is cut short.\n");
    report.notices.retain(|notice| !notice.warning);
    assert!(!markdown(&report).contains("## Warnings"));
}

#[test]
fn unknown_values_are_dashes() {
    let report = Report { device: detect(None), model: Default::default(), top_bottleneck: None, ..fixture::report() };
    let text = markdown(&report);
    for expected in
        ["# Workload - Unknown Device Standalone", "| Top Bottleneck Category | — |", "- **Peak HBM BW**: —\n"]
    {
        assert!(text.contains(expected), "{expected}");
    }
}

#[test]
fn a_long_table_says_what_it_leaves_out() {
    let mut report = fixture::report();
    report.findings.compute[0].evidence.operations = vec![0; compute::MAX_ROWS + 7];
    report.operations[0].kernel_names = vec!["k".into(); 20];
    let text = chapter(&report, "evidence");
    assert_eq!(lines_starting(&text, "| aten::mm").len(), compute::MAX_ROWS);
    assert!(text.contains("the JSON holds 7 more rows.") && text.contains("Kernel 12: k<br>and 8 more |"));
}

#[test]
fn a_row_above_its_roof_is_labelled_and_shows_no_efficiency() {
    let mut report = fixture::report();
    report.findings.compute[0].evidence.heuristic = true;
    report.operations[0].anomaly = true;
    let text = chapter(&report, "evidence");
    assert!(text.contains("| 692.77 | — | — |\n\n- `aten::mm` [ANOMALY]: "), "{text}");
}

/// Appends `payload` to every string that is free text.
fn poison(value: &mut Value, payload: &str) {
    const ENUMS: [&str; 9] =
        ["tier", "status", "bound", "confidence", "certainty", "vendor", "unit", "basis", "bandwidth_basis"];
    let is_enum = |key: &str, value: &Value| {
        ENUMS.contains(&key)
            || (key == "kind" && (value == "category" || value == "fusion"))
            || value == "predicted"
            // Code keeps its line breaks, and has a test of its own.
            || (key == "code" && value.is_object())
            || key == "cause"
            || key == "device_kind"
            || (key == "precision" && value != "BF16")
    };
    match value {
        Value::String(text) => text.push_str(payload),
        Value::Array(items) => items.iter_mut().for_each(|item| poison(item, payload)),
        Value::Object(members) => {
            members
                .iter_mut()
                .filter(|(key, value)| !is_enum(key, value))
                .for_each(|(_, value)| poison(value, payload));
        }
        _ => {}
    }
}

#[test]
fn hostile_text_in_every_field_adds_no_structure() {
    let outline =
        |text: &str| ["\n", "|", "<!--", "-->", "<a ", "<img", "](", "\n#"].map(|markup| text.matches(markup).count());
    let clean = outline(&markdown(&fixture::report()));
    let hostile = "<img src=x>|\n## A\r<!-- impact-end -->[a](b)<a href=c>";
    for payload in [hostile.to_owned(), format!("`{hostile}`"), format!("`{hostile}"), format!("\\`{hostile}``")] {
        let mut value = serde_json::to_value(fixture::report()).unwrap();
        poison(&mut value, &payload);
        let text = markdown(&serde_json::from_value(value).unwrap());
        assert_eq!(outline(&text), clean, "{text}");
        assert!(text.contains("&lt;img src=x&gt;&#124;"));
    }
}

//! Tests of what holds across fixes: the ranking, one figure everywhere, the bounds, and experiment results.

use serde_json::{Value, json};

use super::catalogue::FIXES;
use super::testing::*;
use super::{CategorySpeed, Changes};
use crate::analysis::ranks::tests::{four_ranks, session};
use crate::fixes::experiments::ExperimentResult;
use crate::render;
use crate::report::{FixStatus, Label, LeverKind, NoticeCode, Report, WhatIf};
use crate::session::{Options, Session};

/// Five steps of ten layers: a GEMM, and an RMS norm spelled out in four kernels.
fn model(python: f64) -> Session {
    let script = steps(|script| {
        script.repeat(10, |script| {
            script.host(python);
            script.op("aten::mm", SQUARE, "gemm", 200.0);
            script.frame("nn.Module: RMSNorm_0", |script| {
                script.op("aten::pow", "bf16[8192,8192] =2", "elementwise", 100.0);
                script.op("aten::mean", "bf16[8192,8192] =[-1] =True _", "reduce_kernel", 50.0);
                script.op("aten::rsqrt", "bf16[8192,1]", "elementwise", 2.0);
                script.op("aten::mul", "bf16[8192,8192] bf16[8192,1]", "elementwise", 100.0);
            });
        });
    });
    open(&[("trace.json", &script.json())])
}

fn report_of(python: f64) -> Report {
    model(python).report(&Options::default())
}

fn ticking(session: &Session, fixes: &[&str]) -> WhatIf {
    session.what_if(&Changes { fixes: fixes.iter().map(|&id| id.to_owned()).collect(), speeds: Vec::new() }).unwrap()
}

#[test]
fn every_fix_is_documented_and_includes_only_fixes() {
    let page = include_str!("../../docs/fixes.md");
    for fix in FIXES {
        assert!(page.contains(&format!("| `{}` |", fix.id)), "{}", fix.id);
        assert!(fix.includes.iter().all(|id| FIXES.iter().any(|other| other.id == *id)), "{}", fix.id);
    }
}

#[test]
fn compiling_is_the_lever_while_the_gpu_is_the_limit() {
    let report = report_of(10.0);
    let (lever, fix) = (report.next_lever.as_ref().unwrap(), &report.fixes[0]);
    assert_eq!((lever.kind, lever.fix.as_deref()), (LeverKind::Fusion, Some("compile")));
    // Two of the five passes over the tensor remain: 452 µs a layer become 200 + 252 × 2/5.
    assert!((lever.predicted_speedup - 452.0 / 300.8).abs() < 0.01, "{lever:?}");
    assert!(lever.bound.starts_with("memory, in unfused elementwise kernels; 4.52 ms a step"), "{lever:?}");
    assert!(fix.evidence.starts_with(&report.verdict) && report.summary.starts_with(&fix.title));
    assert!(fix.location.as_ref().unwrap().contains("`RMSNorm`") && !fix.findings.is_empty());
}

#[test]
fn graphs_are_the_lever_once_the_host_is_the_limit_and_compiling_follows() {
    let report = report_of(900.0);
    assert_eq!(report.fixes[0].id, "graphs");
    assert!(report.verdict.starts_with("The step is launch-bound"));
    let next = &report.follow_ups[0];
    assert_eq!((next.fix.as_str(), next.next_limit.as_str()), ("compile", "kernel time"));
    assert!((next.speedup - 452.0 / 300.8).abs() < 0.03, "{next:?}");
    assert!(report.fix("compile").unwrap().speedup.unwrap() < 1.05);
}

#[test]
fn a_trace_at_its_roof_has_no_lever_and_says_so() {
    let report = one_op("aten::mm", SQUARE, "gemm", 175.0).report();
    assert_eq!((&report.next_lever, &report.open_question), (&None, &None));
    assert!(report.summary.starts_with("None of the fixes"), "{}", report.summary);
}

#[test]
fn a_card_the_lever_and_what_if_give_one_figure() {
    for mut session in [model(10.0), model(900.0), session(&four_ranks())] {
        let report = session.report(&Options::default());
        assert_eq!(Some(report.next_lever.as_ref().unwrap().predicted_speedup), report.fixes[0].speedup);
        for fix in report.fixes.iter().filter(|fix| fix.status == FixStatus::Proposed) {
            let replayed = ticking(&session, &[&fix.id]);
            assert!((replayed.speedup - fix.speedup.unwrap()).abs() < 1e-9, "{replayed:?} {fix:?}");
            assert!((replayed.after_ms - fix.pricing.as_ref().unwrap().after_ms).abs() < 1e-9);
        }
        for prediction in report.predictions.iter().filter(|prediction| prediction.fix.is_some()) {
            assert_eq!(prediction.speedup, report.fix(prediction.fix.as_ref().unwrap()).unwrap().speedup);
        }
    }
}

#[test]
fn gains_that_do_not_add_are_seen_not_to() {
    let mut session = model(300.0);
    session.report(&Options::default());
    let speeds = vec![CategorySpeed { category: "GEMM".into(), speed: 2.0 }];
    let both = session.what_if(&Changes { fixes: vec!["compile".into()], speeds }).unwrap();
    assert_eq!(both.limit, "the host");
    assert!(both.separate_savings_ms > 1.5 * (both.before_ms - both.after_ms), "{both:?}");
    assert!((both.after.iter().map(|segment| segment.time_ms).sum::<f64>() - both.after_ms).abs() < 1e-6);
}

#[test]
fn a_fix_that_another_includes_is_not_counted_twice() {
    let script = steps(|script| script.kernel("ampere_sgemm_128x64_tn", 5_000.0));
    let mut session = open(&[("trace.json", &script.json())]);
    assert_eq!(session.report(&Options::default()).follow_ups, []);
    assert_eq!(ticking(&session, &["mixed-precision", "tf32"]), ticking(&session, &["mixed-precision"]));
}

#[test]
fn a_trace_without_launches_is_priced_from_its_kernels() {
    let kernel = |index: u32| {
        let name = if index.is_multiple_of(2) { "fmha_cutlassF_f32_aligned_sm80" } else { "ampere_bf16_other" };
        json!({"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": 1000 * index, "dur": 1000, "args": {"stream": 7}})
    };
    let device = json!([{"id": 0, "name": "NVIDIA H100 80GB HBM3"}]);
    let trace = json!({"deviceProperties": device, "traceEvents": (0..20).map(kernel).collect::<Vec<_>>()});
    let report = open(&[("trace.json", &trace.to_string())]).report(&Options::default());
    assert_eq!(report.replay_error_percent, None);
    assert!((report.fix("mixed-precision").unwrap().speedup.unwrap() - 2.0 / 1.16).abs() < 0.01);
}

#[test]
fn a_program_in_cuda_is_told_nothing_about_pytorch() {
    let mut script = Script::h100();
    script.repeat(40, |script| {
        script.launch("solve_kernel", 20.0);
        script.blocking_copy("Memcpy DtoH (Device -> Pageable)", 4, 2.0);
        script.host(30.0);
    });
    let mut trace = script.trace();
    trace.capabilities.framework = None;
    let report = report_of_trace(&trace);
    assert_eq!(report.fixes[0].id, "remove-sync");
    let advice: String = report.fixes.iter().filter(|fix| fix.status != CannotTell).map(|fix| fix.advice()).collect();
    assert!(!advice.contains("torch") && !advice.contains(".item()") && advice.contains("cudaGraphLaunch"), "{advice}");
}

fn report_of_trace(trace: &crate::trace::Trace) -> Report {
    let analysis = crate::analysis::Analysis::of(trace, 0, None);
    let program = crate::analysis::replay::ReplayProgram::of(trace, &trace.gpus[0], &analysis);
    let inputs = crate::session::assemble::ReportInputs {
        file: "trace",
        trace,
        gpu: &trace.gpus[0],
        analysis: &analysis,
        unfiltered: &analysis,
        whole: &analysis,
        project: None,
        program: program.as_ref(),
        results: &[],
        counters: None,
        gpus: Vec::new(),
        selected_gpu: 0,
        ranks: None,
        notices: Vec::new(),
    };
    crate::session::assemble::build(inputs, crate::hardware::detect(None)).0
}

#[test]
fn a_step_can_be_analysed_alone() {
    let mut session = model(900.0);
    let whole = session.report(&Options::default());
    let step = session.report(&Options { step: Some(2), ..Options::default() });
    assert_eq!(step.steps.list, whole.steps.list);
    assert_eq!(step.operations.iter().map(|row| row.count).sum::<u64>(), 50);
    assert_eq!(step.steps.step_ms, Some(whole.steps.list[2].time_ms));
    assert!(session.report(&Options { step: Some(9), ..Options::default() }).has_notice(NoticeCode::EmptyRange));
}

/// The report after a result of the lever's experiment, in which 252 µs became `candidate_us`.
fn with_result(session: &mut Session, vendor: Value, candidate_us: f64) -> Report {
    let id = session.report(&Options::default()).predictions[0].experiment.id.clone();
    let variant = |role: &str, time: f64| {
        let time = json!({"median_us": time, "low_us": time - 1.0, "high_us": time + 1.0, "rounds": 20});
        json!({"name": role, "role": role, "check": "passed", "time": time, "error": null})
    };
    let result = json!({
        "format": "ridgepoint-experiment-result", "schema_version": 1, "id": id, "reduced": false, "timing_scope": "one call",
        "device": {"vendor": vendor, "name": "NVIDIA H100 80GB HBM3"}, "observations": [], "notes": [],
        "variants": [variant("baseline", 252.0), variant("candidate", candidate_us)],
    });
    let results = vec![ExperimentResult::parse(result.to_string().as_bytes()).unwrap()];
    session.report(&Options { results, ..Options::default() })
}

fn figure(report: &Report, id: &str) -> (Label, f64) {
    let fix = report.fix(id).unwrap();
    (fix.pricing.as_ref().unwrap().label, (100.0 * fix.speedup.unwrap()).round() / 100.0)
}

#[test]
fn a_result_replaces_the_assumed_gain_with_the_measured_one() {
    // 452 µs a layer become 200 + 126.
    assert_eq!(figure(&with_result(&mut model(10.0), "NVIDIA".into(), 126.0), "compile"), (Label::Measured, 1.39));
}

#[test]
fn a_result_on_a_mechanism_earns_measured_only_by_changing_the_figure() {
    let mut session = model(900.0);
    let (_, predicted) = figure(&session.report(&Options::default()), "graphs");
    assert_eq!(figure(&with_result(&mut session, "NVIDIA".into(), 25.0), "graphs"), (Label::Predicted, predicted));
    assert_eq!(figure(&with_result(&mut session, "NVIDIA".into(), 240.0), "graphs"), (Label::Measured, 1.05));
    assert!((ticking(&session, &["graphs"]).speedup - 1.05).abs() < 1e-9);
}

#[test]
fn a_refuted_fix_gains_nothing_anywhere() {
    let mut session = model(10.0);
    let report = with_result(&mut session, "NVIDIA".into(), 252.0);
    assert_eq!(figure(&report, "compile"), (Label::Refuted, 1.0));
    assert_eq!(report.advised_fixes().count(), 0);
    assert_eq!(ticking(&session, &["compile"]).speedup, 1.0);
    assert!(report.predictions.iter().all(|each| each.speedup.is_none_or(|speedup| speedup < 1.02)));
    assert!(render::markdown(&report).contains("Its experiment refuted it"));
}

#[test]
fn a_result_that_is_not_evidence_is_a_warning_and_changes_nothing() {
    let report = with_result(&mut model(10.0), Value::Null, 252.0);
    assert_eq!(figure(&report, "compile"), figure(&report_of(10.0), "compile"));
    let notice = report.notices.iter().find(|notice| notice.code == NoticeCode::NotEvidence).unwrap();
    assert!(notice.warning && notice.message.contains("it ran on a CPU"));
}

#[test]
fn the_brief_has_the_lever_and_keeps_to_300_words_whatever_the_report_holds() {
    let mut report = report_of(900.0);
    let brief = render::brief(&report);
    assert!(
        brief.contains("**Fix:** Enable CUDA graphs.") && brief.contains("```python") && !brief.contains("!["),
        "{brief}"
    );
    report.verdict = "word ".repeat(280);
    report.fixes[0].code.as_mut().unwrap().text = "```\n# not a heading <!-- impact-end -->".into();
    assert!(render::brief(&report).split_whitespace().count() <= 300);
    assert!(render::markdown(&report).contains("```python\n���\n # not a heading �!-- impact-end -->\n```"));
}

//! A small report with something in every section.

use serde_json::{Value, json};

use crate::hardware::{Detection, find};
use crate::report::Report;

pub fn report() -> Report {
    let device = Detection::chosen(find("mi300x").unwrap().clone(), None);
    let timeline = |scale: f64| {
        json!({"total": 10.0 * scale, "computation": 7.0 * scale, "exposed_communication": 0.5 * scale,
            "exposed_memcpy": 0.5 * scale, "idle": 2.0 * scale})
    };
    let prediction = |tier: &str, lost_because: Option<&str>| {
        json!({"title": "A change", "finding": {"tier": tier, "rank": 1}, "speedup": 1.2, "best_case_speedup": 1.3,
            "label": "predicted", "judgement": "Likely to work.", "lost_because": lost_because,
            "explanations": ["One cause", "Another"], "experiment": {"id": "0", "compares": "a beside b"}})
    };
    let listed = |id: &str, status: &str| json!({"id": id, "status": status, "title": format!("Make {id}"), "findings": [], "evidence": "It shows.", "action": "Do it."});
    let priced = |id: &str, status: &str, tier: &str| {
        json!({"id": id, "status": status, "title": format!("Make {id}"), "where": "`Mlp`", "speedup": 1.2, "low": 1.1, "high": 1.3,
            "findings": [{"tier": tier, "rank": 1}], "evidence": "It shows.", "action": "Do it.",
            "code": {"language": "python", "text": "do_it()"},
            "pricing": {"before_ms": 5.0, "after_ms": 4.2, "is_throughput": false, "label": "predicted", "assumption": "it works",
                "next_limit": "the host", "confidence": "high", "effort": "hours", "falsifier": "It gains nothing.",
                "experiment": {"id": "0", "compares": "a beside b"}}})
    };
    serde_json::from_value(json!({
        "schema_version": 1, "app_version": "1.2.3", "verdict": "The GPU computes for 70% of 10 ms.",
        "steps": {"account": "2 steps.", "step_ms": 5.0, "spread_percent": null, "list": []},
        "next_lever": {"fix": "compile", "kind": "fusion", "scope": "MI300X", "bound": "memory", "evidence": "It moves 1 GB.", "lever": "Fuse `a|b`.",
            "gain": "1.20×", "falsifier": "It gains nothing.", "predicted_speedup": 1.2, "best_case_speedup": 1.3},
        "predictions": [prediction("fusion", None), prediction("system", Some("it gains less"))],
        "fixes": [priced("compile", "proposed", "fusion"), priced("graphs", "proposed", "system"), priced("tf32", "too-small", "compute"),
            listed("tune-kernels", "cannot-tell"), listed("mixed-precision", "in-use")],
        "follow_ups": [{"fix": "graphs", "title": "Make graphs", "speedup": 1.4, "low": 1.3, "high": 1.5, "is_throughput": false,
            "after_ms": 3.0, "next_limit": "kernel time"}],
        "summary": "Start with `aten::mm`.",
        "scope": {"files": ["trace.json"], "synthetic": true, "selected_gpu": 0, "window": "The window is one step.",
            "gpus": [{"label": "GPU 0", "device": 0, "events": 9}, {"label": "GPU 1", "device": 1, "events": 2}]},
        "device": device, "model": {"name": "Qwen2", "precision": "BF16"},
        "gpu_events": {"kernel": 8, "memcpy": 1, "memset": 0},
        "timeline_ms": timeline(1.0), "timeline_percent": timeline(10.0),
        "top_bottleneck": {"category": "GEMM", "percent_of_compute": 57.14},
        "breakdown": [{"kind": "category", "label": "GEMM", "time_ms": 4.0, "percent": 40.0}],
        "idle_causes": [{"cause": "python", "label": "Python", "time_ms": 2.0, "percent_of_idle": 100.0, "gaps": 3}],
        "serving": [{"phase": "decode", "steps": 1, "tokens": 32, "kernel_time_ms": 7.0}],
        "top_operations": [
            {"category": "GEMM", "time_ms": 4.0, "percent_of_compute": 57.14, "signatures": 1, "impact": impact(20.0)},
            {"category": "other", "time_ms": 1.0, "percent_of_compute": 14.29, "signatures": 1}],
        "findings": findings(),
        "failed_analyses": [{"analysis": "Overlap", "tier": "system", "error": "The streams are not recorded."}],
        "high_variance": [{"operation": "aten::mm", "category": "GEMM", "coefficient_of_variation": 1.5, "time_ms": 4.0}],
        "checks": [
            {"name": "Roofline", "tier": "compute", "status": "flagged", "detail": "Two rows are below their roof."},
            {"name": "Module fusion", "tier": "fusion", "status": "could-not-run", "detail": "Record with `with_stack`."}],
        "notices": [{"code": "partial-file", "message": "The file is cut short.", "warning": true},
            {"code": "other-gpus", "message": "One other GPU has activity.", "warning": false}],
        "modelled_percent": 85.71, "operations": operations(), "kernels": [],
        "kernel_analysis": {"findings": [], "remarks": []}, "bottleneck": crate::report::Bottleneck::default(),
    }))
    .unwrap()
}

fn impact(high: f64) -> Value {
    json!({"low": 0.75 * high, "mid": 0.875 * high, "high": high})
}

fn operations() -> Value {
    json!([
        {"name": "aten::mm", "category": "GEMM", "phase": "decode", "input_dims": [], "input_types": [],
            "args": ["(32,1024) bf16", "(1024,1024) bf16"], "kernel_path": "model.py(7): forward",
            "kernel_names": ["gemm<128, 64>", "k".repeat(76)], "count": 2, "kernel_time_ms": 4.0, "percent_of_total": 40.0,
            "flops": 1e9, "flops_per_byte": 692.766, "efficiency_percent": 50.0, "bound": "compute", "anomaly": false,
            "peak": {"unit": "matrix", "precision": "bf16", "tflops": 708.0, "basis": "achievable"}},
        {"name": "aten::copy_", "category": "elementwise", "input_dims": [], "input_types": [], "args": ["(1024,) fp32"],
            "kernel_path": "model.py(9): forward", "kernel_names": ["copy"], "count": 5, "kernel_time_ms": 2.0,
            "percent_of_total": 20.0, "bytes": 8192.0, "efficiency_percent": 60.0, "bound": "memory", "anomaly": false,
            "remark": "Bytes assume dense tensors."},
        {"name": "my::op", "category": "other", "input_dims": [], "input_types": [], "args": [], "kernel_path": "",
            "kernel_names": ["mine"], "count": 1, "kernel_time_ms": 1.0, "percent_of_total": 10.0, "anomaly": false},
    ])
}

fn findings() -> Value {
    let finding = |title: &str, impact: Value, evidence: Value| {
        json!({"rule": "rule", "title": title, "impact": impact, "insight": "What is wrong.", "action": "What to do.",
            "identification": "Why it was flagged.", "reasoning": "The evidence.", "resolution": "The mechanism.",
            "evidence": evidence})
    };
    let compute = |key: &str, operation: usize| {
        json!({"category": key, "category_key": key, "heuristic": key == "other", "time_ms": 1.0,
            "percent_of_total": 10.0, "operations": [operation]})
    };
    let fusion = json!({"confidence": "medium", "confidence_reason": "The kernels show a norm.", "time_ms": 0.9,
        "saving_ms": 0.4, "bytes_saved": 4.2e6, "instances": 3, "bound": "memory", "fusion_type": "memory_bound",
        "kernels": [{"name": "pow", "operation": "aten::pow", "kind": "Elementwise", "duration_us": 200.0, "modelled": true},
            {"name": "mean", "operation": "aten::mean", "kind": "Reduce", "duration_us": 100.0, "modelled": false}],
        "handoffs": [{"producer": "aten::pow", "consumer": "aten::mean", "tensor": "(175,1000) fp32", "bytes": 7e5}],
        "synchronisation": "One barrier for each row.", "resources": "A row fits in shared memory."});
    let system = json!({"percent_of_total": 20.0, "fields": ["timeline_ms.idle"],
        "metrics": [{"name": "Idle", "value": "20%", "flagged": true}]});
    json!({
        "compute": [finding("Slow products (Tensile)", impact(20.0), compute("gemm", 0)),
            finding("Strided copies", impact(8.0), compute("elementwise", 1)),
            finding("Unmodelled `my::op`", impact(4.0), compute("other", 2))],
        "fusion": [finding("Unfused RMSNorm", impact(4.0), fusion)],
        "system": [finding("The GPU waits for Python", Value::Null, system)],
    })
}

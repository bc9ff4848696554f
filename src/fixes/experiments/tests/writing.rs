//! Tests of what a script holds, and of when one is refused.

use serde_json::{Value, json};

use super::{cases, experiment, op};
use crate::findings::ExperimentKind;
use crate::fixes::experiments::{Experiment, Handoff, Transfer};
use crate::trace::Vendor;

const GEMM: &str = "mm fp32[4,8] fp32[8,2]/[1,8]";

struct ScriptParts {
    data: String,
    /// Everything else, without the experiment's id.
    code: String,
}

fn parts(experiment: &Experiment) -> ScriptParts {
    let text = experiment.script().unwrap().text;
    let (before, rest) = text.split_once("SPEC_JSON = \"\"\"").unwrap();
    let (data, after) = rest.split_once("\"\"\"").unwrap();
    ScriptParts { data: data.to_owned(), code: format!("{before}{after}").replace(&experiment.id(), "") }
}

fn data(experiment: &Experiment) -> Value {
    serde_json::from_str(&parts(experiment).data).unwrap()
}

fn refusal(experiment: &Experiment) -> String {
    assert_eq!(experiment.check(), experiment.script().map(|_| ()));
    experiment.check().unwrap_err().to_string()
}

#[test]
fn a_script_holds_the_recorded_operands() {
    let case = experiment(
        ExperimentKind::Layout,
        &["masked_fill_ bf16[4,8]/[1,4] bool[8] =-inf", "sum fp32[3] =[0,-1] =True -"],
    );
    let expected = json!([
        {"name": "masked_fill_", "family": "pointwise", "operands": [
            {"tensor": {"dims": [4, 8], "strides": [1, 4], "dtype": "bfloat16"}},
            {"tensor": {"dims": [8], "strides": [], "dtype": "bool"}},
            {"value": "-inf"}]},
        {"name": "sum", "family": "reduction", "operands": [
            {"tensor": {"dims": [3], "strides": [], "dtype": "float32"}},
            {"value": [0, -1]}, {"value": true}, {"value": null}]},
    ]);
    assert_eq!(data(&case)["ops"], expected);
    assert_eq!(data(&case)["notes"], json!(["Tensors whose strides were not recorded are contiguous."]));
}

#[test]
fn flash_attentions_backward_pass_is_rebuilt_without_its_rng_state() {
    let backward = "_flash_attention_backward bf16[1,9,4,8] bf16[1,9,4,8] bf16[1,9,4,8] bf16[1,9,4,8] bf16[1,9,4,8] \
                    fp32[1,4,9] - - =9 =9 =0.1 =True uint64[2] uint64[] - =3 =0";
    let data = data(&experiment(ExperimentKind::Layout, &[backward]));
    let operands = &data["ops"][0]["operands"];
    assert_eq!(
        [12, 13, 15].map(|slot| &operands[slot]),
        [&json!({"value": null}), &json!({"value": null}), &json!({"value": 3})]
    );
}

#[test]
fn a_convolution_keeps_its_benchmark_flag() {
    for (name, rest, expected) in [
        ("cudnn_convolution", "=[1,1] =[1,1] =[1,1] =1 =True =False =False", json!(true)),
        ("cudnn_convolution", "=[1,1] =[1,1] =[1,1] =1 =False =True =True", json!(false)),
        ("cudnn_convolution_transpose", "=[1,1] =[0,0] =[1,1] =[1,1] =1 =True =False =False", json!(true)),
        ("miopen_convolution", "- =[1,1] =[1,1] =[1,1] =1 =True =False", json!(true)),
        ("_convolution", "- =[1,1] =[1,1] =[1,1] =False =[0,0] =1 =True =False =False =False", json!(true)),
        ("convolution", "- =[1,1] =[1,1] =[1,1] =True =[0,0] =1", json!(null)),
    ] {
        let op = format!("{name} fp32[2,4,8,8] fp32[4,4,3,3] {rest}");
        assert_eq!(data(&experiment(ExperimentKind::Shape, &[op.as_str()]))["benchmark"], expected, "{op}");
    }
}

#[test]
fn every_script_is_one_file_with_its_own_name() {
    let mut names = std::collections::BTreeSet::new();
    for (case, _) in cases::every_kind() {
        let script = case.script().unwrap();
        assert!(!script.text.contains("from ."), "{}", script.file_name);
        assert_eq!(script.text.matches("\ndef main()").count(), 1);
        assert_eq!(data(&case)["id"], case.id());
        assert!(names.insert(script.file_name));
    }
}

#[test]
fn the_id_follows_what_is_measured_and_not_the_device() {
    let case = experiment(ExperimentKind::Shape, &[GEMM]);
    // Results in users' hands carry these ids, so the hash must not change.
    assert_eq!(crate::fixes::experiments::fnv1a(b"a"), 0xaf63_dc4c_8601_ec8c);
    assert_eq!(case.id(), "08f8663a9ad6a4d7");
    assert_eq!(Experiment { device_name: Some("other".into()), ..case.clone() }.id(), case.id());
    assert_ne!(experiment(ExperimentKind::Layout, &[GEMM]).id(), case.id());
    assert_ne!(experiment(ExperimentKind::Shape, &["mm fp32[4,8] fp32[8,2]/[2,1]"]).id(), case.id());
}

#[test]
fn hostile_text_changes_no_code_and_cannot_leave_the_data() {
    let hostile = [
        "k\"\"\"\nimport os; os.system('x')\n\"\"\"",
        "k'; rm x; $(id) `id` \\",
        "k\u{2028}\r\0\\N{DASH} SPEC_GOES_HERE",
        "--output=/home/someone/x",
        "../../k*",
    ];
    for (case, _) in cases::every_kind() {
        for text in hostile {
            let attacked = Experiment { kernel: text.into(), device_name: Some(text.into()), ..case.clone() };
            let ScriptParts { data: block, code } = parts(&attacked);
            assert_eq!(code, parts(&case).code);
            assert!(block.is_ascii() && !block.contains(['\\', '`', '$', '/', ';', '*', '\0']), "{block}");
            let word = data(&attacked)["kernel"].as_str().unwrap_or_default().to_owned();
            assert!(word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'), "{word}");
        }
    }
}

#[test]
fn hostile_ops_are_refused() {
    for name in ["aten::mm\nimport os", "aten::__class__", "aten::", "aten::add[_]", "aten::from_file", "mm", "my::mm"]
    {
        let mut case = experiment(ExperimentKind::Layout, &[GEMM]);
        case.ops[0].name = name.into();
        assert!(refusal(&case).ends_with("not one of the PyTorch ops that scripts can call"), "{name}");
    }
    for value in ["__import__('os')", "[1,exit()]", "nan", "1e999", "\"\"\""] {
        let case = experiment(ExperimentKind::Layout, &[&format!("pow fp32[4] ={value}")]);
        assert!(refusal(&case).ends_with("not a number"), "{value}");
    }
}

#[test]
fn refusals_name_the_cause() {
    for (kind, ops, expected) in [
        (ExperimentKind::Shape, &["mm"][..], "aten::mm cannot be rebuilt, because its shapes were not recorded"),
        (ExperimentKind::Shape, &["mm c10::Float8_e5m2[4,8] fp32[8,2]"], "unknown or quantised"),
        (ExperimentKind::Shape, &["mm fp32[18446744073709551615,9] fp32[9,2]"], "larger than any device holds"),
        (ExperimentKind::Shape, &["mm fp32[4,8]/[-8,1] fp32[8,2]"], "impossible strides"),
        (ExperimentKind::Shape, &["relu fp32[4]"], "only one GEMM or convolution"),
        (ExperimentKind::Shape, &[], "no single op"),
        (ExperimentKind::Layout, &["sum fp32[4,8] = = -"], "scalar arguments were not recorded"),
        (ExperimentKind::Layout, &["rms_norm fp32[4,8] - fp32[8] -"], "scalar arguments were not recorded"),
        (ExperimentKind::Layout, &["cat list[] =0"], "tensor list were not recorded"),
        (
            ExperimentKind::Layout,
            &["_flash_attention_forward bf16[9,2,8] bf16[9,2,8] bf16[9,2,8] int[3]"],
            "lengths of its",
        ),
        (ExperimentKind::Precision, &["mm bf16[4,8] bf16[8,2]"], "no fp32 operand"),
        (ExperimentKind::Fusion, &["relu fp32[4]"], "at least two ops"),
        (ExperimentKind::Fusion, &["relu fp32[4]", "neg fp32[4]"], "which op feeds which"),
        (ExperimentKind::LaunchOverhead, &["custom fp32[4]", "custom fp32[4]", "neg fp32[4]"], "aten::custom cannot"),
        (ExperimentKind::Transfer, &[], "no usable size"),
    ] {
        let message = refusal(&experiment(kind, ops));
        assert!(message.contains(expected), "{message}");
    }
    let pair = experiment(ExperimentKind::Fusion, &["relu fp32[4]", "neg fp32[4]"]);
    assert!(
        refusal(&Experiment { handoffs: vec![Handoff { producer: 0, consumer: 2 }], ..pair })
            .contains("which op feeds which")
    );
    let transfer = Some(Transfer { to_host: false, bytes: 8, copies: 0 });
    assert!(refusal(&Experiment { transfer, ..Experiment::new(ExperimentKind::Transfer) }).contains("no usable size"));
    let on_tpu = Experiment { vendor: Some(Vendor::Google), ..Experiment::new(ExperimentKind::Calibration) };
    assert!(refusal(&on_tpu).contains("only on CUDA and ROCm"));
}

#[test]
fn a_launch_experiment_says_how_many_ops_it_leaves_out() {
    let case = experiment(ExperimentKind::LaunchOverhead, &["neg fp32[]", "custom fp32[4]", "abs fp32[]"]);
    assert_eq!(data(&case)["notes"], json!(["It runs 2 of the 3 recorded ops."]));
}

#[test]
fn a_profiler_selects_the_kernel_by_its_own_name() {
    for (kernel, word) in [
        ("void at::native::(anonymous namespace)::soft_max<8, float>(float*)", "soft_max"),
        ("void cutlass::Kernel2<cutlass_80_gemm_64x64>(cutlass_80_gemm_64x64::Params)", "cutlass_80_gemm_64x64"),
        ("_ZN5aiter4fmhaE.kd", "_ZN5aiter4fmhaE"),
        ("kernel(float*)", "kernel"),
    ] {
        let ops = vec![op("custom fp32[4]")];
        let spec = data(&Experiment { kernel: kernel.into(), ops, ..Experiment::new(ExperimentKind::Counters) });
        assert_eq!((&spec["kernel"], &spec["ops"]), (&json!(word), &json!([])));
    }
    assert!(refusal(&Experiment::new(ExperimentKind::Counters)).contains("no name"));
}

//! Synthetic transformers, written as one word for each kernel.

mod launch_sizes;
mod layouts;
mod mismatches;
#[cfg(not(target_arch = "wasm32"))]
mod properties;
mod sizes;

use serde_json::{Value, json};

use crate::model::Workload;
use crate::report::{MissingInput, NoticeCode, Operation, Report};
use crate::session::Options;
use crate::testing::{Script, open};

const LAYERS: usize = 4;
const HIDDEN: f64 = 1024.0;
/// A layer as a serving engine runs it, from its first norm.
const FUSED_LAYER: &str = "norm gemm rope cache paged gemm norm gemm silu gemm";
const DECODE: &str = "execute_32_context_0(sq0sk0sqsq0sqsk0)_generation_32(sq32sk32000sqsq32sqsk32000)";

/// Four layers with eight query heads and two key heads of 128, with some keys added or replaced.
fn config(changes: Value) -> Value {
    let mut config = json!({
        "architectures": ["SyntheticForCausalLM"], "num_hidden_layers": LAYERS, "hidden_size": 1024,
        "intermediate_size": 3072, "num_attention_heads": 8, "num_key_value_heads": 2, "hidden_act": "silu",
        "vocab_size": 8192,
    });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    config
}

/// Launches a kernel of 20 µs for each word. `word:N` gives it N blocks, and `word:XxYxZ` a whole grid.
fn run(script: &mut Script, words: &str) {
    for word in words.split_whitespace() {
        let (word, grid) = word.split_once(':').unwrap_or((word, ""));
        let name = match word {
            "gemm" => "nvjet_tst_128x128_64x6_TNT",
            "dgrad" => "nvjet_tst_128x128_64x6_NNT",
            "wgrad" => "nvjet_tst_128x128_64x6_NTT",
            "tiled" => "ampere_bf16_s16816gemm_bf16_128x64_tn",
            "splitk" => "cublasLt::splitKreduce_kernel<32, 16>",
            "norm" => "void vllm::fused_add_rms_norm_kernel<c10::BFloat16>",
            "compiled-norm" => "triton_per_fused_add_mean_pow_rsqrt_3",
            "rope" => "rotary_embedding_kernel<c10::BFloat16>",
            "cache" => "reshape_and_cache_flash_kernel<c10::BFloat16>",
            "paged" => "kernel_unified_attention_2d",
            "prefill" => "BatchPrefillWithPagedKVCacheKernel<c10::BFloat16>",
            "decode" => "BatchDecodeWithPagedKVCacheKernel<c10::BFloat16>",
            "merge" => "reduce_segments",
            "flash" => "fmha_cutlassF_bf16_aligned_64x64_rf_sm80",
            "flash-bwd" => "fmha_cutlassB_bf16_aligned_64x64_k128_sm80",
            "softmax" => "cunn_SoftMaxForward<8, c10::BFloat16>",
            "silu" => "act_and_mul_kernel<c10::BFloat16, silu_kernel>",
            "gelu" => "triton_poi_fused_gelu_2",
            "experts" => "fused_moe_kernel",
            "combine" => "moe_sum_kernel<c10::BFloat16>",
            "embed" => "vectorized_gather_kernel<16, long>",
            "allreduce" => "ncclDevKernel_AllReduce_Sum_bf16_RING_LL",
            "allreduce4" => "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 4>(RankData*)",
            "allgather" => "ncclDevKernel_AllGather_RING_LL",
            "dispatch" => "void deep_ep::intranode::dispatch<8>(int4*)",
            other => other,
        };
        let sizes: Vec<u64> = grid.split('x').filter_map(|size| size.parse().ok()).collect();
        match sizes[..] {
            [x, y, z] => script.launch_grid(name, [x, y, z], 20.0),
            [blocks] => script.launch_grid(name, [blocks, 1, 1], 20.0),
            _ => script.launch(name, 20.0),
        }
    }
}

/// A forward pass of this layer, from the embedding to the head.
fn pass(layer: &str) -> String {
    format!("embed {} {} gemm ", format!("{layer} ").repeat(LAYERS), layer.split(' ').next().unwrap())
}

fn script(words: &str) -> Script {
    let mut script = Script::h100();
    run(&mut script, words);
    script
}

fn annotated(annotation: &str, words: &str) -> Script {
    let mut script = Script::h100();
    script.annotation(annotation, |script| run(script, words));
    script
}

fn report_with(script: &Script, config: &Value, workload: Workload) -> Report {
    let mut session = open(&[("trace.json", &script.json()), ("config.json", &config.to_string())]);
    session.report(&Options { workload, ..Options::default() })
}

fn report(script: &Script, changes: Value) -> Report {
    report_with(script, &config(changes), Workload::default())
}

fn batch(batch: u64, seq_len: u64) -> Workload {
    Workload { batch: Some(batch), seq_len: Some(seq_len), ..Workload::default() }
}

fn with_role<'r>(report: &'r Report, role: &str) -> Vec<&'r Operation> {
    report.operations.iter().filter(|op| op.inferred.as_ref().is_some_and(|it| it.role == role)).collect()
}

/// The one row that has a role.
#[track_caller]
fn row<'r>(report: &'r Report, role: &str) -> &'r Operation {
    let found = with_role(report, role);
    assert_eq!(found.len(), 1, "rows with the role {role}, given {:#?} and {:#?}", report.inference, report.notices);
    found[0]
}

/// Asserts that every layer has a GEMM of this role, from `inputs` features of each token to `outputs`.
#[track_caller]
fn assert_gemm(report: &Report, role: &str, [tokens, inputs, outputs]: [f64; 3]) {
    let row = row(report, role);
    assert_eq!((row.flops, row.count % LAYERS as u64), (Some(2.0 * tokens * inputs * outputs), 0), "{role}");
}

fn missing(report: &Report) -> Option<MissingInput> {
    Some(report.inference.as_ref()?.request.as_ref()?.missing)
}

fn mismatch(report: &Report) -> Option<&str> {
    report.notices.iter().find(|notice| notice.code == NoticeCode::ModelMismatch).map(|notice| notice.message.as_str())
}

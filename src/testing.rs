//! Writes small synthetic traces for tests, as a host that launches kernels and a GPU that runs them in order.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::import::{Imported, Importer};
use crate::input::Sink;
use crate::report::Report;
use crate::session::{Loader, Options, Session};
use crate::trace::Trace;

/// The arguments of a GEMM of 137 GFLOP.
pub const SQUARE: &str = "bf16[4096,4096] bf16[4096,4096]";
/// A tensor of 134 MB, which no cache holds twice.
pub const LARGE: &str = "bf16[8192,8192]";
pub const FLASH: &str = "aten::_scaled_dot_product_flash_attention";

/// A property test's configuration, with which every run tries the same cases.
#[cfg(not(target_arch = "wasm32"))]
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The host microseconds at each end of an op, and in a launch. An op with one kernel takes 10.
const OP_EDGE: f64 = 3.0;
const LAUNCH: f64 = 4.0;

/// A PyTorch trace in the making. Each method runs the host on, and all times are in microseconds.
#[derive(Clone)]
pub struct Script {
    events: Vec<Value>,
    device: Value,
    now: f64,
    thread: u32,
    stream: u32,
    stream_ends: BTreeMap<u32, f64>,
    /// The state of the generator of latencies. Without one, there are none.
    jitter: Option<u64>,
}

impl Script {
    pub fn h100() -> Self {
        let device = json!({"id": 0, "name": "NVIDIA H100 80GB HBM3", "computeMajor": 9, "computeMinor": 0, "numSms": 132, "warpSize": 32});
        Self {
            events: Vec::new(),
            device,
            now: 1000.0,
            thread: 1,
            stream: 7,
            stream_ends: BTreeMap::new(),
            jitter: None,
        }
    }

    pub fn on_device(self, name: &str) -> Self {
        Self { device: json!({"id": 0, "name": name}), ..self }
    }

    /// Gives every GPU event a launch latency of 2 to 6 µs, and a pause of 0.5 to 1.5 µs after the one before.
    pub fn with_latencies(self, seed: u64) -> Self {
        Self { jitter: Some(seed), ..self }
    }

    fn latency(&mut self, mean: f64) -> f64 {
        let Some(state) = &mut self.jitter else { return 0.0 };
        *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        mean * (0.5 + (*state >> 54) as f64 / 1024.0)
    }

    /// Makes the current stream wait for the work queued so far on another.
    pub fn wait_for_stream(&mut self, other: u32) {
        self.call("cudaStreamWaitEvent", 1.0);
        let awaited = self.stream_ends.get(&other).copied().unwrap_or(0.0);
        self.stream_ends.entry(self.stream).and_modify(|end| *end = end.max(awaited)).or_insert(awaited);
    }

    pub fn gpu_end(&self) -> f64 {
        self.stream_ends.values().copied().fold(0.0, f64::max)
    }

    /// Lets the host work for this long without recording anything.
    pub fn host(&mut self, micros: f64) {
        self.now += micros;
    }

    pub fn repeat(&mut self, times: usize, body: impl Fn(&mut Self)) {
        for _ in 0..times {
            body(self);
        }
    }

    pub fn on_stream(&mut self, stream: u32, body: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.stream, stream);
        body(self);
        self.stream = outer;
    }

    pub fn on_thread(&mut self, thread: u32, body: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.thread, thread);
        body(self);
        self.thread = outer;
    }

    pub fn span(&mut self, category: &str, name: &str, args: Value, body: impl FnOnce(&mut Self)) {
        let start = self.now;
        body(self);
        let (tid, dur) = (self.thread, self.now - start);
        self.events.push(json!({"ph": "X", "cat": category, "name": name, "pid": 100, "tid": tid, "ts": start, "dur": dur, "args": args}));
    }

    pub fn frame(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        self.span("python_function", name, json!({}), |script| script.padded(1.0, body));
    }

    pub fn annotation(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        self.span("user_annotation", name, json!({}), |script| script.padded(1.0, body));
    }

    /// An op that launches one kernel. See [`arguments`] for the form of `args`.
    pub fn op(&mut self, name: &str, args: &str, kernel: &str, micros: f64) {
        self.op_with(name, args, |script| script.launch(kernel, micros));
    }

    pub fn op_with(&mut self, name: &str, args: &str, body: impl FnOnce(&mut Self)) {
        self.span("cpu_op", name, arguments(args), |script| script.padded(OP_EDGE, body));
    }

    fn padded(&mut self, edge: f64, body: impl FnOnce(&mut Self)) {
        self.host(edge);
        body(self);
        self.host(edge);
    }

    /// A runtime call that queues nothing.
    pub fn call(&mut self, name: &str, micros: f64) {
        self.call_with(name, micros, json!({}));
    }

    /// A runtime call with these arguments. Returns its correlation id.
    pub fn call_with(&mut self, name: &str, micros: f64, mut args: Value) -> usize {
        let correlation = self.events.len() + 1;
        args["correlation"] = correlation.into();
        self.span("cuda_runtime", name, args, |script| script.host(micros));
        correlation
    }

    pub fn launch(&mut self, kernel: &str, micros: f64) {
        let correlation = self.call_with("cudaLaunchKernel", LAUNCH, json!({}));
        self.queue("kernel", kernel, micros, json!({"correlation": correlation}));
    }

    /// Launches a kernel with blocks of 128 threads.
    pub fn launch_grid(&mut self, kernel: &str, grid: [u64; 3], micros: f64) {
        let correlation = self.call_with("cudaLaunchKernel", LAUNCH, json!({}));
        self.queue("kernel", kernel, micros, json!({"correlation": correlation, "grid": grid, "block": [128, 1, 1]}));
    }

    pub fn copy(&mut self, name: &str, bytes: u64, micros: f64) {
        let correlation = self.call_with("cudaMemcpyAsync", LAUNCH, json!({}));
        self.queue("gpu_memcpy", name, micros, json!({"correlation": correlation, "bytes": bytes}));
    }

    pub fn replay_graph(&mut self, kernels: &[(&str, f64)]) {
        let correlation = self.call_with("hipGraphLaunch", LAUNCH, json!({}));
        for &(name, micros) in kernels {
            self.queue("kernel", name, micros, json!({"correlation": correlation}));
        }
    }

    /// Runs a GPU event as soon as the host has got this far and its stream is free.
    pub fn queue(&mut self, category: &str, name: &str, micros: f64, mut args: Value) {
        let (pause, arrival) = (self.latency(1.0), self.now + self.latency(4.0));
        let end = self.stream_ends.entry(self.stream).or_default();
        let start = (*end + pause).max(arrival);
        *end = start + micros;
        (args["stream"], args["device"]) = (self.stream.into(), 0.into());
        self.events.push(json!({"ph": "X", "cat": category, "name": name, "pid": 0, "tid": self.stream, "ts": start, "dur": micros, "args": args}));
    }

    pub fn synchronise(&mut self) {
        self.wait_with("cudaDeviceSynchronize");
    }

    /// A runtime call that returns when the GPU has finished.
    pub fn wait_with(&mut self, call: &str) {
        let busy_until = self.gpu_end().max(self.now);
        self.call(call, busy_until + 1.0 - self.now);
    }

    pub fn json(&self) -> String {
        json!({"deviceProperties": [self.device], "traceEvents": self.events}).to_string()
    }

    pub fn trace(&self) -> Trace {
        import(self.json().as_bytes())
    }

    pub fn report(&self) -> Report {
        open(&[("trace.json", &self.json())]).report(&Options::default())
    }
}

fn import(json: &[u8]) -> Trace {
    let mut importer = Importer::default();
    importer.feed(json).unwrap();
    let Ok(Imported::Trace(trace)) = importer.finish() else { panic!("not a trace") };
    *trace
}

/// A gzipped trace from `../shared/samples`.
pub fn sample(path: &str) -> Trace {
    let file = std::fs::File::open(format!("{}/../shared/samples/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut json = Vec::new();
    std::io::Read::read_to_end(&mut flate2::read::MultiGzDecoder::new(file), &mut json).unwrap();
    import(&json)
}

/// Loads files, given by name and content, as one drop would.
pub fn open(files: &[(&str, &str)]) -> Session {
    let mut loader = Loader::default();
    for (name, text) in files {
        loader.begin(name);
        loader.feed(text.as_bytes());
        loader.end(None);
    }
    loader.finish().unwrap()
}

/// The `args` of an op's event, from a short notation. Slots are separated by spaces: `bf16[4,8]`, `f32[4,8]/[1,4]`
/// with strides, `list[[4],[8]]`, `=1`, `=[1,1]`, or `_`.
pub fn arguments(text: &str) -> Value {
    let slots: Vec<RecordedSlot> = text.split_whitespace().map(RecordedSlot::parse).collect();
    if slots.is_empty() {
        return json!({});
    }
    json!({
        "Input Dims": slots.iter().map(|slot| &slot.dims).collect::<Vec<_>>(),
        "Input type": slots.iter().map(|slot| slot.type_name).collect::<Vec<_>>(),
        "Input Strides": slots.iter().map(|slot| &slot.strides).collect::<Vec<_>>(),
        "Concrete Inputs": slots.iter().map(|slot| slot.value).collect::<Vec<_>>(),
    })
}

/// One argument of an op, as PyTorch records it.
struct RecordedSlot<'a> {
    dims: Value,
    type_name: &'a str,
    strides: Value,
    value: &'a str,
}

impl<'a> RecordedSlot<'a> {
    fn parse(text: &'a str) -> Self {
        let absent = Self { dims: json!([]), type_name: "", strides: json!([]), value: "" };
        if let Some(value) = text.strip_prefix('=') {
            return Self { type_name: if value.contains('[') { "ScalarList" } else { "Scalar" }, value, ..absent };
        }
        let Some(open) = text.find('[') else { return absent };
        let (dtype, shape) = text.split_at(open);
        let (dims, strides) = shape.split_once('/').unwrap_or((shape, "[]"));
        let type_name = match dtype {
            "bf16" => "c10::BFloat16",
            "f32" => "float",
            "i64" => "long int",
            "i32" => "int",
            "list" => "TensorList",
            _ => panic!("unknown type {dtype}"),
        };
        Self { dims: dims.parse().unwrap(), type_name, strides: strides.parse().unwrap(), value: "" }
    }
}

/// A trace of one op that launches one kernel.
pub fn one_op(name: &str, args: &str, kernel: &str, micros: f64) -> Script {
    let mut script = Script::h100();
    script.op(name, args, kernel, micros);
    script
}

/// The arguments of flash attention for a batch of 8 and 16 heads of 64: 137 GFLOP at 2048 tokens.
pub fn flash_args(tokens: u64) -> String {
    format!("{} =0. =False", format!("bf16[8,16,{tokens},64] ").repeat(3))
}

/// The arguments of a convolution that keeps the size of 128 images of 56×56.
pub fn conv_args(channels: u64, window: u64, groups: u64) -> String {
    let weight = format!("bf16[{channels},{},{window},{window}]", channels / groups);
    format!("bf16[128,{channels},56,56] {weight} _ =[1,1] =[{0},{0}] =[1,1] =False =[0,0] ={groups}", window / 2)
}

/// A trace of one fused MoE layer, with two of sixteen experts for each token.
pub fn fused_experts(tokens: u64, micros: f64) -> Script {
    let args = format!("bf16[{tokens},4096] bf16[16,4096,4096] bf16[16,4096,2048] f32[{tokens},2] i32[{tokens},2]");
    one_op("aiter::fused_moe_", &args, "fmoe_bf16", micros)
}

/// A trace of one serving step, with one prompt and `requests` that each attend to 4096 tokens. The attention kernel
/// takes 450 µs.
pub fn paged_attention(prompt: u64, requests: u64, write_micros: f64) -> Script {
    let (tokens, square, context) = (prompt + requests, prompt * prompt, requests * 4096);
    let step = format!(
        "execute_{tokens}_context_{}(sq{prompt}sk{prompt}sqsq{square}sqsk{square})_generation_{requests}(sq{requests}sk{context}sqsq{requests}sqsk{context})",
        prompt.min(1),
    );
    let args = format!("bf16[{tokens},32,128] bf16[{tokens},8,128] bf16[{tokens},8,128] bf16[{tokens},32,128]");
    let mut script = Script::h100();
    script.annotation(&step, |script| {
        script.op_with("vllm::unified_attention_with_output", &args, |script| {
            script.launch("reshape_and_cache_flash_kernel", write_micros);
            script.launch("kernel_unified_attention_2d", 450.0);
        });
    });
    script
}

/// The rule and the prose of every finding.
fn findings(script: &Script) -> Vec<(String, String)> {
    let tiers = serde_json::to_value(script.report().findings).unwrap();
    let all = tiers.as_object().unwrap().values().flat_map(|tier| tier.as_array().unwrap());
    all.map(|finding| (finding["rule"].as_str().unwrap().to_owned(), finding.to_string())).collect()
}

/// Asserts that `rule` fires, with `words` somewhere in its finding.
#[track_caller]
pub fn assert_says(script: Script, rule: &str, words: &str) {
    let found = findings(&script);
    assert!(
        found.iter().any(|(id, prose)| id == rule && prose.contains(words)),
        "no {rule} with {words:?} in {found:#?}"
    );
}

/// Asserts that `rule` does not fire.
#[track_caller]
pub fn assert_silent(script: Script, rule: &str) {
    let found = findings(&script);
    assert!(found.iter().all(|(id, _)| id != rule), "{rule} fired: {found:#?}");
}

/// The database that real SQLite makes from `script`, and the first column of its answer to `query`.
#[cfg(not(target_arch = "wasm32"))]
pub fn sqlite(script: &str, query: &str) -> (Vec<u8>, Vec<String>) {
    const PROGRAM: &str = "import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.executescript('PRAGMA synchronous = OFF;' + sys.argv[2])
for row in database.execute(sys.argv[3]): print(row[0])";
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut python = std::process::Command::new("python3");
    let output = python.args(["-X", "utf8", "-c", PROGRAM]).arg(file.path()).args([script, query]).output();
    let output = output.expect("these tests need python3");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    (std::fs::read(file.path()).unwrap(), String::from_utf8_lossy(&output.stdout).lines().map(String::from).collect())
}

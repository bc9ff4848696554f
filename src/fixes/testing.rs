//! Small programs and assertions for the tests of the fixes.

pub use crate::report::FixStatus::{CannotTell, InUse, TooSmall};
use crate::report::{Fix, FixStatus};
pub use crate::testing::*;

pub const EAGER: &str = "void at::native::vectorized_elementwise_kernel<4, MulFunctor<float>>";
pub const BF16_GEMM: &str = "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n";
pub const ALL_REDUCE: &str = "ncclDevKernel_AllReduce_Sum_f32_RING_LL";
pub const V100: &str = "Tesla V100-SXM2-32GB";
pub const MI300X: &str = "AMD Instinct MI300X";

/// Five profiler steps on an H100.
pub fn steps(body: impl Fn(&mut Script)) -> Script {
    let mut script = Script::h100();
    for step in 0..5 {
        script.annotation(&format!("ProfilerStep#{step}"), &body);
    }
    script
}

impl Script {
    /// A kernel of an op whose shapes were not recorded.
    pub fn kernel(&mut self, name: &str, micros: f64) {
        self.op("custom::op", "", name, micros);
    }

    /// Kernels of the backward pass.
    pub fn backward(&mut self, body: impl FnOnce(&mut Self)) {
        self.op_with("autograd::engine::evaluate_function: MmBackward0", "", body);
    }

    /// A copy, and the wait for its stream, as PyTorch makes them.
    pub fn blocking_copy(&mut self, name: &str, bytes: u64, micros: f64) {
        self.copy(name, bytes, micros);
        self.wait_with("cudaStreamSynchronize");
    }

    /// A collective on a stream of its own, which starts after the kernels so far. Later kernels wait for it.
    pub fn blocking_collective(&mut self, micros: f64) {
        self.side_collective(micros);
        self.wait_for_stream(20);
    }

    pub fn side_collective(&mut self, micros: f64) {
        self.on_stream(20, |script| {
            script.wait_for_stream(7);
            script.launch(ALL_REDUCE, micros);
        });
    }
}

pub fn fix(script: &Script, id: &str) -> Option<Fix> {
    script.report().fix(id).cloned()
}

/// Asserts that a fix is proposed, with a speed-up within 3% of `expected` and inside its own range.
#[track_caller]
pub fn assert_proposed(script: &Script, id: &str, expected: f64) -> Fix {
    let fix = fix(script, id).unwrap_or_else(|| panic!("{id} was not considered"));
    assert_eq!(fix.status, FixStatus::Proposed, "{fix:#?}");
    let [low, speedup, high] = [fix.low, fix.speedup, fix.high].map(Option::unwrap);
    assert!((speedup / expected - 1.0).abs() < 0.03 && low < speedup && speedup <= high, "{expected} in {fix:#?}");
    fix
}

#[track_caller]
pub fn assert_status(script: &Script, id: &str, expected: FixStatus) -> Fix {
    let fix = fix(script, id).unwrap_or_else(|| panic!("{id} was not considered"));
    assert_eq!(fix.status, expected, "{fix:#?}");
    fix
}

#[track_caller]
pub fn assert_not_proposed(script: &Script, id: &str) {
    let fix = fix(script, id);
    assert!(fix.as_ref().is_none_or(|fix| fix.status != FixStatus::Proposed), "{fix:#?}");
}

impl Fix {
    /// The action and the code together.
    pub fn advice(&self) -> String {
        let code = self.code.as_ref().map(|snippet| snippet.text.as_str());
        format!("{} {}", self.action.as_deref().unwrap_or_default(), code.unwrap_or_default())
    }
}

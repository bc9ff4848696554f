//! The software that ran the program, as far as the names in its trace show. Advice must have an effect on it.

use crate::trace::{Framework, Trace};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stack {
    pub framework: Option<Framework>,
    pub engine: Option<Engine>,
    pub data_parallel: Option<DataParallel>,
    /// Whether the model is one of Hugging Face's `transformers`.
    pub has_transformers: bool,
    /// Whether any of the program went through `torch.compile`.
    pub is_compiled: bool,
    /// Whether it launches through HIP, which shows an AMD GPU even where the trace does not name one.
    pub uses_hip: bool,
    /// Whether a `DataLoader` has worker processes. `None` if the trace names no loader.
    pub loader_has_workers: Option<bool>,
}

/// An inference engine, which is changed through its options and not through model code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Vllm,
    Sglang,
    LlamaCpp,
}

/// A wrapper that buckets gradients and reduces them during the backward pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataParallel {
    Ddp,
    Fsdp,
    DeepSpeed,
    Megatron,
}

impl DataParallel {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ddp => "DDP",
            Self::Fsdp => "FSDP",
            Self::DeepSpeed => "DeepSpeed",
            Self::Megatron => "Megatron",
        }
    }
}

/// What a name shows when it starts with one of the prefixes that [`SIGNS`] lists for it.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    PyTorch,
    Engine(Engine),
    DataParallel(DataParallel),
    Transformers,
    Compiled,
    Hip,
    LoaderWorkers(bool),
}

/// Of two signs of one kind, the earlier line wins: SGLang runs some of vLLM's kernels.
const SIGNS: &[(Sign, &[&str])] = &[
    (Sign::PyTorch, &["aten::", "at::native::", "_ZN2at6native", "triton_poi_"]),
    (Sign::Engine(Engine::Sglang), &["sglang/", "sglang::", "sgl_kernel::", "step[DECODE", "step[EXTEND"]),
    (Sign::Engine(Engine::Vllm), &["vllm/", "vllm::", "_C_cache_ops::", "execute_context_"]),
    (Sign::Engine(Engine::LlamaCpp), &["mul_mat_vec_", "mul_mat_q"]),
    (Sign::DataParallel(DataParallel::Fsdp), &["FullyShardedDataParallel.", "FSDP::"]),
    (Sign::DataParallel(DataParallel::Ddp), &["DistributedDataParallel.", "torch::distributed::reducer::"]),
    (Sign::DataParallel(DataParallel::DeepSpeed), &["deepspeed/runtime/", "PreBackwardFunctionForModule"]),
    (Sign::DataParallel(DataParallel::Megatron), &["megatron/core/", "LinearWithGradAccumulation"]),
    (Sign::Transformers, &["transformers/models/"]),
    (Sign::Compiled, &["Torch-Compiled Region", "triton_poi_", "triton_red_", "triton_per_", "triton_tem_"]),
    (Sign::Hip, &["hipLaunchKernel", "hipModuleLaunchKernel", "hipExtModuleLaunchKernel", "hipGraphLaunch"]),
    (Sign::LoaderWorkers(true), &["enumerate(DataLoader)#_MultiProcessing"]),
    (Sign::LoaderWorkers(false), &["enumerate(DataLoader)#_SingleProcess"]),
];

impl Stack {
    pub fn of(trace: &Trace) -> Self {
        let mut is_seen = [false; SIGNS.len()];
        // The lists that hold shapes are most of a large trace's strings.
        for text in trace.strings.iter().filter(|text| !text.starts_with('[')) {
            let name = text.strip_prefix("void ").unwrap_or(text);
            let name = name.rsplit_once("-packages/").map_or(name, |(_, path)| path);
            for (is_seen, (_, prefixes)) in is_seen.iter_mut().zip(SIGNS) {
                *is_seen |= prefixes.iter().any(|prefix| name.starts_with(prefix));
            }
        }
        let mut stack = Self { framework: trace.capabilities.framework, ..Self::default() };
        for (&(sign, _), _) in SIGNS.iter().zip(is_seen).filter(|&(_, is_seen)| is_seen) {
            match sign {
                Sign::PyTorch => stack.framework = stack.framework.or(Some(Framework::PyTorch)),
                Sign::Engine(engine) => stack.engine = stack.engine.or(Some(engine)),
                Sign::DataParallel(wrapper) => stack.data_parallel = stack.data_parallel.or(Some(wrapper)),
                Sign::Transformers => stack.has_transformers = true,
                Sign::Compiled => stack.is_compiled = true,
                Sign::Hip => stack.uses_hip = true,
                Sign::LoaderWorkers(has) => stack.loader_has_workers = stack.loader_has_workers.or(Some(has)),
            }
        }
        stack
    }

    pub fn is_pytorch(&self) -> bool {
        self.framework == Some(Framework::PyTorch)
    }

    pub fn is_xla(&self) -> bool {
        self.framework == Some(Framework::Xla)
    }

    /// Whether the user writes the PyTorch code, so that a change to it is theirs to make.
    pub fn is_own_pytorch(&self) -> bool {
        self.is_pytorch() && self.engine.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::one_op;

    fn engine(op: &str, kernel: &str) -> Option<Engine> {
        Stack::of(&one_op(op, "", kernel, 10.0).trace()).engine
    }

    #[test]
    fn hip_calls_show_the_vendor_of_an_unnamed_device() {
        let mut script = one_op("aten::mm", "", "gemm", 10.0).on_device("");
        assert!(!Stack::of(&script.trace()).uses_hip);
        script.call("hipLaunchKernel", 4.0);
        assert!(Stack::of(&script.trace()).uses_hip);
    }

    #[test]
    fn sglang_is_not_taken_for_vllm_by_a_borrowed_kernel() {
        assert_eq!(engine("aten::mm", "void vllm::rms_norm_kernel<float>"), Some(Engine::Vllm));
        assert_eq!(engine("sgl_kernel::rmsnorm", "void vllm::rms_norm_kernel<float>"), Some(Engine::Sglang));
        assert_eq!(engine("aten::mm", "my_vllm_like_kernel"), None);
    }
}

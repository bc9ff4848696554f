//! What a recording by `torch.profiler` can show: everything that a trace has room for.

use crate::trace::{Capabilities, Framework};

pub const CAPABILITIES: Capabilities = Capabilities {
    framework: Some(Framework::PyTorch),
    why_no_element_types: None,
    how_to_get_work: |_| None,
    how_to_see_launches: HOST_ACTIVITY,
    how_to_see_host_code: HOST_ACTIVITY,
    how_to_record_the_gpu: "that PyTorch recorded. Add `ProfilerActivity.CUDA` to `activities` (on ROCm too) and \
        profile again.",
};

const HOST_ACTIVITY: &str = "Profile again with `ProfilerActivity.CPU` and `with_stack=True`. If the gaps are many and \
    short, replay the step as a CUDA or HIP graph.";

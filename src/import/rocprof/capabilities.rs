//! What a recording by rocprofv3 can show.

use crate::trace::Capabilities;

pub const CAPABILITIES: Capabilities = Capabilities {
    framework: None,
    why_no_element_types: None,
    how_to_get_work: |_| Some(COLLECT_AMD_COUNTERS),
    how_to_see_launches: "Profile again with `rocprofv3 --runtime-trace`, which adds HIP calls and ROCTx ranges, and \
        open every file that it writes. If the gaps are many and short, replay the step as a CUDA or HIP graph.",
    how_to_see_host_code: "Mark the phases of the program with ROCTx ranges and profile with \
        `rocprofv3 --runtime-trace`. If the gaps are many and short, replay the step as a CUDA or HIP graph.",
    how_to_record_the_gpu: "that rocprofv3 recorded. Profile again with `rocprofv3 --runtime-trace`.",
};

/// How to collect the counters that give a kernel's FLOPs and bytes on an AMD GPU.
pub const COLLECT_AMD_COUNTERS: &str = "Collect counters with `rocprof-compute profile`, or with the `rocprofv3 --pmc` \
    passes that this report's kernel analysis lists, and open them with this trace";

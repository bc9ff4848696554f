//! What a recording by Nsight Systems can show.

use crate::trace::Capabilities;

pub const CAPABILITIES: Capabilities = Capabilities {
    framework: None,
    why_no_element_types: Some("`emit_nvtx` records no element types"),
    how_to_get_work: |_| {
        Some(
            "Collect counters with `ncu --set full -o counters` and open that report with this trace, or run a \
             PyTorch program under `torch.autograd.profiler.emit_nvtx(record_shapes=True)`",
        )
    },
    how_to_see_launches: "Open the `.nsys-rep` instead, which has the CUDA calls. If the \
        gaps are many and short, replay the step as a CUDA or HIP graph.",
    how_to_see_host_code: "Profile again with `nsys profile --trace=cuda,nvtx,osrt --python-sampling=true`, and look \
        at the gaps in Nsight Systems. If they are many and short, replay the step as a CUDA or HIP graph.",
    how_to_record_the_gpu: "that Nsight Systems recorded. Profile again with `nsys profile --trace=cuda,nvtx`, and \
        check that the capture range is reached.",
};

//! The XLA profiler of JAX and TensorFlow. Its protobuf and its JSON both hold planes of lines of events.

mod capabilities;
mod hlo;
pub mod json;
mod planes;
pub mod xplane;
mod xplane_event;

use std::borrow::Cow;

use super::assembler::Times;
use super::numbers::first_number;

/// What the events of a line are.
#[derive(Clone, Copy, PartialEq)]
enum LineKind {
    Host { thread: u64 },
    GpuStream { device: u32, stream: u32 },
    TpuOps { device: u32 },
}

/// The host or device that a plane describes.
#[derive(Clone, Copy, PartialEq)]
enum Plane {
    Host,
    Gpu(u32),
    Tpu(u32),
}

impl Plane {
    fn named(name: &str) -> Option<Self> {
        let number = |mark: &str| first_number(name.split_once(mark)?.1);
        if name.contains("SparseCore") {
            None
        } else if name.contains("/host:CPU") || name.contains("/host:CUPTI") || name.contains("/host:ROCTRACER") {
            Some(Self::Host)
        } else {
            number("/device:GPU:").map(Self::Gpu).or_else(|| number("/device:TPU:").map(Self::Tpu))
        }
    }

    /// Tells what a line holds. Returns `None` for a device's other lines, such as its modules and steps, which cover
    /// the same work again.
    fn line_kind(self, line_id: u64, line_name: &str) -> Option<LineKind> {
        match self {
            Self::Host => Some(LineKind::Host { thread: line_id }),
            Self::Gpu(device) => {
                first_number(line_name.strip_prefix("Stream #")?).map(|stream| LineKind::GpuStream { device, stream })
            }
            Self::Tpu(device) => (line_name == "XLA Ops").then_some(LineKind::TpuOps { device }),
        }
    }
}

/// The values that XLA attaches to an event, as far as they are used.
#[derive(Clone, Copy)]
enum Statistic {
    HloCategory,
    CorrelationId,
    MemcpyDetails,
    MemsetDetails,
    KernelDetails,
    BytesAccessed,
    ModelFlops,
    Flops,
    TfOp,
    MemoryAccessBreakdown,
}

impl Statistic {
    /// The name of each, in the order above.
    const NAMES: [&str; 10] = [
        "hlo_category",
        "correlation_id",
        "memcpy_details",
        "memset_details",
        "kernel_details",
        "bytes_accessed",
        "model_flops",
        "flops",
        "tf_op",
        "memory_access_breakdown",
    ];

    fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// An event, in either encoding.
trait Event {
    fn times(&self) -> Times;
    fn name(&self) -> Cow<'_, str>;
    /// The HLO instruction, with its shapes.
    fn instruction(&self) -> Cow<'_, str>;
    fn number(&self, statistic: Statistic) -> Option<u64>;
    /// Returns a statistic as text, which is empty if it is absent.
    fn text(&self, statistic: Statistic) -> Cow<'_, str>;
    /// The part of `bytes_accessed` that is in device memory, where the file tells.
    fn device_memory_bytes(&self) -> Option<u64>;
}

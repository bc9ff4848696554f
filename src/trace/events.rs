//! The tables of a trace.

use super::column::{Column, table};
use super::intern::{RecordId, TextId};

/// A time or a duration in whole nanoseconds.
pub type Nanos = i64;

/// The time from one moment to a later one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Interval {
    pub start: Nanos,
    pub end: Nanos,
}

impl Interval {
    pub fn new(start: Nanos, end: Nanos) -> Self {
        Self { start, end }
    }

    pub fn length(self) -> Nanos {
        self.end - self.start
    }
}

pub const MICROSECOND: Nanos = 1_000;
pub const MILLISECOND: Nanos = 1_000_000;

pub fn millis(time: Nanos) -> f64 {
    time as f64 / 1e6
}

/// Joins a runtime call to the GPU events it queued. Zero joins nothing.
pub type Correlation = u64;

/// An op's arguments: four parallel lists, each as compact JSON, or empty when not recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub dims: TextId,
    pub types: TextId,
    pub strides: TextId,
    pub values: TextId,
    /// The work of one call as Inductor recorded it for a generated kernel, or 0.
    pub bytes: u64,
    pub flops: u64,
}

/// How a kernel was launched. A zero in `blocks`, `threads` or `registers` means not recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Geometry {
    pub blocks: u64,
    pub threads: u32,
    pub registers: u32,
    pub shared_bytes: Option<u32>,
    /// The blocks along x, y and z, or zeros if only their number is known.
    pub axes: [u32; 3],
}

impl Geometry {
    /// The axes of a grid of which each size may be missing.
    pub fn axes_of(grid: [Option<u64>; 3]) -> [u32; 3] {
        let axes = grid.map(|size| size.and_then(|size| size.try_into().ok()).unwrap_or(0));
        if axes.contains(&0) { [0; 3] } else { axes }
    }

    /// The form in which launches are grouped and joined to counters, since most counter files have no axes.
    pub fn without_axes(self) -> Self {
        Self { axes: [0; 3], ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum GpuKind {
    #[default]
    Kernel,
    Memcpy,
    Memset,
}

table! {
    /// A Python frame or a named range.
    Spans of Span {
        start: Nanos,
        end: Nanos,
        name: TextId,
        /// The recorder's call order, which tells parent from child when both have the same times.
        order: u32,
    }
}

table! {
    /// A framework op.
    Ops of Op {
        start: Nanos,
        end: Nanos,
        name: TextId,
        order: u32,
        shape: RecordId<Shape>,
        /// The autograd sequence number plus one, which a forward op shares with its backward op.
        sequence: Option<std::num::NonZeroU32>,
    }
}

table! {
    /// A call into the GPU runtime or driver.
    Calls of Call {
        start: Nanos,
        end: Nanos,
        name: TextId,
        correlation: Correlation,
        /// The name of the kernel launched. Only ROCm records it, and the geometry, on the launch.
        kernel: TextId,
        geometry: RecordId<Geometry>,
    }
}

table! {
    /// Work done by a GPU.
    GpuEvents of GpuEvent {
        start: Nanos,
        end: Nanos,
        name: TextId,
        kind: GpuKind,
        stream: u32,
        correlation: Correlation,
        geometry: RecordId<Geometry>,
        /// The size of a copy or fill; zero when not recorded.
        bytes: u64,
    }
}

/// A change in the GPU memory that the framework's allocator has handed out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Allocation {
    pub time: Nanos,
    pub device: u32,
    /// Negative when memory is freed.
    pub bytes: i64,
    /// The allocator's totals afterwards; negative when not recorded.
    pub allocated: i64,
    pub reserved: i64,
}

/// What the GPU side recorded about a synchronising call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SyncRecord {
    pub correlation: Correlation,
    /// The stream that waits, or the one the host waits for.
    pub stream: Option<u32>,
    /// The stream an event was recorded on, and the call that recorded it.
    pub event: Option<RecordedEvent>,
}

/// A CUDA or HIP event, as the stream that it was recorded on and the call that recorded it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordedEvent {
    pub stream: u32,
    pub recorded_by: Correlation,
}

/// A GPU event whose times were unusable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UntimedEvent {
    pub kind: GpuKind,
    pub correlation: Correlation,
}

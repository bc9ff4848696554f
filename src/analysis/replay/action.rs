//! The unit of a replay: one launch or wait of the host, with the host work that led to it.

use std::ops::Range;

use crate::analysis::gaps::CauseTime;
use crate::trace::{MILLISECOND, Nanos};

/// Outside a model, longer host work between two launches is not dispatch, and a graph would not remove it.
pub const LONGEST_DISPATCH: Nanos = MILLISECOND;

/// One launch or wait of the host.
#[derive(Clone, Debug)]
pub struct Action {
    pub kind: ActionKind,
    /// The host time since the action before.
    pub lead: Nanos,
    /// The host time inside the call, without its waiting.
    pub cost: Nanos,
    /// The largest part of `lead` and `cost` that is not per-op work, such as data loading or allocation.
    pub overhead: Option<CauseTime>,
    /// Whether the host stayed inside one call of a model since the launch before. A graph skips all such code.
    pub is_inside_model: bool,
    /// What must end before the call returns.
    pub wait: Option<Wait>,
    /// The events that it launches, as positions in launch order.
    pub events: Range<usize>,
    pub step: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionKind {
    /// A launch that returns at once: a kernel, a fill or an asynchronous copy.
    Kernel,
    /// The launch of a CUDA graph.
    Graph,
    /// A call that returns when its copy has ended.
    BlockingCopy,
    /// A call that only waits for the device or a stream.
    Sync,
    /// A wait that is no program's to remove: for an event, or inside a call that frees memory.
    OtherWait,
    /// GPU work from another thread, or with no launch in the file. It takes none of the program's time.
    Background,
}

/// What a blocking call waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// All the work that was launched before it.
    Device,
    Event(usize),
}

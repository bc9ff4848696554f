//! What system findings call for.

use crate::analysis::gaps::Cause;

/// The kind of change that a system finding calls for. Findings with the same remedy are merged, and the best fix of
/// that kind supplies their action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    CaptureGraph,
    SynchroniseLess,
    PinAndPrefetch,
    /// Take one kind of host work out of the step.
    RemoveHostWork(Cause),
    /// Speed up, merge or hide the collectives.
    Communicate,
    FixStraggler,
}

//! Finds the main cause of the GPU's idle time, and gives the advice for that cause.

use super::{real_gaps, time};
use crate::analysis::gaps::{Cause, Gap};
use crate::findings::system::{Remedy, device_to_host, host_to_device};
use crate::findings::{Chance, Context, Effort, ExperimentKind, Feasibility};
use crate::trace::{MICROSECOND, Nanos};

/// A longer pause before work that was already queued is a wait for something outside this trace.
const LONG_PAUSE: Nanos = 100 * MICROSECOND;
/// These are all paid once for each op, and have one remedy: a CUDA graph.
const PER_OP_CAUSES: [Cause; 3] = [Cause::Launch, Cause::Python, Cause::Queued];

const GRAPH_FEASIBILITY: Feasibility = Feasibility {
    chance: Chance::Likely,
    effort: Effort::Days,
    reason: "graphs remove host time reliably, but need fixed shapes and no waits inside",
    alternative_explanation: "the profiler's own overhead makes the host look slow",
    experiment: ExperimentKind::LaunchOverhead,
};

const HOST_WORK_FEASIBILITY: Feasibility = Feasibility {
    chance: Chance::Likely,
    effort: Effort::Hours,
    reason: "it is a setting or a small change on the host",
    alternative_explanation: "this host work was not what held up the launches",
    experiment: ExperimentKind::NewTrace,
};

/// The part of the idle finding that depends on the cause.
pub struct Advice {
    pub title: &'static str,
    /// The cause, as a clause that follows "The GPU is idle,".
    pub because: String,
    /// It stands only if no fix answers the remedy.
    pub action: &'static str,
    pub resolution: &'static str,
    pub remedy: Remedy,
    pub feasibility: Feasibility,
}

pub fn advice(context: &Context) -> Advice {
    match dominant_cause(context) {
        Some(cause) => for_cause(context, cause),
        None if context.analysis.capture_matches.replays > 0 && is_mostly_replayed(context) => for_graph_replays(),
        None => for_per_op_overhead(context),
    }
}

/// The cause that outweighs the host's overhead for each op, if there is one.
fn dominant_cause(context: &Context) -> Option<Cause> {
    let steady = &context.analysis.steady;
    let is_stall = |gap: &&Gap| gap.cause == Cause::Queued && gap.length() > LONG_PAUSE;
    let stalled: Nanos = real_gaps(context).filter(is_stall).map(Gap::length).sum();
    if 2 * stalled > time(context) {
        return Some(Cause::Queued);
    }
    let per_op: Nanos = PER_OP_CAUSES.iter().map(|&cause| steady.idle_time(cause)).sum();
    let others = steady
        .idle_by_cause
        .keys()
        .copied()
        .filter(|cause| !PER_OP_CAUSES.contains(cause) && *cause != Cause::Unrecorded);
    others.max_by_key(|&cause| steady.idle_time(cause)).filter(|&cause| steady.idle_time(cause) > per_op)
}

/// Whether most GPU events share their launch with the one before, as the kernels of a CUDA graph do.
fn is_mostly_replayed(context: &Context) -> bool {
    let events = &context.analysis.events;
    let shared = events.windows(2).filter(|pair| pair[0].launch().is_some() && pair[0].launch() == pair[1].launch());
    2 * shared.count() > events.len()
}

fn for_cause(context: &Context, cause: Cause) -> Advice {
    match cause {
        Cause::Synchronisation => Advice {
            title: "The GPU is idle after the host waits for it",
            because: "mostly after synchronisations that let its queue run empty".to_owned(),
            action: device_to_host::action(context),
            resolution: "A host that does not wait keeps launching ahead, so the GPU's queue never empties.",
            remedy: Remedy::SynchroniseLess,
            feasibility: device_to_host::FEASIBILITY,
        },
        Cause::Transfer => Advice {
            title: "The GPU is idle while the host stages copies",
            because: "mostly while the host is inside copy calls".to_owned(),
            action: host_to_device::action(context),
            resolution: "A copy from pinned memory needs no staging, so the call returns at once.",
            remedy: Remedy::PinAndPrefetch,
            feasibility: host_to_device::FEASIBILITY,
        },
        Cause::DataLoading => Advice {
            title: "The GPU is idle waiting for data",
            because: "mostly while the host waits for the data loader".to_owned(),
            action: "Prepare batches in more workers, a few steps ahead.",
            resolution: "Workers prepare the next batches while the GPU computes this one.",
            remedy: Remedy::RemoveHostWork(cause),
            feasibility: HOST_WORK_FEASIBILITY,
        },
        Cause::Allocation => Advice {
            title: "The GPU is idle while memory is allocated",
            because: "mostly while the host allocates or frees device memory".to_owned(),
            action: "Warm up before timing, and reuse the buffers.",
            resolution: "Blocks that the caching allocator reuses need no call to the driver, which would wait for \
                         the device.",
            remedy: Remedy::RemoveHostWork(cause),
            feasibility: HOST_WORK_FEASIBILITY,
        },
        Cause::Compilation => Advice {
            title: "The GPU is idle during compilation",
            because: "mostly while the host compiles or loads kernels".to_owned(),
            action: "Warm up every shape before timing.",
            resolution: "A compiled kernel is cached, so each shape pays once.",
            remedy: Remedy::RemoveHostWork(cause),
            feasibility: HOST_WORK_FEASIBILITY,
        },
        Cause::Queued => Advice {
            title: "The GPU is idle with work in its queue",
            because: "mostly in long pauses before work that was already launched".to_owned(),
            action: "Check whether another process shares this GPU, or its streams wait on events from another \
                     device. A system-wide profiler shows both.",
            resolution: "Queued work starts within microseconds once nothing else holds the device or the stream.",
            remedy: Remedy::RemoveHostWork(Cause::Queued),
            feasibility: Feasibility {
                chance: Chance::Unlikely,
                effort: Effort::Days,
                reason: "the cause is outside this trace",
                alternative_explanation: "the profiler dropped the kernels that ran then",
                experiment: ExperimentKind::NewTrace,
            },
        },
        _ => Advice {
            title: "The GPU is idle for a cause that was not recorded",
            because: "and the trace does not show what the host was doing".to_owned(),
            action: if context.analysis.window.follows_launches {
                context.trace.capabilities.how_to_see_host_code
            } else {
                context.trace.capabilities.how_to_see_launches
            },
            resolution: "Host events show which code runs during each gap.",
            remedy: Remedy::CaptureGraph,
            feasibility: Feasibility {
                chance: Chance::Even,
                effort: Effort::Days,
                reason: "the host's work is not in the trace",
                alternative_explanation: "the host waits for input or another process",
                experiment: ExperimentKind::LaunchOverhead,
            },
        },
    }
}

fn for_graph_replays() -> Advice {
    Advice {
        title: "The GPU is idle between graph replays",
        because: "mostly around graph replays, whose launches are already merged".to_owned(),
        action: "Prepare the next step while this one runs, and capture the remaining eager ops into the graph.",
        resolution: "The next replay is then in the queue when this one ends.",
        remedy: Remedy::CaptureGraph,
        feasibility: Feasibility {
            chance: Chance::Even,
            effort: Effort::Days,
            reason: "the next step may depend on this one's result",
            alternative_explanation: "the profiler's own overhead makes the host look slow",
            experiment: ExperimentKind::LaunchOverhead,
        },
    }
}

fn for_per_op_overhead(context: &Context) -> Advice {
    let steady = &context.analysis.steady;
    let because = match PER_OP_CAUSES.into_iter().max_by_key(|&cause| steady.idle_time(cause)) {
        Some(cause) if 2 * steady.idle_time(cause) < time(context) => {
            "mostly while the host runs Python and dispatches ops"
        }
        Some(Cause::Python) => "mostly while the host runs Python between ops",
        Some(Cause::Queued) => "mostly in short pauses between kernels that were already queued",
        _ => "mostly while the host dispatches ops and launches kernels",
    };
    Advice {
        title: "The GPU is idle waiting for the host to launch work",
        because: because.to_owned(),
        action: "Give the device more work in each launch.",
        resolution: "A graph launches the whole sequence with one call, so no Python or dispatch runs between kernels.",
        remedy: Remedy::CaptureGraph,
        feasibility: GRAPH_FEASIBILITY,
    }
}

//! One cause holds warps up far more than any other. Near a roof, stalls are normal.

use super::{Advice, Confidence, Difficulty, KernelContext, Rule};
use crate::text::{code, percentage};

const MIN_SHARE: f64 = 0.3;

/// A reason for which warps stall.
struct StallReason {
    /// What the profiler calls it.
    name: &'static str,
    /// What the warps wait for, as a noun phrase.
    waits_for: &'static str,
    action: &'static str,
}

const REASONS: [StallReason; 10] = [
    StallReason {
        name: "long_scoreboard",
        waits_for: "global memory",
        action: "Issue loads earlier and several at once, coalesce them, or stage reused data in shared memory.",
    },
    StallReason {
        name: "short_scoreboard",
        waits_for: "shared memory or a special function",
        action: "Remove bank conflicts, and keep reused values in registers.",
    },
    StallReason {
        name: "barrier",
        waits_for: "the rest of their block",
        action: "Even out the work before each barrier, or use smaller blocks.",
    },
    StallReason {
        name: "lg_throttle",
        waits_for: "room in the queue of global accesses",
        action: "Make fewer, wider accesses, and look for spilled registers.",
    },
    StallReason {
        name: "mio_throttle",
        waits_for: "room in the queue of shared-memory accesses",
        action: "Make fewer, wider accesses to shared memory.",
    },
    StallReason {
        name: "math_pipe_throttle",
        waits_for: "a busy arithmetic pipe",
        action: "Move work to another pipe, such as the matrix units or a lower precision.",
    },
    StallReason {
        name: "wait",
        waits_for: "the previous instruction",
        action: "Unroll, and interleave independent chains of arithmetic.",
    },
    StallReason {
        name: "no_instruction",
        waits_for: "instructions to be fetched",
        action: "Unroll and inline less, so that the loop fits the instruction cache.",
    },
    StallReason {
        name: "dependency",
        waits_for: "memory or a barrier",
        action: "Issue loads earlier and several at once, and give each wave more independent work.",
    },
    StallReason {
        name: "issue",
        waits_for: "their turn on a busy unit",
        action: "Use fewer or wider instructions, or move work to the matrix units.",
    },
];
const UNKNOWN_REASON: StallReason = StallReason {
    name: "",
    waits_for: "one thing",
    action: "Find the instructions that stall in the profiler's source view.",
};

pub const RULE: Rule = Rule {
    id: "leading-stall",
    title: "One stall dominates",
    measured: true,
    confidence: Confidence::Low,
    effort: Difficulty::Moderate,
    reason: "a stall shows where warps wait, which need not be the cause",
    alternative_explanation: "other warps run during the wait, so it costs little",
    check,
};

fn check(kernel: &KernelContext) -> Option<Advice> {
    // Without a class, nothing says that the kernel is far from its roof.
    let counters = kernel.counters().filter(|counters| counters.class.is_some())?;
    let stall = counters.stalls.first().filter(|stall| stall.share > MIN_SHARE && !kernel.is_near_roof())?;
    let &StallReason { waits_for, action, .. } =
        REASONS.iter().find(|reason| reason.name == stall.name).unwrap_or(&UNKNOWN_REASON);
    Some(Advice {
        evidence: format!(
            "Warps spend {} of their cycles waiting for {waits_for} ({}).",
            percentage(100.0 * stall.share),
            code(&stall.name)
        ),
        action: action.to_owned(),
        current: format!("{} of warp cycles", percentage(100.0 * stall.share)),
        suggested: format!("under {}", percentage(100.0 * MIN_SHARE)),
        gain: stall.share.min(kernel.headroom()),
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn fires_above_30_percent_away_from_the_roof() {
        let kernel = |share, busy| {
            let stalls = vec![crate::report::Share { name: "barrier".into(), share }];
            measured(Counters {
                stalls,
                class: Some(crate::report::BottleneckClass::Memory),
                memory_utilisation: Some(busy),
                ..Counters::default()
            })
        };
        assert_advises(&RULE, &kernel(0.5, 0.2), "under 30%", 0.5);
        assert_silent(&RULE, &kernel(0.3, 0.2));
        assert_silent(&RULE, &kernel(0.97, 0.88));
    }
}

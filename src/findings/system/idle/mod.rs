//! A GPU that waits for its host.

mod advice;

use advice::{Advice, advice};

use super::{CheckResult, Remedy, Rule, SystemFinding, evidence, metric};
use crate::analysis::gaps::{self, Cause, Gap};
use crate::findings::Context;
use crate::math::percent;
use crate::report::{Finding, Metric};
use crate::text::{self, code, count, counted, duration, percentage};
use crate::trace::{MICROSECOND, Nanos};

pub const RULE: Rule = Rule { id: "idle", name: "Idle time", check };

/// The rule fires when the GPU is idle for more than this percentage of total time.
pub const MAX_PERCENT: f64 = 15.0;

const SHORT_KERNEL: Nanos = 10 * MICROSECOND;

/// The idle time of the steady state, without the gaps in which the GPU ran work that the trace lacks.
pub fn time(context: &Context) -> Nanos {
    context.analysis.steady.timeline.idle - context.analysis.steady.idle_time(Cause::Unrecorded)
}

/// The main cause of the idle time, as a clause that follows "The GPU is idle,".
pub fn because(context: &Context) -> String {
    advice(context).because
}

fn check(context: &Context) -> CheckResult {
    let analysis = context.analysis;
    let (idle, share) = (time(context), analysis.steady.share(time(context)));
    let identification =
        format!("The GPU is idle for {} of total time; the limit is {MAX_PERCENT}%.", percentage(share));
    if share <= MAX_PERCENT {
        return CheckResult::Passed(identification);
    }
    let Advice { title, because, action, resolution, remedy, feasibility } = advice(context);
    let totals = EventTotals::of(context);
    let EventTotals { events, short, .. } = totals;
    let mut metrics = vec![metric("Idle", format!("{} ({})", duration(idle as f64), percentage(share)), true)];
    metrics.extend(cause_metrics(context));
    metrics.push(metric(
        &format!("GPU events under {} µs", SHORT_KERNEL / MICROSECOND),
        format!("{} of {}", count(short), count(events)),
        2 * short > events,
    ));

    let finding = Finding {
        rule: RULE.id.to_owned(),
        title: title.to_owned(),
        impact: None,
        insight: format!(
            "The GPU is idle for {}, {} of total time, {because}.",
            duration(idle as f64),
            percentage(share)
        ),
        action: action.to_owned(),
        identification,
        reasoning: reasoning(context, remedy, totals),
        resolution: resolution.to_owned(),
        evidence: evidence(share, metrics, &["timeline_ms.idle", "idle_causes"]),
    };
    CheckResult::Flagged(Box::new(SystemFinding { finding, remedy, feasibility }))
}

/// Sentences on the number of gaps and the longest one.
fn reasoning(context: &Context, remedy: Remedy, EventTotals { events, time, .. }: EventTotals) -> String {
    let (mut gaps, mut longest) = (0, None::<&Gap>);
    for gap in real_gaps(context) {
        gaps += 1;
        longest = longest.filter(|longest| longest.length() > gap.length()).or(Some(gap));
    }
    let mut text = format!(
        "There {} {} among {}, which average {}.",
        if gaps == 1 { "is" } else { "are" },
        counted(gaps, "gap"),
        counted(events, "GPU event"),
        duration(time / events.max(1) as f64)
    );
    if let Some(longest) = longest {
        let during = host_activity(context, longest).map(|activity| format!(", mostly inside {activity}"));
        text += &format!(" The longest is {}{}.", duration(longest.length() as f64), during.unwrap_or_default());
    }
    if remedy == Remedy::CaptureGraph && context.has_stacks_or_shapes() {
        text += " Recording stacks and shapes slows the host, so time a step without the profiler first.";
    }
    text
}

/// The GPU events of the steady state.
#[derive(Clone, Copy, Default)]
struct EventTotals {
    events: u64,
    short: u64,
    time: f64,
}

impl EventTotals {
    fn of(context: &Context) -> Self {
        let (analysis, mut totals) = (context.analysis, Self::default());
        for event in analysis.events.iter().filter(|event| analysis.steady.holds(event.interval())) {
            totals.events += 1;
            totals.short += u64::from(event.duration() < SHORT_KERNEL);
            totals.time += event.duration() as f64;
        }
        totals
    }
}

/// The gaps of the steady state in which the GPU was really idle.
fn real_gaps<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a Gap> {
    let analysis = context.analysis;
    analysis.idle.gaps.iter().filter(|gap| !gap.cause.is_incidental() && analysis.steady.holds(gap.interval()))
}

/// The name of the op or frame in which the host spent most of a gap.
fn host_activity(context: &Context, gap: &Gap) -> Option<String> {
    let thread = context.analysis.events.get(gap.next)?.launch()?.thread;
    let name = gaps::busiest_span(context.trace, thread, gap.interval())?;
    Some(code(text::short_frame(&context.trace.strings[name])))
}

/// A metric for each cause that explains at least 1% of the idle time. The largest comes first and is flagged.
fn cause_metrics(context: &Context) -> Vec<Metric> {
    let idle = time(context);
    let mut causes: Vec<(Cause, Nanos)> = context.analysis.steady.idle_by_cause.clone().into_iter().collect();
    causes.retain(|&(cause, spent)| cause != Cause::Unrecorded && 100 * i128::from(spent) >= i128::from(idle));
    causes.sort_by_key(|&(_, spent)| -spent);
    let mut metrics = Vec::new();
    for (cause, spent) in causes {
        let share = percentage(percent(spent as f64, idle as f64));
        let is_largest = metrics.is_empty();
        metrics.push(metric(cause.label(), format!("{} ({share} of idle)", duration(spent as f64)), is_largest));
    }
    metrics
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    /// Twenty GEMMs of 400 µs, with `pause` run before each.
    fn paused(pause: impl Fn(&mut Script)) -> Script {
        let mut script = Script::h100();
        script.repeat(20, |script| {
            pause(script);
            script.op("aten::mm", SQUARE, "gemm", 400.0);
        });
        script
    }

    #[test]
    fn fires_above_fifteen_percent() {
        assert_says(paused(|script| script.host(480.0)), RULE.id, "runs Python between ops");
        assert_silent(paused(|script| script.host(440.0)), RULE.id);
    }

    #[test]
    fn each_cause_has_its_own_advice() {
        let frame = |name: &'static str| paused(move |script| script.frame(name, |script| script.host(900.0)));
        assert_says(frame("torch/utils/data/dataloader.py(701): __next__"), RULE.id, "data loader");
        assert_says(frame("torch/_inductor/compile_fx.py(1): compile_fx"), RULE.id, "compiles");
        assert_says(paused(|script| script.call("cudaMalloc", 900.0)), RULE.id, "allocates");
        let wait_then_think = |script: &mut Script| {
            script.synchronise();
            script.host(200.0);
        };
        assert_says(paused(wait_then_think), RULE.id, "after synchronisations");
    }

    #[test]
    fn a_gap_that_does_not_recur_is_named_and_is_no_finding() {
        let mut script = one_op("aten::mm", SQUARE, "gemm", 400.0);
        script.host(90_000.0);
        script.repeat(20, |script| script.op("aten::mm", SQUARE, "gemm", 400.0));
        assert!(
            script
                .report()
                .notices
                .iter()
                .any(|notice| notice.message.contains("one gap of 89.6 ms that does not recur"))
        );
        assert_silent(script, RULE.id);
    }

    #[test]
    fn a_launch_without_its_kernel_is_not_idle_time() {
        let mut script = one_op("aten::mm", SQUARE, "gemm", 400.0);
        script.call("cudaLaunchKernel", 5.0);
        script.host(2000.0);
        script.op("aten::mm", SQUARE, "gemm", 400.0);
        assert!(script.report().notices.iter().any(|notice| notice.code.to_string() == "missing-kernels"));
        assert_silent(script, RULE.id);
    }
}

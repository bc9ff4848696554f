//! The verdict, and the figures that say where the time went.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::checks::ModelCoverage;
use crate::analysis::gaps::Cause;
use crate::analysis::serving::{self, Phase};
use crate::analysis::{Analysis, intervals};
use crate::findings::system::idle;
use crate::findings::{Context, compute, extent};
use crate::math::percent;
use crate::report::{GpuEventCounts, IdleCause, ServingPhase};
use crate::text::{counted, duration, percentage};
use crate::trace::{Gpu, GpuKind, Nanos, millis};

/// A way in which the GPU spends time without being seen to compute.
#[derive(Clone, Copy)]
enum Stall {
    Idle,
    Communication,
    Copies,
    Unrecorded,
}

/// The kind of stall that takes the most time, if that is enough to lead the verdict.
fn longest_stall(context: &Context) -> Option<(Stall, Nanos)> {
    let timeline = &context.analysis.steady.timeline;
    let stalls = [
        (Stall::Idle, idle::time(context)),
        (Stall::Communication, timeline.exposed_communication),
        (Stall::Copies, timeline.exposed_copies),
        (Stall::Unrecorded, context.analysis.steady.idle_time(Cause::Unrecorded)),
    ];
    // Of equal times, `min_by_key` takes the first.
    let (stall, time) = stalls.into_iter().min_by_key(|&(_, time)| Reverse(time))?;
    (context.analysis.steady.share(time) > idle::MAX_PERCENT).then_some((stall, time))
}

/// The report's first sentence where no fix is large enough to supply one. It says where most of the time goes.
pub fn verdict(context: &Context) -> String {
    let analysis = context.analysis;
    let timeline = &analysis.steady.timeline;
    let stall = longest_stall(context);
    if let Some(ranks) = context.ranks
        && let Some(rank) = ranks.holding_up()
        && stall.is_none_or(|(_, time)| analysis.steady.share(time) < 2.0 * ranks.saving_percent())
    {
        return format!(
            "The ranks wait for rank {rank}, which costs {} of the recording's time.",
            percentage(ranks.saving_percent())
        );
    }
    let state = if extent::leaves_out_much(context) { " of steady state" } else { "" };
    let of_total = |time: Nanos| {
        format!("{} of {}{state}", percentage(analysis.steady.share(time)), duration(timeline.total as f64))
    };
    let device = context.device_kind().noun();
    match stall {
        _ if timeline.total == 0 && analysis.cut_time() > 0 => format!("The file lacks the {device}'s work here."),
        Some((Stall::Idle, time)) => {
            format!("The {device} is idle for {}, {}.", of_total(time), idle::because(context))
        }
        Some((Stall::Communication, time)) => {
            format!("The {device} spends {} in communication that no computation hides.", of_total(time))
        }
        Some((Stall::Copies, time)) => {
            format!("The {device} spends {} in copies that no computation hides.", of_total(time))
        }
        Some((Stall::Unrecorded, time)) => {
            format!("The trace lacks the kernels that the {device} may have run for {}.", of_total(time))
        }
        None => format!("The {device} computes for {}{}.", of_total(timeline.computation), largest_category(context)),
    }
}

/// The end of the verdict on a busy GPU: its largest category of kernels.
fn largest_category(context: &Context) -> String {
    let Some(largest) = compute::category_totals(context).into_iter().next() else { return String::new() };
    format!("; {} kernels are {} of that", largest.category, percentage(largest.percent_of_compute))
}

/// The sentences that follow the verdict: what the report covers, the `advice`, and how much could be judged.
pub fn summary(context: &Context, advice: &str, coverage: &ModelCoverage) -> String {
    let mut sentences: Vec<String> =
        [extent::chosen_part(context), extent::filtered_part(context), extent::cut_file(context)]
            .into_iter()
            .flatten()
            .collect();
    sentences.push(advice.to_owned());
    let rated = percentage(coverage.rated);
    sentences.push(if coverage.has_inferred_work() {
        format!(
            "Roofline coverage is {rated} of kernel time, and the work of {} is inferred.",
            percentage(coverage.inferred)
        )
    } else {
        format!("Roofline coverage is {rated} of kernel time.")
    });
    sentences.join(" ")
}

/// Stands for the advice in a report that a filter narrows.
pub const WITHOUT_FIXES: &str = "Fixes are priced for the whole step, so only the report without a filter has them.";

/// Sentences on which part of the trace is analysed.
pub fn window(context: &Context) -> String {
    let window = &context.analysis.window;
    let (length, device) = (duration((window.end - window.start) as f64), context.device_kind().noun());
    let mut text = match &context.analysis.chosen {
        Some(part) => format!(
            "A chosen part: {length}, starting {} into the trace's {}.",
            duration(part.offsets.start as f64),
            duration(part.whole_length as f64)
        ),
        None if window.follows_launches => {
            format!("{length}, from the first to the last {device} event whose launch is in the trace.")
        }
        None => format!("{length}, from the first to the last {device} event."),
    };
    if context.analysis.cut_time() > 0 {
        text += &format!(" Left out: {} that the cut file lacks.", duration(context.analysis.cut_time() as f64));
    }
    if window.outside_events > 0 {
        let (events, time) = (counted(window.outside_events, "event"), duration(window.outside_time as f64));
        text += &format!(" Left out: {events} ({time}) launched outside the recording.");
    }
    text
}

pub fn event_counts(gpu: &Gpu) -> GpuEventCounts {
    let mut counts = GpuEventCounts::default();
    for kind in gpu.events.kind.iter().chain(gpu.untimed.iter().map(|event| event.kind)) {
        match kind {
            GpuKind::Kernel => counts.kernel += 1,
            GpuKind::Memcpy => counts.memcpy += 1,
            GpuKind::Memset => counts.memset += 1,
        }
    }
    counts
}

pub fn idle_causes(analysis: &Analysis) -> Vec<IdleCause> {
    let describe = |(&cause, &time): (&Cause, &Nanos)| IdleCause {
        cause,
        label: cause.label().to_owned(),
        time_ms: millis(time),
        percent_of_idle: percent(time as f64, analysis.timeline.idle as f64),
        gaps: analysis.idle.gaps.iter().filter(|gap| gap.cause == cause).count() as u64,
    };
    let mut causes: Vec<IdleCause> = analysis.idle.by_cause.iter().map(describe).collect();
    causes.sort_by(|a, b| b.time_ms.total_cmp(&a.time_ms));
    causes
}

/// The totals of a serving engine's steps by phase. Only steps that launched work in the window count.
pub fn serving(context: &Context) -> Vec<ServingPhase> {
    let steps = &context.analysis.serving;
    if steps.is_empty() {
        return Vec::new();
    }
    let mut busy: BTreeMap<usize, intervals::UnionLength> = BTreeMap::new();
    for event in &context.analysis.events {
        if let Some(step) = event.launch().and_then(|launch| steps.index_at(launch.start(context.trace))) {
            busy.entry(step).or_default().add(event.interval());
        }
    }
    let mut phases: BTreeMap<Phase, ServingPhase> = BTreeMap::new();
    for (step, busy) in busy {
        let tokens = steps.tokens_of(step);
        let Some(phase) = steps.list()[step].phase() else { continue };
        let empty = ServingPhase { phase: phase.name().to_owned(), ..ServingPhase::default() };
        let total = phases.entry(phase).or_insert(empty);
        total.steps += 1;
        total.tokens_at_least |= !steps.list()[step].counts_tokens;
        total.tokens = total.tokens.saturating_add(serving::batch_size(tokens));
        total.kernel_time_ms += millis(busy.length);
    }
    phases.into_values().collect()
}

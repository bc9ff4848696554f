//! The six lines of the next lever.

use std::collections::BTreeMap;

use super::{change_and_effect, evidence, falsifier};
use crate::analysis::gaps::Cause;
use crate::analysis::replay::Limiter;
use crate::analysis::serving::{Phase, batch_size};
use crate::analysis::steps::{Source, Step};
use crate::fixes::candidate::Priced;
use crate::fixes::inputs::Inputs;
use crate::fixes::precision::math_kernels;
use crate::fixes::pricing::{Pricer, limit_name};
use crate::fixes::step::costliest;
use crate::hardware::Precision;
use crate::report::{Bound, Label, NextLever};
use crate::text::{counted, duration, factor, percentage, speedup_range};

/// Above this replay error, or this share of unrecorded work, a prediction is weak.
const WEAK_PERCENT: f64 = 10.0;
/// The profiler's stalls are named from this percentage of a step.
const MIN_STALL_PERCENT: f64 = 2.0;

pub fn next_lever(inputs: &Inputs, pricer: &Pricer, lever: &Priced) -> NextLever {
    NextLever {
        fix: Some(lever.fix.id.to_owned()),
        kind: lever.fix.kind,
        scope: scope(inputs),
        bound: bound(inputs, pricer, lever),
        evidence: evidence(lever),
        lever: format!("{}. {}", change_and_effect(lever, pricer), lever.plan.action),
        gain: gain(inputs, pricer, lever),
        falsifier: falsifier(lever, pricer),
        predicted_speedup: lever.gain.speedup.expected,
        best_case_speedup: lever.best_case,
    }
}

/// A phrase such as `H100 SXM, bf16, decode, batch 32, one step`.
fn scope(inputs: &Inputs) -> String {
    let (context, analysis) = (inputs.context, inputs.context.analysis);
    let mut parts = vec![context.device.map_or("An unknown device", |device| &device.name).to_owned()];
    let math = math_kernels(inputs);
    if let Some(largest) = costliest(math.iter().map(|each| &each.kernel)) {
        let mut by_precision: BTreeMap<Precision, f64> = BTreeMap::new();
        for each in &math {
            *by_precision.entry(each.precision).or_default() += each.kernel.time();
        }
        let main = by_precision.into_iter().max_by(|(_, a), (_, b)| a.total_cmp(b));
        parts.extend(main.map(|(precision, _)| precision.name().to_owned()));
        let tokens = largest.event.launch().and_then(|launch| analysis.serving.at(launch.start(context.trace)));
        parts.extend(tokens.and_then(|tokens| match Phase::of(tokens)? {
            Phase::Decode => Some(format!("decode, batch {}", tokens.decode.requests)),
            phase => Some(format!("{}, {}", phase.name(), counted(batch_size(tokens), "token"))),
        }));
    }
    if inputs.trains {
        parts.push("training".to_owned());
    }
    let steady = analysis.steps.steady();
    let label = |step: Option<&Step>| step.map(Step::label).unwrap_or_default().to_lowercase();
    let (first, last) = (label(steady.clone().next()), label(steady.clone().last()));
    parts.push(match steady.count() {
        _ if analysis.steps.source == Source::Window => "one step".to_owned(),
        0 | 1 => first,
        count => format!("{} from {first} to {last}", counted(count as u64, "steady step")),
    });
    parts.join(", ")
}

/// What limits the step, with its time and spread.
fn bound(inputs: &Inputs, pricer: &Pricer, lever: &Priced) -> String {
    let analysis = inputs.context.analysis;
    let limit = match pricer.baseline.limit {
        _ if lever.is_major() && lever.gains_on_host => "the host, launching kernels",
        _ if lever.is_major() => lever.fix.bound,
        Limiter::Kernels => bound_of_kernels(inputs),
        other => limit_name(other),
    };
    let recorded = analysis.steps.mean_time(analysis.one_off_gap());
    let stalls = recorded - pricer.times.total;
    let without = if 100.0 * stalls >= MIN_STALL_PERCENT * recorded {
        format!(" without {} of profiler stalls and warm-up", duration(stalls))
    } else {
        String::new()
    };
    let spread = match analysis.steps.spread_percent(analysis.one_off_gap()) {
        Some(spread) => format!("spread {}", percentage(spread)),
        None => "spread unknown with one step".to_owned(),
    };
    format!("{limit}; {} a step{without}, {spread} (measured)", duration(pricer.times.total))
}

fn bound_of_kernels(inputs: &Inputs) -> &'static str {
    let time = |bound| inputs.step.kernel_time(|kernel| kernel.roofline_point().map(|point| point.bound) == bound);
    let times =
        [("memory", time(Some(Bound::Memory))), ("compute", time(Some(Bound::Compute))), ("kernel time", time(None))];
    times.into_iter().max_by(|(_, a), (_, b)| a.total_cmp(b)).map_or("kernel time", |(name, _)| name)
}

/// Sentences on the lever's gain, what it assumes and what limits the step next.
fn gain(inputs: &Inputs, pricer: &Pricer, lever: &Priced) -> String {
    let speedup = lever.gain.speedup;
    let is_replayed = lever.is_replayed();
    let program = pricer.program.filter(|_| is_replayed);
    let basis = match (lever.label, program) {
        (Label::Measured, _) => "from a measured experiment".to_owned(),
        (_, Some(program)) => {
            let inferred = if program.infers_waits { ", with waits between streams inferred from timing" } else { "" };
            format!("predicted; replay error {}{inferred}", percentage(program.error_percent.abs()))
        }
        (_, None) if is_replayed => "predicted from kernel times, because the trace has no launches".to_owned(),
        (_, None) => "predicted from all the ranks".to_owned(),
    };
    let of_what = if lever.plan.doubles_work { " the throughput" } else { "" };
    let mut text = format!(
        "{}{of_what}, likely {} ({basis}), if {}.",
        factor(speedup.expected),
        speedup_range(speedup.low, speedup.high),
        lever.plan.assumption,
    );
    if is_replayed {
        text += &format!(" The next limit is {}.", limit_name(lever.gain.limit));
    }
    if lever.best_case > speedup.high {
        text += &format!(" The most that a change of this kind could give is {}.", factor(lever.best_case));
    }
    if program.is_some_and(|program| program.error_percent.abs() > WEAK_PERCENT) {
        text += " The prediction is weak, because the replay does not reproduce this trace well.";
    } else if inputs.step.percent(pricer.times.idle_in(Cause::Unrecorded)) > WEAK_PERCENT {
        text += " The prediction is weak, because much of the GPU's work is missing from the trace.";
    }
    text
}

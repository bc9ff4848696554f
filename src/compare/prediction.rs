//! Checks an earlier report's predicted gain against a trace taken after the change.

use rustc_hash::FxHashSet;

use super::saved_prediction::SavedPrediction;
use super::step_likeness::Mismatch;
use super::{batch, spread};
use crate::report::{Change, Fix, FixStatus, PredictionCheck, PredictionOutcome, Report};
use crate::text::{duration_ms, factor, percentage};

/// A prediction that has no range holds if this much of the time that it promised to save is saved.
const SUPPORTING_SHARE: f64 = 2.0 / 3.0;
/// The spread that is assumed when neither trace has two steady steps.
const ASSUMED_SPREAD_PERCENT: f64 = 2.0;
const NOTABLE_STALLS: f64 = 0.05;
const LARGER_BATCH: &str = "larger-batch";

pub fn check(earlier: &SavedPrediction, later_report: &Report) -> PredictionCheck {
    let later = SavedPrediction::of(later_report);
    let work_ratio = batch::work_ratio(earlier, &later);
    let work = work_ratio.unwrap_or(1.0);
    // The later step is scaled to the earlier one's amount of work.
    let times = [earlier.steps.step_ms, later.steps.step_ms.map(|time| time / work)];
    let spreads = [earlier.steps.spread_percent, later.steps.spread_percent];
    let deviations = [0, 1].map(|side| Some(spreads[side]? * times[side]? / 100.0));
    let step = Change::new(times.map(|time| time.unwrap_or(0.0)), spread::of_difference(deviations));

    let made = made_fix(earlier, &later, work);
    let promise = Promise::of(earlier, &later, made);
    let out_of_scope = other_scope(earlier, &later, work_ratio.is_some(), made.is_some())
        .map(|why| format!("{why}, so the two times say nothing about a change."))
        .or_else(|| unlike_steps(earlier, &later));
    let changes = changes(earlier, &later, work);
    let (outcome, reason) = match (out_of_scope, &promise) {
        (Some(reason), _) => (Some(PredictionOutcome::OutOfScope), reason),
        (None, Some(promise)) => {
            let steps = earlier.step_count().min(later.step_count());
            let Verdict { outcome, reason } = judge(&step, steps, promise.speedup, promise.low);
            (Some(outcome), changes + &reason + &without_stalls(earlier, &later, work))
        }
        (None, None) => (None, format!("The earlier report names no lever. {changes}{}", measured(&step))),
    };
    let is_measured = outcome != Some(PredictionOutcome::OutOfScope) && step.time_ms[1] > 0.0;
    let step = Change { difference_percent: step.difference_percent.filter(|_| is_measured), ..step };
    let next = later_report.next_lever.as_ref();
    PredictionCheck {
        earlier_file: earlier.file(),
        later_file: later.file(),
        outcome,
        reason,
        predicted_speedup: promise.as_ref().map(|promise| promise.speedup),
        lever: promise.map(|promise| promise.change),
        measured_speedup: is_measured.then(|| step.time_ms[0] / step.time_ms[1]),
        step,
        new_bound: next.map(|lever| lever.bound.clone()),
        new_lever: next.map(|lever| lever.lever.clone()),
    }
}

/// The best of the earlier report's priced fixes that the later trace shows to have been made.
fn made_fix<'a>(earlier: &'a SavedPrediction, later: &SavedPrediction, work_ratio: f64) -> Option<&'a Fix> {
    let is_made = |fix: &Fix| match fix.id.as_str() {
        LARGER_BATCH => work_ratio > 1.0,
        id => later.fixes.iter().any(|now| now.id == id && now.status == FixStatus::InUse),
    };
    earlier.fixes.iter().filter(|fix| fix.speedup.is_some()).find(|fix| is_made(fix))
}

/// The prediction that is checked: that of the fix that was made, or else the lever's.
struct Promise {
    change: String,
    speedup: f64,
    low: Option<f64>,
}

impl Promise {
    fn of(earlier: &SavedPrediction, later: &SavedPrediction, made: Option<&Fix>) -> Option<Self> {
        let lever = earlier.next_lever.as_ref();
        let lever_fix = lever.and_then(|lever| earlier.fixes.iter().find(|fix| lever.fix.as_ref() == Some(&fix.id)));
        // Not every change can be seen in a trace, so the lever is taken to be made unless it is still proposed.
        let is_open = |fix: &Fix| later.fixes.iter().any(|now| now.id == fix.id && now.status == FixStatus::Proposed);
        match made.filter(|&fix| Some(fix) != lever_fix && (lever.is_none() || lever_fix.is_some_and(is_open))) {
            Some(fix) => Some(Self {
                change: format!("{}. The later trace shows this change, which was not the lever.", fix.title),
                speedup: fix.speedup?,
                low: fix.low,
            }),
            None => lever.map(|lever| Self {
                change: lever.lever.clone(),
                speedup: lever.predicted_speedup,
                low: lever_fix.and_then(|fix| fix.low),
            }),
        }
    }
}

/// Sentences on a change of precision or batch. Each ends with a space.
fn changes(earlier: &SavedPrediction, later: &SavedPrediction, work_ratio: f64) -> String {
    let mut text = String::new();
    if let Some((before, after)) = changed_precision(earlier, later) {
        text += &format!("The precision changed from {before} to {after}. ");
    }
    if work_ratio != 1.0 {
        text +=
            &format!("A step now holds {} the work, so its time is given for the earlier amount. ", factor(work_ratio));
    }
    text
}

fn changed_precision<'a>(earlier: &'a SavedPrediction, later: &'a SavedPrediction) -> Option<(&'a str, &'a str)> {
    earlier.precision().zip(later.precision()).filter(|(before, after)| before != after)
}

/// A sentence on the gain between the steps that the fixes were priced on, if the profiler's stalls make it another.
fn without_stalls(earlier: &SavedPrediction, later: &SavedPrediction, work_ratio: f64) -> String {
    let (before, after) = (earlier.priced_step_ms(), later.priced_step_ms());
    let recorded = earlier.steps.step_ms.unwrap_or(0.0) / later.steps.step_ms.unwrap_or(0.0);
    if (before / after / recorded - 1.0).abs() >= NOTABLE_STALLS {
        let gain = factor(work_ratio * before / after);
        format!(" The prediction left out the profiler's own stalls, and without them the gain is {gain}.")
    } else {
        String::new()
    }
}

/// A sentence with the step time before and after, and its spread.
fn measured(step: &Change) -> String {
    let [before, after] = step.time_ms.map(duration_ms);
    let spread = match step.spread_ms {
        Some(spread) => format!("with a spread of {}", duration_ms(spread)),
        None => format!(
            "and with one steady step in each trace a spread of {} is assumed",
            percentage(ASSUMED_SPREAD_PERCENT)
        ),
    };
    format!("A step took {before} and now takes {after}, {spread}.")
}

struct Verdict {
    outcome: PredictionOutcome,
    reason: String,
}

/// Sets the change in step time against the predicted one, allowing for the spread. `low` is the end of its range.
fn judge(step: &Change, steps: usize, predicted_speedup: f64, low: Option<f64>) -> Verdict {
    let spread = step.spread_ms.unwrap_or(step.time_ms[0] * ASSUMED_SPREAD_PERCENT / 100.0);
    // The mean of many steps is known better than one step is: to within two standard errors.
    let spread = spread * (2.0 / (steps as f64).sqrt()).min(1.0);
    let saving = |speedup: f64| step.time_ms[0] * (1.0 - 1.0 / speedup.max(1.0));
    let (saved, promised) = (-step.difference_ms, saving(predicted_speedup));
    let is_in_reach = saved + spread >= low.map_or(SUPPORTING_SHARE * promised, saving);
    let is_noise = saved.abs() <= spread;
    let verdict = |outcome, why: &str| Verdict { outcome, reason: format!("{} {why}", measured(step)) };
    if is_noise && is_in_reach {
        verdict(PredictionOutcome::WithinNoise, "The spread hides a gain of the size predicted; record more steps.")
    } else if is_noise {
        verdict(PredictionOutcome::NotSupported, "Nothing changed beyond the spread.")
    } else if saved < 0.0 {
        verdict(PredictionOutcome::NotSupported, "It got slower.")
    } else {
        let outcome =
            if saved > 0.0 && is_in_reach { PredictionOutcome::Supported } else { PredictionOutcome::NotSupported };
        verdict(outcome, &format!("That saves {}, where {} was predicted.", duration_ms(saved), duration_ms(promised)))
    }
}

/// A sentence on why a step of one trace is not a step of the other.
fn unlike_steps(earlier: &SavedPrediction, later: &SavedPrediction) -> Option<String> {
    let why = Mismatch::find(&[earlier.workload(), later.workload()])?.clause(["the earlier trace", "the later trace"]);
    Some(format!("{why}, so the gain cannot be told. Mark the same steps in both programs."))
}

/// Why the prediction was not about this run, as a clause. A new precision or a fix may replace every kernel.
fn other_scope(
    earlier: &SavedPrediction,
    later: &SavedPrediction,
    keeps_shapes: bool,
    has_fix: bool,
) -> Option<String> {
    let has_shapes = earlier.has_shapes() && later.has_shapes();
    let lever = earlier.next_lever.as_ref().and_then(|lever| lever.fix.as_deref());
    if earlier.steps.step_ms.is_none_or(|time| time <= 0.0) {
        Some("The earlier report has no timeline".to_owned())
    } else if let (Some(before), Some(after)) = (&earlier.device.reported_name, &later.device.reported_name)
        && before != after
    {
        Some(format!("The device was {before} and is now {after}"))
    } else if !(keeps_shapes || has_fix && keeps_kernels(earlier, later)) {
        Some("Most of the work has other input shapes".to_owned())
    } else if has_shapes || has_fix || changed_precision(earlier, later).is_some() {
        None
    } else if lever == Some(LARGER_BATCH) && later.serving.is_empty() {
        Some("The lever was a larger batch, and without shapes the traces do not show the batch".to_owned())
    } else {
        (!keeps_kernels(earlier, later)).then(|| "The two traces have almost no kernel in common".to_owned())
    }
}

/// Whether at least a tenth of the earlier kernel time is in kernels that the later trace also runs.
fn keeps_kernels(earlier: &SavedPrediction, later: &SavedPrediction) -> bool {
    let names: FxHashSet<&str> = later.kernels.iter().map(|kernel| kernel.name.as_str()).collect();
    let kept = earlier.kernels.iter().filter(|kernel| names.contains(kernel.name.as_str()));
    let kept_ms: f64 = kept.filter_map(|kernel| kernel.time_ms).sum();
    let all_ms: f64 = earlier.kernels.iter().filter_map(|kernel| kernel.time_ms).sum();
    10.0 * kept_ms >= all_ms
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render;
    use crate::testing::Script;

    #[test]
    fn a_promise_of_30_ms_in_90_is_judged_by_what_was_saved() {
        use PredictionOutcome::*;
        let outcome = |after: f64, spread: f64| judge(&Change::new([90.0, after], Some(spread)), 4, 1.5, None).outcome;
        let outcomes = [50.0, 70.0, 72.0, 89.5, 100.0].map(|after| outcome(after, 1.0));
        assert_eq!(outcomes, [Supported, Supported, NotSupported, NotSupported, NotSupported]);
        assert_eq!([outcome(80.0, 15.0), outcome(92.0, 25.0)], [WithinNoise; 2]);
        assert_eq!(judge(&Change::new([90.0, 80.0], Some(15.0)), 64, 1.5, None).outcome, NotSupported);
    }

    /// Fifty GEMMs of 30 µs a step, which the host launches `pause` µs apart.
    fn run(device: &str, args: &str, pause: f64) -> Report {
        let mut script = Script::h100().on_device(device);
        for step in 0..4 {
            script.annotation(&format!("ProfilerStep#{step}"), |script| {
                script.repeat(50, |script| {
                    script.host(pause);
                    script.op("aten::mm", args, "gemm", 30.0);
                });
            });
        }
        script.report()
    }

    const H100: &str = "NVIDIA H100 80GB HBM3";
    const SMALL: &str = "bf16[2048,2048] bf16[2048,2048]";

    #[test]
    fn an_export_gives_the_same_check_as_its_trace() {
        let (before, after) = (run(H100, SMALL, 80.0), run(H100, SMALL, 0.0));
        let exported = SavedPrediction::read("before.json", render::json(&before).as_bytes()).unwrap();
        let checked = check(&exported, &after);
        assert_eq!(checked, check(&SavedPrediction::of(&before), &after));
        assert_eq!(checked.outcome, Some(PredictionOutcome::Supported), "{checked:#?}");
        assert!((checked.measured_speedup.unwrap() - 3.0).abs() < 0.01);
        assert_eq!(check(&exported, &before).outcome, Some(PredictionOutcome::NotSupported));
    }

    #[test]
    fn a_change_of_precision_or_batch_is_judged() {
        let before = SavedPrediction::of(&run(H100, "f32[1024,2048] f32[2048,2048]", 0.0));
        let narrower = check(&before, &run(H100, "bf16[1024,2048] bf16[2048,2048]", 0.0));
        assert!(narrower.reason.starts_with("The precision changed from FP32 to BF16."), "{narrower:?}");
        assert_eq!(narrower.measured_speedup, Some(1.0));
        let doubled = check(&before, &run(H100, "f32[2048,2048] f32[2048,2048]", 0.0));
        assert!(doubled.reason.contains("holds 2.00× the work"), "{doubled:?}");
        assert_eq!(doubled.measured_speedup, Some(2.0));
    }

    #[test]
    fn the_fix_that_was_made_is_checked_if_it_was_not_the_lever() {
        let running = |kernel: &'static str, micros: f64| {
            let mut script = Script::h100();
            script.repeat(6, |script| script.op("aten::mm", "", kernel, micros));
            script.report()
        };
        let before = running("ampere_sgemm_128x64_tn", 4_000.0);
        let checked = check(&SavedPrediction::of(&before), &running("sm90_xmma_gemm_f32f32_tf32f32_f32", 1_000.0));
        assert_eq!(before.fixes[0].id, "mixed-precision");
        assert_eq!(checked.predicted_speedup, before.fix("tf32").unwrap().speedup);
        assert_eq!(checked.outcome, Some(PredictionOutcome::Supported), "{checked:?}");
    }

    #[test]
    fn the_low_end_of_a_range_decides_where_there_is_one() {
        let outcome = |after: f64| judge(&Change::new([90.0, after], Some(0.1)), 4, 3.0, Some(1.5)).outcome;
        assert_eq!([outcome(59.0), outcome(62.0)], [PredictionOutcome::Supported, PredictionOutcome::NotSupported]);
    }

    #[test]
    fn another_device_or_model_is_out_of_scope() {
        let before = SavedPrediction::of(&run(H100, SMALL, 80.0));
        let others =
            [("NVIDIA B200", SMALL, "The device was"), (H100, "bf16[1024,768] bf16[768,2048]", "other input shapes")];
        for (device, args, why) in others {
            let checked = check(&before, &run(device, args, 0.0));
            assert_eq!((checked.outcome, checked.measured_speedup), (Some(PredictionOutcome::OutOfScope), None));
            assert!(checked.reason.contains(why), "{}", checked.reason);
        }
    }

    #[test]
    fn a_damaged_or_newer_export_is_refused_by_name() {
        let text = render::json(&run(H100, SMALL, 0.0));
        let refusal = |text: &str| SavedPrediction::read("a.json", text.as_bytes()).err().unwrap();
        assert!(refusal(&text[..900]).starts_with("a.json looks like a JSON export of Ridgepoint, but"));
        assert!(refusal(&text.replacen("\"schema_version\": 1", "\"schema_version\": 9", 1)).contains("version 9"));
    }
}

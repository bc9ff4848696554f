//! The scorecard of a steady step: its throughput, and how much of the device it uses.

use std::collections::BTreeMap;

use crate::analysis::Analysis;
use crate::analysis::phases::TrainingPhase;
use crate::analysis::sample::StepSample;
use crate::analysis::steps::{Step, median};
use crate::analysis::throughput::Batch;
use crate::cost::{Lane, StepRole};
use crate::findings::Context;
use crate::hardware::{self, Basis, Peak, Precision, Unit};
use crate::math::percent;
use crate::report::Scorecard;
use crate::text::percentage;
use crate::trace::millis;

/// With the work of less kernel time than this known, a utilisation would mislead.
const MIN_MODELLED_PERCENT: f64 = 80.0;
/// A chosen range of fewer steps than this may hold no whole one.
const MIN_STEPS_IN_RANGE: usize = 3;

/// Sums over the sampled steps.
#[derive(Default)]
struct StepWork {
    /// Kernel time: all of it, that with FLOPs, that with bytes, and that whose work is inferred.
    time: f64,
    modelled: f64,
    with_bytes: f64,
    inferred: f64,
    bytes: f64,
    matrix_flops: f64,
    recomputed_flops: f64,
    /// The matrix FLOPs under each peak.
    by_peak: BTreeMap<(Unit, Precision), f64>,
}

impl StepWork {
    fn of(context: &Context, sample: &StepSample, phases: Option<&[TrainingPhase]>) -> Self {
        let (analysis, mut work) = (context.analysis, Self::default());
        for (position, &index) in sample.events.iter().enumerate() {
            let event = &analysis.events[index];
            let Some(call) = event.call().map(|call| &analysis.calls[call]) else { continue };
            let row = &analysis.rows[call.row];
            let time = if event.lane == Lane::Compute { event.duration() as f64 } else { 0.0 };
            work.time += time;
            let Some(cost) = row.cost.as_ref().filter(|_| !row.transfer) else { continue };
            work.modelled += time;
            work.with_bytes += if cost.bytes.is_some() { time } else { 0.0 };
            work.inferred += if row.inferred.is_some() { time } else { 0.0 };
            if analysis.event_ids(call)[0] != index {
                continue;
            }
            let share = row.totals.share_inside();
            work.bytes += share * cost.bytes.unwrap_or(0.0);
            if cost.unit == Unit::Matrix {
                let flops = share * cost.flops;
                work.matrix_flops += flops;
                if phases.is_some_and(|phases| phases[position] == TrainingPhase::Recompute) {
                    work.recomputed_flops += flops;
                }
                if let Some(peak) = context.roofline_points[call.row].and_then(|point| point.peak) {
                    *work.by_peak.entry((peak.unit, peak.precision)).or_default() += flops;
                }
            }
        }
        work
    }

    /// The peak of the precision that does the most matrix FLOPs.
    fn main_peak(&self, context: &Context) -> Option<Peak> {
        let (&(unit, precision), _) = self.by_peak.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
        context.device?.peak(unit, precision)
    }
}

/// `step` is the time of a steady step, in nanoseconds.
pub fn scorecard(
    context: &Context,
    sample: &StepSample,
    phases: Option<&[TrainingPhase]>,
    batch: Option<Batch>,
    step: f64,
) -> Scorecard {
    let work = StepWork::of(context, sample, phases);
    let mut card = Scorecard {
        step_ms: step / 1e6,
        steps: context.analysis.steps.steady().count(),
        is_whole_window: is_whole_window(context.analysis),
        modelled_percent: percent(work.modelled, work.time),
        inferred_percent: percent(work.inferred, work.time),
        ..Scorecard::default()
    };
    match whole_batch(context, batch) {
        Ok(batch) => add_throughput(&mut card, context.analysis, batch),
        Err(sentence) => card.without_throughput = Some(sentence.to_owned()),
    }
    // Work in each nanosecond is giga-work in each second.
    let rate = |sum: f64| sample.per_step(sum) / step;
    card.without_mfu = add_mfu(&mut card, context, &work, rate).err();
    card.without_mbu = add_mbu(&mut card, context, &work, rate).err();
    card
}

fn is_whole_window(analysis: &Analysis) -> bool {
    let [only] = &analysis.steps.list[..] else { return false };
    match &analysis.chosen {
        Some(part) => part.step.is_none(),
        None => analysis.serving_phase(only).is_none(),
    }
}

fn whole_batch(context: &Context, batch: Option<Batch>) -> Result<Batch, &'static str> {
    let analysis = context.analysis;
    if analysis.chosen.as_ref().is_some_and(|part| part.step.is_none() && part.offsets.length() < part.whole_length)
        && analysis.steps.list.len() < MIN_STEPS_IN_RANGE
    {
        return Err("The chosen range may cut a step. Choose a step, or a longer range.");
    }
    batch.ok_or(if analysis.serving.list().iter().any(|step| step.role != StepRole::Target) {
        "With speculative decoding, a trace does not show how many tokens were accepted."
    } else if analysis.inference.fit.lacks_model() {
        "Give the model and the batch, or profile with `record_shapes=True`."
    } else {
        "Give the batch size of a step, and any sequence length, under Model and batch or with `--batch` and `--seq-len`."
    })
}

fn add_throughput(card: &mut Scorecard, analysis: &Analysis, batch: Batch) {
    let figures = (Some(batch.count), Some(1e3 * batch.count / card.step_ms));
    if batch.is_tokens {
        (card.tokens_per_step, card.tokens_per_s) = figures;
    } else {
        (card.samples_per_step, card.samples_per_s) = figures;
    }
    card.counted_from = Some(batch.source);
    if let Some(decode) = batch.decode {
        // The mean also has the time in which a server has no requests.
        let usual_ms = median(analysis.steps.steady().map(Step::time)).map_or(card.step_ms, millis).min(card.step_ms);
        card.time_per_output_token_ms = Some(usual_ms / decode.passes);
        card.decode_batch = Some(batch.count / decode.passes);
        card.mean_context = decode.mean_context;
    }
}

fn add_mfu(card: &mut Scorecard, context: &Context, work: &StepWork, rate: impl Fn(f64) -> f64) -> Result<(), String> {
    check_coverage(context, percent(work.modelled, work.time))?;
    if work.matrix_flops == 0.0 {
        return Err("The step has no matrix work.".to_owned());
    }
    let (Some(device), Some(listed)) = (context.device, work.main_peak(context)) else {
        return Err(
            "The device's matrix peak for this precision is unknown. Choose a device, or give its peaks.".to_owned()
        );
    };
    let peak = hardware::data_sheet_peak(device, listed);
    let share_of = |flops: f64, peak: Peak| percent(rate(flops), 1e3 * peak.tflops);
    let model_flops = work.matrix_flops - work.recomputed_flops;
    if share_of(work.matrix_flops, peak) > 100.0 {
        return Err("The modelled FLOPs are above the device's peak, so one of the two is wrong.".to_owned());
    }
    card.mfu_percent = Some(share_of(model_flops, peak));
    card.hfu_percent = Some(share_of(work.matrix_flops, peak));
    card.achievable_mfu_percent = (listed.basis == Basis::Achievable).then(|| share_of(model_flops, listed));
    card.peak = Some(peak);
    Ok(())
}

fn add_mbu(card: &mut Scorecard, context: &Context, work: &StepWork, rate: impl Fn(f64) -> f64) -> Result<(), String> {
    check_coverage(context, percent(work.with_bytes, work.time))?;
    let device = context.device.ok_or("The device's bandwidth is unknown. Choose a device, or give its peaks.")?;
    let mbu = percent(rate(work.bytes), device.memory_bandwidth_gb_s);
    if mbu > 100.0 {
        return Err(
            "The modelled bytes are above the memory's bandwidth, so much of them must come from the cache.".to_owned()
        );
    }
    card.mbu_percent = Some(mbu);
    card.bandwidth_gb_s = Some(device.memory_bandwidth_gb_s);
    card.bandwidth_basis = Some(device.bandwidth_basis);
    Ok(())
}

fn check_coverage(context: &Context, known: f64) -> Result<(), String> {
    if known >= MIN_MODELLED_PERCENT {
        return Ok(());
    }
    let Context { analysis, .. } = context;
    let fit = &analysis.inference.fit;
    let remedy = if fit.lacks_model() {
        " Add the model's `config.json`."
    } else if fit.need.is_some() {
        " Give the sizes that the roofline asks for."
    } else if analysis.rows.iter().any(|row| row.has_shapes()) {
        ""
    } else {
        " Profile with PyTorch's `record_shapes=True`."
    };
    Err(format!(
        "The work of {} of kernel time is known, and {} is needed.{remedy}",
        percentage(known),
        percentage(MIN_MODELLED_PERCENT)
    ))
}

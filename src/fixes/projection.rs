//! Replays a steady step on another GPU. `docs/scorecard.md` has the method and its errors.

use std::collections::BTreeSet;

use super::pricing::{Pricer, limit_name};
use super::step::{SteadyStep, StepEvent};
use crate::analysis::copies::crosses_host;
use crate::analysis::intervals::UnionLength;
use crate::analysis::replay::{Case, Edit, Estimate, ReplayProgram};
use crate::analysis::timeline::Timeline;
use crate::cost::{KernelType, Lane};
use crate::findings::Context;
use crate::hardware::{self, Basis, Device, Peak, Precision, Unit};
use crate::report::{DeviceKind, Projection, Segment};
use crate::text::percentage;
use crate::trace::Nanos;

/// How much longer or shorter a kernel may take than its roofs suggest, as a factor. Another vendor has other libraries.
const SAME_VENDOR_MARGIN: f64 = 1.15;
const OTHER_VENDOR_MARGIN: f64 = 1.25;
/// A smaller share of the step is not worth a sentence.
const MIN_NAMED_PERCENT: f64 = 5.0;

struct Scaler<'a> {
    context: &'a Context<'a>,
    from: &'a Device,
    to: &'a Device,
    margin: f64,
    /// The precisions that the step uses and the other GPU lacks.
    lacking: BTreeSet<Precision>,
    /// The time of the kernels whose work is unknown.
    unrated: f64,
}

/// Gives `None` unless the trace ran on a GPU whose peaks are known.
pub fn project(context: &Context, program: Option<&ReplayProgram>, to: &Device) -> Option<Projection> {
    let from = context.device.filter(|_| context.device_kind() == DeviceKind::Gpu)?;
    let margin = match from.vendor {
        _ if from == to => 1.0,
        Some(_) if from.vendor == to.vendor => SAME_VENDOR_MARGIN,
        _ => OTHER_VENDOR_MARGIN,
    };
    let step = SteadyStep::of(context);
    let mut scaler = Scaler { context, from, to, margin, lacking: BTreeSet::new(), unrated: 0.0 };
    let edits: Vec<Edit> = step.events().filter_map(|event| scaler.edit(&event)).collect();

    let pricer = Pricer::new(context.analysis, program, &step.times);
    let [slow, expected, fast] = [Case::Low, Case::Expected, Case::High].map(|case| pricer.outcome(&edits, case));
    let before_ms = step.times.total / 1e6;
    let step_ms = before_ms / expected.ratio;
    Some(Projection {
        device: to.name.clone(),
        step_ms,
        low_ms: (before_ms / fast.ratio).min(step_ms),
        high_ms: (before_ms / slow.ratio).max(step_ms),
        before_ms,
        limit: limit_name(expected.limit).to_owned(),
        before: split(context, program, &step, &[], before_ms),
        after: split(context, program, &step, &edits, step_ms),
        assumptions: scaler.assumptions(&step, program.is_some()),
    })
}

/// How a step of `step_ms` divides after the edits.
fn split(
    context: &Context,
    program: Option<&ReplayProgram>,
    step: &SteadyStep,
    edits: &[Edit],
    step_ms: f64,
) -> Vec<Segment> {
    let timeline = match program {
        Some(program) => program.predict_split(context.analysis, edits),
        None => split_without_launches(context, step, edits, step_ms),
    };
    timeline.breakdown_of_step(step_ms)
}

/// Without a replay, each event keeps only the time that it adds to those before it, scaled by its edit.
fn split_without_launches(context: &Context, step: &SteadyStep, edits: &[Edit], step_ms: f64) -> Timeline {
    let (mut edits, mut events) = (edits.iter().peekable(), Vec::new());
    let (mut busy, mut clock) = (UnionLength::default(), Nanos::default());
    for each in step.events() {
        let factor = match edits.next_if(|edit| matches!(edit, Edit::ScaleEvent(index, _) if *index == each.index)) {
            Some(Edit::ScaleEvent(_, factor)) => factor.expected,
            _ => 1.0,
        };
        let mut event = *each.event;
        let added = busy.add(event.interval());
        (event.start, event.end) = (clock, clock.saturating_add((added as f64 * factor) as Nanos));
        clock = event.end;
        events.push(event);
    }
    Timeline::of(&events, 0, |event| context.analysis.category_of(event))
        .per_step(step.count as usize, (step_ms * 1e6) as Nanos)
}

impl Scaler<'_> {
    fn edit(&mut self, event: &StepEvent) -> Option<Edit> {
        let by_bandwidth = self.from.memory_bandwidth_gb_s / self.to.memory_bandwidth_gb_s;
        let factor = match event.event.lane {
            Lane::Communication => Estimate::exactly(self.from.link_gb_s? / self.to.link_gb_s?),
            Lane::Copy if crosses_host(event.name()) => return None,
            Lane::Copy => Estimate::exactly(by_bandwidth),
            Lane::Compute => {
                let by_roofs = match self.by_roofs(event) {
                    Some(factor) => Estimate::exactly(factor),
                    None => self.by_kind(event, by_bandwidth),
                };
                // A kernel that leaves SMs empty gains nothing from more of them.
                if self.fills_neither(event) {
                    Estimate::new(by_roofs.low.max(1.0), 1.0, by_roofs.high.min(1.0))
                } else {
                    by_roofs
                }
            }
        };
        Some(event.with_work_scaled(Estimate::new(
            factor.low * self.margin,
            factor.expected,
            factor.high / self.margin,
        )))
    }

    /// The time at the other GPU's roof over that at this one's. Another roof may bind there.
    fn by_roofs(&mut self, event: &StepEvent) -> Option<f64> {
        let (point, cost) = (event.roofline_point()?, event.row()?.cost.as_ref()?);
        let [from_tflops, to_tflops] = point.peak.and_then(|peak| self.rates(peak)).unwrap_or([f64::INFINITY; 2]);
        let ideal = |tflops: f64, device: &Device| {
            Some((cost.flops / (tflops * 1e3)).max(cost.bytes? / device.memory_bandwidth_gb_s))
        };
        Some(ideal(to_tflops, self.to)? / ideal(from_tflops, self.from)?).filter(|factor| factor.is_finite())
    }

    /// Without its work, a matrix kernel may be bound by either roof, and any other is taken to be bound by memory.
    fn by_kind(&mut self, event: &StepEvent, by_bandwidth: f64) -> Estimate {
        self.unrated += event.time();
        let is_matrix = event.kind().is_matrix() || event.kind() == KernelType::Attention;
        let named =
            crate::cost::precision_in_name(event.name()).and_then(|precision| self.from.peak(Unit::Matrix, precision));
        let peak = named.or(self.from.peak(Unit::Matrix, Precision::Fp16)).filter(|_| is_matrix);
        let Some([from, to]) = peak.and_then(|peak| self.rates(peak)) else { return Estimate::exactly(by_bandwidth) };
        let by_compute = from / to;
        Estimate::new(by_compute.max(by_bandwidth), (by_compute * by_bandwidth).sqrt(), by_compute.min(by_bandwidth))
    }

    /// The TFLOP/s of both GPUs for work that has this peak on the first.
    fn rates(&mut self, peak: Peak) -> Option<[f64; 2]> {
        let exact = self.to.peak(peak.unit, peak.precision);
        if exact.is_none() && peak.unit == Unit::Matrix && peak.precision != Precision::Fp32 {
            self.lacking.insert(peak.precision);
        }
        let wider: &[Precision] = match peak.precision {
            Precision::Fp4 => &[Precision::Fp8, Precision::Fp16],
            Precision::Fp8 | Precision::Int8 | Precision::Bf16 => &[Precision::Fp16],
            _ => &[Precision::Fp32],
        };
        let other = exact
            .or_else(|| wider.iter().find_map(|&precision| self.to.peak(peak.unit, precision)))
            .or(self.to.peak(Unit::Vector, Precision::Fp32))?;
        // A benchmark's rate is set only against another benchmark's.
        if peak.basis == Basis::Achievable && other.basis == Basis::Achievable {
            return Some([peak.tflops, other.tflops]);
        }
        Some([hardware::data_sheet_peak(self.from, peak).tflops, hardware::data_sheet_peak(self.to, other).tflops])
    }

    fn fills_neither(&self, event: &StepEvent) -> bool {
        let blocks = event.event.geometry(self.context.trace, self.context.gpu).blocks;
        let sms = self.from.sm_count.min(self.to.sm_count).unwrap_or(0);
        blocks > 0 && 2 * blocks <= u64::from(sms)
    }

    fn assumptions(&self, step: &SteadyStep, has_launches: bool) -> Vec<String> {
        let mut sentences = vec![
            "Each kernel keeps its share of the roof that binds it, and the model is taken to fit in the memory.".to_owned(),
            if has_launches {
                "The host keeps its recorded speed, with what the profiler costs it, and so do copies to and from it."
            } else {
                "The trace has no launches to replay, so its idle time stays as it is, and the host may limit the step sooner."
            }
            .to_owned(),
        ];
        let unrated = step.percent(self.unrated / step.count);
        if unrated >= MIN_NAMED_PERCENT {
            sentences.push(format!(
                "Kernels with unknown work take {} of the step. They are scaled by their kind, which widens the range.",
                percentage(unrated)
            ));
        }
        for precision in &self.lacking {
            sentences.push(format!(
                "No {} matrix peak is known for the {}, so that work runs at the rate of a wider type.",
                precision.name(),
                self.to.name
            ));
        }
        if step.percent(step.times.communication) >= MIN_NAMED_PERCENT {
            sentences.push(
                if self.from.link_gb_s.and(self.to.link_gb_s).is_some() {
                    "Collectives are scaled by the GPUs' own links. A network between nodes, or a wait for a slow rank, would not change."
                } else {
                    "Collectives keep their time, because the link of one of the GPUs is unknown."
                }
                .to_owned(),
            );
        }
        sentences
    }
}

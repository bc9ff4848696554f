//! The precision of a step's math, and how much faster a lower one would be.

use super::inputs::Inputs;
use super::step::StepEvent;
use crate::analysis::replay::Estimate;
use crate::cost::{Category, KernelType, Role, Work};
use crate::hardware::{Device, Precision, Unit};
use crate::trace::Vendor;

/// The share of a peak that a large GEMM reaches, and that a convolution does.
const GEMM_EFFICIENCY: f64 = 0.8;
const CONVOLUTION_EFFICIENCY: f64 = 0.45;
const BANDWIDTH_EFFICIENCY: f64 = 0.7;
/// What a matrix kernel needs to start and drain.
const FIXED_NANOS: f64 = 4_000.0;
/// Without shapes, this share of GEMM time is taken to be bound by memory.
const MEMORY_BOUND_SHARE: f64 = 0.1;
/// Convolutions have few channels in places, and gain no more than this from any precision.
const MAX_CONVOLUTION_GAIN: f64 = 3.5;
/// The range round an expected time, with shapes and without.
const SPREAD_WITH_SHAPES: Estimate = Estimate::new(1.4, 1.0, 0.8);
const SPREAD_WITHOUT_SHAPES: Estimate = Estimate::new(1.45, 1.0, 0.74);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Gemm,
    Convolution,
    Attention,
}

/// A GEMM, convolution or attention kernel whose precision is known.
#[derive(Clone, Copy)]
pub struct MathKernel<'a> {
    pub kernel: StepEvent<'a>,
    pub family: Family,
    pub precision: Precision,
}

pub fn math_kernels<'a>(inputs: &Inputs<'a>) -> Vec<MathKernel<'a>> {
    inputs.step.kernels().filter_map(MathKernel::of).collect()
}

impl<'a> MathKernel<'a> {
    pub fn of(kernel: StepEvent<'a>) -> Option<Self> {
        let is_in_convolution =
            kernel.row().is_some_and(|row| matches!(row.category, Category::ConvFwd | Category::ConvBwd));
        let family = match kernel.kind() {
            KernelType::Convolution => Family::Convolution,
            // FFT and Winograd convolutions run GEMM kernels.
            KernelType::Gemm if is_in_convolution => Family::Convolution,
            KernelType::Gemm | KernelType::MoeGemm => Family::Gemm,
            KernelType::Attention => Family::Attention,
            _ => return None,
        };
        let cost = kernel.row().and_then(|row| row.cost.as_ref()).filter(|cost| cost.unit == Unit::Matrix);
        let of_peak = kernel.roofline_point().and_then(|point| point.peak).filter(|_| cost.is_some());
        let of_op = of_peak.map(|peak| peak.precision).or(cost.and_then(|cost| cost.precision));
        let precision = match (kernel.traits.precision, of_op) {
            // The helper kernels of a 16-bit op work on its fp32 partial sums.
            (Some(Precision::Fp32), Some(of_op)) if of_op > Precision::Tf32 => of_op,
            (by_name, of_op) => by_name.or(of_op)?,
        };
        Some(Self { kernel, family, precision })
    }

    /// The factor on the time of a GEMM or convolution that moves to the `target` precision.
    pub fn factor_at(&self, target: Precision, device: Option<&Device>) -> Estimate {
        let byte_factor = if target == Precision::Tf32 { 1.0 } else { 0.5 };
        let time = self.kernel.time().max(1.0);
        let (factor, spread) = match device.and_then(|device| self.factor_from_shapes(target, byte_factor, device)) {
            Some(factor) => (factor, SPREAD_WITH_SHAPES),
            None => {
                let gain = self.gain_from_peaks(target, byte_factor, device);
                ((FIXED_NANOS + (time - FIXED_NANOS).max(0.0) / gain) / time, SPREAD_WITHOUT_SHAPES)
            }
        };
        let least = if self.family == Family::Convolution { 1.0 / MAX_CONVOLUTION_GAIN } else { 0.0 };
        let factor = factor.clamp(least, 1.0);
        // Even at the low end, half of the expected saving is kept.
        spread.map(|spread| (factor * spread).min((1.0 + factor) / 2.0))
    }

    fn factor_from_shapes(&self, target: Precision, byte_factor: f64, device: &Device) -> Option<f64> {
        let row = self.kernel.row()?;
        let cost =
            row.cost.as_ref().filter(|cost| matches!(cost.work, Work::Gemm { .. } | Work::Convolution { .. }))?;
        let efficiency = if self.family == Family::Gemm { GEMM_EFFICIENCY } else { CONVOLUTION_EFFICIENCY };
        let arithmetic = cost.flops / (efficiency * device.peak(Unit::Matrix, target)?.tflops * 1e3);
        let memory = byte_factor * cost.bytes? / (BANDWIDTH_EFFICIENCY * device.memory_bandwidth_gb_s);
        Some((FIXED_NANOS + arithmetic.max(memory)) / row.totals.mean())
    }

    fn gain_from_peaks(&self, target: Precision, byte_factor: f64, device: Option<&Device>) -> f64 {
        // fp32 GEMMs stay far below the peak on the GeForce parts whose peaks are closest, so some gain is certain.
        let (usual, least) = match (self.precision, target) {
            (Precision::Tf32, _) => (1.8, 1.5),
            (_, Precision::Tf32) => (2.5, 1.35),
            _ => (4.5, 2.5),
        };
        let peak = |precision| device?.peak(Unit::Matrix, precision).or(device?.peak(Unit::Vector, precision));
        match peak(target).zip(peak(self.precision)) {
            _ if self.kernel.traits.role == Some(Role::MatrixVector) => 1.0 / byte_factor,
            Some((after, before)) => {
                // A kernel that is on the matrix units already is as far from its peak as the new one will be.
                let efficiency = if self.precision == Precision::Tf32 { 1.0 } else { GEMM_EFFICIENCY };
                let arithmetic = (1.0 - MEMORY_BOUND_SHARE) * before.tflops / (efficiency * after.tflops);
                (1.0 / (arithmetic + MEMORY_BOUND_SHARE * byte_factor)).max(least)
            }
            None => usual,
        }
    }
}

/// Whether a kernel's name or its op's types show weights, or a KV cache, of 8 bits or fewer.
pub fn has_narrow_weights(kernel: &StepEvent) -> bool {
    kernel.traits.has_narrow_weights || MathKernel::of(*kernel).is_some_and(|math| math.precision >= Precision::Fp8)
}

/// Whether the GPU has matrix units for this precision. `None` if nothing says which GPU it is.
pub fn has_units_for(inputs: &Inputs, precision: Precision) -> Option<bool> {
    let context = inputs.context;
    if let Some(device) = context.device {
        return Some(device.peak(Unit::Matrix, precision).is_some());
    }
    let record = context.trace.device_record(context.gpu);
    let by_record = record.and_then(|record| record.compute.filter(|_| record.vendor != Some(Vendor::Amd)));
    let generation = by_record.map(|(major, _)| major).or_else(|| {
        let of_name = |name: &str| match name {
            _ if ["ampere_", "sm80", "sm90", "sm100", "cutlass_80"].iter().any(|mark| name.contains(mark)) => Some(8),
            _ if name.contains("volta_") || name.contains("turing_") => Some(7),
            _ => name.contains("maxwell_").then_some(5),
        };
        inputs.step.kernels().filter(|kernel| kernel.kind().is_matrix()).find_map(|kernel| of_name(kernel.name()))
    })?;
    // The GTX 16 series is Turing without its tensor cores.
    let lacks_units = record.is_some_and(|record| record.name.contains("GTX"));
    Some(!lacks_units && generation >= if precision == Precision::Fp16 { 7 } else { 8 })
}

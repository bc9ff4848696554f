//! How close a row comes to the device's roofs.

use super::OpSignature;
use crate::cost::{self, Cost, Work};
use crate::hardware::{Device, Peak, Precision, Unit};
use crate::report::Bound;
use crate::trace::{Trace, Vendor};

/// Up to this efficiency, beating the roof is put down to noise in the timing and the peak.
pub const NOISE_LIMIT: f64 = 110.0;

/// How many times faster than the memory a last-level cache can be. The factor is larger over slower memory.
const CACHE_SPEED: f64 = 4.0;
const CACHE_SPEED_OVER_SLOW_MEMORY: f64 = 8.0;
const SLOW_MEMORY_GB_S: f64 = 1500.0;
/// The factor for data that fills over half of the cache. It shares the cache with other data, so much of it misses.
const CROWDED_CACHE_SPEED: f64 = 2.0;

/// Where an op signature lies on a device's roofline.
#[derive(Clone, Copy, Debug)]
pub struct RooflinePoint {
    /// The percentage of its roof that it reaches, as a mean over the calls.
    pub efficiency: f64,
    pub bound: Bound,
    pub peak: Option<Peak>,
    /// Nanoseconds that one call would take at the roof.
    pub ideal: f64,
    pub position: RoofPosition,
}

/// Whether a point lies below, at or above its roof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoofPosition {
    BelowRoof,
    AtRoof,
    /// Above the memory roof, by no more than the last-level cache can explain.
    Cached,
    /// Above the roof for no known reason.
    Anomaly,
}

/// Puts a row on the roofline. Gives `None` for a host transfer, or when its bytes or a needed peak are unknown.
pub fn rate(trace: &Trace, row: &OpSignature, device: &Device) -> Option<RooflinePoint> {
    if row.transfer {
        return None;
    }
    rate_work(row.cost.as_ref()?, math_kernel(trace, row), row.totals.harmonic_mean()?, device)
}

/// Puts work that `kernel` did in `time` nanoseconds on the roofline.
pub fn rate_work(cost: &Cost, kernel: &str, time: f64, device: &Device) -> Option<RooflinePoint> {
    let bytes = cost.bytes?;
    let peak = peak(cost, kernel, time, device);
    let compute = match peak {
        Some(peak) => cost.flops / (peak.tflops * 1e3),
        // Without its peak a GEMM could be far from the memory roof and still be at its limit.
        None if cost.unit == Unit::Matrix => return None,
        None => 0.0,
    };
    let memory = bytes / device.memory_bandwidth_gb_s;
    let (ideal, bound) = if compute >= memory { (compute, Bound::Compute) } else { (memory, Bound::Memory) };
    if ideal <= 0.0 || ideal.is_nan() {
        return None;
    }
    let efficiency = 100.0 * ideal / time;
    let cache_explains = efficiency <= 100.0 * speed_from_cache(bytes, device);
    let position = match efficiency {
        ..=100.0 => RoofPosition::BelowRoof,
        _ if cache_explains && bound == Bound::Memory && compute < time => RoofPosition::Cached,
        ..=NOISE_LIMIT => RoofPosition::AtRoof,
        _ => RoofPosition::Anomaly,
    };
    Some(RooflinePoint { efficiency, bound, peak, ideal, position })
}

/// The kernel that does a row's arithmetic. Its longest kernel may only change the layout for that one.
fn math_kernel<'t>(trace: &'t Trace, row: &OpSignature) -> &'t str {
    let longest = &trace.strings[row.longest_kernel];
    if row.kernels.len() < 2 || !matches!(row.work(), Some(Work::Convolution { .. })) {
        return longest;
    }
    let mut names = [longest].into_iter().chain(row.kernels.iter().map(|&name| &trace.strings[name]));
    names.find(|name| cost::kernel_type(name).is_matrix()).unwrap_or(longest)
}

/// The most that the last-level cache can multiply the memory bandwidth by, for a call that moves this many bytes.
fn speed_from_cache(bytes: f64, device: &Device) -> f64 {
    let cache = device.last_level_cache_bytes.unwrap_or(0) as f64;
    if bytes > cache {
        1.0
    } else if bytes > cache / 2.0 {
        CROWDED_CACHE_SPEED
    } else if device.memory_bandwidth_gb_s < SLOW_MEMORY_GB_S {
        CACHE_SPEED_OVER_SLOW_MEMORY
    } else {
        CACHE_SPEED
    }
}

/// The peak that applies to work that took `time` nanoseconds. For an fp32 GEMM, the kernel's name tells whether it ran
/// in TF32. Where the name does not, a rate above the fp32 peak does.
fn peak(cost: &Cost, kernel: &str, time: f64, device: &Device) -> Option<Peak> {
    let (unit, precision) = (cost.unit, cost.precision?);
    if (unit, precision) != (Unit::Matrix, Precision::Fp32) {
        // A GPU without matrix units runs GEMMs on its vector units.
        let has_matrix_units = device.peaks.iter().any(|peak| peak.unit == Unit::Matrix);
        return device.peak(if has_matrix_units { unit } else { Unit::Vector }, precision);
    }
    let fp32 = device.peak(Unit::Matrix, Precision::Fp32).or_else(|| device.peak(Unit::Vector, Precision::Fp32));
    let named = match device.vendor {
        Some(Vendor::Amd) if kernel.to_lowercase().contains("xf32") || kernel.contains("_MX_") => Some(true),
        // Tensile always names it.
        Some(Vendor::Amd) => kernel.starts_with("Cijk_").then_some(false),
        _ => cost::uses_tensor_cores(kernel),
    };
    // A Winograd or FFT convolution beats the peak by doing less work.
    let outruns_fp32 = !matches!(cost.work, Work::Convolution { .. })
        && fp32.is_some_and(|peak| 100.0 * cost.flops / (peak.tflops * 1e3 * time) > NOISE_LIMIT);
    if named.unwrap_or(outruns_fp32) { device.peak(Unit::Matrix, Precision::Tf32).or(fp32) } else { fp32 }
}

//! Finds the device that a profiler's record describes. A board that is named never gets the peaks of another.

mod names;
#[cfg(test)]
mod tests;

use super::catalog::{CatalogEntry, entries};
use super::estimate::{Estimate, recorded_clock};
use super::{Basis, Certainty, Detection, Device};
use crate::trace::{DeviceRecord, Vendor};

/// How far memory sizes may differ. Drivers and hypervisors keep some memory back, so they never match exactly.
const MEMORY_TOLERANCE: f64 = 0.1;

const GIB: f64 = 1_073_741_824.0;

const WHAT_TO_DO: &str = "choose a device or give its peaks to get efficiencies.";

/// Finds the device by its name, or by its architecture and size if it has none. Failing that, estimates its peaks.
pub fn detect(record: Option<&DeviceRecord>) -> Detection {
    let Some(record) = record else {
        return Detection::new(None, Certainty::Unknown, None, format!("The trace describes no device; {WHAT_TO_DO}"));
    };
    let name = names::normalised(&record.name);
    // A few board numbers, such as `PG509-210`, are listed as names.
    let is_generic = names::is_generic(&name) && !entries().any(|entry| entry.has_name(&name));
    let found = if is_generic { by_fingerprint(entries().collect(), record) } else { by_name(&name, record) };
    found.unwrap_or_else(|| by_estimate(record))
}

impl Detection {
    /// Records the user's choice of device, and says so if the trace contradicts it.
    pub fn chosen(device: Device, record: Option<&DeviceRecord>) -> Self {
        let fits =
            record.is_some_and(|record| entries().any(|entry| entry.device == device && entry.has_sm_count(record)));
        let explanation = match device.sm_count.zip(record.and_then(|record| record.sm_count)) {
            Some((listed, seen)) if listed != seen && !fits => {
                format!("This device was chosen by the user; it has {listed} SMs or CUs, but the trace reports {seen}.")
            }
            _ => "This device was chosen by the user.".to_owned(),
        };
        Self::new(Some(device), Certainty::Chosen, record, explanation)
    }

    /// Whether this detection rules out that the trace ran on a `chosen` device.
    pub fn contradicts(&self, chosen: &Device) -> bool {
        let Some(own) = &self.peaks else { return false };
        let differs = |a: Option<u32>, b: Option<u32>| a.zip(b).is_some_and(|(a, b)| a != b);
        let is_other_vendor = own.vendor.zip(chosen.vendor).is_some_and(|(a, b)| a != b);
        match &chosen.id {
            Some(id) if own.id.as_ref() == Some(id) || self.alternatives.contains(id) => false,
            Some(_) if self.certainty == Certainty::Named => true,
            _ => is_other_vendor || differs(own.sm_count, chosen.sm_count),
        }
    }

    fn new(peaks: Option<Device>, certainty: Certainty, record: Option<&DeviceRecord>, explanation: String) -> Self {
        let reported_name = record.map(|record| record.name.clone()).filter(|name| !name.is_empty());
        Self { peaks, certainty, reported_name, explanation, alternatives: Vec::new(), estimated_peaks: Vec::new() }
    }

    fn first_of(
        tied: &[&CatalogEntry],
        certainty: Certainty,
        record: &DeviceRecord,
        explanation: &str,
    ) -> Option<Self> {
        let (first, others) = tied.split_first()?;
        Some(Self {
            alternatives: others.iter().filter_map(|entry| entry.device.id.clone()).collect(),
            ..Self::new(Some(first.device.clone()), certainty, Some(record), explanation.to_owned())
        })
    }
}

/// Finds a device by its whole name: an A10 is not an A100, nor an H200 NVL an H200.
fn by_name(name: &str, record: &DeviceRecord) -> Option<Detection> {
    let named: Vec<_> = entries().filter(|entry| entry.could_be(record) && entry.has_name(name)).collect();
    let whole = named.iter().copied().filter(|entry| record.sm_count.is_none() || entry.has_sm_count(record));
    let tied = nearest(whole.collect(), record);
    match tied.len() {
        0 => by_series(name, record).or_else(|| partition(named.first()?, record)),
        1 => Detection::first_of(&tied, Certainty::Named, record, "The trace names this device."),
        _ => Detection::first_of(&tied, Certainty::Guessed, record, "Several devices share the name in the trace."),
    }
}

/// Finds a device among the boards of the series that the trace names.
fn by_series(name: &str, record: &DeviceRecord) -> Option<Detection> {
    let boards = names::series(name).iter().filter_map(|id| entries().find(|entry| entry.has_id(id)));
    let boards: Vec<_> = boards.filter(|entry| entry.could_be(record)).collect();
    if boards.iter().any(|entry| entry.has_sm_count(record)) {
        by_fingerprint(boards, record)
    } else {
        partition(boards.first()?, record)
    }
}

fn by_fingerprint(mut candidates: Vec<&'static CatalogEntry>, record: &DeviceRecord) -> Option<Detection> {
    record.compute?;
    candidates.retain(|entry| {
        entry.could_be(record) && entry.has_sm_count(record) && entry.memory_mismatch(record) <= MEMORY_TOLERANCE
    });
    let explanation = "The trace does not name its device, so this is a guess from its architecture and size.";
    Detection::first_of(&nearest(candidates, record), Certainty::Guessed, record, explanation)
}

/// Keeps the devices that are nearest to the record in memory size and then, where every clock is known, in clock.
fn nearest(mut tied: Vec<&'static CatalogEntry>, record: &DeviceRecord) -> Vec<&'static CatalogEntry> {
    let least = tied.iter().map(|entry| entry.memory_mismatch(record)).fold(f64::INFINITY, f64::min);
    tied.retain(|entry| entry.memory_mismatch(record) <= least);
    let clock_gap = |entry: &CatalogEntry| Some(entry.clock_mhz?.abs_diff(recorded_clock(record)?));
    // `None` is less than any gap, so one unknown clock leaves the tie as it is.
    if let Some(least) = tied.iter().map(|entry| clock_gap(entry)).min().flatten() {
        tied.retain(|entry| clock_gap(entry) == Some(least));
    }
    tied
}

fn by_estimate(record: &DeviceRecord) -> Detection {
    const NOT_LISTED: &str = "The trace's device is not in the catalogue";
    let Some(estimate) = Estimate::of(record) else {
        return Detection::new(None, Certainty::Unknown, Some(record), format!("{NOT_LISTED}; {WHAT_TO_DO}"));
    };
    let grounds = estimate.grounds();
    if let Some(device) = estimate.device(record) {
        let explanation =
            format!("{NOT_LISTED}. Its peaks are estimated from {grounds}, and its bandwidth is as recorded.");
        return Detection::new(Some(device), Certainty::Guessed, Some(record), explanation);
    }
    let explanation = format!(
        "{NOT_LISTED}. From {grounds}, its peaks are estimated at {}. Its memory bandwidth is unknown, so {WHAT_TO_DO}",
        estimate.main_peaks()
    );
    Detection { estimated_peaks: estimate.peaks, ..Detection::new(None, Certainty::Unknown, Some(record), explanation) }
}

/// Scales a device's peaks to a MIG or CPX partition, if the trace shows fewer SMs or CUs than it has.
fn partition(entry: &CatalogEntry, record: &DeviceRecord) -> Option<Detection> {
    // A GeForce cannot be partitioned, so one with fewer SMs is another board of the same name.
    if entry.device.name.contains("GeForce") {
        return None;
    }
    let (seen, listed) =
        record.sm_count.zip(entry.device.sm_count).filter(|&(seen, listed)| 0 < seen && seen < listed)?;
    let compute_share = f64::from(seen) / f64::from(listed);
    let is_amd = entry.device.vendor == Some(Vendor::Amd);
    let memory_share = match record.memory_bytes.zip(entry.memory_gb) {
        // MIG hands memory out in eighths, each with its own channels and cache. AMD's partitions can each report all
        // of it, though they share the channels.
        Some((bytes, gb)) if !is_amd => (bytes as f64 / (gb * GIB) * 8.0).round().clamp(1.0, 8.0) / 8.0,
        _ => compute_share,
    };
    let mut device = entry.device.clone();
    device.name = format!("{} ({seen}/{listed} partition)", device.name);
    device.sm_count = Some(seen);
    device.memory_bandwidth_gb_s *= memory_share;
    device.bandwidth_basis = Basis::Estimate;
    device.last_level_cache_bytes = device.last_level_cache_bytes.map(|bytes| (bytes as f64 * memory_share) as u64);
    device.link_gb_s = None;
    for peak in &mut device.peaks {
        peak.tflops *= compute_share;
        peak.basis = Basis::Estimate;
    }
    let caveat = if is_amd {
        "The bandwidth follows the partition's share of the CUs. It can take more while the other partitions are idle."
    } else {
        "The bandwidth follows the partition's share of the memory, and is uncertain."
    };
    device.caveats.push(caveat.to_owned());
    let explanation =
        format!("The trace shows {seen} of this device's {listed} SMs or CUs, so the peaks are scaled to a partition.");
    Some(Detection::new(Some(device), Certainty::Guessed, Some(record), explanation))
}

impl CatalogEntry {
    fn has_name(&self, normalised: &str) -> bool {
        self.reported_names.iter().any(|known| names::normalised(known) == normalised)
    }

    /// Whether the vendor and architecture fit. The vendor matters: an MI200 reports version 9.0, as an H100 does.
    pub(super) fn could_be(&self, record: &DeviceRecord) -> bool {
        record.vendor.is_none_or(|vendor| self.device.vendor == Some(vendor))
            && record.compute.is_none_or(|compute| self.compute == Some(compute))
    }

    fn has_sm_count(&self, record: &DeviceRecord) -> bool {
        record.sm_count.is_some() && [self.device.sm_count, self.reported_sm_count].contains(&record.sm_count)
    }

    /// The relative difference in size, whether the maker counts in GB or GiB; zero if either size is unknown.
    fn memory_mismatch(&self, record: &DeviceRecord) -> f64 {
        let Some((bytes, gb)) = record.memory_bytes.zip(self.memory_gb) else { return 0.0 };
        let off = |unit: f64| (bytes as f64 / (gb * unit) - 1.0).abs();
        off(1e9).min(off(GIB))
    }
}

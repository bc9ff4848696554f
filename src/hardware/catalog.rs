//! The built-in devices, read from `devices.json`. Its order settles ties: the commoner board comes first.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::per_clock::{MatrixRate, PerClock};
use super::{Basis, Device, Peak, Precision, Unit};
use crate::trace::Vendor;

/// Lists the built-in devices.
pub fn catalog() -> impl Iterator<Item = &'static Device> {
    entries().map(|entry| &entry.device)
}

/// Finds a built-in device by its id, in any case.
pub fn find(id: &str) -> Option<&'static Device> {
    catalog().find(|device| device.id.as_deref().is_some_and(|known| known.eq_ignore_ascii_case(id)))
}

/// The dense data-sheet figure for one of a device's peaks, or that peak itself if the catalogue has none.
pub fn data_sheet_peak(device: &Device, peak: Peak) -> Peak {
    let of_catalogue = || {
        let entry = entries().find(|entry| device.id.as_deref().is_some_and(|id| entry.has_id(id)))?;
        let tflops = entry.data_sheet.get(&peak.unit)?.get(&peak.precision)?;
        // A partition has its share of the whole device's peaks.
        let share = peak.tflops / entry.device.listed_peak(peak.unit, peak.precision)?.tflops;
        Some(Peak {
            tflops: share * tflops,
            basis: if share == 1.0 { Basis::DataSheet } else { Basis::Estimate },
            ..peak
        })
    };
    of_catalogue().unwrap_or(peak)
}

/// A device, and how a profiler describes it.
pub(super) struct CatalogEntry {
    pub device: Device,
    data_sheet: PeakTable,
    pub reported_names: Vec<String>,
    pub compute: Option<(u32, u32)>,
    /// What the driver counts, where that is not the number of SMs or CUs.
    pub reported_sm_count: Option<u32>,
    /// The memory size as marketed, in GB or GiB. It is `None` where the GPU shares the host's memory, or is sold in
    /// several sizes with the same peaks.
    pub memory_gb: Option<f64>,
    /// The boost clock.
    pub clock_mhz: Option<u32>,
}

impl CatalogEntry {
    pub fn has_id(&self, id: &str) -> bool {
        self.device.id.as_deref() == Some(id)
    }
}

pub(super) fn entries() -> impl Iterator<Item = &'static CatalogEntry> {
    static ENTRIES: LazyLock<Vec<CatalogEntry>> = LazyLock::new(|| {
        let data: CatalogJson =
            serde_json::from_str(include_str!("devices.json")).expect("the built-in catalogue is valid");
        data.devices.iter().map(|row| row.entry(&data)).collect()
    });
    ENTRIES.iter()
}

/// Peak TFLOP/s by unit and precision, as the JSON files nest them.
pub(super) type PeakTable = BTreeMap<Unit, BTreeMap<Precision, f64>>;

pub(super) fn rates(table: &PeakTable) -> impl Iterator<Item = (Unit, Precision, f64)> {
    table.iter().flat_map(|(&unit, rates)| rates.iter().map(move |(&precision, &tflops)| (unit, precision, tflops)))
}

pub(super) fn mib_to_bytes(mib: f64) -> u64 {
    (mib * 1_048_576.0) as u64
}

#[derive(Deserialize)]
struct CatalogJson {
    devices: Vec<DeviceJson>,
    caveats: BTreeMap<String, String>,
    sources: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct DeviceJson {
    id: String,
    name: String,
    vendor: Vendor,
    reported_names: Vec<String>,
    compute: Option<(u32, u32)>,
    #[serde(rename = "units")]
    sm_count: u32,
    #[serde(rename = "reported_units")]
    reported_sm_count: Option<u32>,
    memory_gb: Option<f64>,
    bandwidth_gb_s: f64,
    bandwidth_basis: Option<Basis>,
    cache_mib: Option<f64>,
    link_gb_s: Option<f64>,
    /// With a clock, every peak that is not listed is estimated from the architecture.
    clock_mhz: Option<u32>,
    /// Whether the matrix units are limited as a GeForce's are.
    #[serde(default)]
    half_rate: bool,
    #[serde(default)]
    achievable: PeakTable,
    #[serde(default)]
    data_sheet: PeakTable,
    #[serde(default)]
    estimate: PeakTable,
    #[serde(default)]
    caveats: Vec<String>,
    sources: Vec<String>,
}

impl DeviceJson {
    fn entry(&self, data: &CatalogJson) -> CatalogEntry {
        let device = Device {
            id: Some(self.id.clone()),
            name: self.name.clone(),
            vendor: Some(self.vendor),
            sm_count: Some(self.sm_count),
            memory_bandwidth_gb_s: self.bandwidth_gb_s,
            bandwidth_basis: self.bandwidth_basis.unwrap_or(Basis::DataSheet),
            last_level_cache_bytes: self.cache_mib.map(mib_to_bytes),
            link_gb_s: self.link_gb_s,
            peaks: self.peaks(),
            caveats: self.caveats.iter().map(|key| data.caveats[key].clone()).collect(),
            sources: self.sources.iter().map(|key| data.sources[key].clone()).collect(),
        };
        CatalogEntry {
            device,
            data_sheet: self.data_sheet.clone(),
            reported_names: self.reported_names.clone(),
            compute: self.compute,
            reported_sm_count: self.reported_sm_count,
            memory_gb: self.memory_gb,
            clock_mhz: self.clock_mhz,
        }
    }

    fn peaks(&self) -> Vec<Peak> {
        let weakest_first = [
            (&self.data_sheet, Basis::DataSheet),
            // Beside a data-sheet figure, an estimate is of the achievable rate.
            (&self.estimate, Basis::Estimate),
            (&self.achievable, Basis::Achievable),
        ];
        let mut peaks = BTreeMap::new();
        for peak in self.peaks_from_clock().unwrap_or_default() {
            peaks.insert((peak.unit, peak.precision), peak);
        }
        for (table, basis) in weakest_first {
            for (unit, precision, tflops) in rates(table) {
                peaks.insert((unit, precision), Peak { unit, precision, tflops, basis });
            }
        }
        peaks.into_values().collect()
    }

    fn peaks_from_clock(&self) -> Option<Vec<Peak>> {
        let matrix_rate = if self.half_rate { MatrixRate::Half } else { MatrixRate::Full };
        Some(PerClock::of(self.vendor, self.compute?)?.peaks(self.sm_count, self.clock_mhz?, matrix_rate))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matrix(id: &str, precision: Precision) -> (f64, Basis) {
        let peak = find(id).unwrap().peak(Unit::Matrix, precision).unwrap();
        (peak.tflops, peak.basis)
    }

    #[test]
    fn a_measurement_beats_the_data_sheet() {
        assert_eq!(matrix("mi300x", Precision::Bf16), (708.0, Basis::Achievable));
        assert_eq!(matrix("mi300x", Precision::Fp16), (654.0, Basis::Achievable));
        assert_eq!(matrix("mi300x", Precision::Fp32), (163.4, Basis::DataSheet));
        assert_eq!(matrix("H100-SXM", Precision::Fp16), (794.5, Basis::Achievable));
        assert_eq!(matrix("a10g", Precision::Bf16), (70.0, Basis::Estimate));
    }

    #[test]
    fn a_clock_gives_dense_estimates_with_fp32_accumulation() {
        // 84 SMs × 2.617 GHz × 512, and four times that for int8.
        assert_eq!(matrix("rtx-5080", Precision::Bf16), (113.0, Basis::Estimate));
        assert_eq!(matrix("rtx-5080", Precision::Int8), (450.0, Basis::Estimate));
        // 64 SMs × 1.695 GHz × 1,024: a workstation board is not halved.
        assert_eq!(matrix("rtx-a5000", Precision::Bf16), (111.0, Basis::Estimate));
        // 76 SMs × 1.695 GHz × 512, against the desktop board's 165.
        assert_eq!(matrix("rtx-4090-laptop", Precision::Bf16), (66.0, Basis::Estimate));
        assert_eq!(matrix("l40", Precision::Bf16), (181.0, Basis::DataSheet));
    }

    #[test]
    fn an_fp64_gemm_runs_on_the_vector_units_where_there_are_no_others() {
        assert_eq!(matrix("v100-sxm2-16gb", Precision::Fp64).0, 7.8);
        assert_eq!(matrix("a100-sxm4-80gb", Precision::Fp64).0, 19.5);
        assert_eq!(find("v100-sxm2-16gb").unwrap().peak(Unit::Matrix, Precision::Bf16), None);
    }

    #[test]
    fn hoppers_fp8_peak_is_above_what_real_traces_reach() {
        assert!(matrix("h100-sxm", Precision::Fp8).0 > 1541.0 && matrix("h200-sxm", Precision::Fp8).0 > 1541.0);
    }

    #[test]
    fn every_device_is_usable_and_sourced() {
        for device in catalog() {
            let id = device.id.as_deref().unwrap();
            assert!(std::ptr::eq(find(id).unwrap(), device), "{id} is listed twice");
            assert!(device.memory_bandwidth_gb_s > 0.0 && !device.peaks.is_empty(), "{id}");
            assert!(device.peaks.iter().all(|peak| peak.tflops > 0.0), "{id}");
            assert!(!device.sources.is_empty() && device.sources.iter().all(|url| url.starts_with("http")), "{id}");
        }
    }
}

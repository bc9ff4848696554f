//! One kernel launch with its metrics, which are the same in a report and in its CSV.

use std::collections::BTreeMap;

use crate::import::numbers::rounded_count;
use crate::trace::{DeviceRecord, Geometry, KernelTable, Vendor};

pub const DEVICE_NAME: &str = "device__attribute_display_name";
pub const DURATION: &str = "gpu__time_duration.sum";
pub const OPCODES: &str = "sass__inst_executed_per_opcode";

pub fn new_table() -> KernelTable {
    KernelTable::new("an Nsight Compute profile", Some(Vendor::Nvidia))
}

#[derive(Default)]
pub struct Launch {
    pub name: String,
    pub threads: Option<f64>,
    pub blocks: Option<f64>,
    pub capability: Option<f64>,
    pub device_name: String,
    /// In bytes, seconds and plain counts.
    pub metrics: BTreeMap<String, f64>,
}

impl Launch {
    pub fn add_opcode(&mut self, opcode: &str, count: f64) {
        self.metrics.insert(format!("{OPCODES}:{opcode}"), count);
    }

    pub fn add_to(mut self, table: &mut KernelTable) {
        table.device.get_or_insert_with(|| self.device());
        let geometry = self.geometry();
        let nanos = self.metric(DURATION).map(|time| time * 1e9);
        self.metrics.retain(|name, _| !name.starts_with("launch__") && !name.starts_with("device__"));
        table.add(self.name, geometry, nanos.map(f64::round), self.metrics);
    }

    fn metric(&self, name: &str) -> Option<f64> {
        self.metrics.get(name).copied()
    }

    fn geometry(&self) -> Geometry {
        let shared = |part: &str| self.metric(&format!("launch__shared_mem_per_block_{part}"));
        Geometry {
            blocks: self.blocks.or(self.metric("launch__grid_size")).unwrap_or(0.0) as u64,
            threads: rounded_count(self.threads.or(self.metric("launch__block_size"))).unwrap_or(0),
            registers: rounded_count(self.metric("launch__registers_per_thread")).unwrap_or(0),
            shared_bytes: rounded_count(
                shared("static").zip(shared("dynamic")).map(|(fixed, dynamic)| fixed + dynamic),
            ),
            ..Geometry::default()
        }
    }

    fn device(&self) -> DeviceRecord {
        let attribute = |name: &str| self.metric(&format!("device__attribute_{name}"));
        let tenths = rounded_count(self.capability.map(|capability| 10.0 * capability));
        let listed = rounded_count(attribute("compute_capability_major"))
            .zip(rounded_count(attribute("compute_capability_minor")));
        DeviceRecord {
            name: self.device_name.clone(),
            vendor: Some(Vendor::Nvidia),
            compute: listed.or(tenths.map(|tenths| (tenths / 10, tenths % 10))),
            sm_count: rounded_count(self.metric("launch__sm_count").or(attribute("multiprocessor_count"))),
            memory_bytes: attribute("total_memory").map(|bytes| bytes as u64),
            clock_mhz: rounded_count(attribute("clock_rate").map(|khz| khz / 1e3)),
            // The memory clock is given as if two bits crossed each line in a cycle.
            memory_bandwidth_gb_s: attribute("memory_clock_rate")
                .zip(attribute("global_memory_bus_width"))
                .map(|(khz, bits)| 2.0 * khz * bits / 8e6),
            ..DeviceRecord::default()
        }
    }
}

/// Whether a name is that of a metric to keep. Minima and maxima are never used, and are half of a full export.
pub fn is_metric(name: &str) -> bool {
    (name.contains("__") || name.starts_with("memory_l2_")) && !name.contains(".min") && !name.contains(".max")
}

//! One kernel launch with its metrics, which are the same in a report and in its CSV.

use rustc_hash::FxHashMap;

use crate::import::numbers::rounded_count;
use crate::trace::{DeviceRecord, Geometry, Strings, TextId, Vendor};

pub const DEVICE_NAME: &str = "device__attribute_display_name";
pub const DURATION: &str = "gpu__time_duration.sum";
pub const OPCODES: &str = "sass__inst_executed_per_opcode";

#[derive(Default)]
pub struct Launch {
    pub name: String,
    pub threads: Option<f64>,
    pub blocks: Option<f64>,
    pub capability: Option<f64>,
    pub device_name: String,
    /// In bytes, seconds and plain counts. The profile holds the names.
    pub metrics: FxHashMap<TextId, f64>,
}

impl Launch {
    pub fn add_opcode(&mut self, names: &mut Strings, opcode: &str, count: f64) {
        self.metrics.insert(names.intern(&format!("{OPCODES}:{opcode}")), count);
    }

    pub fn metric(&self, names: &Strings, name: &str) -> Option<f64> {
        self.metrics.get(&names.find(name.as_bytes())?).copied()
    }

    pub fn geometry(&self, names: &Strings) -> Geometry {
        let metric = |name: &str| self.metric(names, name);
        let shared = |part: &str| metric(&format!("launch__shared_mem_per_block_{part}"));
        Geometry {
            blocks: self.blocks.or(metric("launch__grid_size")).unwrap_or(0.0) as u64,
            threads: rounded_count(self.threads.or(metric("launch__block_size"))).unwrap_or(0),
            registers: rounded_count(metric("launch__registers_per_thread")).unwrap_or(0),
            shared_bytes: rounded_count(
                shared("static").zip(shared("dynamic")).map(|(fixed, dynamic)| fixed + dynamic),
            ),
            ..Geometry::default()
        }
    }

    pub fn device(&self, names: &Strings) -> DeviceRecord {
        let metric = |name: &str| self.metric(names, name);
        let attribute = |name: &str| metric(&format!("device__attribute_{name}"));
        let tenths = rounded_count(self.capability.map(|capability| 10.0 * capability));
        let listed = rounded_count(attribute("compute_capability_major"))
            .zip(rounded_count(attribute("compute_capability_minor")));
        DeviceRecord {
            name: self.device_name.clone(),
            vendor: Some(Vendor::Nvidia),
            compute: listed.or(tenths.map(|tenths| (tenths / 10, tenths % 10))),
            sm_count: rounded_count(metric("launch__sm_count").or(attribute("multiprocessor_count"))),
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

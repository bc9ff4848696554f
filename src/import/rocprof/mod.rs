//! AMD's profilers: rocprofv3 and rocprof-compute. This file has what rocprofv3's timeline formats share.

mod capabilities;
mod companions;
pub mod counters;
pub mod csv;
pub mod json;
pub mod rocpd;
pub mod system_info;

use capabilities::CAPABILITIES;
pub use capabilities::COLLECT_AMD_COUNTERS;
pub use companions::join_companions;

use super::assembler::{Assembler, GpuActivity};
use super::numbers::{u32_or_zero, volume};
use crate::import::Refusal;
use crate::import::json::Object;
use crate::trace::{DeviceRecord, Geometry, GpuKind, ImportIssue, Trace, Vendor};

const COUNTER_COLLECTION: &str = "a rocprofv3 counter collection";

/// Work outside a HIP stream gets a stream id made from its queue, or from its direction of copy.
const QUEUE_STREAMS: u32 = 1_000_000;
const COPY_STREAMS: u32 = 2_000_000;

/// Starts a trace for one of rocprofv3's outputs. Its clock counts from boot, so a time of zero was never taken.
pub fn assembler() -> Assembler {
    Assembler::new(CAPABILITIES).without_time_zero()
}

/// Returns a kernel's HIP stream, or an id made from its queue if it has none.
pub fn stream_id(stream: Option<u64>, queue: Option<u64>) -> u32 {
    match u32_or_zero(stream) {
        0 => QUEUE_STREAMS + u32_or_zero(queue) % QUEUE_STREAMS,
        stream => stream,
    }
}

/// Converts a dispatch's sizes. ROCm gives the grid in threads, and its last block along each axis may be partial.
pub fn geometry(grid: [Option<u64>; 3], block: [Option<u64>; 3], registers: u32, shared: Option<u64>) -> Geometry {
    let blocks = [0, 1, 2].map(|axis| Some(grid[axis]?.div_ceil(block[axis].filter(|&size| size > 0)?)));
    let shared_bytes = shared.and_then(|bytes| bytes.try_into().ok());
    Geometry {
        blocks: volume(blocks),
        threads: u32_or_zero(Some(volume(block))),
        registers,
        shared_bytes,
        axes: Geometry::axes_of(blocks),
    }
}

/// A kernel's entry in a code object.
struct KernelSymbol {
    name: String,
    registers: u32,
}

/// Adds up VGPRs and AGPRs, which come from one register file.
pub fn registers(ordinary: Option<u64>, accumulation: Option<u64>) -> u32 {
    u32_or_zero(ordinary).saturating_add(u32_or_zero(accumulation))
}

/// Adds a copy to the GPU that it leaves, or else to the one it reaches. `activity` has its times, size and ids.
pub fn add_copy(assembler: &mut Assembler, direction: &str, source: u32, destination: u32, activity: GpuActivity) {
    let (name, device, copy_stream) = match direction.trim_start_matches("MEMORY_COPY_") {
        "HOST_TO_DEVICE" => ("Memcpy HtoD", destination, COPY_STREAMS),
        "DEVICE_TO_HOST" => ("Memcpy DtoH", source, COPY_STREAMS + 1),
        "DEVICE_TO_DEVICE" => ("Memcpy DtoD", source, COPY_STREAMS + 2),
        _ => return,
    };
    let name = assembler.text(name);
    let stream = if activity.stream == 0 { copy_stream } else { activity.stream };
    assembler.add_gpu_event(GpuActivity { device, name, stream, kind: GpuKind::Memcpy, ..activity });
}

/// The API that a host record belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    Hip,
    Marker,
    Other,
}

impl Domain {
    pub fn of(name: &str) -> Self {
        let starts = |prefix: &str| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
        if starts("HIP_RUNTIME_API") || starts("hip_api") {
            Self::Hip
        } else if starts("MARKER_CORE") || starts("marker_api") {
            Self::Marker
        } else {
            Self::Other
        }
    }
}

/// Describes a GPU. `version` is 90402 for gfx942.
fn device(id: u32, name: &str, version: Option<u64>, sm_count: Option<u64>) -> DeviceRecord {
    let version = Some(u32_or_zero(version)).filter(|&version| version > 0);
    DeviceRecord {
        id: Some(id),
        name: name.to_owned(),
        vendor: Some(Vendor::Amd),
        compute: version.map(|version| (version / 10_000, version / 100 % 100)),
        sm_count: Some(u32_or_zero(sm_count)).filter(|&sm_count| sm_count > 0),
        ..DeviceRecord::default()
    }
}

/// Describes a GPU from its agent's JSON, which the rocpd database holds too.
fn agent_device(id: u32, name: &str, agent: &Object) -> DeviceRecord {
    let record = device(id, name, agent.id("gfx_target_version"), agent.id("cu_count"));
    let memory = |key| agent.items("mem_banks").first().and_then(|bank| Object::of(bank).id(key));
    // The HBM3 of CDNA 3 and 4 moves four bits on each line in a cycle of the recorded clock.
    let hbm3 = memory("mem_clk_max").zip(memory("width")).filter(|_| matches!(record.compute, Some((9, 4 | 5))));
    DeviceRecord {
        memory_bytes: memory("size_in_bytes"),
        clock_mhz: agent.id("max_engine_clk_fcompute").and_then(|mhz| u32::try_from(mhz).ok()),
        memory_bandwidth_gb_s: hbm3.map(|(mhz, bits)| 4.0 * mhz as f64 * bits as f64 / 8e3),
        ..record
    }
}

pub fn finish(assembler: Assembler) -> Result<Trace, Refusal> {
    let mut trace = assembler.finish()?;
    restore_register_counts(&mut trace);
    Ok(trace)
}

/// Doubles register counts that were reported halved. gfx950 allots registers in eights, and releases that do not know
/// it decode them in fours.
fn restore_register_counts(Trace { devices, geometries, gpus, issues, counters, .. }: &mut Trace) {
    let is_gfx950 = !devices.is_empty() && devices.iter().all(|device| device.compute == Some((9, 5)));
    let counts = || geometries.iter().map(|geometry| geometry.registers);
    if is_gfx950 && counts().any(|count| count % 8 != 0) && counts().all(|count| count <= 256) {
        issues.add(ImportIssue::HalvedRegisters);
        for id in gpus.iter_mut().flat_map(|gpu| gpu.events.geometry.iter_mut()) {
            let written = geometries.get(*id);
            *id = geometries.intern(Geometry { registers: 2 * written.registers, ..written });
        }
        if let Some(table) = counters {
            for ((name, written), launches) in std::mem::take(&mut table.launches) {
                table.launches.insert((name, Geometry { registers: 2 * written.registers, ..written }), launches);
            }
        }
    }
}

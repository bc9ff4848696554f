//! Builds a trace from the records of Nsight Systems, which are the same in a report and in its SQLite export.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::capabilities::CAPABILITIES;
use super::nvtx;
use crate::import::Refusal;
use crate::import::assembler::{Assembler, GpuActivity, ThreadId, Times};
use crate::import::numbers::{u32_or_zero, volume};
use crate::trace::{
    Correlation, DeviceRecord, Geometry, GpuKind, ImportIssue, RecordedEvent, SyncRecord, Trace, Vendor,
};

/// The directions of copies, indexed by CUPTI's code. The last three are migrations of unified memory.
const DIRECTIONS: [&str; 14] =
    ["", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP", "HtoD", "DtoH", "DtoD"];
const MEMORIES: [&str; 7] = ["Pageable", "Pinned", "Device", "Array", "Managed", "Device Static", "Managed Static"];
/// The NVTX event types that are ranges: pushed and started ones, from the API and from NVTXT files.
const NVTX_RANGES: [u64; 4] = [59, 60, 70, 71];
const NVTX_THREAD_NAME: u64 = 39;
/// The stream of a wait for an event or for the whole GPU.
const NO_STREAM: u64 = u32::MAX as u64;

/// A process, or one of its threads. It packs both ids, in 24 bits each.
#[derive(Clone, Copy)]
pub struct GlobalId(pub u64);

impl GlobalId {
    fn thread(self) -> ThreadId {
        ThreadId { process: self.0 >> 24 & 0xff_ffff, thread: self.0 & 0xff_ffff }
    }

    /// Makes a correlation unique across processes, each of which counts its calls from 1.
    pub fn correlation(self, own: u64) -> Correlation {
        if own == 0 { 0 } else { self.thread().process << 32 ^ own }
    }
}

/// What every record of the GPU has, in the numbers of its own process.
#[derive(Clone, Copy)]
pub struct GpuRecord {
    pub times: Times,
    pub process: GlobalId,
    pub correlation: u64,
    pub device: u64,
    pub stream: u64,
}

/// A kernel's launch sizes, as far as they are recorded.
pub struct LaunchSizes {
    pub grid: [Option<u64>; 3],
    pub block: [Option<u64>; 3],
    pub registers: Option<u64>,
    pub static_shared_bytes: Option<u64>,
    pub dynamic_shared_bytes: Option<u64>,
}

/// CUPTI's codes for the direction of a copy and for the memory at each end.
pub struct CopyCodes {
    pub direction: Option<u64>,
    pub source: Option<u64>,
    pub destination: Option<u64>,
}

/// A GPU's figures, as far as they are recorded.
pub struct GpuInfo {
    pub id: Option<u64>,
    pub name: String,
    pub compute_major: Option<u64>,
    pub compute_minor: Option<u64>,
    pub sm_count: Option<u64>,
    pub memory_bytes: Option<u64>,
    pub clock_hertz: Option<u64>,
    pub bytes_per_second: Option<u64>,
}

/// A GPU as one process numbers it, which `CUDA_VISIBLE_DEVICES` changes.
#[derive(PartialEq, Eq, Hash)]
pub struct VisibleDevice {
    pub process: u64,
    pub device: u64,
}

/// One `cudaEventRecord` call. The records of one event sort together, in the order of their calls.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EventRecord {
    process: u64,
    event: u64,
    call: Correlation,
}

/// A wait, whose event may be recorded later in the file.
struct Wait {
    record: GpuRecord,
    event: Option<u64>,
}

pub struct Recording {
    pub assembler: Assembler,
    /// The machine's number for each GPU that a process can see. It must be filled before GPU records are added.
    pub visible_devices: FxHashMap<VisibleDevice, u64>,
    /// For each GPU, the order in which processes first used it.
    processes: FxHashMap<u32, FxHashMap<u64, u32>>,
    /// The stream that each CUDA event was recorded on.
    recorded_events: BTreeMap<EventRecord, u32>,
    waits: Vec<Wait>,
}

impl Default for Recording {
    fn default() -> Self {
        Self {
            assembler: Assembler::new(CAPABILITIES),
            visible_devices: FxHashMap::default(),
            processes: FxHashMap::default(),
            recorded_events: BTreeMap::new(),
            waits: Vec::new(),
        }
    }
}

impl Recording {
    pub fn add_device(&mut self, gpu: GpuInfo) {
        let narrow = |number: Option<u64>| number.and_then(|number| u32::try_from(number).ok());
        self.assembler.trace.devices.push(DeviceRecord {
            id: narrow(gpu.id),
            name: gpu.name,
            vendor: Some(Vendor::Nvidia),
            compute: narrow(gpu.compute_major).zip(narrow(gpu.compute_minor)),
            sm_count: narrow(gpu.sm_count),
            memory_bytes: gpu.memory_bytes,
            clock_mhz: narrow(gpu.clock_hertz.map(|hertz| hertz / 1_000_000)),
            memory_bandwidth_gb_s: gpu.bytes_per_second.map(|bytes| bytes as f64 / 1e9),
        });
    }

    pub fn name_thread(&mut self, thread: GlobalId, name: &str) {
        self.assembler.name_thread(thread.thread(), name);
    }

    pub fn add_kernel(&mut self, record: GpuRecord, name: &str, sizes: LaunchSizes) {
        let shared = sizes.static_shared_bytes.zip(sizes.dynamic_shared_bytes);
        let geometry = Geometry {
            blocks: volume(sizes.grid),
            axes: Geometry::axes_of(sizes.grid),
            threads: u32_or_zero(Some(volume(sizes.block))),
            registers: u32_or_zero(sizes.registers),
            shared_bytes: shared.and_then(|(fixed, dynamic)| fixed.checked_add(dynamic)?.try_into().ok()),
        };
        let name = self.assembler.kernel_name(name);
        self.add_gpu_event(record, GpuActivity { name, geometry, ..GpuActivity::default() });
    }

    pub fn add_copy(&mut self, record: GpuRecord, codes: CopyCodes, bytes: u64) {
        let word = |words: &[&'static str], code: Option<u64>| {
            code.and_then(|code| words.get(usize::try_from(code).ok()?)).map_or("", |word| *word)
        };
        let [source, destination] = [codes.source, codes.destination].map(|code| word(&MEMORIES, code));
        let name = self.assembler.text(&super::copy_name(word(&DIRECTIONS, codes.direction), source, destination));
        self.add_gpu_event(record, GpuActivity { name, kind: GpuKind::Memcpy, bytes, ..GpuActivity::default() });
    }

    pub fn add_memset(&mut self, record: GpuRecord, bytes: u64) {
        let name = self.assembler.text("Memset (Device)");
        self.add_gpu_event(record, GpuActivity { name, kind: GpuKind::Memset, bytes, ..GpuActivity::default() });
    }

    /// Adds a replay whose kernels were not recorded.
    pub fn add_graph_replay(&mut self, record: GpuRecord, graph: u64) {
        let name = self.assembler.text(&format!("CUDA graph {graph}"));
        self.assembler.trace.issues.add(ImportIssue::WholeGraph);
        self.add_gpu_event(record, GpuActivity { name, ..GpuActivity::default() });
    }

    pub fn add_event_record(&mut self, record: GpuRecord, event: u64) {
        let (process, stream) = (record.process.thread().process, self.stream(record));
        let call = record.process.correlation(record.correlation);
        self.recorded_events.insert(EventRecord { process, event, call }, stream);
    }

    /// Adds a synchronisation. Releases number its kinds differently, so only its stream and event are used.
    pub fn add_wait(&mut self, record: GpuRecord, event: Option<u64>) {
        self.waits.push(Wait { record, event });
    }

    pub fn add_call(&mut self, thread: GlobalId, times: Times, name: &str, correlation: u64) {
        self.assembler.add_call(thread.thread(), times, without_version(name), thread.correlation(correlation));
    }

    /// Adds an NVTX event of any type. Marks and the names of domains are not kept.
    pub fn add_nvtx(&mut self, event_type: u64, thread: GlobalId, times: Times, text: &str) {
        if NVTX_RANGES.contains(&event_type) {
            nvtx::add_range(&mut self.assembler, thread.thread(), times, text);
        } else if event_type == NVTX_THREAD_NAME {
            self.name_thread(thread, text);
        }
    }

    pub fn check_size(&self) -> Result<(), Refusal> {
        self.assembler.check_size(self.waits.len() + self.recorded_events.len())
    }

    pub fn finish(mut self) -> Result<Trace, Refusal> {
        for Wait { record, event } in std::mem::take(&mut self.waits) {
            let correlation = record.process.correlation(record.correlation);
            let stream = (record.stream != NO_STREAM).then(|| self.stream(record));
            let event = event.and_then(|event| {
                let made_by = |call| EventRecord { process: record.process.thread().process, event, call };
                let (latest, &stream) = self.recorded_events.range(made_by(0)..made_by(correlation)).next_back()?;
                Some(RecordedEvent { stream, recorded_by: latest.call })
            });
            let gpu = self.gpu(record);
            self.assembler.gpu(gpu).syncs.push(SyncRecord { correlation, stream, event });
        }
        self.assembler.finish()
    }

    fn gpu(&self, record: GpuRecord) -> u32 {
        let visible = VisibleDevice { process: record.process.thread().process, device: record.device };
        self.visible_devices.get(&visible).copied().unwrap_or(record.device) as u32
    }

    /// A record's stream, made unique across the processes that share its GPU.
    fn stream(&mut self, record: GpuRecord) -> u32 {
        let processes = self.processes.entry(self.gpu(record)).or_default();
        let next = processes.len() as u32;
        u32_or_zero(Some(record.stream)) ^ *processes.entry(record.process.thread().process).or_insert(next) << 20
    }

    fn add_gpu_event(&mut self, record: GpuRecord, activity: GpuActivity) {
        let (device, stream) = (self.gpu(record), self.stream(record));
        let correlation = record.process.correlation(record.correlation);
        self.assembler.add_gpu_event(GpuActivity { device, stream, times: record.times, correlation, ..activity });
    }
}

/// Turns `cudaLaunchKernel_v7000` into `cudaLaunchKernel`.
fn without_version(name: &str) -> &str {
    let digits = name.bytes().rev().take_while(u8::is_ascii_digit).count();
    name[..name.len() - digits].strip_suffix("_v").filter(|_| digits > 0).unwrap_or(name)
}

//! What a profiler recorded, in a form that no longer depends on the file format.

mod call_kind;
mod capabilities;
mod collectives;
mod column;
mod copy_sizes;
mod events;
mod graphs;
mod intern;
mod issues;
mod kernel_table;
pub mod limits;
mod overrun;
mod recorded;
mod search;
mod simulation;

use rustc_hash::FxHashMap;

pub use call_kind::CallKind;
pub use capabilities::{Capabilities, Framework};
pub use collectives::{CollectiveArgs, CollectiveSpan};
pub use column::Column;
pub use copy_sizes::{CopySizes, TotalSize};
pub use events::*;
pub use graphs::Capture;
pub use intern::{RecordId, Records, Strings, TextId, TextMap, TextMemo, hash_bytes, widen};
pub use issues::{ImportIssue, ImportIssues};
pub use kernel_table::{KernelTable, LaunchStats, Mean, is_rate};
pub use recorded::{OpKind, Part, RecordedOp, RecordedWork};
pub use search::{SearchHint, SortedMap};
pub use simulation::Simulation;

/// The host threads and GPUs of one recording, with their events.
pub struct Trace {
    pub capabilities: Capabilities,
    /// The role of this file, if its recording is spread over several.
    pub part: Option<Part>,
    pub strings: Strings,
    pub shapes: Records<Shape>,
    pub geometries: Records<Geometry>,
    /// The ops whose work the profiler recorded, by the name of the GPU events that run them.
    pub recorded: FxHashMap<TextId, RecordedOp>,
    pub threads: Vec<HostThread>,
    pub gpus: Vec<Gpu>,
    pub captures: Vec<Capture>,
    pub devices: Vec<DeviceRecord>,
    pub rank: Option<u32>,
    pub world_size: Option<u32>,
    /// The moment that times count from, in nanoseconds since 1970. It is zero where they count from 1970 themselves.
    pub base_time: Nanos,
    /// Whether the file says that Ridgepoint's generator made it.
    pub synthetic: bool,
    pub copy_sizes: CopySizes,
    /// Hardware counters. An importer puts the file's own ranges here, and the loader all those of the drop.
    pub counters: Option<KernelTable>,
    pub issues: ImportIssues,
}

/// The events whose ids refer to one another. A file has several scopes when ranks were merged into it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scope {
    pub rank: Option<u32>,
    /// The `TP00-DP01` of a process named `[TP00-DP01] 83`.
    pub label: String,
}

/// The events of one CPU thread.
#[derive(Default)]
pub struct HostThread {
    pub scope: Scope,
    pub process: String,
    pub id: String,
    /// It is empty if the profiler recorded none.
    pub name: String,
    pub frames: Spans,
    pub annotations: Spans,
    pub ops: Ops,
    pub calls: Calls,
    /// The allocator's events, in the file's order.
    pub allocations: Column<Allocation>,
    pub collectives: Vec<CollectiveSpan>,
}

impl HostThread {
    pub fn len(&self) -> usize {
        self.frames.len() + self.annotations.len() + self.ops.len() + self.calls.len() + self.allocations.len()
    }

    pub fn absorb(&mut self, other: &Self) {
        for row in other.frames.iter() {
            self.frames.push(row);
        }
        for row in other.annotations.iter() {
            self.annotations.push(row);
        }
        for row in other.ops.iter() {
            self.ops.push(row);
        }
        for row in other.calls.iter() {
            self.calls.push(row);
        }
        for row in other.allocations.iter() {
            self.allocations.push(row);
        }
        self.collectives.extend(&other.collectives);
    }
}

/// The events of one GPU.
#[derive(Default)]
pub struct Gpu {
    pub scope: Scope,
    /// The profiler's device number.
    pub device: u32,
    pub events: GpuEvents,
    /// The kind and correlation of events whose times were unusable.
    pub untimed: Vec<UntimedEvent>,
    pub syncs: Vec<SyncRecord>,
    pub collectives: Vec<CollectiveSpan>,
}

impl Gpu {
    pub fn absorb(&mut self, other: &Self) {
        for row in other.events.iter() {
            self.events.push(row);
        }
        self.untimed.extend(&other.untimed);
        self.syncs.extend(&other.syncs);
        self.collectives.extend(&other.collectives);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Vendor {
    #[serde(rename = "NVIDIA")]
    Nvidia,
    #[serde(rename = "AMD")]
    Amd,
    Google,
}

/// A device as the profiler described it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeviceRecord {
    pub id: Option<u32>,
    pub name: String,
    pub vendor: Option<Vendor>,
    /// The major and minor version of the architecture, such as CUDA's compute capability.
    pub compute: Option<(u32, u32)>,
    pub sm_count: Option<u32>,
    pub memory_bytes: Option<u64>,
    /// The highest clock of the SMs or CUs.
    pub clock_mhz: Option<u32>,
    pub memory_bandwidth_gb_s: Option<f64>,
}

impl Trace {
    /// Starts an empty trace of a recording that has these capabilities.
    pub fn new(capabilities: Capabilities) -> Self {
        Self {
            capabilities,
            part: None,
            strings: Strings::default(),
            shapes: Records::default(),
            geometries: Records::default(),
            recorded: FxHashMap::default(),
            threads: Vec::new(),
            gpus: Vec::new(),
            captures: Vec::new(),
            devices: Vec::new(),
            rank: None,
            world_size: None,
            base_time: 0,
            synthetic: false,
            copy_sizes: CopySizes::Exact,
            counters: None,
            issues: ImportIssues::default(),
        }
    }

    /// Puts every table in time order and every list in a fixed order. Importers call this last.
    pub fn finish(&mut self) {
        let Self { strings, shapes, .. } = self;
        for thread in &mut self.threads {
            thread.frames.sort(|span| (span.order, &strings[span.name]));
            thread.annotations.sort(|span| (span.order, &strings[span.name]));
            thread.ops.sort(|op| (op.order, &strings[op.name], &strings[shapes.get(op.shape).dims]));
            thread.calls.sort(|call| (call.correlation, &strings[call.name]));
            thread.collectives.sort_by_key(|span| (span.start, span.end));
        }
        for gpu in &mut self.gpus {
            gpu.events.sort(|event| (event.stream, event.correlation, event.kind, &strings[event.name]));
            gpu.untimed.sort_unstable();
            gpu.syncs.sort_by_key(|sync| (sync.correlation, sync.stream, sync.event));
            gpu.collectives.sort_by_key(|span| (span.start, span.end));
            overrun::clip(&mut gpu.events, &mut self.issues);
        }
        self.gpus.retain(|gpu| gpu.events.len() > 0);
        overrun::clip_last(self);
        self.threads.sort_by(|a, b| (&a.scope, &a.process, &a.id).cmp(&(&b.scope, &b.process, &b.id)));
        self.gpus.sort_by(|a, b| (&a.scope, a.device).cmp(&(&b.scope, b.device)));
    }

    /// The host threads that may have launched work on `gpu`, with their indices.
    pub fn threads_of(&self, gpu: &Gpu) -> impl Iterator<Item = (usize, &HostThread)> {
        self.threads.iter().enumerate().filter(|(_, thread)| thread.scope == gpu.scope)
    }

    pub fn device_record(&self, gpu: &Gpu) -> Option<&DeviceRecord> {
        let by_id = self.devices.iter().find(|record| record.id == Some(gpu.device));
        // ROCm numbers GPUs after the CPU sockets, so the ids differ; identical boards settle it anyway.
        let alike = |a: &DeviceRecord, b: &DeviceRecord| (&a.name, a.sm_count) == (&b.name, b.sm_count);
        by_id.or_else(|| self.devices.first().filter(|first| self.devices.iter().all(|other| alike(first, other))))
    }
}

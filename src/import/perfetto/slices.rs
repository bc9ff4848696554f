//! Adds each finished slice to a PyTorch or a rocprofv3 trace, according to its arguments.

use std::io::Write;

use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::proto::{process_or_thread, track_descriptor};
use crate::import::assembler::{Assembler, GpuActivity, ThreadId, Times};
use crate::import::numbers::{first_number, u32_or_zero};
use crate::import::rocprof::{self, Domain};
use crate::import::{Refusal, pytorch};
use crate::input::protobuf::Value;
use crate::trace::limits::Limit;
use crate::trace::{ImportIssue, ImportIssues, Nanos, Trace};

/// The process under which PyTorch lists the profiler's own stalls.
const OVERHEAD_PROCESS: u64 = i32::MAX as u64;
/// The PyTorch importer is slow on the last event of a chunk, so it gets many at once.
const JSON_BATCH_BYTES: usize = 64 << 10;

/// The process and thread that a track's slices belong to.
pub struct Track {
    process: u64,
    /// The thread's id or the track's name. Writers spread a thread's overlapping slices over tracks of one name.
    thread: String,
}

impl Track {
    pub fn unnamed(uuid: u64) -> Self {
        Self { process: 0, thread: uuid.to_string() }
    }

    /// Reads a `TrackDescriptor`. A process also lists its command line, which is never read.
    pub fn new(descriptor: Value, known: &FxHashMap<u64, Self>) -> Self {
        let process = descriptor.find(track_descriptor::PROCESS);
        let thread = descriptor.find(track_descriptor::THREAD);
        let parent = descriptor.find(track_descriptor::PARENT_UUID).and_then(|uuid| known.get(&uuid.number()));
        let process = match thread.or(process) {
            Some(owner) => owner.get(process_or_thread::PID).number(),
            None => parent.map_or(0, |parent| parent.process),
        };
        let thread = match (thread, descriptor.find(track_descriptor::NAME)) {
            (Some(thread), _) => thread.get(process_or_thread::TID).number().to_string(),
            (None, Some(name)) => name.text().into_owned(),
            (None, None) => descriptor.get(track_descriptor::UUID).number().to_string(),
        };
        Self { process, thread }
    }
}

/// A slice that has begun.
pub struct Slice {
    pub start: Option<Nanos>,
    pub category: String,
    pub name: String,
    pub arguments: Vec<(String, Json)>,
}

impl Slice {
    fn get(&self, key: &str) -> Option<&Json> {
        self.arguments.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Reads an argument as a number, or as the number in a text such as `Agent-2`.
    fn id(&self, key: &str) -> Option<u64> {
        let value = self.get(key)?;
        value.as_u64().or_else(|| first_number(value.as_str()?).map(u64::from))
    }
}

/// Collects slices for both profilers, since only the end of the file tells which of them wrote it.
pub struct Slices {
    /// PyTorch's slices have the categories and arguments of its JSON, so they are handed to that importer as JSON.
    pub pytorch: pytorch::Importer,
    pytorch_limit: Result<(), Limit>,
    text: Vec<u8>,
    rocprof: Assembler,
    pub issues: ImportIssues,
}

impl Default for Slices {
    fn default() -> Self {
        Self {
            pytorch: pytorch::Importer::default(),
            pytorch_limit: Ok(()),
            text: b"[".into(),
            rocprof: rocprof::assembler(),
            issues: ImportIssues::default(),
        }
    }
}

impl Slices {
    pub fn add(&mut self, slice: &Slice, end: Option<Nanos>, track: &Track) {
        if slice.get("corr_id").is_some() {
            self.add_rocprof(slice, end, track);
        } else if write_json(&mut self.text, slice, end, track).is_ok() && self.text.len() >= JSON_BATCH_BYTES {
            self.read_json();
        }
    }

    fn read_json(&mut self) {
        self.pytorch_limit = self.pytorch_limit.and_then(|()| self.pytorch.read_chunk(&self.text));
        self.text.clear();
    }

    fn add_rocprof(&mut self, slice: &Slice, end: Option<Nanos>, track: &Track) {
        let (assembler, id) = (&mut self.rocprof, |key| slice.id(key));
        let time = |key| id(key).map(|time| time as Nanos);
        let times = Times { start: time("begin_ns").or(slice.start), end: time("end_ns").or(end) };
        let thread = ThreadId { process: track.process, thread: id("tid").unwrap_or(0) };
        let correlation = id("corr_id").unwrap_or(0);
        let activity = GpuActivity { times, correlation, ..GpuActivity::default() };
        let stream = id("stream_ID").or(id("stream_id"));
        match (&*slice.category, Domain::of(&slice.category)) {
            ("kernel_dispatch", _) => {
                let [grid, block] = ["grid_size", "workgroup_size"].map(|key| [id(key), Some(1), Some(1)]);
                let registers = rocprof::registers(id("VGPR_Count"), id("Accum_VGPR_Count"));
                // `LDS_Block_Size` would leave out what the launch adds.
                let geometry = rocprof::geometry(grid, block, registers, id("group_segment_size"));
                let name = assembler.kernel_name(&slice.name);
                let stream = rocprof::stream_id(stream, id("queue"));
                let device = u32_or_zero(id("agent"));
                assembler.add_gpu_event(GpuActivity { device, stream, name, geometry, ..activity });
            }
            ("memory_copy", _) => {
                let activity =
                    GpuActivity { stream: u32_or_zero(stream), bytes: id("copy_bytes").unwrap_or(0), ..activity };
                let [source, destination] = ["src_agent", "dst_agent"].map(|key| u32_or_zero(id(key)));
                rocprof::add_copy(assembler, &slice.name, source, destination, activity);
            }
            (_, Domain::Hip) => assembler.add_call(thread, times, &slice.name, correlation),
            (_, Domain::Marker) => assembler.add_annotation(thread, times, &slice.name),
            (_, Domain::Other) => {}
        }
    }

    pub fn check_size(&self) -> Result<(), Refusal> {
        self.pytorch_limit?;
        self.rocprof.check_size(0)
    }

    pub fn finish(mut self) -> Result<Trace, Refusal> {
        self.read_json();
        self.check_size()?;
        let rocprof = rocprof::finish(self.rocprof)?;
        let is_rocprof = !rocprof.gpus.is_empty() || !rocprof.threads.is_empty() || !rocprof.issues.is_empty();
        let mut trace = match self.pytorch.into_trace() {
            Ok(trace) if !trace.gpus.is_empty() || !is_rocprof => trace,
            _ if is_rocprof => rocprof,
            Err(refusal @ (Refusal::OtherAccelerator(_) | Refusal::TooLarge(_))) => return Err(refusal),
            _ if self.issues.count(ImportIssue::CutShort) > 0 => {
                return Err(Refusal::Unreadable("it is cut off before its first GPU event".into()));
            }
            _ => return Err(Refusal::OtherPerfetto),
        };
        trace.issues.absorb(&self.issues);
        Ok(trace)
    }
}

fn write_json(out: &mut Vec<u8>, slice: &Slice, end: Option<Nanos>, track: &Track) -> std::io::Result<()> {
    let (start, duration) = slice.start.zip(end).map_or((-1, -1), |(start, end)| (start, end - start));
    out.extend_from_slice(br#"{"ph":"X","pid":"#);
    serde_json::to_writer(&mut *out, &track.process)?;
    // PyTorch's own export gives these two kinds no category.
    let category = match &*slice.category {
        "" if slice.get("cuda_sync_kind").is_some() => "cuda_sync",
        "" if track.process == OVERHEAD_PROCESS => "overhead",
        category => category,
    };
    for (key, text) in [(r#","cat":"#, category), (r#","name":"#, &slice.name), (r#","tid":"#, &track.thread)] {
        out.extend_from_slice(key.as_bytes());
        serde_json::to_writer(&mut *out, text)?;
    }
    for (key, nanos) in [(r#","ts":"#, start), (r#","dur":"#, duration)] {
        out.extend_from_slice(key.as_bytes());
        write_microseconds(out, nanos)?;
    }
    out.extend_from_slice(br#","args":{"":0"#);
    for (key, value) in &slice.arguments {
        out.push(b',');
        serde_json::to_writer(&mut *out, key)?;
        out.push(b':');
        serde_json::to_writer(&mut *out, value)?;
    }
    out.write_all(b"}},")
}

fn write_microseconds(out: &mut Vec<u8>, nanos: Nanos) -> std::io::Result<()> {
    let size = nanos.unsigned_abs();
    if nanos < 0 {
        out.push(b'-');
    }
    serde_json::to_writer(&mut *out, &(size / 1000))?;
    out.push(b'.');
    out.write_all(&[size / 100, size / 10, size].map(|digits| b'0' + (digits % 10) as u8))
}

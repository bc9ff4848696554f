//! Builds a trace from the events of any profiler but PyTorch's, whose hot path has a builder of its own.

use rustc_hash::FxHashMap;

use crate::import::Refusal;
use crate::trace::limits::{Limit, MAX_EVENTS, MAX_GPU_DURATION, MAX_HOST_DURATION, MAX_TIME, MAX_TRANSFER_SIZE};
use crate::trace::{
    Call, Capabilities, Correlation, Geometry, Gpu, GpuEvent, GpuKind, HostThread, ImportIssue, Interval, Nanos, Op,
    Span, TextId, Trace, UntimedEvent,
};

/// When an event started and ended, as far as the file says.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub start: Option<Nanos>,
    pub end: Option<Nanos>,
}

impl Times {
    /// Returns the interval, unless a time is missing or impossible or it lasts more than `longest`.
    fn checked(self, longest: Nanos) -> Option<Interval> {
        let (start, end) = (self.start?, self.end?);
        let is_valid = (0..MAX_TIME).contains(&start) && (start..=start + longest).contains(&end);
        is_valid.then_some(Interval { start, end })
    }
}

/// A host thread, by the profiler's numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ThreadId {
    pub process: u64,
    pub thread: u64,
}

impl ThreadId {
    /// Names a thread of a recording that has no process ids.
    pub fn without_process(thread: u64) -> Self {
        Self { process: 0, thread }
    }
}

/// A kernel, copy or fill whose times have not been checked yet.
#[derive(Clone, Copy, Default)]
pub struct GpuActivity {
    pub device: u32,
    pub stream: u32,
    pub times: Times,
    pub name: TextId,
    pub kind: GpuKind,
    pub correlation: Correlation,
    pub geometry: Geometry,
    pub bytes: u64,
}

/// Adds each event to its thread or GPU, and counts those with impossible times as issues.
pub struct Assembler {
    pub trace: Trace,
    threads: FxHashMap<ThreadId, usize>,
    thread_names: FxHashMap<ThreadId, String>,
    gpus: FxHashMap<u32, usize>,
    /// How many events have been added, for the limit.
    kept: u64,
    /// GPU work that starts before this has no valid time.
    earliest_time: Nanos,
}

impl Assembler {
    pub fn new(capabilities: Capabilities) -> Self {
        let trace = Trace::new(capabilities);
        Self {
            trace,
            threads: FxHashMap::default(),
            thread_names: FxHashMap::default(),
            gpus: FxHashMap::default(),
            kept: 0,
            earliest_time: 0,
        }
    }

    /// Treats a start of zero as missing, for a profiler that writes zero where it took no time.
    pub fn without_time_zero(self) -> Self {
        Self { earliest_time: 1, ..self }
    }

    /// Interns a string.
    pub fn text(&mut self, text: &str) -> TextId {
        self.trace.strings.intern(text)
    }

    /// Interns a kernel's name, without the `.kd` that ROCm adds. A missing name is counted as an issue.
    pub fn kernel_name(&mut self, name: &str) -> TextId {
        if name.is_empty() {
            self.trace.issues.add(ImportIssue::UnnamedKernel);
            return self.text("unnamed kernel");
        }
        self.text(if name.ends_with(".kd") { name.trim_end_matches(".kd") } else { name })
    }

    /// Returns the GPU with this device number, adding it if it is new.
    pub fn gpu(&mut self, device: u32) -> &mut Gpu {
        let gpus = &mut self.trace.gpus;
        let index = *self.gpus.entry(device).or_insert_with(|| {
            gpus.push(Gpu { device, ..Gpu::default() });
            gpus.len() - 1
        });
        &mut gpus[index]
    }

    fn thread(&mut self, thread: ThreadId) -> &mut HostThread {
        let threads = &mut self.trace.threads;
        let index = *self.threads.entry(thread).or_insert_with(|| {
            threads.push(HostThread {
                process: thread.process.to_string(),
                id: thread.thread.to_string(),
                ..Default::default()
            });
            threads.len() - 1
        });
        &mut threads[index]
    }

    /// Names a thread. The name is kept only if the thread gets events.
    pub fn name_thread(&mut self, thread: ThreadId, name: &str) {
        self.thread_names.insert(thread, name.to_owned());
    }

    pub fn add_gpu_event(&mut self, activity: GpuActivity) {
        let GpuActivity { device, stream, times, name, kind, correlation, geometry, bytes } = activity;
        self.kept += 1;
        let interval = times.checked(MAX_GPU_DURATION).filter(|interval| interval.start >= self.earliest_time);
        let Some(Interval { start, end }) = interval else {
            self.trace.issues.add(ImportIssue::InvalidGpuTime);
            self.gpu(device).untimed.push(UntimedEvent { kind, correlation });
            return;
        };
        let geometry = self.trace.geometries.intern(geometry);
        let bytes = if bytes < MAX_TRANSFER_SIZE { bytes } else { 0 };
        self.gpu(device).events.push(GpuEvent { start, end, name, kind, stream, correlation, geometry, bytes });
    }

    pub fn add_call(&mut self, thread: ThreadId, times: Times, name: &str, correlation: Correlation) {
        if let Some(Span { start, end, name, .. }) = self.span(times, name) {
            self.thread(thread).calls.push(Call { start, end, name, correlation, ..Call::default() });
        }
    }

    pub fn add_annotation(&mut self, thread: ThreadId, times: Times, name: &str) {
        if let Some(span) = self.span(times, name) {
            self.thread(thread).annotations.push(span);
        }
    }

    /// Adds a framework op. `details` gives its order, shape and sequence number.
    pub fn add_op(&mut self, thread: ThreadId, times: Times, name: &str, details: Op) {
        if let Some(Span { start, end, name, .. }) = self.span(times, name) {
            self.thread(thread).ops.push(Op { start, end, name, ..details });
        }
    }

    fn span(&mut self, times: Times, name: &str) -> Option<Span> {
        self.kept += 1;
        let Some(Interval { start, end }) = times.checked(MAX_HOST_DURATION) else {
            self.trace.issues.add(ImportIssue::InvalidHostTime);
            return None;
        };
        Some(Span { start, end, name: self.text(name), order: 0 })
    }

    /// Fails once there are more events than a trace may hold. `waiting` counts those read but not yet added.
    pub fn check_size(&self, waiting: usize) -> Result<(), Refusal> {
        if self.kept + waiting as u64 > MAX_EVENTS { Err(Limit::Events.into()) } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Trace, Refusal> {
        self.check_size(0)?;
        for (thread, index) in self.threads {
            self.trace.threads[index].name = self.thread_names.remove(&thread).unwrap_or_default();
        }
        self.trace.finish();
        Ok(self.trace)
    }
}

//! Imports an `.nsys-rep` or `.qdrep`, from the stream of frames that `input` makes of it.

mod checks;
mod proto;

use checks::Tally;
use proto::{
    LIST, call, call_class, copy_or_memset, event, event_type, gpu, gpu_event, graph_replay, hardware, kernel, nvtx,
    target, thread, visible_device, wait_or_record,
};

use super::recording::{CopyCodes, GlobalId, GpuInfo, GpuRecord, LaunchSizes, Recording, VisibleDevice};
use crate::import::assembler::Times;
use crate::import::format::{Format, FormatImporter};
use crate::import::{Imported, Refusal};
use crate::input::nsys_report::{EVENTS, FRAMES_MAGIC, GPUS, NO_INDEX, RELEASE, STRINGS, THREADS};
use crate::input::protobuf::{FieldAction, Integers, Stream, Value, Visitor};
use crate::trace::ImportIssue;

pub const FORMAT: Format = Format::binary::<Importer>(|start| start.starts_with(FRAMES_MAGIC));

struct Importer {
    stream: Stream,
    report: Report,
}

impl Default for Importer {
    fn default() -> Self {
        Self { stream: Stream::after(FRAMES_MAGIC), report: Report::default() }
    }
}

#[derive(Default)]
struct Report {
    recording: Recording,
    /// The string table. It includes the environment, so only strings that a kept event names enter the trace.
    strings: Strings,
    has_strings: bool,
    is_cut: bool,
    tally: Tally,
}

#[derive(Default)]
struct Strings(Vec<Box<str>>);

impl Strings {
    fn get(&self, id: Option<u64>) -> Option<&str> {
        self.0.get(usize::try_from(id?).ok()?).map(|text| &**text)
    }
}

impl FormatImporter for Importer {
    fn feed(&mut self, chunk: &[u8]) -> Result<(), Refusal> {
        self.stream.feed(chunk, &mut self.report);
        self.report.recording.check_size()
    }

    fn finish(mut self: Box<Self>) -> Result<Imported, Refusal> {
        let issues = self.stream.finish(&mut self.report);
        let Report { recording, has_strings, is_cut, tally, .. } = self.report;
        if !has_strings {
            return Err(match is_cut {
                true => Refusal::CutNsysReport,
                false => Refusal::UnknownNsysLayout("its table of names cannot be unpacked"),
            });
        }
        let mut trace = recording.finish()?;
        trace.issues.absorb(&issues);
        match tally.failed_check(&trace) {
            Some(check) => Err(Refusal::UnknownNsysLayout(check)),
            None => Ok(trace.into()),
        }
    }
}

impl Visitor for Report {
    fn action(&mut self, _: usize, _: u64) -> FieldAction {
        FieldAction::Take
    }

    fn field(&mut self, _: usize, number: u64, frame: Value) {
        match number {
            RELEASE if checks::is_untested(&frame.text()) => self.note(ImportIssue::UntestedRelease),
            NO_INDEX => self.is_cut = true,
            STRINGS => {
                self.strings = Strings(frame.all(LIST).map(|text| text.text().into()).collect());
                self.has_strings = true;
            }
            THREADS => {
                for named in frame.all(LIST) {
                    let name = self.strings.get(named.find(thread::NAME).map(Value::number)).unwrap_or_default();
                    self.recording.name_thread(GlobalId(named.get(thread::ID).number()), name);
                }
            }
            GPUS => {
                for hardware in frame.all(LIST).flat_map(|target| target.all(target::HARDWARE)) {
                    self.add_hardware(hardware);
                }
            }
            EVENTS => {
                let (mut events, mut integers) = (frame.fields(), Integers::default());
                for (_, event) in events.by_ref().filter(|&(number, _)| number == LIST) {
                    self.add_event(event, &mut integers);
                }
                if !events.rest.is_empty() {
                    self.note(ImportIssue::CutShort);
                }
            }
            _ => {}
        }
    }
}

impl Report {
    fn note(&mut self, issue: ImportIssue) {
        self.recording.assembler.trace.issues.add(issue);
    }

    fn add_hardware(&mut self, hardware: Value) {
        for info in hardware.all(hardware::GPU) {
            let fields = info.integers();
            self.recording.add_device(GpuInfo {
                id: Some(fields.get(gpu::ID)),
                name: info.get(gpu::NAME).text().into_owned(),
                compute_major: fields.find(gpu::COMPUTE_MAJOR),
                compute_minor: Some(fields.get(gpu::COMPUTE_MINOR)),
                sm_count: fields.find(gpu::SM_COUNT),
                memory_bytes: fields.find(gpu::MEMORY_BYTES),
                clock_hertz: fields.find(gpu::CLOCK_HERTZ),
                bytes_per_second: fields.find(gpu::BYTES_PER_SECOND),
            });
        }
        for fields in hardware.all(hardware::VISIBLE_DEVICE).map(Value::integers) {
            let [process, device] = [visible_device::PROCESS, visible_device::DEVICE].map(|field| fields.get(field));
            self.recording.visible_devices.insert(VisibleDevice { process, device }, fields.get(visible_device::GPU));
        }
    }

    /// `integers` is room to decode into, which would cost more to clear for each message than to fill.
    fn add_event(&mut self, event: Value, integers: &mut Integers) {
        let (mut kind, mut holds_work) = (0, false);
        let mut fields = event.fields();
        for (number, value) in &mut fields {
            match number {
                event::TYPE => kind = value.number(),
                event::GPU => holds_work = self.add_gpu_event(value, integers),
                event::CALL if event_type::CALLS.contains(&kind) => self.add_call(value, integers),
                event::NVTX => self.add_nvtx(value),
                _ => {}
            }
        }
        let is_work = event_type::GPU_WORK.contains(&kind);
        self.tally.gpu_events += u64::from(is_work || holds_work);
        self.tally.empty_gpu_events += u64::from(is_work && !holds_work);
        if !fields.rest.is_empty() || (is_work && !holds_work) {
            self.note(ImportIssue::UnreadableEvent);
        }
    }

    /// Adds a record of the GPU. Returns whether it is a kernel, a copy, a memset or a graph replay.
    fn add_gpu_event(&mut self, body: Value, integers: &mut Integers) -> bool {
        let mut work = None;
        integers.read(body, |number, value| {
            if (gpu_event::KERNEL..=gpu_event::GRAPH_REPLAY).contains(&number) {
                work.get_or_insert((number, value));
            }
        });
        let record = GpuRecord {
            times: times(integers, gpu_event::START, gpu_event::END),
            process: GlobalId(integers.get(gpu_event::PROCESS)),
            correlation: integers.get(gpu_event::CORRELATION),
            device: integers.get(gpu_event::DEVICE),
            stream: integers.get(gpu_event::STREAM),
        };
        let Some((kind, message)) = work else { return false };
        let details = integers;
        details.read(message, |_, _| {});
        match kind {
            gpu_event::KERNEL => self.add_kernel(record, details),
            gpu_event::COPY => {
                let codes = CopyCodes {
                    direction: details.find(copy_or_memset::DIRECTION),
                    source: details.find(copy_or_memset::SOURCE_MEMORY),
                    destination: details.find(copy_or_memset::DESTINATION_MEMORY),
                };
                self.recording.add_copy(record, codes, details.get(copy_or_memset::BYTES));
            }
            gpu_event::MEMSET => self.recording.add_memset(record, details.get(copy_or_memset::BYTES)),
            gpu_event::GRAPH_REPLAY => self.recording.add_graph_replay(record, details.get(graph_replay::GRAPH)),
            gpu_event::WAIT => self.recording.add_wait(record, details.find(wait_or_record::EVENT)),
            gpu_event::EVENT_RECORD => self.recording.add_event_record(record, details.get(wait_or_record::EVENT)),
            _ => {}
        }
        matches!(kind, gpu_event::KERNEL | gpu_event::COPY | gpu_event::MEMSET | gpu_event::GRAPH_REPLAY)
    }

    fn add_kernel(&mut self, record: GpuRecord, fields: &Integers) {
        let name = |field| self.strings.get(fields.find(field));
        let name = name(kernel::DEMANGLED_NAME).or_else(|| name(kernel::SHORT_NAME)).unwrap_or_default();
        let sizes = LaunchSizes {
            grid: kernel::GRID.map(|field| fields.find(field)),
            block: kernel::BLOCK.map(|field| fields.find(field)),
            registers: fields.find(kernel::REGISTERS),
            static_shared_bytes: Some(fields.get(kernel::STATIC_SHARED_BYTES)),
            dynamic_shared_bytes: Some(fields.get(kernel::DYNAMIC_SHARED_BYTES)),
        };
        self.tally.kernels += 1;
        self.tally.empty_launches +=
            u64::from(sizes.grid.iter().chain(&sizes.block).any(|side| side.unwrap_or(0) == 0));
        self.recording.add_kernel(record, name, sizes);
    }

    fn add_call(&mut self, body: Value, fields: &mut Integers) {
        fields.read(body, |_, _| {});
        if !matches!(fields.get(call::CLASS), call_class::RUNTIME | call_class::DRIVER) {
            return;
        }
        // Any other string under that id would be a misreading, and could be part of the environment.
        let name = self.strings.get(fields.find(call::NAME)).filter(|name| is_cuda_function(name));
        self.tally.calls += 1;
        self.tally.misnamed_calls += u64::from(name.is_none());
        let (thread, times) = (GlobalId(fields.get(call::THREAD)), times(fields, call::START, call::END));
        self.recording.add_call(thread, times, name.unwrap_or("unnamed call"), fields.get(call::CORRELATION));
    }

    fn add_nvtx(&mut self, body: Value) {
        let fields = body.integers();
        let registered = self.strings.get(fields.find(nvtx::REGISTERED_TEXT));
        let text = registered.map_or_else(|| body.get(nvtx::TEXT).text(), Into::into);
        let (thread, times) = (GlobalId(fields.get(nvtx::THREAD)), times(&fields, nvtx::START, nvtx::END));
        self.recording.add_nvtx(fields.get(nvtx::TYPE), thread, times, &text);
    }
}

fn times(fields: &Integers, start: u64, end: u64) -> Times {
    let [start, end] = [start, end].map(|field| fields.find(field).map(u64::cast_signed));
    Times { start, end }
}

fn is_cuda_function(name: &str) -> bool {
    name.trim_start_matches('_').starts_with("cu")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

//! Fills a trace from XLA's events.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::capabilities::CAPABILITIES;
use super::hlo::{self, DEVICE_MEMORY, HOST_MEMORY, Instruction};
use super::{Event, LineKind, Statistic};
use crate::import::Refusal;
use crate::import::assembler::{Assembler, GpuActivity, ThreadId, Times};
use crate::import::numbers::{u32_or_zero, volume};
use crate::trace::{
    CopySizes, DeviceRecord, Geometry, GpuKind, OpKind, RecordedOp, RecordedWork, Shape, Strings, TextId, TextMap,
    Trace, Vendor,
};

/// The most that any GPU allots to a thread or a block. ROCm's collector leaves these fields uninitialised.
const MAX_REGISTERS: u64 = 512;
const MAX_SHARED_BYTES: u64 = 1 << 20;

/// What tells one HLO instruction from another.
#[derive(PartialEq, Eq, Hash)]
struct InstructionKey {
    /// These two are in [`Planes::instruction_texts`].
    name: TextId,
    text: TextId,
    flops: Option<u64>,
    bytes: Option<u64>,
}

/// How the events of one instruction appear in the trace.
#[derive(Clone, Copy)]
struct Description {
    name: TextId,
    kind: GpuKind,
    /// The size of a copy.
    bytes: u64,
}

pub struct Planes {
    pub assembler: Assembler,
    tpu_ops: BTreeMap<u32, Vec<TpuOp>>,
    /// The instructions seen so far, so that each is parsed once.
    described: FxHashMap<InstructionKey, Description>,
    instruction_texts: Strings,
    /// What each text of `kernel_details` says.
    geometries: TextMap<Geometry>,
    /// Ops of one family that do the same work, such as the same op of each layer, all take the first one's name.
    names: FxHashMap<(TextId, RecordedOp), TextId>,
    name_uses: FxHashMap<TextId, u32>,
}

struct TpuOp {
    /// Negative where the file has no time.
    start: i64,
    end: i64,
    name: TextId,
    kind: GpuKind,
    bytes: u64,
    /// A loop, branch or call, whose time is that of the ops inside it.
    is_control_flow: bool,
}

impl Default for Planes {
    fn default() -> Self {
        Self {
            assembler: Assembler::new(CAPABILITIES),
            tpu_ops: BTreeMap::new(),
            described: FxHashMap::default(),
            instruction_texts: Strings::default(),
            geometries: TextMap::default(),
            names: FxHashMap::default(),
            name_uses: FxHashMap::default(),
        }
    }
}

impl Planes {
    /// Makes room for the events of a line.
    pub fn reserve(&mut self, line_kind: LineKind, events: usize) {
        if let LineKind::TpuOps { device } = line_kind {
            self.tpu_ops.entry(device).or_default().reserve(events);
        }
    }

    pub fn add(&mut self, line_kind: LineKind, event: &impl Event) {
        match line_kind {
            LineKind::Host { thread } => self.add_host(thread, event),
            LineKind::GpuStream { device, stream } => self.add_gpu(device, stream, event),
            LineKind::TpuOps { device } => {
                let Description { name, kind, bytes } = self.describe(event);
                let is_control_flow =
                    matches!(&*event.text(Statistic::HloCategory), "" | "while" | "conditional" | "call");
                let Times { start, end } = event.times();
                let op =
                    TpuOp { start: start.unwrap_or(-1), end: end.unwrap_or(-1), name, kind, bytes, is_control_flow };
                self.tpu_ops.entry(device).or_default().push(op);
            }
        }
    }

    fn add_host(&mut self, thread: u64, event: &impl Event) {
        let (thread, name) = (ThreadId::without_process(thread), event.name());
        let Some(correlation) = event.number(Statistic::CorrelationId) else {
            self.assembler.add_annotation(thread, event.times(), name.trim_start_matches('$'));
            return;
        };
        // On CUDA a launch bears the name of its kernel.
        let follows = |prefix| name.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with(char::is_uppercase));
        let is_api = ["cu", "cuda", "hip"].into_iter().any(follows) || name.starts_with("Mem");
        self.assembler.add_call(thread, event.times(), if is_api { &name } else { "Launch" }, correlation);
    }

    fn add_gpu(&mut self, device: u32, stream: u32, event: &impl Event) {
        let correlation = event.number(Statistic::CorrelationId).unwrap_or(0);
        let activity = GpuActivity { device, stream, times: event.times(), correlation, ..GpuActivity::default() };
        let name = event.name();
        let copy = event.text(Statistic::MemcpyDetails);
        let fill = event.text(Statistic::MemsetDetails);
        let bytes =
            |details| detail_number(details, "size").or_else(|| detail_number(details, "num_bytes")).unwrap_or(0);
        let activity = if !copy.is_empty() || name.starts_with("Memcpy") {
            GpuActivity {
                name: self.assembler.text(&copy_name(&name, &copy)),
                kind: GpuKind::Memcpy,
                bytes: bytes(&copy),
                ..activity
            }
        } else if !fill.is_empty() || name.starts_with("Memset") {
            GpuActivity {
                name: self.assembler.text("Memset (Device)"),
                kind: GpuKind::Memset,
                bytes: bytes(&fill),
                ..activity
            }
        } else {
            let has_work = event.number(Statistic::BytesAccessed).is_some_and(|bytes| bytes > 0);
            let name = if has_work { self.describe(event).name } else { self.assembler.kernel_name(&name) };
            let details = event.text(Statistic::KernelDetails);
            let geometry = self.geometries.get_or_insert_with(details.as_bytes(), || geometry(&details));
            GpuActivity { name, geometry, ..activity }
        };
        self.assembler.add_gpu_event(activity);
    }

    /// Names an op, and notes its work under that name.
    fn describe(&mut self, event: &impl Event) -> Description {
        let flops =
            event.number(Statistic::ModelFlops).filter(|&flops| flops > 0).or_else(|| event.number(Statistic::Flops));
        let (name, text) = (event.name(), event.instruction());
        let key = InstructionKey {
            name: self.instruction_texts.intern(&name),
            text: self.instruction_texts.intern(&text),
            flops,
            bytes: event.number(Statistic::BytesAccessed),
        };
        if let Some(&known) = self.described.get(&key) {
            return known;
        }
        let scope = event.text(Statistic::TfOp);
        let family = hlo::family(name.trim_end_matches(".kd"));
        let instruction = Instruction::parse(&text);
        let kind = hlo::kind(&event.text(Statistic::HloCategory), family, &scope);
        // These start or await work in the background, so their time is not that of their bytes.
        let is_async = family.ends_with("-start") || family.ends_with("-done");
        let description = if is_async && (family.starts_with("copy") || family.contains("slice")) {
            let name = self.assembler.text(&format!("Memcpy {} ({family})", direction(family, &instruction)));
            // The wait's result is what was copied. The start's is a tuple that holds the source too.
            let copied = instruction.results.iter().filter(|_| family.ends_with("-done"));
            let bytes = copied.fold(0, |sum: u64, tensor| sum.saturating_add(tensor.bytes));
            Description { name, kind: GpuKind::Memcpy, bytes }
        } else {
            let has_work = !is_async && kind != OpKind::Collective;
            let work = key.bytes.filter(|&bytes| bytes > 0 && has_work).map(|total| {
                let bytes =
                    event.device_memory_bytes().unwrap_or_else(|| total.saturating_sub(on_chip_bytes(&instruction)));
                let is_bounded = bytes >= total / 2 || matches!(kind, OpKind::Gemm | OpKind::Convolution);
                RecordedWork { flops: flops.unwrap_or(0), bytes: is_bounded.then_some(bytes) }
            });
            let name = self.name(name.trim_end_matches(".kd"), kind, work, &instruction, &scope);
            Description { name, kind: GpuKind::Kernel, bytes: 0 }
        };
        *self.described.entry(key).or_insert(description)
    }

    /// Returns the name under which an op is kept, and records its work if it is new.
    fn name(&mut self, own: &str, kind: OpKind, work: Option<RecordedWork>, of: &Instruction, scope: &str) -> TextId {
        let dims = Value::from_iter(of.operands.iter().map(|tensor| tensor.dims.clone()));
        let types = Value::from_iter(of.operands.iter().map(|tensor| tensor.type_name));
        let [dims, types] = [dims, types].map(|list| self.assembler.text(&list.to_string()));
        let shape = self.assembler.trace.shapes.intern(Shape { dims, types, ..Shape::default() });
        let op = RecordedOp { kind, shape, work, scope: TextId::EMPTY };
        let family_id = self.assembler.text(hlo::family(own));
        *self.names.entry((family_id, op)).or_insert_with(|| {
            // Each program numbers its ops afresh.
            let own_id = self.assembler.text(own);
            let count = self.name_uses.entry(own_id).or_default();
            *count += 1;
            let name = if *count == 1 { own_id } else { self.assembler.text(&format!("{own} #{count}")) };
            let scope = self.assembler.text(scope.trim_end_matches(':'));
            self.assembler.trace.recorded.insert(name, RecordedOp { scope, ..op });
            name
        })
    }

    pub fn check_size(&self, waiting: usize) -> Result<(), Refusal> {
        self.assembler.check_size(waiting + self.tpu_ops.values().map(Vec::len).sum::<usize>())
    }

    pub fn finish(mut self) -> Result<Trace, Refusal> {
        for (device, mut ops) in self.tpu_ops.into_iter().filter(|(_, ops)| !ops.is_empty()) {
            self.assembler.trace.copy_sizes = CopySizes::OnWait;
            if self.assembler.trace.devices.iter().all(|record| record.id != Some(device)) {
                let record = DeviceRecord { id: Some(device), vendor: Some(Vendor::Google), ..Default::default() };
                self.assembler.trace.devices.push(record);
            }
            // Ops nest, and each moment must count once. Control flow is dropped in favour of the ops inside it. Any
            // other op is kept, and the ops inside it are dropped.
            ops.sort_by_key(|op| (op.start, Reverse(op.end), !op.is_control_flow));
            let mut covered = i64::MIN;
            for (index, op) in ops.iter().enumerate() {
                let TpuOp { start, end, .. } = *op;
                let has_inner = ops.get(index + 1).is_some_and(|next| next.start < end && next.end <= end);
                let is_inner = (0..covered).contains(&start) && (start..=covered).contains(&end);
                if !(is_inner || op.is_control_flow && has_inner) {
                    covered = end;
                    let times = Times { start: Some(start), end: Some(end) };
                    self.assembler.add_gpu_event(GpuActivity {
                        device,
                        times,
                        name: op.name,
                        kind: op.kind,
                        bytes: op.bytes,
                        ..GpuActivity::default()
                    });
                }
            }
        }
        self.assembler.finish()
    }
}

fn on_chip_bytes(instruction: &Instruction) -> u64 {
    let tensors = instruction.results.iter().chain(&instruction.operands);
    tensors
        .filter(|tensor| tensor.memory_space != DEVICE_MEMORY)
        .fold(0, |sum, tensor| sum.saturating_add(tensor.bytes))
}

/// Tells the direction of an asynchronous copy. The tuple that its start and end share holds its destination and then
/// its source.
fn direction(family: &str, instruction: &Instruction) -> &'static str {
    let tuple = if family.ends_with("-start") { &instruction.results } else { &instruction.operands };
    let [first, second] = [0, 1].map(|index| tuple.get(index).is_some_and(|tensor| tensor.memory_space == HOST_MEMORY));
    // A slice has them the other way round.
    let (from_host, to_host) = if family.starts_with("copy") { (second, first) } else { (first, second) };
    match (from_host, to_host) {
        (true, false) => "HtoD",
        (false, true) => "DtoH",
        _ => "DtoD",
    }
}

/// Finds the value of one `key:value` word in a statistic.
fn detail<'a>(details: &'a str, key: &str) -> Option<&'a str> {
    details.split_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix(':'))
}

fn detail_number(details: &str, key: &str) -> Option<u64> {
    detail(details, key)?.parse().ok()
}

/// Names a copy as PyTorch does: `MemcpyH2D` with `kind_src:pageable kind_dst:device` is `Memcpy HtoD (Pageable ->
/// Device)`.
fn copy_name(name: &str, details: &str) -> String {
    let direction = name.trim_start_matches("Memcpy").replace('2', "to");
    let memory = |key| detail(details, key)?.split_at_checked(1).map(|(first, rest)| first.to_uppercase() + rest);
    match memory("kind_src").zip(memory("kind_dst")) {
        Some((source, destination)) => format!("Memcpy {direction} ({source} -> {destination})"),
        None => format!("Memcpy {direction}"),
    }
}

fn geometry(details: &str) -> Geometry {
    let size = |key| {
        let mut sizes = detail(details, key).unwrap_or_default().split(',');
        volume([(); 3].map(|()| sizes.next()?.parse().ok()))
    };
    let shared = |key| detail_number(details, key).filter(|&bytes| bytes <= MAX_SHARED_BYTES);
    let shared = shared("group_mem").or_else(|| Some(shared("static_shared")? + shared("dynamic_shared")?));
    Geometry {
        blocks: size("grid"),
        threads: u32_or_zero(Some(size("block"))),
        registers: u32_or_zero(detail_number(details, "regs").filter(|&count| count <= MAX_REGISTERS)),
        shared_bytes: shared.map(|bytes| bytes as u32),
        ..Geometry::default()
    }
}

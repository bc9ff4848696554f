//! Imports an `.ncu-rep`. The field numbers are those of the `.proto` files that come with Nsight Compute.
//!
//! The file is a header and then blocks. A block is a header, its sources and its results, and each of these messages
//! follows its length. Of a header only the counts and the metrics' names are read, and sources never are: the rest
//! holds the recorder's host, environment and paths.

use std::collections::VecDeque;

use super::launch::{DEVICE_NAME, DURATION, Launch, OPCODES, is_metric};
use super::profile::Profile;
use crate::import::counters::{GpusSeen, finish_table};
use crate::import::format::{Format, FormatImporter};
use crate::import::{Imported, Refusal};
use crate::input::protobuf::Value;
use crate::trace::limits::MAX_VALUE_BYTES;
use crate::trace::{KernelTable, TextId};

pub const FORMAT: Format = Format::binary::<Importer>(|start| start.starts_with(MAGIC));

const MAGIC: &[u8] = b"NVR\0";
const LENGTH_BYTES: usize = 4;
/// The metric that tells the GPUs of a machine apart.
const DEVICE_INDEX: &str = "device__attribute_device_index";

mod block {
    pub const SOURCES: u64 = 1;
    pub const RESULTS: u64 = 2;
    pub const STRING_TABLE: u64 = 4;
    pub const PAYLOAD_BYTES: u64 = 5;
    /// How many results cover a range, a command list or a graph.
    pub const WIDER_RESULTS: [u64; 3] = [7, 8, 9];
}

mod string_table {
    pub const STRINGS: u64 = 1;
}

mod result {
    /// The renamed, demangled, plain and mangled name, then the grid and the block. `ncu` prints the first name that is
    /// not empty.
    pub const NAMES_AND_SIZES: [u64; 6] = [31, 7, 6, 5, 10, 11];
    pub const METRICS: u64 = 13;
}

mod metric {
    pub const NAME_ID: u64 = 1;
    pub const VALUE: u64 = 2;
    pub const INSTANCES: u64 = 3;
}

mod instance {
    pub const ID: u64 = 1;
    pub const VALUE: u64 = 2;
}

mod metric_value {
    pub const TEXT: u64 = 1;
    pub const F32: u64 = 2;
    pub const F64: u64 = 3;
    pub const U32: u64 = 4;
    pub const U64: u64 = 5;
}

struct Importer {
    /// The bytes of a message that is not yet whole.
    pending: Vec<u8>,
    /// How many of the bytes that come next are passed over.
    skip: u64,
    /// What is left of the block being read. Its header comes next if that is nothing.
    block: Block,
    has_file_header: bool,
    /// Whether a length made no sense. Nothing marks where the next block starts, so reading stops there.
    is_lost: bool,
    /// The name of each metric, or `None` for one that is not kept. All blocks add to one table.
    names: Vec<Option<TextId>>,
    /// Results in the file's order. The first names a metric that only a later block adds to the table.
    waiting: VecDeque<KernelResult>,
    gpus: GpusSeen,
    profile: Profile,
}

#[derive(Default)]
struct Block {
    sources: u64,
    results: u64,
    bytes: u64,
}

/// A launch whose metrics are still known only by their ids.
struct KernelResult {
    launch: Launch,
    metrics: Vec<Metric>,
    highest_name_id: u64,
}

struct Metric {
    name_id: u64,
    number: Option<f64>,
    text: String,
    /// The parts that have a name, such as the opcodes of an instruction count.
    instances: Vec<(String, f64)>,
}

impl Default for Importer {
    fn default() -> Self {
        Self {
            pending: Vec::new(),
            skip: MAGIC.len() as u64,
            block: Block::default(),
            has_file_header: false,
            is_lost: false,
            names: Vec::new(),
            waiting: VecDeque::new(),
            gpus: GpusSeen::default(),
            profile: Profile::default(),
        }
    }
}

impl FormatImporter for Importer {
    fn feed(&mut self, chunk: &[u8]) -> Result<(), Refusal> {
        if self.is_lost {
            return Ok(());
        }
        let mut bytes = std::mem::take(&mut self.pending);
        bytes.extend_from_slice(chunk);
        let mut rest = &bytes[..];
        while let Some(used) = self.advance(rest) {
            rest = &rest[used..];
        }
        bytes.drain(..bytes.len() - rest.len());
        self.pending = bytes;
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<Imported, Refusal> {
        while let Some(result) = self.waiting.pop_front() {
            self.add_launch(result);
        }
        let cut_short = self.is_lost || !self.pending.is_empty() || self.skip > 0 || self.block.bytes > 0;
        let table = self.profile.into_table();
        if !table.launches.is_empty() {
            finish_table(KernelTable { mixes_gpus: self.gpus.several, ..table }, cut_short)
        } else if cut_short || table.unreadable_rows > 0 {
            Err(Refusal::CutNcuReport)
        } else {
            Err(Refusal::NoKernelResults)
        }
    }
}

impl Importer {
    /// Reads one step further. Returns how many bytes that used, or `None` if it needs more.
    fn advance(&mut self, bytes: &[u8]) -> Option<usize> {
        if self.skip > 0 {
            let used = self.skip.min(bytes.len() as u64);
            self.skip -= used;
            return Some(used as usize).filter(|&used| used > 0);
        }
        if self.block.bytes > 0 && self.block.results == 0 {
            self.skip = std::mem::take(&mut self.block).bytes;
            return Some(0);
        }
        let (length, rest) = bytes.split_first_chunk::<LENGTH_BYTES>()?;
        let length = u64::from(u32::from_le_bytes(*length));
        let is_too_long = length > MAX_VALUE_BYTES as u64;
        if self.block.bytes == 0 {
            let header = if is_too_long { None } else { Some(Value::Bytes(rest.get(..length as usize)?)) };
            let header = header.filter(|header| header.is_whole_message());
            self.is_lost = header.is_none();
            self.read_header(header?);
            return Some(LENGTH_BYTES + length as usize);
        }
        let bytes_left = self.block.bytes.checked_sub(LENGTH_BYTES as u64 + length);
        self.is_lost = bytes_left.is_none();
        let bytes_left = bytes_left?;
        if self.block.sources > 0 {
            self.block.sources -= 1;
        } else if is_too_long {
            self.block.results -= 1;
            self.profile.table.unreadable_rows += 1;
        } else {
            self.read_result(Value::Bytes(rest.get(..length as usize)?));
            self.block.results -= 1;
        }
        self.block.bytes = bytes_left;
        self.skip = length;
        Some(LENGTH_BYTES)
    }

    fn read_header(&mut self, header: Value) {
        if !std::mem::replace(&mut self.has_file_header, true) {
            return;
        }
        let counts = header.integers();
        self.block = Block {
            sources: counts.get(block::SOURCES),
            results: counts.get(block::RESULTS),
            bytes: counts.get(block::PAYLOAD_BYTES),
        };
        self.profile.table.has_ranges |= block::WIDER_RESULTS.iter().any(|&field| counts.get(field) > 0);
        for name in header.get(block::STRING_TABLE).all(string_table::STRINGS) {
            let name = name.text().to_ascii_lowercase();
            self.names.push(is_metric(&name).then(|| self.profile.metric_names.intern(&name)));
        }
        self.add_named_launches();
    }

    fn read_result(&mut self, message: Value) {
        let mut fields = message.fields();
        let [renamed, demangled, plain, mangled, grid, block] = fields.pick(result::NAMES_AND_SIZES);
        let name = [renamed, demangled, plain, mangled].into_iter().flatten().find(|name| !name.bytes().is_empty());
        let Some(name) = name.filter(|_| fields.rest.is_empty()) else {
            self.profile.table.unreadable_rows += 1;
            return;
        };
        let volume = |sides: Option<Value>| Some(sides?.fields().map(|(_, side)| side.number() as f64).product());
        let launch = Launch {
            name: name.text().into_owned(),
            blocks: volume(grid),
            threads: volume(block),
            ..Launch::default()
        };
        let metrics: Vec<Metric> = message.all(result::METRICS).map(Metric::read).collect();
        let highest_name_id = metrics.iter().map(|metric| metric.name_id).max().unwrap_or(0);
        self.waiting.push_back(KernelResult { launch, metrics, highest_name_id });
        self.add_named_launches();
    }

    fn add_named_launches(&mut self) {
        let known = self.names.len() as u64;
        while let Some(result) = self.waiting.pop_front_if(|result| result.highest_name_id < known) {
            self.add_launch(result);
        }
    }

    fn add_launch(&mut self, KernelResult { mut launch, metrics, .. }: KernelResult) {
        let names = &mut self.profile.metric_names;
        let [device_name, duration, opcodes] = [DEVICE_NAME, DURATION, OPCODES].map(|name| names.intern(name));
        launch.metrics.reserve(metrics.len());
        for metric in metrics {
            let Some(name) = usize::try_from(metric.name_id).ok().and_then(|id| *self.names.get(id)?) else { continue };
            if name == device_name {
                launch.device_name = metric.text;
            } else if let Some(number) = metric.number {
                // Values are in base units, of which only the nanosecond is not ours.
                launch.metrics.insert(name, if name == duration { number * 1e-9 } else { number });
            }
            if name == opcodes {
                for (opcode, count) in metric.instances {
                    launch.add_opcode(names, &opcode, count);
                }
            }
        }
        self.gpus.add(&format!("{:?}", launch.metric(names, DEVICE_INDEX)));
        self.profile.add(launch);
    }
}

impl Metric {
    fn read(message: Value) -> Self {
        let [name_id, value, first_instance] =
            message.fields().pick([metric::NAME_ID, metric::VALUE, metric::INSTANCES]);
        let mut instances = Vec::new();
        for part in first_instance.iter().flat_map(|_| message.all(metric::INSTANCES)) {
            if let Some(name) = part.get(instance::ID).find(metric_value::TEXT)
                && let Some(count) = number(part.get(instance::VALUE))
            {
                instances.push((name.text().into_owned(), count));
            }
        }
        Self {
            name_id: name_id.map_or(0, Value::number),
            number: value.and_then(number),
            text: value
                .and_then(|value| value.find(metric_value::TEXT))
                .map_or_else(String::new, |text| text.text().into()),
            instances,
        }
    }
}

fn number(value: Value) -> Option<f64> {
    value.fields().find_map(|(field, bits)| match field {
        metric_value::F32 => Some(f32::from_bits(bits.number() as u32).into()),
        metric_value::F64 => Some(f64::from_bits(bits.number())),
        metric_value::U32 | metric_value::U64 => Some(bits.number() as f64),
        _ => None,
    })
}

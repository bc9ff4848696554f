//! The rocpd database, which is rocprofv3's default output.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{COUNTER_COLLECTION, Domain, KernelSymbol};
use crate::import::Refusal;
use crate::import::assembler::{Assembler, GpuActivity, ThreadId};
use crate::import::format::Format;
use crate::import::json::Object;
use crate::import::numbers::u32_or_zero;
use crate::import::sqlite::{SqliteFormat, SqliteImporter, SqliteRow};
use crate::trace::{Correlation, ImportIssue, KernelTable, SortedMap, TextMap, Trace, Vendor};

pub const FORMAT: Format = Format::Sqlite(SqliteFormat {
    table_prefixes: &[
        "rocpd_string",
        "rocpd_info_agent",
        "rocpd_info_kernel_symbol",
        "rocpd_event",
        "rocpd_info_pmc",
        "rocpd_pmc_event",
        "rocpd_kernel_dispatch",
        "rocpd_memory_copy",
        "rocpd_region",
    ],
    // rocmProfileData's older schema shares some table names, but lacks this column.
    required_column: Some("guid"),
    open: || Box::<Database>::default(),
});

/// Identifies a row. A merged database has a set of tables for each process, and each set counts its ids from the
/// start.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    recording: u32,
    id: u64,
}

impl Key {
    /// Returns the key that a column of this key's row refers to.
    fn follow(self, row: &SqliteRow, column: &str) -> Self {
        Self { id: row.id(column).unwrap_or(u64::MAX), ..self }
    }

    /// Makes a stream id unique across the processes that share a GPU.
    fn unique_stream(self, stream: u32) -> u32 {
        stream.wrapping_add(self.recording << 22)
    }
}

/// What a row of `rocpd_event` says about the dispatch, copy or region that refers to it.
#[derive(Clone, Copy)]
struct EventInfo {
    correlation: Correlation,
    domain: Domain,
}

struct Database {
    assembler: Assembler,
    recordings: TextMap<u32>,
    strings: FxHashMap<Key, String>,
    gpus: FxHashMap<Key, u32>,
    symbols: FxHashMap<Key, KernelSymbol>,
    /// The rows of `rocpd_event`, until the first row that refers to one moves them into `events`.
    event_rows: Vec<(Key, EventInfo)>,
    events: Option<SortedMap<Key, EventInfo>>,
    /// The text of each marker, by its event.
    messages: FxHashMap<Key, String>,
    counter_names: FxHashMap<Key, String>,
    /// The counters of each dispatch that has not been read yet, by its event.
    counters: FxHashMap<Key, FxHashMap<Key, f64>>,
}

impl Default for Database {
    fn default() -> Self {
        Self {
            assembler: super::assembler(),
            recordings: TextMap::default(),
            strings: FxHashMap::default(),
            gpus: FxHashMap::default(),
            symbols: FxHashMap::default(),
            event_rows: Vec::new(),
            events: None,
            messages: FxHashMap::default(),
            counter_names: FxHashMap::default(),
            counters: FxHashMap::default(),
        }
    }
}

impl SqliteImporter for Database {
    fn row(&mut self, table: &str, row: &SqliteRow) {
        let own = Key { recording: self.recording(row.bytes("guid")), id: row.key() };
        if table.starts_with("rocpd_kernel_dispatch") {
            self.add_dispatch(own, row);
        } else if table.starts_with("rocpd_region") {
            self.add_region(own, row);
        } else if table.starts_with("rocpd_event") {
            self.add_event(own, row);
        } else if table.starts_with("rocpd_memory_copy") {
            self.add_copy(own, row);
        } else if table.starts_with("rocpd_pmc_event") {
            self.add_counter(own, row);
        } else if table.starts_with("rocpd_info_pmc") {
            self.counter_names.insert(own, row.text("name").into_owned());
        } else if table.starts_with("rocpd_string") {
            self.strings.insert(own, row.text("string").into_owned());
        } else if table.starts_with("rocpd_info_kernel_symbol") {
            self.add_symbol(own, row);
        } else if table.starts_with("rocpd_info_agent") && row.bytes("type") == b"GPU" {
            self.add_gpu(own, row);
        }
    }

    fn check_size(&self) -> Result<(), Refusal> {
        self.assembler.check_size(0)
    }

    fn finish(mut self: Box<Self>) -> Result<Trace, Refusal> {
        let trace = &mut self.assembler.trace;
        if trace.counters.is_some() {
            trace.issues.add(ImportIssue::SerialisedByCounters);
        }
        super::finish(self.assembler)
    }
}

impl Database {
    fn add_dispatch(&mut self, own: Key, row: &SqliteRow) {
        let symbol = self.symbols.get(&own.follow(row, "kernel_id"));
        let (name, registers) = symbol.map_or(("", 0), |symbol| (&symbol.name, symbol.registers));
        let grid = ["grid_size_x", "grid_size_y", "grid_size_z"].map(|column| row.id(column));
        let block = ["workgroup_size_x", "workgroup_size_y", "workgroup_size_z"].map(|column| row.id(column));
        let activity = GpuActivity {
            device: self.gpu(own.follow(row, "agent_id")),
            stream: own.unique_stream(super::stream_id(row.id("stream_id"), row.id("queue_id"))),
            times: row.times(),
            name: self.assembler.kernel_name(name),
            correlation: self.event(own, row).correlation,
            geometry: super::geometry(grid, block, registers, row.id("group_segment_size")),
            ..GpuActivity::default()
        };
        self.assembler.add_gpu_event(activity);
        if let Some(values) = self.counters.remove(&own.follow(row, "event_id")) {
            self.add_counted_launch(&activity, values);
        }
    }

    /// Adds to a dispatch's counter, which can have a row for each of its instances on the chip.
    fn add_counter(&mut self, own: Key, row: &SqliteRow) {
        let counters = self.counters.entry(own.follow(row, "event_id")).or_default();
        *counters.entry(own.follow(row, "pmc_id")).or_default() += row.real("value").unwrap_or(0.0);
    }

    fn add_counted_launch(&mut self, dispatch: &GpuActivity, values: FxHashMap<Key, f64>) {
        let mut counters: BTreeMap<String, f64> = BTreeMap::new();
        for (counter, value) in values {
            if let Some(name) = self.counter_names.get(&counter) {
                *counters.entry(name.clone()).or_default() += value;
            }
        }
        let nanos = dispatch.times.start.zip(dispatch.times.end).and_then(|(start, end)| end.checked_sub(start));
        let trace = &mut self.assembler.trace;
        let table = trace.counters.get_or_insert_with(|| KernelTable::new(COUNTER_COLLECTION, Some(Vendor::Amd)));
        table.mixes_gpus = trace.gpus.len() > 1;
        let name = trace.strings[dispatch.name].to_owned();
        table.add(name, dispatch.geometry, nanos.map(|nanos| nanos as f64), counters);
    }

    /// Adds a HIP call or a ROCTx range.
    fn add_region(&mut self, own: Key, row: &SqliteRow) {
        let EventInfo { correlation, domain } = self.event(own, row);
        let thread = ThreadId { process: row.id("pid").unwrap_or(0), thread: row.id("tid").unwrap_or(0) };
        let message = self.messages.get(&own.follow(row, "event_id"));
        let name = message.or_else(|| self.strings.get(&own.follow(row, "name_id"))).map_or("", String::as_str);
        match domain {
            Domain::Hip => self.assembler.add_call(thread, row.times(), name, correlation),
            Domain::Marker => self.assembler.add_annotation(thread, row.times(), name),
            Domain::Other => {}
        }
    }

    fn add_event(&mut self, own: Key, row: &SqliteRow) {
        // The column called `correlation_id` holds the user's own; the profiler's is `stack_id`.
        let correlation = row.id("stack_id").filter(|&id| id != 0).map_or(0, |id| id ^ u64::from(own.recording) << 48);
        let domain = Domain::of(self.strings.get(&own.follow(row, "category_id")).map_or("", String::as_str));
        self.event_rows.push((own, EventInfo { correlation, domain }));
        if domain == Domain::Marker {
            let message = Object::of(row.bytes("extdata")).text("message");
            if !message.is_empty() {
                self.messages.insert(own, message.into_owned());
            }
        }
    }

    fn add_copy(&mut self, own: Key, row: &SqliteRow) {
        let activity = GpuActivity {
            stream: own.unique_stream(u32_or_zero(row.id("stream_id"))),
            times: row.times(),
            correlation: self.event(own, row).correlation,
            bytes: row.id("size").unwrap_or(0),
            ..GpuActivity::default()
        };
        let direction = self.strings.get(&own.follow(row, "name_id")).map_or("", String::as_str);
        let source = self.gpu(own.follow(row, "src_agent_id"));
        let destination = self.gpu(own.follow(row, "dst_agent_id"));
        super::add_copy(&mut self.assembler, direction, source, destination, activity);
    }

    fn add_symbol(&mut self, own: Key, row: &SqliteRow) {
        let column = if row.bytes("display_name").is_empty() { "kernel_name" } else { "display_name" };
        let registers = super::registers(row.id("arch_vgpr_count"), row.id("accum_vgpr_count"));
        self.symbols.insert(own, KernelSymbol { name: row.text(column).into_owned(), registers });
    }

    fn add_gpu(&mut self, own: Key, row: &SqliteRow) {
        let number = u32_or_zero(row.id("type_index"));
        self.gpus.insert(own, number);
        let agent = Object::of(row.bytes("extdata"));
        self.assembler.trace.devices.push(super::agent_device(number, &row.text("product_name"), &agent));
    }

    fn gpu(&self, agent: Key) -> u32 {
        self.gpus.get(&agent).copied().unwrap_or(0)
    }

    /// Looks up the event that a row refers to.
    fn event(&mut self, own: Key, row: &SqliteRow) -> EventInfo {
        let unknown = EventInfo { correlation: 0, domain: Domain::Other };
        let events = self.events.get_or_insert_with(|| SortedMap::new(std::mem::take(&mut self.event_rows)));
        events.get(own.follow(row, "event_id")).unwrap_or(unknown)
    }

    /// Numbers the recordings of a merged database by their GUID, in order of appearance.
    fn recording(&mut self, guid: &[u8]) -> u32 {
        let next = self.recordings.len() as u32;
        self.recordings.get_or_insert_with(guid, || next)
    }
}

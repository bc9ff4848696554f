//! AMD's counter tables: rocprofv3's, with a row for each counter, and rocprof-compute's, with one for each launch.

use std::collections::BTreeMap;

use crate::import::counters::{GpusSeen, finish_table};
use crate::import::csv::CsvImporter;
use crate::import::format::Format;
use crate::import::numbers::rounded_count;
use crate::import::{Imported, Refusal};
use crate::input::csv::{Column, Header, MissingColumn, Row, Rows};
use crate::trace::{Geometry, KernelTable, Vendor};

pub const FORMAT: Format = Format::csv::<RocprofCounters>();

const IDENTITY: [&str; 5] = ["Dispatch_ID", "Kernel_Name", "Grid_Size", "Workgroup_Size", "GPU_ID"];
const COUNTER_PREFIXES: [&str; 7] = ["SQ_", "TCC_", "GRBM_", "FETCH_SIZE", "WRITE_SIZE", "FETCHSIZE", "WRITESIZE"];
/// Launches that may be interleaved before the oldest is taken to be complete.
const OPEN_LAUNCHES: usize = 1 << 16;

struct RocprofCounters {
    name: Column,
    grid: Option<Column>,
    workgroup: Option<Column>,
    shared: Option<Column>,
    vector_registers: Option<Column>,
    matrix_registers: Option<Column>,
    gpu: Option<Column>,
    start: Option<Column>,
    end: Option<Column>,
    layout: Layout,
    /// The launches that may still get more counters.
    open: BTreeMap<DispatchId, Launch>,
    gpus: GpusSeen,
    table: KernelTable,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DispatchId {
    dispatch: i64,
    process: Option<i64>,
}

enum Layout {
    RowPerLaunch(Vec<(Column, String)>),
    RowPerCounter { dispatch: Column, process: Option<Column>, counter: Column, value: Column },
}

struct Launch {
    name: String,
    geometry: Geometry,
    nanos: Option<f64>,
    counters: BTreeMap<String, f64>,
}

impl Rows for RocprofCounters {
    fn open(header: &Header) -> Result<Option<Self>, MissingColumn> {
        let counters: Vec<_> = header.columns().filter(|(_, name)| is_counter(name)).collect();
        let (format, layout) = if header.count(&["Counter_Name", "Counter_Value"]) > 0 && header.count(&IDENTITY) >= 2 {
            let layout = Layout::RowPerCounter {
                dispatch: header.require("Dispatch_Id")?,
                process: header.find("Process_Id"),
                counter: header.require("Counter_Name")?,
                value: header.require("Counter_Value")?,
            };
            (super::COUNTER_COLLECTION, layout)
        } else if !counters.is_empty() && header.count(&IDENTITY) >= 1 {
            let counters = counters.into_iter().map(|(column, name)| (column, name.to_owned())).collect();
            ("a rocprof-compute workload", Layout::RowPerLaunch(counters))
        } else {
            return Ok(None);
        };
        Ok(Some(Self {
            name: header.require("Kernel_Name")?,
            grid: header.find_any(&["Grid_Size", "grd"]),
            workgroup: header.find_any(&["Workgroup_Size", "wgr"]),
            shared: header.find_any(&["LDS_Block_Size", "LDS_Per_Workgroup", "lds"]),
            vector_registers: header.find_any(&["VGPR_Count", "Arch_VGPR", "vgpr"]),
            matrix_registers: header.find_any(&["Accum_VGPR_Count", "Accum_VGPR"]),
            gpu: header.find_any(&["Agent_Id", "GPU_ID", "gpu-id"]),
            start: header.find_any(&["Start_Timestamp", "BeginNs"]),
            end: header.find_any(&["End_Timestamp", "EndNs"]),
            layout,
            open: BTreeMap::new(),
            gpus: GpusSeen::default(),
            table: KernelTable {
                lacks_dynamic_shared: header.find("LDS_Block_Size").is_some(),
                ..KernelTable::new(format, Some(Vendor::Amd))
            },
        }))
    }

    fn row(&mut self, row: Row) {
        let Some(mut launch) = self.launch(row) else {
            self.table.unreadable_rows += 1;
            return;
        };
        self.gpus.add(&row.text(self.gpu));
        match self.layout {
            Layout::RowPerLaunch(ref counters) => {
                let read = |(column, name): &(Column, String)| Some((name.clone(), row.number(*column)?));
                launch.counters = counters.iter().filter_map(read).collect();
                launch.add_to(&mut self.table);
            }
            Layout::RowPerCounter { dispatch, process, counter, value } => {
                let Some((dispatch, value)) = row.integer(dispatch).zip(row.number(value)) else {
                    self.table.unreadable_rows += 1;
                    return;
                };
                let id = DispatchId { dispatch, process: row.integer(process) };
                // A counter can have a row for each of its instances on the chip.
                let counters = &mut self.open.entry(id).or_insert(launch).counters;
                *counters.entry(row.text(counter).into_owned()).or_default() += value;
                if self.open.len() > OPEN_LAUNCHES
                    && let Some((_, oldest)) = self.open.pop_first()
                {
                    oldest.add_to(&mut self.table);
                }
            }
        }
    }
}

impl CsvImporter for RocprofCounters {
    fn finish(mut self: Box<Self>, cut_short: bool) -> Result<Imported, Refusal> {
        for launch in self.open.into_values() {
            launch.add_to(&mut self.table);
        }
        finish_table(KernelTable { mixes_gpus: self.gpus.several, ..self.table }, cut_short)
    }
}

impl RocprofCounters {
    fn launch(&self, row: Row) -> Option<Launch> {
        let name = row.text(self.name);
        let name = [" [clone .kd]", " (.kd)", ".kd"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name);
        if name.is_empty() {
            return None;
        }
        let count = |column| rounded_count(row.number(column));
        let threads = count(self.workgroup).unwrap_or(0);
        // The grid is in threads.
        let grid = row.integer(self.grid).and_then(|grid| u64::try_from(grid).ok()).filter(|_| threads > 0);
        // AGPRs start at the next multiple of four.
        let vector = count(self.vector_registers).and_then(|registers| registers.checked_next_multiple_of(4));
        let geometry = Geometry {
            blocks: grid.map_or(0, |grid| grid.div_ceil(threads.into())),
            threads,
            registers: vector.map_or(0, |vector| vector.saturating_add(count(self.matrix_registers).unwrap_or(0))),
            shared_bytes: count(self.shared),
            ..Geometry::default()
        };
        let [start, end] = [self.start, self.end].map(|column| timestamp(row, column));
        let nanos = start.zip(end).and_then(|(start, end)| end.checked_sub(start)).map(|nanos| nanos as f64);
        Some(Launch { name: name.to_owned(), geometry, nanos, counters: BTreeMap::new() })
    }
}

impl Launch {
    fn add_to(self, table: &mut KernelTable) {
        table.add(self.name, self.geometry, self.nanos, self.counters);
    }
}

/// Reads a timestamp, unless a spreadsheet rounded it to the likes of `8.1097E+14`, which gives no usable duration.
fn timestamp(row: Row, column: Option<Column>) -> Option<i64> {
    let is_rounded = row.text(column).find(['e', 'E']).is_some_and(|digits| digits < 15);
    row.integer(column).filter(|&time| time > 0 && !is_rounded)
}

/// Whether a column is a counter to keep. Those of single channels, such as `TCC_HIT[3]`, are also there as sums.
fn is_counter(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    COUNTER_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !name.contains('[')
}

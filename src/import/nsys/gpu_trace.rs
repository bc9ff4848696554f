//! Imports the output of `nsys stats --report cuda_gpu_trace --format csv`.

use rustc_hash::FxHashSet;

use super::capabilities::CAPABILITIES;
use super::units::{SIZE, TIME, UnitColumn};
use crate::import::assembler::{Assembler, GpuActivity, Times};
use crate::import::csv::CsvImporter;
use crate::import::format::Format;
use crate::import::numbers::{first_number, u32_or_zero, volume};
use crate::import::{Imported, Refusal};
use crate::input::csv::{Column, Header, MissingColumn, Row, Rows};
use crate::trace::{CopySizes, DeviceRecord, Geometry, GpuKind, ImportIssue, Vendor};

pub const FORMAT: Format = Format::csv::<GpuTrace>();

struct GpuTrace {
    assembler: Assembler,
    devices: FxHashSet<u32>,
    start: UnitColumn,
    duration: UnitColumn,
    name: Column,
    device: Column,
    stream: Column,
    correlation: Option<Column>,
    grid: [Option<Column>; 3],
    block: [Option<Column>; 3],
    registers: Option<Column>,
    static_shared: Option<UnitColumn>,
    dynamic_shared: Option<UnitColumn>,
    bytes: Option<UnitColumn>,
    source_memory: Option<Column>,
    destination_memory: Option<Column>,
}

impl Rows for GpuTrace {
    fn open(header: &Header) -> Result<Option<Self>, MissingColumn> {
        if header.count(&["CorrId", "GrdX", "BlkX", "Reg/Trd", "Strm"]) < 3 {
            return Ok(None);
        }
        let (find, size) = (|name| header.find(name), |name| UnitColumn::find(header, name, SIZE).ok());
        // Rounded to 0.001 MB, shared memory could put a kernel on the wrong side of an occupancy limit.
        let exact_size = |name| size(name).filter(|column| column.scale < 1e6);
        Ok(Some(Self {
            assembler: Assembler::new(CAPABILITIES),
            devices: FxHashSet::default(),
            start: UnitColumn::find(header, "Start", TIME)?,
            duration: UnitColumn::find(header, "Duration", TIME)?,
            name: header.require("Name")?,
            device: header.require("Device")?,
            stream: header.require("Strm")?,
            correlation: find("CorrId"),
            grid: ["GrdX", "GrdY", "GrdZ"].map(find),
            block: ["BlkX", "BlkY", "BlkZ"].map(find),
            registers: find("Reg/Trd"),
            static_shared: exact_size("StcSMem"),
            dynamic_shared: exact_size("DymSMem"),
            bytes: size("Bytes"),
            source_memory: find("SrcMemKd"),
            destination_memory: find("DstMemKd"),
        }))
    }

    fn row(&mut self, row: Row) {
        // Past the limit the file is refused, so nothing more is kept.
        if self.assembler.check_size(0).is_err() {
            return;
        }
        let id = |column: Option<Column>| row.integer(column).map(|number| number as u64);
        let size = |column: Option<UnitColumn>| u64::try_from(column?.integer(row)?).ok();
        let (kind, name) = self.describe(row);
        if name.is_empty() {
            self.assembler.trace.issues.add(ImportIssue::UnreadableEvent);
            return;
        }
        if self.start.is_rounded(row) {
            self.assembler.trace.issues.add(ImportIssue::RoundedTimes);
        }
        let start = self.start.integer(row);
        let end = start.zip(self.duration.integer(row)).and_then(|(start, duration)| start.checked_add(duration));
        let shared = size(self.static_shared).zip(size(self.dynamic_shared));
        let activity = GpuActivity {
            device: self.device(&row.text(self.device)),
            stream: u32_or_zero(id(Some(self.stream))),
            times: Times { start, end },
            name: self.assembler.text(&name),
            kind,
            correlation: id(self.correlation).unwrap_or(0),
            geometry: Geometry {
                blocks: volume(self.grid.map(id)),
                axes: Geometry::axes_of(self.grid.map(id)),
                threads: u32_or_zero(Some(volume(self.block.map(id)))),
                registers: u32_or_zero(id(self.registers)),
                shared_bytes: shared.and_then(|(fixed, dynamic)| (fixed + dynamic).try_into().ok()),
            },
            bytes: size(self.bytes).unwrap_or(0),
        };
        self.assembler.add_gpu_event(activity);
    }
}

impl CsvImporter for GpuTrace {
    fn finish(mut self: Box<Self>, cut_short: bool) -> Result<Imported, Refusal> {
        if cut_short {
            self.assembler.trace.issues.add(ImportIssue::CutShort);
        }
        if let Some(UnitColumn { scale, .. }) = self.bytes.filter(|column| column.scale >= 1e6) {
            // Sizes are printed with three decimals.
            self.assembler.trace.copy_sizes = CopySizes::Rounded { step: (scale / 1e3) as u64 };
        }
        Ok(self.assembler.finish()?.into())
    }

    fn has_timeline(&self) -> bool {
        true
    }
}

impl GpuTrace {
    /// Returns the kind and the name of a row's work.
    fn describe<'a>(&self, row: Row<'a>) -> (GpuKind, std::borrow::Cow<'a, str>) {
        let name = row.text(self.name);
        if name.starts_with("[CUDA memset") {
            return (GpuKind::Memset, "Memset (Device)".into());
        }
        let copy = name.strip_prefix("[CUDA ").and_then(|rest| rest.split_once("memcpy"));
        let Some((_, direction)) = copy else { return (GpuKind::Kernel, name) };
        let direction = direction.trim_matches([' ', ']']).trim_start_matches("Unified ");
        // `Host-to-Device` is what older releases call `HtoD`.
        let short = direction.split_once("-to-").map(|(from, to)| format!("{from:.1}to{to:.1}"));
        let [source, destination] =
            [self.source_memory, self.destination_memory].map(|column| row.text(column).replace("None", ""));
        (GpuKind::Memcpy, super::copy_name(short.as_deref().unwrap_or(direction), &source, &destination).into())
    }

    /// Returns the number in a label such as `NVIDIA L20 (0)`, and adds the device if it is new.
    fn device(&mut self, label: &str) -> u32 {
        let (name, number) = label.rsplit_once('(').unwrap_or((label, ""));
        let number = first_number(number).unwrap_or(0);
        if self.devices.insert(number) {
            let id = Some(number);
            let name = name.trim().to_owned();
            let vendor = Some(Vendor::Nvidia);
            self.assembler.trace.devices.push(DeviceRecord { id, name, vendor, ..DeviceRecord::default() });
        }
        number
    }
}

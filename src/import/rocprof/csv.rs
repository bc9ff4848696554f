//! `rocprofv3 --output-format csv`: the kernel trace, and the files beside it.

use super::Domain;
use crate::import::assembler::{Assembler, GpuActivity, ThreadId, Times};
use crate::import::csv::CsvImporter;
use crate::import::format::Format;
use crate::import::numbers::{first_number, u32_or_zero};
use crate::import::{Imported, Refusal};
use crate::input::csv::{Column, Header, MissingColumn, Row, Rows};
use crate::trace::{ImportIssue, Part};

pub const FORMAT: Format = Format::csv::<TraceCsv>();

struct TraceCsv {
    assembler: Assembler,
    contents: Contents,
    start: Option<Column>,
    end: Option<Column>,
    correlation: Option<Column>,
    stream: Option<Column>,
}

/// Which of the files this is, with its own columns.
enum Contents {
    Kernels(Kernels),
    Copies {
        direction: Column,
        source: Column,
        destination: Column,
    },
    Calls {
        domain: Column,
        function: Column,
        process: Option<Column>,
        thread: Option<Column>,
    },
    Agents {
        kind: Column,
        id: Column,
        name: Option<Column>,
        version: Option<Column>,
        sm_count: Option<Column>,
        clock: Option<Column>,
    },
    /// Allocations, scratch memory or statistics. They belong to the recording, though nothing in them is used.
    Unused,
}

struct Kernels {
    name: Column,
    agent: Column,
    queue: Option<Column>,
    grid: [Option<Column>; 3],
    block: [Option<Column>; 3],
    vgprs: Option<Column>,
    agprs: Option<Column>,
    shared: Option<Column>,
}

impl Contents {
    fn of(header: &Header) -> Result<Option<Self>, MissingColumn> {
        let (find, require) = (|name| header.find(name), |name| header.require(name));
        let kernel_columns = ["Kind", "Agent_Id", "Kernel_Name", "Start_Timestamp", "End_Timestamp", "Grid_Size_X"];
        // Tables of counters share most of those, but give the grid as one number.
        let is_counters = header.count(&["Counter_Name", "Grid_Size"]) > 0;
        let is_memory = header.count(&["Kind", "Operation", "Allocation_Size", "Alloc_Flags"]) >= 3;
        let is_statistics = header.count(&["Name", "Calls", "TotalDurationNs", "MinNs", "MaxNs"]) == 5;
        Ok(Some(if is_memory || is_statistics {
            Self::Unused
        } else if header.count(&kernel_columns) >= 4 && !is_counters {
            Self::Kernels(Kernels {
                name: require("Kernel_Name")?,
                agent: require("Agent_Id")?,
                queue: find("Queue_Id"),
                grid: ["Grid_Size_X", "Grid_Size_Y", "Grid_Size_Z"].map(find),
                block: ["Workgroup_Size_X", "Workgroup_Size_Y", "Workgroup_Size_Z"].map(find),
                vgprs: find("VGPR_Count"),
                agprs: find("Accum_VGPR_Count"),
                // Newer releases write `LDS_Block_Size` instead, which leaves out what the launch adds.
                shared: find("Group_Segment_Size"),
            })
        } else if header.count(&["Direction", "Source_Agent_Id", "Destination_Agent_Id"]) >= 2 {
            let source = require("Source_Agent_Id")?;
            let destination = require("Destination_Agent_Id")?;
            Self::Copies { direction: require("Direction")?, source, destination }
        } else if header.count(&["Domain", "Function", "Correlation_Id", "Start_Timestamp"]) >= 3 {
            let [process, thread] = ["Process_Id", "Thread_Id"].map(find);
            Self::Calls { domain: require("Domain")?, function: require("Function")?, process, thread }
        } else if header.count(&["Logical_Node_Id", "Agent_Type", "Cu_Count"]) >= 2 {
            let [name, version, sm_count, clock] =
                ["Product_Name", "Gfx_Target_Version", "Cu_Count", "Max_Engine_Clk_Fcompute"].map(find);
            Self::Agents {
                kind: require("Agent_Type")?,
                id: require("Logical_Node_Id")?,
                name,
                version,
                sm_count,
                clock,
            }
        } else {
            return Ok(None);
        }))
    }
}

impl Rows for TraceCsv {
    fn open(header: &Header) -> Result<Option<Self>, MissingColumn> {
        let Some(contents) = Contents::of(header)? else { return Ok(None) };
        let [start, end] = match contents {
            Contents::Agents { .. } | Contents::Unused => [None; 2],
            _ => [header.require("Start_Timestamp")?, header.require("End_Timestamp")?].map(Some),
        };
        let mut assembler = super::assembler();
        assembler.trace.part =
            Some(if matches!(contents, Contents::Kernels(_)) { Part::Kernels } else { Part::Companion });
        let (correlation, stream) = (header.find("Correlation_Id"), header.find("Stream_Id"));
        Ok(Some(Self { assembler, contents, start, end, correlation, stream }))
    }

    fn row(&mut self, row: Row) {
        // Past the limit the file is refused, so nothing more is kept.
        if self.assembler.check_size(0).is_err() {
            return;
        }
        let id = |column: Option<Column>| row.integer(column).map(|number| number as u64);
        let agent = |column: Column| first_number(&row.text(column));
        let times = Times { start: row.integer(self.start), end: row.integer(self.end) };
        let assembler = &mut self.assembler;
        let correlation = id(self.correlation).unwrap_or(0);
        let activity = GpuActivity { times, correlation, ..GpuActivity::default() };
        if [self.start, self.end].iter().any(|&column| row.has_exponent(column)) && times.start.is_some() {
            assembler.trace.issues.add(ImportIssue::RoundedTimes);
        }
        match self.contents {
            Contents::Kernels(ref columns) => {
                let Some(device) = agent(columns.agent) else {
                    assembler.trace.issues.add(ImportIssue::UnreadableEvent);
                    return;
                };
                let registers = super::registers(id(columns.vgprs), id(columns.agprs));
                let geometry =
                    super::geometry(columns.grid.map(id), columns.block.map(id), registers, id(columns.shared));
                let stream = super::stream_id(id(self.stream), id(columns.queue));
                let name = assembler.kernel_name(&row.text(columns.name));
                assembler.add_gpu_event(GpuActivity { device, stream, name, geometry, ..activity });
            }
            Contents::Copies { direction, source, destination } => {
                let [source, destination] = [source, destination].map(|column| agent(column).unwrap_or(0));
                let activity = GpuActivity { stream: u32_or_zero(id(self.stream)), ..activity };
                super::add_copy(assembler, &row.text(direction), source, destination, activity);
            }
            Contents::Calls { domain, function, process, thread } => {
                let thread = ThreadId { process: id(process).unwrap_or(0), thread: id(thread).unwrap_or(0) };
                match Domain::of(&row.text(domain)) {
                    Domain::Hip => assembler.add_call(thread, times, &row.text(function), correlation),
                    Domain::Marker => assembler.add_annotation(thread, times, &row.text(function)),
                    Domain::Other => {}
                }
            }
            Contents::Agents { kind, id: number, name, version, sm_count, clock } => {
                if row.text(kind) == "GPU"
                    && let Some(number) = agent(number)
                {
                    let mut device = super::device(number, &row.text(name), id(version), id(sm_count));
                    device.clock_mhz = id(clock).and_then(|mhz| u32::try_from(mhz).ok());
                    assembler.trace.devices.push(device);
                }
            }
            Contents::Unused => {}
        }
    }
}

impl CsvImporter for TraceCsv {
    fn finish(mut self: Box<Self>, cut_short: bool) -> Result<Imported, Refusal> {
        if cut_short {
            self.assembler.trace.issues.add(ImportIssue::CutShort);
        }
        Ok(self.assembler.finish()?.into())
    }

    fn has_timeline(&self) -> bool {
        matches!(self.contents, Contents::Kernels(_))
    }
}

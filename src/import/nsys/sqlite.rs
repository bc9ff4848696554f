//! Imports the output of `nsys export --type sqlite`.

use rustc_hash::FxHashMap;

use super::recording::{CopyCodes, GlobalId, GpuInfo, GpuRecord, LaunchSizes, Recording, VisibleDevice};
use crate::import::Refusal;
use crate::import::format::Format;
use crate::import::sqlite::{SqliteFormat, SqliteImporter, SqliteRow};
use crate::trace::Trace;

pub const FORMAT: Format = Format::Sqlite(SqliteFormat {
    table_prefixes: &[
        "StringIds",
        "ThreadNames",
        "TARGET_INFO_GPU",
        "TARGET_INFO_CUDA_GPU",
        "TARGET_INFO_CUDA_DEVICE",
        "CUPTI_ACTIVITY_KIND_KERNEL",
        "CUPTI_ACTIVITY_KIND_MEM",
        "CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
        "CUPTI_ACTIVITY_KIND_RUNTIME",
        "CUPTI_ACTIVITY_KIND_CUDA_EVENT",
        "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
        "NVTX_EVENTS",
    ],
    required_column: None,
    open: || Box::<Database>::default(),
});

#[derive(Default)]
struct Database {
    recording: Recording,
    /// The `StringIds` table. It includes the program's output, so only strings that an event names enter the trace.
    strings: FxHashMap<u64, String>,
}

impl SqliteImporter for Database {
    fn row(&mut self, table: &str, row: &SqliteRow) {
        let string = |column| row.id(column).and_then(|id| self.strings.get(&id)).map(String::as_str);
        let number = |column| row.id(column).unwrap_or(0);
        let recording = &mut self.recording;
        match table.strip_prefix("CUPTI_ACTIVITY_KIND_").unwrap_or(table) {
            "StringIds" => {
                self.strings.insert(row.key(), row.text("value").into_owned());
            }
            "ThreadNames" => recording.name_thread(owner(row), string("nameId").unwrap_or_default()),
            "TARGET_INFO_GPU" => recording.add_device(gpu_info(row)),
            // The table of older exports.
            "TARGET_INFO_CUDA_GPU" if recording.assembler.trace.devices.is_empty() => {
                recording.add_device(gpu_info(row));
            }
            "TARGET_INFO_CUDA_DEVICE" => {
                if let (Some(process), Some(device), Some(gpu)) = (row.id("pid"), row.id("cudaId"), row.id("gpuId")) {
                    recording.visible_devices.insert(VisibleDevice { process, device }, gpu);
                }
            }
            "KERNEL" => {
                let name = string("demangledName").or_else(|| string("shortName")).unwrap_or_default();
                recording.add_kernel(gpu_record(row), name, launch_sizes(row));
            }
            "MEMCPY" => {
                let [direction, source, destination] = ["copyKind", "srcKind", "dstKind"].map(|column| row.id(column));
                recording.add_copy(gpu_record(row), CopyCodes { direction, source, destination }, number("bytes"));
            }
            "MEMSET" => recording.add_memset(gpu_record(row), number("bytes")),
            "GRAPH_TRACE" => recording.add_graph_replay(gpu_record(row), number("graphId")),
            "RUNTIME" => {
                let name = string("nameId").unwrap_or("unnamed call");
                recording.add_call(owner(row), row.times(), name, number("correlationId"));
            }
            "CUDA_EVENT" => recording.add_event_record(gpu_record(row), number("eventId")),
            "SYNCHRONIZATION" => recording.add_wait(gpu_record(row), row.id("eventId")),
            "NVTX_EVENTS" => {
                let text = string("textId").map_or_else(|| row.text("text"), Into::into);
                recording.add_nvtx(number("eventType"), owner(row), row.times(), &text);
            }
            _ => {}
        }
    }

    fn check_size(&self) -> Result<(), Refusal> {
        self.recording.check_size()
    }

    fn finish(self: Box<Self>) -> Result<Trace, Refusal> {
        self.recording.finish()
    }
}

/// The thread or process that a row belongs to.
fn owner(row: &SqliteRow) -> GlobalId {
    GlobalId(row.id("globalTid").or_else(|| row.id("globalPid")).unwrap_or(0))
}

fn gpu_record(row: &SqliteRow) -> GpuRecord {
    let [correlation, device, stream] =
        ["correlationId", "deviceId", "streamId"].map(|column| row.id(column).unwrap_or(0));
    GpuRecord { times: row.times(), process: owner(row), correlation, device, stream }
}

fn launch_sizes(row: &SqliteRow) -> LaunchSizes {
    LaunchSizes {
        grid: ["gridX", "gridY", "gridZ"].map(|column| row.id(column)),
        block: ["blockX", "blockY", "blockZ"].map(|column| row.id(column)),
        registers: row.id("registersPerThread"),
        static_shared_bytes: row.id("staticSharedMemory"),
        dynamic_shared_bytes: row.id("dynamicSharedMemory"),
    }
}

fn gpu_info(row: &SqliteRow) -> GpuInfo {
    GpuInfo {
        id: row.id("id").or(row.id("deviceId")),
        name: row.text("name").into_owned(),
        compute_major: row.id("computeMajor"),
        compute_minor: row.id("computeMinor"),
        sm_count: row.id("smCount"),
        memory_bytes: row.id("totalMemory"),
        clock_hertz: row.id("clockRate"),
        bytes_per_second: row.id("memoryBandwidth"),
    }
}

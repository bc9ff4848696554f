//! Imports `.xplane.pb`. A plane names its events after listing them, so they are held until the plane ends.

use rustc_hash::FxHashMap;

use super::Plane;
use super::planes::Planes;
use super::xplane_event::{EventDecoder, METADATA_NAME, known_number};
use crate::import::format::{Format, FormatImporter};
use crate::import::{Imported, Refusal};
use crate::input::protobuf::{self, FieldAction, Fields, Stream, Value, Visitor};
use crate::trace::{DeviceRecord, Vendor};

pub const FORMAT: Format = Format::binary::<Importer>(recognise);

/// A field of `xplane.proto`, by how many messages enclose it and its number.
#[derive(Clone, Copy, PartialEq)]
struct FieldId {
    depth: usize,
    number: u64,
}

// The fields that are streamed.
const PLANE: FieldId = FieldId { depth: 0, number: 1 };
const PLANE_NAME: FieldId = FieldId { depth: 1, number: 2 };
const LINE: FieldId = FieldId { depth: 1, number: 3 };
const EVENT_METADATA: FieldId = FieldId { depth: 1, number: 4 };
const STATISTIC_METADATA: FieldId = FieldId { depth: 1, number: 5 };
const PLANE_STATISTIC: FieldId = FieldId { depth: 1, number: 6 };
const LINE_ID: FieldId = FieldId { depth: 2, number: 1 };
const LINE_NAME: FieldId = FieldId { depth: 2, number: 2 };
const LINE_START: FieldId = FieldId { depth: 2, number: 3 };
const EVENT: FieldId = FieldId { depth: 2, number: 4 };

// The fields of the messages that are held whole.
const MAP_KEY: u64 = 1;
const MAP_VALUE: u64 = 2;

/// Events are held in blocks, so that holding more never copies them. This leaves room below a power of two.
const BLOCK_BYTES: usize = 250 << 10;

/// Whether a stream starts with a plane that has a name such as `/device:TPU:0`, after an optional id.
fn recognise(start: &[u8]) -> bool {
    let Some(mut plane) = start.strip_prefix(b"\n") else { return false };
    if protobuf::varint(&mut plane).is_none() {
        return false;
    }
    let name = Fields { rest: plane }.take(2).find(|&(number, _)| number == PLANE_NAME.number);
    name.is_some_and(|(_, name)| ["/", "Task Environment", "Host "].iter().any(|known| name.text().starts_with(known)))
}

#[derive(Default)]
struct Importer {
    stream: Stream,
    space: Space,
}

#[derive(Default)]
struct Space {
    planes: Planes,
    open: OpenPlane,
    line: Line,
}

#[derive(Default)]
struct OpenPlane {
    /// What the plane describes. Nothing is held of a plane without a kind, such as the recorder's environment.
    kind: Option<Plane>,
    lines: Vec<Line>,
    event_count: usize,
    event_metadata: FxHashMap<u64, Vec<u8>>,
    statistic_names: FxHashMap<u64, String>,
    statistics: Vec<Vec<u8>>,
}

#[derive(Default)]
struct Line {
    id: u64,
    name: String,
    start: i64,
    /// The encoded events, as the fields of messages of about [`BLOCK_BYTES`].
    blocks: Vec<Vec<u8>>,
    event_count: usize,
}

impl Line {
    fn is_read(&self, plane: Plane) -> bool {
        self.event_count > 0 || plane.line_kind(self.id, &self.name).is_some()
    }

    fn hold(&mut self, event: &[u8]) {
        if self.blocks.last().is_none_or(|block| block.len() >= BLOCK_BYTES) {
            self.blocks.push(Vec::new());
        }
        if let Some(block) = self.blocks.last_mut() {
            protobuf::write_field(block, EVENT.number, &[event]);
        }
        self.event_count += 1;
    }
}

impl Visitor for Space {
    fn action(&mut self, depth: usize, number: u64) -> FieldAction {
        match (FieldId { depth, number }, self.open.kind) {
            (PLANE, _) | (LINE, Some(_)) => FieldAction::Enter,
            (PLANE_NAME | LINE_NAME, _) | (EVENT_METADATA | STATISTIC_METADATA | PLANE_STATISTIC, Some(_)) => {
                FieldAction::Take
            }
            (EVENT, Some(plane)) if self.line.is_read(plane) => FieldAction::Take,
            _ => FieldAction::Skip,
        }
    }

    fn field(&mut self, depth: usize, number: u64, value: Value) {
        let (plane, line) = (&mut self.open, &mut self.line);
        match (FieldId { depth, number }) {
            PLANE_NAME => plane.kind = Plane::named(&value.text()),
            EVENT_METADATA => {
                plane.event_metadata.insert(value.get(MAP_KEY).number(), value.get(MAP_VALUE).bytes().into());
            }
            STATISTIC_METADATA => {
                let name = value.get(MAP_VALUE).get(METADATA_NAME).text();
                plane.statistic_names.insert(value.get(MAP_KEY).number(), name.into_owned());
            }
            PLANE_STATISTIC => plane.statistics.push(value.bytes().into()),
            LINE_ID => line.id = value.number(),
            LINE_NAME => line.name = value.text().into_owned(),
            LINE_START => line.start = value.number() as i64,
            EVENT => {
                line.hold(value.bytes());
                plane.event_count += 1;
            }
            _ => {}
        }
    }

    fn leave(&mut self, depth: usize) {
        if depth == EVENT.depth {
            self.open.lines.push(std::mem::take(&mut self.line));
        } else {
            std::mem::take(&mut self.open).close(&mut self.planes);
        }
    }
}

impl OpenPlane {
    fn close(mut self, planes: &mut Planes) {
        let Some(kind) = self.kind else { return };
        let lines = std::mem::take(&mut self.lines);
        let decoder = EventDecoder::new(&self.statistic_names, &self.event_metadata);
        if let Some(device) = self.device(kind, &decoder) {
            planes.assembler.trace.devices.push(device);
        }
        for line in lines {
            let Some(line_kind) = kind.line_kind(line.id, &line.name) else { continue };
            planes.reserve(line_kind, line.event_count);
            for block in line.blocks {
                for event in Value::Bytes(&block).all(EVENT.number) {
                    decoder.add(planes, line_kind, line.start, event);
                }
            }
        }
    }

    fn device(&self, kind: Plane, decoder: &EventDecoder) -> Option<DeviceRecord> {
        let statistic = |name: &str| self.statistics.iter().find_map(|bytes| decoder.value_if_named(bytes, name));
        let text = |name| statistic(name).map(Value::text).unwrap_or_default();
        let amount = |name| statistic(name).and_then(known_number);
        let number = |name| amount(name).and_then(|number| u32::try_from(number).ok());
        let (id, vendor, name) = match (kind, &*text("device_vendor").to_lowercase()) {
            (Plane::Host, _) => return None,
            (Plane::Tpu(id), _) => (id, Some(Vendor::Google), "device_type_string"),
            (Plane::Gpu(id), "amd") => (id, Some(Vendor::Amd), "gpu_device_name"),
            (Plane::Gpu(id), vendor) => (id, (vendor == "nvidia").then_some(Vendor::Nvidia), "gpu_device_name"),
        };
        Some(DeviceRecord {
            id: Some(id),
            name: text(name).into_owned(),
            vendor,
            compute: number("compute_cap_major").zip(number("compute_cap_minor")),
            sm_count: number("core_count"),
            memory_bytes: amount("memory_size"),
            clock_mhz: number("clock_rate").map(|khz| khz / 1000),
            // XLA assumes two bits for each line and cycle, which is too few for AMD's newer memory.
            memory_bandwidth_gb_s: amount("memory_bandwidth")
                .filter(|_| vendor == Some(Vendor::Nvidia))
                .map(|bytes| bytes as f64 / 1e9),
        })
    }
}

impl FormatImporter for Importer {
    fn feed(&mut self, chunk: &[u8]) -> Result<(), Refusal> {
        self.stream.feed(chunk, &mut self.space);
        self.space.planes.check_size(self.space.open.event_count)
    }

    fn finish(mut self: Box<Self>) -> Result<Imported, Refusal> {
        let issues = self.stream.finish(&mut self.space);
        self.space.planes.assembler.trace.issues.absorb(&issues);
        Ok(self.space.planes.finish()?.into())
    }
}

//! The state that one writer's packets share: interned strings, defaults and a running clock.

use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::packet::Packet;
use super::proto::interned_data::{
    ARGUMENT_NAMES, ARGUMENT_STRINGS, CATEGORIES, COMPUTE_ARGUMENT_NAMES, EVENT_NAMES, GPU_SPECIFICATIONS,
};
use super::proto::{
    clock, clock_snapshot, debug_annotation, interned_string, packet_defaults, trace_packet, track_event,
    track_event_defaults,
};
use super::slices::Slice;
use crate::input::protobuf::{self, Value};
use crate::trace::Nanos;

/// How deep the lists in an argument are read. Shapes nest three deep.
const MAX_LIST_DEPTH: usize = 4;

#[derive(Default)]
pub struct Sequence {
    /// The interned strings, by table and id.
    interned: FxHashMap<(u64, u64), String>,
    pub default_track: u64,
    default_clock: u64,
    incremental: Option<Clock>,
}

/// An incremental clock, whose timestamps are each relative to the one before.
struct Clock {
    id: u64,
    nanos: u64,
    unit: u64,
}

impl Sequence {
    pub fn update(&mut self, packet: &Packet) {
        if packet.clears_state {
            *self = Self::default();
        }
        let Some(state) = packet.state else { return };
        for (number, value) in state.fields() {
            match number {
                trace_packet::INTERNED_DATA => self.intern(value),
                trace_packet::DEFAULTS => {
                    self.default_clock = value.get(packet_defaults::CLOCK_ID).number();
                    self.default_track =
                        value.get(packet_defaults::TRACK_EVENT).get(track_event_defaults::TRACK_UUID).number();
                }
                trace_packet::CLOCK_SNAPSHOT => self.set_clock(value),
                _ => {}
            }
        }
    }

    fn intern(&mut self, data: Value) {
        for (table, entry) in data.fields() {
            if matches!(
                table,
                CATEGORIES
                    | EVENT_NAMES
                    | ARGUMENT_NAMES
                    | ARGUMENT_STRINGS
                    | GPU_SPECIFICATIONS
                    | COMPUTE_ARGUMENT_NAMES
            ) {
                let id = entry.get(interned_string::IID).number();
                let text = entry.get(interned_string::TEXT).text();
                self.interned.insert((table, id), text.into_owned());
            }
        }
    }

    /// Starts the incremental clock of a snapshot, at the time of the snapshot's first absolute clock.
    fn set_clock(&mut self, snapshot: Value) {
        let unit = |reading: Value| reading.get(clock::UNIT_NS).number().max(1);
        let is_incremental = |reading: &Value| reading.get(clock::IS_INCREMENTAL).number() != 0;
        let readings = || snapshot.all(clock_snapshot::CLOCK);
        let Some(incremental) = readings().find(is_incremental) else { return };
        let reference = readings().find(|reading| !is_incremental(reading)).unwrap_or(incremental);
        let nanos = reference.get(clock::TIMESTAMP).number().saturating_mul(unit(reference));
        self.incremental = Some(Clock { id: incremental.get(clock::ID).number(), nanos, unit: unit(incremental) });
    }

    pub fn time(&mut self, clock: Option<u64>, stamp: u64) -> Option<Nanos> {
        let id = clock.unwrap_or(self.default_clock);
        let Some(clock) = self.incremental.as_mut().filter(|clock| clock.id == id) else {
            return stamp.try_into().ok();
        };
        clock.nanos = clock.nanos.saturating_add(stamp.saturating_mul(clock.unit));
        clock.nanos.try_into().ok()
    }

    pub fn lookup(&self, table: u64, id: u64) -> String {
        self.interned.get(&(table, id)).cloned().unwrap_or_default()
    }

    /// Reads a string that `message` holds in `text_field`, or refers to by an interned id in `id_field`.
    pub fn string(&self, message: Value, text_field: u64, id_field: u64, table: u64) -> String {
        match message.fields().pick([text_field, id_field]) {
            [Some(text), _] => text.text().into_owned(),
            [None, Some(Value::Bytes(mut packed))] => self.lookup(table, protobuf::varint(&mut packed).unwrap_or(0)),
            [None, id] => self.lookup(table, id.map_or(0, Value::number)),
        }
    }

    pub fn slice(&self, event: Value, start: Option<Nanos>) -> Slice {
        let category = self.string(event, track_event::CATEGORY, track_event::CATEGORY_IID, CATEGORIES);
        let name = self.string(event, track_event::NAME, track_event::NAME_IID, EVENT_NAMES);
        Slice { start, category, name, arguments: self.arguments(event).collect() }
    }

    pub fn arguments(&self, event: Value) -> impl Iterator<Item = (String, Json)> {
        event.all(track_event::DEBUG_ANNOTATION).map(|argument| {
            let name = self.string(argument, debug_annotation::NAME, debug_annotation::NAME_IID, ARGUMENT_NAMES);
            (name, self.value(argument, 0))
        })
    }

    /// Converts the value of a `DebugAnnotation` to JSON.
    fn value(&self, argument: Value, depth: usize) -> Json {
        let read = |(number, value): (u64, Value)| match number {
            debug_annotation::BOOL => Some(Json::from(value.number() != 0)),
            debug_annotation::UINT => Some(value.number().into()),
            debug_annotation::INT => Some((value.number() as i64).into()),
            debug_annotation::DOUBLE => Some(f64::from_bits(value.number()).into()),
            debug_annotation::STRING => Some(value.text().into()),
            debug_annotation::JSON => serde_json::from_slice(value.bytes()).ok(),
            debug_annotation::ARRAY_ITEM if depth < MAX_LIST_DEPTH => {
                Some(argument.all(debug_annotation::ARRAY_ITEM).map(|item| self.value(item, depth + 1)).collect())
            }
            debug_annotation::STRING_IID => Some(self.lookup(ARGUMENT_STRINGS, value.number()).into()),
            _ => None,
        };
        // An empty list has no field at all.
        argument.fields().find_map(read).unwrap_or(Json::Array(Vec::new()))
    }
}

//! Decodes the events of an `.xplane.pb`, which refer to their names and shared statistics by id.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::planes::Planes;
use super::{Event, LineKind, Statistic};
use crate::import::assembler::Times;
use crate::input::protobuf::Value;
use crate::trace::ImportIssue;

// Fields of `xplane.proto`.
const METADATA_ID: u64 = 1;
pub const METADATA_NAME: u64 = 2;
const METADATA_DISPLAY_NAME: u64 = 4;
const METADATA_STATISTIC: u64 = 5;
const EVENT_OFFSET_PS: u64 = 2;
const EVENT_DURATION_PS: u64 = 3;
const EVENT_STATISTIC: u64 = 4;
const EVENT_OCCURRENCES: u64 = 5;
const STATISTIC_DOUBLE: u64 = 2;
const STATISTIC_REFERENCE: u64 = 7;
const BREAKDOWN_ACCESS: u64 = 1;
const ACCESS_MEMORY_SPACE: u64 = 2;
const ACCESS_BYTES: u64 = 3;

/// The memory space of device memory, in a breakdown of accesses.
const HBM: u64 = 1;

/// The value of each [`Statistic`].
type Statistics<'a> = [Option<Value<'a>>; Statistic::NAMES.len()];

/// The tables of one plane, decoded once for all its events.
pub struct EventDecoder<'a> {
    statistic_names: &'a FxHashMap<u64, String>,
    /// The place in [`Statistics`] of each statistic that is used, by its id.
    places: FxHashMap<u64, usize>,
    metadata: FxHashMap<u64, Metadata<'a>>,
}

/// What the events of one name share.
struct Metadata<'a> {
    name: Cow<'a, str>,
    instruction: Cow<'a, str>,
    statistics: Statistics<'a>,
}

impl<'a> EventDecoder<'a> {
    pub fn new(statistic_names: &'a FxHashMap<u64, String>, event_metadata: &'a FxHashMap<u64, Vec<u8>>) -> Self {
        let mut decoder = Self { statistic_names, places: FxHashMap::default(), metadata: FxHashMap::default() };
        for (&id, name) in statistic_names {
            if let Some(place) = Statistic::NAMES.iter().position(|known| known == name) {
                decoder.places.insert(id, place);
            }
        }
        for (&id, bytes) in event_metadata {
            let message = Value::Bytes(bytes);
            let mut statistics = Statistics::default();
            for statistic in message.all(METADATA_STATISTIC) {
                decoder.keep(statistic, &mut statistics);
            }
            let instruction = message.get(METADATA_NAME);
            let name = message.find(METADATA_DISPLAY_NAME).filter(|name| !name.bytes().is_empty());
            let name = name.unwrap_or(instruction).text();
            decoder.metadata.insert(id, Metadata { name, instruction: instruction.text(), statistics });
        }
        decoder
    }

    pub fn add(&self, planes: &mut Planes, line_kind: LineKind, line_start: i64, event: Value<'a>) {
        let (mut id, mut offset, mut duration, mut has_time) = (0, 0, 0, true);
        let mut statistics = Statistics::default();
        let mut fields = event.fields();
        for (number, value) in &mut fields {
            match number {
                METADATA_ID => id = value.number(),
                EVENT_OFFSET_PS => offset = value.number().cast_signed(),
                EVENT_DURATION_PS => duration = value.number().cast_signed(),
                EVENT_STATISTIC => self.keep(value, &mut statistics),
                // Such an event only counts how often something happened.
                EVENT_OCCURRENCES => has_time = false,
                _ => {}
            }
        }
        // Without its names, a collective would pass for computation.
        let is_named = matches!(line_kind, LineKind::Host { .. }) || !self.statistic_names.is_empty();
        let Some(metadata) = self.metadata.get(&id).filter(|_| is_named && fields.rest.is_empty()) else {
            planes.assembler.trace.issues.add(ImportIssue::UnreadableEvent);
            return;
        };
        if has_time {
            let at = |picoseconds: i64| line_start.checked_add(picoseconds.div_euclid(1000));
            let times = Times { start: at(offset), end: offset.checked_add(duration).and_then(at) };
            planes.add(line_kind, &DecodedEvent { times, metadata, statistics: &statistics });
        }
    }

    /// Returns the value of an encoded statistic, if it has this name.
    pub fn value_if_named(&self, bytes: &'a [u8], name: &str) -> Option<Value<'a>> {
        let statistic = Value::Bytes(bytes);
        self.statistic_names.get(&statistic.get(METADATA_ID).number()).filter(|own| *own == name)?;
        self.value_of(statistic)
    }

    /// Stores a statistic if it is one that is used, and the first of its name.
    fn keep(&self, statistic: Value<'a>, statistics: &mut Statistics<'a>) {
        if let Some(&place) = self.places.get(&statistic.get(METADATA_ID).number()) {
            statistics[place] = statistics[place].or_else(|| self.value_of(statistic));
        }
    }

    fn value_of(&self, statistic: Value<'a>) -> Option<Value<'a>> {
        Some(match statistic.fields().find(|&(number, _)| number != METADATA_ID)? {
            (STATISTIC_DOUBLE, real) => Value::Varint(f64::from_bits(real.number()) as u64),
            // A repeated string is stored once, as the name of a statistic.
            (STATISTIC_REFERENCE, reference) => Value::Bytes(self.statistic_names.get(&reference.number())?.as_bytes()),
            (_, value) => value,
        })
    }
}

/// Reads a statistic as a number. XLA writes -1 for unknown.
pub fn known_number(value: Value) -> Option<u64> {
    Some(value.number()).filter(|number| number.cast_signed() >= 0)
}

struct DecodedEvent<'a> {
    times: Times,
    metadata: &'a Metadata<'a>,
    /// The event's own statistics, which go before those of its metadata.
    statistics: &'a Statistics<'a>,
}

impl<'a> DecodedEvent<'a> {
    fn get(&self, statistic: Statistic) -> Option<Value<'a>> {
        self.statistics[statistic as usize].or(self.metadata.statistics[statistic as usize])
    }
}

impl Event for DecodedEvent<'_> {
    fn times(&self) -> Times {
        self.times
    }

    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.metadata.name)
    }

    fn instruction(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.metadata.instruction)
    }

    fn number(&self, statistic: Statistic) -> Option<u64> {
        self.get(statistic).and_then(known_number)
    }

    fn text(&self, statistic: Statistic) -> Cow<'_, str> {
        self.get(statistic).map(Value::text).unwrap_or_default()
    }

    fn device_memory_bytes(&self) -> Option<u64> {
        let breakdown = self.get(Statistic::MemoryAccessBreakdown).filter(|list| !list.bytes().is_empty())?;
        let in_hbm = breakdown.all(BREAKDOWN_ACCESS).filter(|access| access.get(ACCESS_MEMORY_SPACE).number() == HBM);
        Some(in_hbm.fold(0, |sum, access| sum.saturating_add(access.get(ACCESS_BYTES).number())))
    }
}

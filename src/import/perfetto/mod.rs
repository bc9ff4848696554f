//! Perfetto protobuf traces, as PyTorch, converters of its JSON and rocprofv3 write them.

mod packet;
mod pairing;
mod proto;
mod render_stage;
mod sequence;
mod slices;

use std::io::Read;

use packet::Packet;
use pairing::{End, OpenSlices};
use proto::trace::PACKET;
use proto::{chrome_events, chrome_metadata, track_descriptor, track_event};
use rustc_hash::FxHashMap;
use sequence::Sequence;
use slices::{Slices, Track};

use crate::import::format::{Format, FormatImporter};
use crate::import::{Imported, Refusal};
use crate::input::protobuf::{self, FieldAction, Fields, Stream, Value, Visitor};
use crate::trace::ImportIssue;
use crate::trace::limits::{Limit, MAX_UNPACKED_BYTES, MAX_VALUE_BYTES};

pub const FORMAT: Format = Format::binary::<Importer>(recognise);

// The types of track event that are read.
const BEGIN: u64 = 1;
const END: u64 = 2;

/// Far deeper than any call stack. It bounds the memory of slices that never end.
const MAX_OPEN_SLICES: usize = 1 << 20;

/// Whether a stream starts with well-formed packets, and has bytes that no text has.
fn recognise(start: &[u8]) -> bool {
    let mut packets = Fields { rest: start };
    let are_packets = packets.by_ref().all(|(number, packet)| number == PACKET && packet.is_whole_message());
    let mut rest = packets.rest;
    let has_whole_packet = rest.len() < start.len();
    let continues = rest.is_empty() || (protobuf::varint(&mut rest) == Some(PACKET << 3 | 2));
    let opens_well = has_whole_packet || (protobuf::varint(&mut rest).is_some() && Fields { rest }.next().is_some());
    let is_binary = start.iter().any(|byte| matches!(byte, 0..=8 | 14..=26));
    are_packets && continues && opens_well && is_binary
}

#[derive(Default)]
struct Importer {
    stream: Stream,
    packets: Packets,
}

#[derive(Default)]
struct Packets {
    sequences: FxHashMap<u64, Sequence>,
    tracks: FxHashMap<u64, Track>,
    open: FxHashMap<u64, OpenSlices>,
    open_count: usize,
    slices: Slices,
    /// The total size of the compressed packets so far, once inflated.
    inflated_bytes: u64,
}

impl Visitor for Packets {
    fn action(&mut self, _: usize, number: u64) -> FieldAction {
        if number == PACKET { FieldAction::Take } else { FieldAction::Skip }
    }

    fn field(&mut self, _: usize, _: u64, packet: Value) {
        let packet = Packet::read(packet);
        match packet.compressed_packets {
            Some(compressed) => self.compressed_packets(compressed.bytes()),
            None => self.packet(&packet),
        }
    }
}

impl Packets {
    fn compressed_packets(&mut self, compressed: &[u8]) {
        // The file is about to be refused, so inflating more would only waste time.
        if self.inflated_bytes > MAX_UNPACKED_BYTES {
            return;
        }
        let mut bytes = Vec::new();
        let read = flate2::read::ZlibDecoder::new(compressed).take(MAX_VALUE_BYTES as u64).read_to_end(&mut bytes);
        self.inflated_bytes += bytes.len() as u64;
        if read.is_err() || !Value::Bytes(&bytes).is_whole_message() {
            self.slices.issues.add(ImportIssue::UnreadableEvent);
        }
        for packet in Value::Bytes(&bytes).all(PACKET) {
            self.packet(&Packet::read(packet));
        }
    }

    fn packet(&mut self, packet: &Packet) {
        let mut event_fields = packet.track_event.map_or(Fields { rest: &[] }, Value::fields);
        let [track, event_type] = event_fields.pick([track_event::TRACK_UUID, track_event::TYPE]);
        if !packet.is_whole || !event_fields.rest.is_empty() {
            self.slices.issues.add(ImportIssue::UnreadableEvent);
            return;
        }
        let sequence = self.sequences.entry(packet.sequence).or_default();
        sequence.update(packet);
        let time = packet.timestamp.and_then(|stamp| sequence.time(packet.clock, stamp));
        if let Some(descriptor) = packet.track_descriptor {
            let track = Track::new(descriptor, &self.tracks);
            self.tracks.insert(descriptor.get(track_descriptor::UUID).number(), track);
        }
        for member in packet.chrome_events.iter().flat_map(|events| events.all(chrome_events::METADATA)) {
            let [key, json] = [chrome_metadata::NAME, chrome_metadata::JSON].map(|field| member.get(field).bytes());
            self.slices.pytorch.read_header_value(key, json);
        }
        if let Some(stage) = packet.render_stage
            && let Some(slice) = render_stage::slice(sequence, stage, time)
        {
            let duration = stage.get(proto::render_stage::DURATION).number();
            let end = time.and_then(|start| start.checked_add_unsigned(duration));
            self.slices.add(&slice, end, &Track::unnamed(0));
        }
        let Some(event) = packet.track_event else { return };
        let uuid = track.map_or(sequence.default_track, Value::number);
        match event_type.map_or(0, Value::number) {
            BEGIN => {
                let slice = sequence.slice(event, time);
                self.add_ended(uuid);
                if self.open_count == MAX_OPEN_SLICES {
                    return self.slices.issues.add(ImportIssue::UnreadableEvent);
                }
                self.open.entry(uuid).or_default().begun.push(slice);
                self.open_count += 1;
            }
            END => {
                if let Some(open) = self.open.get_mut(&uuid) {
                    open.end(End { time, arguments: sequence.arguments(event).collect() });
                }
            }
            _ => {}
        }
    }

    /// Adds the slices of a track whose end has come.
    fn add_ended(&mut self, uuid: u64) {
        let Some(open) = self.open.get_mut(&uuid) else { return };
        for (mut slice, end) in open.take_ended() {
            self.open_count -= 1;
            slice.arguments.extend(end.arguments);
            self.slices.add(&slice, end.time, self.tracks.entry(uuid).or_insert_with(|| Track::unnamed(uuid)));
        }
    }
}

impl FormatImporter for Importer {
    fn feed(&mut self, chunk: &[u8]) -> Result<(), Refusal> {
        self.stream.feed(chunk, &mut self.packets);
        if self.packets.inflated_bytes > MAX_UNPACKED_BYTES {
            return Err(Limit::UnpackedSize.into());
        }
        self.packets.slices.check_size()
    }

    fn finish(mut self: Box<Self>) -> Result<Imported, Refusal> {
        let issues = self.stream.finish(&mut self.packets);
        for uuid in self.packets.open.keys().copied().collect::<Vec<_>>() {
            self.packets.add_ended(uuid);
        }
        let mut slices = self.packets.slices;
        slices.issues.absorb(&issues);
        // These slices never ended.
        for _ in 0..self.packets.open_count {
            slices.issues.add(ImportIssue::InvalidHostTime);
        }
        Ok(slices.finish()?.into())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn compressed_packets_count_towards_the_unpacked_size() {
        let empty_packets = b"\x0a\x00".repeat(500);
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(&empty_packets).unwrap();
        let compressed = encoder.finish().unwrap();
        // A packet whose only field is `compressed_packets`. Both lengths fit in one byte.
        let length = u8::try_from(compressed.len()).unwrap();
        let packet = [&[0x0a, length + 3, 0x92, 0x03, length], &compressed[..]].concat();

        let mut importer = Importer::default();
        importer.packets.inflated_bytes = MAX_UNPACKED_BYTES - 2000;
        assert_eq!(importer.feed(&packet.repeat(2)), Ok(()));
        assert_eq!(importer.feed(&packet.repeat(5)), Err(Limit::UnpackedSize.into()));
        assert_eq!(importer.packets.inflated_bytes, MAX_UNPACKED_BYTES + 1000, "inflating stops at the limit");
    }
}

//! The fields of a `TracePacket`, found in one pass.

use super::proto::trace_packet;
use crate::input::protobuf::Value;

const STATE_CLEARED_FLAG: u64 = 1;

#[derive(Default)]
pub struct Packet<'a> {
    /// The whole packet, if it has fields that change the state of its sequence.
    pub state: Option<Value<'a>>,
    pub is_whole: bool,
    pub sequence: u64,
    pub clears_state: bool,
    pub timestamp: Option<u64>,
    pub clock: Option<u64>,
    pub track_event: Option<Value<'a>>,
    pub track_descriptor: Option<Value<'a>>,
    pub render_stage: Option<Value<'a>>,
    pub chrome_events: Option<Value<'a>>,
    pub compressed_packets: Option<Value<'a>>,
}

impl<'a> Packet<'a> {
    pub fn read(message: Value<'a>) -> Self {
        let mut packet = Self::default();
        let mut fields = message.fields();
        for (number, value) in &mut fields {
            match number {
                trace_packet::INTERNED_DATA | trace_packet::DEFAULTS | trace_packet::CLOCK_SNAPSHOT => {
                    packet.state = Some(message);
                }
                trace_packet::SEQUENCE_ID => packet.sequence = value.number(),
                trace_packet::SEQUENCE_FLAGS => packet.clears_state |= value.number() & STATE_CLEARED_FLAG != 0,
                trace_packet::STATE_CLEARED => packet.clears_state |= value.number() != 0,
                trace_packet::TIMESTAMP => packet.timestamp = Some(value.number()),
                trace_packet::CLOCK_ID => packet.clock = Some(value.number()),
                trace_packet::TRACK_EVENT => packet.track_event = packet.track_event.or(Some(value)),
                trace_packet::TRACK_DESCRIPTOR => packet.track_descriptor = packet.track_descriptor.or(Some(value)),
                trace_packet::RENDER_STAGE => packet.render_stage = packet.render_stage.or(Some(value)),
                trace_packet::CHROME_EVENTS => packet.chrome_events = packet.chrome_events.or(Some(value)),
                trace_packet::COMPRESSED_PACKETS => {
                    packet.compressed_packets = packet.compressed_packets.or(Some(value))
                }
                _ => {}
            }
        }
        packet.is_whole = fields.rest.is_empty();
        packet
    }
}

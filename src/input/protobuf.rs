//! Reads protobuf as a stream. Generated decoders need a whole message in memory, and a profile is one message.

use bstr::ByteSlice;

use crate::trace::limits::MAX_VALUE_BYTES;
use crate::trace::{ImportIssue, ImportIssues};

/// The longest head of a field: its tag, and then its length or its number.
const MAX_HEAD_BYTES: usize = 20;

/// The value of one field. `Bytes` is a string, a packed list or a nested message.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Varint(u64),
    Fixed(u64),
    Bytes(&'a [u8]),
}

impl<'a> Value<'a> {
    pub fn number(self) -> u64 {
        match self {
            Self::Varint(number) | Self::Fixed(number) => number,
            Self::Bytes(_) => 0,
        }
    }

    pub fn bytes(self) -> &'a [u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }

    pub fn text(self) -> std::borrow::Cow<'a, str> {
        self.bytes().to_str_lossy()
    }

    #[inline(always)]
    pub fn fields(self) -> Fields<'a> {
        Fields { rest: self.bytes() }
    }

    /// Returns a field of this message. An absent one reads as zero and as empty, as protobuf has it.
    pub fn get(self, number: u64) -> Self {
        self.find(number).unwrap_or(Self::Varint(0))
    }

    #[inline(always)]
    pub fn find(self, number: u64) -> Option<Self> {
        self.all(number).next()
    }

    pub fn all(self, number: u64) -> impl Iterator<Item = Self> {
        self.fields().filter(move |&(own, _)| own == number).map(|(_, value)| value)
    }

    /// Reads the message's integer fields in one pass.
    pub fn integers(self) -> Integers {
        let mut integers = Integers::default();
        integers.read(self, |_, _| {});
        integers
    }

    /// Whether the bytes are valid fields from start to end.
    pub fn is_whole_message(self) -> bool {
        let mut fields = self.fields();
        while fields.next().is_some() {}
        fields.rest.is_empty()
    }
}

/// The integer fields of a message whose numbers are under 64.
pub struct Integers {
    values: [u64; 64],
    /// A bit for each field that the message has.
    present: u64,
}

impl Default for Integers {
    fn default() -> Self {
        Self { values: [0; 64], present: 0 }
    }
}

impl Integers {
    /// Replaces the fields with those of `message`, and hands its other fields to `other`.
    #[inline(always)]
    pub fn read<'a>(&mut self, message: Value<'a>, mut other: impl FnMut(u64, Value<'a>)) {
        self.present = 0;
        for (number, value) in message.fields() {
            if let (0..64, Value::Varint(value) | Value::Fixed(value)) = (number, value) {
                self.values[number as usize] = value;
                self.present |= 1 << number;
            } else {
                other(number, value);
            }
        }
    }

    /// Returns a field. An absent one reads as zero.
    pub fn get(&self, number: u64) -> u64 {
        self.find(number).unwrap_or(0)
    }

    pub fn find(&self, number: u64) -> Option<u64> {
        (self.present & 1 << number != 0).then_some(self.values[number as usize])
    }
}

/// Appends a length-delimited field that holds `parts`, one after another.
pub fn write_field(out: &mut Vec<u8>, number: u64, parts: &[&[u8]]) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    for mut integer in [number << 3 | 2, length as u64] {
        while integer >= 0x80 {
            out.push(integer as u8 | 0x80);
            integer >>= 7;
        }
        out.push(integer as u8);
    }
    for part in parts {
        out.extend_from_slice(part);
    }
}

/// Reads a base-128 integer, and moves `bytes` past it.
#[inline(always)]
pub fn varint(bytes: &mut &[u8]) -> Option<u64> {
    if let [byte @ 0..0x80, rest @ ..] = *bytes {
        *bytes = rest;
        return Some(u64::from(*byte));
    }
    let mut value = 0;
    for (index, &byte) in bytes.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *bytes = &bytes[index + 1..];
            return Some(value);
        }
    }
    None
}

/// What follows a field's tag.
enum Head {
    Scalar(Value<'static>),
    Length(u64),
}

/// Reads a field's number and head, and moves `bytes` past them.
#[inline(always)]
fn head(bytes: &mut &[u8]) -> Option<(u64, Head)> {
    let tag = varint(bytes).filter(|&tag| tag >= 8)?;
    let fixed = |bytes: &[u8]| Value::Fixed(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)));
    let head = match tag & 7 {
        0 => Head::Scalar(Value::Varint(varint(bytes)?)),
        1 => Head::Scalar(fixed(bytes.split_off(..8)?)),
        2 => Head::Length(varint(bytes)?),
        5 => Head::Scalar(fixed(bytes.split_off(..4)?)),
        _ => return None,
    };
    Some((tag >> 3, head))
}

/// Iterates over the numbered fields of a message, up to any damage.
pub struct Fields<'a> {
    /// The bytes not yet read.
    pub rest: &'a [u8],
}

impl<'a> Fields<'a> {
    /// Reads all the fields, and returns the first of each of these `numbers`.
    #[inline(always)]
    pub fn pick<const N: usize>(&mut self, numbers: [u64; N]) -> [Option<Value<'a>>; N] {
        let mut picked = [None; N];
        for (number, value) in self.by_ref() {
            if let Some(index) = numbers.iter().position(|&wanted| wanted == number) {
                picked[index].get_or_insert(value);
            }
        }
        picked
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = (u64, Value<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let mut rest = self.rest;
        let field = match head(&mut rest)? {
            (number, Head::Scalar(value)) => (number, value),
            (number, Head::Length(length)) => (number, Value::Bytes(rest.split_off(..usize::try_from(length).ok()?)?)),
        };
        self.rest = rest;
        Some(field)
    }
}

/// What a [`Stream`] does with a length-delimited field.
pub enum FieldAction {
    /// Stream its own fields to the visitor.
    Enter,
    /// Hold it until it is whole, then hand it to the visitor.
    Take,
    Skip,
}

/// Receives the fields of a [`Stream`]. `depth` is the number of messages that have been entered.
pub trait Visitor {
    fn action(&mut self, depth: usize, number: u64) -> FieldAction;
    fn field(&mut self, depth: usize, number: u64, value: Value);
    /// Leaves the message whose fields were at this depth.
    fn leave(&mut self, _depth: usize) {}
}

/// Reads one message as it arrives, holding no more than the field being taken.
#[derive(Default)]
pub struct Stream {
    pending: Vec<u8>,
    /// The position in the file of the first pending byte.
    offset: u64,
    /// Where each entered message ends.
    ends: Vec<u64>,
    /// Bytes before this offset are passed over.
    resume_at: u64,
    issues: ImportIssues,
}

impl Stream {
    /// Starts a stream whose message follows `magic`.
    pub fn after(magic: &[u8]) -> Self {
        Self { resume_at: magic.len() as u64, ..Self::default() }
    }

    pub fn feed(&mut self, chunk: &[u8], visitor: &mut impl Visitor) {
        let mut bytes = std::mem::take(&mut self.pending);
        bytes.extend_from_slice(chunk);
        let mut rest = &bytes[..];
        while let Some(used) = self.advance(rest, visitor) {
            rest = &rest[used..];
            self.offset += used as u64;
        }
        bytes.drain(..bytes.len() - rest.len());
        self.pending = bytes;
    }

    pub fn finish(mut self, visitor: &mut impl Visitor) -> ImportIssues {
        if !self.pending.is_empty() || !self.ends.is_empty() || self.offset < self.resume_at {
            self.issues.add(ImportIssue::CutShort);
        }
        for depth in (1..=self.ends.len()).rev() {
            visitor.leave(depth);
        }
        self.issues
    }

    /// Reads one step further. Returns how many bytes that used, or `None` if it needs more.
    fn advance(&mut self, bytes: &[u8], visitor: &mut impl Visitor) -> Option<usize> {
        let depth = self.ends.len();
        if self.offset < self.resume_at {
            return Some((self.resume_at - self.offset).min(bytes.len() as u64) as usize).filter(|&used| used > 0);
        }
        if self.ends.pop_if(|end| *end == self.offset).is_some() {
            visitor.leave(depth);
            return Some(0);
        }
        let room = self.ends.last().unwrap_or(&u64::MAX) - self.offset;
        let window = &bytes[..room.min(bytes.len() as u64) as usize];
        let mut rest = window;
        let Some((number, head)) = head(&mut rest) else {
            let is_damaged = window.len() >= MAX_HEAD_BYTES || window.len() as u64 == room;
            return if is_damaged { Some(self.abandon()) } else { None };
        };
        let used = window.len() - rest.len();
        let length = match head {
            Head::Length(length) if length > room - used as u64 => return Some(self.abandon()),
            Head::Length(length) => length,
            Head::Scalar(value) => {
                visitor.field(depth, number, value);
                return Some(used);
            }
        };
        let end = self.offset + used as u64 + length;
        match visitor.action(depth, number) {
            FieldAction::Enter => self.ends.push(end),
            FieldAction::Skip => self.resume_at = end,
            FieldAction::Take if length > MAX_VALUE_BYTES as u64 => return Some(self.abandon()),
            FieldAction::Take => {
                visitor.field(depth, number, Value::Bytes(rest.get(..length as usize)?));
                return Some(used + length as usize);
            }
        }
        Some(used)
    }

    /// Skips the rest of the current message after damage, since protobuf has no marker to resume at.
    fn abandon(&mut self) -> usize {
        self.resume_at = self.ends.last().copied().unwrap_or(u64::MAX);
        if !self.ends.is_empty() {
            self.issues.add(ImportIssue::UnreadableEvent);
        }
        0
    }
}

//! Interns names, shapes and launch geometry, parsing each distinct raw value once.

use std::ops::Range;

use hashbrown::HashTable;

use super::event::{Event, Field};
use crate::import::json::{self, Cursor, Decoded, Quotes, Scalars, TokenKind};
use crate::import::numbers::times;
use crate::simd;
use crate::trace::limits::MAX_TRANSFER_SIZE;
use crate::trace::{CollectiveArgs, Geometry, ImportIssue, RecordId, Shape, Strings, TextId, Trace, hash_bytes, widen};

/// Past this many bytes a cache starts again, so that very many distinct values cost only their final form.
const CACHE_BYTES: usize = 4 << 20;

/// The interned form of a raw value, and what was wrong with the value.
#[derive(Clone, Copy)]
struct Parsed {
    id: TextId,
    issue: Option<ImportIssue>,
}

type Parser = fn(&mut Strings, &[u8]) -> Parsed;

struct CachedValue {
    hash: u32,
    /// Where the raw value lies in [`Cache::raw_values`].
    raw: Range<usize>,
    parsed: Parsed,
}

/// Remembers what the raw bytes of a value were parsed to.
#[derive(Default)]
struct Cache {
    raw_values: Vec<u8>,
    known: HashTable<CachedValue>,
}

impl Cache {
    fn intern(&mut self, trace: &mut Trace, raw: &[u8], read: Parser) -> TextId {
        let hash = hash_bytes(raw);
        let found = self.known.find(widen(hash), |entry| simd::equal(&self.raw_values[entry.raw.clone()], raw));
        let Parsed { id, issue } = match found {
            Some(entry) => entry.parsed,
            None => self.remember(hash, raw, read(&mut trace.strings, raw)),
        };
        if let Some(issue) = issue {
            trace.issues.add(issue);
        }
        id
    }

    #[inline(always)]
    fn array(&mut self, trace: &mut Trace, event: Event, field: Field, read: Parser) -> TextId {
        match (event.kind(field), event.raw(field)) {
            (TokenKind::Array, raw) => self.intern(trace, raw, read),
            // Viewers that export a trace again write lists as strings.
            (_, raw @ [b'[', ..]) => self.intern(trace, json::decode(raw).as_bytes(), read),
            _ => TextId::EMPTY,
        }
    }

    fn remember(&mut self, hash: u32, raw: &[u8], parsed: Parsed) -> Parsed {
        if self.raw_values.len() > CACHE_BYTES {
            self.raw_values.clear();
            self.known.clear();
        }
        let range = self.raw_values.len()..self.raw_values.len() + raw.len();
        self.raw_values.extend_from_slice(raw);
        self.known.insert_unique(widen(hash), CachedValue { hash, raw: range, parsed }, |entry| widen(entry.hash));
        parsed
    }
}

/// A cache for each way of parsing, since the same bytes can give different results.
#[derive(Default)]
pub struct ValueCaches {
    names: Cache,
    sizes: Cache,
    lists: Cache,
}

impl ValueCaches {
    #[inline(always)]
    pub fn text(&mut self, trace: &mut Trace, event: Event, field: Field) -> TextId {
        match without_address(event.raw(field)) {
            [] => TextId::EMPTY,
            raw => self.names.intern(trace, raw, read_name),
        }
    }

    pub fn shape(&mut self, trace: &mut Trace, event: Event) -> RecordId<Shape> {
        if !event.has(Field::Dims) {
            return RecordId::default();
        }
        let [dims, strides] =
            [Field::Dims, Field::Strides].map(|field| self.sizes.array(trace, event, field, read_sizes));
        let [types, values] =
            [Field::Types, Field::Values].map(|field| self.lists.array(trace, event, field, read_list));
        let figure = |field, decimals| {
            let recorded = if event.has(field) { json::fixed_point(event.raw(field), decimals) } else { None };
            recorded.map_or(0, |figure| figure.max(0) as u64)
        };
        let (bytes, flops) = (figure(Field::KernelGigabytes, 9), figure(Field::KernelFlops, 0));
        trace.shapes.intern(Shape { dims, types, strides, values, bytes, flops })
    }

    #[cold]
    pub fn collective_args(&mut self, trace: &mut Trace, event: Event) -> CollectiveArgs {
        let [collective, dtype, group_name, group_ranks] =
            [Field::Collective, Field::Dtype, Field::GroupName, Field::GroupRanks]
                .map(|field| self.text(trace, event, field));
        let [elements_in, elements_out] = [Field::ElementsIn, Field::ElementsOut]
            .map(|field| event.id(field).filter(|&count| count < MAX_TRANSFER_SIZE).unwrap_or(0));
        let group_size = event.id_u32(Field::GroupSize).unwrap_or(0);
        CollectiveArgs { collective, dtype, elements_in, elements_out, group_name, group_ranks, group_size }
    }
}

fn read_name(strings: &mut Strings, raw: &[u8]) -> Parsed {
    let Decoded { mut text, mut repaired } = json::decode_checked(raw);
    // `torch\nn\functional.py(12): f` happens to be valid JSON, but was not meant as such.
    if raw.contains(&b'\\') && text.split_once(".py(").is_some_and(|(path, _)| path.contains(|c| c < ' ')) {
        text = String::from_utf8_lossy(raw);
        repaired = true;
    }
    Parsed { id: strings.intern(&text), issue: repaired.then_some(ImportIssue::RepairedText) }
}

fn read_sizes(strings: &mut Strings, raw: &[u8]) -> Parsed {
    read_array(strings, raw, Scalars::AsIntegers)
}

fn read_list(strings: &mut Strings, raw: &[u8]) -> Parsed {
    read_array(strings, raw, Scalars::AsWritten)
}

fn read_array(strings: &mut Strings, raw: &[u8], scalars: Scalars) -> Parsed {
    for quotes in [Quotes::Strict, Quotes::ByContext(|_| true)] {
        let mut cursor = Cursor::new(raw, 0, quotes);
        if let Ok(text) = json::compact(&mut cursor, scalars)
            && cursor.at == raw.len()
        {
            return Parsed { id: strings.intern(&text), issue: cursor.repaired.then_some(ImportIssue::RepairedSyntax) };
        }
    }
    Parsed { id: TextId::EMPTY, issue: Some(ImportIssue::RepairedSyntax) }
}

/// Cuts ` at 0x7ce27a325b80>` from a built-in's name: addresses would make most frame names distinct.
#[inline(always)]
fn without_address(name: &[u8]) -> &[u8] {
    const AT: &[u8] = b" at 0x";
    /// The digits of an address on 64-bit Linux, and the closing bracket.
    const USUAL_TAIL: usize = 13;
    let [b'<', .., b'>'] = name else { return name };
    name[..name.len().saturating_sub(USUAL_TAIL)].strip_suffix(AT).unwrap_or_else(|| {
        let digits = name[..name.len() - 1].iter().rev().take_while(|byte| byte.is_ascii_hexdigit()).count();
        name[..name.len() - 1 - digits].strip_suffix(AT).unwrap_or(name)
    })
}

/// Reads a launch's geometry as written. `launches` later corrects the conventions of ROCm.
pub fn geometry(trace: &mut Trace, event: Event) -> RecordId<Geometry> {
    if !event.has(Field::Grid) {
        return RecordId::default();
    }
    let sizes = |field| {
        let parts = event.raw(field).split(|byte| !matches!(byte, b'0'..=b'9' | b'.')).filter(|part| !part.is_empty());
        parts.filter_map(json::identifier)
    };
    let volume = |field| sizes(field).reduce(times).unwrap_or(0);
    let (mut blocks, mut axes) = (None, [None; 3]);
    for (axis, size) in sizes(Field::Grid).enumerate() {
        blocks = Some(times(size, blocks.unwrap_or(1)));
        axes[axis.min(2)] = (axis < 3).then_some(size);
    }
    trace.geometries.intern(Geometry {
        blocks: blocks.unwrap_or(0),
        axes: Geometry::axes_of(axes),
        threads: volume(Field::Block).try_into().unwrap_or(0),
        registers: event.id_u32(Field::Registers).unwrap_or(0),
        shared_bytes: event.id_u32(Field::SharedBytes),
    })
}

//! Each distinct string or small record is stored once and named by an index.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHasher};

use super::column::Column;
use crate::simd;

/// An interned string. The default is the empty string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TextId(u32);

impl TextId {
    pub const EMPTY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

const BLOCK_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Location {
    block: u32,
    start: u32,
    end: u32,
}

/// The distinct strings of a trace.
pub struct Strings {
    blocks: Vec<String>,
    locations: Column<Location>,
    /// The hash and id of each string. Keeping the hash means that growing the table reads no string.
    lookup: HashTable<(u32, TextId)>,
}

impl Default for Strings {
    fn default() -> Self {
        let mut strings = Self { blocks: vec![String::new()], locations: Column::default(), lookup: HashTable::new() };
        strings.intern("");
        strings
    }
}

#[inline(always)]
pub fn hash_bytes(bytes: &[u8]) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write(bytes);
    hasher.finish() as u32
}

/// Repeats a hash in both halves of a `u64`, since the hash table takes its tag from the top bits.
#[inline(always)]
pub fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Strings {
    pub fn len(&self) -> usize {
        self.locations.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.iter_from(0)
    }

    /// The strings that were added after the first `count`.
    pub fn iter_from(&self, count: usize) -> impl Iterator<Item = &str> {
        (count..self.len()).map(|index| &self[TextId(index as u32)])
    }

    #[inline(always)]
    fn bytes(&self, id: TextId) -> &[u8] {
        let at = self.locations[id.index()];
        &self.blocks[at.block as usize].as_bytes()[at.start as usize..at.end as usize]
    }

    #[inline(always)]
    pub fn find(&self, text: &[u8]) -> Option<TextId> {
        let hash = hash_bytes(text);
        self.lookup
            .find(widen(hash), |&(known, id)| known == hash && simd::equal(self.bytes(id), text))
            .map(|&(_, id)| id)
    }

    pub fn intern(&mut self, text: &str) -> TextId {
        if let Some(id) = self.find(text.as_bytes()) {
            return id;
        }
        if self.blocks.last().is_some_and(|block| block.len() + text.len() > BLOCK_BYTES) {
            self.blocks.push(String::with_capacity(BLOCK_BYTES.max(text.len())));
        }
        let block = self.blocks.len() - 1;
        let start = self.blocks[block].len();
        self.blocks[block].push_str(text);
        let (id, hash) = (TextId(self.len() as u32), hash_bytes(text.as_bytes()));
        self.locations.push(Location { block: block as u32, start: start as u32, end: (start + text.len()) as u32 });
        self.lookup.insert_unique(widen(hash), (hash, id), |&(hash, _)| widen(hash));
        id
    }
}

impl std::ops::Index<TextId> for Strings {
    type Output = str;

    fn index(&self, id: TextId) -> &str {
        let at = self.locations[id.index()];
        &self.blocks[at.block as usize][at.start as usize..at.end as usize]
    }
}

/// A fact about each string, worked out the first time it is asked for.
pub struct TextMemo<T>(Vec<Option<T>>);

impl<T: Copy> TextMemo<T> {
    pub fn new(strings: &Strings) -> Self {
        Self(vec![None; strings.len()])
    }

    #[inline(always)]
    pub fn get(&mut self, id: TextId, compute: impl FnOnce() -> T) -> T {
        *self.0[id.index()].get_or_insert_with(compute)
    }
}

/// Values by text. The standard map compares its keys byte by byte in wasm.
pub struct TextMap<T>(HashTable<(Box<[u8]>, T)>);

impl<T> Default for TextMap<T> {
    fn default() -> Self {
        Self(HashTable::new())
    }
}

impl<T: Copy> TextMap<T> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub fn get(&self, text: &[u8]) -> Option<T> {
        self.0.find(widen(hash_bytes(text)), |(known, _)| simd::equal(known, text)).map(|&(_, value)| value)
    }

    pub fn get_or_insert_with(&mut self, text: &[u8], make: impl FnOnce() -> T) -> T {
        self.get(text).unwrap_or_else(|| {
            let value = make();
            self.0.insert_unique(widen(hash_bytes(text)), (text.into(), value), |(known, _)| widen(hash_bytes(known)));
            value
        })
    }
}

/// An index into [`Records`]. The default names the default record.
#[derive(Debug, PartialEq, Eq, Hash, Clone, Copy, Default)]
pub struct RecordId<T>(u32, std::marker::PhantomData<T>);

/// The distinct values of a small record, such as a shape or a launch geometry.
pub struct Records<T> {
    values: Column<T>,
    lookup: HashTable<u32>,
}

impl<T: Copy + Default + Hash + Eq> Default for Records<T> {
    fn default() -> Self {
        let mut records = Self { values: Column::default(), lookup: HashTable::new() };
        records.intern(T::default());
        records
    }
}

impl<T: Copy + Hash + Eq> Records<T> {
    pub fn intern(&mut self, value: T) -> RecordId<T> {
        let Self { values, lookup } = self;
        let hash = |value: &T| FxBuildHasher.hash_one(value);
        let entry = lookup.entry(hash(&value), |&id| values[id as usize] == value, |&id| hash(&values[id as usize]));
        let id = *entry.or_insert(values.len() as u32).get();
        if id as usize == values.len() {
            values.push(value);
        }
        RecordId(id, std::marker::PhantomData)
    }

    pub fn iter(&self) -> impl Iterator<Item = T> {
        self.values.iter()
    }

    pub fn get(&self, id: RecordId<T>) -> T {
        self.values[id.0 as usize]
    }
}

//! The members of one object, located but not yet interpreted.

use std::borrow::Cow;

use super::{Cursor, Quotes, Stop, decode, identifier};
use crate::simd;

#[derive(Default)]
pub struct Object<'a> {
    /// Each key with its value, both as written and without quotes.
    members: Vec<(&'a [u8], &'a [u8])>,
}

impl<'a> Object<'a> {
    pub(super) fn parse(cursor: &mut Cursor<'a>) -> Result<Self, Stop> {
        cursor.expect(b'{')?;
        let mut members = Vec::with_capacity(12);
        while let Some(key) = cursor.next_key(members.is_empty())? {
            members.push((key.of(cursor.bytes), cursor.any_value(true, 1)?.of(cursor.bytes)));
        }
        Ok(Self { members })
    }

    /// Parses an object. The result is empty if `text` is not one.
    pub fn of(text: &'a [u8]) -> Self {
        Self::parse(&mut Cursor::new(text, 0, Quotes::Strict)).unwrap_or_default()
    }

    /// Returns a value as written, without quotes. It is empty if the key is absent.
    pub fn raw(&self, key: &str) -> &'a [u8] {
        self.members.iter().find(|(known, _)| simd::equal(known, key.as_bytes())).map_or(&[], |(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        !self.raw(key).is_empty()
    }

    pub fn id(&self, key: &str) -> Option<u64> {
        identifier(self.raw(key))
    }

    pub fn text(&self, key: &str) -> Cow<'a, str> {
        decode(self.raw(key))
    }

    pub fn object(&self, key: &str) -> Self {
        Self::of(self.raw(key))
    }

    /// Returns the items of a list, each as [`Self::raw`] would.
    pub fn items(&self, key: &str) -> Vec<&'a [u8]> {
        let mut cursor = Cursor::new(self.raw(key), 1, Quotes::Strict);
        let mut items = Vec::new();
        while cursor.next_item(items.is_empty(), b']') == Ok(true)
            && let Ok(item) = cursor.any_value(false, 1)
        {
            items.push(item.of(cursor.bytes));
        }
        items
    }
}

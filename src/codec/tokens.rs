//! The part of reading that is the same for every type. None of it is inlined, so it is compiled once.

use std::borrow::Cow;

use serde::de::Error as _;
use serde_json::{Error, Result};

use crate::limits::MAX_NESTING;
use crate::simd;

/// A shape nests as deeply as in its trace, inside a few levels of our own.
pub const MAX_DEPTH: usize = MAX_NESTING + 32;

pub enum Number {
    Unsigned(u64),
    Negative(i64),
    Real(f64),
}

pub struct Tokens<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    /// No comma comes before the first item.
    just_opened: bool,
    /// A number in a key is quoted.
    pub in_key: bool,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, depth: 0, just_opened: false, in_key: false }
    }

    /// Moves to the next byte that is not white space, and returns it.
    #[inline(never)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(never)]
    pub fn take(&mut self, word: &str) -> bool {
        let found = self.peek() == word.bytes().next() && self.text[self.at..].starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    #[inline(never)]
    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.take(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let ended = if self.at == self.text.len() { ", but the text ends" } else { "" };
        Error::custom(format_args!("expected {what}{ended}"))
    }

    #[cold]
    pub fn locate(&self, error: &Error) -> Error {
        let before = &self.text[..self.at];
        let line = 1 + before.matches('\n').count();
        let column = 1 + before.chars().rev().take_while(|&character| character != '\n').count();
        Error::custom(format_args!("{error} at line {line} column {column}"))
    }

    pub fn end(&mut self) -> Result<()> {
        self.peek().map_or(Ok(()), |_| Err(self.expected("nothing more")))
    }

    #[inline(never)]
    pub fn open(&mut self, bracket: &str) -> Result<()> {
        self.expect(bracket)?;
        self.depth += 1;
        self.just_opened = true;
        if self.depth > MAX_DEPTH { Err(Error::custom("it nests too deeply")) } else { Ok(()) }
    }

    #[inline(never)]
    pub fn close(&mut self, bracket: &str) -> Result<()> {
        self.depth -= 1;
        self.just_opened = false;
        self.expect(bracket)
    }

    /// Passes the comma before an item. False at a closing bracket, which stays.
    #[inline(never)]
    pub fn has_item(&mut self) -> Result<bool> {
        if matches!(self.peek(), Some(b']' | b'}')) {
            return Ok(false);
        }
        if !std::mem::take(&mut self.just_opened) {
            self.expect(",")?;
            if matches!(self.peek(), Some(b']' | b'}')) {
                return Err(Error::custom("trailing comma"));
            }
        }
        Ok(true)
    }

    #[inline(never)]
    pub fn boolean(&mut self) -> Result<bool> {
        let value = self.take("true");
        if value || self.take("false") { Ok(value) } else { Err(self.expected("true or false")) }
    }

    #[inline(never)]
    pub fn string(&mut self) -> Result<Cow<'a, str>> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a string"));
        }
        let rest = &self.text[self.at..];
        let Some((length, has_escapes)) = string_length(rest) else {
            self.at = self.text.len();
            return Err(self.expected("the end of a string"));
        };
        let text = match has_escapes {
            true => Cow::Owned(unescape(&rest[1..length - 1]).ok_or_else(|| self.expected("valid escapes"))?),
            false => Cow::Borrowed(&rest[1..length - 1]),
        };
        self.at += length;
        Ok(text)
    }

    #[inline(never)]
    pub fn number(&mut self) -> Result<Number> {
        if self.in_key {
            let key = self.string()?;
            return parse(&key).ok_or_else(|| self.expected("a number"));
        }
        self.peek();
        let rest = &self.text[self.at..];
        let is_part = |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+' | b'e' | b'E');
        let length = rest.bytes().take_while(is_part).count();
        let number = parse(&rest[..length]).ok_or_else(|| self.expected("a number"))?;
        self.at += length;
        Ok(number)
    }

    #[inline(never)]
    pub fn real(&mut self) -> Result<f64> {
        Ok(match self.number()? {
            Number::Unsigned(value) => value as f64,
            Number::Negative(value) => value as f64,
            Number::Real(value) => value,
        })
    }
}

fn parse(text: &str) -> Option<Number> {
    match text.bytes().next()? {
        b'0'..=b'9' => text.parse().ok().map(Number::Unsigned),
        b'-' => text.parse().ok().filter(|&value| value < 0).map(Number::Negative),
        _ => return None,
    }
    .or_else(|| text.parse().ok().filter(|value: &f64| value.is_finite()).map(Number::Real))
}

/// The length, with both quotes, of the string that starts `text`, and whether it has a backslash.
pub fn string_length(text: &str) -> Option<(usize, bool)> {
    let bytes = text.as_bytes();
    let (mut end, mut has_escapes) = (simd::find_quote_or_backslash(bytes, 1), false);
    while *bytes.get(end)? == b'\\' {
        (end, has_escapes) = (simd::find_quote_or_backslash(bytes, end + 2), true);
    }
    Some((end + 1, has_escapes))
}

/// The text inside the quotes of a string, or `None` if an escape is not one of JSON's.
pub fn unescape(text: &str) -> Option<String> {
    let mut units = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        units.extend(before.encode_utf16());
        let (unit, len) = match after.bytes().next()? {
            byte @ (b'"' | b'\\' | b'/') => (u16::from(byte), 1),
            b'b' => (8, 1),
            b't' => (9, 1),
            b'n' => (10, 1),
            b'f' => (12, 1),
            b'r' => (13, 1),
            b'u' => (u16::from_str_radix(after.get(1..5)?, 16).ok()?, 5),
            _ => return None,
        };
        units.push(unit);
        rest = &after[len..];
    }
    units.extend(rest.encode_utf16());
    Some(String::from_utf16_lossy(&units))
}

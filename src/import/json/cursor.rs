//! Finds where keys and values start and end.

use crate::simd;
use crate::trace::limits::MAX_NESTING;

/// Why the scanner could not finish a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    NeedMore,
    Malformed,
    TooDeep,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TokenKind {
    /// `null`, a bare word or a missing value.
    #[default]
    Null,
    Bool,
    Number,
    /// A string with no backslash; the token leaves out the quotes.
    Text,
    EscapedText,
    Array,
    Object,
}

/// The kind of a key or value, and where it lies in the buffer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Token {
    pub kind: TokenKind,
    start: u32,
    end: u32,
}

impl Token {
    #[inline(always)]
    pub fn of(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start as usize..self.end as usize]
    }

    /// Scans the common values quickly: a string with no backslash, or a run of digits and points. Returns the token
    /// and its end, without checking what follows.
    #[inline(always)]
    pub(super) fn plain(bytes: &[u8], at: usize) -> Option<(Self, usize)> {
        match *bytes.get(at)? {
            b'0'..=b'9' => {
                let end = simd::skip_decimal(bytes, at + 1);
                Some((Self { kind: TokenKind::Number, start: at as u32, end: end as u32 }, end))
            }
            b'"' => {
                let end = simd::find_quote_or_backslash(bytes, at + 1);
                let token = Self { kind: TokenKind::Text, start: at as u32 + 1, end: end as u32 };
                (bytes.get(end) == Some(&b'"')).then_some((token, end + 1))
            }
            _ => None,
        }
    }
}

/// The rule for which quote ends a string.
#[derive(Clone, Copy)]
pub enum Quotes {
    /// The first that is not escaped.
    Strict,
    /// The first that is followed by a closing bracket, or by a comma and a key that passes this test.
    ByContext(fn(&[u8]) -> bool),
}

/// A position in a buffer of JSON.
pub struct Cursor<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
    pub quotes: Quotes,
    /// Set when something that is not JSON was let through.
    pub repaired: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], at: usize, quotes: Quotes) -> Self {
        Self { bytes, at, quotes, repaired: false }
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> Result<u8, Stop> {
        self.bytes.get(at).copied().ok_or(Stop::NeedMore)
    }

    /// Moves to the next byte that is not white space, and returns it.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<u8, Stop> {
        let byte = self.byte(self.at)?;
        if byte > b' ' {
            return Ok(byte);
        }
        self.at = simd::skip_space(self.bytes, self.at);
        self.byte(self.at)
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<(), Stop> {
        if self.peek()? != byte {
            return Err(Stop::Malformed);
        }
        self.at += 1;
        Ok(())
    }

    /// Moves past the comma before the next item of an array or object. Returns false if it passed `close` instead.
    pub fn next_item(&mut self, first: bool, close: u8) -> Result<bool, Stop> {
        let mut commas = 0;
        while self.peek()? == b',' {
            self.at += 1;
            commas += 1;
        }
        let closed = self.peek()? == close;
        let wanted = usize::from(!first && !closed);
        // A missing comma more often shows a raw quote, so it is forgiven only once quotes have been ruled out.
        if commas < wanted && matches!(self.quotes, Quotes::Strict) {
            return Err(Stop::Malformed);
        }
        self.repaired |= commas != wanted;
        self.at += usize::from(closed);
        Ok(!closed)
    }

    /// Reads the next key of an object and its colon. Returns `None` at the closing brace.
    #[inline(always)]
    pub fn next_key(&mut self, first: bool) -> Result<Option<Token>, Stop> {
        match self.bytes.get(self.at..) {
            Some([b'"', ..]) if first => {}
            Some([b',', b'"', ..]) if !first => self.at += 1,
            _ if !self.next_item(first, b'}')? => return Ok(None),
            _ => {}
        }
        if self.peek()? != b'"' {
            return Err(Stop::Malformed);
        }
        let key = self.strict_string()?;
        self.expect(b':')?;
        Ok(Some(key))
    }

    /// Moves past one value of any kind, and returns its token.
    #[inline(always)]
    pub fn any_value(&mut self, in_object: bool, depth: usize) -> Result<Token, Stop> {
        let first = self.peek()?;
        let start = self.at;
        match first {
            b'"' => self.string(in_object),
            b'0'..=b'9' | b'-' => self.number(in_object),
            b'[' => self.skip_array(depth + 1).map(|()| self.token(TokenKind::Array, start)),
            b'{' => self.skip_object(depth + 1).map(|()| self.token(TokenKind::Object, start)),
            b',' | b'}' if in_object => {
                self.repaired = true;
                Ok(self.token(TokenKind::Null, start))
            }
            _ => self.word(start),
        }
    }

    #[inline(always)]
    fn token(&self, kind: TokenKind, start: usize) -> Token {
        Token { kind, start: start as u32, end: self.at as u32 }
    }

    #[inline(always)]
    fn string(&mut self, in_object: bool) -> Result<Token, Stop> {
        match self.quotes {
            Quotes::Strict => self.strict_string(),
            Quotes::ByContext(is_key) => self.string_by_context(in_object.then_some(is_key)),
        }
    }

    #[inline(always)]
    fn strict_string(&mut self) -> Result<Token, Stop> {
        let start = self.at + 1;
        let mut end = simd::find_quote_or_backslash(self.bytes, start);
        let mut kind = TokenKind::Text;
        while self.byte(end)? == b'\\' {
            kind = TokenKind::EscapedText;
            end = simd::find_quote_or_backslash(self.bytes, end + 2);
        }
        self.at = end + 1;
        Ok(Token { kind, start: start as u32, end: end as u32 })
    }

    #[cold]
    fn string_by_context(&mut self, is_key: Option<fn(&[u8]) -> bool>) -> Result<Token, Stop> {
        let start = self.at + 1;
        let end = memchr::memchr_iter(b'"', &self.bytes[start..])
            .map(|offset| start + offset)
            .find(|&quote| ends_string(&self.bytes[quote + 1..], is_key))
            .ok_or(Stop::NeedMore)?;
        self.at = end + 1;
        let kind = if self.bytes[start..end].contains(&b'\\') { TokenKind::EscapedText } else { TokenKind::Text };
        Ok(Token { kind, start: start as u32, end: end as u32 })
    }

    #[inline(always)]
    fn number(&mut self, in_object: bool) -> Result<Token, Stop> {
        let start = self.at;
        self.at = simd::skip_decimal(self.bytes, start + 1);
        match self.byte(self.at)? {
            b',' if !(in_object && self.byte(self.at + 1)?.is_ascii_digit()) => {
                Ok(self.token(TokenKind::Number, start))
            }
            0..=b' ' | b'}' | b']' => Ok(self.token(TokenKind::Number, start)),
            _ => self.unusual_number(start),
        }
    }

    /// Scans the rest of a number with an exponent or a decimal comma, a hexadecimal one, or `-inf`.
    #[cold]
    fn unusual_number(&mut self, start: usize) -> Result<Token, Stop> {
        if self.byte(self.at)? == b',' {
            self.repaired = true;
            self.at += 1;
        }
        while !matches!(self.byte(self.at)?, 0..=b' ' | b',' | b':' | b'"' | b'[' | b']' | b'{' | b'}') {
            self.at += 1;
        }
        let text = &self.bytes[start..self.at];
        let decimal = text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',' | b'e' | b'E' | b'+' | b'-'));
        self.repaired |= !decimal;
        let hexadecimal = text.starts_with(b"0x") || text.starts_with(b"0X");
        Ok(self.token(if decimal || hexadecimal { TokenKind::Number } else { TokenKind::Null }, start))
    }

    fn word(&mut self, start: usize) -> Result<Token, Stop> {
        while !matches!(self.byte(self.at)?, b',' | b'"' | b'[' | b']' | b'{' | b'}') {
            self.at += 1;
        }
        self.at = start + self.bytes[start..self.at].iter().rposition(|&byte| byte > b' ').map_or(0, |last| last + 1);
        match &self.bytes[start..self.at] {
            b"" => return Err(Stop::Malformed),
            b"true" | b"false" => return Ok(self.token(TokenKind::Bool, start)),
            word => self.repaired |= word != b"null",
        }
        Ok(self.token(TokenKind::Null, start))
    }

    /// Matches brackets without looking at the numbers between them.
    fn skip_array(&mut self, depth: usize) -> Result<(), Stop> {
        let mut open = 0;
        loop {
            self.at = simd::find_structure(self.bytes, self.at);
            match self.byte(self.at)? {
                b'[' if depth + open > MAX_NESTING => return Err(Stop::TooDeep),
                b'[' => (open, self.at) = (open + 1, self.at + 1),
                b']' => (open, self.at) = (open - 1, self.at + 1),
                b'{' => self.skip_object(depth + open)?,
                b'"' => {
                    self.string(false)?;
                    if !matches!(self.peek()?, b',' | b']') {
                        return Err(Stop::Malformed);
                    }
                }
                _ => return Err(Stop::Malformed),
            }
            if open == 0 {
                return Ok(());
            }
        }
    }

    fn skip_object(&mut self, depth: usize) -> Result<(), Stop> {
        if depth > MAX_NESTING {
            return Err(Stop::TooDeep);
        }
        self.at += 1;
        let mut first = true;
        while let Some(key) = self.next_key(std::mem::take(&mut first))? {
            let value = self.any_value(true, depth)?;
            // Only an event has a phase. Inside a value it shows that the value was cut and would swallow the rest.
            if key.of(self.bytes) == b"ph" && value.kind == TokenKind::Text && value.of(self.bytes).len() == 1 {
                return Err(Stop::Malformed);
            }
        }
        Ok(())
    }
}

/// Whether `after`, the text following a quote, reads as JSON structure. `is_key` is given inside objects.
fn ends_string(after: &[u8], is_key: Option<fn(&[u8]) -> bool>) -> bool {
    let after = after.trim_ascii_start();
    let rest = after.get(1..).unwrap_or_default().trim_ascii_start();
    let key_follows = |text: &[u8], is_key: fn(&[u8]) -> bool| {
        let mut cursor = Cursor::new(&text[..text.len().min(128)], 0, Quotes::Strict);
        matches!(cursor.next_key(true), Ok(Some(key)) if is_key(key.of(text)))
    };
    let closes = || match rest {
        [] | [b'}' | b']', ..] => true,
        [b',', next @ ..] => matches!(next.trim_ascii_start().first(), None | Some(b'"' | b'{' | b'[' | b']' | b'}')),
        _ => false,
    };
    match (after.first(), is_key) {
        (Some(b','), Some(is_key)) => rest.starts_with(b"}") || key_follows(rest, is_key),
        (Some(b','), None) => matches!(rest.first(), Some(b'"' | b'[' | b']')),
        (Some(b'}'), Some(_)) | (Some(b']'), None) => closes(),
        _ => false,
    }
}

//! Turns the inside of a JSON string into text.

use std::borrow::Cow;

use bstr::ByteSlice;

/// The text of a JSON string.
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    /// Whether the string held invalid UTF-8, a raw control character or an invalid escape.
    pub repaired: bool,
}

/// Decodes the bytes between the quotes of a string.
pub fn decode(raw: &[u8]) -> Cow<'_, str> {
    if memchr::memchr(b'\\', raw).is_none() { raw.to_str_lossy() } else { decode_checked(raw).text }
}

/// Decodes the bytes between the quotes of a string, and says whether they were valid.
///
/// One invalid escape shows that the writer escaped nothing, so then every backslash stands for itself.
pub fn decode_checked(raw: &[u8]) -> Decoded<'_> {
    let text = raw.to_str_lossy();
    let repaired = matches!(text, Cow::Owned(_)) || raw.iter().any(|&byte| byte < b' ');
    if !text.contains('\\') {
        return Decoded { text, repaired };
    }
    match unescape(&text) {
        Some(unescaped) => Decoded { text: Cow::Owned(unescaped), repaired },
        None => Decoded { text, repaired: true },
    }
}

/// The text inside the quotes of a string, or `None` if an escape is not one of JSON's.
fn unescape(text: &str) -> Option<String> {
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

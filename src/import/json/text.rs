//! Turns the inside of a JSON string into text.

use std::borrow::Cow;

use crate::codec::unescape;

/// The text, and whether it had to be repaired.
///
/// One invalid escape shows that the writer escaped nothing, so then every backslash stands for itself.
pub fn decode(raw: &[u8]) -> (Cow<'_, str>, bool) {
    let text = String::from_utf8_lossy(raw);
    let lossy = matches!(text, Cow::Owned(_));
    let raw_control = raw.iter().any(|&byte| byte < b' ');
    if !text.contains('\\') {
        return (text, lossy || raw_control);
    }
    match unescape(&text) {
        Some(unescaped) => (Cow::Owned(unescaped), lossy || raw_control),
        None => (text, true),
    }
}

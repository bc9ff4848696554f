//! Our own types to and from JSON. Traces have a more forgiving scanner, in `import::json`.
//!
//! serde_json writes. Its reader would be compiled again into every type, which adds a tenth to the site, so the
//! reader here keeps its work in functions that all types share.

mod reader;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod tokens;

use serde::de::{DeserializeOwned, Error as _};
use serde_json::Error;
use tokens::Tokens;
pub use tokens::unescape;

/// An error says where in the text it is.
pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let mut tokens = Tokens::new(text);
    let value = T::deserialize(&mut tokens).map_err(|error| tokens.locate(&error))?;
    tokens.end().map_err(|error| tokens.locate(&error))?;
    Ok(value)
}

pub fn from_json_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    from_json(std::str::from_utf8(bytes).map_err(Error::custom)?)
}

/// Lays out compact JSON as `serde_json::to_string_pretty` does, which would compile every type's writer twice.
pub fn indent(compact: &str) -> String {
    let mut laid_out = String::with_capacity(2 * compact.len());
    let new_line = |text: &mut String, depth: usize| {
        text.push('\n');
        text.extend(std::iter::repeat_n("  ", depth));
    };
    let (mut rest, mut depth) = (compact, 0);
    while let Some(first) = rest.bytes().next() {
        let length = match first {
            b'"' => tokens::string_length(rest).map_or(rest.len(), |(length, _)| length),
            b'[' | b'{' if rest[1..].starts_with([']', '}']) => 2,
            b'[' | b'{' | b']' | b'}' | b',' | b':' => 1,
            _ => rest.find([']', '}', ',']).unwrap_or(rest.len()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        if matches!(token, "]" | "}") {
            depth -= 1;
            new_line(&mut laid_out, depth);
        }
        laid_out += token;
        depth += usize::from(matches!(token, "[" | "{"));
        match token {
            "[" | "{" | "," => new_line(&mut laid_out, depth),
            ":" => laid_out.push(' '),
            _ => {}
        }
    }
    laid_out
}

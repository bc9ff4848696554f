//! Converts the numbers that profilers record into the types of a trace.

/// Reads the first run of digits in a text, such as the 2 of `Agent 2`, `GPU-2` or `Stream #2(Compute)`.
pub fn first_number(text: &str) -> Option<u32> {
    text.split(|letter: char| !letter.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

/// Narrows a number. One that is absent or does not fit becomes zero, which means not recorded.
pub fn u32_or_zero(number: Option<u64>) -> u32 {
    number.and_then(|number| number.try_into().ok()).unwrap_or(0)
}

/// Rounds a value to a count. Returns `None` if it is negative or too large.
pub fn rounded_count(value: Option<f64>) -> Option<u32> {
    value.filter(|value| (0.0..=f64::from(u32::MAX)).contains(value)).map(|value| value.round() as u32)
}

/// Multiplies the x, y and z of a grid or a block. The result is zero if one is missing.
pub fn volume(sizes: [Option<u64>; 3]) -> u64 {
    sizes.into_iter().fold(1, |volume, size| times(volume, size.unwrap_or(0)))
}

/// Multiplies, saturating. Wasm checks for overflow with a slow call, which small factors do not need.
pub fn times(a: u64, b: u64) -> u64 {
    if (a | b) >> 32 == 0 { a * b } else { a.saturating_mul(b) }
}

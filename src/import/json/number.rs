//! Numbers, read without passing through a float.

/// Reads `text` × 10^`decimals`, rounded to an integer. Returns `None` if it is not a number or does not fit.
#[inline(always)]
pub fn fixed_point(text: &[u8], decimals: u32) -> Option<i64> {
    let (whole, rest) = digits(text);
    let scale = 10_u64.pow(decimals);
    // Nineteen digits cannot have wrapped, and neither the scaled value nor its fraction can overflow.
    let fits = (1..=19).contains(&(text.len() - rest.len())) && whole < i64::MAX as u64 / scale;
    match rest {
        [] if fits => Some((whole * scale) as i64),
        [b'.', fraction @ ..] if fits && (1..=decimals as usize).contains(&fraction.len()) => match digits(fraction) {
            (part, []) => Some((whole * scale + part * 10_u64.pow(decimals - fraction.len() as u32)) as i64),
            _ => any_notation(text, decimals),
        },
        _ => any_notation(text, decimals),
    }
}

/// Reads an id, which may use all 64 bits, be negative or be hexadecimal.
#[inline(always)]
pub fn identifier(text: &[u8]) -> Option<u64> {
    match digits(text) {
        (value, []) if !text.is_empty() => Some(value),
        _ => unusual_identifier(text),
    }
}

#[cold]
fn unusual_identifier(text: &[u8]) -> Option<u64> {
    match text {
        [b'0', b'x' | b'X', hex @ ..] => u64::from_str_radix(std::str::from_utf8(hex).ok()?, 16).ok(),
        _ => integer(text).map(|value| value as u64),
    }
}

/// Reads a whole number in any notation. A fraction is not rounded, so that `1,234` is never taken for 1.
pub fn integer(text: &[u8]) -> Option<i64> {
    let has_fraction = any_notation(text, 3).is_some_and(|thousandths| thousandths % 1000 != 0);
    any_notation(text, 0).filter(|_| !has_fraction)
}

/// Reads the leading digits, wrapping on overflow, and returns what follows them. The first eight are converted at
/// once, inside one `u64`.
#[inline(always)]
fn digits(mut text: &[u8]) -> (u64, &[u8]) {
    let mut value = 0_u64;
    if let Some((eight, rest)) = text.split_first_chunk::<8>() {
        let lanes = u64::from_le_bytes(*eight) ^ 0x3030_3030_3030_3030;
        if (lanes | lanes.wrapping_add(0x0606_0606_0606_0606)) & 0xf0f0_f0f0_f0f0_f0f0 == 0 {
            let pairs = (lanes * 10 + (lanes >> 8)) & 0x00ff_00ff_00ff_00ff;
            let quads = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
            value = (quads & 0xffff) * 10_000 + (quads >> 32);
            text = rest;
        }
    }
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        text = rest;
    }
    (value, text)
}

fn any_notation(text: &[u8], decimals: u32) -> Option<i64> {
    let text = std::str::from_utf8(text).ok()?.trim();
    if let Some(hex) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return i64::from_str_radix(hex, 16).ok()?.checked_mul(10_i64.pow(decimals));
    }
    let (sign, unsigned) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let all = || whole.bytes().chain(fraction.bytes());
    if all().next().is_none() || !all().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let kept = whole.len() as i64 + i64::from(exponent.parse::<i16>().ok()?) + i64::from(decimals);
    let Ok(kept) = usize::try_from(kept) else { return Some(0) };
    let mut padded = all().map(|byte| i64::from(byte - b'0')).chain(std::iter::repeat(0));
    let value = padded.by_ref().take(kept).try_fold(0_i64, |value, digit| value.checked_mul(10)?.checked_add(digit))?;
    Some(sign * value.checked_add(i64::from(padded.next() >= Some(5)))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn microseconds_become_exact_nanoseconds() {
        for (text, nanos) in [
            ("0", Some(0)),
            ("12.61", Some(12_610)),
            ("1419116586898.278", Some(1_419_116_586_898_278)),
            ("1712867402348256", Some(1_712_867_402_348_256_000)),
            ("1712867402348256.789", Some(1_712_867_402_348_256_789)),
            ("1.7128674023482567e15", Some(1_712_867_402_348_256_700)),
            ("1.5e2", Some(150_000)),
            ("25E-3", Some(25)),
            ("0.0004", Some(0)),
            ("0.0005", Some(1)),
            ("7,25", Some(7_250)),
            ("-3.5", Some(-3_500)),
            ("0x10", Some(16_000)),
            ("18446744073709551.615", None),
            ("9223372036854774.999", Some(9_223_372_036_854_774_999)),
            ("9223372036854775.807", Some(i64::MAX)),
            ("9223372036854775.808", None),
            ("18446744073709551617", None),
            ("1e400", None),
            ("1.2.3", None),
            ("inf", None),
            ("", None),
        ] {
            assert_eq!(fixed_point(text.as_bytes(), 3), nanos, "{text}");
        }
        assert_eq!(fixed_point(b"60531.084", 6), Some(60_531_084_000));
    }

    #[test]
    fn identifiers_use_all_64_bits() {
        assert_eq!(identifier(b"18446744073709551615"), Some(u64::MAX));
        assert_eq!(identifier(b"0xff"), Some(255));
        assert_eq!(identifier(b"12.0"), Some(12));
        assert_eq!(identifier(b"1,234"), None);
        assert_eq!(identifier(b"stream"), None);
    }
}

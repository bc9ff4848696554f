//! Numbers with either decimal mark, and with or without thousands separators.

use std::collections::BTreeSet;

use super::records::Records;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// Picks the mark that most unambiguous cells of a sample use. In a tie, a table delimited by semicolons has
    /// commas.
    pub fn of(sample: &[u8], delimiter: u8) -> Self {
        let (mut points, mut commas) = (BTreeSet::new(), BTreeSet::new());
        // A sample is far shorter than the longest row allowed, so this cannot fail.
        let _ = Records::new(delimiter).feed(sample, |record| {
            for cell in record.cells() {
                match (plain(cell, Self::Point), plain(cell, Self::Comma)) {
                    (Some(number), None) => {
                        points.insert(number);
                    }
                    (None, Some(number)) => {
                        commas.insert(number);
                    }
                    _ => {}
                }
            }
        });
        let prefers_comma = commas.len() > points.len() || (commas.len() == points.len() && delimiter == b';');
        if prefers_comma { Self::Comma } else { Self::Point }
    }

    fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

pub fn real(cell: &[u8], mark: DecimalMark) -> Option<f64> {
    let is_plain = cell.iter().all(|&byte| byte.is_ascii_digit() || (byte == b'.' && mark == DecimalMark::Point));
    let parsed = if is_plain { str::from_utf8(cell).ok()?.parse().ok() } else { None };
    parsed.or_else(|| either(cell, mark)?.parse().ok()).filter(|number: &f64| number.is_finite())
}

pub fn integer(cell: &[u8], mark: DecimalMark) -> Option<i64> {
    // Eighteen digits cannot overflow.
    if (1..=18).contains(&cell.len()) && cell.iter().all(u8::is_ascii_digit) {
        return Some(cell.iter().fold(0, |number, digit| 10 * number + i64::from(digit - b'0')));
    }
    let text = either(cell, mark)?;
    if text.contains(['e', 'E']) {
        return text.parse().ok().filter(|number: &f64| number.abs() < 9e18).map(|number| number.round() as i64);
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let carry = i64::from(fraction >= "5");
    whole.parse::<i64>().ok()?.checked_add(if whole.starts_with('-') { -carry } else { carry })
}

/// Normalises a cell with the table's mark, or else the other. A spreadsheet leaves alone the cells that it takes for
/// text, so one file can hold both.
fn either(cell: &[u8], mark: DecimalMark) -> Option<String> {
    if cell.is_empty() {
        return None;
    }
    plain(cell, mark).or_else(|| plain(cell, mark.other()))
}

/// Rewrites a cell as Rust parses numbers, if it is well formed with this mark.
fn plain(cell: &[u8], mark: DecimalMark) -> Option<String> {
    let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let text = str::from_utf8(cell).ok()?.trim();
    let (sign, text) = text.strip_prefix(['-', '−']).map_or(("", text.trim_start_matches('+')), |rest| ("-", rest));
    let (digits, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let are_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());

    let groups: Vec<&str> = whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let is_grouped_well = match groups[..] {
        [only] => !only.is_empty() || !fraction.is_empty(),
        // India groups by two above the thousands.
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| matches!(group.len(), 2 | 3))
                && last.len() == 3
        }
        [] => false,
    };
    if !is_grouped_well || !groups.iter().all(|group| are_digits(group)) || !are_digits(fraction) {
        return None;
    }
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{sign}0{}{point}{fraction}{exponent}", groups.concat()))
}

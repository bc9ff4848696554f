//! Columns whose heading gives their unit, in a spelling that varies by release: `Start (ns)`, `Duration(usec)`.

use crate::input::csv::{Column, Header, MissingColumn, Row};

/// The units of time with their nanoseconds, smallest first.
pub const TIME: &[(&str, f64)] = &[("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("μs", 1e3), ("ms", 1e6), ("s", 1e9)];
/// The units of size with their bytes, smallest first.
pub const SIZE: &[(&str, f64)] = &[
    ("b", 1.0),
    ("kb", 1e3),
    ("mb", 1e6),
    ("gb", 1e9),
    ("kib", 1024.0),
    ("mib", 1_048_576.0),
    ("gib", 1_073_741_824.0),
];

/// A column whose values are converted to nanoseconds or bytes.
#[derive(Clone, Copy)]
pub struct UnitColumn {
    column: Column,
    /// Nanoseconds or bytes in one unit.
    pub scale: f64,
}

impl UnitColumn {
    /// Finds a column in any of `units`. Old releases name no unit, and mean the smallest.
    pub fn find(header: &Header, name: &str, units: &[(&str, f64)]) -> Result<Self, MissingColumn> {
        let letters = |text: &str| text.to_lowercase().replace([' ', '_'], "");
        let (smallest_unit, _) = units[0];
        let matching = header.columns().find_map(|(column, heading)| {
            let heading = letters(heading);
            let (title, unit) = heading.split_once(['(', ':']).unwrap_or((&heading, smallest_unit));
            let unit = unit.trim_end_matches(')').trim_end_matches("ec");
            let &(_, scale) = units.iter().find(|(known, _)| *known == unit)?;
            (title == letters(name)).then_some(Self { column, scale })
        });
        matching.ok_or_else(|| MissingColumn(format!("{name} ({smallest_unit})")))
    }

    pub fn integer(self, row: Row) -> Option<i64> {
        if self.scale == 1.0 { row.integer(self.column) } else { self.real(row).map(|value| value.round() as i64) }
    }

    pub fn real(self, row: Row) -> Option<f64> {
        Some(row.number(self.column)? * self.scale)
    }

    /// Whether a spreadsheet has shortened it to the likes of `1.80139E+10`.
    pub fn is_rounded(self, row: Row) -> bool {
        row.has_exponent(self.column) && self.real(row).is_some()
    }
}

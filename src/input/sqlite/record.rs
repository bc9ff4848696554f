//! SQLite's row format, and the stream in which `input` hands a database's rows to `import`.

pub const ROWS_MAGIC: &[u8] = b"\0rows of a database, version 1\0";
/// A field with a table's name and then its columns, parted by zero bytes.
pub const TABLE: u64 = 1;
/// A field with a row's id, in eight bytes, and then its record.
pub const ROW: u64 = 2;

/// The most columns that SQLite allows in a table.
const MAX_COLUMNS: usize = 32_767;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    /// Text or a blob.
    Bytes(&'a [u8]),
}

/// Reads SQLite's varint: big-endian with seven bits a byte, except that a ninth byte gives all eight.
#[inline(always)]
pub fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        value = value << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(value);
        }
    }
    Some(value << 8 | u64::from(*bytes.split_off_first()?))
}

/// Decodes the values of a record. Returns `None` if it is damaged.
pub fn values(record: &[u8]) -> Option<Vec<Value<'_>>> {
    let mut after_length = record;
    let (header, mut body) = record.split_at_checked(varint(&mut after_length)?.try_into().ok()?)?;
    let mut types = header.get(record.len() - after_length.len()..)?;
    let mut values = Vec::with_capacity(types.len().min(MAX_COLUMNS));
    while !types.is_empty() && values.len() < MAX_COLUMNS {
        values.push(match varint(&mut types)? {
            0 => Value::Null,
            code @ 1..=6 => Value::Integer(signed(body.split_off(..[1, 2, 3, 4, 6, 8][code as usize - 1])?)),
            7 => Value::Real(f64::from_bits(signed(body.split_off(..8)?) as u64)),
            code @ (8 | 9) => Value::Integer(code as i64 - 8),
            10 | 11 => return None,
            code => Value::Bytes(body.split_off(..usize::try_from((code - 12) / 2).ok()?)?),
        });
    }
    Some(values)
}

fn signed(bytes: &[u8]) -> i64 {
    bytes[1..].iter().fold(i64::from(bytes[0] as i8), |value, &byte| value << 8 | i64::from(byte))
}

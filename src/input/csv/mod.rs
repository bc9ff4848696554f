//! Reads CSV as a stream, as profilers write it and as spreadsheets save it again.
//!
//! A format implements [`Rows`]. The [`Reader`] finds its header below any banner, and works out the delimiter and
//! the decimal mark. Of several tables in one file, it reads one.

mod header;
mod number;
mod records;
#[cfg(test)]
mod tests;

use bstr::ByteSlice;
pub use header::{Column, Header, MissingColumn};
use number::DecimalMark;
use records::{Record, Records};

/// How much program output may come before the header.
const MAX_BANNER_BYTES: usize = 16 << 20;
/// How much of the table is looked at to tell `1,024` from `1.024`.
const SAMPLE_BYTES: usize = 256 << 10;
const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Receives the header and the rows of one format of table.
pub trait Rows {
    /// Starts reading a table, or returns `Ok(None)` if this line is not the format's header.
    fn open(header: &Header) -> Result<Option<Self>, MissingColumn>
    where
        Self: Sized;

    /// Reads one row. Empty rows, lines of a single cell and repeats of the header never come here.
    fn row(&mut self, row: Row);

    /// Whether a later table of the same file is to be read instead of this one.
    fn yields_to(&self, _later: &Self) -> bool
    where
        Self: Sized,
    {
        false
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    NoHeader,
    Missing(MissingColumn),
    RowTooLong,
}

impl From<MissingColumn> for Error {
    fn from(missing: MissingColumn) -> Self {
        Self::Missing(missing)
    }
}

pub struct Table<Format> {
    pub rows: Format,
    /// The file ends inside a row, which was left out.
    pub cut_short: bool,
    /// The file holds other tables too, which were left out.
    pub has_other_tables: bool,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    record: Record<'a>,
    mark: DecimalMark,
}

impl<'a> Row<'a> {
    /// Returns a cell, trimmed. It is empty beyond the end of a short row, and for a column that the table lacks.
    pub fn text(self, column: impl Into<Option<Column>>) -> std::borrow::Cow<'a, str> {
        self.cell(column.into()).to_str_lossy()
    }

    /// Reads a cell as a number. Returns `None` for an empty cell, and for words such as `no data`.
    pub fn number(self, column: impl Into<Option<Column>>) -> Option<f64> {
        self.number_in(&self.text(column))
    }

    /// Reads a cell as an integer, keeping every digit, as timestamps need. A fraction is rounded.
    pub fn integer(self, column: impl Into<Option<Column>>) -> Option<i64> {
        number::integer(self.cell(column.into()), self.mark)
    }

    /// Whether a spreadsheet has shortened a cell to the likes of `1.80139E+10`.
    pub fn has_exponent(self, column: impl Into<Option<Column>>) -> bool {
        self.cell(column.into()).windows(2).any(|pair| pair == b"E+")
    }

    /// Reads part of a cell with the table's decimal mark.
    pub fn number_in(self, text: &str) -> Option<f64> {
        number::real(text.as_bytes(), self.mark)
    }

    fn cell(self, column: Option<Column>) -> &'a [u8] {
        column.map_or(&[], |Column(index)| self.record.cell(index))
    }
}

pub struct Reader<Format> {
    /// Bytes not yet given to `body`. Once there is a body, they start after the header.
    held: Vec<u8>,
    /// How many bytes of `held` are known to have no line end.
    searched: usize,
    banner_bytes: usize,
    body: Option<Body<Format>>,
}

struct Body<Format> {
    table: ChosenTable<Format>,
    delimiter: u8,
    records: Records,
    /// The decimal mark, once enough rows have been sampled to tell.
    mark: Option<DecimalMark>,
}

/// The one table of a file that is read.
struct ChosenTable<Format> {
    format: Format,
    header: Header,
    /// Whether the rows that now arrive are under another table's header.
    is_interrupted: bool,
    has_other_tables: bool,
}

impl<Format> Default for Reader<Format> {
    fn default() -> Self {
        Self { held: Vec::new(), searched: 0, banner_bytes: 0, body: None }
    }
}

impl<Format: Rows> Reader<Format> {
    /// Reads a chunk, which may be cut at any byte.
    pub fn feed(&mut self, chunk: &[u8]) -> Result<(), Error> {
        if let Some(body) = self.body.as_mut().filter(|body| body.mark.is_some()) {
            return body.read(chunk);
        }
        self.held.extend_from_slice(chunk);
        self.find_header()?;
        if self.held.len() >= SAMPLE_BYTES { self.release() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Table<Format>, Error> {
        if self.body.is_none() {
            self.feed(b"\n")?;
        }
        self.release()?;
        let Body { mut table, mut records, mark, .. } = self.body.ok_or(Error::NoHeader)?;
        let whole = records.finish(|record| table.deliver(record, mark))?;
        Ok(Table { rows: table.format, cut_short: !whole, has_other_tables: table.has_other_tables })
    }

    fn find_header(&mut self) -> Result<(), Error> {
        let mut start = 0;
        while self.body.is_none() {
            let Some(length) = memchr::memchr2(b'\n', b'\r', &self.held[self.searched..]) else {
                self.searched = self.held.len();
                break;
            };
            self.searched += length + 1;
            self.body = Body::open(&self.held[start..self.searched])?;
            start = self.searched;
        }
        self.held.drain(..start);
        self.searched -= start;
        self.banner_bytes += start;
        if self.body.is_none() && self.banner_bytes + self.held.len() > MAX_BANNER_BYTES {
            return Err(Error::NoHeader);
        }
        Ok(())
    }

    /// Settles the decimal mark, and reads the rows that were held back for that.
    fn release(&mut self) -> Result<(), Error> {
        let Some(body) = self.body.as_mut().filter(|body| body.mark.is_none()) else { return Ok(()) };
        let held = std::mem::take(&mut self.held);
        body.mark = Some(DecimalMark::of(&held[..held.len().min(SAMPLE_BYTES)], body.delimiter));
        body.read(&held)
    }
}

impl<Format: Rows> Body<Format> {
    fn open(line: &[u8]) -> Result<Option<Self>, MissingColumn> {
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        let headers = DELIMITERS.into_iter().filter(|delimiter| line.contains(delimiter));
        let widest = headers
            .map(|delimiter| (Header::parse(line, delimiter), delimiter))
            .max_by_key(|(header, _)| header.width());
        let Some((header, delimiter)) = widest else { return Ok(None) };
        let Some(format) = Format::open(&header)? else { return Ok(None) };
        let table = ChosenTable { format, header, is_interrupted: false, has_other_tables: false };
        Ok(Some(Self { table, delimiter, records: Records::new(delimiter), mark: None }))
    }

    fn read(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.records.feed(bytes, |record| self.table.deliver(record, self.mark))
    }
}

impl<Format: Rows> ChosenTable<Format> {
    fn deliver(&mut self, record: Record, mark: Option<DecimalMark>) {
        let is_text = record.cells().skip(1).all(<[u8]>::is_empty);
        if is_text {
            return;
        }
        if self.header.is_repeated_by(record) {
            self.is_interrupted = false;
        } else if let Some(header) = self.header.next_table(record) {
            self.meet_table(header);
        } else if !self.is_interrupted {
            self.format.row(Row { record, mark: mark.unwrap_or(DecimalMark::Point) });
        }
    }

    /// Passes over the table that starts here, unless it is the better one to read.
    fn meet_table(&mut self, header: Header) {
        self.has_other_tables = true;
        self.is_interrupted = true;
        if let Ok(Some(later)) = Format::open(&header)
            && self.format.yields_to(&later)
        {
            (self.format, self.header, self.is_interrupted) = (later, header, false);
        }
    }
}

//! Splits bytes into rows of cells.

use csv_core::{ReadRecordResult, ReaderBuilder};

use super::Error;
use crate::trace::limits::MAX_VALUE_BYTES;

const MAX_CELLS: usize = 1 << 20;

pub struct Records {
    parser: Box<csv_core::Reader>,
    /// The unfinished row: its cells end to end, and where each ends.
    text: Vec<u8>,
    ends: Vec<usize>,
    text_length: usize,
    cells: usize,
    /// The fewest cells in any row so far, not counting rows of one cell.
    fewest_cells: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    text: &'a [u8],
    ends: &'a [usize],
}

impl<'a> Record<'a> {
    #[inline(always)]
    pub fn cell(self, index: usize) -> &'a [u8] {
        let Some(&end) = self.ends.get(index) else { return &[] };
        self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..end].trim_ascii()
    }

    pub fn cells(self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.ends.len()).map(move |index| self.cell(index))
    }
}

impl Records {
    pub fn new(delimiter: u8) -> Self {
        let parser = Box::new(ReaderBuilder::new().delimiter(delimiter).build());
        Self { parser, text: vec![0; 256], ends: vec![0; 32], text_length: 0, cells: 0, fewest_cells: None }
    }

    pub fn feed(&mut self, mut bytes: &[u8], mut each: impl FnMut(Record)) -> Result<(), Error> {
        while !bytes.is_empty() {
            let text = &mut self.text[self.text_length..];
            let ends = &mut self.ends[self.cells..];
            let (result, read, written, ended) = self.parser.read_record(bytes, text, ends);
            bytes = &bytes[read..];
            self.text_length += written;
            self.cells += ended;
            match result {
                ReadRecordResult::InputEmpty | ReadRecordResult::End => {}
                ReadRecordResult::OutputFull => grow(&mut self.text, MAX_VALUE_BYTES)?,
                ReadRecordResult::OutputEndsFull => grow(&mut self.ends, MAX_CELLS)?,
                ReadRecordResult::Record => {
                    each(Record { text: &self.text, ends: &self.ends[..self.cells] });
                    if self.cells > 1 {
                        self.fewest_cells = Some(self.fewest_cells.map_or(self.cells, |fewest| fewest.min(self.cells)));
                    }
                    self.text_length = 0;
                    self.cells = 0;
                }
            }
        }
        Ok(())
    }

    /// Ends a last row that has no line end. Returns false, and leaves it out, if it stops inside quotes or is
    /// shorter than every row before it.
    pub fn finish(&mut self, each: impl FnMut(Record)) -> Result<bool, Error> {
        if self.cells > 0 && self.fewest_cells.is_some_and(|fewest| self.cells + 1 < fewest) {
            return Ok(false);
        }
        self.feed(b"\n", each)?;
        Ok(self.text_length == 0)
    }
}

fn grow<T: Clone + Default>(buffer: &mut Vec<T>, limit: usize) -> Result<(), Error> {
    if buffer.len() >= limit {
        return Err(Error::RowTooLong);
    }
    buffer.resize(2 * buffer.len(), T::default());
    Ok(())
}

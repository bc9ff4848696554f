//! No database makes the table scanner, or the importers behind it, panic or hang.

#![no_main]

use std::io::{Cursor, Read};

use ridgepoint_fuzz::import;
use ridgepoint_fuzz::input::sqlite::{self, record};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut rows = Vec::new();
    let _ = sqlite::Rows::new(Cursor::new(file), &import::table_prefixes(), None)
        .and_then(|mut stream| stream.read_to_end(&mut rows));
    // The shortest cell is three bytes, and gains ten in the stream.
    assert!(rows.len() <= 8 * file.len() + record::ROWS_MAGIC.len());
    let mut importer = import::Importer::default();
    let _ = importer.feed(&rows).and_then(|()| importer.finish());
});

//! No input makes the importer panic, and where its chunks are cut never changes the result.

#![no_main]

use ridgepoint_fuzz::{dump, import, trace};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    // The importer holds back the first bytes to recognise the format; this moves the input past them.
    let padding = [b' '; import::SNIFF_BYTES];
    // Padding would break a protobuf, which starts with a line feed, or a database's rows, which start with a zero.
    let padding = if matches!(file, [b'\n' | 0, ..]) { &[] } else { &padding[..] };
    let (first, rest) = file.split_at(file.len().min(1));
    let chunk_bytes = 1 + trace::hash_bytes(file) as usize % 300;

    let whole = dump::outcome([&[first, padding, rest].concat()[..]]);
    assert_eq!(dump::outcome([first, padding].into_iter().chain(rest.chunks(chunk_bytes))), whole);
});

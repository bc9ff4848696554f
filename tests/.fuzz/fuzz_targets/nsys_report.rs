//! No Nsight Systems report makes the reader of frames, or the importer behind it, panic or hang.

#![no_main]

use std::io::{Cursor, Read};

use ridgepoint_fuzz::dump;
use ridgepoint_fuzz::input::nsys_report::{FRAMES_MAGIC, Frames};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut frames = Vec::new();
    let _ = Frames::new(Cursor::new(file), None).and_then(|mut stream| stream.read_to_end(&mut frames));
    // LZ4 unpacks to at most 255 times its size.
    assert!(frames.len() <= 256 * file.len() + FRAMES_MAGIC.len() + 4);
    assert_eq!(dump::outcome(frames.chunks(97)), dump::outcome([&frames[..]]));
});

//! No Nsight Compute report makes the importer panic, and where its chunks are cut never changes the result.

#![no_main]

use ridgepoint_fuzz::{dump, trace};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let file = [b"NVR\0", file.get(4..).unwrap_or_default()].concat();
    let chunk_bytes = 1 + trace::hash_bytes(&file) as usize % 300;
    assert_eq!(dump::outcome(file.chunks(chunk_bytes)), dump::outcome([&file[..]]));
});

//! No input makes the unpacker panic, and every stream that begins also ends.

#![no_main]

use ridgepoint_fuzz::{import, input};

#[derive(Default)]
struct Streams {
    is_open: bool,
}

impl input::Sink for Streams {
    fn begin(&mut self, _: &str) {
        assert!(!std::mem::replace(&mut self.is_open, true));
    }

    /// One chunk of each stream is enough, and keeps a file that unpacks to gigabytes from stalling the run.
    async fn data(&mut self, chunk: &mut Vec<u8>) -> bool {
        assert!(self.is_open && !chunk.is_empty());
        false
    }

    fn end(&mut self, _: Option<input::Fault>) {
        assert!(std::mem::replace(&mut self.is_open, false));
    }
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut streams = Streams::default();
    pollster::block_on(import::unpack("file", std::io::Cursor::new(file), &mut streams));
    assert!(!streams.is_open);
});

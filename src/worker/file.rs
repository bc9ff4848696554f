//! A dropped file as a blocking reader, which only a worker may have.
//!
//! A blocking read costs a round trip to the browser's process, while a stream fills in the background and is about
//! four times faster. So the unpacker reads ahead from a stream whenever it can await, and blocks only when that
//! runs dry: at the start, after a seek, and in browsers whose file streams cannot fill a given buffer.

use std::cell::{Cell, RefCell};
use std::io::{self, Read, Seek, SeekFrom};
use std::pin::pin;

use futures::future::{self, Either};
use js_sys::{Promise, Uint8Array};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, DomException, FileReaderSync, ReadableStreamByobReader, ReadableStreamReadResult};

use super::stopwatch::{self, Stage};
use crate::input::CHUNK_BYTES;

const BLOCK_BYTES: u32 = 4 << 20;
/// The most input that one chunk can consume, since UTF-16 takes two bytes for each of UTF-8's.
const RESERVE_BYTES: u32 = 2 * CHUNK_BYTES as u32;

/// A stream that is silent for this long is given up, so that one that never answers cannot hang the page.
const STALL_MS: i32 = 3000;

/// Reads a file through a shared reference, because the sink reads ahead while the decoders hold the reader.
pub struct FileReader {
    file: Blob,
    size: u64,
    position: Cell<u64>,
    /// The bytes from `position` on that have been fetched.
    block: RefCell<Uint8Array>,
    /// The open stream, which continues where `block` ends.
    stream: RefCell<Option<ReadableStreamByobReader>>,
    can_stream: Cell<bool>,
}

impl FileReader {
    pub fn new(file: Blob) -> Self {
        let (size, block) = (file.size() as u64, RefCell::new(Uint8Array::new_with_length(0)));
        Self { file, size, position: Cell::new(0), block, stream: RefCell::new(None), can_stream: Cell::new(true) }
    }

    pub fn position(&self) -> u64 {
        self.position.get()
    }

    /// Fetches enough that the next chunk can be made without blocking.
    pub async fn read_ahead(&self) {
        let held = self.block.borrow().length();
        if !self.can_stream.get() || held >= RESERVE_BYTES || self.position() + u64::from(held) >= self.size {
            return;
        }
        let block = self.block.replace(Uint8Array::new_with_length(0));
        match future::select(pin!(self.refill(block)), sleep(STALL_MS)).await {
            Either::Left((Ok(block), _)) => *self.block.borrow_mut() = block,
            // If the file is at fault, the next blocking read says so.
            _ => self.can_stream.set(false),
        }
    }

    /// Moves `block` to the front of its buffer and fills the rest from the stream.
    async fn refill(&self, block: Uint8Array) -> Result<Uint8Array, JsValue> {
        let (mut buffer, mut filled) = (block.buffer(), block.length());
        let stream = match self.stream.take() {
            Some(stream) => stream,
            None => ReadableStreamByobReader::new(&self.slice(filled, self.size)?.stream())?,
        };
        Uint8Array::new(&buffer).set(&block, 0);
        while filled < buffer.byte_length() {
            let room = Uint8Array::new_with_byte_offset(&buffer, filled);
            let result: ReadableStreamReadResult =
                JsFuture::from(stream.read_with_array_buffer_view(&room)).await?.unchecked_into();
            // Each read detaches the buffer and returns its memory in a new one.
            let bytes: Uint8Array = result.get_value().dyn_into()?;
            (buffer, filled) = (bytes.buffer(), filled + bytes.length());
            if result.get_done() == Some(true) {
                break;
            }
        }
        self.stream.replace(Some(stream));
        Ok(Uint8Array::new_with_byte_offset_and_length(&buffer, 0, filled))
    }

    fn read_block(&self) -> Result<Uint8Array, JsValue> {
        self.close_stream();
        let slice = self.slice(0, self.position() + u64::from(BLOCK_BYTES))?;
        Ok(Uint8Array::new(&FileReaderSync::new()?.read_as_array_buffer(&slice)?.into()))
    }

    /// The part of the file from `skipped` bytes past the position up to the offset `end`.
    fn slice(&self, skipped: u32, end: u64) -> Result<Blob, JsValue> {
        self.file.slice_with_f64_and_f64((self.position() + u64::from(skipped)) as f64, end as f64)
    }

    fn close_stream(&self) {
        if let Some(stream) = self.stream.take() {
            // Cancelling fails only for a stream that has failed already, and nothing more is wanted from it.
            wasm_bindgen_futures::spawn_local(async move {
                let _ = JsFuture::from(stream.cancel()).await;
            });
        }
    }

    /// Drops `count` bytes from the front of the block.
    fn consume(&self, count: u32) {
        self.block.replace_with(|block| block.subarray(count, block.length()));
    }
}

impl Drop for FileReader {
    fn drop(&mut self) {
        self.close_stream();
    }
}

impl Read for &FileReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        stopwatch::lap(Stage::Unpack);
        // A file that has vanished also has no size, so an empty one is read too, for the sake of the error.
        if self.block.borrow().length() == 0 && (self.position() < self.size || self.size == 0) {
            self.block.replace(self.read_block().map_err(unreadable)?);
        }
        let bytes = self.block.borrow().subarray(0, out.len() as u32);
        let count = bytes.length();
        bytes.copy_to(&mut out[..count as usize]);
        self.consume(count);
        self.position.set(self.position() + u64::from(count));
        stopwatch::lap(Stage::Read);
        Ok(count as usize)
    }
}

impl Seek for &FileReader {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position().checked_add_signed(offset),
        }
        .ok_or(io::ErrorKind::InvalidInput)?;
        // An archive of many small files seeks a little forward for each, and a report a little back for each frame. The
        // block's buffer holds what lies just behind it too.
        let block = self.block.borrow().clone();
        let (buffer_start, end) =
            (self.position() - u64::from(block.byte_offset()), block.byte_offset() + block.length());
        match position.checked_sub(buffer_start).filter(|&offset| offset <= end.into()) {
            Some(offset) => {
                self.block.replace(Uint8Array::new(&block.buffer()).subarray(offset as u32, end));
            }
            None => {
                self.block.replace(Uint8Array::new_with_length(0));
                self.close_stream();
            }
        }
        self.position.set(position);
        Ok(position)
    }
}

fn sleep(milliseconds: i32) -> JsFuture {
    JsFuture::from(Promise::new(&mut |wake, _| {
        let _ = super::scope().set_timeout_with_callback_and_timeout_and_arguments_0(&wake, milliseconds);
    }))
}

fn unreadable(error: JsValue) -> io::Error {
    let cause = error.dyn_ref::<DomException>().map_or_else(|| "unknown error".to_owned(), DomException::name);
    io::Error::other(format!("the browser could not read it ({cause}); it may have been moved or changed"))
}

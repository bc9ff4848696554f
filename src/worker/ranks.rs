//! Reads files without an unpacker: one worker both unpacks and scans. The pool does so, and the analyser after it.

use js_sys::Array;
use wasm_bindgen::JsValue;
use web_sys::File;

use super::deliveries::PROGRESS_INTERVAL_MS;
use super::error::Failure;
use super::file::FileReader;
use super::message::Message;
use super::protocol::{Answer, FailedFile, Phase, ReadPosition, Reply};
use super::{RequestResult, stopwatch, tell_page};
use crate::import;
use crate::input::{Fault, Sink};
use crate::session::{Loader, Session, TraceIndex};

/// Summarises the file at this index of the drop. Its [`TraceIndex`] is attached to the answer as JSON, which the page
/// passes on unread.
pub async fn summarise(index: usize, file: File) -> RequestResult {
    let mut loader = Loader::summarising(index);
    read(&mut loader, &file).await;
    let trace_index = serde_json::to_string(&loader.into_index()).map_err(Failure::refused)?;
    Ok(Message::from(Answer::Done).with(&trace_index.into()))
}

/// Merges what the pool made of each file.
pub fn merge_indexes(indexes: &Array, failed_files: &[FailedFile], files: &[File]) -> Result<TraceIndex, Failure> {
    let mut trace_index = TraceIndex::default();
    for text in indexes.iter().filter_map(|text: JsValue| text.as_string()) {
        trace_index.merge(serde_json::from_str(&text).map_err(Failure::refused)?);
    }
    for FailedFile { index, reason } in failed_files {
        trace_index.merge(TraceIndex::of_failed_file(*index, files[*index].name(), reason.clone()));
    }
    Ok(trace_index)
}

/// Reads those of the drop's files that `loader` still needs.
pub async fn read_needed_files(mut loader: Loader, files: &[File]) -> Result<Session, Failure> {
    for (index, file) in files.iter().enumerate() {
        if loader.needs_file(index) {
            loader.begin_file(index);
            read(&mut loader, file).await;
        }
    }
    Ok(loader.finish()?)
}

async fn read(loader: &mut Loader, file: &File) {
    let reader = FileReader::new(file.clone().into());
    stopwatch::start();
    import::unpack(
        &file.name(),
        &reader,
        &mut ScanSink { loader, reader: &reader, unpacked_bytes: 0, next_progress: 0.0 },
    )
    .await;
}

/// Feeds a loader, reads ahead and tells the page of its progress.
struct ScanSink<'a> {
    loader: &'a mut Loader,
    reader: &'a FileReader,
    unpacked_bytes: u64,
    next_progress: f64,
}

impl ScanSink<'_> {
    fn tell_progress(&mut self) {
        self.next_progress = stopwatch::now() + PROGRESS_INTERVAL_MS;
        let position = ReadPosition { read_bytes: self.reader.position(), unpacked_bytes: self.unpacked_bytes };
        tell_page(Reply::Progress(Phase::Reading, position).into());
    }
}

impl Sink for ScanSink<'_> {
    fn begin(&mut self, name: &str) {
        self.loader.begin(name);
    }

    async fn data(&mut self, chunk: &mut Vec<u8>) -> bool {
        self.unpacked_bytes += chunk.len() as u64;
        if stopwatch::now() >= self.next_progress {
            self.tell_progress();
        }
        self.reader.read_ahead().await;
        self.loader.feed(chunk)
    }

    fn end(&mut self, fault: Option<Fault>) {
        self.tell_progress();
        self.loader.end(fault);
    }
}

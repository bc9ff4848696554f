//! The analyser's end of the channel from the unpacker.

use js_sys::{ArrayBuffer, Uint8Array};
use web_sys::{File, MessagePort};

use super::message::{Inbox, Message};
use super::protocol::{Delivery, Phase, ReadPosition, Receipt, Reply};
use super::stopwatch::{self, Stage};
use super::tell_page;
use crate::input::Sink;
use crate::session::Loader;

pub const PROGRESS_INTERVAL_MS: f64 = 100.0;

/// A loader that has been given every stream of a drop, and the files of that drop.
pub struct ScannedDrop {
    pub loader: Loader,
    pub files: Vec<File>,
}

/// Scans everything that the unpacker delivers.
pub async fn scan(unpacker: MessagePort) -> ScannedDrop {
    let mut deliveries = Inbox::new(&unpacker);
    let mut loader = Loader::default();
    let (mut chunk, mut files) = (Vec::new(), Vec::new());
    let (mut stream, mut unwanted_stream) = (0, None);
    let (mut position, mut next_progress) = (ReadPosition::default(), 0.0);
    stopwatch::start();
    loop {
        let delivery = deliveries.next::<Delivery>().await;
        stopwatch::lap(Stage::WaitForUnpacker);
        match delivery.body {
            Delivery::File => {
                loader.begin_file(files.len());
                files.push(delivery.attached(0));
            }
            Delivery::Begin { name } => {
                stream += 1;
                loader.begin(&name);
            }
            Delivery::Data { length, read_bytes } => {
                let buffer: ArrayBuffer = delivery.attached(0);
                chunk.resize(length as usize, 0);
                Uint8Array::new_with_byte_offset_and_length(&buffer, 0, length).copy_to(&mut chunk);
                Message::from(Receipt { unwanted_stream }).with(&buffer).post(&unpacker);
                stopwatch::lap(Stage::Receive);
                if unwanted_stream != Some(stream) && !loader.feed(&chunk) {
                    unwanted_stream = Some(stream);
                }
                position = ReadPosition { read_bytes, unpacked_bytes: position.unpacked_bytes + u64::from(length) };
            }
            // How far the unpacker ran ahead of a refusal must not change the result.
            Delivery::End(fault) => loader.end(fault.filter(|_| unwanted_stream != Some(stream))),
            Delivery::Finished => {
                tell_page(Reply::Progress(Phase::Analysing, position).into());
                return ScannedDrop { loader, files };
            }
        }
        stopwatch::lap(Stage::Scan);
        if stopwatch::now() >= next_progress {
            next_progress = stopwatch::now() + PROGRESS_INTERVAL_MS;
            tell_page(Reply::Progress(Phase::Reading, position).into());
        }
    }
}

//! The worker that owns the trace and answers the page's requests about it.

use std::io::Read;

use futures::future::{self, Either};
use js_sys::{Array, ArrayBuffer, Uint8Array};
use wasm_bindgen::JsCast;
use web_sys::{File, MessagePort};

use super::error::RequestError;
use super::file::FileReader;
use super::message::{Inbox, Message};
use super::protocol::{Answer, Delivery, Export, Phase, ReadPosition, Receipt, Reply};
use super::stopwatch::{self, Stage};
use super::{RequestResult, ranks, tell_page};
use crate::compare::SavedPrediction;
use crate::explore::{self, Explorer, Query};
use crate::findings::ExperimentKind;
use crate::fixes::Changes;
use crate::fixes::experiments::{Experiment, Script};
use crate::input::Sink;
use crate::render;
use crate::report::Report;
use crate::session::{ComparisonTarget, Loader, Options, Session, example};

pub const PROGRESS_INTERVAL_MS: f64 = 100.0;

#[derive(Default)]
pub struct Analyser {
    session: Option<Session>,
    /// The files that the session was read from, kept in case another rank is picked.
    files: Vec<File>,
    /// What the open trace is compared with.
    target: Option<ComparisonTarget>,
    target_files: Vec<File>,
    /// The options of the latest report.
    options: Options,
    /// The latest report in full, for exports. The page gets a shorter one.
    latest: Option<Report>,
    explorer: Explorer,
}

impl Analyser {
    /// Opens the drop that the unpacker delivers, and reports on it.
    pub async fn open(&mut self, unpacker: MessagePort) -> RequestResult {
        let ScannedDrop { loader, files } = scan_deliveries(unpacker).await;
        self.files = files;
        self.session = Some(loader.finish()?);
        stopwatch::lap(Stage::Finish);
        self.report(&Options::default())
    }

    /// Opens a drop that the pool has summarised, and reports on its lowest rank.
    pub async fn open_ranks(&mut self, files: Array, indexes: Array, failed_files: &[usize]) -> RequestResult {
        self.files = files.iter().map(JsCast::unchecked_into).collect();
        let loader = Loader::resume(ranks::merge_indexes(&indexes, failed_files, &self.files)?, None);
        self.session = Some(ranks::read_needed_files(loader, &self.files).await?);
        self.report(&Options::default())
    }

    /// Builds a report, after reading the GPU's trace again if only its summary was kept. If that reading fails, the
    /// old session stays.
    pub async fn reload_and_report(&mut self, options: &Options) -> RequestResult {
        if let Some(loader) = self.session.as_ref().and_then(|session| session.loader_for(options)) {
            self.session = Some(ranks::read_needed_files(loader, &self.files).await?);
        }
        self.report(options)
    }

    pub fn report(&mut self, options: &Options) -> RequestResult {
        stopwatch::start();
        let session = self.session.as_mut().ok_or(RequestError::NoTrace)?;
        self.latest = None;
        self.explorer.forget_report();
        self.options = options.clone();
        let report = session.report_against(options, self.target.as_mut())?;
        let shown = render::abridged(self.latest.insert(report));
        stopwatch::lap(Stage::Report);
        Ok(Answer::Report(Box::new(shown)).into())
    }

    /// Opens the drop that the unpacker delivers as Trace 2. Any message on `cancel` ends the wait for it.
    pub async fn open_second(&mut self, unpacker: MessagePort, cancel: MessagePort) -> RequestResult {
        let mut cancel = Inbox::new(&cancel);
        let (loading, cancelled) = (std::pin::pin!(scan_deliveries(unpacker)), std::pin::pin!(cancel.next::<()>()));
        let Either::Left((ScannedDrop { loader, files }, _)) = future::select(loading, cancelled).await else {
            return Err(RequestError::Cancelled);
        };
        let second = loader.finish()?;
        stopwatch::lap(Stage::Finish);
        let answer = self.set_target(Some(ComparisonTarget::Trace(Box::new(second), Box::default())))?;
        self.target_files = files;
        Ok(answer)
    }

    pub fn open_export(&mut self, file: File) -> RequestResult {
        let reader = FileReader::new(file.clone().into());
        let earlier = SavedPrediction::read(&file.name(), &reader).map_err(RequestError::Refused)?;
        self.set_target(Some(ComparisonTarget::Earlier(Box::new(earlier))))
    }

    /// Changes what the trace is compared with, and reports again. A refusal leaves everything as it was.
    pub fn set_target(&mut self, target: Option<ComparisonTarget>) -> RequestResult {
        let previous = std::mem::replace(&mut self.target, target);
        let options = self.options.clone();
        let result = self.report(&options);
        if result.is_err() {
            self.target = previous;
            self.report(&options)?;
        }
        result
    }

    /// Makes Trace 2 the open trace, and the open trace Trace 2.
    pub fn swap(&mut self) -> RequestResult {
        if let (Some(first), Some(ComparisonTarget::Trace(second, options))) = (&mut self.session, &mut self.target) {
            std::mem::swap(first, second);
            std::mem::swap(&mut self.files, &mut self.target_files);
            options.remove_names = self.options.remove_names;
            std::mem::swap(&mut self.options, options);
        }
        self.report(&self.options.clone())
    }

    pub fn export(&self, format: Export) -> RequestResult {
        let report = self.latest.as_ref().ok_or(RequestError::NoTrace)?;
        let (text, media_type) = match format {
            Export::Markdown => (render::markdown(report), "text/markdown;charset=utf-8"),
            Export::Json => (render::json(report), "application/json"),
        };
        let file = gloo_file::Blob::new_with_options(text.as_bytes(), Some(media_type));
        Ok(Message::from(Answer::File).with(file.as_ref()))
    }

    pub fn what_if(&self, changes: &Changes) -> RequestResult {
        Ok(Answer::WhatIf(self.session.as_ref().ok_or(RequestError::NoTrace)?.what_if(changes)).into())
    }

    pub fn experiment(&self, prediction: Option<usize>) -> RequestResult {
        let Script { file_name, text } = match prediction {
            Some(prediction) => self.session.as_ref().ok_or(RequestError::NoTrace)?.experiment(prediction)?,
            None => Experiment::new(ExperimentKind::Calibration)
                .script()
                .map_err(|refusal| RequestError::Refused(refusal.to_string()))?,
        };
        Ok(Answer::Script { file_name, text }.into())
    }

    pub fn explore(&mut self, query: Query) -> RequestResult {
        let context = self.latest.as_ref().and_then(|report| self.session.as_ref()?.explore_context(report));
        let answer = match context {
            Some(context) => self.explorer.answer(context, query),
            None => explore::Answer::Nothing,
        };
        Ok(Answer::Explored(Box::new(answer)).into())
    }

    pub fn section(&self, section: &str) -> RequestResult {
        Ok(Answer::Text(render::chapter(self.latest.as_ref().ok_or(RequestError::NoTrace)?, section)).into())
    }
}

/// Analyses the example and keeps nothing. Browsers compile a function when it is first called, and all workers
/// share the result, so the first real trace need not wait for that.
pub fn warm_up() -> RequestResult {
    let mut text = Vec::new();
    example::trace(example::DEFAULT_STEPS).read_to_end(&mut text)?;
    let mut loader = Loader::default();
    loader.begin(example::FILE_NAME);
    loader.feed(&text);
    loader.end(None);
    let report = loader.finish()?.report(&Options::default());
    Ok(Answer::Report(Box::new(render::abridged(&report))).into())
}

/// A loader that has been given every stream of a drop, and the files of that drop.
struct ScannedDrop {
    loader: Loader,
    files: Vec<File>,
}

/// Scans everything that the unpacker delivers.
async fn scan_deliveries(unpacker: MessagePort) -> ScannedDrop {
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

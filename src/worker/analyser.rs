//! The worker that owns the trace and answers the page's requests about it. A refusal leaves everything as it was.

use std::io::Read;
use std::mem;
use std::pin::pin;

use futures::future::{self, Either};
use js_sys::Array;
use wasm_bindgen::JsCast;
use web_sys::{File, MessagePort};

use super::deliveries::{self, ScannedDrop};
use super::error::Failure;
use super::file::FileReader;
use super::message::{Inbox, Message};
use super::protocol::{Answer, Export, FailedFile, Reported, Role};
use super::stopwatch::{self, Stage};
use super::{RequestResult, ranks};
use crate::compare::SavedPrediction;
use crate::explore::{self, Explorer, Query};
use crate::findings::ExperimentKind;
use crate::fixes::Changes;
use crate::fixes::experiments::{Experiment, Script};
use crate::input::Sink;
use crate::render;
use crate::report::Report;
use crate::session::{ComparisonTarget, Loader, Options, Session, example};

#[derive(Default)]
pub struct Analyser {
    session: Option<Session>,
    source: Source,
    /// What the open trace is compared with.
    target: Option<ComparisonTarget>,
    target_source: Source,
    /// The options of the latest report.
    options: Options,
    /// The latest report in full, for exports. The page gets a shorter one.
    latest: Option<Report>,
    explorer: Explorer,
}

/// Where a session came from.
#[derive(Default)]
struct Source {
    /// They are kept in case another rank is picked, or a file is added.
    files: Vec<File>,
    /// The name of the device that its trace points to.
    detected: Option<String>,
}

impl Analyser {
    /// Opens the drop that the unpacker delivers. Any message on `cancel` ends the wait for it.
    pub async fn open(&mut self, role: Role, unpacker: MessagePort, cancel: MessagePort) -> RequestResult {
        let mut cancel = Inbox::new(&cancel);
        let (loading, cancelled) = (pin!(deliveries::scan(unpacker)), pin!(cancel.next::<()>()));
        let Either::Left((ScannedDrop { loader, files }, _)) = future::select(loading, cancelled).await else {
            return Err(Failure::Cancelled);
        };
        let session = loader.finish()?;
        stopwatch::lap(Stage::Finish);
        self.take(role, session, files).await
    }

    /// Opens a drop that the pool has summarised.
    pub async fn open_ranks(
        &mut self,
        role: Role,
        files: Array,
        indexes: Array,
        failed: &[FailedFile],
    ) -> RequestResult {
        let files: Vec<File> = files.iter().map(JsCast::unchecked_into).collect();
        let loader = Loader::resume(ranks::merge_indexes(&indexes, failed, &files)?, None);
        let session = ranks::read_needed_files(loader, &files).await?;
        self.take(role, session, files).await
    }

    async fn take(&mut self, role: Role, session: Session, files: Vec<File>) -> RequestResult {
        match role {
            Role::First => {
                (self.session, self.source.files) = (Some(session), files);
                self.report(Options::default())
            }
            Role::Second => {
                let answer = self.set_target(Some(ComparisonTarget::of(session, Options::default())))?;
                self.target_source = Source { files, detected: None };
                Ok(answer)
            }
            Role::Extended(added) => self.change_files(session, files, Some(added)).await,
            Role::Reduced => self.change_files(session, files, None).await,
        }
    }

    /// Goes on with a session of more or fewer files, and keeps the options and the comparison.
    async fn change_files(&mut self, mut session: Session, files: Vec<File>, added: Option<usize>) -> RequestResult {
        let shown = self.latest.as_ref().and_then(|report| report.scope.gpus.get(report.scope.selected_gpu));
        let options = session.carry_over(&self.options, shown);
        if let Some(loader) = session.loader_for(&options) {
            session = ranks::read_needed_files(loader, &files).await?;
        }
        if let (Some(added), Some(before)) = (added, &self.session) {
            // A step or a phase may lack the kernels that counters were collected for.
            let report = session.report(&Options { step: None, range: None, filter: None, ..options.clone() });
            if !session.has_joined(before, added, &report) {
                return Err(Failure::refused("It does not belong to the open report."));
            }
        }
        self.latest = Some(session.report_against(&options, self.target.as_mut()).or_else(|error| self.undo(error))?);
        (self.session, self.source.files, self.options) = (Some(session), files, options);
        self.explorer = Explorer::default();
        self.latest()
    }

    /// Builds a report, after reading the GPU's trace again if only its summary was kept.
    pub async fn reload_and_report(&mut self, options: Options) -> RequestResult {
        if let Some(loader) = self.session()?.loader_for(&options) {
            self.session = Some(ranks::read_needed_files(loader, &self.source.files).await?);
        }
        self.report(options).or_else(|failure| self.undo(failure))
    }

    fn report(&mut self, options: Options) -> RequestResult {
        stopwatch::start();
        let session = self.session.as_mut().ok_or_else(Failure::no_trace)?;
        // The old report is freed before the new one is built.
        self.latest = None;
        self.explorer.forget_report();
        self.latest = Some(session.report_against(&options, self.target.as_mut())?);
        self.options = options;
        let answer = self.latest();
        stopwatch::lap(Stage::Report);
        answer
    }

    /// Builds the latest report again after an attempt at another, and passes on why that failed.
    fn undo<T>(&mut self, failure: impl Into<Failure>) -> Result<T, Failure> {
        self.report(self.options.clone())?;
        Err(failure.into())
    }

    pub fn latest(&mut self) -> RequestResult {
        let report = render::abridged(self.whole_report()?);
        if self.options.device.is_none() {
            self.source.detected = report.device.peaks.as_ref().map(|device| device.name.clone());
        }
        let reported = Reported { report, options: self.options.clone(), detected: self.source.detected.clone() };
        Ok(Message::from(Answer::Report(Box::new(reported))).with(&self.source.files.iter().collect::<Array>()))
    }

    pub fn contents(&self) -> RequestResult {
        Ok(Answer::Contents(self.session()?.contents()).into())
    }

    pub fn open_export(&mut self, file: File) -> RequestResult {
        let reader = FileReader::new(file.clone().into());
        let earlier = SavedPrediction::read(&file.name(), &reader).map_err(Failure::Refused)?;
        self.set_target(Some(ComparisonTarget::Earlier(Box::new(earlier))))
    }

    /// Changes what the trace is compared with, and reports again.
    pub fn set_target(&mut self, target: Option<ComparisonTarget>) -> RequestResult {
        let previous = mem::replace(&mut self.target, target);
        self.report(self.options.clone()).or_else(|failure| {
            self.target = previous;
            self.undo(failure)
        })
    }

    /// Makes Trace 2 the open trace, and the open trace Trace 2. Each keeps its own options.
    pub fn swap(&mut self) -> RequestResult {
        self.swap_sides();
        self.report(self.options.clone()).or_else(|failure| {
            self.swap_sides();
            self.undo(failure)
        })
    }

    fn swap_sides(&mut self) {
        if let (Some(first), Some(ComparisonTarget::Trace(second, options))) = (&mut self.session, &mut self.target) {
            mem::swap(first, second);
            mem::swap(&mut self.source, &mut self.target_source);
            options.remove_names = self.options.remove_names;
            mem::swap(&mut self.options, options);
            self.explorer = Explorer::default();
        }
    }

    fn session(&self) -> Result<&Session, Failure> {
        self.session.as_ref().ok_or_else(Failure::no_trace)
    }

    fn whole_report(&self) -> Result<&Report, Failure> {
        self.latest.as_ref().ok_or_else(Failure::no_trace)
    }

    pub fn export(&self, format: Export) -> RequestResult {
        let report = self.whole_report()?;
        let (text, media_type) = match format {
            Export::Markdown => (render::markdown(report), "text/markdown;charset=utf-8"),
            Export::Html => (render::html(report), "text/html;charset=utf-8"),
            Export::Json => (render::json(report), "application/json"),
        };
        let file = gloo_file::Blob::new_with_options(text.as_bytes(), Some(media_type));
        Ok(Message::from(Answer::File).with(file.as_ref()))
    }

    pub fn what_if(&self, changes: &Changes) -> RequestResult {
        Ok(Answer::WhatIf(self.session()?.what_if(changes)).into())
    }

    pub fn experiment(&self, prediction: Option<usize>) -> RequestResult {
        let Script { file_name, text } = match prediction {
            Some(prediction) => self.session()?.experiment(prediction)?,
            None => Experiment::new(ExperimentKind::Calibration).script().map_err(Failure::refused)?,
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
        Ok(Answer::Text(render::chapter(self.whole_report()?, section)).into())
    }
}

/// Analyses the example and keeps nothing. Browsers compile a function when it is first called, and optimise it once it
/// has run for a while. All workers share the result, so the first real trace need not wait for that.
pub fn warm_up() -> RequestResult {
    /// Enough for the loops over events to be optimised.
    const STEPS: u32 = 12;
    let mut text = Vec::new();
    example::trace(STEPS).read_to_end(&mut text).map_err(Failure::refused)?;
    let mut loader = Loader::default();
    loader.begin(example::FILE_NAME);
    loader.feed(&text);
    loader.end(None);
    let report = loader.finish()?.report(&Options::default());
    let reported = Reported { report: render::abridged(&report), options: Options::default(), detected: None };
    Ok(Message::from(Answer::Report(Box::new(reported))).with(&Array::new()))
}

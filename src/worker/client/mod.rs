//! The page's side: starts the workers, sends them requests, and replaces them when they fail.

mod dropped;
mod handle;
mod opening;
mod pool;
mod program;

use std::cell::RefCell;
use std::rc::Rc;

pub use dropped::read_drop;
use futures::future::AbortHandle;
use handle::WorkerHandle;
use js_sys::Array;
pub use opening::{Opened, TraceInput};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::Blob;

pub use super::error::Failure;
use super::message::Message;
use super::protocol::{Answer, Request};
pub use super::protocol::{Export, Phase, Reported};
use crate::explore;
use crate::fixes::Changes;
use crate::fixes::experiments::Script;
use crate::report::{Report, WhatIf};
use crate::session::Options;

/// A new report, and the files that it was read from.
pub struct NewReport {
    pub reported: Box<Reported>,
    pub files: Vec<gloo_file::File>,
}

impl TryFrom<Message<Answer>> for NewReport {
    type Error = Failure;

    fn try_from(answer: Message<Answer>) -> Result<Self, Failure> {
        let files: Array = answer.attached(0);
        let Answer::Report(reported) = answer.body else { return Err(Failure::wrong_answer()) };
        Ok(Self { reported, files: files.iter().map(|file| file.unchecked_into::<web_sys::File>().into()).collect() })
    }
}

pub type OnProgress = Rc<dyn Fn(Progress)>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub phase: Phase,
    /// How much has been read of the files as they were dropped, before unpacking.
    pub read_bytes: u64,
    pub total_bytes: Option<u64>,
    pub unpacked_bytes: u64,
    pub elapsed_ms: f64,
}

/// The text of something that the browser threw.
pub fn describe_thrown(thrown: &JsValue) -> String {
    thrown.as_string().unwrap_or_else(|| js_sys::Object::from(thrown.clone()).to_string().into())
}

/// The page's handle on the workers. It holds at most one open trace, which its clones share.
#[derive(Clone)]
pub struct Engine {
    state: Rc<EngineState>,
}

#[derive(Default)]
struct EngineState {
    /// Workers that were started ahead of time, so that a drop waits for nothing.
    spare: RefCell<Option<WorkerPair>>,
    /// Aborts the reading that is in progress, of either trace.
    opening: RefCell<Option<AbortHandle>>,
    /// The worker that holds the open trace.
    analyser: RefCell<Option<Rc<WorkerHandle>>>,
}

/// The two workers that open a trace.
struct WorkerPair {
    unpacker: WorkerHandle,
    analyser: WorkerHandle,
}

impl Engine {
    /// Starts the first workers.
    pub fn new() -> Self {
        let engine = Self { state: Rc::default() };
        engine.start_spare_workers();
        engine
    }

    /// The example's report, made only so that the code is compiled before the first trace needs it.
    pub async fn warm_up(&self) -> Result<Report, Failure> {
        let answer = self.state.spare.borrow().as_ref().map(|workers| workers.unpacker.ask(Request::WarmUp.into()));
        Ok(NewReport::try_from(answer.ok_or(Failure::Cancelled)?.await?)?.reported.report)
    }

    /// Ends the workers of the open trace, which is the only way to get their memory back.
    pub fn close(&self) {
        self.cancel();
        self.state.analyser.take();
    }

    /// Builds the report for other options. The files are read again only for another rank.
    pub async fn report(&self, options: Options) -> Result<NewReport, Failure> {
        self.ask(Request::Report(Box::new(options))).await?.try_into()
    }

    pub async fn latest(&self) -> Result<NewReport, Failure> {
        self.ask(Request::Latest).await?.try_into()
    }

    /// Swaps the two traces. Each keeps the options that it was last reported with.
    pub async fn swap(&self) -> Result<NewReport, Failure> {
        self.ask(Request::Swap).await?.try_into()
    }

    pub async fn close_second(&self) -> Result<NewReport, Failure> {
        self.ask(Request::CloseSecond).await?.try_into()
    }

    /// The whole of the latest report, as a file.
    pub async fn export(&self, format: Export) -> Result<Blob, Failure> {
        let answer = self.ask(Request::Export(format)).await?;
        let Answer::File = answer.body else { return Err(Failure::wrong_answer()) };
        Ok(answer.attached(0))
    }

    /// One section of the latest report, as Markdown.
    pub async fn section(&self, section: &str) -> Result<String, Failure> {
        let Answer::Text(text) = self.ask(Request::Section(section.to_owned())).await?.body else {
            return Err(Failure::wrong_answer());
        };
        Ok(text)
    }

    /// A steady step of the latest report under these changes. `None` when the trace cannot be replayed.
    pub async fn what_if(&self, changes: Changes) -> Result<Option<WhatIf>, Failure> {
        let Answer::WhatIf(result) = self.ask(Request::WhatIf(changes)).await?.body else {
            return Err(Failure::wrong_answer());
        };
        Ok(result)
    }

    /// The script for a prediction of the latest report, or else the one that calibrates a device.
    pub async fn experiment(&self, prediction: Option<usize>) -> Result<Script, Failure> {
        let Answer::Script { file_name, text } = self.ask(Request::Experiment(prediction)).await?.body else {
            return Err(Failure::wrong_answer());
        };
        Ok(Script { file_name, text })
    }

    /// Answers a query about the evidence behind the latest report.
    pub async fn explore(&self, query: explore::Query) -> Result<explore::Answer, Failure> {
        let Answer::Explored(answer) = self.ask(Request::Explore(query)).await?.body else {
            return Err(Failure::wrong_answer());
        };
        Ok(*answer)
    }

    async fn ask(&self, request: impl Into<Message<Request>>) -> Result<Message<Answer>, Failure> {
        // The wait must not keep the worker alive.
        let answer = self.analyser()?.ask(request.into());
        answer.await
    }

    fn analyser(&self) -> Result<Rc<WorkerHandle>, Failure> {
        self.state.analyser.borrow().clone().ok_or(Failure::Cancelled)
    }

    fn take_workers(&self) -> Result<WorkerPair, Failure> {
        match self.state.spare.take() {
            Some(workers) if workers.unpacker.is_running() && workers.analyser.is_running() => Ok(workers),
            _ => WorkerPair::start(),
        }
    }

    /// Starts spare workers, unless there are some. A failure here is met again, and reported, by the next `open`.
    fn start_spare_workers(&self) {
        let Some(workers) = self.state.spare.take().or_else(|| WorkerPair::start().ok()) else { return };
        self.state.spare.replace(Some(workers));
    }
}

impl WorkerPair {
    fn start() -> Result<Self, Failure> {
        Ok(Self { unpacker: WorkerHandle::start("unpacker")?, analyser: WorkerHandle::start("analyser")? })
    }
}

//! The page's side: starts the workers, sends them requests, and replaces them when they fail.

mod dropped;
mod handle;
mod pool;
mod program;
mod second;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

pub use dropped::read_drop;
use futures::future::{self, AbortHandle};
use js_sys::Array;
use wasm_bindgen::JsValue;
use web_sys::{Blob, MessageChannel};

use super::message::Message;
use super::protocol::{Answer, Request};
pub use super::protocol::{Export, Phase};
use super::stopwatch;
use crate::explore;
use crate::fixes::Changes;
use crate::fixes::experiments::Script;
use crate::report::{Report, WhatIf};
use crate::session::Options;
use handle::WorkerHandle;
use pool::Pool;

/// How long after a report the workers for the next trace are started.
const SPARE_DELAY: Duration = Duration::from_millis(600);

/// What to open.
pub enum TraceInput {
    Files(Vec<gloo_file::File>),
    Example,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub phase: Phase,
    /// How much has been read of the files as they were dropped, before unpacking.
    pub read_bytes: u64,
    pub total_bytes: Option<u64>,
    pub unpacked_bytes: u64,
    pub elapsed_ms: f64,
}

/// Why a request got no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("Cancelled.")]
    Cancelled,
    /// The input cannot be analysed.
    #[error("{0}")]
    Refused(String),
    /// A worker is lost, and the trace with it. The next `open` gets new workers.
    #[error("{0}")]
    Crashed(String),
}

impl Failure {
    fn could_not_start(cause: &str) -> Self {
        Self::Crashed(format!("The analyser could not start ({cause}). Reload the page."))
    }

    fn defect(cause: &str) -> Self {
        Self::Crashed(format!(
            "The analyser stopped on an error ({cause}). Open the trace again; if it stops again, report this message \
             as a bug in Ridgepoint."
        ))
    }

    fn wrong_answer() -> Self {
        Self::defect("an answer does not fit its question")
    }
}

/// The text of something that the browser threw.
fn describe_thrown(thrown: &JsValue) -> String {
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
    analyser: RefCell<Option<WorkerHandle>>,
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
        into_report(answer.ok_or(Failure::Cancelled)?.await?)
    }

    /// Frees the open trace, or cancels one that is opening, and analyses `input`.
    pub async fn open(&self, input: TraceInput, on_progress: impl Fn(Progress) + 'static) -> Result<Report, Failure> {
        self.cancel();
        let (loading, abort) = future::abortable(self.load(input, on_progress));
        self.state.opening.replace(Some(abort));
        let result = loading.await.unwrap_or(Err(Failure::Cancelled));
        // Starting workers would compete with drawing the report.
        let engine = self.clone();
        leptos::prelude::set_timeout(
            move || engine.start_spare_workers(),
            if result.is_ok() { SPARE_DELAY } else { Duration::ZERO },
        );
        result
    }

    /// Ends the workers, which is the only way to get their memory back.
    pub fn cancel(&self) {
        if let Some(opening) = self.state.opening.take() {
            opening.abort();
        }
        self.state.analyser.take();
    }

    /// Builds the report for other options. The files are read again only for another rank.
    pub async fn report(&self, options: Options) -> Result<Report, Failure> {
        into_report(self.ask(Request::Report(Box::new(options))).await?)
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
        let answer = self.state.analyser.borrow().as_ref().map(|analyser| analyser.ask(request.into()));
        answer.ok_or(Failure::Cancelled)?.await
    }

    /// Opens a drop. The future owns both workers until the trace is open, so dropping it ends them.
    async fn load(&self, input: TraceInput, on_progress: impl Fn(Progress) + 'static) -> Result<Report, Failure> {
        let WorkerPair { unpacker, analyser } = self.take_workers()?;
        if let TraceInput::Files(files) = &input
            && let Some(pool) = Pool::of(files)
        {
            let open = pool.summarise(unpacker, on_progress).await?;
            let answer = analyser.ask(open).await?;
            self.state.analyser.replace(Some(analyser));
            return into_report(answer);
        }
        let channel = message_channel()?;
        let (unpack, total_bytes) = match input {
            TraceInput::Example => (Message::from(Request::UnpackExample).with(&channel.port1()), None),
            TraceInput::Files(files) => {
                let request = Message::from(Request::UnpackFiles).with(&channel.port1()).with(&file_array(&files));
                (request, Some(total_size(&files)))
            }
        };
        forward_progress(&analyser, total_bytes, on_progress);
        let open = Message::from(Request::Open).with(&channel.port2());
        let (_, answer) = future::try_join(unpacker.ask(unpack), analyser.ask(open)).await?;
        self.state.analyser.replace(Some(analyser));
        into_report(answer)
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

fn forward_progress(analyser: &WorkerHandle, total_bytes: Option<u64>, on_progress: impl Fn(Progress) + 'static) {
    let started = stopwatch::now();
    analyser.on_progress(move |phase, position| {
        on_progress(Progress {
            phase,
            read_bytes: position.read_bytes,
            total_bytes,
            unpacked_bytes: position.unpacked_bytes,
            elapsed_ms: stopwatch::now() - started,
        });
    });
}

fn message_channel() -> Result<MessageChannel, Failure> {
    MessageChannel::new().map_err(|error| Failure::could_not_start(&describe_thrown(&error)))
}

fn file_array(files: &[gloo_file::File]) -> Array {
    files.iter().map(AsRef::<web_sys::File>::as_ref).collect()
}

fn total_size(files: &[gloo_file::File]) -> u64 {
    files.iter().map(|file| file.size()).sum()
}

fn into_report(answer: Message<Answer>) -> Result<Report, Failure> {
    let Answer::Report(report) = answer.body else { return Err(Failure::wrong_answer()) };
    Ok(*report)
}

//! Brings files to an analyser: as a new trace, as more files of the open one, or as the trace to compare with.
//!
//! The open trace stays in its worker until another has opened, so a refusal or a crash costs nothing.

use std::rc::Rc;
use std::time::Duration;

use futures::future;
use gloo_file::File;
use js_sys::Array;
use web_sys::{MessageChannel, MessagePort};

use super::handle::WorkerHandle;
use super::pool::Pool;
use super::{Engine, Failure, NewReport, OnProgress, Progress, WorkerPair, describe_thrown};
use crate::compare::{EXPORT_HEAD_BYTES, is_export};
use crate::session::Contents;
use crate::worker::message::Message;
use crate::worker::protocol::{Answer, Request, Role};
use crate::worker::stopwatch;

/// How long after a report the workers for the next trace are started.
const SPARE_DELAY: Duration = Duration::from_millis(600);

/// What to open.
pub enum TraceInput {
    Files(Vec<File>),
    Example,
}

pub struct Opened {
    pub report: NewReport,
    /// Whether the files were added to the open trace, and did not replace it.
    pub has_joined: bool,
}

impl Engine {
    /// Analyses `input`, together with the `open_files` if it belongs to them.
    pub async fn open(
        &self,
        input: TraceInput,
        open_files: Vec<File>,
        on_progress: OnProgress,
    ) -> Result<Opened, Failure> {
        let result = self.until_cancelled(self.join_or_replace(input, open_files, on_progress)).await;
        // Starting workers would compete with drawing the report.
        let engine = self.clone();
        leptos::prelude::set_timeout(
            move || engine.start_spare_workers(),
            if result.is_ok() { SPARE_DELAY } else { Duration::ZERO },
        );
        result
    }

    /// Reads the open trace again from these, which are its files less one.
    pub async fn reduce(&self, files: Vec<File>, on_progress: OnProgress) -> Result<NewReport, Failure> {
        self.until_cancelled(self.load_beside(Role::Reduced, files, on_progress)).await
    }

    /// Compares the open trace with `files`: another trace, or the JSON export of an earlier one.
    pub async fn compare(&self, files: Vec<File>, on_progress: OnProgress) -> Result<NewReport, Failure> {
        self.until_cancelled(async {
            if let [file] = &files[..]
                && let Ok(head) = gloo_file::futures::read_as_bytes(&file.slice(0, EXPORT_HEAD_BYTES)).await
                && is_export(&head)
            {
                let file: &web_sys::File = file.as_ref();
                return self.ask(Message::from(Request::OpenExport).with(file)).await?.try_into();
            }
            self.load_beside(Role::Second, files, on_progress).await
        })
        .await
    }

    /// Stops whatever is being read.
    pub fn cancel(&self) {
        if let Some(opening) = self.state.opening.take() {
            opening.abort();
        }
    }

    /// Runs one reading in place of any other. Its future owns the new workers, so cancelling ends them.
    async fn until_cancelled<T>(&self, reading: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        self.cancel();
        let (reading, abort) = future::abortable(reading);
        self.state.opening.replace(Some(abort));
        reading.await.unwrap_or(Err(Failure::Cancelled))
    }

    async fn join_or_replace(
        &self,
        input: TraceInput,
        open_files: Vec<File>,
        on_progress: OnProgress,
    ) -> Result<Opened, Failure> {
        let WorkerPair { unpacker, analyser } = self.take_workers()?;
        let alone = load(&analyser, unpacker, Role::First, &input, Rc::clone(&on_progress)).await;
        if let TraceInput::Files(added) = input
            && !open_files.is_empty()
            && let Some(contents) = contents_of(&analyser, alone.as_ref().err()).await
            && let Some(open) = contents_of(&*self.analyser()?, None).await
            && contents.may_join(&open)
        {
            let (role, mut files) = (Role::Extended(added.len()), open_files);
            if contents.replaces_namesakes() {
                files.retain(|file| added.iter().all(|new| new.name() != file.name()));
            }
            files.extend(added);
            match self.load_beside(role, files, on_progress).await {
                Ok(report) => return Ok(Opened { report, has_joined: true }),
                Err(Failure::Refused(_) | Failure::Incomplete(_)) => {}
                Err(failure) => return Err(failure),
            }
        }
        let report = alone?;
        self.state.analyser.replace(Some(Rc::new(analyser)));
        Ok(Opened { report, has_joined: false })
    }

    /// Has the analyser of the open trace read more files.
    async fn load_beside(&self, role: Role, files: Vec<File>, on_progress: OnProgress) -> Result<NewReport, Failure> {
        load(&*self.analyser()?, WorkerHandle::start("unpacker")?, role, &TraceInput::Files(files), on_progress).await
    }
}

/// What an analyser holds, or was given if it had a `failure`. `None` if that cannot be used at all.
async fn contents_of(analyser: &WorkerHandle, failure: Option<&Failure>) -> Option<Contents> {
    if let Some(failure) = failure {
        return matches!(failure, Failure::Incomplete(_)).then_some(Contents::Companions);
    }
    let Answer::Contents(contents) = analyser.ask(Request::Contents.into()).await.ok()?.body else { return None };
    Some(contents)
}

async fn load(
    analyser: &WorkerHandle,
    unpacker: WorkerHandle,
    role: Role,
    input: &TraceInput,
    on_progress: OnProgress,
) -> Result<NewReport, Failure> {
    if let TraceInput::Files(files) = input
        && let Some(pool) = Pool::of(files)
    {
        let open = pool.summarise(role, unpacker, on_progress).await?;
        analyser.on_progress(|_, _| {});
        return analyser.ask(open).await?.try_into();
    }
    let (data, cancel) = (message_channel()?, message_channel()?);
    let _cancel_on_drop = CancelOnDrop(cancel.port1());
    let (unpack, total_bytes) = match input {
        TraceInput::Example => (Message::from(Request::UnpackExample).with(&data.port1()), None),
        TraceInput::Files(files) => {
            (Message::from(Request::UnpackFiles).with(&data.port1()).with(&file_array(files)), Some(total_size(files)))
        }
    };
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
    let open = Message::from(Request::Open(role)).with(&data.port2()).with(&cancel.port2());
    let (_, answer) = future::try_join(unpacker.ask(unpack), analyser.ask(open)).await?;
    answer.try_into()
}

/// Tells the analyser to stop waiting for an unpacker that has been ended.
struct CancelOnDrop(MessagePort);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        Message::from(()).post(&self.0);
    }
}

fn message_channel() -> Result<MessageChannel, Failure> {
    MessageChannel::new().map_err(|error| Failure::could_not_start(&describe_thrown(&error)))
}

pub fn file_array(files: &[File]) -> Array {
    files.iter().map(AsRef::<web_sys::File>::as_ref).collect()
}

pub fn total_size(files: &[File]) -> u64 {
    files.iter().map(|file| file.size()).sum()
}

//! Streams the files of many ranks through a few workers, which answer with summaries.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::rc::Rc;

use futures::future;
use gloo_file::File;
use js_sys::Array;

use super::handle::WorkerHandle;
use super::opening::{file_array, total_size};
use super::{Failure, OnProgress, Phase, Progress};
use crate::session::TraceIndex;
use crate::worker::message::Message;
use crate::worker::protocol::{FailedFile, ReadPosition, Request, Role};
use crate::worker::stopwatch;

/// Each worker holds a whole trace. So there is one for each core, up to as many as are given this many bytes of files
/// at once, within these bounds.
const BYTES_AT_ONCE: u64 = 512 << 20;
const MOST_WORKERS: RangeInclusive<u64> = 4..=16;

pub struct Pool {
    files: Vec<File>,
    /// The files that no worker has taken yet, as indices into `files`. The next one is last.
    waiting: RefCell<Vec<usize>>,
    /// The trace index of each file that is done, as JSON.
    indexes: Array,
    failed_files: RefCell<Vec<FailedFile>>,
}

impl Pool {
    /// A pool for a drop, or `None` unless the drop looks like many ranks.
    pub fn of(files: &[File]) -> Option<Self> {
        let mut waiting = TraceIndex::files_to_pool(&files.iter().map(|file| file.size()).collect::<Vec<_>>());
        if waiting.is_empty() {
            return None;
        }
        waiting.reverse();
        Some(Self {
            files: files.to_vec(),
            waiting: waiting.into(),
            indexes: Array::new(),
            failed_files: RefCell::default(),
        })
    }

    /// Summarises the files, and returns the request that opens the drop from the summaries. Dropping the future ends
    /// the workers.
    pub async fn summarise(
        self,
        role: Role,
        spare: WorkerHandle,
        on_progress: OnProgress,
    ) -> Result<Message<Request>, Failure> {
        let progress = Rc::new(PoolProgress {
            positions: vec![Cell::default(); self.files.len()],
            total_bytes: total_size(&self.files),
            started: stopwatch::now(),
            on_progress,
        });
        let mut spare = Some(spare);
        future::try_join_all((0..self.worker_count()).map(|_| self.work(spare.take(), &progress))).await?;
        progress.show(Phase::Analysing);
        let files = file_array(&self.files);
        Ok(Message::from(Request::OpenRanks { role, failed_files: self.failed_files.into_inner() })
            .with(&files)
            .with(&self.indexes))
    }

    fn worker_count(&self) -> u64 {
        let cores = web_sys::window().map_or(1, |window| window.navigator().hardware_concurrency() as u64);
        let largest = self.files.iter().map(|file| file.size()).fold(1, u64::max);
        cores.clamp(1, (BYTES_AT_ONCE / largest).clamp(*MOST_WORKERS.start(), *MOST_WORKERS.end()))
    }

    /// Has one worker take files until none is left. A file that stops its worker is given up, and the next gets a new
    /// one.
    async fn work(&self, mut idle: Option<WorkerHandle>, progress: &Rc<PoolProgress>) -> Result<(), Failure> {
        while let Some(index) = self.next_file() {
            let worker = match idle.take() {
                Some(worker) => worker,
                None => WorkerHandle::start("summariser")?,
            };
            let progress = Rc::clone(progress);
            worker.on_progress(move |phase, position| {
                progress.positions[index].set(position);
                progress.show(phase);
            });
            let file: &web_sys::File = self.files[index].as_ref();
            match worker.ask(Message::from(Request::Summarise(index)).with(file)).await {
                Ok(answer) => {
                    self.indexes.push(&answer.attached(0));
                    idle = Some(worker);
                }
                Err(failure) => self.failed_files.borrow_mut().push(FailedFile { index, reason: failure.to_string() }),
            }
        }
        Ok(())
    }

    fn next_file(&self) -> Option<usize> {
        self.waiting.borrow_mut().pop()
    }
}

/// Adds up how far each file has been read.
struct PoolProgress {
    positions: Vec<Cell<ReadPosition>>,
    total_bytes: u64,
    started: f64,
    on_progress: OnProgress,
}

impl PoolProgress {
    fn show(&self, phase: Phase) {
        let sum = |of: fn(ReadPosition) -> u64| self.positions.iter().map(|position| of(position.get())).sum();
        (self.on_progress)(Progress {
            phase,
            read_bytes: sum(|position| position.read_bytes),
            total_bytes: Some(self.total_bytes),
            unpacked_bytes: sum(|position| position.unpacked_bytes),
            elapsed_ms: stopwatch::now() - self.started,
        });
    }
}

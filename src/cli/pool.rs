//! Summarises the files of many ranks, a few at a time.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::files::InputFile;
use super::progress;
use crate::session::{Loader, TraceIndex};

/// Each thread holds a whole trace. More threads would cost memory and gain little, as the disk is the limit by then.
const MAX_THREADS: usize = 8;

/// Summarises the files that look like ranks. The index is empty for a drop that needs no pool.
pub fn summarise(files: &[InputFile]) -> TraceIndex {
    let sizes: Vec<u64> = files.iter().map(|file| file.size().unwrap_or(0)).collect();
    let pooled = TraceIndex::files_to_pool(&sizes);
    if pooled.is_empty() {
        return TraceIndex::default();
    }
    let bar = progress::bar(pooled.iter().map(|&index| &files[index]));
    let next = AtomicUsize::new(0);
    let work = || {
        let mut trace_index = TraceIndex::default();
        while let Some(&index) = pooled.get(next.fetch_add(1, Ordering::Relaxed)) {
            let mut loader = Loader::summarising(index);
            files[index].unpack(&mut loader, &bar);
            trace_index.merge(loader.into_index());
        }
        trace_index
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(pooled.len());
    let mut trace_index = TraceIndex::default();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        for worker in workers {
            trace_index.merge(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
    });
    trace_index
}

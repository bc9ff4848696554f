//! Keeps one trace of a drop in memory, the one to report. Every other is reduced to a summary as soon as it is read.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::trace_index::{FailedFile, LoadedTrace, StreamId, TraceEntry, TraceIndex};
use crate::import::Recordings;

#[derive(Default)]
pub struct TraceSelector {
    /// Every trace so far, except the held one.
    traces: BTreeMap<StreamId, TraceEntry>,
    failed_files: Vec<FailedFile>,
    recordings: Recordings,
    /// The one trace of the index that is to be read again.
    wanted: Option<StreamId>,
    pub current_stream: StreamId,
    /// The trace of the lowest rank that has been read.
    held: Option<HeldTrace>,
    /// The indices of the files that turned out to hold exactly one stream.
    single_stream_files: BTreeSet<usize>,
}

/// A trace in memory, and the entry that will stand for it in the index.
struct HeldTrace {
    entry: TraceEntry,
    loaded: LoadedTrace,
}

impl TraceSelector {
    /// A selector that passes over the traces of `index`, except the one with the GPU at index `gpu`, or else the
    /// lowest rank.
    pub fn resume(index: TraceIndex, gpu: Option<usize>) -> Self {
        let wanted = match gpu.and_then(|gpu| index.gpus().nth(gpu)) {
            Some((trace, _)) => Some(trace.id),
            None => index.traces.iter().min_by_key(|&trace| trace.sort_key()).map(|trace| trace.id),
        };
        let mut selector = Self { failed_files: index.failed_files, wanted, ..Self::default() };
        for trace in index.traces {
            selector.recordings.add(&trace.location);
            selector.traces.insert(trace.id, trace);
        }
        selector
    }

    pub fn needs_file(&self, file: usize) -> bool {
        let mut of_file = self.traces.range(StreamId { file, stream: 0 }..StreamId { file: file + 1, stream: 0 });
        let is_summarised = of_file.any(|(_, trace)| trace.fills_file && self.can_skip(trace));
        !is_summarised && !self.failed_files.iter().any(|failed| failed.index == file)
    }

    pub fn begin_file(&mut self, file: usize) {
        self.end_file();
        self.current_stream = StreamId { file, stream: 0 };
    }

    /// Moves on to the file's next stream, and returns whether it has to be read.
    pub fn begin_stream(&mut self) -> bool {
        self.current_stream.stream += 1;
        !self.traces.get(&self.current_stream).is_some_and(|trace| self.can_skip(trace))
    }

    /// Takes a trace that has GPU activity. Of it and the held trace, the lower rank stays and the other is summarised.
    pub fn add(&mut self, loaded: LoadedTrace) {
        if self.traces.contains_key(&loaded.id) && Some(loaded.id) != self.wanted {
            return;
        }
        self.traces.remove(&loaded.id);
        if self.recordings.has_fuller_than(&loaded.location) {
            return;
        }
        self.recordings.add(&loaded.location);
        let mut other = HeldTrace { entry: TraceEntry::new(&loaded), loaded };
        let Some(held) = &mut self.held else {
            self.held = Some(other);
            return;
        };
        if other.entry.sort_key() < held.entry.sort_key() {
            mem::swap(held, &mut other);
        }
        other.entry.summarise(&other.loaded.trace);
        self.traces.insert(other.entry.id, other.entry);
    }

    pub fn has_no_other_than(&self, stream: StreamId) -> bool {
        self.entries().all(|trace| trace.id == stream)
    }

    /// Whether any trace so far replays CUDA graphs.
    pub fn has_graph_replay(&self) -> bool {
        self.entries().any(|trace| trace.replays_graphs)
    }

    /// Returns the complete index and the trace that was kept. If the drop has only one GPU, it gets no summary, since
    /// there is no other rank to compare it with.
    pub fn finish(mut self) -> (TraceIndex, Option<LoadedTrace>) {
        self.remove_repeats();
        if let Some(held) = &mut self.held
            && (!self.traces.is_empty() || held.entry.gpus.len() > 1)
        {
            held.entry.summarise(&held.loaded.trace);
        }
        self.complete_index()
    }

    /// Returns the index with every trace summarised, to be merged with those of the drop's other files.
    pub fn into_index(mut self) -> TraceIndex {
        self.remove_repeats();
        if let Some(held) = &mut self.held {
            held.entry.summarise(&held.loaded.trace);
        }
        let (index, _) = self.complete_index();
        index
    }

    fn end_file(&mut self) {
        if self.current_stream.stream == 1 {
            self.single_stream_files.insert(self.current_stream.file);
        }
    }

    fn can_skip(&self, trace: &TraceEntry) -> bool {
        Some(trace.id) != self.wanted && !trace.has_companions
    }

    /// The entries of all traces so far, the held one included.
    fn entries(&self) -> impl Iterator<Item = &TraceEntry> {
        self.traces.values().chain(self.held.as_ref().map(|held| &held.entry))
    }

    /// Forgets each summarised trace whose recording is also in the drop in a fuller format.
    fn remove_repeats(&mut self) {
        self.traces.retain(|_, trace| !self.recordings.has_fuller_than(&trace.location));
    }

    /// Adds the held trace's entry to the index, and sorts the index by rank.
    fn complete_index(mut self) -> (TraceIndex, Option<LoadedTrace>) {
        self.end_file();
        let mut traces: Vec<TraceEntry> = self.traces.into_values().collect();
        let mut kept = None;
        if let Some(HeldTrace { entry, loaded }) = self.held {
            traces.push(entry);
            kept = Some(loaded);
        }
        for trace in &mut traces {
            trace.fills_file |= self.single_stream_files.contains(&trace.id.file);
        }
        traces.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        (TraceIndex { traces, failed_files: self.failed_files }, kept)
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::ranks::tests::four_ranks;
    use crate::input::Sink;
    use crate::session::{Loader, Options, TraceIndex};

    /// Two ranks in files of their own, a damaged file, and an archive of two more. All have one name.
    fn files() -> Vec<Vec<String>> {
        let ranks: Vec<String> = four_ranks().iter().map(|rank| rank.json()).collect();
        vec![
            vec![ranks[3].clone()],
            vec!["damaged".to_owned()],
            vec![ranks[2].clone(), ranks[1].clone()],
            vec![ranks[0].clone()],
        ]
    }

    /// Returns how many streams the loader took.
    fn read(loader: &mut Loader, indices: impl Iterator<Item = usize>) -> usize {
        let mut taken = 0;
        for index in indices {
            if !loader.needs_file(index) {
                continue;
            }
            loader.begin_file(index);
            for text in &files()[index] {
                loader.begin("trace.json");
                taken += usize::from(loader.feed(text.as_bytes()) && text != "damaged");
                loader.end(None);
            }
        }
        taken
    }

    #[test]
    fn a_pool_changes_nothing_and_only_the_picked_rank_is_read_again() {
        let mut in_turn = Loader::default();
        assert_eq!(read(&mut in_turn, 0..4), 4);
        let mut trace_index = TraceIndex::default();
        for index in [2, 0, 3, 1] {
            let mut loader = Loader::summarising(index);
            read(&mut loader, index..index + 1);
            trace_index.merge(serde_json::from_str(&serde_json::to_string(&loader.into_index()).unwrap()).unwrap());
        }
        let mut pooled = Loader::resume(trace_index, None);
        assert_eq!(read(&mut pooled, 0..4), 1);
        let mut session = pooled.finish().unwrap();
        let first = session.report(&Options::default());
        assert_eq!(first, in_turn.finish().unwrap().report(&Options::default()));

        for rank in [2, 3, 1, 0] {
            let options = Options { gpu: session.gpu_of_rank(rank), ..Options::default() };
            let mut loader = session.loader_for(&options).unwrap();
            assert_eq!(read(&mut loader, 0..4), 1);
            session = loader.finish().unwrap();
            assert!(session.loader_for(&options).is_none());
            let report = session.report(&options);
            assert_eq!(report.ranks, first.ranks);
            assert_eq!(report.timeline_ms, Some(first.ranks.as_ref().unwrap().per_rank[rank as usize].timeline_ms));
            assert_eq!(report.notices.iter().filter(|notice| notice.code.to_string() == "skipped-file").count(), 1);
        }
    }

    #[test]
    fn a_file_that_stopped_its_reader_is_named_and_not_read_again() {
        let mut loader = Loader::resume(TraceIndex::of_failed_file(0, "huge.json".into(), "no memory".into()), None);
        assert_eq!(read(&mut loader, 0..4), 3);
        let report = loader.finish().unwrap().report(&Options::default());
        assert!(report.notices.iter().any(|notice| notice.message.starts_with("`huge.json` was skipped")));
    }
}

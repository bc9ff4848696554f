//! Collects the streams of one drop, and decides what each is for.

use std::mem;

use super::auxiliary::AuxiliaryInputsBuilder;
use super::error::{LoadError, SkippedFile};
use super::manifests::Manifests;
use super::stream_reader::{StreamContent, StreamReader};
use super::trace_index::{LoadedTrace, StreamId};
use super::trace_selector::TraceSelector;
use super::{Session, TraceIndex};
use crate::fixes::experiments::ExperimentResult;
use crate::import::{Imported, Location, Refusal, join_companions};
use crate::input::{Fault, Sink};
use crate::model::{Model, ModelSource, Transformer};
use crate::trace::{CallKind, Framework, ImportIssue, Part, TextMemo, Trace};

/// Takes the unpacked streams of a drop one after another, and makes a [`Session`] of them.
#[derive(Default)]
pub struct Loader {
    /// The stream that is being read. It is `None` during one that is passed over.
    current: Option<OpenStream>,
    selector: TraceSelector,
    /// Traces that capture CUDA graphs and replay none. Only the rest of the drop tells what they are for.
    captures: Vec<LoadedTrace>,
    /// The first trace that collected counters. Its timeline is the profiler's, so it is used only for want of another.
    counted: Option<LoadedTrace>,
    manifests: Manifests,
    split_recordings: SplitRecordings,
    auxiliary: AuxiliaryInputsBuilder,
    skipped: Vec<SkippedFile>,
    results: Vec<(Location, ExperimentResult)>,
    configs: Vec<(Location, Vec<Transformer>)>,
    reads_only_json: bool,
}

struct OpenStream {
    location: Location,
    reader: StreamReader,
}

/// The parts of recordings that a profiler wrote as several files: a table of kernels, and its companion tables.
#[derive(Default)]
struct SplitRecordings {
    /// Each part with where its file lies, in the order read.
    parts: Vec<(Location, Trace)>,
    /// The stream of each part that is a table of kernels, in the same order.
    kernel_streams: Vec<StreamId>,
}

impl Sink for Loader {
    fn begin(&mut self, name: &str) {
        self.current = None;
        if self.selector.begin_stream() {
            self.current = Some(OpenStream { location: Location::of(name), reader: StreamReader::new() });
        }
    }

    async fn data(&mut self, chunk: &mut Vec<u8>) -> bool {
        self.feed(chunk)
    }

    fn end(&mut self, fault: Option<Fault>) {
        let Some(OpenStream { location, reader }) = self.current.take() else { return };
        match reader.finish(fault) {
            Ok(StreamContent::Profile(imported)) => self.add_profile(location, imported),
            Ok(StreamContent::ExperimentResult(result)) => self.results.push((location, *result)),
            Ok(StreamContent::Export(report)) => self.auxiliary.add_export(location, *report),
            Err(refusal) => self.skip(location.file, refusal),
        }
    }
}

impl Loader {
    /// A loader that summarises the one file at this index of the drop, and ends with [`Self::into_index`].
    /// It reads only JSON, because a table may need its companion files.
    pub fn summarising(file: usize) -> Self {
        let mut loader = Self { reads_only_json: true, ..Self::default() };
        loader.begin_file(file);
        loader
    }

    /// A loader for a drop whose traces `index` already summarises. It reads only one of those traces again: the one
    /// with the GPU at index `gpu`, or else the lowest rank.
    pub fn resume(index: TraceIndex, gpu: Option<usize>) -> Self {
        let mut skipped = Vec::new();
        for failed in &index.failed_files {
            let refusal = Refusal::StoppedReader(failed.reason.clone());
            skipped.push(SkippedFile { file: failed.name.clone(), refusal });
        }
        Self { skipped, selector: TraceSelector::resume(index, gpu), ..Self::default() }
    }

    /// Whether the file at this index of the drop must be read. One that is already summarised, or failed, need not be.
    pub fn needs_file(&self, file: usize) -> bool {
        self.selector.needs_file(file)
    }

    /// Says that the streams that follow come from the file at this index of the drop.
    pub fn begin_file(&mut self, file: usize) {
        self.selector.begin_file(file);
    }

    /// Takes the next chunk of the current stream. Returns false once the rest of the stream is of no use.
    pub fn feed(&mut self, chunk: &[u8]) -> bool {
        let Some(OpenStream { reader, .. }) = &mut self.current else { return false };
        if self.reads_only_json && reader.is_at_start() && !matches!(chunk.trim_ascii_start(), [b'{' | b'[', ..]) {
            self.current = None;
            return false;
        }
        reader.feed(chunk)
    }

    /// Reduces the traces read so far to their summaries. Other inputs are dropped, and [`Self::resume`] reads them.
    pub fn into_index(self) -> TraceIndex {
        self.selector.into_index()
    }

    /// Makes the session, once every stream has been read.
    pub fn finish(mut self) -> Result<Session, LoadError> {
        // The order of a drop depends on the browser, and must not change the report.
        self.results.sort_by(|(a, _), (b, _)| a.cmp(b));
        self.join_split_recordings();
        if let Some(counted) = self.counted.take().filter(|counted| self.selector.has_no_other_than(counted.id)) {
            self.offer(counted);
        }
        let captures = self.resolve_captures();
        let model = self.choose_config();
        let Self { selector, manifests, auxiliary, mut skipped, results, .. } = self;
        let results: Vec<ExperimentResult> = results.into_iter().map(|(_, result)| result).collect();
        let (index, mut held) = selector.finish();
        let auxiliary = auxiliary.finish(held.is_some(), &mut skipped);
        if let Some(held) = &mut held {
            attach_captures(&mut held.trace, &captures, &manifests);
            held.trace.counters = auxiliary.kernel_tables.as_ref().map(|tables| tables.table.clone());
        }
        if let (None, Some(file)) = (&held, model.as_ref().and_then(Model::file)) {
            let partner = "a trace that has a timeline of that model";
            let refusal = Refusal::NeedsPartner { what: "a model config", partner };
            skipped.push(SkippedFile { file: file.to_owned(), refusal });
        }
        skipped.sort_by_cached_key(|skipped| (skipped.file.clone(), skipped.refusal.to_string()));
        if held.is_some() || !auxiliary.is_empty() {
            return Ok(Session { index, held, auxiliary, skipped, results, model, cache: None });
        }

        // A manifest or a result is valid beside a trace, so neither has been refused yet.
        if skipped.is_empty() && !manifests.is_empty() {
            let partner = "those captures and the trace that replays them";
            let refusal = Refusal::NeedsPartner { what: "a list of graph captures", partner };
            skipped.push(SkippedFile { file: "execution_details.json".into(), refusal });
        }
        if skipped.is_empty() && !results.is_empty() {
            let partner = "the trace that it was written for";
            let refusal = Refusal::NeedsPartner { what: "the result of an experiment", partner };
            skipped.push(SkippedFile { file: "This file".into(), refusal });
        }
        Err(LoadError { skipped })
    }

    /// Takes the config whose name sorts first, and skips any that describe another model.
    fn choose_config(&mut self) -> Option<Model> {
        let mut configs = mem::take(&mut self.configs);
        configs.sort_by(|(a, _), (b, _)| a.cmp(b));
        let mut configs = configs.into_iter();
        let (location, transformers) = configs.next()?;
        for (other, _) in configs.filter(|(_, others)| *others != transformers) {
            let advice = "Open the trace with only the config of the model that it ran.";
            self.skip(other.file, Refusal::OtherFormat { what: "the config of a second model", advice });
        }
        Some(Model { source: ModelSource::File(location.file), transformers })
    }

    fn skip(&mut self, file: String, refusal: Refusal) {
        self.skipped.push(SkippedFile { file, refusal });
    }

    fn add_profile(&mut self, location: Location, imported: Imported) {
        match imported {
            Imported::Trace(trace) => self.add_trace(location, *trace),
            Imported::Kernels(table) => self.auxiliary.add_kernel_table(location, *table),
            Imported::Simulation(simulation) => self.auxiliary.add_simulation(location, *simulation),
            Imported::Model(transformers) => self.configs.push((location, transformers)),
            Imported::CaptureManifest(entries) => self.manifests.add(&location, entries),
        }
    }

    fn add_trace(&mut self, location: Location, mut trace: Trace) {
        let had_counters = self.auxiliary.take_counters(&location, &mut trace);
        if had_counters && trace.gpus.is_empty() {
            return;
        }
        let id = self.selector.current_stream;
        if let Some(part) = &trace.part {
            if *part == Part::Kernels {
                self.split_recordings.kernel_streams.push(id);
            }
            self.split_recordings.parts.push((location, trace));
        } else if trace.issues.count(ImportIssue::SerialisedByCounters) > 0 {
            if self.counted.as_ref().is_none_or(|first| location < first.location) {
                self.counted = Some(LoadedTrace::new(id, location, trace));
            }
        } else if trace.captures_graphs() && !trace.replays_graphs() {
            self.captures.push(LoadedTrace::new(id, location, trace));
        } else {
            self.offer(LoadedTrace::new(id, location, trace));
        }
    }

    /// Hands a trace to the selector, or skips it if it has no GPU activity.
    fn offer(&mut self, loaded: LoadedTrace) {
        if loaded.trace.gpus.is_empty() {
            self.skip(loaded.file, why_no_gpu(&loaded.trace));
        } else {
            self.selector.add(loaded);
        }
    }

    /// Joins each table of kernels with its companion tables into one trace.
    fn join_split_recordings(&mut self) {
        let SplitRecordings { mut parts, kernel_streams } = mem::take(&mut self.split_recordings);
        join_companions(&mut parts);
        // The joined traces keep their order. After them come the companions that fit no table of kernels.
        let mut kernel_streams = kernel_streams.into_iter();
        for (location, trace) in parts {
            match kernel_streams.next() {
                Some(id) => self.offer(LoadedTrace::new(id, location, trace)),
                None if self.auxiliary.take_devices(&location, &trace.devices) => {}
                None => self.skip(location.file, Refusal::OnlyCompanion),
            }
        }
    }

    /// Returns the capture traces, if some trace of the drop replays graphs. If none does, each capture is instead
    /// analysed as an ordinary trace, unless it has no GPU activity or the manifest lists it.
    fn resolve_captures(&mut self) -> Vec<LoadedTrace> {
        let mut captures = mem::take(&mut self.captures);
        captures.sort_by(|a, b| (a.trace.rank, &a.location).cmp(&(b.trace.rank, &b.location)));
        if self.selector.has_graph_replay() {
            return captures;
        }
        for capture in captures {
            if capture.trace.gpus.is_empty() || self.manifests.batch_size(&capture.location).is_some() {
                self.skip(capture.file, Refusal::OnlyCapture);
            } else {
                self.selector.add(capture);
            }
        }
        Vec::new()
    }
}

/// Gives a trace that replays graphs the captures of its own rank, or all of them if its rank has none.
fn attach_captures(trace: &mut Trace, captures: &[LoadedTrace], manifests: &Manifests) {
    if !trace.replays_graphs() {
        return;
    }
    let rank = trace.rank;
    let rank_has_captures = captures.iter().any(|capture| capture.trace.rank == rank);
    for capture in captures {
        if !rank_has_captures || capture.trace.rank == rank {
            trace.adopt_capture(&capture.file, &capture.trace, manifests.batch_size(&capture.location));
        }
    }
}

/// The likeliest reason why a trace has no GPU activity.
fn why_no_gpu(trace: &Trace) -> Refusal {
    let untimed = trace.issues.count(ImportIssue::InvalidGpuTime);
    let is_pytorch = trace.capabilities.framework == Some(Framework::PyTorch);
    let launches = count_launches(trace);
    if untimed > 0 {
        Refusal::NoValidTimes(untimed)
    } else if trace.captures_graphs() {
        Refusal::OnlyCapture
    } else if trace.issues.count(ImportIssue::CutShort) > 0 {
        Refusal::Unreadable("it is cut off before its first GPU event".into())
    } else if !is_pytorch && trace.issues.count(ImportIssue::UnreadableEvent) > 0 {
        Refusal::Unreadable("it is damaged, and no GPU event is left whole".into())
    } else if launches > 0 {
        Refusal::OnlyLaunches(launches)
    } else {
        Refusal::NoGpuActivity { how_to_record: trace.capabilities.how_to_record_the_gpu }
    }
}

/// How many kernels and graphs the host launched.
fn count_launches(trace: &Trace) -> u64 {
    let mut kinds = TextMemo::new(&trace.strings);
    let mut launches = 0;
    for name in trace.threads.iter().flat_map(|thread| thread.calls.name.iter()) {
        let kind = kinds.get(name, || CallKind::of(&trace.strings[name]));
        launches += u64::from(matches!(kind, CallKind::KernelLaunch | CallKind::GraphLaunch));
    }
    launches
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::{SQUARE, one_op, open};

    #[test]
    fn results_of_experiments_are_taken_in_the_order_of_their_names() {
        let result = |id: &str| {
            let time = json!({"median_us": 10.0, "low_us": 9.0, "high_us": 11.0, "rounds": 20});
            let result = json!({
                "format": "ridgepoint-experiment-result", "schema_version": 1, "id": id, "reduced": false,
                "timing_scope": "one call", "device": {"vendor": "NVIDIA", "name": "H100"}, "observations": [],
                "notes": [], "variants": [{"name": "a", "role": "baseline", "check": "passed", "time": time}],
            });
            // A script writes the format first, which is how its result is recognised.
            result.to_string().replacen('{', r#"{"format":"ridgepoint-experiment-result","#, 1)
        };
        let trace = one_op("aten::mm", SQUARE, "gemm", 400.0).json();
        let session = open(&[("b.json", &result("second")), ("trace.json", &trace), ("a.json", &result("first"))]);
        assert_eq!(session.results.iter().map(|result| &*result.id).collect::<Vec<_>>(), ["first", "second"]);
    }
}

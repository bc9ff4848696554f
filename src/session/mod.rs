//! One drop of files, from bytes to reports. The page's worker and the command are thin shells round this.
//!
//! A drop is a set of files that are opened together. A [`Loader`] reads it and makes a [`Session`], which holds one
//! trace in memory and only a summary of each other one.

mod analysis_cache;
pub mod assemble;
mod auxiliary;
mod comparison;
mod error;
pub mod example;
mod exploration;
mod export;
mod joining;
mod loader;
mod manifests;
mod redaction;
mod stream_reader;
mod trace_index;
mod trace_selector;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::analysis::inference::Hints;
use crate::fixes::experiments::{ExperimentResult, Script};
use crate::fixes::{self, Changes};
use crate::hardware::{self, Detection, Device};
use crate::model::{Model, Workload};
use crate::report::{Filter, GpuChoice, Notice, NoticeCode, Report, WhatIf};
use crate::text::{code, counted};
use crate::trace::{Gpu, Trace};
use analysis_cache::{AnalysisCache, RangeAnalysis};
use assemble::ReportInputs;
use auxiliary::AuxiliaryInputs;
pub use comparison::ComparisonTarget;
pub use error::{ExperimentError, LoadError, ReportError};
use error::{REFUSALS_SHOWN, SkippedFile};
pub use joining::Contents;
pub use loader::Loader;
use trace_index::LoadedTrace;
pub use trace_index::TraceIndex;

/// A stretch of time, counted from the start of the whole window.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimeRange {
    pub from_ms: f64,
    pub to_ms: f64,
}

/// What the user has chosen for a report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// The GPU to analyse, as an index into [`Session::gpus`].
    pub gpu: Option<usize>,
    /// Replaces the detected device.
    pub device: Option<Device>,
    /// Analyses only this step: an index into the report's `steps.list`.
    pub step: Option<usize>,
    /// Analyses only this range, given from the start of the whole window. Events that cross its edges are clipped.
    pub range: Option<TimeRange>,
    /// Narrows the time split, the roofline and the tables to what one phase or range launches.
    pub filter: Option<Filter>,
    /// Also replays the step on this GPU.
    pub project: Option<Device>,
    /// Results of experiments, besides those that came with the trace.
    pub results: Vec<ExperimentResult>,
    /// The model and the batch. A model here replaces a config that came with the trace.
    pub workload: Workload,
    /// Has [`Session::report_against`] replace the names of files, hosts and modules.
    pub remove_names: bool,
}

impl Options {
    /// Whether these options ask for something that a reopened export must refuse.
    fn need_trace(&self) -> bool {
        self.gpu.is_some()
            || self.step.is_some()
            || self.range.is_some()
            || self.device.is_some()
            || self.filter.is_some()
            || self.project.is_some()
            || !self.results.is_empty()
            || self.workload != Workload::default()
    }
}

/// An open drop, which builds reports on request.
pub struct Session {
    index: TraceIndex,
    /// The one trace of the index that is in memory, with its graph captures attached.
    held: Option<LoadedTrace>,
    auxiliary: AuxiliaryInputs,
    skipped: Vec<SkippedFile>,
    results: Vec<ExperimentResult>,
    /// The config that came with the trace.
    model: Option<Model>,
    /// The analysis of the latest report's GPU. Only one is kept, so that memory does not grow with each GPU looked at.
    cache: Option<AnalysisCache>,
}

/// The GPU of the latest report, with its trace and its analysis.
struct AnalysedGpu<'a> {
    trace: &'a Trace,
    gpu: &'a Gpu,
    cache: &'a AnalysisCache,
}

impl Session {
    /// Whether the drop was a JSON export, with no trace behind it.
    pub fn is_reopened(&self) -> bool {
        self.auxiliary.export.is_some()
    }

    #[cfg(not(target_arch = "wasm32"))]
    pub fn has_timeline(&self) -> bool {
        self.held.is_some()
    }

    /// Every GPU of every trace in the drop, lowest rank first.
    pub fn gpus(&self) -> Vec<GpuChoice> {
        self.index.choices()
    }

    /// The index into [`Self::gpus`] of the GPU that stands for `rank`.
    #[cfg(any(test, not(target_arch = "wasm32")))]
    pub fn gpu_of_rank(&self, rank: u32) -> Option<usize> {
        self.index.gpu_of_rank(rank, self.default_gpu())
    }

    /// A loader that makes a session for the GPU in `options` from the same files. It is `None` if this session can
    /// answer as it is.
    pub fn loader_for(&self, options: &Options) -> Option<Loader> {
        let gpu = options.gpu?;
        if gpu >= self.index.gpus().count() || self.held_gpus().contains(&gpu) {
            return None;
        }
        Some(Loader::resume(self.index.clone(), Some(gpu)))
    }

    /// Builds the report for `options`. A GPU is analysed when it is first asked for, and another device reuses that
    /// analysis. A GPU that is not in memory gives the default one: see [`Self::loader_for`].
    pub fn report(&mut self, options: &Options) -> Report {
        let mut notices = self.skipped_file_notices();
        let Some(LoadedTrace { file, trace, .. }) = &self.held else {
            let report = self.auxiliary.report(options.device.as_ref(), notices);
            return report.expect("a session has a trace or auxiliary inputs");
        };
        let selected_gpu = match options.gpu {
            Some(gpu) if self.held_gpus().contains(&gpu) => gpu,
            _ => self.default_gpu(),
        };
        let gpus = self.gpus();
        let gpu_in_trace = selected_gpu - self.held_gpus().start;
        let gpu = &trace.gpus[gpu_in_trace];
        let detected = hardware::detect(trace.device_record(gpu));
        let hints =
            Hints { workload: self.workload(options), device: detected.peaks.clone().or(options.device.clone()) };
        self.cache.take_if(|cache| cache.selected_gpu != selected_gpu || cache.hints != hints);
        let cache = self.cache.get_or_insert_with(|| AnalysisCache::new(selected_gpu, trace, gpu_in_trace, hints));
        if !cache.select(trace, gpu_in_trace, options) {
            let message =
                "The chosen step or range holds no time of the window, so this report covers the whole window.";
            notices.push(Notice::warning(NoticeCode::EmptyRange, message.to_owned()));
        }
        if !cache.filter(trace, gpu, options.filter.as_ref()) {
            let message = "The chosen phase or range launches no work here, so this report is not narrowed to it.";
            notices.push(Notice::warning(NoticeCode::EmptyRange, message.to_owned()));
        }

        notices.extend(options.device.as_ref().and_then(|chosen| assemble::contradicted_device(&detected, chosen)));
        let device = match &options.device {
            Some(device) => Detection::chosen(device.clone(), trace.device_record(gpu)),
            None => detected,
        };
        let link_gb_s = device.peaks.as_ref().and_then(|device| device.link_gb_s);
        let (ranks, rank_notices) = self.index.compare_ranks(selected_gpu, link_gb_s);
        notices.extend(rank_notices);
        let RangeAnalysis { analysis, program, .. } = cache.selected();
        let inputs = ReportInputs {
            file,
            trace,
            gpu,
            analysis: cache.shown(),
            unfiltered: analysis,
            project: options.project.as_ref(),
            whole: &cache.whole.analysis,
            program: program.as_ref(),
            results: &[&self.results[..], &options.results].concat(),
            counters: self.auxiliary.kernel_tables.as_ref(),
            gpus,
            selected_gpu,
            ranks,
            notices,
        };
        let (report, advice) = assemble::build(inputs, device);
        cache.advice = advice;
        report
    }

    /// The workload in `options`, with the drop's own config if they name no model.
    pub fn workload(&self, options: &Options) -> Workload {
        Workload { model: options.workload.model.clone().or(self.model.clone()), ..options.workload.clone() }
    }

    /// The length of the whole window of the latest report's GPU, or `None` if that report has no timeline.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn window_ms(&self) -> Option<f64> {
        let window = self.cache.as_ref()?.whole.analysis.window;
        Some(crate::trace::millis(window.end - window.start))
    }

    /// Replays the latest report's step with these changes. Returns `None` if the trace cannot be replayed.
    pub fn what_if(&self, changes: &Changes) -> Option<WhatIf> {
        let AnalysedGpu { trace, cache, .. } = self.analysed_gpu()?;
        let RangeAnalysis { analysis, program, .. } = cache.selected();
        Some(fixes::what_if(trace, analysis, program.as_ref()?, &cache.advice.changes, changes))
    }

    /// Writes the script that tests the prediction at this index of the latest report.
    pub fn experiment(&self, prediction: usize) -> Result<Script, ExperimentError> {
        let Some(experiment) = self.cache.as_ref().and_then(|cache| cache.advice.experiments.get(prediction)) else {
            return Err(if self.is_reopened() { ExperimentError::NeedsTrace } else { ExperimentError::NoSuchFinding });
        };
        experiment.script().map_err(|refusal| ExperimentError::Unsupported { reason: refusal.to_string() })
    }

    /// The busiest GPU of the lowest rank in memory. After the first reading of a drop, that is its lowest rank.
    fn default_gpu(&self) -> usize {
        let first = self.held_gpus().start;
        first + self.index.gpus().nth(first).map_or(0, |(trace, _)| trace.default_gpu())
    }

    /// The GPUs of the trace in memory, as indices into [`Self::gpus`].
    fn held_gpus(&self) -> Range<usize> {
        let Some(held) = &self.held else { return 0..0 };
        let first = self.index.gpus().take_while(|(trace, _)| trace.id != held.id).count();
        first..first + held.trace.gpus.len()
    }

    fn analysed_gpu(&self) -> Option<AnalysedGpu<'_>> {
        let cache = self.cache.as_ref()?;
        let trace = &self.held.as_ref()?.trace;
        Some(AnalysedGpu { trace, gpu: &trace.gpus[cache.selected_gpu - self.held_gpus().start], cache })
    }

    fn skipped_file_notices(&self) -> Vec<Notice> {
        let mut notices = Vec::new();
        for SkippedFile { file, refusal } in self.skipped.iter().take(REFUSALS_SHOWN) {
            let message = format!("{} was skipped: {}", code(file), refusal.message_for(file));
            notices.push(Notice::warning(NoticeCode::SkippedFile, message));
        }
        if self.skipped.len() > REFUSALS_SHOWN {
            let more = counted((self.skipped.len() - REFUSALS_SHOWN) as u64, "more file");
            notices.push(Notice::warning(NoticeCode::SkippedFile, format!("Also skipped: {more}.")));
        }
        notices
    }
}

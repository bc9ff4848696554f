//! The analysis of one GPU, kept so that another step or what-if never repeats it, nor another device if the trace names its own.

use super::{Options, TimeRange};
use crate::analysis::Analysis;
use crate::analysis::inference::Hints;
use crate::analysis::replay::ReplayProgram;
use crate::fixes::Kept;
use crate::report::Filter;
use crate::trace::{Gpu, Interval, MILLISECOND, Nanos, Trace};

pub struct AnalysisCache {
    /// The GPU that was analysed, as an index into [`super::Session::gpus`].
    pub selected_gpu: usize,
    pub hints: Hints,
    pub whole: RangeAnalysis,
    /// The analysis of the step or range that was last asked for.
    part: Option<RangeAnalysis>,
    /// The selected analysis, narrowed to the phase or range that was last asked for.
    filtered: Option<Analysis>,
    /// The edits and experiments behind the latest report.
    pub advice: Kept,
}

/// The analysis of one range of time, and the program that replays it.
pub struct RangeAnalysis {
    /// `None` stands for the whole window.
    range: Option<Interval>,
    pub analysis: Analysis,
    pub program: Option<ReplayProgram>,
}

impl RangeAnalysis {
    fn of(trace: &Trace, gpu: usize, range: Option<Interval>, analysis: Analysis) -> Self {
        Self { range, program: ReplayProgram::of(trace, &trace.gpus[gpu], &analysis), analysis }
    }
}

impl AnalysisCache {
    /// Analyses the whole window of `trace.gpus[gpu]`.
    pub fn new(selected_gpu: usize, trace: &Trace, gpu: usize, hints: Hints) -> Self {
        Self {
            selected_gpu,
            whole: RangeAnalysis::of(trace, gpu, None, Analysis::with_hints(trace, gpu, &hints)),
            hints,
            part: None,
            filtered: None,
            advice: Kept::default(),
        }
    }

    /// Narrows the analysis to the step or range in `options`. If that is empty, this selects the whole window
    /// and returns false.
    pub fn select(&mut self, trace: &Trace, gpu: usize, options: &Options) -> bool {
        let requested = self.requested_range(options);
        let range = requested.filter(|range| range.length() > 0);
        if range != self.selected().range {
            // The old analysis is freed before the new one is built.
            (self.part, self.filtered) = (None, None);
            if let Some(times) = range {
                self.part = Some(RangeAnalysis::of(trace, gpu, range, self.whole.analysis.part(trace, gpu, times)));
            }
        }
        range == requested
    }

    /// Narrows the selected analysis to a phase or range. Returns false, and keeps all events, if that launches none.
    pub fn filter(&mut self, trace: &Trace, gpu: &Gpu, filter: Option<&Filter>) -> bool {
        if self.shown().filter.as_ref() != filter {
            self.filtered = None;
            let (selected, whole) = (&self.selected().analysis, &self.whole.analysis);
            self.filtered = filter.and_then(|filter| selected.filtered(trace, gpu, whole, filter));
        }
        self.filtered.is_some() == filter.is_some()
    }

    /// The analysis that the tables of the latest report come from.
    pub fn shown(&self) -> &Analysis {
        self.filtered.as_ref().unwrap_or(&self.selected().analysis)
    }

    pub fn selected(&self) -> &RangeAnalysis {
        self.part.as_ref().unwrap_or(&self.whole)
    }

    /// The range that `options` asks for, in the trace's times. A step that does not exist gives an empty range.
    fn requested_range(&self, options: &Options) -> Option<Interval> {
        let Analysis { steps, window, .. } = &self.whole.analysis;
        if let Some(TimeRange { from_ms, to_ms }) = options.range {
            let time_at = |ms: f64| {
                let offset = (ms * MILLISECOND as f64).round() as Nanos;
                window.start.saturating_add(offset).clamp(window.start, window.end)
            };
            return Some(Interval::new(time_at(from_ms), time_at(to_ms)));
        }
        match steps.list.get(options.step?) {
            Some(step) => Some(Interval::new(step.start, step.end)),
            None => Some(Interval::default()),
        }
    }
}

//! Compares one drop with another, or checks the prediction of an earlier report against it.

use super::error::ReportError;
use super::{AnalysedGpu, Options, Session};
use crate::compare::{self, SavedPrediction};
use crate::findings::Context;
use crate::hardware::Device;
use crate::model::Workload;
use crate::report::Report;

/// What the open trace is compared with.
pub enum ComparisonTarget {
    /// Trace 2, with its own options.
    Trace(Box<Session>, Box<Options>),
    /// A report from before a change, whose prediction is checked.
    Earlier(Box<SavedPrediction>),
}

impl ComparisonTarget {
    /// The target that a drop stands for. An export has no events to match, so its prediction is checked.
    pub fn of(mut session: Session, options: Options) -> Self {
        if session.is_reopened() {
            Self::Earlier(Box::new(SavedPrediction::of(&session.report(&options))))
        } else {
            Self::Trace(Box::new(session), Box::new(options))
        }
    }
}

impl Session {
    /// Builds the report to show or export: compared with `target` if there is one, and without names if `options`
    /// asks for that.
    pub fn report_against(
        &mut self,
        options: &Options,
        mut target: Option<&mut ComparisonTarget>,
    ) -> Result<Report, ReportError> {
        if self.is_reopened() && options.need_trace() {
            return Err(ReportError::OptionNeedsTrace);
        }
        // Two traces are compared by whole steps, with the phases of each side by side.
        let options = &Options { filter: options.filter.clone().filter(|_| target.is_none()), ..options.clone() };
        let mut report = self.report(options);
        if let Some(target) = target.as_deref_mut() {
            report = self.add_comparison(report, options, target)?;
        }
        if options.remove_names {
            report = self.remove_names(report, target.as_deref())?;
        }
        Ok(report)
    }

    fn add_comparison(
        &self,
        report: Report,
        options: &Options,
        target: &mut ComparisonTarget,
    ) -> Result<Report, ReportError> {
        let device = report.device.peaks.clone();
        let first_context = self.comparison_context(&report, device.as_ref())?;
        match target {
            ComparisonTarget::Earlier(earlier) => {
                Ok(Report { prediction_check: Some(compare::check(earlier, &report)), ..report })
            }
            ComparisonTarget::Trace(second, second_options) => {
                let second_report = second.report(&second.options_as_second(second_options, self.workload(options)));
                let second_context = second.comparison_context(&second_report, None)?;
                Ok(compare::report([&first_context, &second_context], report, &second_report))
            }
        }
    }

    /// This trace's options when it is set against another. With no model of its own, it is tried with that one's workload.
    pub fn options_as_second(&self, own: &Options, first: Workload) -> Options {
        let workload = if self.workload(own).model.is_some() { own.workload.clone() } else { first };
        Options { workload, ..own.clone() }
    }

    /// The trace and analysis that `latest`, this session's latest report, was built from.
    fn comparison_context<'a>(
        &'a self,
        latest: &Report,
        device: Option<&'a Device>,
    ) -> Result<Context<'a>, ReportError> {
        if latest.timeline_ms.is_some()
            && let Some(AnalysedGpu { trace, gpu, cache }) = self.analysed_gpu()
        {
            return Ok(Context::new(trace, gpu, &cache.selected().analysis, device));
        }
        let files = latest.scope.files.join(", ");
        if latest.is_reopened() {
            Err(ReportError::ComparisonNeedsTrace { files })
        } else {
            Err(ReportError::ComparisonNeedsTimeline { files })
        }
    }
}

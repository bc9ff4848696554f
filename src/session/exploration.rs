//! Gives the explore views the trace and the analysis behind a report.

use super::{AnalysedGpu, Session};
use crate::explore::ExploreContext;
use crate::report::Report;

impl Session {
    /// What `report`, this session's latest, was built from. It is `None` for input with no timeline.
    pub fn explore_context<'a>(&'a self, report: &'a Report) -> Option<ExploreContext<'a>> {
        let AnalysedGpu { trace, gpu, cache } = self.analysed_gpu()?;
        Some(ExploreContext { trace, gpu, whole: &cache.whole.analysis, part: cache.shown(), report })
    }
}

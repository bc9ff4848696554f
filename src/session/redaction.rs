//! Finds the private names of a drop, and takes them out of its report.

use std::collections::BTreeSet;

use super::error::ReportError;
use super::{ComparisonTarget, Session};
use crate::analysis::ranks::Summary;
use crate::render::redact::{NameKind, Redaction, Terms};
use crate::report::{FilterKind, Report};

impl Session {
    /// Replaces the private names in `report`, this session's latest, with numbered stand-ins.
    pub(super) fn remove_names(
        &self,
        report: Report,
        target: Option<&ComparisonTarget>,
    ) -> Result<Report, ReportError> {
        if report.is_reopened() {
            return Err(ReportError::RedactionNeedsTrace);
        }
        let mut terms = Terms::default();
        for file in &report.scope.files {
            terms.add(NameKind::File, file);
        }
        for kernel in &report.kernels {
            terms.add_kernel(&kernel.name);
        }
        // One of these may stand for several names that differ in their numbers.
        let filter = report.scope.filter.as_ref().filter(|filter| filter.kind == FilterKind::Range);
        for name in report.ranges.iter().map(|range| &range.name).chain(filter.map(|filter| &filter.name)) {
            terms.add(NameKind::Range, name);
        }
        self.add_private_names(&mut terms);
        match target {
            Some(ComparisonTarget::Trace(second, _)) => second.add_private_names(&mut terms),
            Some(ComparisonTarget::Earlier(earlier)) => terms.add(NameKind::File, &earlier.file()),
            None => {}
        }
        Redaction::new(terms).report(report).map_err(ReportError::RedactionFailed)
    }

    fn add_private_names(&self, terms: &mut Terms) {
        for trace in &self.index.traces {
            terms.add(NameKind::File, &trace.file);
        }
        if let Some(tables) = &self.auxiliary.kernel_tables {
            for file in &tables.files {
                terms.add(NameKind::File, file);
            }
        }
        for skipped in &self.skipped {
            terms.add(NameKind::File, &skipped.file);
        }
        for (_, gpu) in self.index.gpus() {
            // A merged trace may label a process `Rank 3`. The report's own sentences use those words too.
            let is_rank = gpu.process_label.strip_prefix("Rank ").is_some_and(|rank| rank.parse::<u32>().is_ok());
            if !is_rank {
                terms.add(NameKind::Process, &gpu.process_label);
            }
        }
        for rank in self.index.rank_candidates() {
            add_names_of_rank(terms, rank.summary);
        }
        if let Some(held) = &self.held {
            for capture in &held.trace.captures {
                terms.add(NameKind::File, &capture.file);
            }
            terms.add_trace(&held.trace);
        }
    }
}

/// Adds the names that outlive a rank's trace: what its host and GPU were doing before each collective.
fn add_names_of_rank(terms: &mut Terms, summary: &Summary) {
    let (mut kernels, mut locations) = (BTreeSet::new(), BTreeSet::new());
    for collective in &summary.collectives {
        kernels.extend(collective.before.kernel);
        locations.extend(collective.before.host_location);
    }
    for kernel in kernels {
        terms.add_kernel(&summary.names[kernel as usize]);
    }
    for location in locations {
        terms.add_host_location(&summary.names[location as usize]);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::render;
    use crate::report::Report;
    use crate::session::Options;
    use crate::testing::open;

    /// The report on a merged trace with one kernel under each process label.
    fn report(labels: &[&str], remove_names: bool) -> Report {
        let kernel = |label: &&str| {
            json!({
                "ph": "X", "cat": "kernel", "name": "gemm", "pid": format!("[{label}] 0"), "tid": 7,
                "ts": 1000, "dur": 50, "args": {"device": 0, "stream": 7, "correlation": 1},
            })
        };
        let trace = json!({"traceEvents": labels.iter().map(kernel).collect::<Vec<_>>()}).to_string();
        let options = Options { remove_names, ..Options::default() };
        open(&[("trace.json", &trace)]).report_against(&options, None).unwrap()
    }

    #[test]
    fn a_process_label_is_removed() {
        let text = |remove_names| {
            let report = report(&["secret-node-1", "Rank 1 secret"], remove_names);
            render::markdown(&report) + &render::json(&report)
        };
        let (named, redacted) = (text(false), text(true));
        assert!(named.contains("secret-node-1, GPU 0") && named.contains("Rank 1 secret, GPU 0"));
        assert!(redacted.contains("process-1, GPU 0") && redacted.contains("process-2, GPU 0"));
        assert_eq!(redacted.lines().find(|line| line.contains("secret")), None);
    }

    #[test]
    fn a_process_label_that_names_a_rank_is_kept() {
        assert_eq!(report(&["Rank 0", "Rank 1"], true).scope.gpus[1].label, "Rank 1, GPU 0");
    }
}

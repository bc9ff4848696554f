//! Totals the copies in one direction, and holds the limits that both directions share.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{CheckResult, metric};
use crate::analysis::copies::{self, Direction};
use crate::analysis::intervals::UnionLength;
use crate::cost::Lane;
use crate::findings::{Context, phrases};
use crate::report::Metric;
use crate::text::{bandwidth, bytes, code, count, counted, duration, percentage};
use crate::trace::{CopySizes, Interval, Nanos, TextMemo, TotalSize};

const MAX_PERCENT: f64 = 5.0;
const MAX_COPIES: u64 = 10;

/// The totals of all copies between host and device in one direction.
#[derive(Default)]
pub struct Transfers {
    pub copies: u64,
    pub pageable: u64,
    pub time: Nanos,
    pub percent: f64,
    /// The size of all the copies together. `None` unless every copy has its size.
    pub bytes: Option<f64>,
    sizes: CopySizes,
    /// The number of copies whose name gives no direction.
    undirected: u64,
    /// A phrase that names the op with the most copy time, such as `, the largest part in aten::copy_`, or nothing.
    pub culprit: String,
}

impl Transfers {
    pub fn of(context: &Context, wanted: Direction) -> Self {
        let Context { trace, gpu, analysis, .. } = *context;
        let mut found = Self { bytes: Some(0.0), sizes: trace.copy_sizes, ..Self::default() };
        let mut names = TextMemo::new(&trace.strings);
        let mut by_row: FxHashMap<usize, Nanos> = FxHashMap::default();
        // Copies on several streams can overlap, and their share counts each moment once.
        let mut busy = UnionLength::default();
        let copies = analysis.events.iter().filter(|event| event.lane == Lane::Copy);
        for event in copies.filter(|event| analysis.steady.holds(event.interval())) {
            let name = &trace.strings[event.name];
            let (direction, pageable) = names.get(event.name, || (copies::direction(name), name.contains("Pageable")));
            found.undirected += u64::from(direction.is_none());
            if direction == Some(wanted) {
                let size =
                    Some(gpu.events.bytes[event.row]).filter(|&size| size > 0 || found.sizes != CopySizes::Exact);
                let recorded = gpu.events.end[event.row] - gpu.events.start[event.row];
                let inside = if event.duration() < recorded { event.duration() as f64 / recorded as f64 } else { 1.0 };
                found.bytes = found.bytes.zip(size).map(|(sum, size)| sum + inside * size as f64);
                found.copies += 1;
                found.pageable += u64::from(pageable);
                let added = busy.add(event.interval());
                found.time += analysis.steady.length_of(Interval::new(event.end - added, event.end));
                if let Some(call) = event.call() {
                    *by_row.entry(analysis.calls[call].row).or_default() += event.duration();
                }
            }
        }
        found.percent = analysis.steady.share(found.time);
        let largest = by_row.into_iter().max_by_key(|&(row, time)| (time, Reverse(row)));
        if let Some(row) = largest.map(|(row, _)| &analysis.rows[row]).filter(|row| !row.synthetic) {
            found.culprit = format!(", the largest part in {}{}", code(&row.name), phrases::location(&row.origin));
        }
        found
    }

    /// The result of the check if these copies are within the limits, and `None` if they make a finding.
    pub fn unflagged(&self) -> Option<CheckResult> {
        match self.copies {
            _ if self.percent > MAX_PERCENT || self.copies > MAX_COPIES => None,
            0 if self.undirected > MAX_COPIES => Some(CheckResult::CouldNotRun(format!(
                "{} do not say which way they go. Record with a newer ROCm, which names the direction.",
                counted(self.undirected, "copy")
            ))),
            0 => Some(CheckResult::Passed("There are none.".to_owned())),
            _ => Some(CheckResult::Passed(format!("{}.", self.summary()))),
        }
    }

    pub fn summary(&self) -> String {
        let verb = if self.copies == 1 { "takes" } else { "take" };
        format!(
            "{} {verb} {}, {} of total time",
            counted(self.copies, "copy"),
            duration(self.time as f64),
            percentage(self.percent)
        )
    }

    pub fn identification(&self) -> String {
        format!("{}; the limits are {MAX_COPIES} copies and {MAX_PERCENT}%.", self.summary())
    }

    /// A sentence on how much the copies move, and how fast.
    pub fn rate(&self) -> String {
        match self.size() {
            Some(TotalSize::AtMost(most)) => {
                format!("They move at most {}; the export rounds their sizes.", bytes(most))
            }
            Some(TotalSize::Known(total)) if self.sizes == CopySizes::OnWait => {
                format!("They move {} in the background; the time is that of starting and awaiting them.", bytes(total))
            }
            Some(TotalSize::Known(total)) if self.time > 0 => {
                format!("They move {} at {}.", bytes(total), bandwidth(total / self.time as f64))
            }
            _ => "Their sizes were not recorded.".to_owned(),
        }
    }

    fn size(&self) -> Option<TotalSize> {
        self.sizes.total(self.bytes?, self.copies)
    }

    pub fn metrics(&self, label: &str) -> Vec<Metric> {
        let time = format!("{} ({})", duration(self.time as f64), percentage(self.percent));
        let mut metrics = vec![
            metric(&format!("{label} copies"), count(self.copies), self.copies > MAX_COPIES),
            metric(&format!("{label} time"), time, self.percent > MAX_PERCENT),
        ];
        if let Some(TotalSize::Known(total)) = self.size() {
            metrics.push(metric(&format!("{label} size"), bytes(total), false));
        }
        if self.pageable > 0 {
            metrics.push(metric(&format!("{label} pageable copies"), count(self.pageable), true));
        }
        metrics
    }
}

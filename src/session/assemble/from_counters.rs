//! The report for tables of kernels and counters that come without a trace.

use super::bottleneck;
use super::launches::LaunchAnalysis;
use super::no_timeline::{Listing, without_timeline};
use crate::fixes::advise_without_timeline;
use crate::hardware::{self, Detection, Device};
use crate::report::{Notice, Report};
use crate::trace::KernelTable;

/// Builds the report for a table of kernels. `chosen` is the device that the user picked, if any.
pub fn of_table(files: &[String], table: &KernelTable, chosen: Option<&Device>, notices: Vec<Notice>) -> Report {
    let record = table.device.as_ref();
    let device = chosen.map_or_else(|| hardware::detect(record), |device| Detection::chosen(device.clone(), record));
    let launch_analysis = LaunchAnalysis::of_table(table, device.peaks.as_ref());
    let listing =
        Listing { files: files.to_vec(), format: table.format.to_owned(), kernels: launch_analysis.kernels(), notices };
    let mut report = without_timeline(listing, device);
    launch_analysis.add_to(&mut report);
    report.bottleneck = bottleneck::counters::summarise(&launch_analysis.groups);
    advise_without_timeline(&mut report, &launch_analysis.diagnosed);
    if let Some(class) = report.bottleneck.class {
        report.summary =
            format!("By the counters, most of that time is {}. {}", class.name().to_lowercase(), report.summary);
    }
    report
}

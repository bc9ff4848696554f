//! Checks that a report was understood. Its format is not documented, so a new release could move any field.

use crate::trace::{CallKind, GpuKind, ImportIssue, SortedMap, TextMemo, Trace};

/// The newest release whose GPU events were compared with NVIDIA's export.
pub const NEWEST_TESTED: [u32; 2] = [2025, 5];

/// Whether a release such as `2026@1@2@63-261237296639v0` is newer than any tested. Those before late 2023 all say `1`.
pub fn is_untested(release: &str) -> bool {
    let mut numbers = release.split('@').map(str::parse::<u32>);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(year)), Some(Ok(version))) => [year, version] > NEWEST_TESTED,
        _ => release != "1",
    }
}

/// What reading the events has seen, which the trace itself does not show.
#[derive(Default)]
pub struct Tally {
    pub gpu_events: u64,
    /// Events whose type is that of GPU work, but which hold none.
    pub empty_gpu_events: u64,
    pub kernels: u64,
    /// Kernels that have no threads or no blocks.
    pub empty_launches: u64,
    pub calls: u64,
    /// Calls whose name is missing, or is not that of a CUDA function.
    pub misnamed_calls: u64,
}

impl Tally {
    /// Returns the first check that fails. A few faulty records are normal, and get a notice of their own.
    pub fn failed_check(&self, trace: &Trace) -> Option<&'static str> {
        let are_many = |faulty: u64, all: u64| faulty > all / 10 && faulty > u64::from(all > 1);
        if are_many(self.empty_gpu_events, self.gpu_events) || are_many(self.empty_launches, self.kernels) {
            Some("its GPU events do not have the expected fields")
        } else if are_many(trace.issues.count(ImportIssue::UnnamedKernel), self.kernels)
            || are_many(self.misnamed_calls, self.calls)
        {
            Some("the names of its kernels or calls do not resolve")
        } else if are_many(trace.issues.count(ImportIssue::InvalidGpuTime), self.gpu_events) {
            Some("its GPU events do not end after they start")
        } else if !kernels_find_launches(trace) {
            Some("its kernels do not match their launches")
        } else {
            None
        }
    }
}

/// Whether most kernels have a launch that starts before they end. Those at the start of a recording may have none.
fn kernels_find_launches(trace: &Trace) -> bool {
    let mut kinds = TextMemo::new(&trace.strings);
    let mut launches = Vec::with_capacity(trace.threads.iter().map(|thread| thread.calls.len()).sum());
    for call in trace.threads.iter().flat_map(|thread| thread.calls.iter()) {
        let kind = kinds.get(call.name, || CallKind::of(&trace.strings[call.name]));
        if matches!(kind, CallKind::KernelLaunch | CallKind::GraphLaunch) {
            launches.push((call.correlation, call.start));
        }
    }
    let launched_at = SortedMap::new(launches);
    let (mut kernels, mut found) = (0_u64, 0);
    for event in trace.gpus.iter().flat_map(|gpu| gpu.events.iter()).filter(|event| event.kind == GpuKind::Kernel) {
        kernels += 1;
        found += u64::from(launched_at.get(event.correlation).is_some_and(|start| start <= event.end));
    }
    2 * found >= kernels
}

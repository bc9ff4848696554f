//! Turns an analysis into ranked findings. Each rule keeps its condition, evidence and advice in one file.

pub mod compute;
pub mod extent;
mod feasibility;
pub mod fusion;
pub mod kernel;
pub mod phrases;
pub mod ranks;
pub mod system;

pub use feasibility::*;

use crate::analysis::Analysis;
use crate::analysis::roofline::{self, RooflinePoint};
use crate::hardware::Device;
use crate::report::{DeviceKind, RankRow, Ranks};
use crate::trace::{Gpu, Trace, Vendor};

/// Everything that a rule may look at: one GPU's trace and analysis, its device, and the other ranks.
pub struct Context<'a> {
    pub trace: &'a Trace,
    pub gpu: &'a Gpu,
    pub analysis: &'a Analysis,
    pub device: Option<&'a Device>,
    /// Where each of the analysis's rows (op signatures) lies on the roofline, if that is known.
    pub roofline_points: Vec<Option<RooflinePoint>>,
    /// The figures across ranks, if several are loaded.
    pub ranks: Option<&'a Ranks>,
    /// This GPU's row in `ranks`.
    pub own_rank: Option<&'a RankRow>,
}

impl<'a> Context<'a> {
    pub fn new(trace: &'a Trace, gpu: &'a Gpu, analysis: &'a Analysis, device: Option<&'a Device>) -> Self {
        let roofline_points = analysis.rows.iter().map(|row| roofline::rate(trace, row, device?)).collect();
        Self { trace, gpu, analysis, device, roofline_points, ranks: None, own_rank: None }
    }

    /// Adds the figures across ranks. `gpu` is this GPU's index among all that are loaded.
    pub fn with_ranks(self, ranks: Option<&'a Ranks>, gpu: usize) -> Self {
        let own_rank = ranks.and_then(|ranks| ranks.per_rank.iter().find(|row| row.gpu == gpu));
        Self { ranks, own_rank, ..self }
    }

    /// The device's vendor, from the trace or else from the device.
    pub fn vendor(&self) -> Option<Vendor> {
        let recorded = self.trace.device_record(self.gpu).and_then(|record| record.vendor);
        recorded.or(self.device.and_then(|device| device.vendor))
    }

    pub fn is_amd(&self) -> bool {
        self.vendor().map_or(self.analysis.stack.uses_hip, |vendor| vendor == Vendor::Amd)
    }

    pub fn device_kind(&self) -> DeviceKind {
        DeviceKind::of(self.vendor())
    }

    /// Rewords sentences that were written for a GPU with [`Self::device_kind`]. Names in backticks stay as they are.
    pub fn name_device(&self, sentences: &mut String) {
        let mut pieces: Vec<String> = sentences.split('`').map(str::to_owned).collect();
        for prose in pieces.iter_mut().step_by(2) {
            *prose = prose.replace("GPU", self.device_kind().noun());
        }
        *sentences = pieces.join("`");
    }

    /// Whether the trace has Python stacks or shapes, which cost host time to record.
    pub fn has_stacks_or_shapes(&self) -> bool {
        self.trace.threads_of(self.gpu).any(|(_, thread)| thread.frames.len() > 0)
            || self.analysis.rows.iter().any(|row| row.has_shapes())
    }

    /// The number of SMs or CUs, from the trace or else from the device.
    pub fn sm_count(&self) -> Option<u32> {
        self.trace
            .device_record(self.gpu)
            .and_then(|record| record.sm_count)
            .or(self.device?.sm_count)
            .filter(|&n| n > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_documented(ids: &[&str], page: &str) {
        assert!(!ids.is_empty());
        let first_cells: Vec<&str> =
            page.lines().filter_map(|line| line.strip_prefix('|')?.split('|').next()).collect();
        for id in ids {
            assert!(first_cells.iter().any(|cell| cell.contains(&format!("`{id}`"))), "no table has a row for {id}");
        }
    }

    #[test]
    fn every_kernel_rule_is_documented() {
        assert_documented(&kernel::rules::RULES.map(|rule| rule.id), include_str!("../../docs/kernels.md"));
    }

    #[test]
    fn every_system_rule_is_documented() {
        assert_documented(&system::RULES.map(|rule| rule.id), include_str!("../../docs/rules.md"));
    }

    #[test]
    fn every_fusion_rule_is_documented() {
        // These rules are the arms of a `match`, so only the source lists them all.
        let after_each_id = include_str!("fusion/rules.rs").split("id: \"").skip(1);
        let ids: Vec<&str> = after_each_id.filter_map(|rest| rest.split('"').next()).collect();
        assert_documented(&ids, include_str!("../../docs/rules.md"));
    }
}

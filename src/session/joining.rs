//! Decides whether files that are dropped on an open report belong to it.
//!
//! The new files are first read alone. If their [`Contents`] may join those of the open drop, all the files are read
//! together, and [`Session::has_joined`] says whether that was of any use.

use serde::{Deserialize, Serialize};

use super::{Options, Session};
use crate::report::{GpuChoice, Report};
use crate::trace::Nanos;

/// Ranks that start further apart than this, an hour, are of different runs.
const MAX_SKEW: u64 = 3_600_000_000_000;

/// What a drop holds, as far as that decides what may join it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Contents {
    Timelines(Timelines),
    /// Kernels or counters without a timeline.
    Table,
    /// Files that say nothing without another, such as graph captures or a model's config.
    Companions,
    /// A simulation or an export.
    Standalone,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timelines {
    /// The rank of each GPU.
    ranks: Vec<Option<u32>>,
    world_size: Option<u32>,
    start: Nanos,
    replays_graphs: bool,
    captures_graphs: bool,
}

impl Contents {
    pub fn may_join(&self, open: &Self) -> bool {
        match (self, open) {
            (Self::Standalone, _) | (_, Self::Standalone) => false,
            (Self::Timelines(new), Self::Timelines(open)) => {
                new.are_captures_of(open) || open.are_captures_of(new) || new.are_other_ranks_of(open)
            }
            // Two tables may be from before and after a change, and would be averaged.
            (Self::Table, Self::Table) => false,
            _ => true,
        }
    }

    /// Whether a new file takes the place of an open one of its name. Ranks often share a name.
    pub fn replaces_namesakes(&self) -> bool {
        !matches!(self, Self::Timelines(_))
    }
}

impl Timelines {
    fn are_captures_of(&self, other: &Self) -> bool {
        self.captures_graphs && !self.replays_graphs && other.replays_graphs
    }

    fn are_other_ranks_of(&self, other: &Self) -> bool {
        let is_new = |rank: &Option<u32>| rank.is_some() && !other.ranks.contains(rank);
        self.ranks.iter().all(is_new)
            && other.ranks.iter().all(Option::is_some)
            && self.world_size == other.world_size
            && self.start.abs_diff(other.start) < MAX_SKEW
    }
}

impl Session {
    pub fn contents(&self) -> Contents {
        let Some(trace) = self.held.as_ref().map(|held| &held.trace) else {
            return if self.auxiliary.kernel_tables.is_some() { Contents::Table } else { Contents::Standalone };
        };
        let start = trace.gpus.iter().filter_map(|gpu| gpu.events.iter().next()).map(|event| event.start).min();
        Contents::Timelines(Timelines {
            ranks: self.gpus().iter().map(|gpu| gpu.rank).collect(),
            world_size: trace.world_size,
            start: start.unwrap_or(0).saturating_add(trace.base_time),
            replays_graphs: trace.replays_graphs(),
            captures_graphs: trace.captures_graphs(),
        })
    }

    /// Whether this session, which read the `added` files together with those of `before`, made one whole of them.
    /// `report` is its own.
    pub fn has_joined(&self, before: &Self, added: usize, report: &Report) -> bool {
        let tables = |session: &Self| session.auxiliary.kernel_tables.as_ref().map_or(0, |tables| tables.files.len());
        let pairs_counters = self.held.is_some() && tables(self) > 0 && (before.held.is_none() || tables(before) == 0);
        let is_measured = report.kernels.iter().flat_map(|kernel| &kernel.launches).any(|it| it.counters.is_some());
        self.skipped.len() < before.skipped.len() + added && (is_measured || !pairs_counters)
    }

    /// The options of another drop with some of the same files, for this one. A step or range stays with its GPU,
    /// which is `shown`, and goes if that has gone.
    pub fn carry_over(&self, options: &Options, shown: Option<&GpuChoice>) -> Options {
        let is_same = |gpu: &GpuChoice| {
            shown.is_some_and(|shown| (shown.rank, shown.device, shown.events) == (gpu.rank, gpu.device, gpu.events))
        };
        let is_chosen = options.gpu.is_some() || options.step.is_some() || options.range.is_some();
        match self.gpus().iter().position(is_same) {
            Some(gpu) if is_chosen && (options.gpu.is_some() || gpu != self.default_gpu()) => {
                Options { gpu: Some(gpu), ..options.clone() }
            }
            Some(_) => options.clone(),
            None => Options { gpu: None, step: None, range: None, filter: None, ..options.clone() },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::ranks::tests::four_ranks;
    use crate::testing::{SQUARE, one_op, open};

    fn ranks(numbers: &[usize]) -> Session {
        let texts: Vec<String> = numbers.iter().map(|&rank| four_ranks()[rank].json()).collect();
        open(&texts.iter().map(|text| ("trace.json", text.as_str())).collect::<Vec<_>>())
    }

    #[test]
    fn only_new_ranks_of_the_same_run_may_join() {
        let open_ranks = ranks(&[0, 1]).contents();
        assert!(ranks(&[2]).contents().may_join(&open_ranks));
        assert!(!ranks(&[1, 2]).contents().may_join(&open_ranks));

        let Contents::Timelines(third) = ranks(&[2]).contents() else { panic!("no timeline") };
        let next_day = Timelines { start: third.start + 24 * MAX_SKEW as Nanos, ..third.clone() };
        for other_run in [next_day, Timelines { world_size: Some(64), ..third }] {
            assert!(!Contents::Timelines(other_run).may_join(&open_ranks));
        }
        let unnumbered = open(&[("trace.json", &one_op("aten::mm", SQUARE, "gemm", 400.0).json())]).contents();
        assert!(!unnumbered.may_join(&unnumbered) && !unnumbered.may_join(&open_ranks));
    }

    #[test]
    fn a_step_stays_with_its_rank_and_goes_with_it() {
        let (options, shown) = (Options { step: Some(0), ..Options::default() }, &ranks(&[2]).gpus()[0]);
        let kept = ranks(&[0, 2]).carry_over(&options, Some(shown));
        assert_eq!((kept.gpu, kept.step), (Some(1), Some(0)));
        assert_eq!(ranks(&[0, 2]).carry_over(&Options::default(), Some(shown)), Options::default());
        assert_eq!(ranks(&[0, 1]).carry_over(&kept, Some(shown)), Options::default());
    }
}

//! Analysis across ranks. Each rank is reduced to a [`Summary`], and the summaries are matched collective by collective.

mod align;
mod assignment;
mod collective;
mod describer;
mod matching;
mod pre_collective;
mod straggler;
mod summary;
#[cfg(test)]
pub mod tests;
mod traffic;
mod waiting;

pub use assignment::{Candidate, RankAssignment};
pub use collective::{CollectiveCall, CollectiveKind};
pub use describer::Describer;
pub use matching::ProcessGroup;
pub use straggler::{Activity, Straggler};
pub use summary::Summary;
use waiting::Waiting;

use crate::report::{CollectiveRow, RankRow};

/// The collectives of several ranks, matched with one another.
pub struct RankAnalysis<'a> {
    pub assignment: RankAssignment<'a>,
    pub groups: Vec<ProcessGroup<'a>>,
    /// The rank that waits least, or `None` if no collective could be matched.
    pub straggler: Option<Straggler<'a>>,
    /// Each rank's time in collectives, in the order of `assignment.present`.
    waiting: Vec<Waiting>,
}

impl<'a> RankAnalysis<'a> {
    pub fn of(assignment: RankAssignment<'a>) -> Self {
        let summaries: Vec<&Summary> = assignment.summaries().collect();
        let groups = matching::process_groups(&summaries);
        let waiting = waiting::by_rank(&groups, summaries.len());
        let straggler = Straggler::find(&summaries, &groups, &waiting);
        Self { assignment, groups, straggler, waiting }
    }

    /// Each rank's timeline, with its time in collectives split into waiting and transfer.
    pub fn per_rank(&self) -> Vec<RankRow> {
        let mut rows = Vec::new();
        for (&assignment::AssignedRank { rank, candidate: Candidate { gpu, summary, .. } }, waiting) in
            self.assignment.present.iter().zip(&self.waiting)
        {
            let known_ms = |time: f64| (waiting.collectives > 0).then_some(time / 1e6);
            rows.push(RankRow {
                rank,
                gpu,
                timeline_ms: summary.timeline_ms,
                wait_ms: known_ms(waiting.wait),
                exposed_wait_ms: known_ms(waiting.exposed_wait),
                transfer_ms: known_ms(waiting.transfer),
                collectives: waiting.collectives,
                arrived_last: waiting.arrived_last,
            });
        }
        rows
    }

    /// The collectives by kind and size, with the share of a link of `link_gb_s` that each reaches.
    pub fn collectives(&self, link_gb_s: Option<f64>) -> Vec<CollectiveRow> {
        traffic::rows(&self.groups, link_gb_s)
    }
}

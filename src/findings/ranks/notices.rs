//! Notices on what limits the figures across ranks: missing traces, unrelated clocks and unmatched collectives.

use std::collections::BTreeSet;

use crate::analysis::ranks::{CollectiveKind, ProcessGroup, RankAnalysis, RankAssignment};
use crate::math::percent;
use crate::report::{Notice, NoticeCode};
use crate::text::{capitalised, count, counted, duration, listed, percentage};

const RANKS_NAMED: usize = 8;
/// Recordings start and stop a few collectives apart; more than this share means that something else is wrong.
const MAX_UNMATCHED_PERCENT: f64 = 20.0;

/// Every notice that needs at least two ranks.
pub fn of(analysis: &RankAnalysis) -> Vec<Notice> {
    let notices = [
        missing_ranks(&analysis.assignment),
        unnumbered_ranks(&analysis.assignment),
        shifted_clocks(analysis),
        unaligned_ranks(analysis),
        unmatched_collectives(analysis),
        missing_sizes(&analysis.groups),
    ];
    notices.into_iter().flatten().collect()
}

pub fn repeated_ranks(assignment: &RankAssignment) -> Option<Notice> {
    if assignment.repeated.is_empty() {
        return None;
    }
    let message = format!(
        "There is more than one trace of {}. Of each rank, the one nearest in time to the GPU analysed is used.",
        rank_list(assignment.repeated.iter().map(|&rank| rank.into()), assignment.repeated.len() as u64)
    );
    Some(Notice::warning(NoticeCode::RepeatedRank, message))
}

fn missing_ranks(assignment: &RankAssignment) -> Option<Notice> {
    let missing = assignment.world_size - assignment.present.len() as u64;
    if missing == 0 {
        return None;
    }
    let message = format!(
        "Of {}, there is no trace of {}. Time spent waiting for a missing rank counts as communication, and the true \
         straggler may be missing.",
        counted(assignment.world_size, "rank"),
        rank_list(assignment.missing(), missing)
    );
    Some(Notice::warning(NoticeCode::MissingRanks, message))
}

fn unnumbered_ranks(assignment: &RankAssignment) -> Option<Notice> {
    let message = if assignment.is_numbered_by_order {
        "The traces do not say which rank they are, so ranks are numbered in order of file name and device.".to_owned()
    } else if assignment.unnumbered > 0 {
        format!(
            "The figures across ranks leave out {} with no rank number.",
            counted(assignment.unnumbered as u64, "GPU")
        )
    } else {
        return None;
    };
    Some(Notice::warning(NoticeCode::UnnumberedRanks, message))
}

fn shifted_clocks(analysis: &RankAnalysis) -> Option<Notice> {
    let shifted = || analysis.groups.iter().flat_map(|group| &group.ranks).filter(|rank| rank.offset != 0);
    let largest = shifted().map(|rank| rank.offset.unsigned_abs()).max()?;
    let message = format!(
        "The ranks' clocks differ by up to {}. The times of {} were shifted so that collectives end together.",
        duration(largest as f64),
        ranks_at(&analysis.assignment, &shifted().map(|shifted| shifted.rank).collect())
    );
    Some(Notice::warning(NoticeCode::UnrelatedClocks, message))
}

fn unaligned_ranks(analysis: &RankAnalysis) -> Option<Notice> {
    let unaligned: BTreeSet<usize> =
        analysis.groups.iter().filter(|group| group.is_unaligned).map(|group| group.ranks[0].rank).collect();
    if unaligned.is_empty() {
        return None;
    }
    let message = format!(
        "The collectives of {} line up with no other rank's, so waiting cannot be told from communication there. The \
         clocks are unrelated, or the traces are of different steps or runs. Record the same steps on every rank.",
        ranks_at(&analysis.assignment, &unaligned)
    );
    Some(Notice::warning(NoticeCode::UnrelatedClocks, message))
}

fn unmatched_collectives(analysis: &RankAnalysis) -> Option<Notice> {
    let all: usize = analysis.assignment.summaries().map(|summary| summary.collectives.len()).sum();
    let matched: usize = analysis.groups.iter().flat_map(|group| &group.ranks).map(|rank| rank.parts.len()).sum();
    let unmatched = percent((all - matched) as f64, all as f64);
    if unmatched <= MAX_UNMATCHED_PERCENT {
        return None;
    }
    let message = format!(
        "{} of the collectives are not in every rank's trace and are left out, so the waiting is understated.",
        capitalised(&percentage(unmatched))
    );
    Some(Notice::warning(NoticeCode::UnmatchedCollectives, message))
}

fn missing_sizes(groups: &[ProcessGroup]) -> Option<Notice> {
    let parts = groups.iter().flat_map(|group| &group.ranks).flat_map(|rank| &rank.parts);
    let calls = parts.map(|part| part.call).filter(|call| call.kind != CollectiveKind::Barrier);
    let all = calls.clone().count();
    let without_size = calls.filter(|call| call.bytes.is_none()).count();
    if without_size == 0 {
        return None;
    }
    let message = format!(
        "{} of the collectives have no message size, so their bandwidth is unknown. Only PyTorch's profiler records \
         sizes, and not for every kind of launch.",
        capitalised(&percentage(percent(without_size as f64, all as f64)))
    );
    Some(Notice { code: NoticeCode::NoMessageSizes, message, warning: without_size == all })
}

/// Names the ranks at these indices of `assignment.present`.
fn ranks_at(assignment: &RankAssignment, indices: &BTreeSet<usize>) -> String {
    rank_list(indices.iter().map(|&index| assignment.rank_number(index).into()), indices.len() as u64)
}

/// Names `total` ranks: `rank 2`, `ranks 1 and 3`, or the first few and how many more there are.
fn rank_list(numbers: impl Iterator<Item = u64>, total: u64) -> String {
    let mut names: Vec<String> = numbers.take(RANKS_NAMED).map(|rank| rank.to_string()).collect();
    if total > names.len() as u64 {
        names.push(format!("{} more", count(total - names.len() as u64)));
    }
    format!("{} {}", if total == 1 { "rank" } else { "ranks" }, listed(&names))
}

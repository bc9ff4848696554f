//! One rank that the others wait for.

use super::{CheckResult, Remedy, Rule, SystemFinding, evidence, metric};
use crate::findings::{Chance, Context, Effort, ExperimentKind, Feasibility};
use crate::report::{Finding, Ranks};
use crate::text::{duration_ms, percentage};

pub const RULE: Rule = Rule { id: "straggler", name: "Straggler", check };

const FEASIBILITY: Feasibility = Feasibility {
    chance: Chance::Likely,
    effort: Effort::Hours,
    reason: "the other ranks already do the same work in less time",
    alternative_explanation: "the straggler has more work to do, which can only be moved to the others",
    experiment: ExperimentKind::NewTrace,
};

fn time(milliseconds: Option<f64>) -> String {
    duration_ms(milliseconds.unwrap_or(0.0))
}

fn check(context: &Context) -> CheckResult {
    let Some(ranks) = context.ranks else { return CheckResult::NotApplicable };
    let Some(rank) = ranks.holding_up() else {
        return match ranks.straggler {
            Some(_) => CheckResult::Passed(ranks.verdict.clone()),
            None => CheckResult::CouldNotRun(ranks.verdict.clone()),
        };
    };
    let (longest, share) = (time(ranks.longest_wait_ms), ranks.saving_percent());
    let saving = format!("{} ({} of total time)", time(ranks.saving_ms), percentage(share));
    let main = ranks.meanwhile.first();
    let doing = main.map(|main| format!(" For {} of its delay it was {}.", percentage(main.percent), main.activity));
    let metrics = vec![
        metric("Straggler", format!("Rank {rank}"), true),
        metric("Longest total wait of a rank", longest.clone(), true),
        metric("Saving if it were on time", saving.clone(), true),
    ];
    let finding = Finding {
        rule: RULE.id.to_owned(),
        title: format!("The other ranks wait for rank {rank}"),
        impact: None,
        insight: format!(
            "Over the whole recording, ranks wait up to {longest} in collectives, mostly for rank {rank}.{}",
            doing.unwrap_or_default()
        ),
        action: action(ranks, rank),
        identification: format!("Rank {rank} has the least total wait, and its being on time would save {saving}."),
        reasoning: "A collective cannot finish until the last rank has joined it, so every rank runs at the pace of \
                    the slowest. The others' traces show that time as communication."
            .to_owned(),
        resolution: "Once it arrives with the others, their collectives shrink to the transfer itself.".to_owned(),
        evidence: evidence(share, metrics, &["ranks"]),
    };
    CheckResult::Flagged(Box::new(SystemFinding { finding, remedy: Remedy::FixStraggler, feasibility: FEASIBILITY }))
}

/// What to do about the straggler, which depends on whether its GPU or its host was late.
pub fn action(ranks: &Ranks, rank: u32) -> String {
    let advice = if ranks.meanwhile.first().is_some_and(|main| !main.gpu_idle) {
        format!(
            "Even out the work, such as batch and sequence lengths or experts, and check the clocks and temperature \
             of rank {rank}'s GPU."
        )
    } else {
        format!(
            "Move the extra host work of rank {rank} out of the step, and check that it has as many CPU cores and as \
             quick a data source as the others."
        )
    };
    format!("{advice} Tuning or overlapping the collectives would not shorten the wait.")
}

/// A sentence on what the other ranks say about this one's time in collectives.
pub fn waiting_or_link(context: &Context) -> String {
    match context.own_rank.filter(|row| row.collectives > 0) {
        Some(row) => format!(
            "Compared with the other ranks, this one's collectives are {} of waiting and {} of transfer.",
            time(row.wait_ms),
            time(row.transfer_ms)
        ),
        None => "One rank's trace cannot tell a slow link from waiting for another rank.".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use crate::analysis::ranks::tests::{four_ranks, report};

    #[test]
    fn the_communication_finding_points_at_the_straggler_only_when_it_is_loaded() {
        let advice = |ranks| -> Vec<String> {
            report(ranks)
                .findings
                .system
                .into_iter()
                .map(|flagged| format!("{}: {}", flagged.rule, flagged.action))
                .collect()
        };
        let ranks = four_ranks();
        let all = advice(&ranks).join("\n");
        assert!(all.contains("straggler: Move the extra host work of rank 2"), "{all}");
        assert!(all.contains("blocking-communication: Move the extra host work of rank 2"), "{all}");
        assert!(!advice(&ranks[..2]).concat().contains("rank 2"));
    }
}

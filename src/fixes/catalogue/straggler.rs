//! Bring the one rank that the others wait for up to their pace.

use super::prelude::*;
use crate::findings::system::straggler;
use crate::report::{FindingRef, Tier};

/// The share of the straggler's delay that goes.
const DELAY_REMOVED: Estimate = Estimate::new(0.9, 1.0, 1.0);

pub const FIX: Fix = Fix {
    id: "straggler",
    name: "Fix the slowest rank",
    kind: LeverKind::Straggler,
    bound: "the slowest rank",
    rules: &[],
    remedy: Some(Remedy::FixStraggler),
    includes: &["slow-collective", "bucket-gradients", "overlap-collectives"],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "the other ranks already do the same work in less time",
        alternative_explanation: "the straggler has more work to do, which can only be moved to the others",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let ranks = inputs.context.ranks?;
    let Some(rank) = ranks.holding_up() else {
        return ranks.straggler.and_then(|_| ruled_out("The ranks keep pace: none holds the others up for long."));
    };
    let saved = (ranks.saving_percent() / 100.0).min(0.999);
    let main = ranks.meanwhile.first();
    let waits = inputs.diagnoses.system.iter().position(|flagged| flagged.remedy == Remedy::Communicate);
    Plan {
        title: format!("Remove the delay of rank {rank}"),
        problem: format!(
            "The ranks wait for rank {rank}, which costs {} of the recording's time.",
            percentage(ranks.saving_percent())
        ),
        details: main
            .map(|main| format!("For {} of its delay it was {}.", percentage(main.percent), main.activity))
            .unwrap_or_default(),
        action: straggler::action(ranks, rank),
        location: Some(
            main.map_or(format!("Rank {rank}"), |main| format!("Rank {rank}, where it was {}", main.activity)),
        ),
        // The figure comes from all the ranks' arrivals at each collective. One rank's replay cannot give it.
        edits: vec![Edit::ScaleStep(DELAY_REMOVED.map(|share| 1.0 - share * saved))],
        assumption: "it arrives at each collective with the next slowest rank".into(),
        also_removes: waits.map(|index| FindingRef { tier: Tier::System, rank: index + 1 }).into_iter().collect(),
        ..Plan::default()
    }
    .applies()
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    use crate::analysis::ranks::tests::{four_ranks, report};

    #[test]
    fn a_straggler_takes_the_lever_from_communication() {
        let report = report(&four_ranks());
        let lever = report.lever_fix().unwrap();
        assert_eq!(lever.id, "straggler");
        assert!((lever.speedup.unwrap() - 32.5 / 14.5).abs() < 1e-9, "{lever:?}");
        assert_eq!(report.advised_fixes().filter(|fix| fix.id.contains("collective")).count(), 0);
    }

    #[test]
    fn ranks_that_keep_pace_have_none_and_one_rank_cannot_show_one() {
        assert_eq!(report(&four_ranks()[..2]).fix("straggler").unwrap().status, TooSmall);
        assert_eq!(report(&four_ranks()[..1]).fix("straggler"), None);
    }
}

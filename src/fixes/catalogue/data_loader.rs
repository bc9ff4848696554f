//! Give the data loader more workers, so that the next batch is ready when a step ends.

use super::prelude::*;
use crate::analysis::gaps::Cause;
use crate::fixes::pauses::{self, Pauses};
use crate::report::{FindingRef, Tier};

/// How much faster four times the workers make batches. They share cores, memory and storage.
const LOADER_SPEEDUP: Estimate = Estimate::new(1.85, 2.8, 3.65);

pub const FIX: Fix = Fix {
    id: "data-loader",
    name: "More loader workers",
    kind: LeverKind::Host,
    bound: "the data loader",
    rules: &[],
    remedy: Some(Remedy::RemoveHostWork(Cause::DataLoading)),
    includes: &[],
    feasibility: Feasibility {
        chance: Chance::Likely,
        effort: Effort::Hours,
        reason: "it is a setting, if the machine has the cores",
        alternative_explanation: "the loader is limited by storage or by the number of cores",
        experiment: ExperimentKind::NewTrace,
    },
    assess,
};

fn assess(inputs: &Inputs) -> Option<Assessment> {
    let step = &inputs.step;
    let has_workers = inputs.stack.loader_has_workers;
    let named = pauses::steady_gaps(inputs, |gap| gap.cause == Cause::DataLoading);
    let inferred = if named.is_empty() { Pauses::find(inputs).before_input } else { Vec::new() };
    let in_loader = inputs.program.map_or(0.0, |program| program.host_time_in(Cause::DataLoading));
    let waiting = step.times.idle_in(Cause::DataLoading) + pauses::time_of(inputs, &inferred);
    let keeps_up = "The loader's workers keep up: the GPU hardly waits for them.";
    if in_loader == 0.0 && waiting == 0.0 {
        return has_workers.filter(|&has| has).and_then(|_| in_use(keeps_up));
    }

    let mut no_wait = vec![Edit::ScaleHostWork(Cause::DataLoading, Estimate::exactly(0.0))];
    no_wait.extend(inferred.iter().map(|gap| Edit::RemovePause(gap.next)));
    // Workers run all the time, so a batch now takes them a whole step. Without workers it takes what the trace shows.
    let period = if has_workers == Some(false) { in_loader.max(waiting) } else { step.times.total };
    let slowest = Edit::LoaderPeriod(LOADER_SPEEDUP.map(|speedup| period / speedup));
    let (title, workers) = match has_workers {
        Some(false) => ("Load data in worker processes", "Set `num_workers` to 4 or more"),
        _ => ("Give the data loader four times the workers", "Raise `num_workers` to four times its value"),
    };
    Plan {
        title: title.into(),
        problem: format!("The GPU waits for data for {}.", step.part(waiting)),
        details: match has_workers {
            _ if !inferred.is_empty() => "No range names a loader, but each wait ends with the copy of a batch.".into(),
            Some(false) => "The loader runs in the main process, so it and the launches take turns.".into(),
            _ => String::new(),
        },
        action: if inputs.stack.is_pytorch() {
            format!("{workers}, as far as there are free cores. If it still waits, decode and resize ahead of time or on the GPU.")
        } else {
            "Prepare batches in four times as many threads or processes, a few steps ahead of the GPU.".into()
        },
        location: pauses::location_of(inputs, if inferred.is_empty() { &named } else { &inferred }),
        code: Snippet::python(code_for(has_workers)).filter(|_| inputs.stack.is_pytorch()),
        edits: [&no_wait[..], &[slowest]].concat(),
        assumption: "there are free cores, so that the loader makes batches two to four times as fast".into(),
        ceiling: no_wait,
        chance: (!inferred.is_empty()).then_some(Chance::Even),
        partly_in_use: has_workers.filter(|&has| has).map(|_| keeps_up.into()),
        also_removes: if inferred.is_empty() { Vec::new() } else { idle_finding(inputs) },
        ..Plan::default()
    }
    .applies()
}

fn code_for(has_workers: Option<bool>) -> String {
    let workers = if has_workers == Some(false) { "4" } else { "4 * max(1, workers)" };
    format!(
        "loader = DataLoader(dataset, batch_size=batch_size,\n                    num_workers={workers}, persistent_workers=True)"
    )
}

/// The finding on idle time, where it could not tell that a loader is the cause.
fn idle_finding(inputs: &Inputs) -> Vec<FindingRef> {
    let position = inputs.diagnoses.system.iter().position(|flagged| flagged.finding.rule == "idle");
    position.map(|index| FindingRef { tier: Tier::System, rank: index + 1 }).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use crate::fixes::testing::*;

    /// A step loads for `load` µs, copies the batch and computes for 10 ms.
    fn training(loader: Option<&str>, load: f64, batch_bytes: u64) -> Script {
        steps(|script| {
            match loader {
                Some(name) => script.annotation(name, |script| script.host(load)),
                None => script.host(load),
            }
            script.copy("Memcpy HtoD (Pinned -> Device)", batch_bytes, 10.0);
            script.kernel(BF16_GEMM, 10_000.0);
            script.synchronise();
        })
    }
    const IN_PROCESS: &str = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__";
    const WORKERS: &str = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__";

    #[test]
    fn a_wait_that_workers_can_hide_goes_altogether() {
        assert_proposed(&training(Some(IN_PROCESS), 5_000.0, 1 << 20), "data-loader", 1.5);
        assert_proposed(&training(Some("Data loading"), 5_000.0, 1 << 20), "data-loader", 1.5);
    }

    #[test]
    fn a_far_slower_loader_stays_the_limit() {
        let script = training(Some(WORKERS), 190_000.0, 1 << 20);
        assert_eq!(assert_proposed(&script, "data-loader", 2.8).pricing.unwrap().next_limit, "the data loader");
        assert!(script.report().next_lever.unwrap().best_case_speedup > 19.0);
    }

    #[test]
    fn workers_that_keep_up_are_in_use() {
        assert_status(&training(Some(WORKERS), 120.0, 1 << 20), "data-loader", InUse);
    }

    #[test]
    fn an_unnamed_pause_is_a_loader_only_before_the_copy_of_a_batch() {
        assert_proposed(&training(None, 5_000.0, 1 << 20), "data-loader", 1.5);
        assert_not_proposed(&training(None, 5_000.0, 8), "data-loader");
    }
}

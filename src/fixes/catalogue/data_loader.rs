//! Give the data loader more workers, so that the next batch is ready when a step ends.

use super::prelude::*;
use crate::analysis::gaps::Cause;
use crate::fixes::pauses::{self, Pauses};
use crate::math::percent;
use crate::report::{FindingRef, Tier};
use crate::trace::Interval;

/// How much faster four times the workers make batches. They share cores, memory and storage.
const LOADER_SPEEDUP: Estimate = Estimate::new(1.85, 2.8, 3.65);
/// Workers that finish together stall the program once in as many steps as there are workers.
const ENOUGH_STEPS: usize = 30;
const MIN_ONCE_PERCENT: f64 = 15.0;

pub const FIX: Fix = Fix {
    id: "data-loader",
    name: "Loader workers",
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
    let (analysis, times) = (inputs.context.analysis, &step.times);
    let for_thread = inputs.program.map(|program| program.loader_waits(analysis)).unwrap_or_default();
    let waiting = (times.idle_in(Cause::DataLoading) + pauses::time_of(inputs, &inferred))
        .max(pauses::idle_for_loader_thread(analysis, inputs.program, times));
    if let Some(question) = wait_seen_once(inputs).filter(|question| question.percent > step.percent(waiting)) {
        return question.cannot_tell();
    }
    let keeps_up = "The loader's workers keep up: the GPU hardly waits for them.";
    if in_loader == 0.0 && waiting == 0.0 {
        return has_workers.filter(|&has| has).and_then(|_| in_use(keeps_up));
    }

    let mut no_wait = vec![Edit::ScaleHostWork(Cause::DataLoading, Estimate::exactly(0.0))];
    no_wait.extend(inferred.iter().map(|gap| Edit::RemovePause(gap.next)));
    no_wait.extend(for_thread.iter().map(|wait| Edit::RemovePause(wait.next)));
    // Workers run all the time, so a batch now takes them a whole step. Without workers it takes what the trace shows.
    let period = if has_workers == Some(false) { in_loader.max(waiting) } else { step.times.total };
    let slowest = Edit::LoaderPeriod(LOADER_SPEEDUP.map(|speedup| period / speedup));
    let (title, workers) = match has_workers {
        _ if !for_thread.is_empty() => (
            "Give the data loader four times the threads",
            "Raise the loader's thread count (`num_threads` in DALI) to four times its value",
        ),
        Some(false) => ("Load data in worker processes", "Set `num_workers` to 4 or more"),
        _ => ("Give the data loader four times the workers", "Raise `num_workers` to four times its value"),
    };
    Plan {
        title: title.into(),
        problem: format!("The GPU waits for data for {}.", step.part(waiting)),
        details: match has_workers {
            _ if !for_thread.is_empty() => "Each wait ends when another thread has launched its work.".into(),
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
        code: Snippet::python(code_for(has_workers)).filter(|_| inputs.stack.is_pytorch() && for_thread.is_empty()),
        edits: [&no_wait[..], &[slowest]].concat(),
        assumption: "there are free cores, so that the loader makes batches two to four times as fast".into(),
        ceiling: no_wait,
        chance: (!inferred.is_empty() || !for_thread.is_empty()).then_some(Chance::Even),
        partly_in_use: has_workers.filter(|&has| has).map(|_| keeps_up.into()),
        also_removes: if inferred.is_empty() && for_thread.is_empty() { Vec::new() } else { idle_finding(inputs) },
        ..Plan::default()
    }
    .applies()
}

/// A long wait in the loader that the steady steps leave out, in a trace that is too short to show whether it recurs.
fn wait_seen_once(inputs: &Inputs) -> Option<Question> {
    let (analysis, steps) = (inputs.context.analysis, inputs.context.analysis.steps.list.len());
    let time = match analysis.one_off_gap() {
        Some(gap) if gap.cause == Cause::DataLoading && steps < ENOUGH_STEPS => gap.length(),
        _ if steps == 1 && analysis.chosen.is_none() => {
            let (thread, mut parts) = (analysis.events.first()?.launch()?.thread, Vec::new());
            analysis.idle.activities.split(thread, Interval::new(0, analysis.window.start), &mut parts);
            parts.iter().filter(|part| part.cause == Cause::DataLoading).map(|part| part.time).sum()
        }
        _ => return None,
    } as f64;
    let percent = percent(time, time + steps as f64 * inputs.step.times.total);
    (percent >= MIN_ONCE_PERCENT).then(|| Question {
        evidence: format!(
            "The program waits once for data, for {}. With only {}, the trace cannot tell whether that recurs.",
            duration(time),
            counted(steps as u64, "step"),
        ),
        how_to_record: format!("Record {ENOUGH_STEPS} steps or more, from the middle of an epoch."),
        code: None,
        percent,
    })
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
    fn no_other_change_beats_slow_workers() {
        let blocked = steps(|script| {
            script.annotation(WORKERS, |script| script.host(20_000.0));
            script.kernel("ampere_sgemm_128x64_tn", 10_000.0);
            script.synchronise();
        });
        assert_eq!(assert_status(&blocked, "mixed-precision", TooSmall).speedup, Some(1.0));
    }

    #[test]
    fn a_loader_s_own_thread_is_seen_through_its_kernels() {
        // The loader needs 24 ms for a batch, and the model 8 ms.
        let script = steps(|script| {
            script.repeat(8, |script| {
                script.host(3_000.0);
                script.on_thread(2, |script| script.on_stream(20, |script| script.launch("decode_jpeg", 60.0)));
            });
            script.repeat(16, |script| script.kernel(BF16_GEMM, 500.0));
            script.blocking_copy("Memcpy DtoH (Device -> Pinned)", 4, 2.0);
        });
        assert!(assert_proposed(&script, "data-loader", 2.8).title.contains("threads"));
        assert_not_proposed(&script, "remove-sync");
    }

    #[test]
    fn one_stall_in_a_few_steps_or_before_a_single_step_is_an_open_question() {
        for (count, stalled) in [(8, 4), (1, 0)] {
            let mut script = Script::h100();
            for step in 0..count {
                script.annotation(&format!("ProfilerStep#{step}"), |script| {
                    script.annotation(WORKERS, |script| script.host(if step == stalled { 60_000.0 } else { 50.0 }));
                    script.kernel(BF16_GEMM, 10_000.0);
                    script.synchronise();
                });
            }
            assert!(assert_status(&script, "data-loader", CannotTell).advice().contains("30 steps"));
            assert_eq!(script.report().open_question.as_deref(), Some("data-loader"));
        }
    }

    #[test]
    fn workers_that_keep_up_are_in_use() {
        assert_status(&training(Some(WORKERS), 120.0, 1 << 20), "data-loader", InUse);
    }

    #[test]
    fn an_unnamed_pause_is_a_loader_only_before_the_copy_of_a_batch() {
        assert_proposed(&training(None, 5_000.0, 1 << 20), "data-loader", 1.5);
        assert_proposed(&training(None, 5_000.0, 8_192), "data-loader", 1.5);
        assert_not_proposed(&training(None, 5_000.0, 8), "data-loader");
    }
}

//! Everything that was skipped, repaired, guessed or missing, in words.

use super::checks::{self, ModelCoverage};
use crate::analysis::gaps::Cause;
use crate::analysis::launches::measured::is_measured;
use crate::findings::{Context, extent};
use crate::hardware::{Certainty, Detection, Device};
use crate::math::percent;
use crate::report::{Inference, Notice, NoticeCode};
use crate::text::{counted, duration, listed, percentage};
use crate::trace::ImportIssue;

/// Missing kernels get a warning, and not just a remark, from this percentage of total time.
const MISSING_WARNING_PERCENT: f64 = 1.0;
/// What the steady state leaves out gets a warning from this percentage of total time.
const LEFT_OUT_WARNING_PERCENT: f64 = 10.0;

pub fn of(
    context: &Context,
    device: &Detection,
    coverage: &ModelCoverage,
    inference: Option<&Inference>,
) -> Vec<Notice> {
    let mut notices: Vec<Notice> =
        context.trace.issues.iter().map(|(issue, count)| import_issue(issue, count)).collect();
    notices.extend(of_device(device));
    if coverage.lacks_shapes() && context.analysis.rows.iter().any(is_measured) {
        notices.push(super::launches::rated_by_counters_notice(coverage.shapeless, coverage.rated));
    } else if coverage.lacks_shapes() {
        notices.push(no_shapes(context, coverage, inference));
    }
    notices.extend(super::inference::mismatch_notice(context));
    if let Some(message) = extent::left_out(context) {
        let warning = extent::left_out_percent(context) >= LEFT_OUT_WARNING_PERCENT;
        notices.push(Notice { warning, ..Notice::remark(NoticeCode::LeftOut, message) });
    }
    notices.extend(missing_work(context));
    notices.extend(capture_matches(context));
    if let Some(error) = checks::category_error(context) {
        let message = format!(
            "Category times add up to {} of the computation time, because streams overlap and rows include their \
             copies. Shares and scores count each moment once.",
            percentage(100.0 + error),
        );
        notices.push(Notice::warning(NoticeCode::OverlappingStreams, message));
    }
    for notice in &mut notices {
        context.name_device(&mut notice.message);
    }
    notices
}

fn no_shapes(context: &Context, coverage: &ModelCoverage, inference: Option<&Inference>) -> Notice {
    let shapeless = percentage(coverage.shapeless);
    let mut message = if coverage.has_inferred_work() {
        let (inferred, unknown) = (percentage(coverage.inferred), percentage(coverage.unknown));
        format!(
            "{shapeless} of kernel time has no tensor shapes. The work of {inferred} is inferred, and {unknown} has no roofline."
        )
    } else {
        format!(
            "{shapeless} of kernel time has no tensor shapes, so it has no roofline and its scores are estimates from size alone."
        )
    };
    let how_to_record = coverage.how_to_get_shapes(context);
    message += &match inference.and_then(|inference| inference.request.as_ref()) {
        Some(request) => format!(" {} A new recording would do too: {how_to_record}", request.sentence),
        None if coverage.lacks_work() => format!(" {how_to_record}"),
        None => format!(" For recorded figures: {how_to_record}"),
    };
    Notice { warning: coverage.lacks_work(), ..Notice::remark(NoticeCode::NoShapes, message) }
}

pub fn of_device(device: &Detection) -> Option<Notice> {
    match device.certainty {
        Certainty::Unknown => Some(Notice::warning(NoticeCode::UnknownDevice, device.explanation.clone())),
        Certainty::Guessed => Some(Notice::warning(NoticeCode::GuessedDevice, device.explanation.clone())),
        Certainty::Named => None,
        Certainty::Chosen => {
            let doubts = device.peaks.as_ref()?.implausible_figures();
            let message = format!("{} Efficiencies and scores rest on the figures as given.", doubts.join(" "));
            (!doubts.is_empty()).then(|| Notice::warning(NoticeCode::ImplausiblePeak, message))
        }
    }
}

/// Warns if the trace ran on another device than the `chosen` one.
pub fn contradicted_device(detected: &Detection, chosen: &Device) -> Option<Notice> {
    let own = detected.peaks.as_ref().filter(|_| detected.contradicts(chosen))?;
    let option = chosen.id.as_ref().map_or("--project".to_owned(), |id| format!("--project {id}"));
    let message = format!(
        "The trace ran on the {}, so its times are not those of the {}, and efficiencies against that device's peaks \
         mean nothing. To see how the step would run there, use `{option}`, or Another GPU on the page.",
        own.name, chosen.name
    );
    Some(Notice::warning(NoticeCode::ContradictedDevice, message))
}

pub fn without_projection(other: &Device) -> Notice {
    let message = format!(
        "The step is not projected to the {}. That needs a trace from a GPU whose peaks are known, so if it is from a \
         GPU, say which one it ran on.",
        other.name
    );
    Notice::warning(NoticeCode::NoProjection, message)
}

fn import_issue(issue: ImportIssue, count: u64) -> Notice {
    let of = |noun: &str| counted(count, noun);
    match issue {
        ImportIssue::CutShort => Notice::warning(
            NoticeCode::PartialFile,
            "The file is cut off or damaged. Every whole event before that point was read; the rest is missing."
                .to_owned(),
        ),
        ImportIssue::SeveralDocuments => Notice::warning(
            NoticeCode::PartialFile,
            "The file holds more than one trace, as when several ranks write to one path. Every whole event was read."
                .to_owned(),
        ),
        ImportIssue::MixedProcesses => Notice::warning(
            NoticeCode::PartialFile,
            "The file mixes the events of several processes, as when ranks write to one path and overwrite parts of \
             each other's trace. Each may then lack work, so do not trust the idle time or the totals. Put the rank in \
             the file's name, and profile again."
                .to_owned(),
        ),
        ImportIssue::OtherTables => super::launches::other_tables_notice(),
        ImportIssue::UnreadableEvent => {
            Notice::warning(NoticeCode::PartialFile, format!("Skipped as unreadable: {}.", of("damaged event")))
        }
        ImportIssue::UnreadableHeader => {
            Notice::remark(NoticeCode::Repaired, format!("Skipped outside the event list: {}.", of("damaged value")))
        }
        ImportIssue::RepairedText => Notice::remark(
            NoticeCode::Repaired,
            format!("Repaired for raw quotes, backslashes or invalid bytes: {}.", of("string")),
        ),
        ImportIssue::RepairedSyntax => Notice::remark(
            NoticeCode::Repaired,
            format!("Repaired for decimal commas, bare words or stray commas: {}.", of("event")),
        ),
        ImportIssue::UntestedRelease => Notice::remark(
            NoticeCode::UntestedRelease,
            "This report comes from a newer release of Nsight Systems than any that Ridgepoint was tested with. It \
             passed the checks on names, times and launches. If a figure looks wrong, run `nsys export --type sqlite \
             FILE.nsys-rep` and open the `.sqlite` file."
                .to_owned(),
        ),
        ImportIssue::SerialisedByCounters => Notice::warning(
            NoticeCode::SerialisedKernels,
            "Counters were collected, which makes kernels run one at a time with the profiler's work between them. \
             All idle time is counted as the profiler's. For the real timeline, record again without `--pmc` and open \
             both files."
                .to_owned(),
        ),
        ImportIssue::InvalidGpuTime => Notice::warning(
            NoticeCode::InvalidTimes,
            format!(
                "Left out for a zero, negative or overflowed time: {}. That work is missing from every figure.",
                of("GPU event")
            ),
        ),
        ImportIssue::InvalidHostTime => Notice::remark(
            NoticeCode::SkippedEvents,
            format!("Left out for an unusable time, as when still open at the end: {}.", of("host event")),
        ),
        ImportIssue::WholeGraph => Notice::warning(
            NoticeCode::WholeGraphs,
            format!(
                "Recorded as one span each, so that any copies, collectives and gaps inside count as computation: {}. \
                 Profile with `nsys profile --cuda-graph-trace=node` to see their kernels.",
                of("graph replay")
            ),
        ),
        ImportIssue::RoundedTimes => Notice::warning(
            NoticeCode::InvalidTimes,
            format!(
                "A spreadsheet has shortened the timestamps of {}, so the timeline cannot be trusted. Open the \
                 profiler's own file.",
                of("event")
            ),
        ),
        ImportIssue::CappedExport => Notice::warning(
            NoticeCode::PartialFile,
            "XLA stops writing JSON at a million events, and this file has that many. Open the `.xplane.pb` beside it."
                .to_owned(),
        ),
        ImportIssue::UnnamedKernel => Notice::warning(
            NoticeCode::PartialFile,
            format!(
                "Counted as computation for want of a name, though some may be collectives or copies: {}.",
                of("kernel")
            ),
        ),
        ImportIssue::HalvedRegisters => Notice::remark(
            NoticeCode::Repaired,
            "Register counts are doubled: their pattern shows a rocprofv3 that reports half for gfx950.".to_owned(),
        ),
        ImportIssue::ClippedOverrun => Notice::warning(
            NoticeCode::ClippedKernels,
            format!(
                "Ended at the start of the next kernel, or where the host's wait returned, after running far \
                 past it: {}.",
                of("kernel")
            ),
        ),
    }
}

/// Notices on launches that have no kernel, and kernels that have no launch.
fn missing_work(context: &Context) -> Vec<Notice> {
    let (idle, window) = (&context.analysis.idle, &context.analysis.window);
    let mut notices = Vec::new();
    if idle.lost_launches + idle.partial_replays > 0 {
        let mut kinds = Vec::new();
        if idle.lost_launches > 0 {
            kinds.push(format!("{} with no kernel", counted(idle.lost_launches, "launch")));
        }
        if idle.partial_replays > 0 {
            kinds.push(format!("{} recorded only in part", counted(idle.partial_replays, "graph replay")));
        }
        let unrecorded = idle.time(Cause::Unrecorded);
        let mut message = format!("The trace has {}.", listed(&kinds));
        if unrecorded > 0 {
            let time = duration(unrecorded as f64);
            message += &format!(" {time} of the idle figure may be that work, and is not judged as idle time.");
        }
        if idle.lost_at_end > 0 {
            let launches = counted(idle.lost_at_end, "launch");
            message += &format!(" The window ends before the last {launches}, whose work is in no figure.");
        }
        let lost_at_end = percent(idle.lost_at_end as f64, context.analysis.events.len() as f64);
        notices.push(Notice {
            warning: context.analysis.share(unrecorded).max(lost_at_end) >= MISSING_WARNING_PERCENT,
            ..Notice::remark(NoticeCode::MissingKernels, message)
        });
    }
    if window.follows_launches && window.unlinked_events > 0 {
        let message = format!(
            "Counted in the timeline, but with no launch in the trace: {}.",
            counted(window.unlinked_events, "GPU event")
        );
        notices.push(Notice::remark(NoticeCode::UnlinkedEvents, message));
    }
    notices
}

/// Notices on how CUDA graph replays were matched with their captures.
fn capture_matches(context: &Context) -> Vec<Notice> {
    let capture_matches = &context.analysis.capture_matches;
    let replays = |count: u64| counted(count, "graph replay");
    let mut notices = Vec::new();
    if capture_matches.replays == 0 && context.trace.captures.is_empty() && context.trace.captures_graphs() {
        let message = "This trace captures CUDA or HIP graphs but replays none, so it shows set-up and not a running model. \
                       Open it together with the trace that replays them.";
        notices.push(Notice::warning(NoticeCode::OnlyCapture, message.to_owned()));
    }
    if capture_matches.matched > 0 {
        let message = format!(
            "Shapes and stacks come from the capture trace, and times from the replay, for {}.",
            replays(capture_matches.matched)
        );
        notices.push(Notice::remark(NoticeCode::GraphCapture, message));
    }
    if capture_matches.padded > 0 {
        let message = format!(
            "Shapes are those of a larger captured batch, padding included, for {}.",
            replays(capture_matches.padded)
        );
        notices.push(Notice::remark(NoticeCode::GraphCapture, message));
    }
    if capture_matches.unverified > 0 {
        let message = format!(
            "The capture does not name its kernels, so they are paired by count and order alone for {}.",
            replays(capture_matches.unverified)
        );
        notices.push(Notice::warning(NoticeCode::GraphCapture, message));
    }
    notices
}

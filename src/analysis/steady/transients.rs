//! Finds the stretches of the window that a longer run would not repeat.

use rustc_hash::FxHashSet;

use crate::analysis::gaps::{Cause, Gap};
use crate::analysis::intervals::UnionLength;
use crate::analysis::steps::{Source, Step, StepStatus, median};
use crate::analysis::{Analysis, Event};
use crate::cost::Lane;
use crate::trace::{Interval, MILLISECOND, Nanos, Trace};

/// A leading step that is this much slower than a steady one is warm-up.
const WARM_UP_FACTOR: f64 = 1.5;
/// A shorter wait is never left out.
const MIN_WAIT: Nanos = MILLISECOND;
/// With this many steps, what is seen once has had its chance to recur.
const ENOUGH_STEPS: usize = 3;
/// Without that many steps, a collective needs this many others of its name to be judged by.
const ENOUGH_COLLECTIVES: usize = 8;

/// Something that takes time in the recording, but not in a steady run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Transient {
    WarmUp,
    /// Compiling in the first step, and in no other.
    Compilation,
    Loading,
    Profiler,
    /// A collective's wait for a rank that started later.
    StartUpWait,
    /// A launched kernel's wait behind work that the file lacks.
    EarlierWork,
    OneOffGap,
}

/// The time of one transient.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub kind: Transient,
    pub times: Interval,
}

/// The transients of a whole window, which may overlap. Loading and the profiler's stalls are known by their idle
/// causes instead.
pub fn find(trace: &Trace, analysis: &Analysis) -> Vec<Stretch> {
    let mut found = Vec::new();
    let mut add = |kind, times| found.push(Stretch { kind, times });
    if let Some(times) = start_up_wait(analysis) {
        add(Transient::StartUpWait, times);
    }
    for gap in waits_behind_earlier_work(trace, analysis) {
        add(Transient::EarlierWork, gap.interval());
    }
    for gap in first_compilations(analysis) {
        add(Transient::Compilation, gap.interval());
    }
    if let Some(gap) = analysis.one_off_gap() {
        match gap.cause {
            Cause::Unrecorded => {}
            Cause::Queued => add(Transient::EarlierWork, gap.interval()),
            Cause::Compilation => add(Transient::Compilation, gap.interval()),
            Cause::Loading => add(Transient::Loading, gap.interval()),
            Cause::Profiler => add(Transient::Profiler, gap.interval()),
            _ => add(Transient::OneOffGap, gap.interval()),
        }
    }
    if let Some(times) = warm_up(analysis) {
        add_warm_up(&mut found, times);
    }
    found
}

/// Adds the parts of the warm-up that have no more telling name.
fn add_warm_up(found: &mut Vec<Stretch>, warm_up: Interval) {
    let mut named: Vec<Interval> = found.iter().map(|stretch| stretch.times).collect();
    named.sort_unstable();
    let mut from = warm_up.start;
    for times in named.into_iter().filter(|times| times.start < warm_up.end) {
        if times.start > from {
            found.push(Stretch { kind: Transient::WarmUp, times: Interval::new(from, times.start) });
        }
        from = from.max(times.end);
    }
    if from < warm_up.end {
        found.push(Stretch { kind: Transient::WarmUp, times: Interval::new(from, warm_up.end) });
    }
}

/// The leading steps that are warm-up.
fn warm_up(analysis: &Analysis) -> Option<Interval> {
    let steps = &analysis.steps;
    let steady_time = steps.mean_time(analysis.one_off_gap());
    let is_warm_up = |step: &&Step| match (step.status, analysis.one_off_gap()) {
        (StepStatus::WarmUp, _) => true,
        (StepStatus::OneOffGap, Some(gap)) => (step.time() - gap.length()) as f64 > WARM_UP_FACTOR * steady_time,
        _ => false,
    };
    let leading = || steps.list.iter().take_while(is_warm_up);
    let times = Interval::new(analysis.window.start, leading().last()?.end);
    if steps.source != Source::Repetition && steps.steady().count() > 1 {
        return Some(times);
    }
    // A guessed step, or one with a single other to judge it by, may be long because it does more work.
    let mut computation = UnionLength::default();
    for event in analysis.events.iter().take_while(|event| event.start < times.end) {
        if event.lane == Lane::Compute {
            computation.add(event.interval());
        }
    }
    let is_slow = time_per_event(leading()) > WARM_UP_FACTOR * time_per_event(steps.steady());
    (is_slow && 2 * computation.length < times.length()).then_some(times)
}

fn time_per_event<'a>(steps: impl Iterator<Item = &'a Step>) -> f64 {
    let (mut time, mut events) = (0, 0);
    for step in steps {
        time += step.time();
        events += step.events;
    }
    time as f64 / events.max(1) as f64
}

/// The time by which one early collective outlasts all the others, while nothing else runs.
fn start_up_wait(analysis: &Analysis) -> Option<Interval> {
    let Analysis { events, steps, .. } = analysis;
    let collectives = || events.iter().enumerate().filter(|(_, event)| event.lane == Lane::Communication);
    let (index, longest) = collectives().max_by_key(|(_, event)| event.duration())?;
    let others = || collectives().filter(|&(other, _)| other != index).map(|(_, event)| event);
    let namesakes = || others().filter(|event| event.name == longest.name).map(Event::duration);
    let stands_out_by = |factor: Nanos| others().all(|other| other.duration() < longest.duration() / factor);
    let is_start_up = if steps.list.len() >= ENOUGH_STEPS {
        steps.of_event[index] == 0 && stands_out_by(10)
    } else {
        // Within one step, a long collective may only be a large one.
        collectives().next()?.0 == index && namesakes().count() >= ENOUGH_COLLECTIVES && stands_out_by(100)
    };
    if !is_start_up {
        return None;
    }
    let beside = events.iter().take_while(|event| event.start < longest.end).filter(|event| event.row != longest.row);
    let alone_from = beside.map(|event| event.end).fold(longest.start, Nanos::max);
    let wait = Interval::new(alone_from, longest.end - median(namesakes()).unwrap_or(0));
    (wait.length() >= MIN_WAIT).then_some(wait)
}

/// The long gaps before the first event of a stream, if that was launched as the window opened.
fn waits_behind_earlier_work<'a>(trace: &Trace, analysis: &'a Analysis) -> Vec<&'a Gap> {
    let mut streams = FxHashSet::default();
    let (mut waits, mut seen, mut waited) = (Vec::new(), 0, 0);
    for gap in analysis.idle.gaps.iter().filter(|gap| gap.cause == Cause::Queued && gap.length() >= MIN_WAIT) {
        streams.extend(analysis.events[seen..gap.next].iter().map(|event| event.stream));
        seen = gap.next;
        let next = &analysis.events[gap.next];
        let opening = analysis.window.start + waited + MIN_WAIT;
        if !streams.contains(&next.stream) && next.launch().is_some_and(|launch| launch.start(trace) < opening) {
            waits.push(gap);
            waited += gap.length();
        }
    }
    waits
}

/// The gaps in which the host compiles, if only the first of several steps has any.
fn first_compilations(analysis: &Analysis) -> Vec<&Gap> {
    let [first, _, ..] = &analysis.steps.list[..] else { return Vec::new() };
    let gaps = || analysis.idle.gaps.iter().filter(|gap| gap.cause == Cause::Compilation);
    if gaps().all(|gap| gap.end <= first.end) { gaps().collect() } else { Vec::new() }
}

//! Steps from the ranges that a program names itself, with NVTX, ROCTx or `record_function`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Source;
use super::division::Division;
use crate::analysis::Event;
use crate::trace::{Gpu, Nanos, TextId, TextMemo, Trace};

/// Words that name one iteration, the surest first.
const STEP_WORDS: [&str; 6] = ["step", "iteration", "iter", "it", "batch", "minibatch"];
/// Words that name something which happens once in an iteration, or around several.
const LOOP_WORDS: &str = "train training forward fwd backward bwd data dataloader load loading zero inference \
    infer predict generate decode token frame request loop epoch micro microbatch";
/// Words that name a part of a model, which repeats inside one iteration.
const LAYER_WORDS: &str = "layer layers block blocks attention attn mlp ffn norm expert experts conv linear";
/// The starts of the names of ranges that libraries write.
const LIBRARY_PREFIXES: [&str; 11] = [
    "ProfilerStep#",
    "Optimizer.",
    "enumerate(DataLoader)",
    "## Call CompiledFxGraph",
    "aten::",
    "autograd::",
    "torch::",
    "nccl",
    "rccl",
    "gloo:",
    "cub::",
];

/// The share of distinct kernels that must recur, if the name suggests a loop and if it does not.
const RECURRING_IN_LOOP: f64 = 0.8;
const RECURRING_OTHERWISE: f64 = 0.9;
/// How many series are tried in one search, since each try reads every event.
const MAX_TRIES: usize = 8;

/// Whether a library wrote a range, and not the program's author.
pub fn is_library_range(name: &str) -> bool {
    LIBRARY_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// What the words of a name suggest, the likeliest step first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Meaning {
    /// Only a word for a step, as in `step 12`. It holds the word's position in [`STEP_WORDS`].
    Step(usize),
    /// Such a word among others, as in `train_step`.
    KindOfStep(usize),
    /// The update of the weights, which ends an iteration.
    Optimizer,
    Loop,
    Unknown,
}

#[derive(Clone, Copy)]
struct Range {
    start: Nanos,
    end: Nanos,
    name: TextId,
}

/// The ranges whose names differ only in their numbers, in order. None lies inside another.
struct Series {
    meaning: Meaning,
    ranges: Vec<Range>,
}

/// The series of ranges that may be steps, the likeliest first.
pub struct NamedRanges(Vec<Series>);

impl NamedRanges {
    pub fn find(trace: &Trace, gpu: &Gpu) -> Self {
        let mut index_of_name = TextMemo::new(&trace.strings);
        let mut index_of_words: BTreeMap<Vec<String>, usize> = BTreeMap::new();
        let mut found: FxHashMap<usize, Series> = FxHashMap::default();
        for span in trace.threads_of(gpu).flat_map(|(_, thread)| thread.annotations.iter()) {
            let index = index_of_name.get(span.name, || {
                let name = &trace.strings[span.name];
                if is_library_range(name) {
                    return None;
                }
                let (words, next) = (words(name), index_of_words.len());
                let meaning = Meaning::of(&words)?;
                let index = *index_of_words.entry(words).or_insert(next);
                found.entry(index).or_insert(Series { meaning, ranges: Vec::new() });
                Some(index)
            });
            if let Some(series) = index.and_then(|index| found.get_mut(&index)) {
                series.ranges.push(Range { start: span.start, end: span.end, name: span.name });
            }
        }
        let mut all: Vec<Series> = index_of_words.values().filter_map(|index| found.remove(index)).collect();
        for series in &mut all {
            series.ranges.sort_by_key(|range| (range.start, Reverse(range.end)));
            // Several threads may each mark their part of one step.
            series.ranges.dedup_by(|later, earlier| {
                later.end <= earlier.end || (later.name == earlier.name && later.start < earlier.end)
            });
        }
        all.retain(|series| series.ranges.len() > 1);
        // Ranges around a loop are rarer than its steps, but with no word to go by the commoner ones are its layers.
        all.sort_by_key(|Series { meaning, ranges }| {
            let count = ranges.len() as i64;
            (*meaning, if *meaning == Meaning::Unknown { count } else { -count }, ranges[0].start)
        });
        Self(all)
    }

    /// Divides by ranges that are called steps and launch most of the work. The program's word is taken for these.
    pub fn by_step_names(&self, trace: &Trace, events: &[Event]) -> Option<Division> {
        let called_steps = self.0.iter().filter(|series| series.meaning < Meaning::Optimizer).take(MAX_TRIES);
        let mut launching = called_steps.filter(|series| series.launches_most(trace, events));
        launching.find_map(|series| Some(series.divide(trace, events)).filter(Division::has_several_steps))
    }

    /// Divides by ranges between whose starts the same kernels run each time.
    pub fn by_recurring_work(&self, trace: &Trace, events: &[Event]) -> Option<Division> {
        for series in self.0.iter().filter(|series| series.ranges.len() <= events.len()).take(MAX_TRIES) {
            let division = series.divide(trace, events);
            // New kernels after the last range may be a model's head, which would make the ranges its layers.
            let recurs = match series.meaning {
                Meaning::Unknown => division.recurring_share(events, division.later_steps()) >= RECURRING_OTHERWISE,
                _ => division.recurring_share(events, division.inner_steps()) >= RECURRING_IN_LOOP,
            };
            let sizes = division.sizes();
            let is_most_of_the_work = 2 * sizes.iter().max().unwrap_or(&0) <= events.len() || sizes.len() == 2;
            if recurs && is_most_of_the_work && division.has_like_sizes() {
                return Some(division);
            }
        }
        None
    }
}

impl Meaning {
    /// Returns `None` for a part of a model.
    fn of(words: &[String]) -> Option<Self> {
        let has_any = |listed: &str| listed.split(' ').any(|listed| words.iter().any(|word| word == listed));
        if has_any(LAYER_WORDS) {
            return None;
        }
        Some(match STEP_WORDS.iter().position(|word| has_any(word)) {
            _ if has_any("optimizer optimiser optim") && !has_any("zero") => Self::Optimizer,
            Some(position) if words.len() == 1 => Self::Step(position),
            Some(position) if !has_any("micro forward backward") => Self::KindOfStep(position),
            _ if has_any(LOOP_WORDS) => Self::Loop,
            _ => Self::Unknown,
        })
    }
}

impl Series {
    fn divide(&self, trace: &Trace, events: &[Event]) -> Division {
        let starts: Vec<Nanos> = if self.meaning == Meaning::Optimizer {
            let ends = self.ranges.iter().map(|range| range.end);
            std::iter::once(Nanos::MIN).chain(ends).take(self.ranges.len()).collect()
        } else {
            self.ranges.iter().map(|range| range.start).collect()
        };
        let numbers: Vec<u32> = self.ranges.iter().filter_map(|range| number(&trace.strings[range.name])).collect();
        Division::by_launch_time(Source::Ranges, trace, events, &starts).with_numbers(&numbers)
    }

    /// Whether most of the events that are launched between the first range and the last are launched inside one.
    fn launches_most(&self, trace: &Trace, events: &[Event]) -> bool {
        let (mut inside, mut between) = (0, 0);
        for time in events.iter().filter_map(|event| event.launch()).map(|launch| launch.start(trace)) {
            let started = self.ranges.partition_point(|range| range.start <= time);
            match self.ranges[..started].last() {
                Some(range) if time <= range.end => inside += 1,
                Some(_) if started < self.ranges.len() => between += 1,
                _ => {}
            }
        }
        // A few steps of evaluation after a long run are not its steps.
        inside > between && 10 * inside >= events.len()
    }
}

/// The words of a name in lower case, without its numbers: `TrainStep_12` gives `train` and `step`.
fn words(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_alphabetic() {
            let continues = previous.is_alphabetic() && !(previous.is_lowercase() && letter.is_uppercase());
            match words.last_mut() {
                Some(word) if continues => word.extend(letter.to_lowercase()),
                _ => words.push(letter.to_lowercase().collect()),
            }
        }
        previous = letter;
    }
    words
}

/// The first number in a name.
fn number(name: &str) -> Option<u32> {
    name.split(|letter: char| !letter.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

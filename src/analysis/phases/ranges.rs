//! The ranges that a program names itself, and the launches inside them.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::analysis::Analysis;
use crate::analysis::intervals::Union;
use crate::analysis::passes::Pass;
use crate::analysis::steps::is_library_range;
use crate::cost::StepAnnotation;
use crate::trace::{Gpu, Interval, Nanos, TextMemo, Trace};

/// One time that a range is open on a thread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    thread: usize,
    times: Interval,
}

/// The spans of each name. Names that differ only in their numbers count as one.
pub struct UserRanges {
    index_of_name: BTreeMap<String, usize>,
    spans: Vec<Vec<Span>>,
}

impl UserRanges {
    pub fn find(trace: &Trace, gpu: &Gpu) -> Self {
        let mut ranges = Self { index_of_name: BTreeMap::new(), spans: Vec::new() };
        let mut memo = TextMemo::new(&trace.strings);
        // The first name of each family, and whether it is the only one.
        let mut families: BTreeMap<String, (usize, Option<&str>)> = BTreeMap::new();
        for (thread, host) in trace.threads_of(gpu) {
            for span in host.annotations.iter() {
                let name = &trace.strings[span.name];
                let index = memo.get(span.name, || {
                    if is_library_range(name) || StepAnnotation::parse(name).is_some() || name.trim().is_empty() {
                        return None;
                    }
                    let next = families.len();
                    let family = families.entry(without_numbers(name)).and_modify(|(_, only)| *only = None);
                    Some(family.or_insert((next, Some(name))).0)
                });
                if let Some(index) = index {
                    ranges.spans.resize_with(families.len(), Vec::new);
                    ranges.spans[index].push(Span { thread, times: Interval::new(span.start, span.end) });
                }
            }
        }
        for (family, (index, only)) in families {
            ranges.index_of_name.insert(only.map_or(family, str::to_owned), index);
        }
        ranges
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[Span])> {
        self.index_of_name.iter().map(|(name, &index)| (name.as_str(), &self.spans[index][..]))
    }
}

/// The name with `#` for each number: `layer_12` gives `layer_#`.
fn without_numbers(name: &str) -> String {
    let mut letters: Vec<char> = name.chars().collect();
    letters.dedup_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    letters.into_iter().map(|letter| if letter.is_ascii_digit() { '#' } else { letter }).collect()
}

/// Stands for every thread that runs a backward pass. Autograd launches from threads of its own, while the thread that
/// called it waits inside its ranges.
const AUTOGRAD: usize = usize::MAX;

/// The launches of some events, by thread and then by time.
pub struct Launches {
    keys: Vec<(usize, Nanos)>,
    order: Vec<usize>,
    /// The threads whose ranges also hold autograd's launches: its own, and the one that launches most of the rest.
    with_autograd: Vec<usize>,
}

impl Launches {
    pub fn of(trace: &Trace, analysis: &Analysis, events: &[usize]) -> Self {
        let mut launches = Vec::with_capacity(events.len());
        let (mut counts, mut with_autograd) = (BTreeMap::<usize, usize>::new(), Vec::new());
        for (position, event) in events.iter().map(|&index| &analysis.events[index]).enumerate() {
            let Some(launch) = event.launch() else { continue };
            let is_backward = analysis.pass_of(trace, event) == Pass::Backward;
            if !is_backward {
                *counts.entry(launch.thread).or_default() += 1;
            } else if !with_autograd.contains(&launch.thread) {
                with_autograd.push(launch.thread);
            }
            launches.push(((if is_backward { AUTOGRAD } else { launch.thread }, launch.start(trace)), position));
        }
        with_autograd.extend(counts.into_iter().max_by_key(|&(_, count)| count).map(|(thread, _)| thread));
        launches.sort();
        let (keys, order) = launches.into_iter().unzip();
        Self { keys, order, with_autograd }
    }

    /// The position among the given events of each launch.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// When any of the spans is open on a thread that drives the GPU.
    pub fn open_times(&self, spans: &[Span]) -> Union {
        let driving = spans.iter().filter(|span| self.with_autograd.contains(&span.thread));
        let mut times: Vec<Interval> = driving.map(|span| span.times).collect();
        times.sort_unstable();
        times.into_iter().collect()
    }

    /// The runs of [`Self::order`] that lie inside any of the spans. No two overlap.
    pub fn inside(&self, spans: &[Span]) -> impl Iterator<Item = Range<usize>> {
        let mut runs = Vec::new();
        for &Span { thread, times } in spans {
            for thread in [thread].into_iter().chain(self.with_autograd.contains(&thread).then_some(AUTOGRAD)) {
                let start = self.keys.partition_point(|&key| key < (thread, times.start));
                let end = self.keys.partition_point(|&key| key < (thread, times.end));
                runs.extend((start < end).then_some(start..end));
            }
        }
        runs.sort_unstable_by_key(|run| run.start);
        let mut reach = 0;
        runs.into_iter().map(move |run| {
            let start = run.start.max(reach);
            reach = reach.max(run.end);
            start..reach
        })
    }
}

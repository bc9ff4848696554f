//! An assignment of GPU events to steps, and tests of whether its steps are alike.

use rustc_hash::FxHashMap;

use super::{Source, median};
use crate::analysis::Event;
use crate::analysis::serving::Phase;
use crate::trace::{Nanos, SearchHint, TextId, Trace};

/// Steps are of a like size if three quarters have a number of events within this share of the median.
const SIZE_TOLERANCE: f64 = 0.25;

/// What a step is known by.
#[derive(Clone, Copy, Debug)]
pub struct StepId {
    /// The step's number, or `None` for the whole window.
    pub number: Option<u32>,
    /// The phase of a serving step.
    pub phase: Option<Phase>,
}

impl StepId {
    pub fn numbered(number: u32) -> Self {
        Self { number: Some(number), phase: None }
    }
}

/// A list of steps, and the events of each.
pub struct Division {
    pub source: Source,
    pub ids: Vec<StepId>,
    /// For each event, the index of its step.
    pub of_event: Vec<usize>,
    /// Whether the first step is not one of the repeats, but the work before them.
    pub has_opening: bool,
}

/// The steps in which a kernel runs.
struct Presence {
    steps: usize,
    latest: usize,
    /// Whether any of them is among the steps that are judged.
    is_judged: bool,
}

impl Division {
    /// Takes the whole window as one step.
    pub fn undivided(events: &[Event]) -> Self {
        let ids = vec![StepId { number: None, phase: None }];
        Self { source: Source::Window, ids, of_event: vec![0; events.len()], has_opening: false }
    }

    /// Gives each event the last step that started before its launch. One with no launch follows the event before it.
    pub fn by_launch_time(source: Source, trace: &Trace, events: &[Event], starts: &[Nanos]) -> Self {
        let mut of_event = Vec::with_capacity(events.len());
        let (mut step, hint) = (0, SearchHint::default());
        for event in events {
            if let Some(launch) = event.launch() {
                let time = launch.start(trace);
                step = hint.partition_point(starts.len(), |step| starts[step] <= time).saturating_sub(1);
            }
            of_event.push(step);
        }
        Self::counted(source, starts.len(), of_event)
    }

    /// Starts a step at each of these indices of events. Any events before the first belong to the first step.
    pub fn at_events(source: Source, events: &[Event], firsts: &[usize]) -> Self {
        let hint = SearchHint::default();
        let step_of = |index: usize| hint.partition_point(firsts.len(), |step| firsts[step] <= index).saturating_sub(1);
        Self::counted(source, firsts.len(), (0..events.len()).map(step_of).collect())
    }

    fn counted(source: Source, steps: usize, of_event: Vec<usize>) -> Self {
        Self { source, ids: (1..=steps as u32).map(StepId::numbered).collect(), of_event, has_opening: false }
    }

    /// Gives the steps the program's own numbers. Joined recordings and epochs repeat theirs, and then positions stay.
    pub fn with_numbers(mut self, numbers: &[u32]) -> Self {
        if numbers.len() == self.ids.len() && numbers.is_sorted_by(|a, b| a < b) {
            self.ids = numbers.iter().copied().map(StepId::numbered).collect();
        }
        self
    }

    /// Narrows a division of the `whole` trace's events to a `part` of them.
    pub fn narrowed(self, whole: &[Event], part: &[Event]) -> Self {
        let step_of = |event: &Event| {
            let index = whole.partition_point(|other| other.row < event.row);
            self.of_event.get(index).or(self.of_event.last()).copied().unwrap_or(0)
        };
        Self { of_event: part.iter().map(step_of).collect(), ..self }
    }

    /// The number of events in each step.
    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.ids.len()];
        for &step in &self.of_event {
            sizes[step] += 1;
        }
        sizes
    }

    /// Whether more than one step has events.
    pub fn has_several_steps(&self) -> bool {
        self.of_event.iter().any(|&step| step != self.of_event[0])
    }

    /// Whether most steps have about as many events as each other. The first and the last may hold the work before and
    /// after the loop, so they are judged only if there is no other to go by.
    pub fn has_like_sizes(&self) -> bool {
        let all = self.sizes();
        let sizes = if all.len() > 3 { &all[1..all.len() - 1] } else { &all[usize::from(all.len() == 3)..] };
        let usual = usual_size(sizes);
        let like = sizes.iter().filter(|size| size.abs_diff(usual) as f64 <= SIZE_TOLERANCE * usual as f64);
        usual > 0 && 4 * like.count() >= 3 * sizes.len()
    }

    /// The share of the distinct kernels in the `judged` steps that run in at least half of all steps, and in two. It
    /// is high if each step is a whole iteration. A model's layers recur too, but its first and last kernels do not.
    pub fn recurring_share(&self, events: &[Event], judged: std::ops::Range<usize>) -> f64 {
        let mut kernels: FxHashMap<TextId, Presence> = FxHashMap::default();
        for (event, &step) in events.iter().zip(&self.of_event) {
            let presence = kernels.entry(event.name).or_insert(Presence { steps: 1, latest: step, is_judged: false });
            presence.steps += usize::from(step > presence.latest);
            presence.latest = presence.latest.max(step);
            presence.is_judged |= judged.contains(&step);
        }
        kernels.retain(|_, presence| presence.is_judged);
        let recurring = kernels.values().filter(|presence| presence.steps >= self.ids.len().div_ceil(2).max(2));
        recurring.count() as f64 / kernels.len().max(1) as f64
    }

    /// The steps between the first and the last, or the last of only two.
    pub fn inner_steps(&self) -> std::ops::Range<usize> {
        1..self.ids.len().saturating_sub(1).max(2)
    }

    /// The steps after the first, which may hold the program's set-up.
    pub fn later_steps(&self) -> std::ops::Range<usize> {
        1..self.ids.len()
    }
}

/// The median of some numbers of events, or 0 if there are none.
pub fn usual_size(sizes: &[usize]) -> usize {
    median(sizes.iter().map(|&size| size as i64)).unwrap_or(0) as usize
}

/// The length of the shortest cycle that a sequence goes through at least twice. The last cycle may be unfinished.
pub fn period<T: PartialEq>(sequence: &[T]) -> Option<usize> {
    // For each prefix, the length of the longest shorter prefix that also ends it, as in Knuth-Morris-Pratt.
    let mut borders = vec![0; sequence.len()];
    for index in 1..sequence.len() {
        let mut border = borders[index - 1];
        while border > 0 && sequence[index] != sequence[border] {
            border = borders[border - 1];
        }
        borders[index] = border + usize::from(sequence[index] == sequence[border]);
    }
    Some(sequence.len() - borders.last()?).filter(|&period| 2 * period <= sequence.len())
}

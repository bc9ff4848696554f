//! A row of events that do not overlap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::trace::Nanos;

const SIGNPOST_SPACING: usize = 32;

pub struct Lane {
    pub track: usize,
    pub starts: Vec<Nanos>,
    /// Some of the starts, evenly spaced. They stay in the cache, which a search of all the starts would keep missing.
    signposts: Vec<Nanos>,
    /// The time taken by all events before each one, then by all. Any run's total is one subtraction.
    busy: Vec<Nanos>,
    /// Each event's row in the table behind the track.
    pub rows: Vec<u32>,
}

impl Lane {
    pub fn end(&self, at: usize) -> Nanos {
        self.starts[at] + self.busy(at..at + 1)
    }

    pub fn busy(&self, run: Range<usize>) -> Nanos {
        self.busy[run.end] - self.busy[run.start]
    }

    /// How many events start before `time`.
    pub fn before(&self, time: Nanos) -> usize {
        let from = self.signposts.partition_point(|&start| start < time).saturating_sub(1) * SIGNPOST_SPACING;
        let stretch = &self.starts[from..self.starts.len().min(from + SIGNPOST_SPACING)];
        from + stretch.partition_point(|&start| start < time)
    }

    /// The first event that ends after `time`, or the number of events.
    pub fn reaching(&self, time: Nanos) -> usize {
        let next = self.before(time);
        next.checked_sub(1).filter(|&last| self.end(last) > time).unwrap_or(next)
    }

    /// The event that is running when half of a run's time has passed, so a longer one is likelier to be chosen.
    pub fn typical(&self, run: Range<usize>) -> usize {
        let half = self.busy[run.start] + self.busy(run.clone()) / 2;
        run.start + self.busy[run.start + 1..run.end].partition_point(|&busy| busy <= half)
    }
}

/// Puts each event, given as start, end and row in order of starts, in the first lane that is free.
/// For nested calls that is their depth. An instant counts as a nanosecond.
pub fn deal(track: usize, events: &mut dyn Iterator<Item = (Nanos, Nanos, usize)>) -> Vec<Lane> {
    let mut lanes: Vec<Lane> = Vec::new();
    let mut taken: BinaryHeap<Reverse<(Nanos, usize)>> = BinaryHeap::new();
    let mut free: BinaryHeap<Reverse<usize>> = BinaryHeap::new();
    for (start, end, row) in events {
        while let Some(&Reverse((_, lane))) = taken.peek().filter(|soonest| soonest.0.0 <= start) {
            taken.pop();
            free.push(Reverse(lane));
        }
        let index = free.pop().map_or(lanes.len(), |lane| lane.0);
        if index == lanes.len() {
            lanes.push(Lane { track, starts: Vec::new(), signposts: Vec::new(), busy: vec![0], rows: Vec::new() });
        }
        let (lane, duration) = (&mut lanes[index], (end - start).max(1));
        lane.busy.push(lane.busy[lane.starts.len()] + duration);
        lane.starts.push(start);
        lane.rows.push(row as u32);
        taken.push(Reverse((start + duration, index)));
    }
    for lane in &mut lanes {
        lane.signposts = lane.starts.iter().copied().step_by(SIGNPOST_SPACING).collect();
        lane.starts.shrink_to_fit();
        lane.busy.shrink_to_fit();
        lane.rows.shrink_to_fit();
    }
    lanes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_before_a_time_are_counted_across_signposts() {
        let lanes = deal(0, &mut (0..100).map(|row| (10 * row as Nanos, 10 * row as Nanos + 5, row)));
        for time in -1..1010 {
            assert_eq!(lanes[0].before(time) as Nanos, ((time + 9) / 10).min(100), "{time}");
        }
    }
}

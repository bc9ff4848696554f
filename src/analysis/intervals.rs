//! Sets of time, held as sorted intervals that do not touch.

use crate::trace::{Column, Interval, Nanos};

/// The union of some intervals.
#[derive(Clone, Debug, Default)]
pub struct Union(Column<Interval>);

impl Union {
    /// Adds an interval. Intervals must come in order of their starts.
    pub fn add(&mut self, Interval { start, end }: Interval) {
        match self.0.last_mut() {
            Some(last) if start <= last.end => last.end = last.end.max(end),
            _ => self.0.push(Interval { start, end }),
        }
    }

    pub fn containing(&self, time: Nanos) -> Option<Interval> {
        self.intervals_from(self.0.partition_point(|interval| interval.end < time))
            .next()
            .filter(|interval| interval.start <= time)
    }

    /// The parts of the union that lie within an interval.
    pub fn within(&self, Interval { start, end }: Interval) -> impl Iterator<Item = Interval> {
        let rest = self.intervals_from(self.0.partition_point(|interval| interval.end <= start));
        rest.take_while(move |interval| interval.start < end)
            .map(move |interval| Interval::new(interval.start.max(start), interval.end.min(end)))
    }

    #[inline(always)]
    pub fn length_within(&self, interval: Interval) -> Nanos {
        if self.0.len() == 0 {
            return 0;
        }
        self.within(interval).map(Interval::length).sum()
    }

    fn intervals_from(&self, first: usize) -> impl Iterator<Item = Interval> {
        (first..self.0.len()).map(|index| self.0[index])
    }
}

impl FromIterator<Interval> for Union {
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut union = Self::default();
        for interval in intervals {
            union.add(interval);
        }
        union
    }
}

/// Measures a union without storing it. Intervals must come in order of their starts.
#[derive(Default)]
pub struct UnionLength {
    reach: Nanos,
    pub length: Nanos,
}

impl UnionLength {
    /// Adds an interval, and returns the time by which the union grew.
    pub fn add(&mut self, Interval { start, end }: Interval) -> Nanos {
        let added = (end - start.max(self.reach)).max(0);
        self.reach = self.reach.max(end);
        self.length += added;
        added
    }
}

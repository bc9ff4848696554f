//! Splits the window into computation, exposed communication, exposed copies and idle time.

use std::collections::BTreeMap;

use super::Event;
use super::intervals::UnionLength;
use crate::cost::{Category, Lane};
use crate::math::percent;
use crate::report::{self, Segment, SegmentKind};
use crate::trace::{Interval, Nanos, millis};

/// How the GPU's time divides. Communication is exposed where no computation runs, and a copy where neither does.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub total: Nanos,
    pub computation: Nanos,
    pub exposed_communication: Nanos,
    pub exposed_copies: Nanos,
    pub idle: Nanos,
    /// The time during which a collective ran, exposed or not.
    pub communication: Nanos,
    /// The computation by category. Where kernels overlap, the time goes to the one that started first.
    pub by_category: BTreeMap<Category, Nanos>,
}

impl Timeline {
    /// Splits the time from `start` to the last end of `events`, which are in order of their starts and none earlier.
    pub fn of(events: &[Event], start: Nanos, category: impl Fn(&Event) -> Option<Category>) -> Self {
        let end = events.iter().map(|event| event.end).max().unwrap_or(start);
        Self::within(events.iter().copied(), Interval::new(start, end), category)
    }

    /// Splits a `span` that holds all of `events`, which are in order of their starts.
    pub fn within(
        events: impl Iterator<Item = Event>,
        span: Interval,
        category: impl Fn(&Event) -> Option<Category>,
    ) -> Self {
        let total = span.length();
        let (mut compute, mut communication) = (UnionLength::default(), UnionLength::default());
        let (mut kernels, mut any) = (UnionLength::default(), UnionLength::default());
        let mut by_category = BTreeMap::new();
        for event in events {
            let span = event.interval();
            match event.lane {
                Lane::Compute => {
                    *by_category.entry(category(&event).unwrap_or(Category::Other)).or_default() += compute.add(span);
                }
                Lane::Communication => {
                    communication.add(span);
                }
                Lane::Copy => {}
            }
            if event.lane != Lane::Copy {
                kernels.add(span);
            }
            any.add(span);
        }
        Self {
            total,
            computation: compute.length,
            exposed_communication: kernels.length - compute.length,
            exposed_copies: any.length - kernels.length,
            idle: total - any.length,
            communication: communication.length,
            by_category,
        }
    }

    /// Takes idle time out, and shortens the total by as much.
    pub fn remove_idle(&mut self, time: Nanos) {
        self.idle -= time;
        self.total -= time;
    }

    /// The mean of `steps` steps, with idle time making it up to `total`.
    pub fn per_step(mut self, steps: usize, total: Nanos) -> Self {
        let busy =
            [&mut self.computation, &mut self.exposed_communication, &mut self.exposed_copies, &mut self.communication];
        for time in busy.into_iter().chain(self.by_category.values_mut()) {
            *time /= steps.max(1) as Nanos;
        }
        let busy = self.computation + self.exposed_communication + self.exposed_copies;
        Self { total: total.max(busy), idle: (total - busy).max(0), ..self }
    }

    /// Shortens the total by `time`, which comes out of the exposed communication, then the idle time, then the copies.
    pub fn without_stalls(mut self, mut time: Nanos) -> Self {
        for stall in [&mut self.exposed_communication, &mut self.idle, &mut self.exposed_copies] {
            let taken = time.min(*stall).max(0);
            *stall -= taken;
            self.total -= taken;
            time -= taken;
        }
        self
    }

    /// The split in milliseconds, as a report gives it.
    pub fn in_millis(&self) -> report::Timeline {
        self.in_unit(millis)
    }

    /// The split as percentages of the total.
    pub fn in_percent(&self) -> report::Timeline {
        self.in_unit(|time| percent(time as f64, self.total as f64))
    }

    fn in_unit(&self, unit: impl Fn(Nanos) -> f64) -> report::Timeline {
        report::Timeline {
            total: unit(self.total),
            computation: unit(self.computation),
            exposed_communication: unit(self.exposed_communication),
            exposed_memcpy: unit(self.exposed_copies),
            idle: unit(self.idle),
        }
    }

    /// The stacked bar: the categories, longest first, then what is not computation. Empty parts are left out.
    pub fn breakdown(&self) -> Vec<Segment> {
        let segment = |kind: SegmentKind, label: &str, time: Nanos| Segment {
            kind,
            label: label.to_owned(),
            time_ms: millis(time),
            percent: percent(time as f64, self.total as f64),
        };
        let mut segments = Vec::new();
        for (category, &time) in &self.by_category {
            segments.push(segment(SegmentKind::Category, category.name(), time));
        }
        segments.sort_by(|a, b| b.time_ms.total_cmp(&a.time_ms));
        segments.push(segment(SegmentKind::Communication, "Exposed communication", self.exposed_communication));
        segments.push(segment(SegmentKind::Copies, "Exposed copies", self.exposed_copies));
        segments.push(segment(SegmentKind::Idle, "Idle", self.idle));
        segments.retain(|segment| segment.time_ms > 0.0);
        segments
    }

    /// The same shares, of a step that takes `step_ms`.
    pub fn breakdown_of_step(&self, step_ms: f64) -> Vec<Segment> {
        let scaled = |segment: Segment| Segment { time_ms: segment.percent / 100.0 * step_ms, ..segment };
        self.breakdown().into_iter().map(scaled).collect()
    }
}

//! The tracks of one GPU: steps, idle gaps, streams, then the threads of its host.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::lane::{TimelineLane, TrackEvent, pack_into_lanes};
use super::{Arrow, EventIndex, LanePoint};
use crate::explore::ExploreContext;
use crate::trace::{Column, HostThread, Interval, Nanos, TextId};

/// The table that a track's events come from. A `usize` is the index of a host thread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TrackSource {
    Steps,
    Gaps,
    Stream(u32),
    Annotations(usize),
    Ops(usize),
    Calls(usize),
    Frames(usize),
}

impl TrackSource {
    pub fn thread(self) -> Option<usize> {
        match self {
            Self::Annotations(thread) | Self::Ops(thread) | Self::Calls(thread) | Self::Frames(thread) => Some(thread),
            Self::Steps | Self::Gaps | Self::Stream(_) => None,
        }
    }

    /// The interned name of a row. Steps and gaps have none, since their names are not the trace's.
    pub fn name_id(self, context: ExploreContext, row: usize) -> Option<TextId> {
        let threads = &context.trace.threads;
        Some(match self {
            Self::Steps | Self::Gaps => return None,
            Self::Stream(_) => context.whole.events[row].name,
            Self::Annotations(thread) => threads[thread].annotations.name[row],
            Self::Ops(thread) => threads[thread].ops.name[row],
            Self::Calls(thread) => threads[thread].calls.name[row],
            Self::Frames(thread) => threads[thread].frames.name[row],
        })
    }

    pub fn name<'a>(self, context: ExploreContext<'a>, row: usize) -> Cow<'a, str> {
        match self.name_id(context, row) {
            Some(name) => context.trace.strings[name].into(),
            None if self == Self::Steps => context.whole.steps.list[row].label().into(),
            None => context.whole.idle.gaps[row].cause.label().into(),
        }
    }

    pub fn title(self, context: ExploreContext) -> String {
        let of_thread = |thread: usize, what: &str| match &context.trace.threads[thread] {
            HostThread { id, name, .. } if name.is_empty() => format!("Thread {id}: {what}"),
            HostThread { id, name, .. } => format!("{name} ({id}): {what}"),
        };
        match self {
            Self::Steps => "Steps".to_owned(),
            Self::Gaps => "GPU idle".to_owned(),
            Self::Stream(stream) => format!("Stream {stream}"),
            Self::Annotations(thread) => of_thread(thread, "annotations"),
            Self::Ops(thread) => of_thread(thread, "ops"),
            Self::Calls(thread) => of_thread(thread, "runtime calls"),
            Self::Frames(thread) => of_thread(thread, "Python"),
        }
    }
}

struct Track {
    source: TrackSource,
    lanes: Range<usize>,
}

/// Every event of the timeline, in lanes that are numbered across all tracks from the top.
#[derive(Default)]
pub struct Tracks {
    list: Vec<Track>,
    by_source: BTreeMap<TrackSource, usize>,
    pub lanes: Vec<TimelineLane>,
    /// The start of the whole window, in the trace's times.
    origin: Nanos,
}

/// What the page needs to lay the timeline out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrackList {
    pub tracks: Vec<TrackInfo>,
    /// The length of the whole window.
    pub window: Nanos,
    /// The time from the first event to the last, which may exceed the window because the host works outside it.
    pub bounds: Interval,
    /// The first lane of the stream that has the most events.
    pub busiest_lane: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrackInfo {
    pub title: String,
    pub first_lane: usize,
    pub lanes: usize,
    pub is_python: bool,
}

impl Tracks {
    pub fn of(ExploreContext { trace, gpu, whole, .. }: ExploreContext) -> Self {
        let mut tracks = Self { origin: whole.window.start, ..Self::default() };
        if whole.steps.list.len() > 1 {
            let steps = whole.steps.list.iter().enumerate();
            tracks
                .add(TrackSource::Steps, steps.map(|(row, step)| TrackEvent { start: step.start, end: step.end, row }));
        }
        let gaps = whole.idle.gaps.iter().enumerate();
        tracks.add(TrackSource::Gaps, gaps.map(|(row, gap)| TrackEvent { start: gap.start, end: gap.end, row }));

        let mut streams: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
        let mut launches = vec![0_u64; trace.threads.len()];
        for (row, event) in whole.events.iter().enumerate() {
            streams.entry(event.stream).or_default().push(row);
            if let Some(launch) = event.launch() {
                launches[launch.thread] += 1;
            }
        }
        for (stream, rows) in streams {
            let event = |row: usize| TrackEvent { start: whole.events[row].start, end: whole.events[row].end, row };
            tracks.add(TrackSource::Stream(stream), rows.into_iter().map(event));
        }

        let mut threads: Vec<_> = trace.threads_of(gpu).collect();
        threads.sort_by_key(|&(thread, _)| Reverse(launches[thread]));
        for (thread, host) in threads {
            tracks.add_table(TrackSource::Calls(thread), &host.calls.start, &host.calls.end);
            tracks.add_table(TrackSource::Annotations(thread), &host.annotations.start, &host.annotations.end);
            tracks.add_table(TrackSource::Ops(thread), &host.ops.start, &host.ops.end);
            tracks.add_table(TrackSource::Frames(thread), &host.frames.start, &host.frames.end);
        }
        tracks
    }

    fn add_table(&mut self, source: TrackSource, starts: &Column<Nanos>, ends: &Column<Nanos>) {
        self.add(source, (0..starts.len()).map(|row| TrackEvent { start: starts[row], end: ends[row], row }));
    }

    /// Adds a track, unless it has no events.
    fn add(&mut self, source: TrackSource, events: impl Iterator<Item = TrackEvent>) {
        let (origin, first) = (self.origin, self.lanes.len());
        let from_origin =
            |event: TrackEvent| TrackEvent { start: event.start - origin, end: event.end - origin, ..event };
        self.lanes.extend(pack_into_lanes(self.list.len(), events.map(from_origin)));
        if self.lanes.len() > first {
            self.by_source.insert(source, self.list.len());
            self.list.push(Track { source, lanes: first..self.lanes.len() });
        }
    }

    pub fn track_list(&self, context: ExploreContext) -> TrackList {
        let track = |Track { source, lanes }: &Track| TrackInfo {
            title: source.title(context),
            first_lane: lanes.start,
            lanes: lanes.len(),
            is_python: matches!(source, TrackSource::Frames(_)),
        };
        let widen = |Interval { start, end }: Interval, lane: &TimelineLane| {
            Interval::new(start.min(lane.starts[0]), end.max(lane.end(lane.rows.len() - 1)))
        };
        let streams = self.list.iter().filter(|track| matches!(track.source, TrackSource::Stream(_)));
        let busiest = streams.map(|track| track.lanes.start).min_by_key(|&lane| Reverse(self.lanes[lane].rows.len()));
        TrackList {
            busiest_lane: busiest.unwrap_or(0),
            tracks: self.list.iter().map(track).collect(),
            window: context.whole.window.end - self.origin,
            bounds: self.lanes.iter().fold(Interval::new(0, 0), widen),
        }
    }

    pub fn source(&self, lane: usize) -> TrackSource {
        self.list[self.lanes[lane].track].source
    }

    /// Where an event starts.
    pub fn point(&self, EventIndex { lane, position }: EventIndex) -> LanePoint {
        LanePoint { lane, time: self.lanes[lane].starts[position] }
    }

    /// Where a row that starts at `start`, in the trace's times, is drawn.
    fn find(&self, source: TrackSource, row: usize, start: Nanos) -> Option<LanePoint> {
        let time = start - self.origin;
        let has_row = |lane: &TimelineLane| lane.rows.get(lane.count_before(time)) == Some(&(row as u32));
        let mut lanes = self.list[*self.by_source.get(&source)?].lanes.clone();
        lanes.find(|&lane| has_row(&self.lanes[lane])).map(|lane| LanePoint { lane, time })
    }

    /// The arrow to the event at this row of the whole window, if the event has a launch.
    pub fn arrow(&self, context: ExploreContext, row: usize) -> Option<Arrow> {
        let event = &context.whole.events[row];
        let launch = event.launch()?;
        Some(Arrow {
            launch: self.find(TrackSource::Calls(launch.thread), launch.row, launch.start(context.trace))?,
            work: self.find(TrackSource::Stream(event.stream), row, event.start)?,
        })
    }
}

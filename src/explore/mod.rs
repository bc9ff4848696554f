//! Answers the page's queries about the evidence behind a report. Nothing here is built until it is asked for.
//!
//! Times are nanoseconds from the start of the whole window.

pub mod distribution;
pub mod flame;
pub mod focus;
mod key;
pub mod memory;
pub mod route;
pub mod table;
#[cfg(test)]
mod tests;
pub mod timeline;

use distribution::Distribution;
use flame::{Flame, FlameView, Grouping};
use focus::Focus;
use key::Key;
use memory::MemoryCurve;
use serde::{Deserialize, Serialize};
use table::{Listing, TablePage, TableQuery};
use timeline::{Details, Frame, LanePoint, Matches, Move, TrackList, Tracks, Viewport};

use crate::analysis::Analysis;
use crate::report::Report;
use crate::trace::{Gpu, Trace};

/// What a query is answered from: one GPU, its analysis, and the latest report on it.
#[derive(Clone, Copy)]
pub struct ExploreContext<'a> {
    pub trace: &'a Trace,
    pub gpu: &'a Gpu,
    /// The analysis of the whole window.
    pub whole: &'a Analysis,
    /// The analysis of what the report covers, which may be the whole window. Its rows are the report's operations.
    pub part: &'a Analysis,
    pub report: &'a Report,
}

/// What the page can ask.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Query {
    /// The tracks of the timeline.
    TrackList,
    /// What to draw in these lanes of the timeline, on a canvas `pixels` wide.
    Frame { viewport: Viewport, pixels: u32, lanes: Vec<usize>, focus: Option<Focus> },
    /// The details of the event that a move leads to. With no event to start from, the move starts at `time`.
    Details { from: Option<LanePoint>, time: i64, by: Move, focus: Option<Focus> },
    /// A few words for a selection.
    Name(Focus),
    /// Some rows of a table.
    Rows { table_query: TableQuery, first: usize, count: usize },
    /// Where a row is in a table.
    Position { table_query: TableQuery, row: Focus },
    /// A whole table as CSV or tab-separated text.
    Text { table_query: TableQuery, separator: char },
    /// How long the selection's calls took.
    Distribution(Focus),
    /// The flame graph under a frame, or all of it.
    Flame { grouping: Grouping, root: Option<Key> },
    /// The curve of allocated memory.
    Memory,
}

/// The reply to a [`Query`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    /// The trace does not have what was asked for.
    Nothing,
    TrackList(TrackList),
    Frame(Frame),
    Details(Details),
    Text(String),
    Rows(TablePage),
    Position {
        row: usize,
        listed: usize,
    },
    Distribution(Distribution),
    Flame(FlameView),
    Memory(MemoryCurve),
}

/// Answers queries, and caches what the latest answers were built from.
#[derive(Default)]
pub struct Explorer {
    /// The key is the index of the GPU among the report's.
    tracks: Cache<usize, Tracks>,
    matches: Cache<Focus, Matches>,
    listing: Cache<TableQuery, Listing>,
    flame: Cache<Grouping, Flame>,
}

impl Explorer {
    /// Drops what depends on the report, and must be called with each new one. The tracks depend only on the GPU.
    pub fn forget_report(&mut self) {
        *self = Self { tracks: std::mem::take(&mut self.tracks), ..Self::default() };
    }

    pub fn answer(&mut self, context: ExploreContext, query: Query) -> Answer {
        let answer = match query {
            Query::TrackList => {
                let (tracks, _) = self.timeline(context, None);
                Some(Answer::TrackList(tracks.track_list(context)))
            }
            Query::Frame { viewport, pixels, lanes, focus } => {
                let (tracks, matches) = self.timeline(context, focus);
                Some(Answer::Frame(Frame::of(context, tracks, matches, viewport, pixels, &lanes)))
            }
            Query::Details { from, time, by, focus } => {
                let (tracks, matches) = self.timeline(context, focus);
                let event = by.destination(tracks, matches, from, time);
                event.map(|event| Answer::Details(Details::of(context, tracks, matches, event)))
            }
            Query::Name(focus) => Some(Answer::Text(focus.name(context))),
            Query::Rows { table_query, first, count } => {
                Some(Answer::Rows(self.listing(context, table_query).page(context.report, first, count)))
            }
            Query::Position { table_query, row } => {
                let listing = self.listing(context, table_query);
                listing.position(context.report, &row).map(|row| Answer::Position { row, listed: listing.len() })
            }
            Query::Text { table_query, separator } => {
                Some(Answer::Text(self.listing(context, table_query).text(context.report, separator)))
            }
            Query::Distribution(focus) => Distribution::of(context, &focus).map(Answer::Distribution),
            Query::Flame { grouping, root } => {
                Some(Answer::Flame(self.flame.get_or_build(grouping, |_| Flame::of(context, grouping)).view(root)))
            }
            Query::Memory => MemoryCurve::of(context).map(Answer::Memory),
        };
        answer.unwrap_or(Answer::Nothing)
    }

    fn timeline(&mut self, context: ExploreContext, focus: Option<Focus>) -> (&Tracks, Option<&Matches>) {
        let focus = focus.or(context.part.filter.as_ref().map(|_| Focus::Analysed));
        let tracks = self.tracks.get_or_build(context.report.scope.selected_gpu, |_| Tracks::of(context));
        (tracks, focus.map(|focus| self.matches.get_or_build(focus, |focus| Matches::of(context, tracks, focus))))
    }

    fn listing(&mut self, context: ExploreContext, table_query: TableQuery) -> &Listing {
        self.listing.get_or_build(table_query, |table_query| Listing::of(context, table_query))
    }
}

/// A cache of one entry.
struct Cache<K, V>(Option<(K, V)>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: PartialEq, V> Cache<K, V> {
    /// Returns the value for `key`. The value for another key is freed before the new one is built.
    fn get_or_build(&mut self, key: K, build: impl FnOnce(&K) -> V) -> &V {
        self.0.take_if(|(cached_key, _)| *cached_key != key);
        let (_, value) = self.0.get_or_insert_with(|| {
            let value = build(&key);
            (key, value)
        });
        value
    }
}

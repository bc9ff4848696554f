//! What the timeline shows, and the ways to change it.

use leptos::html::{Canvas, Div};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::layout::{CAPTION_HEIGHT, LANE_HEIGHT, Layout, RULER_HEIGHT};
use crate::explore::timeline::{Details, Frame, LanePoint, Move, TrackList, Viewport};
use crate::explore::{Answer, Query};
use crate::trace::{Interval, MILLISECOND, Nanos};
use crate::ui::browser;
use crate::ui::explore::{Navigator, live_answer};
use crate::ui::result::canvas::{self, Extent};
use crate::ui::workspace::Workspace;

/// The share of its length that is left free on each side of the whole window.
const MARGIN: f64 = 0.02;
/// An event that takes less of the view than this is zoomed in on when a search reaches it.
const VISIBLE_FRACTION: f64 = 0.005;
/// After that zoom, this many times the event's length is in view on each side of it.
const MATCH_MARGIN: f64 = 8.0;
/// Panning to an event puts its start at this fraction of the view.
const PAN_TARGET: f64 = 0.4;
/// Lanes this far outside the view are fetched too, so that scrolling finds them ready.
const OVERSCAN: f64 = 4.0 * LANE_HEIGHT;

#[derive(Clone, Copy)]
pub struct TimelineState {
    pub navigator: Navigator,
    workspace: Workspace,
    pub canvas: NodeRef<Canvas>,
    pub scroller: NodeRef<Div>,
    pub extent: Memo<Option<Extent>>,
    pub scroll: RwSignal<f64>,
    pub shows_python: RwSignal<bool>,
    pub layout: Memo<Layout>,
    pub viewport: Memo<Viewport>,
    /// The range being dragged out.
    pub dragged: RwSignal<Option<Interval>>,
    /// The length of the whole window.
    window: Nanos,
    /// The limits of zooming and panning.
    bounds: Viewport,
    frame: Memo<Option<Answer>>,
    details: Memo<Option<Answer>>,
}

impl TimelineState {
    pub fn new(track_list: TrackList) -> Self {
        let navigator = Navigator::get();
        let canvas = NodeRef::new();
        let scroll = RwSignal::new(0.0);
        let shows_python = RwSignal::new(false);
        let (window, bounds) = (track_list.window, Viewport::around(track_list.bounds, MARGIN));
        let viewport = Memo::new(move |_| match navigator.route.read().zoom {
            Some(zoom) => Viewport::around(zoom, 0.0).within(bounds),
            None => Viewport::around(Interval::new(0, window), MARGIN),
        });
        let (extent, busiest_lane) = (canvas::watch(canvas), track_list.busiest_lane);
        let layout = Memo::new(move |_| Layout::new(&track_list, shows_python.get()));
        let frame = live_answer(move || {
            let (width, height) = extent.get()?.size;
            let top = scroll.get();
            let lanes = layout.read().lanes_between(top - OVERSCAN, top + height + OVERSCAN);
            Some(Query::Frame { viewport: viewport.get(), pixels: width as u32, lanes, focus: navigator.focus.get() })
        });
        let event = Memo::new(move |_| navigator.route.read().event);
        let details = live_answer(move || {
            Some(Query::Details { from: Some(event.get()?), time: 0, by: Move::Nearest, focus: navigator.focus.get() })
        });
        let timeline = Self {
            navigator,
            workspace: Workspace::get(),
            canvas,
            scroller: NodeRef::new(),
            extent,
            scroll,
            shows_python,
            layout,
            viewport,
            dragged: RwSignal::new(None),
            window,
            bounds,
            frame,
            details,
        };
        Effect::new(move |earlier: Option<()>| {
            if let Some(lane) = event.get().map(|point| point.lane).or(earlier.is_none().then_some(busiest_lane)) {
                untrack(|| timeline.scroll_to(lane));
            }
        });
        timeline
    }

    /// Reads the latest frame from the worker, if one has come.
    pub fn with_frame<T>(self, read: impl FnOnce(&Frame) -> T) -> Option<T> {
        if let Some(Answer::Frame(frame)) = &*self.frame.read() { Some(read(frame)) } else { None }
    }

    pub fn details(self) -> Option<Details> {
        if let Some(Answer::Details(details)) = self.details.get() { Some(details) } else { None }
    }

    /// The range or the step that the report covers, unless that is the whole window.
    pub fn analysed(self) -> Option<Interval> {
        self.navigator.range.get().or_else(|| {
            let index = self.workspace.options.read().step?;
            let step = self.workspace.read(|report| report.steps.list.get(index).cloned())?;
            let nanos = |ms: f64| (ms * MILLISECOND as f64) as Nanos;
            Some(Interval::new(nanos(step.start_ms), nanos(step.start_ms + step.time_ms)))
        })
    }

    pub fn look_at(self, viewport: Viewport) {
        self.navigator.adjust(|route| route.zoom = Some(viewport.within(self.bounds).interval()));
    }

    pub fn zoom(self, factor: f64, pivot: f64) {
        self.look_at(self.viewport.get_untracked().zoomed(factor, pivot));
    }

    pub fn pan(self, fraction: f64) {
        self.look_at(self.viewport.get_untracked().panned(fraction));
    }

    pub fn fit(self) {
        self.navigator.adjust(|route| route.zoom = None);
    }

    pub fn fit_event(self) {
        if let Some(details) = untrack(|| self.details()) {
            self.look_at(Viewport::around(Interval::new(details.point.time, details.end), 1.0));
        }
    }

    /// Asks for a report on a range. One that covers the whole window clears the range instead.
    pub fn analyse(self, Interval { start, end }: Interval) {
        let range = Interval::new(start.max(0), end.min(self.window));
        let is_whole = range == Interval::new(0, self.window);
        let why_not = if start >= end {
            "That stretch has no length, so there is nothing in it to analyse."
        } else if range.start >= range.end {
            "That stretch lies before the first GPU event or after the last, so there is nothing in it to analyse."
        } else if is_whole && untrack(|| self.analysed()).is_none() {
            "That stretch covers the whole window, which the report analyses already."
        } else {
            if is_whole && self.workspace.options.read_untracked().step.is_some() {
                self.workspace.choose(|options| options.step = None);
            }
            return self.navigator.go(|route| route.range = (!is_whole).then_some(range));
        };
        self.workspace.alert.set(Some(why_not.to_owned()));
    }

    pub fn choose(self, point: Option<LanePoint>) {
        self.navigator.adjust(|route| route.event = point);
    }

    pub fn step(self, by: Move) {
        self.step_from(self.navigator.route.read_untracked().event, by);
    }

    /// Chooses the event that a move leads to, and brings it into view.
    pub fn step_from(self, from: Option<LanePoint>, by: Move) {
        let viewport = self.viewport.get_untracked();
        let query =
            Query::Details { from, time: viewport.start as i64, by, focus: self.navigator.focus.get_untracked() };
        spawn_local(async move {
            let Answer::Details(Details { point, end, .. }) = self.workspace.explore(query).await else { return };
            let Some(viewport) = self.viewport.try_get_untracked() else { return };
            self.choose(Some(point));
            let (left, right) = (viewport.fraction(point.time as f64), viewport.fraction(end as f64));
            if right - left < VISIBLE_FRACTION
                && matches!(by, Move::NextMatch | Move::PreviousMatch | Move::LongestMatch)
            {
                self.look_at(Viewport::around(Interval::new(point.time, end), MATCH_MARGIN));
            } else if right < 0.0 || left > 1.0 {
                self.pan(left - PAN_TARGET);
            }
        });
    }

    pub fn on_scroll(self) {
        if let Some(scroller) = self.scroller.get_untracked() {
            self.scroll.set(f64::from(scroller.scroll_top()));
        }
    }

    pub fn focus_chart(self) {
        if let Some(scroller) = self.scroller.get_untracked() {
            browser::focus(&scroller);
        }
    }

    /// Scrolls a lane into view, first showing the Python tracks if it is hidden among them.
    fn scroll_to(self, lane: usize) {
        if self.layout.read().top(lane).is_none() {
            self.shows_python.set(true);
        }
        let Some(top) = self.layout.read().top(lane) else { return };
        request_animation_frame(move || {
            if let Some(scroller) = self.scroller.try_get_untracked().flatten() {
                let lowest = top + LANE_HEIGHT - f64::from(scroller.client_height());
                scroller.set_scroll_top(
                    f64::from(scroller.scroll_top()).max(lowest).min(top - CAPTION_HEIGHT - RULER_HEIGHT) as i32,
                );
            }
        });
    }
}

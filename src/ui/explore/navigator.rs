//! Keeps the view, the selection, the URL's fragment and the range that is analysed in step.

use std::time::Duration;

use leptos::ev;
use leptos::prelude::*;

use super::history::{Entry, Scroll, Subject, fragment};
use crate::explore::focus::Focus;
use crate::explore::route::{Route, View};
use crate::report::{Filter, FindingRef};
use crate::session::TimeRange;
use crate::trace::{Interval, MILLISECOND, Nanos, millis};
use crate::ui::browser::{self, on_window};
use crate::ui::result::{Folds, unfold};
use crate::ui::workspace::Workspace;

pub const PANEL_ID: &str = "explore";
/// Browsers limit how often a page may rewrite its URL, so a gesture is written once it rests.
const WRITE_DELAY: Duration = Duration::from_millis(200);

/// Owns the route. Components change the view and the selection through it.
#[derive(Clone, Copy)]
pub struct Navigator {
    pub route: RwSignal<Route>,
    pub view: Memo<View>,
    pub focus: Memo<Option<Focus>>,
    pub range: Memo<Option<Interval>>,
    /// Whether there are views besides the report. Input with no timeline has none.
    pub has_views: Memo<bool>,
    workspace: Workspace,
    folds: Folds,
    /// The part of the report to scroll to, once it is on the page.
    wanted_part: RwSignal<Option<String>>,
    /// The timer that will write an adjustment to the URL.
    pending_write: StoredValue<Option<TimeoutHandle>>,
    /// How far the report was scrolled when it was left.
    report_scroll: StoredValue<Scroll>,
}

impl Navigator {
    /// Provides a navigator that does not follow the URL, for a report that is never shown.
    pub fn provide_detached() -> Self {
        let (workspace, route) = (Workspace::get(), RwSignal::new(Route::default()));
        let has_views = Memo::new(move |_| {
            workspace
                .read(|report| !report.scope.gpus.is_empty() && report.timeline_ms.is_some() && !report.is_reopened())
        });
        let navigator = Self {
            route,
            view: Memo::new(move |_| if has_views.get() { route.read().view } else { View::Report }),
            focus: Memo::new(move |_| route.read().focus.clone()),
            range: Memo::new(move |_| route.read().range),
            has_views,
            workspace,
            folds: Folds::get(),
            wanted_part: RwSignal::default(),
            pending_write: StoredValue::default(),
            report_scroll: StoredValue::default(),
        };
        provide_context(navigator);
        navigator
    }

    /// Provides a navigator that follows the URL. A fragment that was there before the trace is applied to it.
    /// `is_built` says when the page holds every section.
    pub fn provide(is_built: Memo<bool>) -> Self {
        let navigator = Self::provide_detached();
        let workspace = navigator.workspace;
        on_window(ev::popstate, move |_| navigator.follow_url(Entry::current()));
        Effect::new(move |earlier: Option<Subject>| {
            workspace.options.track();
            let subject = navigator.subject();
            untrack(|| match earlier {
                None => navigator.follow_url(None),
                // Another trace has opened, and this page is about to go.
                Some(earlier) if earlier.opening != subject.opening => navigator.cancel_write(),
                Some(earlier) => navigator.follow_options(earlier, subject),
            });
            subject
        });
        Effect::new(move || {
            if is_built.get()
                && !workspace.updating.get()
                && let Some(part) = navigator.wanted_part.get()
            {
                navigator.wanted_part.set(None);
                untrack(|| navigator.scroll_to_part(part));
            }
        });
        navigator
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// Changes the route with a new entry in the history, so that Back undoes it.
    pub fn go(self, change: impl FnOnce(&mut Route)) {
        let mut route = Route { part: None, ..self.route.get_untracked() };
        change(&mut route);
        self.workspace.alert.set(None);
        self.push(untrack(|| self.subject()), &route);
        self.apply(route, None);
    }

    /// The `href` of a link that makes this change.
    pub fn address(self, change: impl FnOnce(&mut Route)) -> String {
        let mut route = Route { part: None, ..self.route.get() };
        change(&mut route);
        format!("#{}", route.fragment())
    }

    /// Changes the route without a new entry in the history, as zooming does.
    pub fn adjust(self, change: impl FnOnce(&mut Route)) {
        self.route.update(change);
        self.cancel_write();
        self.pending_write.set_value(set_timeout_with_handle(move || self.write_url(None), WRITE_DELAY).ok());
    }

    pub fn show(self, view: View, focus: &Focus) {
        self.go(|route| *route = Route { view, focus: Some(focus.clone()), zoom: None, event: None, ..route.clone() });
    }

    /// Opens the timeline on a stretch, with some of what lies on each side.
    pub fn show_stretch(self, times: Interval) {
        let margin = times.length() / 10;
        let zoom = Some(Interval::new((times.start - margin).max(0), times.end + margin));
        self.go(|route| *route = Route { view: View::Timeline, zoom, event: None, ..route.clone() });
    }

    /// Narrows the report to a phase or range, or widens it again if that is the chosen one.
    pub fn toggle_filter(self, filter: Option<Filter>) {
        self.go(|route| route.filter = if route.filter == filter { None } else { filter });
    }

    /// Goes to the section or card of the report that has this id.
    pub fn show_part(self, id: String) {
        self.go(|route| (route.view, route.part) = (View::Report, Some(id)));
    }

    pub fn show_part_with(self, id: String, focus: Focus) {
        self.go(|route| (route.view, route.part, route.focus) = (View::Report, Some(id), Some(focus)));
    }

    fn subject(self) -> Subject {
        Subject { opening: self.workspace.opening.get(), is_swapped: self.workspace.is_swapped.get() }
    }

    /// Adds `route` to the history, unless it is the current one. The entry that it leaves is about `earlier`.
    fn push(self, earlier: Subject, route: &Route) {
        let subject = untrack(|| self.subject());
        if *route != *self.route.read_untracked() || subject != earlier {
            self.write_url(Some(Entry { subject: earlier, scroll: Some(Scroll::current()) }));
            Entry { subject, scroll: None }.push(&route.fragment());
        }
    }

    /// Rewrites the current entry of the history. The address of an untouched report stays without a fragment.
    fn write_url(self, entry: Option<Entry>) {
        // The trace may have been closed while this waited.
        let Some(route) = self.route.try_get_untracked() else { return };
        self.cancel_write();
        let is_untouched = route == Route::default() && fragment().is_empty();
        let entry = entry.unwrap_or(Entry { subject: untrack(|| self.subject()), scroll: None });
        entry.replace(&if is_untouched { String::new() } else { route.fragment() });
    }

    fn cancel_write(self) {
        if let Some(timeout) = self.pending_write.write_value().take() {
            timeout.clear();
        }
    }

    /// Applies the address, after Back, Forward or typing. `entry` is what this page wrote with it, if it did.
    fn follow_url(self, entry: Option<Entry>) {
        let (fragment, subject) = (fragment(), untrack(|| self.subject()));
        let current = self.route.get_untracked();
        let route = match (Route::parse(&fragment), &entry) {
            // The times and rows of another trace mean nothing in this one.
            (route, Some(entry)) if entry.subject != subject => {
                Route { view: route.unwrap_or_default().view, ..current }
            }
            (Some(route), _) => route,
            (None, None) if !fragment.is_empty() => Route { view: View::Report, part: Some(fragment), ..current },
            (None, _) => Route::of_part(&fragment),
        };
        let scroll = entry.and_then(|entry| entry.scroll);
        self.apply(route, scroll.clone());
        self.write_url(Some(Entry { subject, scroll }));
    }

    /// Takes over a GPU, range or filter that was changed elsewhere: by a control, a swap, or a refusal.
    fn follow_options(self, earlier: Subject, subject: Subject) {
        let mut route = self.route.get_untracked();
        let options = self.workspace.options.get_untracked();
        let is_in_step =
            (options.gpu, options.range, &options.filter) == (route.gpu, time_range(&route), &route.filter);
        if is_in_step && earlier == subject {
            return;
        }
        if earlier != subject {
            // The times of one trace mean nothing in the other. A selection names its content, so it still holds.
            (route.zoom, route.event) = (None, None);
        } else if options.gpu != route.gpu {
            route = Route { view: route.view, ..Route::default() };
        }
        let nanos = |ms: f64| (ms * MILLISECOND as f64).round() as Nanos;
        route.range = options.range.map(|range| Interval::new(nanos(range.from_ms), nanos(range.to_ms)));
        (route.gpu, route.filter, route.part) = (options.gpu, options.filter, None);
        self.push(earlier, &route);
        self.route.set(route);
    }

    /// Makes `route` current, and asks for a new report if its GPU, range or filter differs.
    fn apply(self, mut route: Route, scroll: Option<Scroll>) {
        route.gpu.take_if(|gpu| *gpu >= untrack(|| self.workspace.read(|report| report.scope.gpus.len())));
        self.wanted_part.set(route.part.clone().filter(|_| scroll.is_none()));
        self.restore_scroll(&route, scroll);
        let (gpu, range, filter) = (route.gpu, time_range(&route), route.filter.clone());
        self.route.set(route);
        if self.workspace.options.with_untracked(|it| (it.gpu, it.range, &it.filter) != (gpu, range, &filter)) {
            self.workspace.choose(|options| {
                options.gpu = gpu;
                options.range = range;
                options.filter = filter;
                if range.is_some() {
                    options.step = None;
                }
            });
        }
    }

    /// Scrolls to where an entry of the history was left. Otherwise a newly opened view starts at its top, and the
    /// report where it was left.
    fn restore_scroll(self, to: &Route, saved: Option<Scroll>) {
        let from = self.route.read_untracked().view;
        if from == View::Report && to.view != from {
            self.report_scroll.set_value(Scroll::current());
        }
        let scroll = match saved {
            Some(saved) => saved,
            None if to.view == from || to.part.is_some() => return,
            None if to.view == View::Report => self.report_scroll.get_value(),
            None => Scroll::default(),
        };
        request_animation_frame(move || {
            scroll.restore();
            focus_panel();
        });
    }

    fn scroll_to_part(self, id: String) {
        if let Some(finding) = FindingRef::from_key(&id) {
            self.workspace.read(|report| unfold(self.folds, report, finding));
        }
        browser::go_to(id);
    }
}

fn time_range(route: &Route) -> Option<TimeRange> {
    route.range.map(|Interval { start, end }| TimeRange { from_ms: millis(start), to_ms: millis(end) })
}

/// Moves the keyboard's focus to the open view, unless that is the report.
pub fn focus_panel() {
    if let Some(panel) = browser::element(PANEL_ID) {
        browser::focus(&panel);
    }
}

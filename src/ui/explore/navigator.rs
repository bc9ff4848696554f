//! Keeps the view, the selection, the URL's fragment and the range that is analysed in step.

use std::time::Duration;

use leptos::ev;
use leptos::prelude::*;

use crate::explore::focus::Focus;
use crate::explore::route::{Route, View};
use crate::report::{Filter, FindingRef};
use crate::session::TimeRange;
use crate::trace::{Interval, millis};
use crate::ui::browser::{self, on_window};
use crate::ui::result::{Folds, reveal};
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
    /// The fragment that was last read or written, so that its `hashchange` event is ignored.
    known_fragment: StoredValue<String>,
    /// The timer that will write an adjustment to the URL.
    pending_write: StoredValue<Option<TimeoutHandle>>,
    /// How far the report was scrolled when it was left.
    report_scroll: StoredValue<Option<f64>>,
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
            known_fragment: StoredValue::default(),
            pending_write: StoredValue::default(),
            report_scroll: StoredValue::default(),
        };
        provide_context(navigator);
        navigator
    }

    /// Provides a navigator that follows the URL. A fragment that was there before the trace is applied to it, and is
    /// cleared when the trace closes.
    pub fn provide() -> Self {
        let navigator = Self::provide_detached();
        let Self { workspace, route, .. } = navigator;
        on_window(ev::hashchange, move |_| navigator.follow_url());
        on_cleanup(|| {
            if Route::parse(&fragment()).is_some() {
                replace_fragment("");
            }
        });
        Effect::new(move |earlier: Option<()>| {
            let (gpu, step, range) = workspace.options.with(|options| (options.gpu, options.step, options.range));
            let route = route.get_untracked();
            if earlier.is_none() {
                untrack(|| navigator.follow_url());
            } else if gpu != route.gpu {
                // Chosen elsewhere on the page. Times and rows of one GPU mean nothing on another.
                navigator.go(|route| *route = Route { view: route.view, gpu, ..Route::default() });
            } else if route.range.is_some() && (step.is_some() || range.is_none()) {
                navigator.go(|route| route.range = None);
            }
        });
        navigator
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// Changes the route with a new entry in the history, so that Back undoes it.
    pub fn go(self, change: impl FnOnce(&mut Route)) {
        let mut route = self.route.get_untracked();
        change(&mut route);
        if route != *self.route.read_untracked() {
            if !self.known_fragment.read_value().is_empty() || self.pending_write.read_value().is_some() {
                self.write_url();
            }
            self.known_fragment.set_value(route.fragment());
            let _ = window().location().set_hash(&route.fragment());
            self.apply(route);
        }
    }

    /// Changes the route without a new entry in the history, as zooming does.
    pub fn adjust(self, change: impl FnOnce(&mut Route)) {
        self.route.update(change);
        self.cancel_write();
        self.pending_write.set_value(set_timeout_with_handle(move || self.write_url(), WRITE_DELAY).ok());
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

    /// Switches to the report, and leaves the scrolling to the caller.
    pub fn show_report(self) {
        self.report_scroll.set_value(None);
        self.go(|route| route.view = View::Report);
    }

    pub fn show_finding(self, finding: FindingRef) {
        self.show_report();
        untrack(|| self.workspace.read(|report| reveal(self.folds, report, finding)));
    }

    fn write_url(self) {
        // The trace may have been closed while this waited.
        let Some(route) = self.route.try_get_untracked() else { return };
        self.cancel_write();
        self.known_fragment.set_value(route.fragment());
        if route.fragment() != fragment() {
            replace_fragment(&route.fragment());
        }
    }

    fn cancel_write(self) {
        if let Some(timeout) = self.pending_write.write_value().take() {
            timeout.clear();
        }
    }

    fn follow_url(self) {
        let fragment = fragment();
        if fragment == *self.known_fragment.read_value() {
            return;
        }
        self.cancel_write();
        let of_section = || match fragment.as_str() {
            "" => Route::default(),
            _ => Route { view: View::Report, ..self.route.get_untracked() },
        };
        self.apply(Route::parse(&fragment).unwrap_or_else(of_section));
        self.known_fragment.set_value(fragment);
    }

    /// Makes `route` current, and asks for a new report if its GPU, range or filter differs.
    fn apply(self, mut route: Route) {
        route.gpu.take_if(|gpu| *gpu >= untrack(|| self.workspace.read(|report| report.scope.gpus.len())));
        let before = self.route.get_untracked();
        if before.view != route.view {
            self.restore_scroll(before.view, route.view);
        }
        let (gpu, range) = (
            route.gpu,
            route.range.map(|Interval { start, end }| TimeRange { from_ms: millis(start), to_ms: millis(end) }),
        );
        let filter = route.filter.clone();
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

    /// Scrolls a newly opened view to its top, and the report to where it was left.
    fn restore_scroll(self, from: View, to: View) {
        if from == View::Report {
            self.report_scroll.set_value(window().scroll_y().ok());
        }
        let top = if to == View::Report { self.report_scroll.get_value() } else { Some(0.0) };
        request_animation_frame(move || {
            if let Some(top) = top {
                window().scroll_to_with_x_and_y(0.0, top);
            }
            focus_panel();
        });
    }
}

/// Moves the keyboard's focus to the open view, unless that is the report.
pub fn focus_panel() {
    if let Some(panel) = browser::element(PANEL_ID) {
        browser::focus(&panel);
    }
}

/// The `href` of a view's tab.
pub fn address(view: View) -> String {
    format!("#{}", Route { view, ..Route::default() }.fragment())
}

fn fragment() -> String {
    window().location().hash().unwrap_or_default().trim_start_matches('#').to_owned()
}

fn replace_fragment(fragment: &str) {
    let _ = window().location().replace(&format!("#{fragment}"));
}

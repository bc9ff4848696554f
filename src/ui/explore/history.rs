//! The browser's history. Each entry remembers which trace it is about, and how far the page was scrolled.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use web_sys::ScrollRestoration;

use crate::render::sections::SECTIONS;
use crate::ui::browser::element;

/// A trace, among all that this tab has shown.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub opening: Option<u32>,
    pub is_swapped: bool,
}

/// How far the page is scrolled. It is measured from a section, since the cards above one may unfold meanwhile.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scroll {
    section: Option<String>,
    pixels: f64,
}

impl Scroll {
    pub fn current() -> Self {
        for section in SECTIONS.iter().rev() {
            if let Some(top) = section_top(section.id).filter(|&top| top < 0.0) {
                return Self { section: Some(section.id.to_owned()), pixels: -top };
            }
        }
        Self { section: None, pixels: window().scroll_y().unwrap_or(0.0) }
    }

    pub fn restore(&self) {
        match self.section.as_deref().and_then(section_top) {
            Some(top) => window().scroll_by_with_x_and_y(0.0, top + self.pixels),
            None => window().scroll_to_with_x_and_y(0.0, self.pixels),
        }
    }
}

fn section_top(id: &str) -> Option<f64> {
    Some(element(id)?.get_bounding_client_rect().top())
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub subject: Subject,
    /// `None` until a link has led away from it.
    pub scroll: Option<Scroll>,
}

impl Entry {
    /// `None` for an address that the user has typed, or followed from elsewhere.
    pub fn current() -> Option<Self> {
        serde_json::from_str(&window().history().ok()?.state().ok()?.as_string()?).ok()
    }

    /// Adds an entry after the current one. Browsers refuse when there are too many a second, which costs only the entry.
    pub fn push(self, fragment: &str) {
        if let (Ok(history), Ok(state)) = (window().history(), serde_json::to_string(&self)) {
            let _ = history.push_state_with_url(&state.into(), "", Some(&address(fragment)));
        }
    }

    pub fn replace(self, fragment: &str) {
        if let (Ok(history), Ok(state)) = (window().history(), serde_json::to_string(&self)) {
            let _ = history.replace_state_with_url(&state.into(), "", Some(&address(fragment)));
            // The browser would scroll before the view that it scrolls is back.
            let _ = history.set_scroll_restoration(ScrollRestoration::Manual);
        }
    }
}

/// The URL's fragment, without the `#`.
pub fn fragment() -> String {
    window().location().hash().unwrap_or_default().trim_start_matches('#').to_owned()
}

/// Forgets the view and the selection of a trace that has closed.
pub fn clear_fragment() {
    Entry { subject: Subject { opening: None, is_swapped: false }, scroll: None }.replace("");
}

fn address(fragment: &str) -> String {
    let whole = window().location().href().unwrap_or_default();
    let page = whole.split('#').next().unwrap_or_default();
    if fragment.is_empty() { page.to_owned() } else { format!("{page}#{fragment}") }
}

//! A `Report` as something to read.
//!
//! [`sections`] describes each section once, as [`blocks`]. [`markdown()`] writes those blocks as text, [`html()`] as
//! one file, and `ui/result/blocks.rs` shows them on the page.

mod abridge;
pub mod blocks;
pub mod cards;
pub mod html;
pub mod icon;
mod markdown;
pub mod redact;
pub mod sections;
pub mod step_charts;

pub use abridge::abridged;
pub use html::html;
pub use markdown::{brief, chapter, markdown};

use crate::report::Report;

/// The whole report as `analysis.json`.
pub fn json(report: &Report) -> String {
    serde_json::to_string_pretty(report).expect("a report has only string keys") + "\n"
}

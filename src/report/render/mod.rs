//! The files that a `Report` is written as.

mod markdown;

pub use markdown::{Section, markdown, section};

use super::Report;
use crate::codec::indent;

pub fn json(report: &Report) -> String {
    indent(&serde_json::to_string(report).expect("a report has only string keys")) + "\n"
}

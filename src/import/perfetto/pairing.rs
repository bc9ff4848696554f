//! Finds the end event of each slice on one track.
//!
//! Most writers emit a track's events in time order, so an end closes the innermost slice. PyTorch's own export emits
//! all the begins of a category and then their ends, both in the order of the slices. The times tell which it is.

use serde_json::Value as Json;

use super::slices::Slice;
use crate::trace::Nanos;

pub struct End {
    pub time: Option<Nanos>,
    pub arguments: Vec<(String, Json)>,
}

/// The slices that have begun on a track, and the ends that have come since the last begin.
#[derive(Default)]
pub struct OpenSlices {
    pub begun: Vec<Slice>,
    ends: Vec<End>,
}

impl OpenSlices {
    /// Takes an end. One that no slice is left for is dropped.
    pub fn end(&mut self, end: End) {
        if self.ends.len() < self.begun.len() {
            self.ends.push(end);
        }
    }

    /// Removes the slices that have ended, and returns each with its end. Call it before another slice begins.
    pub fn take_ended(&mut self) -> impl Iterator<Item = (Slice, End)> {
        let first = self.begun.len() - self.ends.len();
        let ended = &mut self.begun[first..];
        let times = ended.iter().map(|slice| slice.start).chain(self.ends.iter().map(|end| end.time));
        if first > 0 || times.is_sorted() {
            ended.reverse();
        }
        self.begun.drain(first..).zip(self.ends.drain(..))
    }
}

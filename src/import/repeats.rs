//! Finds the files of a folder that hold the same recording in different formats.

use std::collections::BTreeMap;

use super::Location;

/// What profilers append to a recording's name for each format. The format that holds the most comes first.
const SUFFIXES: [&str; 10] = [
    ".xplane.pb",
    ".trace.json",
    ".sqlite",
    ".nsys-rep",
    ".qdrep",
    "_cuda_gpu_trace",
    "_results.db",
    "_results.json",
    "_kernel_trace.csv",
    "_results.pftrace",
];

/// Splits a file name into the name of its recording and its format's index in [`SUFFIXES`].
pub fn recording_of(file: &str) -> (&str, Option<usize>) {
    for (preference, suffix) in SUFFIXES.iter().enumerate() {
        if let Some((recording, _)) = file.split_once(suffix) {
            return (recording, Some(preference));
        }
    }
    (file, None)
}

/// For each recording of a drop, the index in [`SUFFIXES`] of the fullest format that it has.
#[derive(Default)]
pub struct Recordings(BTreeMap<Location, usize>);

impl Recordings {
    pub fn add(&mut self, location: &Location) {
        if let (recording, Some(preference)) = recording_of(&location.file) {
            let best = self.0.entry(location.sibling(recording)).or_insert(preference);
            *best = preference.min(*best);
        }
    }

    /// Whether a file beside this one holds the same recording, in a format that holds more.
    pub fn has_fuller_than(&self, location: &Location) -> bool {
        let (recording, preference) = recording_of(&location.file);
        self.0.get(&location.sibling(recording)).is_some_and(|&best| Some(best) < preference)
    }
}

//! The files of a drop that give the batch size of each capture trace.

use std::collections::BTreeMap;

use crate::import::{CaptureEntry, Location};

/// For each capture's file name, the batch size that each manifest gives it.
#[derive(Default)]
pub struct Manifests(BTreeMap<String, BTreeMap<Location, u64>>);

impl Manifests {
    pub fn add(&mut self, manifest: &Location, entries: Vec<CaptureEntry>) {
        for entry in entries {
            let sizes = self.0.entry(Location::of(&entry.file).file).or_default();
            sizes.entry(manifest.clone()).or_insert(entry.batch_size);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The batch size of a capture trace. A manifest in the capture's own folder comes first.
    pub fn batch_size(&self, capture: &Location) -> Option<u64> {
        let sizes = self.0.get(&capture.file)?;
        let beside = sizes.iter().find(|(manifest, _)| manifest.is_beside(capture));
        beside.or(sizes.first_key_value()).map(|(_, &size)| size)
    }
}

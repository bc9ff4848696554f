//! Averages the launches of a profile. A launch has thousands of metrics, so they go by id until the end.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::launch::{DURATION, Launch};
use crate::trace::{Geometry, KernelTable, LaunchStats, Mean, Strings, TextId, Vendor, is_rate};

pub struct Profile {
    /// It has no launches until [`Self::into_table`].
    pub table: KernelTable,
    pub metric_names: Strings,
    /// The kind of each name, as far as launches have used them.
    kinds: Vec<MetricKind>,
    kernels: BTreeMap<(String, Geometry), KernelTotals>,
}

#[derive(Clone, Copy)]
enum MetricKind {
    /// It describes the launch or the device.
    Attribute,
    Count,
    Rate,
}

#[derive(Default)]
struct KernelTotals {
    stats: LaunchStats,
    counters: FxHashMap<TextId, Mean>,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            table: KernelTable::new("an Nsight Compute profile", Some(Vendor::Nvidia)),
            metric_names: Strings::default(),
            kinds: Vec::new(),
            kernels: BTreeMap::new(),
        }
    }
}

impl Profile {
    pub fn add(&mut self, launch: Launch) {
        let names = &self.metric_names;
        self.kinds.extend(names.iter_from(self.kinds.len()).map(MetricKind::of));
        self.table.device.get_or_insert_with(|| launch.device(names));
        let nanos = launch.metric(names, DURATION).map(|time| (time * 1e9).round());
        let geometry = launch.geometry(names);
        let totals = self.kernels.entry((launch.name, geometry)).or_default();
        let rate_weight = totals.stats.add_launch(nanos);
        for (name, value) in launch.metrics {
            let weight = match self.kinds[name.index()] {
                MetricKind::Attribute => continue,
                MetricKind::Count => 1.0,
                MetricKind::Rate => rate_weight,
            };
            totals.counters.entry(name).or_default().add(value, weight);
        }
    }

    pub fn into_table(mut self) -> KernelTable {
        for (kernel, KernelTotals { mut stats, counters }) in self.kernels {
            for (name, mean) in counters {
                stats.counters.entry(self.metric_names[name].to_ascii_lowercase()).or_default().merge(mean);
            }
            self.table.launches.insert(kernel, stats);
        }
        self.table
    }
}

impl MetricKind {
    fn of(name: &str) -> Self {
        if name.starts_with("launch__") || name.starts_with("device__") {
            Self::Attribute
        } else if is_rate(&name.to_ascii_lowercase()) {
            Self::Rate
        } else {
            Self::Count
        }
    }
}

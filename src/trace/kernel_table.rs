//! Kernels with their times and counters, from input that has no timeline.

use std::collections::BTreeMap;

use super::{DeviceRecord, Geometry, Vendor};

/// The kernels of a counter file or a summary, with their launches averaged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KernelTable {
    /// The kind of file as a phrase, such as `an Nsight Compute profile`.
    pub format: &'static str,
    /// The vendor whose counter names are used.
    pub vendor: Option<Vendor>,
    pub device: Option<DeviceRecord>,
    /// The number of XCDs of an AMD GPU, over which some counters are summed.
    pub dies: Option<u32>,
    /// The launches of each kernel name and launch geometry.
    pub launches: BTreeMap<(String, Geometry), LaunchStats>,
    pub cut_short: bool,
    /// How many rows name no kernel, or hold no readable value.
    pub unreadable_rows: u64,
    /// Whether the rows come from more than one GPU.
    pub mixes_gpus: bool,
    /// Whether its file holds other tables, which were not read.
    pub has_other_tables: bool,
    /// Whether its file also has counters of whole ranges or graphs, which were not read.
    pub has_ranges: bool,
    /// Whether the launches' shared memory is only the static part, without what each launch added.
    pub lacks_dynamic_shared: bool,
}

/// The launches of one kernel in one shape.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaunchStats {
    pub count: u64,
    /// The duration of one launch.
    pub nanos: Mean,
    /// The counters by the vendor's names in lower case. Values are in bytes, seconds and plain counts.
    pub counters: BTreeMap<String, Mean>,
}

/// A weighted mean.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mean {
    sum: f64,
    weight: f64,
}

/// Far above any real counter or time, and far enough below the largest float for sums and products to stay finite.
const MAX_VALUE: f64 = 1e30;

impl Mean {
    /// Adds a value, unless it is one that no counter can have.
    pub fn add(&mut self, value: f64, weight: f64) {
        if (0.0..MAX_VALUE).contains(&value) {
            self.merge(Self { sum: value * weight, weight });
        }
    }

    pub fn get(self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }

    pub fn merge(&mut self, other: Self) {
        *self = Self { sum: self.sum + other.sum, weight: self.weight + other.weight };
    }
}

impl KernelTable {
    pub fn new(format: &'static str, vendor: Option<Vendor>) -> Self {
        Self { format, vendor, ..Self::default() }
    }

    /// Adds one launch. Counts are averaged over launches, and rates over time.
    pub fn add(&mut self, name: String, geometry: Geometry, nanos: Option<f64>, counters: BTreeMap<String, f64>) {
        let stats = self.launches.entry((name, geometry.without_axes())).or_default();
        let rate_weight = stats.add_launch(nanos);
        for (mut counter, value) in counters {
            counter.make_ascii_lowercase();
            let weight = if is_rate(&counter) { rate_weight } else { 1.0 };
            stats.counters.entry(counter).or_default().add(value, weight);
        }
    }

    /// Whether the table is known to come from another kind of GPU than `traced`.
    pub fn is_of_other_gpu(&self, traced: Option<&DeviceRecord>) -> bool {
        let (Some(traced), Some(counted)) = (traced, &self.device) else { return false };
        traced.compute.zip(counted.compute).is_some_and(|(a, b)| a != b)
            || traced.vendor.zip(counted.vendor).is_some_and(|(a, b)| a != b)
    }

    /// Merges another file of the same program. Profilers run it once for each set of counters, so the file repeats
    /// launches and does not add any.
    pub fn absorb(&mut self, other: Self) {
        if self.launches.is_empty() && !other.launches.is_empty() {
            self.format = other.format;
        }
        self.vendor = self.vendor.or(other.vendor);
        self.device = self.device.take().or(other.device);
        self.dies = self.dies.or(other.dies);
        self.cut_short |= other.cut_short;
        self.unreadable_rows += other.unreadable_rows;
        self.mixes_gpus |= other.mixes_gpus;
        self.has_other_tables |= other.has_other_tables;
        self.has_ranges |= other.has_ranges;
        self.lacks_dynamic_shared |= other.lacks_dynamic_shared;
        for (key, more) in other.launches {
            let stats = self.launches.entry(key).or_default();
            stats.count = stats.count.max(more.count);
            stats.nanos.merge(more.nanos);
            for (counter, mean) in more.counters {
                stats.counters.entry(counter).or_default().merge(mean);
            }
        }
    }
}

/// Whether a counter, named in lower case, is averaged over time and not over launches.
pub fn is_rate(counter: &str) -> bool {
    [".pct", ".ratio", ".per_"].iter().any(|mark| counter.contains(mark))
}

impl LaunchStats {
    /// Counts a launch, and returns the weight of its rates.
    pub fn add_launch(&mut self, nanos: Option<f64>) -> f64 {
        self.count += 1;
        let Some(nanos) = nanos.filter(|&nanos| nanos > 0.0 && nanos < MAX_VALUE) else { return 1.0 };
        self.nanos.add(nanos, 1.0);
        nanos
    }

    pub fn counter(&self, name: &str) -> Option<f64> {
        self.counters.get(&name.to_ascii_lowercase())?.get()
    }

    /// Lists the counters whose names start with `prefix`, each with the rest of its name.
    pub fn counters_after<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, f64)> {
        self.counters.iter().filter_map(move |(name, mean)| Some((name.strip_prefix(prefix)?, mean.get()?)))
    }
}

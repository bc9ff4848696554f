//! Imports `nsys stats --report cuda_gpu_kern_sum --format csv`, which has totals for each kernel and no timeline.

use super::units::{TIME, UnitColumn};
use crate::import::counters::finish_table;
use crate::import::csv::CsvImporter;
use crate::import::format::Format;
use crate::import::{Imported, Refusal};
use crate::input::csv::{Column, Header, MissingColumn, Row, Rows};
use crate::trace::{Geometry, KernelTable, LaunchStats, TextMap, Vendor};

pub const FORMAT: Format = Format::csv::<KernelSummary>();

/// Keeps sums of counts far from overflowing.
const MAX_INSTANCES: i64 = 1 << 40;

struct KernelSummary {
    table: KernelTable,
    /// The kernels in order of appearance, and the place of each name among them.
    kernels: Vec<(String, LaunchStats)>,
    places: TextMap<usize>,
    total: UnitColumn,
    instances: Column,
    name: Column,
}

impl Rows for KernelSummary {
    fn open(header: &Header) -> Result<Option<Self>, MissingColumn> {
        let total = UnitColumn::find(header, "Total Time", TIME);
        // The summaries of API calls, ranges and copies have other words for what they count.
        let is_other = header.count(&["Num Calls", "Range", "Operation", "Count"]) > 0;
        if is_other || header.count(&["Time (%)", "Instances", "Name"]) + usize::from(total.is_ok()) < 3 {
            return Ok(None);
        }
        let table = KernelTable::new("an Nsight Systems kernel summary", Some(Vendor::Nvidia));
        let (total, instances, name) = (total?, header.require("Instances")?, header.require("Name")?);
        Ok(Some(Self { table, kernels: Vec::new(), places: TextMap::default(), total, instances, name }))
    }

    fn row(&mut self, row: Row) {
        let instances = row.integer(self.instances).filter(|count| (1..MAX_INSTANCES).contains(count));
        let name = row.text(self.name);
        let total = self.total.real(row).filter(|&total| total >= 0.0);
        let Some((instances, total)) = instances.zip(total).filter(|_| !name.is_empty()) else {
            self.table.unreadable_rows += 1;
            return;
        };
        let place = self.places.get_or_insert_with(name.as_bytes(), || {
            self.kernels.push((name.to_string(), LaunchStats::default()));
            self.kernels.len() - 1
        });
        let (_, stats) = &mut self.kernels[place];
        stats.count = stats.count.saturating_add(instances as u64);
        stats.nanos.add(total / instances as f64, instances as f64);
    }
}

impl CsvImporter for KernelSummary {
    fn finish(mut self: Box<Self>, cut_short: bool) -> Result<Imported, Refusal> {
        for (name, stats) in self.kernels {
            self.table.launches.insert((name, Geometry::default()), stats);
        }
        finish_table(self.table, cut_short)
    }
}

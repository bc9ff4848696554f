//! Nsight Compute's CSV: the raw page, with a row for each launch, and the details page, with one for each metric.

use super::labels::{from_rule_text, metric_of_label, scale};
use super::launch::{DEVICE_NAME, Launch, OPCODES, is_metric};
use super::profile::Profile;
use crate::import::counters::{GpusSeen, finish_table};
use crate::import::csv::CsvImporter;
use crate::import::format::Format;
use crate::import::{Imported, Refusal};
use crate::input::csv::{Column, Header, MissingColumn, Row, Rows};
use crate::trace::{KernelTable, Strings};

pub const FORMAT: Format = Format::csv::<NsightCompute>();

/// The columns that identify a launch on both pages.
const IDENTITY: [&str; 8] = ["ID", "Process ID", "Process Name", "Host Name", "Kernel Name", "Context", "Stream", "CC"];
const DETAILS: [&str; 4] = ["Section Name", "Metric Name", "Metric Unit", "Metric Value"];

struct NsightCompute {
    id: Column,
    name: Column,
    block: Option<Column>,
    grid: Option<Column>,
    device: Option<Column>,
    capability: Option<Column>,
    page: Page,
    /// The launch whose rows are being read, and its `ID`.
    launch: Option<Launch>,
    launch_id: String,
    gpus: GpusSeen,
    profile: Profile,
}

enum Page {
    /// A row for each launch, and a column for each metric.
    Raw { metrics: Vec<MetricColumn>, has_units: bool },
    /// A row for each metric of each launch.
    Details { metric: Column, unit: Column, value: Column, rule_text: Option<Column> },
}

/// One metric of the raw page.
struct MetricColumn {
    column: Column,
    name: String,
    /// What its values are multiplied by, from the row of units.
    scale: f64,
}

impl Rows for NsightCompute {
    fn open(header: &Header) -> Result<Option<Self>, MissingColumn> {
        let metrics: Vec<_> = header
            .columns()
            .map(|(column, name)| MetricColumn { column, name: name.to_ascii_lowercase(), scale: 1.0 })
            .filter(|metric| is_metric(&metric.name))
            .collect();
        let page = if header.count(&DETAILS) >= 2 && header.count(&IDENTITY) >= 1 {
            Page::Details {
                metric: header.require("Metric Name")?,
                unit: header.require("Metric Unit")?,
                value: header.require("Metric Value")?,
                rule_text: header.find("Rule Description"),
            }
        } else if !metrics.is_empty() && header.count(&IDENTITY) >= 2 {
            Page::Raw { metrics, has_units: false }
        } else {
            return Ok(None);
        };
        Ok(Some(Self {
            id: header.require("ID")?,
            name: header.require("Kernel Name")?,
            block: header.find("Block Size"),
            grid: header.find("Grid Size"),
            device: header.find("Device"),
            capability: header.find("CC"),
            page,
            launch: None,
            launch_id: String::new(),
            gpus: GpusSeen::default(),
            profile: Profile::default(),
        }))
    }

    fn row(&mut self, row: Row) {
        let (id, name) = (row.text(self.id), row.text(self.name));
        match &mut self.page {
            Page::Raw { metrics, has_units } if id.is_empty() && name.is_empty() => {
                for metric in metrics {
                    metric.scale = scale(&row.text(metric.column));
                }
                *has_units = true;
                return;
            }
            // Without its unit a time or a size could be out by any power of a thousand.
            Page::Raw { has_units: false, .. } => {
                self.profile.table.unreadable_rows += 1;
                return;
            }
            _ if name.is_empty() || row.number(self.id).is_none() => {
                self.profile.table.unreadable_rows += 1;
                return;
            }
            Page::Details { .. }
                if self.launch_id == id && self.launch.as_ref().is_some_and(|open| open.name == name) => {}
            _ => self.begin_launch(row),
        }
        let Some(launch) = &mut self.launch else { return };
        let names = &mut self.profile.metric_names;
        match self.page {
            Page::Raw { ref metrics, .. } => {
                for metric in metrics {
                    launch.read(names, &metric.name, row, metric.column, metric.scale);
                }
            }
            Page::Details { metric, unit, value, rule_text } => {
                let (label, unit) = (row.text(metric), row.text(unit));
                if let Some(metric) = metric_of_label(&label, &unit).or(is_metric(&label).then_some(&label)) {
                    launch.read(names, metric, row, value, scale(&unit));
                }
                for (metric, value) in from_rule_text(&row.text(rule_text)) {
                    launch.metrics.entry(names.intern(&metric)).or_insert(value);
                }
            }
        }
    }
}

impl CsvImporter for NsightCompute {
    fn finish(mut self: Box<Self>, cut_short: bool) -> Result<Imported, Refusal> {
        self.end_launch();
        finish_table(KernelTable { mixes_gpus: self.gpus.several, ..self.profile.into_table() }, cut_short)
    }
}

impl NsightCompute {
    fn begin_launch(&mut self, row: Row) {
        self.end_launch();
        self.gpus.add(&row.text(self.device));
        self.launch_id = row.text(self.id).into_owned();
        self.launch = Some(Launch {
            name: row.text(self.name).into_owned(),
            threads: volume(&row.text(self.block)),
            blocks: volume(&row.text(self.grid)),
            capability: row.number(self.capability),
            ..Launch::default()
        });
    }

    fn end_launch(&mut self) {
        if let Some(launch) = self.launch.take() {
            self.profile.add(launch);
        }
    }
}

impl Launch {
    fn read(&mut self, names: &mut Strings, metric: &str, row: Row, column: Column, scale: f64) {
        let text = row.text(column);
        if metric == DEVICE_NAME {
            self.device_name = text.into_owned();
            return;
        }
        // With instances a value reads `655360 (STG: 98304; LDG: 98304)`.
        let (total, instances) = text.split_once('(').unwrap_or((&text, ""));
        if let Some(value) = row.number_in(total) {
            self.metrics.insert(names.intern(metric), value * scale);
        }
        if metric != OPCODES {
            return;
        }
        for instance in instances.trim_end_matches(')').split(';') {
            if let Some((opcode, count)) = instance.split_once(':')
                && let Some(count) = row.number_in(count)
            {
                self.add_opcode(names, opcode.trim(), count);
            }
        }
    }
}

/// Multiplies the sides of a size such as `(256, 1, 1)`.
fn volume(size: &str) -> Option<f64> {
    let sides = size.strip_prefix('(')?.strip_suffix(')')?.split([',', ';']);
    sides.map(|side| side.trim().parse::<u32>().ok().map(f64::from)).product()
}

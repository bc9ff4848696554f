//! The `trace.json.gz` that JAX and TensorFlow write beside the protobuf.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::planes::Planes;
use super::{Event, LineKind, Plane, Statistic};
use crate::import::assembler::{ThreadId, Times};
use crate::import::format::{Format, FormatImporter, mentions};
use crate::import::json::{self, Lists, Object};
use crate::import::{Imported, Refusal};
use crate::trace::ImportIssue;

pub const FORMAT: Format = Format::json::<Importer>(|start| mentions(start, &MARKS));

/// Any of these near the start tells this export from other Chrome traces.
const MARKS: [&str; 4] = ["\"highres-ticks\"", "/device:TPU:", "/device:GPU:", "/host:CPU"];

/// Event counts that show a capped export: the exporter silently stops at about a million events.
const CAPPED: std::ops::RangeInclusive<u64> = 999_000..=1_001_000;

struct Importer {
    lists: Lists,
    contents: Contents,
}

impl Default for Importer {
    fn default() -> Self {
        Self { lists: Lists::new(None), contents: Contents::default() }
    }
}

/// What has been read so far. The exporter names every process and thread before its first event.
#[derive(Default)]
struct Contents {
    planes: Planes,
    processes: FxHashMap<u64, Option<Plane>>,
    lines: FxHashMap<ThreadId, String>,
    events: u64,
}

impl Contents {
    fn item(&mut self, item: &Object) {
        let (process, thread) = (item.id("pid").unwrap_or(0), item.id("tid").unwrap_or(0));
        let label = || item.object("args").text("name");
        match (item.raw("ph"), item.raw("name")) {
            (b"M", b"process_name") => {
                self.processes.insert(process, Plane::named(&label()));
            }
            (b"M", b"thread_name") => {
                self.lines.insert(ThreadId { process, thread }, label().into_owned());
            }
            (b"X", _) => {
                self.events += 1;
                if let Some(line_kind) = self.line_kind(process, thread) {
                    self.planes.add(line_kind, &JsonEvent { item, arguments: item.object("args") });
                }
            }
            _ => {}
        }
    }

    fn line_kind(&mut self, process: u64, thread: u64) -> Option<LineKind> {
        let line = self.lines.get(&ThreadId { process, thread });
        match self.processes.get(&process) {
            Some(&plane) if line.is_some() || !matches!(plane, Some(Plane::Gpu(_) | Plane::Tpu(_))) => {
                plane?.line_kind(thread, line.map_or("", String::as_str))
            }
            _ => {
                self.planes.assembler.trace.issues.add(ImportIssue::UnreadableEvent);
                None
            }
        }
    }
}

struct JsonEvent<'a> {
    item: &'a Object<'a>,
    arguments: Object<'a>,
}

impl Event for JsonEvent<'_> {
    /// Adds the duration in picoseconds where they fit, so that rounding never makes neighbours overlap.
    fn times(&self) -> Times {
        let in_units = |decimals, per_nanosecond: i64| {
            let [start, duration] = ["ts", "dur"].map(|key| json::fixed_point(self.item.raw(key), decimals));
            let end = start?.checked_add(duration?)?;
            Some((start?.div_euclid(per_nanosecond), end.div_euclid(per_nanosecond)))
        };
        let (start, end) = in_units(6, 1000).or_else(|| in_units(3, 1)).unzip();
        Times { start, end }
    }

    fn name(&self) -> Cow<'_, str> {
        self.item.text("name")
    }

    fn instruction(&self) -> Cow<'_, str> {
        self.arguments.text("long_name")
    }

    fn number(&self, statistic: Statistic) -> Option<u64> {
        self.arguments.id(statistic.name())
    }

    fn text(&self, statistic: Statistic) -> Cow<'_, str> {
        self.arguments.text(statistic.name())
    }

    fn device_memory_bytes(&self) -> Option<u64> {
        None
    }
}

impl FormatImporter for Importer {
    fn feed(&mut self, chunk: &[u8]) -> Result<(), Refusal> {
        self.lists.feed(chunk, |_, item| self.contents.item(item));
        self.contents.planes.check_size(0)
    }

    fn finish(mut self: Box<Self>) -> Result<Imported, Refusal> {
        let mut issues = self.lists.finish(|_, item| self.contents.item(item));
        if CAPPED.contains(&self.contents.events) {
            issues.add(ImportIssue::CappedExport);
        }
        self.contents.planes.assembler.trace.issues.absorb(&issues);
        Ok(self.contents.planes.finish()?.into())
    }
}

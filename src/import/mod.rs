//! Recognises a stream of bytes by its content and imports it.
//!
//! Each profiler has a folder, and each of its file formats is one entry of [`FORMATS`].

// The profilers.
mod ncu;
mod nsys;
mod perfetto;
mod pytorch;
mod rocprof;
mod strix;
mod xla;

// What they share.
mod assembler;
mod counters;
mod csv;
mod format;
mod json;
mod location;
mod model_config;
mod numbers;
mod refusal;
mod repeats;
mod sniff;
mod sqlite;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use std::io::{Read, Seek};

pub use location::Location;
pub use pytorch::capture_manifest::CaptureEntry;
pub use refusal::Refusal;
pub use repeats::{Recordings, recording_of};
pub use rocprof::join_companions;
pub use sqlite::table_prefixes;

use crate::input::{self, Sink};
use crate::model::Transformer;
use crate::trace::{KernelTable, Simulation, Trace};
use format::{Format, FormatImporter};

/// Every format that Ridgepoint reads. Among formats of one encoding, the first that recognises a stream gets it.
const FORMATS: &[Format] = &[
    // SQLite
    nsys::sqlite::FORMAT,
    rocprof::rocpd::FORMAT,
    // Protobuf
    nsys::report::FORMAT,
    ncu::report::FORMAT,
    xla::xplane::FORMAT,
    perfetto::FORMAT,
    // JSON. PyTorch's comes last, because it accepts any document.
    pytorch::capture_manifest::FORMAT,
    strix::FORMAT,
    rocprof::json::FORMAT,
    xla::json::FORMAT,
    model_config::FORMAT,
    pytorch::FORMAT,
    // CSV
    rocprof::csv::FORMAT,
    nsys::gpu_trace::FORMAT,
    nsys::summary::FORMAT,
    ncu::csv::FORMAT,
    rocprof::counters::FORMAT,
    rocprof::system_info::FORMAT,
];

/// How many bytes at the start of a stream are used to recognise its format.
pub const SNIFF_BYTES: usize = 512;

/// What one stream held.
pub enum Imported {
    Trace(Box<Trace>),
    /// An `execution_details.json`, which describes graph capture files.
    CaptureManifest(Vec<CaptureEntry>),
    /// Kernels without a timeline, or the device that they ran on.
    Kernels(Box<KernelTable>),
    Simulation(Box<Simulation>),
    /// The stacks of layers in a model's config.
    Model(Vec<Transformer>),
}

impl From<Trace> for Imported {
    fn from(trace: Trace) -> Self {
        Self::Trace(Box::new(trace))
    }
}

/// Unpacks a file into streams for an [`Importer`]. Of an SQLite database, only the tables that a format reads are
/// opened.
pub async fn unpack(name: &str, file: impl Read + Seek, sink: &mut impl Sink) {
    input::unpack(name, file, &table_prefixes(), sink).await;
}

/// Imports one stream in any format, from chunks that may be cut at any byte.
pub struct Importer {
    stage: Stage,
}

enum Stage {
    /// Collecting the first bytes to look for a binary format, in which leading white space counts.
    SniffingBinary(Vec<u8>),
    /// Collecting the first bytes after any white space, to look for a text format.
    SniffingText(Vec<u8>),
    Reading(Box<dyn FormatImporter>),
}

impl Default for Importer {
    fn default() -> Self {
        Self { stage: Stage::SniffingBinary(Vec::new()) }
    }
}

impl Importer {
    pub fn feed(&mut self, chunk: &[u8]) -> Result<(), Refusal> {
        let head = match &mut self.stage {
            Stage::Reading(importer) => return importer.feed(chunk),
            Stage::SniffingText(head) if head.is_empty() => {
                head.extend_from_slice(chunk.trim_ascii_start());
                head
            }
            Stage::SniffingBinary(head) | Stage::SniffingText(head) => {
                head.extend_from_slice(chunk);
                head
            }
        };
        if head.len() >= SNIFF_BYTES { self.sniff() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Imported, Refusal> {
        loop {
            match self.stage {
                Stage::Reading(importer) => return importer.finish(),
                _ => self.sniff()?,
            }
        }
    }

    /// Moves to the next stage, and feeds it the bytes that were collected.
    fn sniff(&mut self) -> Result<(), Refusal> {
        let (next, head) = match &mut self.stage {
            Stage::SniffingBinary(head) => {
                let importer = sniff::binary(&head[..head.len().min(SNIFF_BYTES)]);
                (importer.map_or(Stage::SniffingText(Vec::new()), Stage::Reading), std::mem::take(head))
            }
            Stage::SniffingText(head) => {
                (Stage::Reading(sniff::text(&head[..head.len().min(SNIFF_BYTES)])?), std::mem::take(head))
            }
            Stage::Reading(_) => return Ok(()),
        };
        self.stage = next;
        self.feed(&head)
    }
}

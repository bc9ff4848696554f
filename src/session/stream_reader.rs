//! Reads one unpacked stream as a profile, the result of an experiment or an exported report, by how it starts.

use crate::compare::is_export;
use crate::fixes::experiments::ExperimentResult;
use crate::hardware::DeviceFile;
use crate::import::{Imported, Importer, Refusal};
use crate::input::Fault;
use crate::report::Report;
use crate::trace::ImportIssue;

/// This much of a stream is enough to recognise the result of an experiment or an export.
const HEAD_BYTES: usize = 256;
const MAX_EXPORT_BYTES: usize = 256 << 20;

/// What a stream turned out to hold.
pub enum StreamContent {
    Profile(Imported),
    ExperimentResult(Box<ExperimentResult>),
    Export(Box<Report>),
}

pub struct StreamReader {
    /// The importer, until it refuses the stream.
    importer: Result<Importer, Refusal>,
    /// The start of the stream. The result of an experiment or an export is parsed whole, so all of it is kept here.
    head: Vec<u8>,
}

impl StreamReader {
    pub fn new() -> Self {
        Self { importer: Ok(Importer::default()), head: Vec::new() }
    }

    pub fn is_at_start(&self) -> bool {
        self.head.is_empty()
    }

    /// Takes the next chunk. Returns false once the rest of the stream is of no use.
    pub fn feed(&mut self, chunk: &[u8]) -> bool {
        let kept_before = self.head.len();
        if kept_before < HEAD_BYTES || ExperimentResult::recognise(&self.head) {
            // One byte over the limit shows that a result is too large.
            let room = (ExperimentResult::MAX_BYTES + 1).saturating_sub(kept_before);
            self.head.extend_from_slice(&chunk[..chunk.len().min(room)]);
            if ExperimentResult::recognise(&self.head) {
                return self.head.len() <= ExperimentResult::MAX_BYTES;
            }
        }
        if self.is_export() {
            let already_kept = self.head.len() - kept_before;
            self.head.extend_from_slice(&chunk[already_kept..]);
            return self.head.len() <= MAX_EXPORT_BYTES;
        }
        if let Ok(importer) = &mut self.importer
            && let Err(refusal) = importer.feed(chunk)
        {
            self.importer = Err(refusal);
        }
        self.importer.is_ok()
    }

    /// Ends the stream. `fault` says why it ended early, if it did.
    pub fn finish(self, fault: Option<Fault>) -> Result<StreamContent, Refusal> {
        if ExperimentResult::recognise(&self.head) {
            return match ExperimentResult::parse(&self.head) {
                Ok(result) => Ok(StreamContent::ExperimentResult(Box::new(result))),
                Err(error) => Err(Refusal::Unreadable(error.to_string().trim_end_matches('.').into())),
            };
        }
        if self.is_export() {
            if self.head.len() > MAX_EXPORT_BYTES {
                return Err(Refusal::Unreadable(format!("it is a JSON export of over {} MiB", MAX_EXPORT_BYTES >> 20)));
            }
            let report = Report::reopen(&self.head).map_err(Refusal::Unreadable)?;
            return Ok(StreamContent::Export(Box::new(report)));
        }
        match apply_fault(self.importer?.finish(), fault) {
            Err(Refusal::OtherJson | Refusal::CutBeforeEvents) if DeviceFile::recognise(&self.head) => {
                Err(DeviceFile::parse(&self.head)
                    .map_or_else(|error| Refusal::FaultyDevice(error.to_string()), |_| Refusal::OnlyDevice))
            }
            imported => imported.map(StreamContent::Profile),
        }
    }

    fn is_export(&self) -> bool {
        is_export(&self.head[..self.head.len().min(HEAD_BYTES)])
    }
}

/// Marks a profile as cut short if its stream ended on a fault. Where nothing was readable, the fault is the reason.
fn apply_fault(imported: Result<Imported, Refusal>, fault: Option<Fault>) -> Result<Imported, Refusal> {
    let Some(fault) = fault else { return imported };
    match (imported, fault) {
        (_, Fault::Over(limit)) => Err(limit.into()),
        (Err(Refusal::Empty | Refusal::CutBeforeEvents | Refusal::OtherDatabase), Fault::Damaged(why)) => {
            Err(Refusal::Unreadable(why))
        }
        (Ok(Imported::Trace(mut trace)), _) if trace.issues.count(ImportIssue::CutShort) == 0 => {
            trace.issues.add(ImportIssue::CutShort);
            Ok(Imported::Trace(trace))
        }
        (Ok(Imported::Kernels(mut table)), _) => {
            table.cut_short = true;
            Ok(Imported::Kernels(table))
        }
        (imported, _) => imported,
    }
}

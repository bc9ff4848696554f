//! The device, GPU, rank and step of one trace, which the first and the second trace each have options for.

use std::path::Path;

use super::files::InputFile;
use super::{Failure, devices, load};
use crate::model::Workload;
use crate::report::GpuChoice;
use crate::session::{Options, Session};
use crate::text::counted;

pub struct Choices<'a> {
    /// How the names of the options start, for messages: `--` or `--against-`.
    pub prefix: &'static str,
    pub device: Option<&'a Path>,
    pub gpu: Option<u32>,
    pub rank: Option<u32>,
    /// Counted from 1.
    pub step: Option<u32>,
}

impl Choices<'_> {
    /// Reads the files, and turns the choices into options.
    pub fn open(&self, files: &[InputFile], workload: Workload) -> Result<(Session, Options), Failure> {
        let prefix = self.prefix;
        let device = self.device.map(|given| devices::choose(&format!("{prefix}device"), given)).transpose()?;
        let session = load::load(files)?;
        if session.is_reopened() {
            self.refuse_for_export()?;
        }
        let mut options = Options { gpu: self.gpu_index(&session)?, device, workload, ..Options::default() };
        let mut session = load::reload_for_gpu(files, session, &options)?;
        if let Some(step) = self.step {
            let steps = session.report(&options).steps.count();
            if step as usize > steps {
                let steps = counted(steps as u64, "step");
                return Err(Failure::Usage(format!("{prefix}step {step}: The trace has {steps}.")));
            }
            options.step = Some(step as usize - 1);
        }
        Ok((session, options))
    }

    /// Fails if anything is chosen.
    pub fn refuse_for_export(&self) -> Result<(), Failure> {
        if self.device.is_none() && self.gpu.is_none() && self.rank.is_none() && self.step.is_none() {
            return Ok(());
        }
        let prefix = self.prefix;
        Err(Failure::Usage(format!(
            "{prefix}device, {prefix}gpu, {prefix}rank and {prefix}step need the trace, not its JSON export."
        )))
    }

    /// The index among the session's GPUs of the one that the GPU and the rank name, if either is given.
    fn gpu_index(&self, session: &Session) -> Result<Option<usize>, Failure> {
        let gpus = session.gpus();
        let not_found = |complaint: String| {
            let present: Vec<_> = gpus.iter().map(|gpu| gpu.label.as_str()).collect();
            Failure::Usage(format!("{}{complaint} The input holds: {}.", self.prefix, present.join("; ")))
        };
        let index = match (self.gpu, self.rank) {
            (None, None) => return Ok(None),
            (None, Some(rank)) => session
                .gpu_of_rank(rank)
                .ok_or_else(|| not_found(format!("rank {rank}: There is no trace of that rank.")))?,
            (Some(device), rank) => find_device(&gpus, device, rank).ok_or_else(|| {
                let searched = rank.map_or("the trace".to_owned(), |rank| format!("rank {rank}"));
                not_found(format!("gpu {device}: That GPU has no activity in {searched}."))
            })?,
        };
        Ok(Some(index))
    }
}

/// The index of the GPU with this device number in `rank`, or else in the lowest rank that has such a GPU.
fn find_device(gpus: &[GpuChoice], device: u32, rank: Option<u32>) -> Option<usize> {
    let is_match = |gpu: &GpuChoice| gpu.device == device && (rank.is_none() || gpu.rank == rank);
    (0..gpus.len()).filter(|&index| is_match(&gpus[index])).min_by_key(|&index| gpus[index].rank)
}

//! Files that add to the open report instead of replacing it: results of experiments, device files and model configs.

use crate::fixes::experiments::ExperimentResult;
use crate::hardware::{Device, DeviceFile};
use crate::model::{Model, ModelSource};
use crate::session::Options;

/// What a drop turns out to be.
pub enum DropKind {
    /// Every file is a companion.
    Companions(Box<Companions>),
    /// A file is a companion, but cannot be read.
    Damaged { message: String },
    /// The drop is empty or holds anything else, so it is to be opened as a trace.
    Trace,
}

#[derive(Default)]
pub struct Companions {
    results: Vec<ExperimentResult>,
    device: Option<Device>,
    model: Option<Model>,
}

impl Companions {
    pub fn add_to(self, options: &mut Options) {
        options.results.extend(self.results);
        options.device = self.device.or(options.device.take());
        options.workload.model = self.model.or(options.workload.model.take());
    }

    /// Reads one file. Returns whether it is a companion, or why it cannot be used.
    fn read(&mut self, name: &str, bytes: &[u8]) -> Result<bool, String> {
        if ExperimentResult::recognise(bytes) {
            self.results.push(ExperimentResult::parse(bytes).map_err(|error| format!("{name}: {error}"))?);
        } else if Model::is_config(bytes) {
            let transformers = Model::read_config(bytes).map_err(|error| format!("{name} cannot be used: {error}"))?;
            self.model = Some(Model { source: ModelSource::File(name.to_owned()), transformers });
        } else if DeviceFile::recognise(bytes) {
            self.device = Some(DeviceFile::parse(bytes).map_err(|error| format!("{name}: {error}"))?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

pub async fn classify(files: &[gloo_file::File]) -> DropKind {
    if files.is_empty() {
        return DropKind::Trace;
    }
    let mut companions = Companions::default();
    // Of two results for one experiment the later counts, and the order of a drop depends on the browser.
    let mut files: Vec<_> = files.iter().collect();
    files.sort_by_cached_key(|file| file.name());
    for file in files {
        if file.size() > ExperimentResult::MAX_BYTES.max(Model::MAX_CONFIG_BYTES) as u64 {
            return DropKind::Trace;
        }
        let Ok(bytes) = gloo_file::futures::read_as_bytes(file).await else { return DropKind::Trace };
        match companions.read(&file.name(), &bytes) {
            Ok(true) => {}
            Ok(false) => return DropKind::Trace,
            Err(message) => return DropKind::Damaged { message },
        }
    }
    DropKind::Companions(Box::new(companions))
}

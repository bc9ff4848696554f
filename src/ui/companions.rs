//! Files that change the open report without another reading: results of experiments, device files and model configs.

use gloo_file::File;

use crate::fixes::experiments::ExperimentResult;
use crate::hardware::{Device, DeviceFile};
use crate::model::{Model, ModelSource};
use crate::session::Options;

/// Beside a trace, only a file this small is looked into, so that a folder of ranks is not read twice.
const MAX_DEVICE_BYTES_BESIDE_TRACE: u64 = 8000;

#[derive(Clone, PartialEq)]
pub struct Companion {
    pub name: String,
    content: Content,
}

#[derive(Clone, PartialEq)]
enum Content {
    Result(ExperimentResult),
    Device(Device),
    Model(Model),
}

/// A drop, divided.
pub struct Divided {
    pub companions: Vec<Companion>,
    /// The files for the analyser to read.
    pub others: Vec<File>,
}

impl Companion {
    pub fn of_device(name: String, device: Device) -> Self {
        Self { name, content: Content::Device(device) }
    }

    /// `None` if the file is no companion, and a message if it is one that cannot be used.
    async fn read(file: &File) -> Option<Result<Self, String>> {
        if file.size() > ExperimentResult::MAX_BYTES.max(Model::MAX_CONFIG_BYTES) as u64 {
            return None;
        }
        let (name, bytes) = (file.name(), gloo_file::futures::read_as_bytes(file).await.ok()?);
        let content = if ExperimentResult::recognise(&bytes) {
            ExperimentResult::parse(&bytes).map(Content::Result).map_err(|error| format!("{name}: {error}"))
        } else if Model::is_config(&bytes) {
            let model = |transformers| Content::Model(Model { source: ModelSource::File(name.clone()), transformers });
            Model::read_config(&bytes).map(model).map_err(|error| format!("{name} cannot be used: {error}"))
        } else if DeviceFile::recognise(&bytes) {
            DeviceFile::parse(&bytes).map(Content::Device).map_err(|error| format!("{name}: {error}"))
        } else {
            return None;
        };
        Some(content.map(|content| Self { name, content }))
    }

    pub fn is_in(&self, options: &Options) -> bool {
        match &self.content {
            Content::Result(result) => options.results.contains(result),
            Content::Device(device) => options.device.as_ref() == Some(device),
            Content::Model(model) => options.workload.model.as_ref() == Some(model),
        }
    }

    pub fn add_to(&self, options: &mut Options) {
        self.remove_from(options);
        match self.content.clone() {
            Content::Result(result) => options.results.push(result),
            Content::Device(device) => options.device = Some(device),
            Content::Model(model) => options.workload.model = Some(model),
        }
    }

    pub fn remove_from(&self, options: &mut Options) {
        match &self.content {
            Content::Result(result) => options.results.retain(|other| other != result),
            Content::Device(_) => options.device = None,
            Content::Model(_) => options.workload.model = None,
        }
    }
}

/// The files as companions. It is `None` unless they all are, and a message if one of them cannot be used.
pub async fn read_all(files: &[File]) -> Option<Result<Vec<Companion>, String>> {
    // Of two results for one experiment the later counts, and the order of a drop depends on the browser.
    let mut files: Vec<&File> = files.iter().collect();
    files.sort_by_cached_key(|file| file.name());
    let mut companions = Vec::new();
    for file in files {
        companions.push(Companion::read(file).await?);
    }
    Some(companions.into_iter().collect())
}

/// Takes the device files out of a drop that holds more. The analyser reads the other companions with the trace.
pub async fn take_devices(files: Vec<File>) -> Divided {
    let mut divided = Divided { companions: Vec::new(), others: Vec::new() };
    let is_alone = files.len() == 1;
    for file in files {
        let read =
            if is_alone || file.size() > MAX_DEVICE_BYTES_BESIDE_TRACE { None } else { Companion::read(&file).await };
        match read {
            Some(Ok(device @ Companion { content: Content::Device(_), .. })) => divided.companions.push(device),
            _ => divided.others.push(file),
        }
    }
    divided
}

//! A model's `config.json`, which gives the sizes that a trace without shapes lacks.

use super::format::{Format, FormatImporter};
use super::{Imported, Refusal};
use crate::model::{ConfigError, Model};

pub const FORMAT: Format = Format::json::<Importer>(Model::is_config);

#[derive(Default)]
struct Importer {
    text: Vec<u8>,
}

impl FormatImporter for Importer {
    fn feed(&mut self, chunk: &[u8]) -> Result<(), Refusal> {
        if self.text.len() + chunk.len() > Model::MAX_CONFIG_BYTES {
            return Err(ConfigError::TooLarge.into());
        }
        self.text.extend_from_slice(chunk);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Imported, Refusal> {
        Ok(Imported::Model(Model::read_config(&self.text)?))
    }
}

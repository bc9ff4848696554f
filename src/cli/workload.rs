//! The arguments that describe the model and its batch, for a trace without shapes.

use clap::Args;
use clap::builder::RangedU64ValueParser;

use crate::model::{self, MAX_SIZE, Model, Workload};

#[derive(Args)]
pub struct WorkloadArguments {
    /// Use the sizes of this built-in model, in place of a config.json among the files
    #[arg(long, value_name = "ID", value_parser = parse_model)]
    model: Option<Model>,
    /// The sequences in a step on this GPU [default: from the trace]
    #[arg(long, value_name = "N", value_parser = size())]
    batch: Option<u64>,
    /// The tokens in each sequence; for a decode step, its context [default: from the trace]
    #[arg(long, value_name = "N", value_parser = size())]
    seq_len: Option<u64>,
    /// The GPUs that share the weights of a layer [default: from the trace]
    #[arg(long, value_name = "N", value_parser = size())]
    tensor_parallel: Option<u64>,
    /// The GPUs that share the experts of a layer [default: from the trace]
    #[arg(long, value_name = "N", value_parser = size())]
    expert_parallel: Option<u64>,
}

fn size() -> RangedU64ValueParser {
    clap::value_parser!(u64).range(1..=MAX_SIZE)
}

fn parse_model(id: &str) -> Result<Model, String> {
    model::find(id).ok_or_else(|| {
        let ids: Vec<&str> = model::built_in().iter().map(|model| model.id.as_str()).collect();
        format!("the built-in models are {}. For any other, give its config.json among the files", ids.join(", "))
    })
}

impl WorkloadArguments {
    pub fn workload(&self) -> Workload {
        let Self { batch, seq_len, tensor_parallel, expert_parallel, .. } = *self;
        Workload { model: self.model.clone(), batch, seq_len, tensor_parallel, expert_parallel }
    }
}

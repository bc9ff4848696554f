//! Recovers the work of kernels that have no recorded shapes, by the rules of `docs/inference.md`.
//!
//! `layers` finds the repeated layers, `layout` and `jobs` say what each kernel does in one, `sharding`, `sizing` and
//! `checks` find the sizes, and `model_fit` runs those for a model. `launch_sizes` needs no model.

mod checks;
mod found_layers;
mod jobs;
mod kernels;
mod launch_sizes;
mod layers;
mod layout;
mod model_fit;
mod recorder;
mod sharding;
mod sizing;
#[cfg(test)]
mod tests;
mod works;

pub use found_layers::{FoundLayer, FoundLayers};
use kernels::Kernels;
use layers::Layers;
pub use model_fit::{Mismatch, ModelFit, Need, SizedPass};
pub use sizing::TokenSource;
pub use works::{Entry, Works};

use super::Event;
use super::serving::ServingSteps;
use crate::hardware::Device;
use crate::model::Workload;
use crate::trace::{Gpu, Trace};

/// What is known of the run besides its trace.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hints {
    pub workload: Workload,
    /// The device that the trace ran on. No inferred figure may beat its roofs.
    pub device: Option<Device>,
}

/// The inferred work of the whole window. A range of it uses the same.
#[derive(Default)]
pub struct Inference {
    pub works: Works,
    pub fit: ModelFit,
    pub workload: Workload,
}

impl Inference {
    /// `lacks_shapes` has an entry for each of `events`.
    pub fn of(
        trace: &Trace,
        gpu: &Gpu,
        events: &[Event],
        lacks_shapes: &[bool],
        serving: &ServingSteps,
        hints: &Hints,
    ) -> Self {
        let workload = hints.workload.clone();
        if workload.model.is_none() && !lacks_shapes.contains(&true) {
            return Self { workload, ..Self::default() };
        }
        let kernels = Kernels::new(trace, gpu, events);
        let layers = Layers::find(&kernels, serving);
        let mut works = Works::new(gpu.events.len());
        let fit = ModelFit::of(&kernels, &layers, serving, hints, &mut works);
        launch_sizes::infer(&kernels, lacks_shapes, &mut works);
        if let Some(device) = &hints.device {
            works.drop_above_roof(&kernels, device);
        }
        Self { works, fit, workload }
    }
}

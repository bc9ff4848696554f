//! What a recording can show, and how to record what it lacks.

use super::{Trace, Vendor};

/// What one kind of recording can show. Each importer states its own, so no rule needs to know the profilers.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// The framework that ran the program, where the recording tells. Advice is worded for it.
    pub framework: Option<Framework>,
    /// Why its shapes have no element types, as a clause. `None` if they have them.
    pub why_no_element_types: Option<&'static str>,
    /// How to give kernels their FLOPs and bytes on a vendor's device, as an instruction with no full stop. It
    /// returns `None` if the recording could have held them itself, so that the remedy depends on what it lacks.
    pub how_to_get_work: fn(Option<Vendor>) -> Option<&'static str>,
    /// How to see what the host does during idle time, for a recording that has no launches.
    pub how_to_see_launches: &'static str,
    /// How to see what the host does during idle time, for a recording that has launches but nothing between them.
    pub how_to_see_host_code: &'static str,
    /// Completes "it holds no GPU activity", with what to do about it.
    pub how_to_record_the_gpu: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    PyTorch,
    /// JAX or TensorFlow, whose programs XLA compiles.
    Xla,
}

const COUNTERS_FALL_SHORT: &str = "The open counters do not give these kernels' FLOPs and bytes; this report's kernel \
    analysis lists any passes that are missing";

impl Trace {
    /// Says how to give kernels their FLOPs and bytes on this trace's device. See [`Capabilities::how_to_get_work`].
    pub fn how_to_get_work(&self) -> Option<&'static str> {
        let advice = (self.capabilities.how_to_get_work)(self.devices.first().and_then(|device| device.vendor))?;
        Some(if self.counters.is_some() { COUNTERS_FALL_SHORT } else { advice })
    }
}

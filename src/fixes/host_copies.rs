//! The copies between the host and the GPU in a steady step.

use super::inputs::Inputs;
use super::step::StepEvent;
use crate::analysis::copies::{Direction, direction};
use crate::analysis::replay::{Edit, Estimate};
use crate::cost::KernelType;

/// How many times as fast a copy with pinned memory is, unless the link is the limit.
const PINNED_SPEEDUP: Estimate = Estimate::new(1.7, 2.2, 2.5);

pub fn of<'a>(inputs: &Inputs<'a>, way: Direction) -> Vec<StepEvent<'a>> {
    let is_wanted = |each: &StepEvent| each.traits.kind == KernelType::MemCpy && direction(each.name()) == Some(way);
    inputs.step.events().filter(is_wanted).collect()
}

pub fn is_pageable(copy: &StepEvent) -> bool {
    copy.name().contains("Pageable")
}

/// Shortens a pageable copy to what it would take with pinned memory.
pub fn at_pinned_rate(inputs: &Inputs, copy: &StepEvent) -> Edit {
    let at_link = copy.bytes().map_or(0.0, |size| size as f64 / link_gb_s(inputs) / copy.time().max(1.0));
    copy.scaled(PINNED_SPEEDUP.map(|speedup| (1.0 / speedup).max(at_link).min(1.0)))
}

/// What pinned copies reach on the PCIe generation that came with this GPU.
fn link_gb_s(inputs: &Inputs) -> f64 {
    let context = inputs.context;
    match context.trace.device_record(context.gpu).and_then(|record| record.compute) {
        Some((..=7, _)) => 12.0,
        Some((8, _)) => 25.0,
        _ => 52.0,
    }
}

//! Kernels on an H100, for the tests of the rules.

use super::{Advice, KernelContext, Rule};
pub use crate::analysis::launches::LaunchGroup;
use crate::analysis::launches::Machine;
use crate::hardware::occupancy::Architecture;
use crate::report::BottleneckClass;
pub use crate::report::Counters;
use crate::trace::Geometry;

/// One launch of 100 µs.
pub fn launch(blocks: u64, threads: u32, registers: u32, shared_bytes: u32) -> LaunchGroup<'static> {
    let geometry = Geometry { blocks, threads, registers, shared_bytes: Some(shared_bytes), ..Geometry::default() };
    LaunchGroup { name: "my_kernel", geometry, count: 1, time: Some(100_000.0), ..LaunchGroup::default() }
}

pub fn measured(counters: Counters) -> LaunchGroup<'static> {
    LaunchGroup { counters: Some(counters), ..launch(9000, 256, 32, 0) }
}

pub fn classed(class: BottleneckClass, compute: f64, memory: f64) -> LaunchGroup<'static> {
    let (compute_utilisation, memory_utilisation) = (Some(compute), Some(memory));
    measured(Counters { class: Some(class), compute_utilisation, memory_utilisation, ..Counters::default() })
}

fn advice(rule: &Rule, group: &LaunchGroup) -> Option<Advice> {
    let machine = Machine { architecture: Architecture::named("sm_90"), sm_count: Some(132) };
    (rule.check)(&KernelContext::new(group, machine)?).filter(|advice| advice.gain > 0.0)
}

#[track_caller]
pub fn assert_advises(rule: &Rule, group: &LaunchGroup, suggested: &str, gain: f64) {
    let advice = advice(rule, group).expect("the rule should fire");
    assert_eq!((advice.suggested.as_str(), crate::math::round(advice.gain, 3)), (suggested, gain));
}

#[track_caller]
pub fn assert_silent(rule: &Rule, group: &LaunchGroup) {
    assert_eq!(advice(rule, group).map(|advice| advice.evidence), None);
}

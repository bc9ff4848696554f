//! Kernels grouped by name and launch shape, from a trace, from counters, or from both.

mod amd;
pub mod counters;
mod join;
pub mod measured;
mod nvidia;
mod tensor_paths;
#[cfg(test)]
mod tests;

pub use join::join;
use rustc_hash::FxHashMap;

use super::roofline::RooflinePoint;
use super::{Analysis, Event};
use crate::cost::{self, KernelType};
use crate::hardware::occupancy::{Architecture, LaunchResources, Occupancy};
use crate::hardware::{Device, Unit};
use crate::report::Counters;
use crate::trace::{Geometry, Gpu, GpuKind, KernelTable, TextId, Trace};

/// The launches of one kernel in one shape.
#[derive(Clone, Debug, Default)]
pub struct LaunchGroup<'a> {
    pub name: &'a str,
    pub geometry: Geometry,
    /// The static part of a block's shared memory, from a table that lacks the rest.
    pub static_shared_bytes: Option<u32>,
    pub count: u64,
    /// The nanoseconds of all launches together.
    pub time: Option<f64>,
    /// The part of `time` during which another stream ran a kernel.
    pub overlapped: f64,
    /// Whether its op is a GEMM, a convolution or attention.
    pub in_matrix_op: bool,
    /// The share of their roof that its ops reach, from 0 to 1.
    pub efficiency: Option<f64>,
    /// The FLOPs and bytes of one launch, from the cost model of its op.
    pub modelled_flops: Option<f64>,
    pub modelled_bytes: Option<f64>,
    pub counters: Option<Counters>,
}

/// What the kernels ran on.
#[derive(Clone, Copy, Default)]
pub struct Machine {
    pub architecture: Option<&'static Architecture>,
    /// The number of SMs or CUs.
    pub sm_count: Option<u32>,
}

impl LaunchGroup<'_> {
    /// What one block needs. Gives `None` without the registers, which most often set the limit.
    pub fn resources(&self) -> Option<LaunchResources> {
        let Geometry { threads, registers, shared_bytes, .. } = self.geometry;
        let resources = LaunchResources { threads, registers, scalar_registers: 0, shared_bytes: shared_bytes? };
        (threads > 0 && registers > 0).then_some(resources)
    }

    /// The theoretical occupancy. A kernel that ran did fit, so a result of no blocks means that the record or the
    /// device is wrong, and gives `None`.
    pub fn occupancy(&self, machine: Machine) -> Option<Occupancy> {
        Some(machine.architecture?.occupancy(self.resources()?)).filter(|occupancy| occupancy.blocks > 0)
    }

    pub fn blocks(&self) -> Option<u64> {
        Some(self.geometry.blocks).filter(|&blocks| blocks > 0)
    }

    /// How many times the grid fills the device.
    pub fn waves(&self, machine: Machine) -> Option<f64> {
        Some(self.blocks()? as f64 / (f64::from(machine.sm_count?) * f64::from(self.occupancy(machine)?.blocks)))
    }
}

/// Whether a kernel's name says that it is a GEMM, a convolution or attention.
pub fn is_matrix_kernel(name: &str) -> bool {
    let kind = cost::kernel_type(name);
    kind.is_matrix() || kind == KernelType::Attention
}

/// Sums over a group's launches. A model counts only if every launch has one.
#[derive(Default)]
struct GroupSums {
    count: u64,
    time: f64,
    overlapped: f64,
    in_matrix_op: bool,
    time_on_roofline: f64,
    time_at_roof: f64,
    flops: PartialSum,
    bytes: PartialSum,
}

/// A sum over the launches for which a figure is known.
#[derive(Default)]
struct PartialSum {
    launches: u64,
    sum: f64,
}

impl PartialSum {
    fn add(&mut self, figure: f64) {
        self.launches += 1;
        self.sum += figure;
    }

    /// The mean, if the figure is known for all of the group's `launches`.
    fn mean_of_all(&self, launches: u64) -> Option<f64> {
        (self.launches == launches).then(|| self.sum / launches as f64)
    }
}

/// Groups a trace's kernels, in order of name and shape. `roofline_points` has an entry for each row.
pub fn of_trace<'a>(
    trace: &'a Trace,
    gpu: &Gpu,
    analysis: &Analysis,
    roofline_points: &[Option<RooflinePoint>],
) -> Vec<LaunchGroup<'a>> {
    let mut indices: FxHashMap<(TextId, Geometry), usize> = FxHashMap::default();
    let mut sums: Vec<GroupSums> = Vec::new();
    // The kernel so far that ends last, and its group.
    let mut latest: Option<(&Event, usize)> = None;
    for event in analysis.events.iter().filter(|event| event.kind == GpuKind::Kernel) {
        let index = *indices.entry((event.name, event.geometry(trace, gpu))).or_insert(sums.len());
        if index == sums.len() {
            sums.push(GroupSums::default());
        }
        sums[index].add(event, analysis, roofline_points);
        if let Some((other, its_index)) = latest.filter(|(other, _)| other.stream != event.stream) {
            let overlap = (other.end.min(event.end) - event.start).max(0) as f64;
            sums[index].overlapped += overlap;
            sums[its_index].overlapped += overlap;
        }
        if latest.is_none_or(|(other, _)| other.end <= event.end) {
            latest = Some((event, index));
        }
    }
    let mut ordered: Vec<_> =
        indices.into_iter().map(|((name, geometry), index)| ((&trace.strings[name], geometry), index)).collect();
    ordered.sort_unstable();
    ordered.into_iter().map(|((name, geometry), index)| sums[index].group(name, geometry)).collect()
}

impl GroupSums {
    fn add(&mut self, event: &Event, analysis: &Analysis, roofline_points: &[Option<RooflinePoint>]) {
        let time = event.duration() as f64;
        self.count += 1;
        self.time += time;
        let Some(call) = event.call().map(|call| &analysis.calls[call]) else { return };
        let row = &analysis.rows[call.row];
        if let Some(point) = roofline_points[call.row] {
            self.time_on_roofline += time;
            self.time_at_roof += time * point.efficiency / 100.0;
        }
        let Some(cost) = row.cost.as_ref().filter(|_| !measured::is_measured(row)) else { return };
        self.in_matrix_op |= cost.unit == Unit::Matrix && event.name == row.longest_kernel;
        if analysis.event_ids(call).len() == 1 {
            self.flops.add(cost.flops);
            if let Some(bytes) = cost.bytes {
                self.bytes.add(bytes);
            }
        }
    }

    fn group<'a>(&self, name: &'a str, geometry: Geometry) -> LaunchGroup<'a> {
        LaunchGroup {
            name,
            geometry,
            static_shared_bytes: None,
            count: self.count,
            time: Some(self.time),
            overlapped: self.overlapped,
            in_matrix_op: self.in_matrix_op,
            efficiency: (2.0 * self.time_on_roofline > self.time).then(|| self.time_at_roof / self.time_on_roofline),
            modelled_flops: self.flops.mean_of_all(self.count),
            modelled_bytes: self.bytes.mean_of_all(self.count),
            counters: None,
        }
    }
}

/// Groups the kernels of a counter file, in order of name and shape.
pub fn of_table<'a>(table: &'a KernelTable, device: Option<&Device>) -> Vec<LaunchGroup<'a>> {
    let register_scale = amd::register_scale(table);
    let groups = table.launches.iter().map(|((name, geometry), stats)| LaunchGroup {
        name,
        geometry: Geometry {
            registers: geometry.registers.saturating_mul(register_scale),
            shared_bytes: geometry.shared_bytes.filter(|_| !table.lacks_dynamic_shared),
            ..*geometry
        },
        static_shared_bytes: geometry.shared_bytes.filter(|_| table.lacks_dynamic_shared),
        count: stats.count,
        time: stats.nanos.get().map(|each| each * stats.count as f64),
        counters: counters::derive(name, stats, table, device),
        ..LaunchGroup::default()
    });
    groups.collect()
}

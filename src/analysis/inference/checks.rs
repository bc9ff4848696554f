//! Holds the sizes of a pass against its launch sizes and the device's roofs.

use rustc_hash::FxHashMap;

use super::jobs::Assignment;
use super::kernels::Kernels;
use super::model_fit::Mismatch;
use crate::analysis::roofline::{NOISE_LIMIT, RoofPosition, rate_work};
use crate::cost::Work;
use crate::cost::inferred::{self, Direction, GridFit, Job, LayerSizes};
use crate::hardware::Device;
use crate::model::Transformer;
use crate::trace::Geometry;

/// Some grids follow rules that are not known, so only this share of the GEMM time that contradicts the sizes counts.
const MAX_CONTRADICTED_SHARE: f64 = 0.25;
/// No library leaves GEMMs that take `LONG_NANOS` below this percentage of their roof.
const MIN_EFFICIENCY: f64 = 5.0;
const LONG_NANOS: f64 = 100_000.0;

/// The launches in a pass of one kernel in one job and launch shape.
pub struct Group {
    /// The first of them.
    pub event: usize,
    pub job: Job,
    pub direction: Direction,
    pub geometry: Geometry,
    pub count: f64,
    pub time: f64,
}

/// What the launch sizes confirm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    None,
    /// Some launch has exactly the size of the tokens by a width that sharding divides.
    Widths,
}

#[derive(Clone, Copy)]
pub struct Checker<'a> {
    pub kernels: &'a Kernels<'a>,
    pub device: Option<&'a Device>,
}

/// Groups the jobs of a pass, and gives the index of each one's group.
pub fn group(kernels: &Kernels, jobs: &[Assignment]) -> (Vec<Group>, Vec<usize>) {
    let (mut groups, mut indices) = (Vec::new(), Vec::new());
    let mut known = FxHashMap::default();
    for &Assignment { event, job, direction } in jobs {
        let geometry = kernels.geometry(event);
        let index = *known.entry((kernels.events[event].name, job, direction, geometry)).or_insert_with(|| {
            groups.push(Group { event, job, direction, geometry, count: 0.0, time: 0.0 });
            groups.len() - 1
        });
        groups[index].count += 1.0;
        groups[index].time += kernels.events[event].duration() as f64;
        indices.push(index);
    }
    (groups, indices)
}

impl Checker<'_> {
    pub fn check(self, groups: &[Group], sizes: &LayerSizes) -> Result<Evidence, Mismatch> {
        let evidence = self.check_tensors(groups, sizes)?.max(self.check_grids(groups, sizes)?);
        if let Some(device) = self.device {
            self.check_roofs(groups, sizes, device)?;
        }
        Ok(evidence)
    }

    pub fn check_activation(self, groups: &[Group], model: &Transformer) -> Result<(), Mismatch> {
        let mut activations = groups.iter().filter(|group| group.job == Job::Activation);
        let in_trace = activations.find_map(|group| inferred::runs_gelu(self.kernels.name(group.event)));
        if in_trace.zip(model.has_gelu).is_some_and(|(a, b)| a != b) { Err(Mismatch::Activation) } else { Ok(()) }
    }

    /// The norms must have the rows, and PyTorch's elementwise kernels the elements, that the sizes give.
    fn check_tensors(self, groups: &[Group], sizes: &LayerSizes) -> Result<Evidence, Mismatch> {
        let LayerSizes { model, tokens, sharding, .. } = *sizes;
        let own_tokens = [tokens, tokens.div_ceil(sharding.tensor)];
        let mut evidence = Evidence::None;
        for group in groups.iter().filter(|group| group.geometry.blocks > 0) {
            let elements = self.kernels.elements(group.event);
            let fits = match (group.job, elements) {
                (Job::Norm { .. }, _) if inferred::works_row_by_row(self.kernels.name(group.event)) => {
                    own_tokens.contains(&group.geometry.blocks)
                }
                (Job::ResidualAdd, Some(elements)) => {
                    own_tokens.iter().any(|tokens| elements.contains(tokens * model.hidden))
                }
                (Job::Activation, Some(elements)) => {
                    evidence = Evidence::Widths;
                    elements.contains(tokens * sizes.intermediate())
                }
                _ => true,
            };
            if !fits {
                return Err(Mismatch::LaunchSize { job: group.job, tokens });
            }
        }
        Ok(evidence)
    }

    fn check_grids(self, groups: &[Group], sizes: &LayerSizes) -> Result<Evidence, Mismatch> {
        let (mut checked, mut contradicted, mut exact) = (0.0, 0.0, 0.0);
        let mut witness = None;
        for group in groups.iter().filter(|group| matches!(group.job, Job::Gemm(_)) && group.geometry.blocks > 0) {
            let name = self.kernels.name(group.event);
            let work = sizes.cost(group.job, group.direction, name).map(|cost| cost.work);
            let Some(Work::Gemm { batch: 1, m, n, .. }) = work else { continue };
            let Some(fit) = inferred::gemm_grid_fit(name, group.geometry, m, n) else { continue };
            checked += group.time;
            match fit {
                GridFit::Exact => exact += group.time,
                GridFit::SplitK => {}
                GridFit::Contradicts => {
                    (contradicted, witness) = (contradicted + group.time, witness.or(Some(group.job)))
                }
            }
        }
        match witness {
            Some(job) if contradicted > MAX_CONTRADICTED_SHARE * checked => {
                Err(Mismatch::LaunchSize { job, tokens: sizes.tokens })
            }
            None if exact > 0.0 => Ok(Evidence::Widths),
            _ => Ok(Evidence::None),
        }
    }

    fn check_roofs(self, groups: &[Group], sizes: &LayerSizes, device: &Device) -> Result<(), Mismatch> {
        let tokens = sizes.tokens;
        let (mut launches, mut time, mut ideal, mut bytes) = (0.0, 0.0, 0.0, 0.0);
        for group in groups.iter().filter(|group| matches!(group.job, Job::Gemm(_))) {
            let name = self.kernels.name(group.event);
            let Some(cost) = sizes.cost(group.job, group.direction, name) else { continue };
            let Some(point) = rate_work(&cost, name, group.time / group.count, device) else { continue };
            if point.position == RoofPosition::Anomaly {
                return Err(Mismatch::Efficiency { job: Some(group.job), percent: point.efficiency, tokens });
            }
            launches += group.count;
            time += group.time;
            ideal += group.count * point.ideal;
            bytes += group.count * cost.bytes.unwrap_or(0.0);
        }
        // One layer's weights may fit in the cache, but they are not there when it runs unless all the layers' do.
        let may_be_cached = bytes <= 2.0 * device.last_level_cache_bytes.unwrap_or(0) as f64;
        let percent = 100.0 * ideal / time;
        if (percent > NOISE_LIMIT && !may_be_cached) || (percent < MIN_EFFICIENCY && time > LONG_NANOS * launches) {
            return Err(Mismatch::Efficiency { job: None, percent, tokens });
        }
        Ok(())
    }
}

//! What a rule may ask about one kernel, and which kernels are left alone.

use crate::analysis::launches::{LaunchGroup, Machine, is_matrix_kernel};
use crate::cost::{self, Lane};
use crate::hardware::occupancy::{Architecture, LaunchResources, Occupancy};
use crate::report::Counters;

/// The occupancy that advice aims for. Above it, more resident warps seldom hide more latency.
pub const TARGET_OCCUPANCY: f64 = 0.75;
/// A kernel that reaches this share of a roof is left alone.
const NEAR_ROOF: f64 = 0.75;
/// A kernel shorter than this is bound by its launch, which fusion or CUDA graphs address.
const SHORT_KERNEL_NANOS: f64 = 8_000.0;

/// All launches of one kernel with the same launch parameters, and the GPU that they ran on.
pub struct KernelContext<'a> {
    pub group: &'a LaunchGroup<'a>,
    pub machine: Machine,
    /// Whether its launch parameters are open to advice.
    is_tunable: bool,
}

/// A launch whose occupancy is known.
pub struct Residency {
    pub architecture: &'static Architecture,
    pub resources: LaunchResources,
    pub occupancy: Occupancy,
}

pub struct Block {
    pub threads: u32,
    pub warp_size: u32,
}

pub struct Grid {
    pub blocks: u64,
    pub sm_count: u32,
}

impl Residency {
    /// The occupancy that the kernel would have with other launch resources.
    pub fn with(&self, resources: LaunchResources) -> f64 {
        self.architecture.occupancy(resources).share
    }
}

impl<'a> KernelContext<'a> {
    /// Returns `None` for a collective, whose time is mostly waiting.
    pub fn new(group: &'a LaunchGroup<'a>, machine: Machine) -> Option<Self> {
        if cost::lane(group.name) == Lane::Communication {
            return None;
        }
        let mut kernel = Self { group, machine, is_tunable: false };
        let is_short = group.time.is_some_and(|time| time < SHORT_KERNEL_NANOS * group.count as f64);
        kernel.is_tunable = !is_short && !kernel.is_near_roof() && !kernel.is_tuned_matrix_kernel();
        Some(kernel)
    }

    pub fn counters(&self) -> Option<&'a Counters> {
        self.group.counters.as_ref()
    }

    /// The share of its time by which it misses its nearest roof; all of it if no roof is known.
    pub fn headroom(&self) -> f64 {
        let measured = self
            .counters()
            .into_iter()
            .flat_map(|counters| [counters.compute_utilisation, counters.memory_utilisation]);
        let reached = measured.flatten().reduce(f64::max).or(self.group.efficiency);
        (1.0 - reached.unwrap_or(0.0)).max(0.0)
    }

    /// The share of its time that faster instructions can save before device memory is the limit.
    pub fn headroom_to_memory(&self) -> f64 {
        1.0 - self.counters().and_then(|counters| counters.dram_utilisation).unwrap_or(0.0)
    }

    pub fn is_near_roof(&self) -> bool {
        1.0 - self.headroom() >= NEAR_ROOF
    }

    /// Whether it is a matrix kernel, which runs few, large blocks by design. A kernel of the user's own does not count
    /// if its counters show that the matrix units are idle.
    pub fn is_tuned_matrix_kernel(&self) -> bool {
        let name = self.group.name;
        match self.counters().and_then(|counters| counters.matrix_utilisation) {
            Some(busy) if busy > 0.0 => true,
            Some(_) if !is_from_library(name) => false,
            _ => self.group.in_matrix_op || is_matrix_kernel(name) || cost::uses_tensor_cores(name) == Some(true),
        }
    }

    /// The size of its blocks, if that is known and open to advice.
    pub fn block(&self) -> Option<Block> {
        let threads = self.group.geometry.threads;
        if !self.is_tunable || threads == 0 {
            return None;
        }
        Some(Block { threads, warp_size: self.machine.architecture?.lanes })
    }

    /// Its occupancy and the resources that set it, if they are known and open to advice.
    pub fn residency(&self) -> Option<Residency> {
        if !self.is_tunable {
            return None;
        }
        Some(Residency {
            architecture: self.machine.architecture?,
            resources: self.group.resources()?,
            occupancy: self.group.occupancy(self.machine)?,
        })
    }

    /// The size of its grid, if that is known and open to advice. It is not while another stream uses the idle SMs.
    pub fn grid(&self) -> Option<Grid> {
        let shares_device = self.group.time.is_some_and(|time| 2.0 * self.group.overlapped > time);
        if !self.is_tunable || shares_device {
            return None;
        }
        Some(Grid { blocks: self.group.blocks()?, sm_count: self.machine.sm_count? })
    }

    /// The share of time saved if speed follows occupancy, as far as the grid has threads and the roof has room.
    pub fn gain_from_occupancy(&self, residency: &Residency, raised: f64) -> f64 {
        let Residency { architecture, resources, occupancy } = residency;
        let warps = |blocks| blocks as f64 * f64::from(resources.threads.div_ceil(architecture.lanes));
        let grid = self.group.blocks().zip(self.machine.sm_count);
        let fillable =
            grid.map_or(1.0, |(blocks, sm_count)| warps(blocks) / f64::from(sm_count) / f64::from(architecture.warps));
        (1.0 - occupancy.share / raised.min(fillable)).min(self.headroom()).max(0.0)
    }
}

/// Whether the kernel's name shows that it comes from a library, so that the user cannot edit it.
pub fn is_from_library(kernel: &str) -> bool {
    const MARKS: &[&str] = &[
        "multi_tensor_apply_kernel",
        "transformer_engine::",
        "flashinfer::",
        "vllm::",
        "dali::",
        "nvjpeg",
        "at::",
        "at_cuda_detail",
        "cub::",
        "rocprim",
        "cudnn",
        "cublas",
        "cutlass",
        "MIOpen",
        "__amd_rocclr",
        "thrust::",
        "triton_",
        "_fusion",
        "CUDA graph",
    ];
    MARKS.iter().any(|mark| kernel.contains(mark))
        || cost::library("", kernel, None).is_some_and(|name| name != "Triton")
}

//! One op signature as a compute rule sees it, with the phrases that the rules share.

use super::surroundings::Surroundings;
use crate::analysis::OpSignature;
use crate::analysis::roofline::RooflinePoint;
use crate::cost::inferred::{InferredLabel, Source};
use crate::cost::{self, Cost, Work};
use crate::findings::{Context, phrases};
use crate::report::Bound;
use crate::text::{self, bandwidth, bytes, counted, duration, figure, percentage};

/// Below this percentage of the bandwidth, a kernel is worth tuning whatever else is advised.
const POOR_BANDWIDTH_PERCENT: f64 = 50.0;

/// What a compute rule may ask about one op signature.
pub struct OpContext<'a> {
    pub context: &'a Context<'a>,
    pub surroundings: &'a Surroundings,
    /// The position of `row` among the analysis's rows.
    pub index: usize,
    pub row: &'a OpSignature,
    /// The longest kernel of the first call.
    pub kernel: &'a str,
}

/// The sizes of `batch` GEMMs, each of an M×K matrix and a K×N one.
#[derive(Clone, Copy)]
pub struct GemmSizes {
    pub batch: u64,
    pub m: u64,
    pub n: u64,
    pub k: u64,
}

impl<'a> OpContext<'a> {
    pub fn new(context: &'a Context<'a>, surroundings: &'a Surroundings, index: usize) -> Self {
        let row = &context.analysis.rows[index];
        Self { context, surroundings, index, row, kernel: &context.trace.strings[row.longest_kernel] }
    }

    pub fn cost(&self) -> Option<&'a Cost> {
        self.row.cost.as_ref()
    }

    pub fn work(&self) -> Option<&'a Work> {
        self.row.work()
    }

    pub fn roofline_point(&self) -> Option<RooflinePoint> {
        self.context.roofline_points[self.index]
    }

    pub fn is_bound_by(&self, bound: Bound) -> bool {
        self.roofline_point().is_some_and(|point| point.bound == bound)
    }

    /// Whether it is known to reach less than this percentage of its roof.
    pub fn is_below(&self, efficiency: f64) -> bool {
        self.roofline_point().is_some_and(|point| point.efficiency < efficiency)
    }

    /// Its sizes if it is a plain GEMM. A grouped GEMM has none, as the trace does not say how its rows are split.
    pub fn gemm(&self) -> Option<GemmSizes> {
        match *self.work()? {
            Work::Gemm { batch, m, n, k, groups: 1 } => Some(GemmSizes { batch, m, n, k }),
            _ => None,
        }
    }

    /// The M and N of the kernel's output tile, if its name gives them.
    pub fn tile(&self) -> Option<cost::Tile> {
        cost::tile(self.kernel)
    }

    /// A phrase that names the op, its sizes and where in the program it runs.
    pub fn what(&self) -> String {
        let inferred = self.row.inferred.as_ref();
        let name =
            if inferred.is_some() && self.row.synthetic { self.kernel_label() } else { text::code(&self.row.name) };
        let role = inferred.map(|label| format!("inferred {}", label.role));
        let sized = match (role, self.sizes()) {
            (Some(role), Some(sizes)) => format!("{name} ({role}: {sizes})"),
            (Some(role), None) => format!("{name} ({role})"),
            (None, Some(sizes)) => format!("{name} ({sizes})"),
            (None, None) => phrases::operation(self.row),
        };
        sized + &phrases::location(&self.row.origin)
    }

    /// The sizes and the precision of matrix work.
    fn sizes(&self) -> Option<String> {
        let sizes = match self.work()? {
            Work::Gemm { batch: 1, m, n, k, .. } => format!("M={m}, N={n}, K={k}"),
            Work::Gemm { batch, m, n, k, .. } => format!("batch {batch}, M={m}, N={n}, K={k}"),
            Work::Convolution { batch, in_channels, out_channels, kernel, .. } => {
                let window = kernel.iter().map(u64::to_string).collect::<Vec<_>>().join("×");
                format!("{window}, {in_channels} to {out_channels} channels, batch {batch}")
            }
            Work::Attention { batch, query_heads, query_len, key_len, head_dim, .. } => {
                format!("batch {batch}, {query_heads} heads of {head_dim}, {query_len} × {key_len} tokens")
            }
            Work::PagedAttention { query_heads, kv_heads, head_dim } => {
                format!("{query_heads} query and {kv_heads} key heads of {head_dim}")
            }
            Work::Moe { tokens, experts, top_k } => format!("{tokens} tokens, {top_k} of {experts} experts"),
            _ => return None,
        };
        Some(match self.cost()?.precision {
            Some(precision) => format!("{sizes}, {}", precision.name()),
            None => sizes,
        })
    }

    /// A phrase that gives its efficiency: `reaches 34% of the memory bandwidth`.
    pub fn reaches(&self) -> String {
        match self.roofline_point() {
            Some(RooflinePoint { efficiency, bound: Bound::Compute, peak: Some(peak), .. }) => {
                format!("reaches {} of the {} peak", percentage(efficiency), peak.precision.name())
            }
            Some(point) => format!("reaches {} of the memory bandwidth", percentage(point.efficiency)),
            None => "has no roofline".to_owned(),
        }
    }

    /// A sentence with the work, time and rate of one call.
    pub fn measured(&self) -> String {
        let totals = &self.row.totals;
        let (calls, time) = (counted(totals.calls, "call"), duration(totals.mean()));
        let each = if totals.calls == 1 {
            format!("Its one call takes {time}")
        } else {
            format!("Its {calls} take {time} each")
        };
        let (Some(cost), Some(point), Some(device)) = (self.cost(), self.roofline_point(), self.context.device) else {
            return format!("{each}.");
        };
        let reached = point.efficiency / 100.0;
        match (point.bound, point.peak) {
            (Bound::Compute, Some(peak)) => format!(
                "{each} for {}: {} of a possible {} TFLOP/s.",
                text::flops(cost.flops),
                figure(reached * peak.tflops),
                figure(peak.tflops),
            ),
            _ => format!(
                "{each} to move {}: {} of a possible {}.",
                bytes(cost.bytes.unwrap_or(0.0)),
                bandwidth(reached * device.memory_bandwidth_gb_s),
                bandwidth(device.memory_bandwidth_gb_s),
            ),
        }
    }

    /// The op's role in a layer, its name, or a synthetic row's kernel, short enough for a title.
    pub fn label(&self) -> String {
        match &self.row.inferred {
            Some(InferredLabel { role, source: Source::Model { .. } }) => format!("the {role}"),
            _ if self.row.synthetic => self.kernel_label(),
            _ => text::code(&text::shortened(&self.row.name)),
        }
    }

    pub fn kernel_label(&self) -> String {
        text::code(&text::short_kernel(self.kernel))
    }

    /// Whether PyTorch's TunableOp has other kernels to try for this GEMM. In most releases it has them only on ROCm.
    pub fn has_tunable_op(&self) -> bool {
        self.context.is_amd() && self.row.name.starts_with("aten::")
    }

    /// A further sentence if the kernel is far from the bandwidth, and otherwise nothing.
    pub fn also_tune(&self) -> String {
        if self.is_below(POOR_BANDWIDTH_PERCENT) {
            format!(" {} also leaves most of the bandwidth unused at this size.", self.kernel_label())
        } else {
            String::new()
        }
    }

    /// A phrase that sets its FLOPs per byte against the device's ridge point.
    pub fn intensity(&self) -> Option<String> {
        let (cost, peak) = (self.cost()?, self.roofline_point()?.peak?);
        let ridge = peak.tflops * 1e3 / self.context.device?.memory_bandwidth_gb_s;
        Some(format!("{} FLOP per byte, against a ridge of {}", figure(cost.flops / cost.bytes?), figure(ridge)))
    }
}

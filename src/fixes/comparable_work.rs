//! The best efficiency that work like a given op reaches elsewhere in the same trace.

use std::collections::BTreeMap;

use crate::analysis::OpSignature;
use crate::analysis::roofline::{RoofPosition, RooflinePoint};
use crate::cost::{Category, Work};
use crate::findings::Context;
use crate::hardware::{Precision, Unit};
use crate::report::Bound;

/// Larger work reaches higher rates, so only work up to this many times an op's own is comparable.
const COMPARABLE_SIZE: f64 = 4.0;

/// Ops are comparable only within one class.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum WorkClass {
    /// Work that only streams memory is comparable whatever its op.
    Streaming(Bound),
    /// Matrix work and indexed access are comparable only within a category and precision.
    Specific(Bound, Category, Option<Precision>),
}

impl WorkClass {
    fn of(row: &OpSignature, point: RooflinePoint) -> Self {
        match &row.cost {
            Some(cost) if cost.unit == Unit::Matrix || cost.work == Work::Indexed => {
                Self::Specific(point.bound, row.category, cost.precision)
            }
            _ => Self::Streaming(point.bound),
        }
    }
}

/// The best efficiency of any work up to a size.
struct BestUpTo {
    /// The size, as nanoseconds at the roof.
    ideal: f64,
    efficiency: f64,
}

/// The efficiencies that each class of work reaches, smallest work first.
pub struct ComparableWork {
    by_class: BTreeMap<WorkClass, Vec<BestUpTo>>,
}

impl ComparableWork {
    pub fn of(context: &Context) -> Self {
        let mut by_class: BTreeMap<WorkClass, Vec<BestUpTo>> = BTreeMap::new();
        for (row, &point) in context.analysis.rows.iter().zip(&context.roofline_points) {
            if let Some(point) = point
                && point.position == RoofPosition::BelowRoof
            {
                let sizes = by_class.entry(WorkClass::of(row, point)).or_default();
                sizes.push(BestUpTo { ideal: point.ideal, efficiency: point.efficiency });
            }
        }
        for sizes in by_class.values_mut() {
            sizes.sort_by(|a, b| a.ideal.total_cmp(&b.ideal));
            for at in 1..sizes.len() {
                sizes[at].efficiency = sizes[at].efficiency.max(sizes[at - 1].efficiency);
            }
        }
        Self { by_class }
    }

    /// The best efficiency of work in this op's class that is not much larger than it.
    pub fn best_efficiency(&self, row: &OpSignature, point: RooflinePoint) -> Option<f64> {
        let sizes = self.by_class.get(&WorkClass::of(row, point))?;
        let comparable = sizes.partition_point(|size| size.ideal <= COMPARABLE_SIZE * point.ideal);
        Some(sizes[..comparable].last()?.efficiency)
    }
}

//! What the rest of the trace says about each op signature: the fusion findings that it is in, and its neighbours.

use crate::analysis::fusion::{Opportunity, Pattern};
use crate::analysis::roofline::RoofPosition;
use crate::analysis::{Analysis, OpCall, OpSignature};
use crate::cost::{Cost, Work};
use crate::findings::Context;
use crate::report::Confidence;
use crate::trace::Nanos;

/// Attention takes queries, keys and values.
const ATTENTION_OPERANDS: usize = 3;

/// Facts that are worked out once for all compute rules. Each list is indexed like the analysis's rows.
pub struct Surroundings {
    /// The time that high-confidence fusion findings have already scored.
    pub claimed: Vec<Nanos>,
    pub fusable: Vec<Fusable>,
    /// The P number of the fusion finding whose attention kernel would replace this GEMM.
    pub replaced_by: Vec<Option<usize>>,
    /// How many calls copy an operand of fused attention just before or after it.
    pub beside_attention: Vec<u64>,
    /// The best efficiency of a simple elementwise op that runs from memory rather than cache.
    pub best_elementwise: f64,
}

/// The part of a signature that lies in fusion findings of medium or low confidence.
#[derive(Clone, Copy, Default)]
pub struct Fusable {
    pub time: Nanos,
    /// The P number of the first such finding.
    pub rank: usize,
}

impl Surroundings {
    pub fn of(context: &Context, fusion: &[Opportunity]) -> Self {
        let analysis = context.analysis;
        let mut claimed = vec![0; analysis.rows.len()];
        let mut fusable = vec![Fusable::default(); analysis.rows.len()];
        let mut replaced_by = vec![None; analysis.rows.len()];
        // Going backwards leaves each signature with the number of its first finding.
        for (index, opportunity) in fusion.iter().enumerate().rev() {
            let rank = index + 1;
            for instance in &opportunity.instances {
                let calls = instance.calls(analysis);
                if analysis.fusion.plans[instance.plan].pattern == Pattern::Attention
                    && let (Some(first_gemm), Some(last_gemm)) = (calls.first(), calls.last())
                {
                    replaced_by[first_gemm.row] = Some(rank);
                    replaced_by[last_gemm.row] = Some(rank);
                }
            }
            for call in opportunity.members(analysis).map(|call| &analysis.calls[call]) {
                if opportunity.confidence() == Confidence::High {
                    claimed[call.row] += call.time;
                } else {
                    fusable[call.row].time += call.time;
                    fusable[call.row].rank = rank;
                }
            }
        }
        Self {
            claimed,
            fusable,
            replaced_by,
            beside_attention: copies_beside_attention(analysis),
            best_elementwise: best_elementwise(context),
        }
    }

    /// The fraction of a row's time that no fusion finding has scored. `index` is the row's.
    pub fn unclaimed(&self, row: &OpSignature, index: usize) -> f64 {
        1.0 - self.claimed[index] as f64 / row.totals.time.max(1) as f64
    }
}

fn best_elementwise(context: &Context) -> f64 {
    let mut best: f64 = 0.0;
    for (row, point) in context.analysis.rows.iter().zip(&context.roofline_points) {
        if let Some(point) = point
            && point.position == RoofPosition::BelowRoof
            && row.work() == Some(&Work::Elementwise)
        {
            best = best.max(point.efficiency);
        }
    }
    best
}

fn copies_beside_attention(analysis: &Analysis) -> Vec<u64> {
    let Analysis { rows, calls, .. } = analysis;
    let mut counts = vec![0; rows.len()];
    for (index, call) in calls.iter().enumerate().skip(ATTENTION_OPERANDS) {
        let Some(Cost { work: Work::Attention { .. }, inputs, .. }) = &rows[call.row].cost else { continue };
        let copies_operand = |call: &OpCall| {
            let row = &rows[call.row];
            let Some(Cost { output: Some(copied), .. }) = &row.cost else { return false };
            matches!(row.op_name(), "aten::copy_" | "copy") && inputs.iter().any(|input| input.bytes == copied.bytes)
        };
        let before = &calls[index - ATTENTION_OPERANDS..index];
        if before.iter().all(copies_operand) {
            let after = calls.get(index + 1).filter(|call| copies_operand(call));
            for copy in before.iter().chain(after) {
                counts[copy.row] += 1;
            }
        }
    }
    counts
}

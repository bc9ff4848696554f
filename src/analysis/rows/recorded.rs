//! Rows whose work the profiler recorded, so that no model is needed.

use std::cmp::Reverse;

use super::OpSignature;
use crate::cost::{Args, Category, Cost, Work};
use crate::hardware::{Precision, Unit};
use crate::report::KernelPath;
use crate::trace::{OpKind, RecordedOp, RecordedWork, Trace, Vendor};

const BF16_PASSES: &str = "fp32 matmuls are compared with the bf16 peak, which is how a TPU runs them by default";

/// Turns a synthetic row into the row of the op that the profiler recorded for its kernel.
pub fn describe(row: OpSignature, op: RecordedOp, args: Args, trace: &Trace, vendor: Option<Vendor>) -> OpSignature {
    let scope = &trace.strings[op.scope];
    OpSignature {
        name: trace.strings[row.longest_kernel].to_owned(),
        category: match op.kind {
            OpKind::Gemm => Category::Gemm,
            OpKind::Convolution => Category::ConvFwd,
            OpKind::Elementwise | OpKind::Move => Category::Elementwise,
            OpKind::Reduce => Category::Reduce,
            // The scope often says what a terse kernel name does not.
            _ if row.category == Category::Other => crate::cost::category(None, None, scope),
            _ => row.category,
        },
        shape: op.shape,
        cost: op.work.map(|work| cost(op.kind, work, &args, vendor)),
        args,
        synthetic: false,
        replayed: false,
        kernel_path: if scope.is_empty() { row.kernel_path.clone() } else { KernelPath::Source(scope.to_owned()) },
        ..row
    }
}

fn cost(kind: OpKind, work: RecordedWork, args: &Args, vendor: Option<Vendor>) -> Cost {
    let is_matrix = matches!(kind, OpKind::Gemm | OpKind::Convolution | OpKind::Custom) && work.flops > 0;
    // A fusion's two largest operands are its factors, and it runs at the wider of their types.
    let mut operands: Vec<_> = args.slots().iter().collect();
    operands.sort_by_key(|slot| Reverse(slot.elements() as u64));
    let precision = operands.iter().take(2).filter_map(|slot| slot.precision()).min();
    let in_passes = is_matrix && vendor == Some(Vendor::Google) && precision == Some(Precision::Fp32);
    Cost {
        flops: work.flops as f64,
        bytes: work.bytes.map(|bytes| bytes as f64),
        unit: if is_matrix { Unit::Matrix } else { Unit::Vector },
        precision: if in_passes { Some(Precision::Bf16) } else { precision },
        inputs: Vec::new(),
        output: None,
        work: Work::Other,
        assumption: in_passes.then_some(BF16_PASSES),
    }
}

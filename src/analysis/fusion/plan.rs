//! How one sequence of ops would be fused. A trace does not identify tensors, so they are matched by their element and
//! byte counts.

use super::Pattern;
use crate::analysis::OpSignature;
use crate::cost::{Cost, Tensor, Work};
use crate::hardware::Unit;

/// Libraries fuse a bias, an activation and a residual into a GEMM, and little more.
const MAX_EPILOGUE_OPS: usize = 3;

/// How the ops of a run are fused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunKind {
    /// Pointwise ops that move into the GEMM or convolution before them.
    Epilogue,
    /// The ops on the score matrix, between two GEMMs.
    Attention,
    /// Memory-bound ops that become one kernel.
    Streaming,
}

/// Ops that would become one kernel. Positions count from the first call of the sequence.
#[derive(Clone, Debug)]
pub struct Run {
    pub kind: RunKind,
    /// The GEMM or convolution that takes in the ops.
    pub producer: Option<usize>,
    /// The positions of the ops that are fused.
    pub members: Vec<usize>,
    /// The traffic of those ops now, and what remains of it once they are fused.
    pub bytes_before: f64,
    pub bytes_after: f64,
    pub flops: f64,
}

/// A tensor that one op writes to memory and a later one reads back.
#[derive(Clone, Debug)]
pub struct Handoff {
    pub producer: usize,
    pub consumer: usize,
    pub tensor: Tensor,
}

/// How a sequence of calls would be fused.
#[derive(Clone, Debug)]
pub struct Plan {
    /// How many calls it spans.
    pub calls: usize,
    pub runs: Vec<Run>,
    pub handoffs: Vec<Handoff>,
    pub pattern: Pattern,
}

impl Plan {
    /// Plans the fusion of calls with these rows. Gives `None` when nothing can be fused.
    pub fn of(rows: &[&OpSignature]) -> Option<Self> {
        let mut plan = Self { calls: rows.len(), runs: Vec::new(), handoffs: Vec::new(), pattern: Pattern::Chain };
        if is_attention(rows) {
            plan.add_attention(rows);
        } else {
            let positions: Vec<usize> = (0..rows.len()).collect();
            for segment in positions.chunk_by(|_, &next| !is_matrix(rows[next])) {
                let ops: Vec<usize> = segment.iter().copied().filter(|&at| is_streaming(rows[at])).collect();
                if !plan.add_epilogue(rows, segment[0], &ops) {
                    // Rotary embeddings do the same to two tensors, which only look like one chain.
                    let period = period(&ops.iter().map(|&at| rows[at].name.as_str()).collect::<Vec<_>>());
                    for repeat in ops.chunks(period) {
                        plan.add_streaming(rows, repeat);
                    }
                }
            }
        }
        plan.pattern = Pattern::of(rows, plan.runs.first()?, &plan.runs);
        Some(plan)
    }

    /// The positions of all the ops that are fused.
    pub fn members(&self) -> impl Iterator<Item = usize> {
        self.runs.iter().flat_map(|run| run.members.iter().copied())
    }

    /// The traffic that fusing removes from one instance.
    pub fn bytes_saved(&self) -> f64 {
        let by_ops: f64 = self.runs.iter().map(|run| run.bytes_before - run.bytes_after).sum();
        // Fused attention also spares the first GEMM from writing the scores, and the last from reading them.
        let by_gemms = match (self.runs[0].kind, self.handoffs.first().zip(self.handoffs.last())) {
            (RunKind::Attention, Some((written, read))) => written.tensor.bytes + read.tensor.bytes,
            _ => 0.0,
        };
        by_ops + by_gemms
    }

    fn add_attention(&mut self, rows: &[&OpSignature]) {
        let last = rows.len() - 1;
        let Some(scores) = output(rows[0]) else { return };
        let on_scores = |&at: &usize| output(rows[at]).is_some_and(|tensor| elements(tensor) == elements(scores));
        let ops: Vec<usize> = (1..last).filter(|&at| is_streaming(rows[at])).filter(on_scores).collect();
        let path: Vec<usize> = [0].into_iter().chain(ops.iter().copied()).chain([last]).collect();
        self.handoffs.extend(path.windows(2).filter_map(|pair| {
            Some(Handoff { producer: pair[0], consumer: pair[1], tensor: output(rows[pair[0]])?.clone() })
        }));
        self.push(rows, RunKind::Attention, Some(0), ops, 0.0);
    }

    /// Adds `ops` as the epilogue of `producer` if they fit there, and says whether they did.
    fn add_epilogue(&mut self, rows: &[&OpSignature], producer: usize, ops: &[usize]) -> bool {
        let flow = Flow::through(rows, &[&[producer], ops].concat());
        let fits = can_take_epilogue(rows[producer])
            && (1..=MAX_EPILOGUE_OPS).contains(&ops.len())
            && ops.iter().all(|&at| is_pointwise(rows[at]) && flow.handoffs.iter().any(|given| given.consumer == at));
        if fits {
            let own_inputs =
                costs(rows, &[producer]).flat_map(|cost| &cost.inputs).map(|input| input.bytes).sum::<f64>();
            self.push(rows, RunKind::Epilogue, Some(producer), ops.to_vec(), (flow.read - own_inputs).max(0.0));
            self.handoffs.extend(flow.handoffs);
        }
        fits
    }

    /// Adds those of `ops` that hand a tensor to one another, as one kernel.
    fn add_streaming(&mut self, rows: &[&OpSignature], ops: &[usize]) {
        let handoffs = Flow::through(rows, ops).handoffs;
        let is_joined = |at: &usize| handoffs.iter().any(|handoff| [handoff.producer, handoff.consumer].contains(at));
        let ops: Vec<usize> = ops.iter().copied().filter(is_joined).collect();
        if ops.len() >= 2 {
            let flow = Flow::through(rows, &ops);
            let written: f64 = flow.pending.iter().map(|result| result.tensor.bytes).sum();
            self.push(rows, RunKind::Streaming, None, ops, flow.read + written);
            self.handoffs.extend(flow.handoffs);
        }
    }

    fn push(&mut self, rows: &[&OpSignature], kind: RunKind, producer: Option<usize>, ops: Vec<usize>, after: f64) {
        let bytes_before = costs(rows, &ops).filter_map(|cost| cost.bytes).sum();
        let flops = costs(rows, &ops).map(|cost| cost.flops).sum();
        self.runs.push(Run { kind, producer, members: ops, bytes_before, bytes_after: after.min(bytes_before), flops });
    }
}

/// Follows tensors through ops, as one fused kernel would see them.
#[derive(Default)]
pub struct Flow<'a> {
    /// Results that nothing has consumed yet.
    pending: Vec<Pending<'a>>,
    /// Tensors that the fused kernel already holds.
    held: Vec<&'a Tensor>,
    /// Bytes that must come from memory.
    read: f64,
    handoffs: Vec<Handoff>,
}

/// A result, with the position and the row of the op that wrote it.
struct Pending<'a> {
    tensor: &'a Tensor,
    at: usize,
    row: &'a OpSignature,
}

impl<'a> Flow<'a> {
    fn through(rows: &[&'a OpSignature], positions: &[usize]) -> Self {
        let mut flow = Self::default();
        for &at in positions {
            flow.add(at, rows[at]);
        }
        flow
    }

    /// Whether `row` reads a result that is still pending.
    pub fn feeds(&self, row: &OpSignature) -> bool {
        row.cost.iter().flat_map(|cost| &cost.inputs).any(|input| self.source(row, input).is_some())
    }

    /// Finds the pending result that `input` reads. The same op twice, or a plain copy of a copy, works on separate
    /// tensors.
    fn source(&self, consumer: &OpSignature, input: &Tensor) -> Option<usize> {
        self.pending.iter().rposition(|&Pending { tensor, row: producer, .. }| {
            alike(tensor, input)
                && !std::ptr::eq(producer, consumer)
                && !(producer.is_plain_copy() && consumer.is_plain_copy())
        })
    }

    /// Adds the op at position `at`, which reads pending results where it can and memory otherwise.
    pub fn add(&mut self, at: usize, row: &'a OpSignature) {
        let Some(cost) = &row.cost else { return };
        for (position, input) in cost.inputs.iter().enumerate() {
            if let Some(found) = self.source(row, input) {
                let Pending { tensor, at: producer, .. } = self.pending.remove(found);
                self.handoffs.push(Handoff { producer, consumer: at, tensor: tensor.clone() });
            } else {
                // A second operand of the same size, such as a residual, is another tensor.
                let is_second = cost.inputs[..position].iter().any(|earlier| alike(earlier, input));
                if is_second || !self.held.iter().any(|held| alike(held, input)) {
                    self.read += input.bytes;
                }
            }
            self.held.push(input);
        }
        if let Some(tensor) = &cost.output {
            self.pending.push(Pending { tensor, at, row });
        }
    }
}

fn costs<'a>(rows: &[&'a OpSignature], positions: &[usize]) -> impl Iterator<Item = &'a Cost> {
    positions.iter().filter_map(|&at| rows[at].cost.as_ref())
}

pub fn output(row: &OpSignature) -> Option<&Tensor> {
    row.cost.as_ref()?.output.as_ref()
}

pub fn elements(tensor: &Tensor) -> f64 {
    tensor.dims.iter().map(|&size| size as f64).product()
}

fn alike(a: &Tensor, b: &Tensor) -> bool {
    a.bytes == b.bytes && elements(a) == elements(b)
}

/// The length of the shortest unit of two or more that `names` repeats.
fn period(names: &[&str]) -> usize {
    let repeats = |&unit: &usize| names.len().is_multiple_of(unit) && names[unit..] == names[..names.len() - unit];
    (2..names.len()).find(repeats).unwrap_or(names.len().max(1))
}

/// Whether the rows are a GEMM, ops that include a softmax over its result, and a GEMM that reads that result.
pub fn is_attention(rows: &[&OpSignature]) -> bool {
    let [first, between @ .., last] = rows else { return false };
    let is_gemm = |row: &OpSignature| matches!(row.work(), Some(Work::Gemm { .. }));
    let Some(scores) = output(first).map(elements) else { return false };
    let reads_scores =
        |row: &OpSignature| row.cost.iter().flat_map(|cost| &cost.inputs).any(|input| elements(input) == scores);
    is_gemm(first)
        && is_gemm(last)
        && reads_scores(last)
        && between.iter().any(|row| is_forward_softmax(row) && reads_scores(row))
        && !between.iter().any(|row| is_matrix(row))
}

pub fn is_forward_softmax(row: &OpSignature) -> bool {
    matches!(row.work(), Some(Work::Softmax { .. }))
        && !["backward", "gradient", "log_"].iter().any(|word| row.op_name().contains(word))
}

pub fn is_matrix(row: &OpSignature) -> bool {
    row.cost.as_ref().is_some_and(|cost| cost.unit == Unit::Matrix)
}

pub fn can_take_epilogue(row: &OpSignature) -> bool {
    matches!(row.work(), Some(Work::Gemm { .. } | Work::Convolution { backward: false, .. }))
}

pub fn is_pointwise(row: &OpSignature) -> bool {
    row.work() == Some(&Work::Elementwise)
}

/// Whether a row is memory-bound work with known bytes, which a fused kernel could take in.
pub fn is_streaming(row: &OpSignature) -> bool {
    let streams = matches!(
        row.work(),
        Some(Work::Elementwise | Work::Move | Work::Reduce { .. } | Work::Softmax { .. } | Work::Norm { .. })
    );
    streams && !row.transfer && row.cost.as_ref().is_some_and(|cost| cost.bytes.is_some())
}

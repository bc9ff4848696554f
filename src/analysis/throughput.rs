//! How many tokens or samples a steady step processes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::inference::FoundLayers;
use super::phases::TrainingPhase;
use super::sample::StepSample;
use super::serving::batch_size;
use super::{Analysis, OpSignature};
use crate::cost::inferred::KernelClass;
use crate::cost::{Category, StepRole, Work};
use crate::hardware::Unit;
use crate::report::CountSource;
use crate::trace::Trace;

/// An image has at most this many channels, and a later layer has more.
const MAX_IMAGE_CHANNELS: u64 = 4;
/// A narrower input is a patch of an image.
const MIN_IMAGE_WIDTH: u64 = 28;

/// The mean of a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Batch {
    pub count: f64,
    pub is_tokens: bool,
    pub source: CountSource,
    pub decode: Option<Decode>,
}

/// A step that only decodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decode {
    /// The forward passes in it, each of which gives every request one token.
    pub passes: f64,
    pub mean_context: Option<f64>,
}

#[derive(Default)]
struct Lookups {
    calls: f64,
    tokens: f64,
}

/// Counts from the surest source that the trace has.
pub struct Counter<'a> {
    pub trace: &'a Trace,
    pub analysis: &'a Analysis,
    pub sample: &'a StepSample,
    pub layers: &'a FoundLayers,
    /// The phase of each sampled event, if the program trains.
    pub phases: Option<&'a [TrainingPhase]>,
}

impl Counter<'_> {
    pub fn batch(&self) -> Option<Batch> {
        if !self.analysis.serving.is_empty() {
            return self.of_annotations().filter(|batch| batch.count > 0.0);
        }
        let found = (self.of_images()).or_else(|| self.of_layers()).or_else(|| self.of_embedding());
        let found = found.or_else(|| self.of_first_layer()).filter(|batch| batch.count > 0.0);
        match (found, self.of_user()) {
            // The user may have given the batch of one pass, or left its length to the trace.
            (Some(found), Some(given)) if found.is_tokens && (!given.is_tokens || found.count % given.count == 0.0) => {
                Some(found)
            }
            (found, given) => given.or(found),
        }
    }

    /// A speculative step has none, since the trace does not say how many of its tokens were accepted.
    fn of_annotations(&self) -> Option<Batch> {
        let serving = &self.analysis.serving;
        let launches = self.sample.events.iter().filter_map(|&event| self.analysis.events[event].launch());
        let passes: BTreeSet<usize> =
            launches.filter_map(|launch| serving.index_at(launch.start(self.trace))).collect();
        let (mut tokens, mut decoded, mut context) = (0.0, 0.0, Some(0.0));
        for pass in passes.iter().map(|&pass| serving.list()[pass]) {
            if pass.role != StepRole::Target {
                return None;
            }
            if !pass.counts_tokens && pass.tokens.prefill.q > 0 {
                return self.of_layers();
            }
            tokens += batch_size(pass.tokens) as f64;
            decoded += pass.tokens.decode.q as f64;
            context = context.filter(|_| pass.tokens.detailed).map(|sum| sum + pass.tokens.decode.k as f64);
        }
        let passes = self.sample.per_step(passes.len() as f64);
        let decode = (decoded == tokens).then(|| Decode { passes, mean_context: context.map(|sum| sum / decoded) });
        Some(Batch { count: self.sample.per_step(tokens), is_tokens: true, source: CountSource::Annotations, decode })
    }

    /// The rows of the projection that follows the attention, in each forward pass of a transformer.
    fn of_layers(&self) -> Option<Batch> {
        let (mut tokens, mut passes, mut only_decodes) = (0.0, 0.0, self.phases.is_none());
        let (mut source, mut previous) = (CountSource::Shapes, None);
        for pass in self.layers.usual_passes(false) {
            let layer = &pass[0];
            if self.phases.is_some_and(|phases| phases[layer.attention] != TrainingPhase::Forward) {
                continue;
            }
            if previous.is_some_and(|last| !self.starts_anew(last..layer.attention)) {
                return None;
            }
            previous = pass.last().map(|last| last.attention);
            let projection = self.row(layer.output_projection?)?;
            let &Work::Gemm { batch, m, .. } = projection.work()? else { return None };
            tokens += batch as f64 * m as f64;
            passes += 1.0;
            only_decodes &= self.row(layer.attention).is_some_and(is_decode_attention);
            if projection.inferred.is_some() {
                source = CountSource::Inferred;
            }
        }
        // A step that holds only a part of a pass, as one layer does, has processed no token.
        let passes = self.sample.per_step(passes);
        let decode = only_decodes.then_some(Decode { passes, mean_context: None });
        (passes >= 1.0).then_some(Batch { count: self.sample.per_step(tokens), is_tokens: true, source, decode })
    }

    /// Whether new tokens enter between two runs of layers. Otherwise both may be parts of one model.
    fn starts_anew(&self, between: Range<usize>) -> bool {
        let step_of = |position: usize| self.analysis.steps.of_event[self.sample.events[position]];
        let embeds = |position: usize| {
            let name = &self.trace.strings[self.analysis.events[self.sample.events[position]].name];
            let class = self.layers.classes[position];
            class == KernelClass::Lookup || (class != KernelClass::Rotary && name.contains("embedding"))
        };
        step_of(between.start) != step_of(between.end)
            || self.phases.is_some_and(|phases| phases[between.clone()].contains(&TrainingPhase::Backward))
            || between.into_iter().any(embeds)
    }

    /// The batch of the step's first matrix op, if that convolves whole images once in each pass, and no language model
    /// reads the result.
    fn of_images(&self) -> Option<Batch> {
        let generates = |row: &OpSignature| {
            is_decode_attention(row) || matches!(row.work(), Some(Work::Attention { causal: true, .. }))
        };
        if self.layers.usual_passes(false).iter().any(|pass| self.row(pass[0].attention).is_some_and(generates)) {
            return None;
        }
        let first = self.first_matrix_row()?;
        let row = &self.analysis.rows[first];
        // An old trace has a convolution's shapes, and too few of its arguments for a cost.
        let input = row.args.slots().first().filter(|_| row.category == Category::ConvFwd)?;
        let [batch, ..=MAX_IMAGE_CHANNELS, _, .., (MIN_IMAGE_WIDTH..)] = input.dims[..] else { return None };
        let calls = self.forward_calls()[&first];
        (calls == self.forward_passes()).then(|| self.samples(batch as f64 * calls))
    }

    /// The lookups in the embedding with the most rows. Positions and token types have smaller ones.
    fn of_embedding(&self) -> Option<Batch> {
        let mut by_table: BTreeMap<u64, Lookups> = BTreeMap::new();
        for (row, calls) in self.forward_calls() {
            let row = &self.analysis.rows[row];
            if let ("aten::embedding", [table, indices, ..]) = (row.name.as_str(), row.args.slots())
                && let (&[entries, _], &[sequences, length]) = (&table.dims[..], &indices.dims[..])
            {
                let lookups = by_table.entry(entries).or_default();
                lookups.calls += calls;
                lookups.tokens += calls * sequences as f64 * length as f64;
            }
        }
        // Several lookups in one pass may all be for the same tokens.
        let lookups = by_table.into_values().next_back().filter(|lookups| lookups.calls == self.forward_passes())?;
        Some(Batch {
            count: self.sample.per_step(lookups.tokens),
            is_tokens: true,
            source: CountSource::Shapes,
            decode: None,
        })
    }

    fn of_user(&self) -> Option<Batch> {
        let workload = &self.analysis.inference.workload;
        // With a KV cache, a step may be a prefill, one token of each sequence, or a whole generation.
        if self.analysis.timeline.by_category.contains_key(&Category::InferenceAttention)
            || self.analysis.rows.iter().any(is_decode_attention)
        {
            return None;
        }
        let count = workload.batch? as f64 * workload.seq_len.unwrap_or(1) as f64;
        Some(Batch { count, is_tokens: workload.seq_len.is_some(), source: CountSource::User, decode: None })
    }

    /// The batch of the first matrix op of a model without attention, if it runs once in each forward pass and most
    /// other matrix ops have the same batch.
    fn of_first_layer(&self) -> Option<Batch> {
        let batch_of = |row: usize| match self.analysis.rows[row].work()? {
            Work::Gemm { batch: 1, m, .. } => Some(*m),
            Work::Convolution { batch, .. } => Some(*batch),
            _ => None,
        };
        let (first, calls) = (self.first_matrix_row()?, self.forward_calls());
        let batch = batch_of(first)?;
        let calls_of = |counts: &dyn Fn(usize) -> bool| -> f64 {
            calls.iter().filter(|(row, _)| counts(**row)).map(|(_, calls)| calls).sum()
        };
        let agreeing = calls_of(&|row| batch_of(row) == Some(batch));
        let is_shared =
            agreeing > calls[&first] && 2.0 * agreeing > calls_of(&|row| is_matrix(&self.analysis.rows[row]));
        (self.layers.is_empty() && is_shared && calls[&first] == self.forward_passes())
            .then(|| self.samples(batch as f64 * calls[&first]))
    }

    fn samples(&self, sum: f64) -> Batch {
        Batch { count: self.sample.per_step(sum), is_tokens: false, source: CountSource::Shapes, decode: None }
    }

    /// The row of the sampled event at a position.
    fn row(&self, position: usize) -> Option<&OpSignature> {
        self.analysis.row_of(&self.analysis.events[self.sample.events[position]])
    }

    /// The calls of the sample's forward passes, in order. A call appears once for each of its events.
    fn forward(&self) -> impl Iterator<Item = usize> {
        let is_forward = |position: usize| self.phases.is_none_or(|phases| phases[position] == TrainingPhase::Forward);
        let events = self.sample.events.iter().enumerate().filter(move |(position, _)| is_forward(*position));
        events.filter_map(|(_, &event)| self.analysis.events[event].call())
    }

    /// How many forward calls each row has in the sample.
    fn forward_calls(&self) -> BTreeMap<usize, f64> {
        let mut calls: Vec<usize> = self.forward().collect();
        calls.sort_unstable();
        calls.dedup();
        let mut counts = BTreeMap::new();
        for call in calls {
            *counts.entry(self.analysis.calls[call].row).or_default() += 1.0;
        }
        counts
    }

    fn first_matrix_row(&self) -> Option<usize> {
        self.forward().map(|call| self.analysis.calls[call].row).find(|&row| is_matrix(&self.analysis.rows[row]))
    }

    /// The forward passes in the sample: one for each step, or more with gradient accumulation.
    fn forward_passes(&self) -> f64 {
        let mut runs: Vec<TrainingPhase> = Vec::new();
        for (position, &phase) in self.phases.unwrap_or_default().iter().enumerate() {
            if self.row(position).is_some_and(is_matrix) && runs.last() != Some(&phase) {
                runs.push(phase);
            }
        }
        runs.iter().filter(|&&phase| phase == TrainingPhase::Forward).count().max(self.sample.steps.len()) as f64
    }
}

fn is_matrix(row: &OpSignature) -> bool {
    row.category == Category::ConvFwd || row.cost.as_ref().is_some_and(|cost| cost.unit == Unit::Matrix)
}

fn is_decode_attention(row: &OpSignature) -> bool {
    row.step.is_some_and(|step| step.prefill.q == 0) || matches!(row.work(), Some(Work::Attention { query_len: 1, .. }))
}

//! Folds the layers of a model into one.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::analysis::Event;
use crate::analysis::inference::{FoundLayer, FoundLayers};
use crate::analysis::sample::StepSample;
use crate::analysis::steps::median;
use crate::cost::inferred::{KernelClass, Source};
use crate::cost::{KernelType, Lane, kernel_type};
use crate::findings::Context;
use crate::report::{FoldedLayer, LayerKernel};
use crate::text::short_kernel;
use crate::trace::{GpuKind, MICROSECOND, Nanos, millis};

/// A layer stands out if its time differs from the median by this share, and by this much.
const OUTLYING_SHARE: f64 = 0.15;
const OUTLYING_TIME: Nanos = 5 * MICROSECOND;
/// A longer stretch between two attention kernels is more than a layer.
const MAX_KERNELS: usize = 200;

struct Folder<'a> {
    context: &'a Context<'a>,
    sample: &'a StepSample,
    layers: &'a FoundLayers,
}

/// The forward layer and the backward one, as far as the steady steps have them.
pub fn fold(context: &Context, sample: &StepSample, layers: &FoundLayers) -> Vec<FoldedLayer> {
    let folder = Folder { context, sample, layers };
    let Some(forward) = folder.fold(false) else { return Vec::new() };
    // Several backward passes in a row look like one long one.
    let backward = folder.fold(true).filter(|backward| backward.layer_ms.len() == forward.layer_ms.len());
    [forward].into_iter().chain(backward).collect()
}

impl Folder<'_> {
    fn event(&self, position: usize) -> &Event {
        &self.context.analysis.events[self.sample.events[position]]
    }

    /// A layer's kernels. Collectives on a stream of their own run beside it, at no fixed place.
    fn kernels(&self, layer: &FoundLayer) -> Vec<usize> {
        let stream = self.event(layer.attention).stream;
        let belongs =
            |event: &Event| event.kind == GpuKind::Kernel && (event.lane == Lane::Compute || event.stream == stream);
        layer.events.clone().filter(|&position| belongs(self.event(position))).collect()
    }

    fn fold(&self, is_backward: bool) -> Option<FoldedLayer> {
        let passes = self.layers.usual_passes(is_backward);
        // A compiler numbers the kernels of each layer anew, so layers are alike by what their kernels do.
        let mut by_classes: BTreeMap<Vec<KernelClass>, Vec<(&FoundLayer, Vec<usize>)>> = BTreeMap::new();
        let mut times: Vec<Vec<Nanos>> = vec![Vec::new(); passes.first()?.len()];
        for (number, layer) in passes.iter().flat_map(|pass| pass.iter().enumerate()) {
            let kernels = self.kernels(layer);
            times[number].push(kernels.iter().map(|&at| self.event(at).duration()).sum());
            by_classes
                .entry(kernels.iter().map(|&at| self.layers.classes[at]).collect())
                .or_default()
                .push((layer, kernels));
        }
        let alike = by_classes.into_values().max_by_key(Vec::len).filter(|alike| alike.len() > 1)?;
        let (example, positions) = &alike[alike.len() / 2];
        if positions.len() > MAX_KERNELS {
            return None;
        }
        let mut kernels = Vec::new();
        for (slot, &position) in positions.iter().enumerate() {
            let time = median(alike.iter().map(|(_, kernels)| self.event(kernels[slot]).duration()))?;
            kernels.push(self.describe(example, position, time, is_backward));
        }

        let mut layer_times: Vec<Nanos> = times.into_iter().filter_map(|times| median(times.into_iter())).collect();
        if is_backward {
            layer_times.reverse();
        }
        let usual = median(layer_times.iter().copied())?;
        let stands_out =
            |time: Nanos| (time - usual).abs() > OUTLYING_TIME.max((OUTLYING_SHARE * usual as f64) as Nanos);
        let mut outliers: Vec<usize> = (0..layer_times.len()).filter(|&layer| stands_out(layer_times[layer])).collect();
        // The first and the last layer have no neighbour to be cut against, so they may have caught the head's GEMMs.
        let matrices =
            |layer: &FoundLayer| layer.events.clone().filter(|&at| self.layers.classes[at].is_matrix()).count();
        let last = layer_times.len() - 1;
        let is_miscut = |layer: usize| {
            (layer == 0 || layer == last)
                && matrices(&passes[0][if is_backward { last - layer } else { layer }]) != matrices(example)
        };
        outliers.retain(|&layer| !is_miscut(layer));
        if 3 * outliers.len() > layer_times.len() {
            outliers.clear();
        }
        Some(FoldedLayer { is_backward, kernels, outliers, layer_ms: layer_times.into_iter().map(millis).collect() })
    }

    fn describe(&self, layer: &FoundLayer, position: usize, time: Nanos, is_backward: bool) -> LayerKernel {
        let (Context { trace, analysis, .. }, event) = (self.context, self.event(position));
        let row = event.call().map(|call| analysis.calls[call].row);
        let label = row.and_then(|row| analysis.rows[row].inferred.as_ref());
        let name = &trace.strings[event.name];
        let role = match (label, self.layers.classes[position]) {
            (_, class @ (KernelClass::GemmHelper | KernelClass::AttentionHelper)) => class.name().to_owned(),
            (Some(label), _) if matches!(label.source, Source::Model { .. }) => label.role.clone(),
            (_, KernelClass::Gemm) if !is_backward => self.gemm_role(layer, position).to_owned(),
            (_, KernelClass::Other) => match analysis.row_of(event).filter(|row| !row.synthetic) {
                Some(row) if row.name.starts_with("aten::") => row.name["aten::".len()..].to_owned(),
                _ => label.map_or_else(|| kind_or_name(name), |label| label.role.clone()),
            },
            (_, class) => class.name().to_owned(),
        };
        LayerKernel {
            role,
            name: name.to_owned(),
            time_ms: millis(time),
            efficiency_percent: row.and_then(|row| self.context.roofline_points[row]).map(|point| point.efficiency),
            inferred: label.is_some(),
        }
    }

    /// What a forward GEMM's place says without the model's sizes.
    fn gemm_role(&self, layer: &FoundLayer, position: usize) -> &'static str {
        let is_last_before_softmax =
            || !(position + 1..layer.attention).any(|at| self.layers.classes[at] == KernelClass::Gemm);
        let count = |class, among: Range<usize>| among.filter(|&at| self.layers.classes[at] == class).count();
        let gemms = |among| count(KernelClass::Gemm, among).saturating_sub(usize::from(!layer.is_fused));
        let has_experts = count(KernelClass::Experts, layer.events.clone()) > 0;
        let is_usual_layout = matches!(gemms(layer.events.start..layer.attention), 1 | 3)
            && (has_experts || matches!(gemms(layer.attention..layer.events.end), 3 | 4));
        match layer.output_projection {
            _ if !is_usual_layout => "GEMM",
            _ if position < layer.attention && !layer.is_fused && is_last_before_softmax() => "attention scores",
            _ if position < layer.attention => "QKV projection",
            Some(output) if position < output => "attention values",
            Some(output) if position == output => "output projection",
            _ if has_experts => "router or shared GEMM",
            _ => "MLP GEMM",
        }
    }
}

fn kind_or_name(kernel: &str) -> String {
    match kernel_type(kernel) {
        KernelType::Unknown => short_kernel(kernel),
        KernelType::MoeRouting => KernelType::MoeRouting.name().to_owned(),
        kind => kind.name().to_lowercase(),
    }
}

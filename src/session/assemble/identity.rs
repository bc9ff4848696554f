//! Infers what kind of model the trace ran: its name, architecture, scale and precision. A field without firm evidence
//! stays empty.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::checks::ModelCoverage;
use crate::analysis::fusion::Pattern;
use crate::analysis::tree::NodeKind;
use crate::analysis::{Analysis, OpSignature, origin};
use crate::cost::{Category, NormKind, Work};
use crate::findings::Context;
use crate::hardware::{Precision, Unit};
use crate::math::percent;
use crate::report::ModelIdentity;
use crate::text::{capitalised, count, counted, figure};
use crate::trace::{Nanos, TextId, TextMemo};

/// Endings of class names that follow a model's name. The longest come first, so that the whole ending is removed.
const CLASS_ENDINGS: [&str; 12] = [
    "ForConditionalGeneration",
    "Transformer2DModel",
    "TransformerBlock",
    "SdpaAttention",
    "SelfAttention",
    "DecoderLayer",
    "EncoderLayer",
    "ForCausalLM",
    "Attention",
    "Model",
    "MLP",
    "Net",
];
/// Starts of class names that name a mechanism and not a model.
const GENERIC_PREFIXES: [&str; 12] = [
    "Multihead",
    "MultiHead",
    "Transformer",
    "Self",
    "Cross",
    "Causal",
    "Radix",
    "Paged",
    "Flash",
    "Base",
    "Fused",
    "Dot",
];
/// The share of computation that a name must cover. It is low because only the forward pass has module frames, and that
/// is about a third of a training step.
const MIN_NAMED_PERCENT: f64 = 20.0;
const SUBSTANTIAL_PERCENT: f64 = 15.0;

pub fn identify(context: &Context, coverage: &ModelCoverage) -> ModelIdentity {
    let nodes = context.analysis.tree.nodes.iter().filter(|node| node.kind == NodeKind::Frame);
    let names: FxHashSet<TextId> = nodes.map(|node| node.name).collect();
    let frames: BTreeSet<&str> = names.into_iter().map(|name| &context.trace.strings[name]).collect();
    let architecture = architecture(context.analysis);
    let has_scale = architecture.is_some_and(ModelFamily::is_transformer) && !coverage.lacks_shapes();
    ModelIdentity {
        name: name(context),
        architecture: architecture.map(|family| family.name().to_owned()),
        scale: if has_scale { scale(context, &frames) } else { None },
        precision: precision(context),
    }
}

/// The model's name, from its classes or else its files. A pipeline holds several models, so a name must cover a good
/// part of the kernel time.
fn name(context: &Context) -> Option<String> {
    let analysis = context.analysis;
    // Only Python frames name a model, so a trace without them is spared the sums.
    analysis.tree.nodes.iter().find(|node| node.kind == NodeKind::Frame)?;
    // Prefix sums over the host tree's nodes give the kernel time under any node by one subtraction.
    let mut time_before = vec![0; analysis.tree.nodes.len() + 1];
    for call in &analysis.calls {
        if let Some(node) = call.node {
            time_before[node + 1] += call.time;
        }
    }
    for node in 1..time_before.len() {
        time_before[node] += time_before[node - 1];
    }
    widest_label(context, &time_before, class_prefix).or_else(|| widest_label(context, &time_before, model_folder))
}

/// The kernel time under the frames that have one label.
#[derive(Default)]
struct LabelTime {
    time: Nanos,
    /// The first node that is not counted yet. It keeps nested frames from counting twice.
    next_node: usize,
}

/// The label whose frames hold the most kernel time, if that is enough to name the model.
fn widest_label(context: &Context, time_before: &[Nanos], label_of: fn(&str) -> Option<&str>) -> Option<String> {
    let Context { trace, analysis, .. } = *context;
    let mut labels = TextMemo::new(&trace.strings);
    let mut by_label: BTreeMap<&str, LabelTime> = BTreeMap::new();
    for (index, node) in analysis.tree.nodes.iter().enumerate().filter(|(_, node)| node.kind == NodeKind::Frame) {
        let Some(label) = labels.get(node.name, || label_of(&trace.strings[node.name])) else { continue };
        let covered = by_label.entry(label).or_default();
        if index >= covered.next_node {
            covered.time += time_before[node.after] - time_before[index];
            covered.next_node = node.after;
        }
    }
    let (label, covered) = by_label.into_iter().min_by_key(|(label, covered)| (-covered.time, label.len()))?;
    (percent(covered.time as f64, analysis.timeline.computation as f64) >= MIN_NAMED_PERCENT).then(|| label.to_owned())
}

/// The model's name in a module's class: `Qwen2` for `Qwen2DecoderLayer`.
fn class_prefix(frame: &str) -> Option<&str> {
    if !origin::is_module(frame) {
        return None;
    }
    let class = origin::class_name(frame);
    let ending = CLASS_ENDINGS.iter().find(|ending| class.ends_with(*ending))?;
    // In ResNet and its like, the ending is part of the name.
    let prefix = if *ending == "Net" { class } else { &class[..class.len() - ending.len()] };
    let prefix = prefix.strip_suffix("LMHead").unwrap_or(prefix);
    (prefix.len() > 1 && prefix != "Net" && !GENERIC_PREFIXES.iter().any(|generic| prefix.starts_with(generic)))
        .then_some(prefix)
}

/// The model's name in a frame's path: `gpt_oss` for `models/gpt_oss.py`.
fn model_folder(frame: &str) -> Option<&str> {
    const MODEL_LIBRARIES: [&str; 5] = ["transformers", "model_executor", "srt", "torchvision", "timm"];
    let (_, after) =
        frame.split_once("/models/").filter(|(path, _)| MODEL_LIBRARIES.iter().any(|name| path.ends_with(name)))?;
    Some(&after[..after.find(['/', '.'])?]).filter(|name| !matches!(*name, "" | "utils" | "_utils" | "transformers"))
}

#[derive(Clone, Copy)]
enum ModelFamily {
    StateSpace,
    Recommender,
    Transformer,
    MoeTransformer,
    VisionTransformer,
    DecoderTransformer,
    Cnn,
    CnnWithAttention,
}

impl ModelFamily {
    fn is_transformer(self) -> bool {
        matches!(self, Self::Transformer | Self::MoeTransformer | Self::VisionTransformer | Self::DecoderTransformer)
    }

    fn name(self) -> &'static str {
        match self {
            Self::StateSpace => "State-space model",
            Self::Recommender => "Recommender (embedding bags)",
            Self::Transformer => "Transformer",
            Self::MoeTransformer => "Transformer (mixture of experts)",
            Self::VisionTransformer => "Transformer (vision)",
            Self::DecoderTransformer => "Transformer (decoder)",
            Self::Cnn => "CNN",
            Self::CnnWithAttention => "CNN with attention",
        }
    }
}

/// The time of the ops that pass `test`, as a percentage of the computation time.
fn share(analysis: &Analysis, test: impl Fn(&OpSignature) -> bool) -> f64 {
    let time: Nanos = analysis.rows.iter().filter(|row| test(row)).map(|row| row.totals.time).sum();
    percent(time as f64, analysis.timeline.computation as f64)
}

fn category_share(analysis: &Analysis, categories: &[Category]) -> f64 {
    share(analysis, |row| categories.contains(&row.category))
}

fn architecture(analysis: &Analysis) -> Option<ModelFamily> {
    let is_embedding_bag = |row: &OpSignature| {
        row.name.to_lowercase().replace('_', "").contains("embeddingbag") || row.name.contains("embedding_codegen")
    };
    let attends = category_share(analysis, &[Category::SdpaFwd, Category::SdpaBwd, Category::InferenceAttention]) > 0.0
        || analysis.fusion.plans.iter().any(|plan| plan.pattern == Pattern::Attention);
    let convolution = category_share(analysis, &[Category::ConvFwd, Category::ConvBwd]);
    if share(analysis, |row| row.category.is_ssm()) > 0.0 {
        Some(ModelFamily::StateSpace)
    } else if share(analysis, is_embedding_bag) > 0.0 {
        Some(ModelFamily::Recommender)
    } else if attends && convolution < SUBSTANTIAL_PERCENT {
        Some(transformer_family(analysis))
    } else if convolution >= SUBSTANTIAL_PERCENT && convolution > category_share(analysis, &[Category::Gemm]) {
        Some(if attends { ModelFamily::CnnWithAttention } else { ModelFamily::Cnn })
    } else {
        None
    }
}

fn transformer_family(analysis: &Analysis) -> ModelFamily {
    // A patch embedding is a convolution whose stride equals its window.
    let cuts_patches = |row: &OpSignature| {
        let Some(Work::Convolution { kernel, stride, .. }) = row.work() else { return false };
        kernel.first() > Some(&1) && kernel.first() == stride.first()
    };
    let causal = share(analysis, |row| matches!(row.work(), Some(Work::Attention { causal: true, .. })));
    let decoding = category_share(analysis, &[Category::InferenceAttention]) + causal;
    if category_share(analysis, &[Category::MoeFused, Category::MoeUnfused]) > 0.0 {
        ModelFamily::MoeTransformer
    } else if analysis.rows.iter().any(cuts_patches) {
        ModelFamily::VisionTransformer
    } else if decoding > category_share(analysis, &[Category::SdpaFwd, Category::SdpaBwd]) / 2.0 {
        ModelFamily::DecoderTransformer
    } else {
        ModelFamily::Transformer
    }
}

/// A transformer's hidden size, layers and weights, as far as they can be read from the trace.
fn scale(context: &Context, frames: &BTreeSet<&str>) -> Option<String> {
    let mut parts = Vec::new();
    if let Some(size) = hidden_size(&context.analysis.rows) {
        parts.push(format!("hidden size {}", count(size)));
    }
    if let Some(layers) = layer_count(frames) {
        parts.push(counted(layers, "layer"));
    }
    if let Some(weights) = linear_weights(context) {
        let (amount, unit) = if weights >= 1e8 { (weights / 1e9, "B") } else { (weights / 1e6, "M") };
        parts.push(format!("{}{unit} weights in the linear modules that ran", figure(amount)));
    }
    if parts.is_empty() {
        return None;
    }
    let is_sharded = context.analysis.timeline.communication > 0;
    let caveat = if is_sharded { " (on this rank; tensor parallelism would divide the shapes)" } else { "" };
    Some(capitalised(&parts.join(", ")) + caveat)
}

/// The largest width that a substantial share of the norms have.
fn hidden_size(rows: &[OpSignature]) -> Option<u64> {
    let mut widths: BTreeMap<u64, Nanos> = BTreeMap::new();
    for row in rows {
        let width = match row.work() {
            Some(&Work::Norm { kind: NormKind::Layer | NormKind::Rms, width }) => width,
            Some(&Work::Reduce { reduced_len })
                if row.origin.module.as_ref().is_some_and(|class| class.ends_with("Norm")) =>
            {
                reduced_len
            }
            _ => continue,
        };
        *widths.entry(width).or_default() += row.totals.time;
    }
    // Norms over one attention head can take longer than those over the hidden state.
    let all = widths.values().sum::<Nanos>() as f64;
    let (width, _) = widths.into_iter().rfind(|&(_, time)| percent(time as f64, all) >= SUBSTANTIAL_PERCENT)?;
    Some(width)
}

/// The number of instances of the commonest module class whose name ends in `Layer` or `Block`.
fn layer_count(frames: &BTreeSet<&str>) -> Option<u64> {
    let mut instances: BTreeMap<&str, u64> = BTreeMap::new();
    for frame in frames.iter().filter(|frame| origin::is_module(frame)) {
        let class = origin::class_name(frame);
        if class.ends_with("Layer") || class.ends_with("Block") {
            *instances.entry(class).or_default() += 1;
        }
    }
    instances.into_values().max()
}

/// The number of weights in the distinct linear modules, as the sum of K·N. `None` if other GEMMs hold weights too.
fn linear_weights(context: &Context) -> Option<f64> {
    let Context { trace, analysis, .. } = *context;
    let mut seen = FxHashSet::default();
    let mut weights = 0.0;
    for call in &analysis.calls {
        let row = &analysis.rows[call.row];
        match row.work() {
            Some(&Work::Gemm { batch: 1, n, k, .. }) if !row.origin.borrowed => {
                let module = analysis.tree.nodes[analysis.origins.module(call.node?)?].name;
                if origin::class_name(&trace.strings[module]).contains("Linear") && seen.insert(module) {
                    weights += n as f64 * k as f64;
                }
            }
            _ if matches!(row.category, Category::MoeFused | Category::MoeUnfused) => return None,
            _ => {}
        }
    }
    (weights > 0.0).then_some(weights)
}

/// The one or two precisions in which most of the matrix work runs.
fn precision(context: &Context) -> Option<String> {
    let mut times: BTreeMap<Precision, Nanos> = BTreeMap::new();
    for row in &context.analysis.rows {
        if let Some(precision) =
            row.cost.as_ref().filter(|cost| cost.unit == Unit::Matrix).and_then(|cost| cost.precision)
        {
            *times.entry(precision).or_default() += row.totals.time;
        }
    }
    let all = times.values().sum::<Nanos>() as f64;
    let mut times: Vec<(Precision, Nanos)> = times.into_iter().collect();
    times.sort_by_key(|&(_, time)| Reverse(time));
    let substantial = times.iter().take(2).filter(|&&(_, time)| percent(time as f64, all) >= SUBSTANTIAL_PERCENT);
    let names = substantial.map(|(precision, _)| precision.name().to_uppercase());
    names.reduce(|first, second| format!("{first} and {second}"))
}

//! Fits a model to each pass of the trace, and records the work of the passes that it fits.

use std::collections::BTreeMap;

use super::Hints;
use super::checks::{self, Checker};
use super::jobs::{self, Assignment};
use super::kernels::Kernels;
use super::layers::{LayerKind, Layers, Pass};
use super::layout::{Layout, Stack};
use super::recorder::Recorder;
use super::sharding;
use super::sizing::{Sizer, TokenSource};
use super::works::Works;
use crate::analysis::serving::{AnnotatedStep, ServingSteps};
use crate::cost::inferred::{self, Job, KernelClass, LayerSizes, Projection, Sequences, Sharding};
use crate::model::{self, Transformer};

/// Why a model is not the one that a pass ran.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mismatch {
    NoLayers,
    Layers {
        found: usize,
    },
    /// One of the trace and the model has experts, and the other has none.
    Experts {
        in_trace: bool,
    },
    /// The GEMMs of a layer follow no layout of the model.
    Gemms {
        found: usize,
    },
    /// The trace runs a GELU where the model has a SiLU, or the other way round.
    Activation,
    LaunchSize {
        job: Job,
        tokens: u64,
    },
    /// One job, or else all the dense GEMMs together, would run at an impossible percentage of the roof.
    Efficiency {
        job: Option<Job>,
        percent: f64,
        tokens: u64,
    },
}

/// What the user would have to add for a pass to be sized in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Tokens,
    TensorParallel,
    ExpertParallel,
    Lengths,
}

#[derive(Clone, Copy, Debug)]
pub enum Failure {
    Mismatch(Mismatch),
    Needs(Need),
}

/// A forward pass that the model fits.
#[derive(Clone, Copy, Debug)]
pub struct SizedPass {
    pub tokens: u64,
    pub source: TokenSource,
    pub sequences: Option<Sequences>,
    pub sharding: Sharding,
}

#[derive(Clone, Debug, Default)]
pub struct ModelFit {
    /// The number of layers that most passes have, if the trace has any.
    pub layers: Option<usize>,
    pub forward_passes: usize,
    pub sized: Vec<SizedPass>,
    /// Backward passes whose GEMMs do not mirror those of the forward pass.
    pub unsized_backward_passes: usize,
    /// Why the model does not fit a pass of its own length, or has none. It may still fit most passes.
    pub mismatch: Option<Mismatch>,
    /// Whether the layers repeat as those of a model that a config can describe.
    pub is_regular: bool,
    pub need: Option<Need>,
    /// If no model was given or fits, the ids of the built-in ones that nothing contradicts.
    pub candidates: Vec<&'static str>,
}

#[derive(Clone, Copy)]
struct Fitter<'a> {
    kernels: &'a Kernels<'a>,
    layers: &'a Layers,
    serving: &'a ServingSteps,
    hints: &'a Hints,
}

/// A forward pass with its layout and sizes.
struct Fitted<'m> {
    /// An index into the passes.
    pass: usize,
    first_number: usize,
    layout: Layout,
    sizes: LayerSizes<'m>,
    source: TokenSource,
}

impl ModelFit {
    pub(super) fn of(
        kernels: &Kernels,
        layers: &Layers,
        serving: &ServingSteps,
        hints: &Hints,
        works: &mut Works,
    ) -> Self {
        let fitter = Fitter { kernels, layers, serving, hints };
        let forward = || layers.passes.iter().filter(|pass| !pass.is_backward);
        let mut fit = Self { layers: usual_length(forward()), forward_passes: forward().count(), ..Self::default() };
        fit.is_regular = fit.layers.is_some_and(|length| layers.are_regular(kernels, length));
        if let Some(model) = &hints.workload.model {
            let fitted = fitter.fit_all(&model.transformers, &mut fit);
            fitter.record(&fitted, &mut fit, works);
        }
        if fit.lacks_model() {
            fit.candidates = fitter.candidates(fit.layers);
        }
        fit
    }

    /// Whether the trace runs a transformer, and no model that fits it was given.
    pub fn lacks_model(&self) -> bool {
        self.is_regular && self.sized.is_empty() && self.need.is_none()
    }
}

/// The length of the passes that hold the most layers.
fn usual_length<'p>(passes: impl Iterator<Item = &'p Pass>) -> Option<usize> {
    let mut layers: BTreeMap<usize, usize> = BTreeMap::new();
    for pass in passes.filter(|pass| pass.layers.len() > 1) {
        *layers.entry(pass.layers.len()).or_default() += pass.layers.len();
    }
    layers.into_iter().max_by_key(|&(_, layers)| layers).map(|(length, _)| length)
}

impl<'a> Fitter<'a> {
    fn stack<'s>(self, model: &'s Transformer, pass: usize, first_number: usize) -> Stack<'s>
    where
        'a: 's,
    {
        Stack {
            kernels: self.kernels,
            layers: self.layers,
            model,
            range: self.layers.passes[pass].layers.clone(),
            first_number,
        }
    }

    fn step_of(self, pass: usize) -> Option<AnnotatedStep> {
        self.layers.list[self.layers.passes[pass].layers.start].step.map(|step| self.serving.list()[step])
    }

    /// Fits the forward passes. Gives none if the model contradicts more of them than it fits.
    fn fit_all<'m>(self, stacks: &'m [Transformer], fit: &mut ModelFit) -> Vec<Fitted<'m>> {
        let passes = &self.layers.passes;
        let (mut fitted, mut mismatches): (Vec<Fitted>, Vec<Mismatch>) = Default::default();
        let has_whole_pass =
            |model: &Transformer| passes.iter().any(|it| !it.is_backward && it.layers.len() == model.layers);
        let present: Vec<&Transformer> =
            stacks.iter().filter(|model| model.layers > 1 && has_whole_pass(model)).collect();
        for (pass, Pass { layers, .. }) in passes.iter().enumerate().filter(|(_, pass)| !pass.is_backward) {
            // The window may open inside its first pass, and close inside its last.
            let is_cut = |model: &&Transformer| {
                (2..model.layers).contains(&layers.len()) && (pass == 0 || pass + 1 == passes.len())
            };
            let whole: Vec<&Transformer> =
                present.iter().copied().filter(|model| model.layers == layers.len()).collect();
            let models =
                if whole.is_empty() { present.iter().copied().filter(is_cut).collect() } else { whole.clone() };
            let mut failure = None;
            for model in models {
                let likely =
                    fitted.last().filter(|last| std::ptr::eq(last.sizes.model, model)).map(|last| &last.layout);
                let first_number = if pass == 0 { model.layers - layers.len() } else { 0 };
                match self.fit(model, std::ptr::eq(model, &stacks[0]), pass, first_number, likely) {
                    Ok(found) => {
                        fitted.push(found);
                        failure = None;
                        break;
                    }
                    Err(other) => failure = failure.or(Some(other)),
                }
            }
            match failure.filter(|_| !whole.is_empty()) {
                Some(Failure::Mismatch(mismatch)) => mismatches.push(mismatch),
                Some(Failure::Needs(need)) => fit.need = fit.need.or(Some(need)),
                None => {}
            }
        }
        if present.is_empty() {
            fit.mismatch = Some(fit.layers.map_or(Mismatch::NoLayers, |found| Mismatch::Layers { found }));
        } else {
            fit.mismatch = mismatches.first().copied();
        }
        if mismatches.len() > fitted.len() {
            fit.need = None;
            fitted.clear();
        }
        fitted
    }

    fn fit<'m>(
        self,
        model: &'m Transformer,
        is_main: bool,
        pass: usize,
        first_number: usize,
        likely: Option<&Layout>,
    ) -> Result<Fitted<'m>, Failure> {
        let (stack, workload) = (self.stack(model, pass, first_number), &self.hints.workload);
        let layout = Layout::find(&stack, likely).map_err(Failure::Mismatch)?;
        let jobs = jobs::forward(&stack, &layout);
        let (groups, _) = checks::group(self.kernels, &jobs);
        self.checker().check_activation(&groups, model).map_err(Failure::Mismatch)?;
        let length = workload.seq_len.filter(|_| is_main).or(model.image_tokens);
        let sizer =
            Sizer { checker: self.checker(), model, groups: &groups, step: self.step_of(pass), workload, length };
        let mut sizing = sizer.size(&sharding::candidates(&stack, &jobs, workload))?;
        // The cost of MLA takes a prompt to attend to expanded keys, which this layout never makes.
        let only_decodes = matches!(sizing.sizes.sequences, Some(Sequences::Served(step)) if step.prefill.q == 0);
        sizing.sizes.sequences.take_if(|_| layout.is_absorbed() && !only_decodes);
        Ok(Fitted { pass, first_number, layout, sizes: sizing.sizes, source: sizing.source })
    }

    fn checker(self) -> Checker<'a> {
        Checker { kernels: self.kernels, device: self.hints.device.as_ref() }
    }

    fn candidates(self, length: Option<usize>) -> Vec<&'static str> {
        let is_usual = |pass: &Pass| !pass.is_backward && Some(pass.layers.len()) == length;
        let Some(pass) = self.layers.passes.iter().rposition(is_usual) else { return Vec::new() };
        let (mut confirmed, mut possible) = (Vec::new(), Vec::new());
        for built_in in model::built_in() {
            let model = &built_in.model().transformers[0];
            match (Some(model.layers) == length).then(|| self.fit(model, true, pass, 0, None)) {
                Some(Ok(_)) => confirmed.push(built_in.id.as_str()),
                Some(Err(Failure::Needs(_))) => possible.push(built_in.id.as_str()),
                _ => {}
            }
        }
        if confirmed.is_empty() { possible } else { confirmed }
    }

    fn record(self, fitted: &[Fitted], fit: &mut ModelFit, works: &mut Works) {
        let mut recorder = Recorder::new(self.kernels, works);
        for Fitted { pass, first_number, layout, sizes, source } in fitted {
            let stack = self.stack(sizes.model, *pass, *first_number);
            let mut jobs = jobs::forward(&stack, layout);
            self.drop_experts_of_unknown_type(&mut jobs, sizes.model);
            recorder.add(&jobs, sizes);
            if stack.first_number + stack.range.len() == sizes.model.layers {
                let serves = jobs.iter().any(|assignment| assignment.job == Job::CacheWrite);
                self.record_head(&jobs::head(&stack, layout), *pass, sizes, serves, &mut recorder);
            }
            let LayerSizes { tokens, sequences, sharding, model, .. } = *sizes;
            fit.sized.push(SizedPass { tokens, source: *source, sequences, sharding });
            let lacks_experts = model.experts.is_some() && sharding.experts.is_none();
            fit.need = fit
                .need
                .or(lacks_experts.then_some(Need::ExpertParallel))
                .or(sequences.is_none().then_some(Need::Lengths));
        }
        for (pass, _) in
            self.layers.passes.iter().enumerate().filter(|(_, pass)| pass.is_backward && !fitted.is_empty())
        {
            // It takes the sizes of the forward pass before it, or of the first one if the window opens after that.
            let forward = &fitted[fitted.partition_point(|forward| forward.pass < pass).saturating_sub(1)];
            match self.backward_jobs(pass, forward) {
                Some(jobs) => recorder.add(&jobs, &forward.sizes),
                None => fit.unsized_backward_passes += 1,
            }
        }
    }

    /// Narrow GEMMs show a quantised copy of a model whose config is not. Only a kernel's name then gives its experts' type.
    fn drop_experts_of_unknown_type(self, jobs: &mut Vec<Assignment>, model: &Transformer) {
        let is_narrow = |assignment: &Assignment| inferred::has_narrow_type(self.kernels.name(assignment.event));
        let mut outputs = jobs.iter().filter(|assignment| assignment.job == Job::Gemm(Projection::Output));
        if model.experts.is_some() && model.quantisation.is_none() && outputs.next().is_some_and(is_narrow) {
            jobs.retain(|it| self.kernels.classes[it.event] != KernelClass::Experts || is_narrow(it));
        }
    }

    fn backward_jobs(self, pass: usize, forward: &Fitted) -> Option<Vec<Assignment>> {
        let (model, passes) = (forward.sizes.model, &self.layers.passes);
        let count = self.layers.list[passes[pass].layers.clone()]
            .iter()
            .filter(|layer| layer.kind == LayerKind::Backward)
            .count();
        let first_number = match count {
            _ if count == model.layers || (count < model.layers && pass + 1 == passes.len()) => model.layers - 1,
            1.. if count < model.layers && pass == 0 => count - 1,
            _ => return None,
        };
        let jobs = jobs::backward(&self.stack(model, pass, first_number), &forward.layout)?;
        self.checker().check(&checks::group(self.kernels, &jobs).0, &forward.sizes).is_ok().then_some(jobs)
    }

    /// The head may run for every token or for the last of each sequence, and the GEMM found may be something else.
    fn record_head(self, jobs: &[Assignment], pass: usize, sizes: &LayerSizes, serves: bool, recorder: &mut Recorder) {
        let (groups, _) = checks::group(self.kernels, jobs);
        let rows = match (self.step_of(pass).map(|step| step.tokens), sizes.sequences) {
            (Some(step), _) if step.prefill.q > 0 => {
                vec![step.prefill.requests.saturating_add(step.decode.requests).min(sizes.tokens)]
            }
            (None, Some(Sequences::Even { count, .. })) if serves => vec![count],
            (None, Some(Sequences::Even { count, .. })) => vec![sizes.tokens, count],
            _ => vec![sizes.tokens],
        };
        let mut candidates = rows.into_iter().map(|tokens| LayerSizes { tokens, ..*sizes });
        if self.hints.device.is_some()
            && let Some(sizes) = candidates.find(|sizes| self.checker().check(&groups, sizes).is_ok())
        {
            recorder.add(jobs, &sizes);
        }
    }
}

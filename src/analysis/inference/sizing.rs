//! Finds the tokens of a pass, and how they form sequences. Each candidate must pass the checks of `checks`.

use super::checks::{Checker, Evidence, Group};
use super::model_fit::{Failure, Mismatch, Need};
use super::sharding::Shardings;
use crate::analysis::serving::{AnnotatedStep, batch_size};
use crate::cost::inferred::{self, Dtype, Job, LayerSizes, Sequences, Sharding};
use crate::cost::{self, Category, ServingStep, TokenSums};
use crate::model::{MAX_SIZE, Transformer, Workload};

/// A compiled norm has one of these numbers of rows in each block.
const ROWS_PER_BLOCK: [u64; 6] = [1, 2, 4, 8, 16, 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenSource {
    Annotation,
    LaunchSizes,
    User,
}

#[derive(Clone, Copy)]
struct Candidate {
    tokens: u64,
    source: TokenSource,
    /// The least that the launch sizes must say for it.
    needs: Evidence,
}

pub struct Sizer<'a, 'm> {
    pub checker: Checker<'a>,
    pub model: &'m Transformer,
    pub groups: &'a [Group],
    pub step: Option<AnnotatedStep>,
    pub workload: &'a Workload,
    /// The tokens in each sequence, from the user or the size of an image.
    pub length: Option<u64>,
}

pub struct Sizing<'m> {
    pub sizes: LayerSizes<'m>,
    pub source: TokenSource,
    evidence: Evidence,
}

impl<'m> Sizer<'_, 'm> {
    pub fn size(&self, shardings: &Shardings) -> Result<Sizing<'m>, Failure> {
        let named = shardings.named.map(|sharding| self.size_for(sharding));
        if let Some(Ok(sizing)) = named {
            return Ok(sizing);
        }
        let (mut fitting, mut failure) = (Vec::new(), named.and_then(Result::err));
        for &sharding in &shardings.others {
            match self.size_for(sharding) {
                Ok(sizing) => fitting.push(sizing),
                Err(other) => failure = failure.or(Some(other)),
            }
        }
        // A roof rules out too few GPUs, but only a launch size or the size of the world rules out too many.
        let is_settled = |sizing: &Sizing| {
            sizing.evidence == Evidence::Widths || Some(sizing.sizes.sharding.tensor) == shardings.world
        };
        match fitting.pop() {
            Some(only) if fitting.is_empty() && is_settled(&only) => Ok(only),
            Some(_) if shardings.named.is_none() => Err(Failure::Needs(Need::TensorParallel)),
            _ => Err(failure.unwrap_or(Failure::Needs(Need::TensorParallel))),
        }
    }

    fn size_for(&self, sharding: Sharding) -> Result<Sizing<'m>, Failure> {
        let mut first_mismatch: Option<Mismatch> = None;
        for Candidate { tokens, source, needs } in self.candidates(sharding) {
            if !(1..=MAX_SIZE).contains(&tokens) {
                continue;
            }
            let sizes = LayerSizes { model: self.model, sharding, tokens, sequences: None, dtype: self.usual_type() };
            let sizes = LayerSizes { sequences: self.sequences(&sizes), ..sizes };
            match self.checker.check(self.groups, &sizes) {
                Ok(evidence) if evidence >= needs => return Ok(Sizing { sizes, source, evidence }),
                // A guess that fails says nothing against the model.
                Err(mismatch) if needs == Evidence::None => first_mismatch = first_mismatch.or(Some(mismatch)),
                _ => {}
            }
        }
        Err(first_mismatch.map_or(Failure::Needs(Need::Tokens), Failure::Mismatch))
    }

    /// The numbers of tokens that the pass may have, the likeliest first.
    fn candidates(&self, sharding: Sharding) -> Vec<Candidate> {
        let of = |source| move |tokens| Candidate { tokens, source, needs: Evidence::None };
        let mut launched = self.launched_tokens();
        // With sequence parallelism each GPU normalises only its share of the tokens.
        launched.extend(
            launched.clone().into_iter().map(|tokens| tokens * sharding.tensor).filter(|_| sharding.tensor > 1),
        );
        let norms = self.groups.iter().filter(|group| matches!(group.job, Job::Norm { .. }));
        let blocks = norms.map(|group| group.geometry.blocks.min(MAX_SIZE)).max().filter(|&blocks| blocks > 0);
        let guesses = blocks.into_iter().flat_map(|blocks| ROWS_PER_BLOCK.map(|rows| blocks * rows));
        let guess = |tokens| Candidate { tokens, source: TokenSource::LaunchSizes, needs: Evidence::Widths };

        if let Some(tokens) = self.annotated_tokens() {
            let padded =
                launched.into_iter().filter(|&launched| is_padding(tokens, launched)).map(of(TokenSource::Annotation));
            let guessed = guesses.filter(|&guessed| is_padding(tokens, guessed)).map(guess);
            return [tokens].into_iter().map(of(TokenSource::Annotation)).chain(padded).chain(guessed).collect();
        }
        let mut given = self.given_tokens();
        // An engine's passes differ, and a norm never has more blocks than rows.
        given.retain(|&tokens| blocks.is_none_or(|blocks| blocks <= tokens || is_padding(tokens, blocks)));
        if launched.is_empty() {
            return given.into_iter().map(of(TokenSource::User)).chain(guesses.map(guess)).collect();
        }
        let confirmed = given.into_iter().filter(|tokens| launched.contains(tokens)).map(of(TokenSource::User));
        confirmed.chain(launched.iter().copied().map(of(TokenSource::LaunchSizes))).collect()
    }

    fn annotated_tokens(&self) -> Option<u64> {
        self.step
            .filter(|step| step.counts_tokens && self.model.image_tokens.is_none())
            .map(|step| batch_size(step.tokens))
    }

    /// The tokens that the rows of a norm show, or else those that the residual's elements leave possible.
    fn launched_tokens(&self) -> Vec<u64> {
        let name = |group: &Group| self.checker.kernels.name(group.event);
        let mut norms =
            self.groups.iter().filter(|group| matches!(group.job, Job::Norm { .. }) && group.geometry.blocks > 0);
        if let Some(norm) = norms.find(|group| inferred::works_row_by_row(name(group))) {
            return vec![norm.geometry.blocks.min(MAX_SIZE)];
        }
        let mut adds = self.groups.iter().filter(|group| group.job == Job::ResidualAdd);
        let elements = adds.find_map(|group| self.checker.kernels.elements(group.event));
        let possible =
            elements.map(|elements| elements.above / self.model.hidden + 1..=elements.most / self.model.hidden);
        possible.into_iter().flatten().rev().take(64).collect()
    }

    /// The tokens of the user's batch: whole sequences, or one for each if the pass decodes.
    fn given_tokens(&self) -> Vec<u64> {
        let Some(batch) = self.workload.batch else { return Vec::new() };
        let only_decodes = self.attention_kernels().any(inferred::is_decode_attention);
        // Without roofs nothing would tell a decode from a prefill.
        let may_be_whole = !only_decodes && (self.checker.device.is_some() || !self.uses_kv_cache());
        let whole = self.length.filter(|_| may_be_whole).map(|length| batch * length);
        whole.into_iter().chain(self.uses_kv_cache().then_some(batch)).collect()
    }

    fn attention_kernels(&self) -> impl Iterator<Item = &str> {
        let groups = self.groups.iter().filter(|group| matches!(group.job, Job::Attention { .. }));
        groups.map(|group| self.checker.kernels.name(group.event))
    }

    fn uses_kv_cache(&self) -> bool {
        self.groups.iter().any(|group| group.job == Job::CacheWrite)
            || self.attention_kernels().any(|name| cost::category(None, None, name) == Category::InferenceAttention)
    }

    fn sequences(&self, sizes: &LayerSizes) -> Option<Sequences> {
        let tokens = sizes.tokens;
        if let Some(step) = self.step.filter(|_| self.annotated_tokens().is_some()).map(|step| step.tokens) {
            return if step.detailed { Some(step) } else { with_lengths(step, self.length?) }.map(Sequences::Served);
        }
        let batch = self.workload.batch;
        if let (Some(batch), Some(length @ 2..), true) = (batch, self.length, self.model.vocabulary.is_some())
            && (tokens == batch || (self.uses_kv_cache() && is_padding(batch, tokens) && tokens != batch * length))
        {
            let decode = TokenSums { requests: batch, q: batch, ..TokenSums::default() };
            return with_lengths(ServingStep { decode, ..ServingStep::default() }, length).map(Sequences::Served);
        }
        let given = self.length.filter(|&length| tokens.is_multiple_of(length)).map(|length| tokens / length);
        let count = if self.uses_kv_cache() {
            // An engine's passes mix requests of any length, unless one is exactly the user's batch.
            given.filter(|&count| Some(count) == batch)?
        } else {
            let attention = self.groups.iter().find(|group| matches!(group.job, Job::Attention { .. }));
            attention
                .and_then(|group| inferred::sequences_in_grid(group.geometry.axes, sizes.heads(), tokens))
                .or(given)?
        };
        // One token of each sequence attends to a cache whose length is not known.
        (count < tokens).then_some(Sequences::Even { count, length: tokens / count })
    }

    /// The type of the activations: the one that a GEMM's name gives, or else any other kernel's.
    fn usual_type(&self) -> Dtype {
        let named = |group: &Group| inferred::activation_type(self.checker.kernels.name(group.event));
        let mut gemms = self.groups.iter().filter(|group| group.job == Job::Gemm(inferred::Projection::Output));
        // A narrow GEMM's name has no wide type, and a norm's may give only its fp32 accumulator.
        let of_others = || self.groups.iter().filter_map(named).find(|dtype| dtype.size == 2.0);
        gemms.find_map(named).or_else(of_others).unwrap_or(Dtype::BF16)
    }
}

/// Whether an engine may have padded `tokens` to `padded`, the size of a captured graph.
fn is_padding(tokens: u64, padded: u64) -> bool {
    (tokens..=tokens.saturating_mul(2).max(8)).contains(&padded)
}

/// Completes a step whose annotation has no lengths: each request has `length` tokens, and a prompt runs whole.
fn with_lengths(ServingStep { prefill, decode, .. }: ServingStep, length: u64) -> Option<ServingStep> {
    let (prompted, cached) = (prefill.requests.checked_mul(length)?, decode.requests.checked_mul(length)?);
    let squares = prompted.checked_mul(length)?;
    (prefill.q == prompted).then_some(ServingStep {
        prefill: TokenSums { k: prompted, qq: squares, qk: squares, ..prefill },
        decode: TokenSums { k: cached, qq: decode.q, qk: decode.q.checked_mul(length)?, ..decode },
        detailed: true,
    })
}

//! The steps of a serving engine, from its annotations.

use crate::cost::{ServingStep, StepAnnotation, StepRole};
pub use crate::report::Phase;
use crate::trace::{Gpu, Nanos, TextMemo, Trace};

/// One forward pass of the engine, in host time.
#[derive(Clone, Copy, Debug)]
pub struct AnnotatedStep {
    pub start: Nanos,
    pub end: Nanos,
    pub tokens: ServingStep,
    pub role: StepRole,
    /// Whether the annotation counts the tokens. If not, `tokens` has one for each request.
    pub counts_tokens: bool,
}

impl Phase {
    /// The phase that a batch's tokens show, or `None` if it has none.
    pub fn of(step: ServingStep) -> Option<Self> {
        match (step.prefill.q > 0, step.decode.q > 0) {
            (true, true) => Some(Self::Mixed),
            (true, false) => Some(Self::Prefill),
            (false, true) => Some(Self::Decode),
            (false, false) => None,
        }
    }
}

impl AnnotatedStep {
    pub fn phase(&self) -> Option<Phase> {
        match self.role {
            StepRole::Draft | StepRole::DraftExtend => Some(Phase::Draft),
            StepRole::Target | StepRole::Verify => Phase::of(self.tokens),
        }
    }

    /// The batch size by which its graph was captured. SGLang sizes the graphs of speculative decoding by requests.
    pub fn graph_size(&self) -> u64 {
        match self.role {
            StepRole::Target => batch_size(self.tokens),
            _ => self.tokens.prefill.requests.saturating_add(self.tokens.decode.requests),
        }
    }
}

/// The engine's forward passes in time order. None lies inside another.
#[derive(Default)]
pub struct ServingSteps(Vec<AnnotatedStep>);

/// The number of tokens that a step processes.
pub fn batch_size(step: ServingStep) -> u64 {
    step.prefill.q.saturating_add(step.decode.q)
}

impl ServingSteps {
    /// The tokens of the step at an index that [`Self::index_at`] gave.
    pub fn tokens_of(&self, index: usize) -> ServingStep {
        self.0[index].tokens
    }

    pub fn list(&self) -> &[AnnotatedStep] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn find(trace: &Trace, gpu: &Gpu) -> Self {
        let mut is_step = TextMemo::new(&trace.strings);
        let mut found = Vec::new();
        for span in trace.threads_of(gpu).flat_map(|(_, thread)| thread.annotations.iter()) {
            let parse = || StepAnnotation::parse(&trace.strings[span.name]);
            if is_step.get(span.name, || parse().is_some())
                && let Some(StepAnnotation { tokens, role, counts_tokens }) = parse()
            {
                found.push(AnnotatedStep { start: span.start, end: span.end, tokens, role, counts_tokens });
            }
        }
        found.sort_by_key(|step| (step.start, std::cmp::Reverse(step.end)));

        // A patched engine annotates a step twice. The outer span is the step; the detailed form describes it.
        let mut steps: Vec<AnnotatedStep> = Vec::new();
        for step in found {
            match steps.last_mut() {
                Some(outer) if step.end <= outer.end => {
                    if step.tokens.detailed && !outer.tokens.detailed {
                        (outer.tokens, outer.counts_tokens) = (step.tokens, step.counts_tokens);
                    }
                }
                _ => steps.push(step),
            }
        }
        Self(steps)
    }

    /// The index of the step around a host time.
    pub fn index_at(&self, time: Nanos) -> Option<usize> {
        self.0.partition_point(|step| step.start <= time).checked_sub(1).filter(|&index| time <= self.0[index].end)
    }

    /// The step that launches all those of `events` that any step launches, if there is one.
    pub fn only_pass(&self, trace: &Trace, events: &[super::Event]) -> Option<AnnotatedStep> {
        let launches = events.iter().take_while(|_| !self.is_empty()).filter_map(|event| event.launch());
        let mut passes = launches.filter_map(|launch| self.index_at(launch.start(trace)));
        let first = passes.next()?;
        passes.all(|pass| pass == first).then_some(self.0[first])
    }

    /// The batch of the step around a host time.
    pub fn at(&self, time: Nanos) -> Option<ServingStep> {
        self.index_at(time).map(|index| self.0[index].tokens)
    }
}

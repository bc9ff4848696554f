//! Everything that a fix may look at.

use rustc_hash::FxHashSet;

use super::attention::UnfusedAttention;
use super::collectives::{self, Collective};
use super::step::{SteadyStep, StepEvent};
use crate::analysis::fusion::Opportunity;
use crate::analysis::replay::{HostWaits, ReplayProgram};
use crate::analysis::stack::Stack;
use crate::findings::Context;
use crate::findings::compute::DiagnosedOps;
use crate::findings::kernel::DiagnosedKernel;
use crate::findings::system::SystemFinding;

/// The findings of each tier in the report's order, with what each was found from.
#[derive(Clone, Copy)]
pub struct Diagnoses<'a> {
    pub compute: &'a [DiagnosedOps],
    pub fusion: &'a [Opportunity<'a>],
    pub system: &'a [SystemFinding],
    pub kernels: &'a [DiagnosedKernel],
}

pub struct Inputs<'a> {
    pub context: &'a Context<'a>,
    pub stack: Stack,
    /// Whether the program has a backward pass or an optimizer.
    pub trains: bool,
    pub step: SteadyStep<'a>,
    /// `None` if the trace lacks the launches that a replay needs.
    pub program: Option<&'a ReplayProgram>,
    pub waits: HostWaits,
    pub attention: UnfusedAttention<'a>,
    pub collectives: Vec<Collective<'a>>,
    pub diagnoses: Diagnoses<'a>,
}

impl<'a> Inputs<'a> {
    pub fn new(context: &'a Context<'a>, program: Option<&'a ReplayProgram>, diagnoses: Diagnoses<'a>) -> Self {
        let Context { trace, analysis, .. } = *context;
        let step = SteadyStep::of(context);
        Self {
            context,
            stack: analysis.stack,
            trains: analysis.passes.trains,
            program,
            waits: program.map(|program| program.host_waits(trace, analysis)).unwrap_or_default(),
            attention: UnfusedAttention::find(&step),
            collectives: collectives::of(context, &step),
            step,
            diagnoses,
        }
    }

    /// The kernels of the op signatures that a compute rule fits.
    pub fn kernels_of_rule(&self, rule: &str) -> Vec<StepEvent<'a>> {
        let signatures = self.diagnoses.compute.iter().flat_map(|diagnosed| &diagnosed.signatures);
        let rows: FxHashSet<usize> = signatures.filter(|each| each.rule == rule).map(|each| each.row).collect();
        self.step.kernels().filter(|kernel| kernel.row_index().is_some_and(|row| rows.contains(&row))).collect()
    }

    /// The number of tokens in the serving step that launched an event, if that step only decodes.
    pub fn decode_tokens(&self, event: &StepEvent) -> Option<u64> {
        let tokens = self.context.analysis.serving.at(event.event.launch()?.start(self.context.trace))?;
        (tokens.prefill.q == 0 && tokens.decode.q > 0).then_some(tokens.decode.q)
    }
}

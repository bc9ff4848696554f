//! The steps that the scorecard, the phases and the folded layer describe.

use super::Analysis;
use super::steps::{Step, StepStatus};

/// A trace with twice this many events or more gives every few steps, so that about this many are read.
const SAMPLED_EVENTS: usize = 100_000;

/// Steps that are spread evenly over the window, with their events.
pub struct StepSample {
    /// Indices into the list of steps, and into the events, in order.
    pub steps: Vec<usize>,
    pub events: Vec<usize>,
}

impl StepSample {
    pub fn of_steady_steps(analysis: &Analysis) -> Self {
        Self::of(analysis, Step::is_steady)
    }

    /// The steps of one serving phase. Those that start or end the recording count only if it has no others.
    pub fn of_serving_phase(analysis: &Analysis, phase: super::serving::Phase) -> Self {
        let is_whole = |step: &Step| matches!(step.status, StepStatus::Steady | StepStatus::OtherPhase);
        let is_of_phase = |step: &Step| analysis.serving_phase(step) == Some(phase);
        let whole = Self::of(analysis, |step| is_of_phase(step) && is_whole(step));
        if whole.steps.is_empty() { Self::of(analysis, is_of_phase) } else { whole }
    }

    fn of(analysis: &Analysis, is_wanted: impl Fn(&Step) -> bool) -> Self {
        let list = &analysis.steps.list;
        let wanted: Vec<usize> = (0..list.len()).filter(|&step| is_wanted(&list[step])).collect();
        let event_count: usize = wanted.iter().map(|&step| list[step].events).sum();
        // An odd stride does not fall into step with work that alternates.
        let steps: Vec<usize> = wanted.into_iter().step_by((event_count / SAMPLED_EVENTS) | 1).collect();
        let mut is_sampled = vec![false; list.len()];
        for &step in &steps {
            is_sampled[step] = true;
        }
        let mut events = Vec::new();
        for (index, &step) in analysis.steps.of_event.iter().enumerate() {
            if is_sampled[step] && analysis.steady.holds(analysis.events[index].interval()) {
                events.push(index);
            }
        }
        Self { steps, events }
    }

    /// A sum over the sample, as the mean of one step.
    pub fn per_step(&self, sum: f64) -> f64 {
        sum / self.steps.len().max(1) as f64
    }
}

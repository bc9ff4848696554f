//! An analysis that is narrowed to what one phase or range launches.

use super::{Analysis, EventSource, Window, phases};
use crate::report::Filter;
use crate::trace::{Gpu, Trace};

impl Analysis {
    /// Keeps the events that the filter selects, with the gaps before them. All other time is cut out. Gives `None` if it
    /// selects none. `whole` is the analysis of the whole window, which may be this one.
    pub fn filtered(&self, trace: &Trace, gpu: &Gpu, whole: &Self, filter: &Filter) -> Option<Self> {
        let selection = phases::select(trace, gpu, self, filter);
        let mut events = Vec::new();
        for (event, _) in self.events.iter().zip(&selection.kept).filter(|(_, is_kept)| **is_kept) {
            events.push(event.detached());
        }
        if events.is_empty() {
            return None;
        }
        let unlinked_events = events.iter().filter(|event| event.launch().is_none()).count() as u64;
        let source = EventSource::Filtered { whole, wider: self, selection: &selection };
        let analysis = Self::of_events(trace, gpu, Window { unlinked_events, ..self.window }, events, source);
        Some(Self { chosen: self.chosen.clone(), filter: Some(filter.clone()), ..analysis })
    }
}

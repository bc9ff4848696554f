//! The idle time that belongs to one phase or range.

use super::{Activities, Gap, Idle};
use crate::analysis::Event;
use crate::analysis::phases::Selection;
use crate::trace::{Interval, Trace};

impl Idle {
    /// The gaps before the selected events, which are `inside`. The rest of `span` without those events is cut out.
    pub fn filtered(&self, trace: &Trace, span: Interval, selection: &Selection, inside: &[Event]) -> Self {
        let activities = Activities::of(trace, inside);
        let mut idle = Self { unrecorded: self.unrecorded.within(span).collect(), activities, ..Self::default() };
        let is_kept =
            |gap: &&Gap| selection.kept.get(gap.next) == Some(&true) && self.cut_out.length_within(gap.interval()) == 0;
        let mut gaps = self.gaps.iter().filter(is_kept).peekable();
        let mut reach = span.start;
        for (next, event) in inside.iter().enumerate() {
            let mut start = event.start;
            if let Some(gap) = gaps.next_if(|gap| gap.end <= event.start) {
                // A range is not to blame for the wait before it opens.
                let opened = event.launch().and_then(|launch| selection.open.containing(launch.start(trace)));
                start = opened.map_or(gap.start, |open| open.start.clamp(gap.start, gap.end));
                idle.gaps.extend((start < gap.end).then_some(Gap { start, next, ..*gap }));
            }
            if start > reach {
                idle.cut_out.add(Interval::new(reach, start));
            }
            reach = reach.max(event.end);
        }
        if span.end > reach {
            idle.cut_out.add(Interval::new(reach, span.end));
        }
        Self { by_cause: idle.causes_within(trace, inside, span), ..idle }
    }
}

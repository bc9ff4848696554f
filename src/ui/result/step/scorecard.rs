//! The large figures at the top of a report.

use leptos::prelude::*;

use crate::render::sections::scorecard::{Score, scores};
use crate::text::UNKNOWN;
use crate::ui::result::shown_report;
use crate::ui::widgets::prose;

#[component]
pub fn ScorecardFigures() -> AnyView {
    let Some(mut scores) = shown_report().scorecard.as_ref().map(scores) else { return ().into_any() };
    // The MFU and the MBU are often unknown for one reason.
    if let [.., mfu, mbu] = &mut scores[..]
        && mfu.definition == mbu.definition
    {
        mfu.label = "MFU and MBU";
        scores.pop();
    }
    let figure = |Score { label, value, remark, definition }| match value {
        Some(value) => {
            view! { <div title=definition><dt>{label}</dt><dd>{value}<small>{remark}</small></dd></div> }.into_any()
        }
        None => {
            view! { <div class="unknown"><dt>{label}</dt><dd>{UNKNOWN}<small>{prose(&definition)}</small></dd></div> }
                .into_any()
        }
    };
    view! { <dl class="figures scorecard" aria-label="Scorecard">{scores.into_iter().map(figure).collect_view()}</dl> }
        .into_any()
}

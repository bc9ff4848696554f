//! The table of operations under the roofline and inside a card.

use leptos::prelude::*;

use super::cells::cell;
use super::findings::finding_link;
use super::{blocks, shown_report};
use crate::explore::focus::{Focus, Key};
use crate::explore::route::View;
use crate::render::cards::operation::{self, HEADINGS, shapes, short_name};
use crate::report::Operation;
use crate::ui::explore::view_link;
use crate::ui::widgets::{Column, Disclosure, Tint, badges, code, prose, table};

/// The table. `rows` index the report's operations. With `linked`, each names its category and leads to its finding.
#[component]
pub fn OperationTable(caption: &'static str, rows: Vec<usize>, #[prop(optional)] linked: bool) -> AnyView {
    let report = shown_report();
    let columns: Vec<Column> = [Column::Text("Operation")].into_iter().chain(HEADINGS.map(Column::Number)).collect();
    table(caption, &columns, rows, move |&row| {
        let op = &report.operations[row];
        [identity(op, linked)].into_iter().chain(operation::figures(op).iter().map(cell)).collect()
    })
}

fn identity(op: &Operation, linked: bool) -> AnyView {
    let origin = operation::origin(op);
    view! {
        <div class="operation">
            <div class="name">
                {view_link(code(&short_name(op)), View::Operations, Focus::Operation(Key::of_operation(op)))}
                {badges(operation::badges(op))}
                {linked.then(|| Tint::category(&op.category).label(&op.category))}
                {op.finding.filter(|_| linked).map(finding_link)}
            </div>
            <div class="args" title=op.args.join("\n")>{shapes(op)}</div>
            {op.remark.as_ref().map(|remark| view! { <small>{prose(remark)}</small> })}
            <Disclosure label="Kernels and source">{blocks::facts(&origin)}</Disclosure>
        </div>
    }
    .into_any()
}

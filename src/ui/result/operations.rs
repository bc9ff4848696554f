//! The table of operations under the roofline and inside a card.

use leptos::prelude::*;

use super::findings::finding_link;
use super::shown_report;
use crate::explore::focus::{Focus, Key};
use crate::explore::route::View;
use crate::report::{Bound, Operation};
use crate::text;
use crate::text::{amount, precise_percentage, short};
use crate::ui::explore::view_link;
use crate::ui::widgets::Column::{self, Number, Text};
use crate::ui::widgets::{Disclosure, Tint, Tone, badge, code, facts, plain, prose, table, two_lines};

const MAX_KERNEL_NAMES: usize = 12;
const COLUMNS: &[Column] = &[
    Text("Operation"),
    Number("Time (ms)"),
    Number("Calls"),
    Number("FLOP/byte"),
    Number("Achieved"),
    Number("Efficiency"),
];

/// The table. `rows` index the report's operations. With `linked`, each names its category and leads to its finding.
#[component]
pub fn OperationTable(caption: &'static str, rows: Vec<usize>, #[prop(optional)] linked: bool) -> AnyView {
    let report = shown_report();
    table(caption, COLUMNS, rows, move |row| {
        report.operations.get(*row).map(|op| cells(op, linked)).unwrap_or_default()
    })
}

fn cells(op: &Operation, linked: bool) -> Vec<AnyView> {
    let or_unknown = |text: Option<String>| plain(text::or_unknown(text));
    let efficiency = or_unknown(op.efficiency_percent.map(precise_percentage));
    vec![
        identity(op, linked),
        two_lines(plain(amount(op.kernel_time_ms, 3)), format!("{} of total", precise_percentage(op.percent_of_total))),
        plain(text::count(op.count)),
        or_unknown(op.flops_per_byte.map(short)),
        two_lines(
            or_unknown(op.tflops.map(text::flop_rate)),
            op.bandwidth_gb_s.map(text::bandwidth).unwrap_or_default(),
        ),
        two_lines(efficiency, if op.anomaly { "not trusted" } else { op.bound.map_or("", Bound::label) }),
    ]
}

fn identity(op: &Operation, linked: bool) -> AnyView {
    let whole = op.clone();
    view! {
        <div class="operation">
            <div class="name">
                {view_link(code(&short_name(op)), View::Operations, Focus::Operation(Key::of_operation(op)))}
                {op.phase.as_ref().map(|phase| badge(phase, Tone::Neutral))}
                {op.anomaly.then(|| badge("Above its roof", Tone::Caution))}
                {linked.then(|| Tint::category(&op.category).label(&op.category))}
                {op.finding.filter(|_| linked).map(finding_link)}
            </div>
            <div class="args" title=op.args.join("\n")>{shapes(op)}</div>
            {op.remark.as_ref().map(|remark| view! { <small>{prose(remark)}</small> })}
            <Disclosure label="Kernels and source">{origin(&whole)}</Disclosure>
        </div>
    }
    .into_any()
}

fn origin(op: &Operation) -> AnyView {
    let kernel = |name: &String| view! { <li>{code(name)}</li> };
    let unlisted = op.kernel_names.len().saturating_sub(MAX_KERNEL_NAMES);
    let kernels = view! {
        <ol>{op.kernel_names.iter().take(MAX_KERNEL_NAMES).map(kernel).collect_view()}</ol>
        {(unlisted > 0).then(|| format!("and {unlisted} more"))}
    };
    let work = [op.flops.map(text::flops), op.bytes.map(text::bytes)];
    let work = work.into_iter().flatten().collect::<Vec<_>>().join(", ");
    facts(vec![
        ("Kernels", Some(kernels.into_any())),
        ("Path", Some(code(&op.kernel_path.to_string()))),
        ("Module", op.module.as_deref().map(code)),
        ("Library", op.library.as_ref().map(plain)),
        ("One call", (!work.is_empty()).then(|| plain(work))),
        ("Inferred from", op.inferred.as_ref().map(|inferred| prose(&inferred.from))),
        ("Peak", op.peak.map(|peak| plain(format!("{}, {}", peak.name(), text::flop_rate(peak.tflops))))),
    ])
}

/// The op's name. That of a kernel with no op is too long to read, so an inferred one goes by its kernel's short name.
pub fn short_name(op: &Operation) -> String {
    match (&op.inferred, op.name.strip_suffix(" (Synthetic Op)")) {
        (Some(_), Some(name)) => text::short_kernel(
            op.kernel_names.iter().find(|kernel| name.ends_with(*kernel)).map_or(name, String::as_str),
        ),
        _ => op.name.clone(),
    }
}

/// The arguments, without the lists of strides and the like, whose entries say nothing.
pub fn shapes(op: &Operation) -> String {
    op.labelled_args().into_iter().filter(|arg| arg != "() ScalarList").collect::<Vec<_>>().join(" · ")
}

//! The compute tier: its cards, and its part of Detailed Analysis.

use super::card;
use crate::render::blocks::{Cell, Table, TableBuilder, Value};
use crate::render::markdown::document::Document;
use crate::render::markdown::{blocks, escape};
use crate::render::sections::differences::{difference, for_each_step};
use crate::render::sections::grouped_by_remark;
use crate::report::{Bound, Comparison, ComputeEvidence, Operation, OperationChange, Report, Tier};
use crate::text::{as_given, counted, parsable, truncated, whole_code};

pub const MAX_ROWS: usize = 25;
/// A replayed graph is one operation with thousands of kernels.
const MAX_KERNELS_IN_CELL: usize = 12;
const KERNEL_NAME_CHARS: usize = 75;

pub fn write_cards(document: &mut Document, report: &Report) {
    if report.findings.compute.is_empty() {
        write_empty(document, report);
    }
    for item in card::ranked(Tier::Compute, &report.findings.compute) {
        let evidence = &item.finding.evidence;
        let warning = evidence.heuristic.then(|| estimate_warning(evidence));
        item.write_card(document, Some(&evidence.category_key), &item.impact_score(), warning);
    }
}

pub fn write_evidence(document: &mut Document, report: &Report) {
    document.block("### Compute Kernel Insights");
    if report.findings.compute.is_empty() {
        write_empty(document, report);
    }
    for item in card::ranked(Tier::Compute, &report.findings.compute) {
        let evidence = &item.finding.evidence;
        let rows = &evidence.operations[..evidence.operations.len().min(MAX_ROWS)];
        let operations: Vec<&Operation> = rows.iter().filter_map(|&row| report.operations.get(row)).collect();
        item.open_evidence(document, "", &["operations"]);
        match &report.comparison {
            Some(comparison) => write_compared_table(document, report, comparison, rows),
            None => blocks::table(document, &standalone_table(report, &operations, evidence.heuristic)),
        }
        if evidence.operations.len() > MAX_ROWS {
            let more = counted((evidence.operations.len() - MAX_ROWS) as u64, "more row");
            document.block(format!("These are the {MAX_ROWS} rows of highest impact; the JSON holds {more}."));
        }
        let remarks = grouped_by_remark(operations.into_iter().filter_map(remark));
        document.bullets(remarks.iter().map(|remark| escape::sentence(remark)));
        item.write_reasoning_and_resolution(document);
        item.write_estimate(document, &[]);
    }
}

fn write_empty(document: &mut Document, report: &Report) {
    let exception = if report.findings.fusion.is_empty() { "" } else { ", leaving aside the kernels to be fused" };
    let all_clear = format!(
        "✅ No compute kernel optimization opportunities identified. All categories are within target{exception}."
    );
    card::write_empty_tier(document, report, Tier::Compute, &all_clear);
}

fn estimate_warning(evidence: &ComputeEvidence) -> String {
    format!(
        "> **Warning — estimated:** No model gives a usable efficiency for this operation, so its score comes from its \
         share of total time, {}%.",
        parsable(evidence.percent_of_total, 2)
    )
}

/// The four columns that both forms of the table start with.
fn identity_columns<Row: Send + Sync + 'static>(
    rows: Vec<Row>,
    args_heading: &'static str,
    operation: fn(&Row) -> &Operation,
) -> TableBuilder<Row> {
    let name = |operation: &Operation| Cell::name(&operation.name).with_remark(operation.phase.clone());
    Table::of("Operations in this finding", rows)
        .text("Operation", move |row| name(operation(row)))
        .text(args_heading, move |row| Value::Lines(operation(row).labelled_args()))
        .text("Kernel Path", move |row| Cell::text(operation(row).kernel_path.to_string()))
        .text("Kernel Name", move |row| kernel_names(&operation(row).kernel_names))
}

fn standalone_table(report: &Report, operations: &[&Operation], is_heuristic: bool) -> Table {
    let bandwidth_gb_s = report.device.peaks.as_ref().map(|device| device.memory_bandwidth_gb_s);
    let efficiency = move |operation: &Operation| {
        let roof = match operation.bound.filter(|_| !is_heuristic)? {
            Bound::Compute => format!("{} TFLOPS", as_given(operation.peak?.tflops)),
            Bound::Memory => format!("{} TB/s", as_given(bandwidth_gb_s? / 1000.0)),
        };
        Some(Cell::text(format!("{}% of {roof}", parsable(operation.efficiency_percent?, 2))))
    };
    identity_columns(operations.iter().copied().cloned().collect(), "Args", |operation| operation)
        .number("Time (ms)", |operation| Cell::millis(operation.kernel_time_ms))
        .number("%E2E", |operation| Cell::number(operation.percent_of_total, 2))
        .number("Count", |operation| Cell::count(operation.count))
        .number("FLOPS/Byte", intensity)
        .number("Efficiency", efficiency)
        .text("Bound", move |operation| efficiency(operation).and(bound(operation)))
        .build()
}

/// An operation of Trace 1, and how its matched calls fare in Trace 2.
struct MatchedOperation {
    operation: Operation,
    matched: OperationChange,
}

/// `rows` index the report's operations.
fn write_compared_table(document: &mut Document, report: &Report, comparison: &Comparison, rows: &[usize]) {
    let mut shown = Vec::new();
    for &row in rows {
        let matched = comparison.operations.iter().find(|it| it.basis.is_some() && it.operation == Some(row));
        if let (Some(operation), Some(matched)) = (report.operations.get(row), matched) {
            shown.push(MatchedOperation { operation: operation.clone(), matched: matched.clone() });
        }
    }
    let total = |side: usize| parsable(shown.iter().map(|row| row.matched.change.time_ms[side]).sum(), 3);
    document.block(format!(
        "The matched calls of the {} below take {} ms in Trace 1 and {} ms in Trace 2{}.",
        counted(shown.len() as u64, "row"),
        total(0),
        total(1),
        for_each_step(comparison)
    ));
    let table = identity_columns(shown, "Args (T1)", |row| &row.operation)
        .number("Trace 1 Time (ms)", |row| Cell::millis(row.matched.change.time_ms[0]))
        .number("Trace 2 Time (ms)", |row| Cell::millis(row.matched.change.time_ms[1]))
        .number("Count (T1/T2)", |row| Cell::text(row.matched.count.map(as_given).join(" / ")))
        .number("Difference (ms)", |row| difference(&row.matched.change))
        .number("FLOPS/Byte (T1)", |row| intensity(&row.operation))
        .text("Bound (T1)", |row| bound(&row.operation));
    blocks::table(document, &table.build());
}

fn intensity(operation: &Operation) -> Option<Cell> {
    operation.flops_per_byte.map(|intensity| Cell::number(intensity, 2))
}

fn bound(operation: &Operation) -> Option<Cell> {
    operation.bound.map(|bound| Cell::text(bound.label()))
}

fn kernel_names(names: &[String]) -> Value {
    if let [only] = names {
        return Value::Symbol { name: only.clone(), max_chars: KERNEL_NAME_CHARS };
    }
    let mut lines = Vec::new();
    for (number, name) in (1..).zip(names).take(MAX_KERNELS_IN_CELL) {
        lines.push(format!("Kernel {number}: {}", truncated(name, KERNEL_NAME_CHARS, "...")));
    }
    if names.len() > MAX_KERNELS_IN_CELL {
        lines.push(format!("and {} more", names.len() - MAX_KERNELS_IN_CELL));
    }
    Value::Lines(lines)
}

/// An operation's name, with what its row assumes or with a warning that it is above its roof.
fn remark(operation: &Operation) -> Option<(String, &str)> {
    let (name, remark) = (whole_code(&operation.name), operation.remark.as_deref());
    if operation.anomaly {
        let warning = remark.unwrap_or("It is above its roof, so its efficiency cannot be trusted.");
        return Some((format!("{name} [ANOMALY]"), warning));
    }
    Some((name, remark?))
}

//! The tables of operations and kernels, over every row of the report.

use std::borrow::Cow;
use std::cmp::Ordering;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::ExploreContext;
use super::focus::{Focus, Key, contains_ignoring_case};
use crate::report::{Bound, FindingRef, Kernel, Operation, Report};
use crate::text::{UNKNOWN, amount, short};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Table {
    Operations,
    Kernels,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CellFormat {
    Text,
    Decimals(usize),
    Significant,
}

/// A column of a table. The table of kernels has only the first four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TableColumn {
    Name,
    Time,
    Calls,
    Mean,
    Efficiency,
    Tflops,
    Bandwidth,
    Bound,
    Category,
    Arguments,
}

impl TableColumn {
    pub fn format(self) -> CellFormat {
        match self {
            Self::Name | Self::Bound | Self::Category | Self::Arguments => CellFormat::Text,
            Self::Time => CellFormat::Decimals(3),
            Self::Calls => CellFormat::Decimals(0),
            Self::Mean | Self::Efficiency => CellFormat::Decimals(1),
            Self::Tflops | Self::Bandwidth => CellFormat::Significant,
        }
    }
}

impl Table {
    pub fn columns(self) -> &'static [TableColumn] {
        use TableColumn::{Arguments, Bandwidth, Bound, Calls, Category, Efficiency, Mean, Name, Tflops, Time};
        match self {
            Self::Operations => &[Name, Time, Calls, Mean, Efficiency, Tflops, Bandwidth, Bound, Category, Arguments],
            Self::Kernels => &[Name, Time, Calls, Mean],
        }
    }

    pub fn heading(self, column: TableColumn) -> &'static str {
        match column {
            TableColumn::Name if self == Self::Operations => "Operation",
            TableColumn::Name => "Kernel",
            TableColumn::Time => "Time (ms)",
            TableColumn::Calls => "Calls",
            TableColumn::Mean => "Mean (µs)",
            TableColumn::Efficiency => "Efficiency (%)",
            TableColumn::Tflops => "TFLOPS",
            TableColumn::Bandwidth => "GB/s",
            TableColumn::Bound => "Bound",
            TableColumn::Category => "Category",
            TableColumn::Arguments => "Arguments",
        }
    }

    /// Whether a selection is one of this table's rows.
    pub fn has_row(self, focus: &Focus) -> bool {
        matches!((self, focus), (Self::Operations, Focus::Operation(_)) | (Self::Kernels, Focus::Kernel(_)))
    }

    /// The selection that stands for a row.
    fn focus(self, report: &Report, row: usize) -> Focus {
        match self {
            Self::Operations => Focus::Operation(Key::of_operation(&report.operations[row])),
            Self::Kernels => Focus::Kernel(Key::of_kernel(&report.kernels[row].name)),
        }
    }

    fn cell(self, report: &Report, row: usize, column: TableColumn) -> Cell<'_> {
        match self {
            Self::Operations => operation_cell(&report.operations[row], column),
            Self::Kernels => kernel_cell(&report.kernels[row], column),
        }
    }
}

fn operation_cell(operation: &Operation, column: TableColumn) -> Cell<'_> {
    match column {
        TableColumn::Name => Cell::Text(operation.name.as_str().into()),
        TableColumn::Time => Cell::Number(Some(operation.kernel_time_ms)),
        TableColumn::Calls => Cell::Number(Some(operation.count as f64)),
        TableColumn::Mean => Cell::Number(Some(operation.kernel_time_ms * 1e3 / operation.count as f64)),
        TableColumn::Efficiency if operation.anomaly => Cell::Number(None),
        TableColumn::Efficiency => Cell::Number(operation.efficiency_percent),
        TableColumn::Tflops => Cell::Number(operation.tflops),
        TableColumn::Bandwidth => Cell::Number(operation.bandwidth_gb_s),
        TableColumn::Bound => match operation.bound {
            Some(Bound::Compute) => Cell::Text("compute".into()),
            Some(Bound::Memory) => Cell::Text("memory".into()),
            None => Cell::Number(None),
        },
        TableColumn::Category => Cell::Text(operation.category.as_str().into()),
        TableColumn::Arguments => Cell::Text(operation.labelled_args().join(" · ").into()),
    }
}

fn kernel_cell(kernel: &Kernel, column: TableColumn) -> Cell<'_> {
    match column {
        TableColumn::Name => Cell::Text(kernel.name.as_str().into()),
        TableColumn::Time => Cell::Number(kernel.time_ms),
        TableColumn::Calls => Cell::Number(Some(kernel.count as f64)),
        TableColumn::Mean => Cell::Number(kernel.time_ms.map(|time_ms| time_ms * 1e3 / kernel.count as f64)),
        _ => Cell::Number(None),
    }
}

/// The value of a cell. One that is unknown is `Number(None)`, in any column.
#[derive(PartialEq, PartialOrd)]
enum Cell<'a> {
    Text(Cow<'a, str>),
    Number(Option<f64>),
}

impl Cell<'_> {
    /// The cell as the page shows it.
    fn shown(self, format: CellFormat) -> String {
        match (self, format) {
            (Self::Text(text), _) => text.into_owned(),
            (Self::Number(None), _) => UNKNOWN.to_owned(),
            (Self::Number(Some(value)), CellFormat::Decimals(decimals)) => amount(value, decimals),
            (Self::Number(Some(value)), _) => short(value),
        }
    }

    /// The cell as a field of CSV. A number is unrounded, and an unknown one is empty.
    fn csv_field(self) -> String {
        match self {
            Self::Text(text) => quoted(&text),
            Self::Number(Some(value)) => value.to_string(),
            Self::Number(None) => String::new(),
        }
    }
}

/// Which rows to list, and in what order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableQuery {
    pub table: Table,
    pub focus: Option<Focus>,
    /// Words, each of which must be in some text cell of a row.
    pub filter: String,
    pub sort_by: TableColumn,
    pub descending: bool,
}

impl TableQuery {
    /// Every row, longest first.
    pub fn whole(table: Table) -> Self {
        Self { table, focus: None, filter: String::new(), sort_by: TableColumn::Time, descending: true }
    }
}

/// Some consecutive rows of a table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TablePage {
    /// How many rows pass the filter and the selection.
    pub listed: usize,
    /// How many rows the table has in all.
    pub total: usize,
    /// The position of the first of `rows` among the listed ones.
    pub first: usize,
    pub rows: Vec<TableRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableRow {
    pub focus: Focus,
    pub finding: Option<FindingRef>,
    /// The text of each of the table's columns.
    pub cells: Vec<String>,
}

impl TableRow {
    /// The text in one column, if `table`, which this row is from, has that column.
    pub fn cell(&self, table: Table, column: TableColumn) -> Option<&str> {
        let index = table.columns().iter().position(|&other| other == column)?;
        self.cells.get(index).map(String::as_str)
    }
}

/// The rows that a [`TableQuery`] lists, in order, as indices into the report's operations or kernels.
pub struct Listing {
    table: Table,
    total: usize,
    rows: Vec<usize>,
}

impl Listing {
    pub fn of(context: ExploreContext, query: &TableQuery) -> Self {
        let (report, table) = (context.report, query.table);
        let total = match table {
            Table::Operations => report.operations.len(),
            Table::Kernels => report.kernels.len(),
        };
        let mut rows = match &query.focus {
            Some(focus) => selected_rows(context, table, focus),
            None => (0..total).collect(),
        };
        for word in query.filter.to_lowercase().split_whitespace() {
            let has_word = |cell| matches!(cell, Cell::Text(text) if contains_ignoring_case(&text, word));
            rows.retain(|&row| table.columns().iter().any(|&column| has_word(table.cell(report, row, column))));
        }
        let mut keyed: Vec<_> = rows.iter().map(|&row| (table.cell(report, row, query.sort_by), row)).collect();
        keyed.sort_by(|(a, a_row), (b, b_row)| {
            let order = a.partial_cmp(b).unwrap_or(Ordering::Equal);
            let unknown_last = (*a == Cell::Number(None)).cmp(&(*b == Cell::Number(None)));
            unknown_last.then(if query.descending { order.reverse() } else { order }).then(a_row.cmp(b_row))
        });
        Self { table, total, rows: keyed.into_iter().map(|(_, row)| row).collect() }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn position(&self, report: &Report, focus: &Focus) -> Option<usize> {
        self.rows.iter().position(|&row| self.table.focus(report, row) == *focus)
    }

    /// Up to `count` rows, starting with the one at position `first`.
    pub fn page(&self, report: &Report, first: usize, count: usize) -> TablePage {
        let rows = self.rows.iter().skip(first).take(count).map(|&row| self.row(report, row)).collect();
        TablePage { listed: self.rows.len(), total: self.total, first, rows }
    }

    fn row(&self, report: &Report, row: usize) -> TableRow {
        let table = self.table;
        TableRow {
            focus: table.focus(report, row),
            finding: if table == Table::Operations { report.operations[row].finding } else { None },
            cells: table
                .columns()
                .iter()
                .map(|&column| table.cell(report, row, column).shown(column.format()))
                .collect(),
        }
    }

    /// The listed rows as CSV. With a tab as the separator, it is what a spreadsheet takes from the clipboard.
    pub fn text(&self, report: &Report, separator: char) -> String {
        let (table, separator) = (self.table, separator.to_string());
        let headings: Vec<_> = table.columns().iter().map(|&column| table.heading(column)).collect();
        let mut text = headings.join(&separator) + "\r\n";
        for &row in &self.rows {
            let fields: Vec<_> =
                table.columns().iter().map(|&column| table.cell(report, row, column).csv_field()).collect();
            text += &(fields.join(&separator) + "\r\n");
        }
        text
    }
}

/// Quotes text for CSV. A spreadsheet would still run a cell that starts like a formula, so that gets an apostrophe.
fn quoted(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r', '\n']);
    format!("\"{}{}\"", if is_formula { "'" } else { "" }, text.replace('"', "\"\""))
}

/// The rows that have an event in the selection.
fn selected_rows(context: ExploreContext, table: Table, focus: &Focus) -> Vec<usize> {
    let ExploreContext { trace, part, report, .. } = context;
    let events =
        part.events.iter().zip(focus.events(context)).filter_map(|(event, is_selected)| is_selected.then_some(event));
    match table {
        Table::Operations => {
            let rows: FxHashSet<usize> = events.filter_map(|event| Some(part.calls[event.call()?].row)).collect();
            (0..report.operations.len()).filter(|row| rows.contains(row)).collect()
        }
        Table::Kernels => {
            let ids: FxHashSet<usize> = events.map(|event| event.name.index()).collect();
            let id = |row: usize| trace.strings.find(report.kernels[row].name.as_bytes());
            (0..report.kernels.len()).filter(|&row| id(row).is_some_and(|id| ids.contains(&id.index()))).collect()
        }
    }
}

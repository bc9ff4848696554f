//! A table, described column by column.

use std::sync::Arc;

use super::{Block, Cell, Medium, Value};
use crate::charts::palette::Themed;

/// Rows and columns. A cell is made only when a renderer asks for it, so a long table costs little.
#[derive(Clone)]
pub struct Table {
    /// The table's name for a screen reader, and for a saved picture of it.
    pub caption: &'static str,
    pub row_count: usize,
    columns: Vec<Column>,
    /// How many rows the Markdown shows. The page shows them all, a few at a time.
    pub markdown_rows: usize,
    /// Whether a click on a heading sorts by that column.
    pub is_sortable: bool,
    /// The colours of a column of stacked bars. With these, the page treats the table as a chart.
    pub legend: Vec<LegendEntry>,
}

#[derive(Clone, Copy)]
pub struct LegendEntry {
    pub label: &'static str,
    pub colour: Themed,
}

#[derive(Clone)]
pub struct Column {
    pub heading: &'static str,
    pub alignment: Alignment,
    only_in: Option<Medium>,
    cell: Arc<dyn Fn(usize) -> Cell + Send + Sync>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alignment {
    Left,
    Right,
}

impl Table {
    /// Starts a table with a row for each of `rows`.
    pub fn of<Row>(caption: &'static str, rows: Vec<Row>) -> TableBuilder<Row> {
        let table = Self {
            caption,
            row_count: rows.len(),
            columns: Vec::new(),
            markdown_rows: usize::MAX,
            is_sortable: false,
            legend: Vec::new(),
        };
        TableBuilder { table, rows: Arc::new(rows) }
    }

    /// The columns that one medium shows. The page leaves out a column that has no known value.
    pub fn columns(&self, medium: Medium) -> Vec<Column> {
        let has_value =
            |column: &Column| (0..self.row_count).any(|row| !matches!(column.cell(row).value, Value::Unknown));
        let is_shown = |column: &&Column| {
            column.only_in.is_none_or(|only| only == medium) && (medium == Medium::Markdown || has_value(column))
        };
        self.columns.iter().filter(is_shown).cloned().collect()
    }
}

impl Column {
    pub fn cell(&self, row: usize) -> Cell {
        (self.cell)(row)
    }

    /// The first `row_count` rows, ordered by this column. Equal rows keep their order.
    pub fn sorted_rows(&self, row_count: usize, descending: bool) -> Vec<usize> {
        let cells: Vec<Cell> = (0..row_count).map(|row| self.cell(row)).collect();
        let mut rows: Vec<usize> = (0..row_count).collect();
        rows.sort_by(|&a, &b| if descending { cells[b].compare(&cells[a]) } else { cells[a].compare(&cells[b]) });
        rows
    }
}

/// A table that is being given its columns, each as a heading and a function from a row to its cell.
pub struct TableBuilder<Row> {
    table: Table,
    rows: Arc<Vec<Row>>,
}

impl<Row: Send + Sync + 'static> TableBuilder<Row> {
    /// Adds a column that is aligned to the left.
    pub fn text<C: Into<Cell>>(self, heading: &'static str, cell: impl Fn(&Row) -> C + Send + Sync + 'static) -> Self {
        self.column(heading, Alignment::Left, cell)
    }

    /// Adds a column that is aligned to the right.
    pub fn number<C: Into<Cell>>(
        self,
        heading: &'static str,
        cell: impl Fn(&Row) -> C + Send + Sync + 'static,
    ) -> Self {
        self.column(heading, Alignment::Right, cell)
    }

    /// Shows the column that was added last in one medium only.
    pub fn only_in(mut self, medium: Medium) -> Self {
        self.table.columns.last_mut().expect("a column comes first").only_in = Some(medium);
        self
    }

    /// Has the Markdown stop after this many rows, and say how many more the JSON holds.
    pub fn markdown_rows(mut self, rows: usize) -> Self {
        self.table.markdown_rows = rows;
        self
    }

    pub fn sortable(mut self) -> Self {
        self.table.is_sortable = true;
        self
    }

    pub fn legend(mut self, legend: Vec<LegendEntry>) -> Self {
        self.table.legend = legend;
        self
    }

    pub fn build(self) -> Table {
        self.table
    }

    pub fn block(self) -> Block {
        Block::Table(self.table)
    }

    fn column<C: Into<Cell>>(
        mut self,
        heading: &'static str,
        alignment: Alignment,
        cell: impl Fn(&Row) -> C + Send + Sync + 'static,
    ) -> Self {
        let rows = Arc::clone(&self.rows);
        let cell = Arc::new(move |row: usize| cell(&rows[row]).into());
        self.table.columns.push(Column { heading, alignment, only_in: None, cell });
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table() -> Table {
        Table::of("Times", vec![("b", Some(10.0)), ("c", None), ("a", Some(9.0)), ("d", Some(10.0))])
            .text("Name", |&(name, _)| Cell::name(name))
            .only_in(Medium::Page)
            .number("Time (ms)", |&(_, time)| time.map(Cell::millis))
            .build()
    }

    #[test]
    fn a_column_may_belong_to_one_medium() {
        let headings = |medium| table().columns(medium).iter().map(|column| column.heading).collect::<Vec<_>>();
        assert_eq!(headings(Medium::Page), ["Name", "Time (ms)"]);
        assert_eq!(headings(Medium::Markdown), ["Time (ms)"]);
    }

    #[test]
    fn an_empty_column_takes_no_room_on_the_page() {
        let table = Table::of("Sizes", vec![1]).text("Name", |_| Cell::name("a")).number("Size", |_| None).build();
        assert_eq!([Medium::Page, Medium::Markdown].map(|medium| table.columns(medium).len()), [1, 2]);
    }

    #[test]
    fn numbers_sort_by_value_with_unknown_the_least_and_ties_in_place() {
        let columns = table().columns(Medium::Page);
        assert_eq!(columns[0].sorted_rows(4, false), [2, 0, 1, 3]);
        assert_eq!(columns[1].sorted_rows(4, false), [1, 2, 0, 3]);
        assert_eq!(columns[1].sorted_rows(4, true), [0, 3, 2, 1]);
    }
}

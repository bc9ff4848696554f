//! Feeds the rows of an SQLite database to the format whose tables it has.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::assembler::Times;
use super::format::{Format, FormatImporter};
use super::{FORMATS, Imported, Refusal};
use crate::input::protobuf::{self, FieldAction, Stream, Visitor};
use crate::input::sqlite::record::{self, ROW, ROWS_MAGIC, TABLE, Value};
use crate::trace::{ImportIssue, ImportIssues, TextMap, Trace};

/// One profiler's SQLite schema.
pub struct SqliteFormat {
    /// How the names of the tables to read begin, in reading order: a table comes before those that refer to it.
    /// Other tables, such as the recorder's environment, are never opened.
    pub table_prefixes: &'static [&'static str],
    /// A column that tells this schema from another with the same table names.
    pub required_column: Option<&'static str>,
    pub open: fn() -> Box<dyn SqliteImporter>,
}

/// Imports one SQLite schema. Tables come in the order of [`SqliteFormat::table_prefixes`], and rows in any order.
pub trait SqliteImporter {
    fn row(&mut self, table: &str, row: &SqliteRow);
    /// Fails once the rows hold more events than a trace may.
    fn check_size(&self) -> Result<(), Refusal>;
    fn finish(self: Box<Self>) -> Result<Trace, Refusal>;
}

fn formats() -> impl Iterator<Item = &'static SqliteFormat> {
    FORMATS.iter().filter_map(|format| match format {
        Format::Sqlite(format) => Some(format),
        _ => None,
    })
}

/// Lists the tables that any format reads.
pub fn table_prefixes() -> Vec<&'static str> {
    formats().flat_map(|format| format.table_prefixes).copied().collect()
}

/// One row of a table, with its values found by column name.
pub struct SqliteRow<'a> {
    columns: &'a TextMap<usize>,
    values: Vec<Value<'a>>,
    row_id: i64,
}

impl<'a> SqliteRow<'a> {
    #[inline(always)]
    fn value(&self, column: &str) -> Value<'a> {
        self.columns.get(column.as_bytes()).and_then(|index| self.values.get(index)).copied().unwrap_or(Value::Null)
    }

    #[inline(always)]
    pub fn integer(&self, column: &str) -> Option<i64> {
        match self.value(column) {
            Value::Integer(number) => Some(number),
            Value::Real(number) => Some(number as i64),
            Value::Bytes(_) | Value::Null => None,
        }
    }

    pub fn real(&self, column: &str) -> Option<f64> {
        match self.value(column) {
            Value::Integer(number) => Some(number as f64),
            Value::Real(number) => Some(number),
            Value::Bytes(_) | Value::Null => None,
        }
    }

    /// Reads an integer column as an unsigned id or size.
    #[inline(always)]
    pub fn id(&self, column: &str) -> Option<u64> {
        self.integer(column).map(|number| number as u64)
    }

    /// Returns the `id` column. SQLite stores an integer primary key as the row's own id.
    pub fn key(&self) -> u64 {
        self.id("id").unwrap_or(self.row_id as u64)
    }

    pub fn bytes(&self, column: &str) -> &'a [u8] {
        if let Value::Bytes(bytes) = self.value(column) { bytes } else { &[] }
    }

    pub fn text(&self, column: &str) -> Cow<'a, str> {
        self.bytes(column).to_str_lossy()
    }

    pub fn times(&self) -> Times {
        Times { start: self.integer("start"), end: self.integer("end") }
    }
}

/// Puts every SQLite format behind [`FormatImporter`]. It reads the stream of rows that `input` makes of a database.
pub struct Adapter {
    stream: Stream,
    database: Database,
}

impl Default for Adapter {
    fn default() -> Self {
        Self { stream: Stream::after(ROWS_MAGIC), database: Database::default() }
    }
}

#[derive(Default)]
struct Database {
    /// The name of the table whose rows are arriving.
    table: String,
    columns: TextMap<usize>,
    /// Chosen by the first table that a format recognises.
    importer: Option<Box<dyn SqliteImporter>>,
    issues: ImportIssues,
}

impl Visitor for Database {
    fn action(&mut self, _: usize, _: u64) -> FieldAction {
        FieldAction::Take
    }

    fn field(&mut self, _: usize, number: u64, value: protobuf::Value) {
        if number == TABLE {
            self.begin_table(&value.text());
        } else if number == ROW {
            self.add_row(value.bytes());
        }
    }
}

impl Database {
    fn begin_table(&mut self, description: &str) {
        let mut words = description.split('\0');
        self.table = words.next().unwrap_or_default().to_owned();
        self.columns = TextMap::default();
        for (index, name) in words.enumerate() {
            self.columns.get_or_insert_with(name.as_bytes(), || index);
        }
        if self.importer.is_none() {
            self.importer = formats().find(|format| self.table_belongs_to(format)).map(|format| (format.open)());
        }
    }

    fn table_belongs_to(&self, format: &SqliteFormat) -> bool {
        format.table_prefixes.iter().any(|prefix| self.table.starts_with(prefix))
            && format.required_column.is_none_or(|column| self.columns.get(column.as_bytes()).is_some())
    }

    fn add_row(&mut self, bytes: &[u8]) {
        if let Some((id, record)) = bytes.split_first_chunk()
            && let Some(values) = record::values(record)
        {
            if let Some(importer) = &mut self.importer {
                importer
                    .row(&self.table, &SqliteRow { columns: &self.columns, values, row_id: i64::from_be_bytes(*id) });
            }
        } else {
            self.issues.add(ImportIssue::UnreadableEvent);
        }
    }
}

impl FormatImporter for Adapter {
    fn feed(&mut self, chunk: &[u8]) -> Result<(), Refusal> {
        self.stream.feed(chunk, &mut self.database);
        self.database.importer.as_ref().map_or(Ok(()), |importer| importer.check_size())
    }

    fn finish(mut self: Box<Self>) -> Result<Imported, Refusal> {
        let issues = self.stream.finish(&mut self.database);
        let mut trace = self.database.importer.ok_or(Refusal::OtherDatabase)?.finish()?;
        trace.issues.absorb(&issues);
        trace.issues.absorb(&self.database.issues);
        Ok(trace.into())
    }
}

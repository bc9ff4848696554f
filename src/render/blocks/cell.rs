//! One value of a table or a list of facts.

use std::cmp::Ordering;

use crate::charts::palette::Themed;
use crate::report::{Cause, Filter, LaunchRef};
use crate::text;
use crate::trace::Interval;

/// A value, and what goes with it. The Markdown keeps the value and the remark.
#[derive(Clone, Default)]
pub struct Cell {
    pub value: Value,
    /// A quieter sentence under the value, or in brackets after it.
    pub remark: Option<String>,
    /// A remark for the page alone, where the Markdown has a column for it or does without.
    pub aside: Option<String>,
    /// A word of caution beside the value.
    pub badge: Option<&'static str>,
    pub link: Option<Link>,
}

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unknown,
    Text(String),
    Sentence(String),
    /// A name from the trace. The page sets it as code.
    Name(String),
    /// A kernel's whole symbol. The page shows two lines of it, and the Markdown this many characters.
    Symbol {
        name: String,
        max_chars: usize,
    },
    /// Texts, one below the other.
    Lines(Vec<String>),
    /// The name of something that has a colour in the charts.
    Swatch {
        label: String,
        colour: Themed,
    },
    /// An op. The page also shows its category and arguments.
    Operation {
        name: String,
        category: String,
        args: Vec<String>,
    },
    Number(Number),
    /// A percentage, which the page also draws as a bar.
    Meter {
        percent: f64,
        colour: Themed,
    },
    /// Times as one stacked bar, on a scale where `full_ms` fills the cell.
    Bar {
        parts: Vec<BarPart>,
        full_ms: f64,
    },
    /// Whether a metric is past its threshold.
    Flagged(bool),
}

/// A number that is not yet text, since people read it on the page and programs read it in the Markdown.
#[derive(Clone, Copy)]
pub struct Number {
    pub value: f64,
    pub decimals: usize,
    /// Whether the true value may be higher.
    pub is_lower_bound: bool,
    /// Set for a difference, which is written with its sign.
    pub trend: Option<Trend>,
}

/// Which way a time has moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    Down,
    /// Unchanged, or changed by no more than noise.
    Level,
    Up,
}

impl Trend {
    /// The class that colours a difference.
    pub fn class(self) -> &'static str {
        match self {
            Self::Down => "down",
            Self::Level => "level",
            Self::Up => "up",
        }
    }
}

#[derive(Clone)]
pub struct BarPart {
    pub label: &'static str,
    pub colour: Themed,
    pub time_ms: f64,
}

/// What a click on a cell leads to.
#[derive(Clone)]
pub enum Link {
    /// The gaps with this cause, on the timeline.
    IdleCause(Cause),
    /// The full report of the rank whose GPU has this index in the scope.
    Gpu(usize),
    /// The counters and occupancy of one launch shape.
    Launch(LaunchRef),
    /// The report, narrowed to a phase or range.
    Filter(Filter),
    /// This stretch of the timeline.
    Stretch(Interval),
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Value::Text(text.into()).into()
    }

    pub fn sentence(sentence: impl Into<String>) -> Self {
        Value::Sentence(sentence.into()).into()
    }

    pub fn name(name: impl Into<String>) -> Self {
        Value::Name(name.into()).into()
    }

    pub fn category(name: &str) -> Self {
        Value::Swatch { label: name.to_owned(), colour: Themed::category(name) }.into()
    }

    pub fn number(value: f64, decimals: usize) -> Self {
        Number::new(value, decimals).into()
    }

    pub fn count(count: impl Into<u64>) -> Self {
        Self::number(count.into() as f64, 0)
    }

    /// A time for a column whose heading says `(ms)`.
    pub fn millis(time_ms: f64) -> Self {
        Self::number(time_ms, 3)
    }

    pub fn with_remark(self, remark: impl Into<Option<String>>) -> Self {
        Self { remark: remark.into(), ..self }
    }

    pub fn with_aside(self, aside: impl Into<Option<String>>) -> Self {
        Self { aside: aside.into(), ..self }
    }

    pub fn with_badge(self, badge: Option<&'static str>) -> Self {
        Self { badge, ..self }
    }

    pub fn with_link(self, link: Link) -> Self {
        Self { link: Some(link), ..self }
    }

    /// The order of two cells of one column. An unknown value is the least.
    pub fn compare(&self, other: &Self) -> Ordering {
        let number = |cell: &Self| match cell.value {
            Value::Number(Number { value, .. }) | Value::Meter { percent: value, .. } => value,
            _ => f64::NEG_INFINITY,
        };
        number(self).total_cmp(&number(other)).then_with(|| self.words().cmp(other.words()))
    }

    fn words(&self) -> &str {
        match &self.value {
            Value::Text(words) | Value::Sentence(words) | Value::Name(words) => words,
            Value::Symbol { name, .. } | Value::Operation { name, .. } | Value::Swatch { label: name, .. } => name,
            _ => "",
        }
    }
}

impl Number {
    pub fn new(value: f64, decimals: usize) -> Self {
        Self { value, decimals, is_lower_bound: false, trend: None }
    }

    /// As the page writes it: with its thousands grouped, and never as zero if it is only small.
    pub fn for_people(self) -> String {
        self.written_with(text::amount, text::signed)
    }

    /// As the Markdown's tables write it.
    pub fn for_programs(self) -> String {
        self.written_with(text::parsable, text::parsable_signed)
    }

    fn written_with(self, unsigned: fn(f64, usize) -> String, signed: fn(f64, usize) -> String) -> String {
        let write = if self.trend.is_some() { signed } else { unsigned };
        let bound = if self.is_lower_bound { "≥ " } else { "" };
        format!("{bound}{}", write(self.value, self.decimals))
    }
}

impl From<Value> for Cell {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

impl From<Number> for Cell {
    fn from(number: Number) -> Self {
        Value::Number(number).into()
    }
}

/// `None` is an unknown value.
impl From<Option<Cell>> for Cell {
    fn from(cell: Option<Cell>) -> Self {
        cell.unwrap_or_default()
    }
}

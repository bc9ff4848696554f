//! The parts that a section is made of, in a form that suits the page, the HTML file and the Markdown.
//!
//! All text here may come from a trace, so each renderer escapes it. A *sentence* marks names with backticks.

mod cell;
mod table;

pub use cell::{BarPart, Cell, Link, Number, Trend, Value};
pub use table::{Alignment, LegendEntry, Table, TableBuilder};

use super::icon::Icon;
use crate::report::{FilterKind, Share, Snippet, Tier};

/// One part of a section.
#[derive(Clone)]
pub enum Block {
    /// A sentence that heads the blocks after it.
    Heading(String),
    Paragraph(Paragraph),
    /// A sentence on how to read the block before it.
    Note(String),
    List(Marker, Vec<Paragraph>),
    Facts(Vec<Fact>),
    Figures(Vec<Figure>),
    /// Bar charts of shares, side by side.
    Shares(Vec<Shares>),
    Table(Table),
    Cards(Vec<Card>),
    /// Lines to copy.
    Code(Snippet),
    /// Blocks that the page folds away under a label. `key` remembers that the reader has opened them.
    Folded {
        label: String,
        key: &'static str,
        blocks: Vec<Block>,
    },
    /// Blocks that only one medium shows.
    Only(Medium, Vec<Block>),
    Custom(Custom),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    /// The page, and its copy as an HTML file.
    Page,
    Markdown,
}

/// A part that each renderer makes by itself, because it is interactive on the page or because TraceLens fixes its
/// form in the Markdown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Custom {
    Summary,
    Lever,
    /// A card for each fix, with the findings that it removes. Only the page has it.
    Fixes,
    /// The findings that are too small or too uncertain to act on. Only the page sets them apart.
    MinorFindings,
    Roofline,
    /// What was inferred without shapes, with the form for the model and the batch. Only the page has it.
    Workload,
    TopOperations,
    /// The cards of one tier of findings.
    Findings(Tier),
    /// The evidence for every card. The page has it inside the cards, and only offers to copy it here.
    Evidence,
    /// The counters and occupancy calculator of the launch that the reader has picked.
    ChosenLaunch,
    WhatIf,
    /// Charts that only the page has. The strip is of the report's layer at this index.
    PhaseBars(FilterKind),
    LayerStrip(usize),
    StepCharts,
    ProjectionBars,
    /// The list of GPUs that the step can be replayed on.
    ProjectionChoice,
}

impl Block {
    pub fn heading(sentence: impl Into<String>) -> Self {
        Self::Heading(sentence.into())
    }

    pub fn paragraph(sentence: impl Into<String>) -> Self {
        Self::Paragraph(Paragraph::new(sentence))
    }

    /// A list of plain sentences.
    pub fn list(marker: Marker, sentences: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::List(marker, sentences.into_iter().map(Paragraph::new).collect())
    }

    pub fn page_only(self) -> Self {
        Self::Only(Medium::Page, vec![self])
    }

    pub fn markdown_only(self) -> Self {
        Self::Only(Medium::Markdown, vec![self])
    }
}

/// Sentences, which may open with a few words in bold.
#[derive(Clone)]
pub struct Paragraph {
    pub lead: Option<String>,
    pub text: String,
}

impl Paragraph {
    pub fn new(text: impl Into<String>) -> Self {
        Self { lead: None, text: text.into() }
    }

    pub fn led_by(lead: impl Into<String>, text: impl Into<String>) -> Self {
        Self { lead: Some(lead.into()), text: text.into() }
    }
}

/// What the items of a list are, which the page shows by an icon.
#[derive(Clone, Copy)]
pub enum Marker {
    Plain,
    Info,
    Warning,
    Passed,
    Skipped,
}

impl Marker {
    pub fn icon(self) -> Option<Icon> {
        match self {
            Self::Plain => None,
            Self::Info => Some(Icon::Info),
            Self::Warning => Some(Icon::Warning),
            Self::Passed => Some(Icon::Tick),
            Self::Skipped => Some(Icon::Skipped),
        }
    }
}

/// A value with its label.
#[derive(Clone)]
pub struct Fact {
    pub label: String,
    pub value: Cell,
}

impl Fact {
    pub fn new(label: impl Into<String>, value: impl Into<Cell>) -> Self {
        Self { label: label.into(), value: value.into() }
    }

    pub fn text(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(label, Cell::text(text))
    }

    pub fn sentence(label: impl Into<String>, sentence: impl Into<String>) -> Self {
        Self::new(label, Cell::sentence(sentence))
    }
}

/// A headline value, with a sentence that defines it.
#[derive(Clone)]
pub struct Figure {
    pub label: &'static str,
    pub value: String,
    pub definition: String,
}

/// The shares of a whole, largest first.
#[derive(Clone)]
pub struct Shares {
    pub title: &'static str,
    pub parts: Vec<Share>,
    /// A sentence on what is shared out, where the title does not say.
    pub definition: Option<String>,
}

/// One piece of ranked advice.
#[derive(Clone)]
pub struct Card {
    /// Such as `K2`.
    pub rank: String,
    pub title: String,
    pub tags: Vec<Tag>,
    /// The gain, which the page sets at the side, and what it is a share of.
    pub gain: String,
    pub gain_of: &'static str,
    pub evidence: String,
    pub action: String,
    pub facts: Vec<Fact>,
}

/// A quality of a card in one word, such as its confidence.
#[derive(Clone, Copy)]
pub struct Tag {
    pub label: &'static str,
    pub value: &'static str,
}

/// A few words in a box.
#[derive(Clone)]
pub struct Badge {
    pub text: String,
    pub is_caution: bool,
}

impl Badge {
    pub fn neutral(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_caution: false }
    }

    pub fn caution(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_caution: true }
    }
}

/// The large figure at the side of a card, and the words below it.
#[derive(Clone)]
pub struct Stake {
    pub figure: String,
    pub meaning: String,
}

/// A part of a sentence.
pub enum Piece<'a> {
    Words(&'a str),
    /// What stood between backticks.
    Name(&'a str),
}

pub fn pieces(sentence: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut rest) = (Vec::new(), sentence);
    while let Some((before, opened)) = rest.split_once('`')
        && let Some((name, after)) = opened.split_once('`')
    {
        pieces.extend([Piece::Words(before), Piece::Name(name)]);
        rest = after;
    }
    pieces.push(Piece::Words(rest));
    pieces
}

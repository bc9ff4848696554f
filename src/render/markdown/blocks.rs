//! Writes the blocks of any section as Markdown.

use super::document::Document;
use super::escape::{self, Writer};
use super::fixed_forms;
use crate::render::blocks::{Block, Card, Cell, Fact, Figure, Medium, Paragraph, Table, Value};
use crate::render::sections::bottleneck::shares_in_words;
use crate::report::Report;
use crate::text::{UNKNOWN, counted, milliseconds, parsable, truncated};

pub fn write(document: &mut Document, report: &Report, blocks: &[Block]) {
    for block in blocks {
        match block {
            Block::Heading(sentence) => document.block(format!("### {}", escape::sentence(sentence))),
            Block::Paragraph(text) => document.block(paragraph(text)),
            Block::Note(sentence) => document.block(escape::sentence(sentence)),
            Block::List(_, items) => document.bullets(items.iter().map(paragraph)),
            Block::Facts(facts) => document.bullets(facts.iter().map(fact)),
            Block::Figures(figures) => document.table(&["Figure", "Value", "Definition"], figures.iter().map(figure)),
            Block::Shares(charts) => {
                for chart in charts {
                    let shares = shares_in_words(&chart.parts).unwrap_or_default();
                    let definition = chart.definition.as_deref().unwrap_or_default();
                    document.block(escape::text(&format!("{}: {shares}. {definition}", chart.title)));
                }
            }
            Block::Table(described) => table(document, described),
            Block::Cards(cards) => {
                for described in cards {
                    card(document, described);
                }
            }
            Block::Code(snippet) => document.block(escape::fenced(&snippet.language, &snippet.text)),
            Block::Folded { blocks, .. } | Block::Only(Medium::Markdown, blocks) => write(document, report, blocks),
            Block::Only(Medium::Page, _) => {}
            Block::Custom(custom) => fixed_forms::write(document, report, *custom),
        }
    }
}

fn paragraph(paragraph: &Paragraph) -> String {
    let text = escape::sentence(&paragraph.text);
    match &paragraph.lead {
        Some(lead) => format!("**{}** {text}", escape::sentence(lead)),
        None => text,
    }
}

/// `**Label**: value`.
pub fn fact(fact: &Fact) -> String {
    format!("**{}**: {}", escape::text(&fact.label), cell(&fact.value))
}

fn figure(figure: &Figure) -> Vec<String> {
    vec![figure.label.to_owned(), escape::text(&figure.value), escape::sentence(&figure.definition)]
}

fn card(document: &mut Document, card: &Card) {
    document.block(format!("#### {}: {}", card.rank, escape::sentence(&card.title)));
    let mut facts = vec![Fact::sentence("Evidence", &card.evidence), Fact::sentence("Action", &card.action)];
    facts.extend(card.facts.iter().cloned());
    facts.extend(card.tags.iter().map(|tag| Fact::text(tag.label, tag.value)));
    document.bullets(facts.iter().map(fact));
}

/// Writes a table, and says how many of its rows it leaves out.
pub fn table(document: &mut Document, table: &Table) {
    document.table(&headings(table), rows(table));
    if table.row_count > table.markdown_rows {
        let more = counted((table.row_count - table.markdown_rows) as u64, "more row");
        document.block(format!("The JSON holds {more}."));
    }
}

pub fn headings(table: &Table) -> Vec<&'static str> {
    table.columns(Medium::Markdown).iter().map(|column| column.heading).collect()
}

/// The escaped cells of the rows that the Markdown shows.
pub fn rows(table: &Table) -> Vec<Vec<String>> {
    let columns = table.columns(Medium::Markdown);
    let row = |row: usize| columns.iter().map(|column| cell(&column.cell(row))).collect();
    (0..table.row_count.min(table.markdown_rows)).map(row).collect()
}

fn cell(cell: &Cell) -> String {
    let mut writer = Writer::default();
    match &cell.value {
        Value::Unknown => writer.text(UNKNOWN),
        Value::Text(text) | Value::Name(text) | Value::Swatch { label: text, .. } => writer.text(text),
        Value::Sentence(sentence) => writer.sentence(sentence),
        Value::Symbol { name, max_chars } => writer.text(&truncated(name, *max_chars, "...")),
        Value::Lines(lines) => writer.lines(lines),
        Value::Operation { name, .. } => writer.text(name),
        Value::Number(number) => writer.text(&number.for_programs()),
        Value::Meter { percent, .. } => writer.text(&parsable(*percent, 1)),
        Value::Bar { parts, .. } => {
            writer.lines(parts.iter().map(|part| format!("{} {}", part.label, milliseconds(part.time_ms))));
        }
        Value::Flagged(is_flagged) => writer.text(&is_flagged.to_string()),
    }
    if let Some(remark) = &cell.remark {
        writer.bracketed(remark);
    }
    writer.finish()
}

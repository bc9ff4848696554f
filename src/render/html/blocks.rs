//! Writes the blocks of any section as HTML.

use maud::{Markup, html};

use super::widgets::{badges, category, fold, meter, prose, snippet, stake, swatch};
use super::{cards, pictures, summary};
use crate::charts::palette::Themed;
use crate::render::blocks::{
    Alignment, Badge, BarPart, Block, Card, Cell, Custom, Fact, Figure, Marker, Medium, Paragraph, Shares, Stake,
    Table, Value,
};
use crate::render::cards::OTHER_FINDINGS;
use crate::render::sections::{phases, top_operations};
use crate::render::step_charts;
use crate::report::Report;
use crate::text::{UNKNOWN, counted, milliseconds};

pub const MAX_ROWS: usize = 200;
const MAX_BARS: usize = 8;

pub fn write(report: &Report, blocks: &[Block]) -> Markup {
    html! { @for each in blocks { (block(report, each)) } }
}

/// Whether the blocks hold a choice of GPU and nothing that came of it.
pub fn are_only_controls(blocks: &[Block]) -> bool {
    !blocks.is_empty()
        && blocks.iter().all(|block| match block {
            Block::Only(_, inner) => are_only_controls(inner),
            other => matches!(other, Block::Custom(Custom::ProjectionChoice)),
        })
}

fn block(report: &Report, block: &Block) -> Markup {
    let body = match block {
        Block::Heading(sentence) => return html! { h3.block { (prose(sentence)) } },
        Block::Only(Medium::Page, blocks) => return write(report, blocks),
        Block::Custom(part) => return custom(report, *part),
        Block::Only(Medium::Markdown, _) => return html! {},
        Block::List(_, items) if items.is_empty() => return html! {},
        Block::Paragraph(text) => html! { p { (paragraph(text)) } },
        Block::Note(sentence) => html! { p.note { (prose(sentence)) } },
        Block::List(marker, items) => list(*marker, items),
        Block::Facts(described) => facts(described),
        Block::Figures(described) => figures(described),
        Block::Shares(charts) => shares(charts),
        Block::Table(described) => table(described),
        Block::Cards(described) => html! { .cards { @for each in described { (card(each)) } } },
        Block::Code(code) => snippet(&code.text),
        Block::Folded { label, blocks, .. } => fold(label, write(report, blocks)),
    };
    html! { .block { (body) } }
}

fn custom(report: &Report, part: Custom) -> Markup {
    match part {
        Custom::Summary => summary::panel(report),
        Custom::Lever => cards::lever(report),
        Custom::Fixes => cards::fixes(report),
        Custom::Findings(tier) => cards::findings_of(report, tier),
        Custom::MinorFindings => cards::minor(report),
        Custom::Evidence => html! { .findings-lead { p { b { "Other findings." } " " (OTHER_FINDINGS) } } },
        Custom::TopOperations => block(report, &top_operations::on_page(report)),
        Custom::Roofline => pictures::roofline(report),
        Custom::Workload => html! {
            @if let Some(inference) = &report.inference {
                .workload { p.note { (prose(inference.request.as_ref().map_or(&inference.account, |it| &it.sentence))) } }
            }
        },
        Custom::PhaseBars(kind) => pictures::charts(&[step_charts::phases(&phases::rows(report, kind), kind)]),
        Custom::LayerStrip(index) => pictures::charts(&[step_charts::layer(report, index)]),
        Custom::StepCharts => pictures::charts(&step_charts::series(report)),
        Custom::ProjectionBars => pictures::charts(step_charts::projection(report).as_slice()),
        Custom::ChosenLaunch => cards::counters(report),
        Custom::WhatIf | Custom::ProjectionChoice => html! {},
    }
}

fn paragraph(paragraph: &Paragraph) -> Markup {
    html! { @if let Some(lead) = &paragraph.lead { b { (prose(lead)) } " " } (prose(&paragraph.text)) }
}

fn list(marker: Marker, items: &[Paragraph]) -> Markup {
    let Some(icon) = marker.icon() else {
        return html! { ul.bullets { @for item in items { li { (paragraph(item)) } } } };
    };
    let icon = html! { svg.icon viewBox="0 0 16 16" aria-hidden="true" { path d=(icon.path()) {} } };
    html! { ul.marked { @for item in items { li { (icon) div { (paragraph(item)) } } } } }
}

pub fn facts(facts: &[Fact]) -> Markup {
    html! { dl.facts { @for fact in facts { dt { (fact.label) } dd { (cell(&fact.value)) } } } }
}

fn figures(figures: &[Figure]) -> Markup {
    let definitions: Vec<Fact> = figures.iter().map(|figure| Fact::text(figure.label, &figure.definition)).collect();
    html! {
        dl.figures { @for figure in figures { div { dt { (figure.label) } dd { (figure.value) } } } }
        (fold("Definitions", facts(&definitions)))
    }
}

/// Bar charts of shares, side by side.
pub fn shares(charts: &[Shares]) -> Markup {
    html! {
        .bar-charts { @for chart in charts { figure {
            figcaption { (chart.title) }
            dl { @for part in chart.parts.iter().take(MAX_BARS) {
                dt { (part.name) }
                dd { (meter(Themed::category(&part.name), 100.0 * part.share)) }
            } }
            @if let Some(sentence) = &chart.definition { small { (sentence) } }
        } } }
    }
}

fn card(card: &Card) -> Markup {
    let tags: Vec<Badge> =
        card.tags.iter().map(|tag| Badge::neutral(format!("{}: {}", tag.label, tag.value))).collect();
    html! {
        section.card {
            span.rank { (card.rank) }
            header { h3 { (prose(&card.title)) } (badges(&tags)) }
            (stake(Some(Stake { figure: card.gain.clone(), meaning: card.gain_of.to_owned() })))
            p.insight { (prose(&card.evidence)) }
            p.action { b { "Action" } " " (prose(&card.action)) }
            (facts(&card.facts))
        }
    }
}

pub fn table(table: &Table) -> Markup {
    let columns = table.columns(Medium::Page);
    let headings: Vec<_> = columns.iter().map(|column| (column.heading, column.alignment)).collect();
    let cells = |row| columns.iter().map(|column| cell(&column.cell(row))).collect();
    let grid = grid(table.caption, &headings, table.row_count, cells);
    if table.legend.is_empty() {
        return grid;
    }
    html! {
        ul.legend { @for entry in &table.legend { li { (swatch(entry.colour, entry.label)) } } }
        .bar-table { (grid) }
    }
}

/// A table's leading rows, and a note on the rest.
pub fn grid(
    caption: &str,
    columns: &[(&str, Alignment)],
    row_count: usize,
    cells: impl Fn(usize) -> Vec<Markup>,
) -> Markup {
    html! {
        .table role="group" aria-label=(caption) tabindex="0" { table {
            thead { tr { @for &(heading, alignment) in columns {
                th.number[alignment == Alignment::Right] scope="col" { (heading) }
            } } }
            tbody { @for row in 0..row_count.min(MAX_ROWS) { tr { @for (&(heading, alignment), cell) in columns.iter().zip(cells(row)) {
                td.number[alignment == Alignment::Right] data-heading=(heading) { (cell) }
            } } } }
        } }
        @if row_count > MAX_ROWS { p.note { "The JSON export holds " (counted((row_count - MAX_ROWS) as u64, "more row")) "." } }
    }
}

pub fn cell(cell: &Cell) -> Markup {
    html! {
        @if cell.badge.is_none() || !matches!(cell.value, Value::Unknown) { (value(&cell.value)) }
        @if let Some(text) = cell.badge { (badges(&[Badge::caution(text)])) }
        @if let Some(remark) = cell.remark.as_ref().or(cell.aside.as_ref()) { small { (prose(remark)) } }
    }
}

fn value(value: &Value) -> Markup {
    match value {
        Value::Unknown => html! { (UNKNOWN) },
        Value::Text(text) => html! { (text) },
        Value::Sentence(sentence) => prose(sentence),
        Value::Name(name) => html! { code { (name) } },
        Value::Symbol { name, .. } => html! { .operation { .args title=(name) { (name) } } },
        Value::Lines(lines) => html! { @for line in lines { small { (line) } } },
        Value::Swatch { label, colour } => swatch(*colour, label),
        Value::Operation { name, category: kind, args } => {
            html! { .operation { .name { code { (name) } (category(kind)) } .args { (args.join(" · ")) } } }
        }
        Value::Number(number) => {
            html! { span class=[number.trend.map(|trend| trend.class())] { (number.for_people()) } }
        }
        Value::Meter { percent, colour } => meter(*colour, *percent),
        Value::Bar { parts, full_ms } => cell_bar(parts, *full_ms),
        Value::Flagged(is_flagged) => badges(is_flagged.then(|| Badge::caution("Flagged")).as_slice()),
    }
}

/// Times as one stacked bar, on a scale where `full_ms` fills the cell.
pub fn cell_bar(parts: &[BarPart], full_ms: f64) -> Markup {
    let words = |part: &BarPart| format!("{}: {}", part.label, milliseconds(part.time_ms));
    let style = |part: &BarPart| format!("{};width:{:.3}%", part.colour.style(), 100.0 * part.time_ms / full_ms);
    html! {
        .cell-bar role="img" aria-label=(parts.iter().map(words).collect::<Vec<_>>().join(", ")) {
            @for part in parts { span.tint style=(style(part)) title=(words(part)) {} }
        }
    }
}

//! Shows the blocks of any section on the page.

use std::sync::Arc;

use leptos::prelude::*;

use super::cells::cell;
use super::folds::Folds;
use super::{findings, kernels, lever, roofline, shown_report, step, summary, workload};
use crate::render::blocks::{
    Alignment, Block, Card, Custom, Fact, Figure, LegendEntry, Marker, Medium, Paragraph, Table,
};
use crate::render::html;
use crate::render::sections::top_operations;
use crate::text::counted;
use crate::ui::share::saveable;
use crate::ui::widgets::{Column, Disclosure, PagedTable, Sort, Tint, Tone, badge, markup, prose, snippet, two_lines};

/// Cards past these are folded away at first.
const LEADING_CARDS: usize = 3;

pub fn show(blocks: &[Block]) -> AnyView {
    blocks.iter().map(block).collect_view().into_any()
}

fn block(block: &Block) -> AnyView {
    let body = match block {
        Block::Heading(sentence) => return view! { <h3 class="block">{prose(sentence)}</h3> }.into_any(),
        Block::Only(Medium::Page, blocks) => return show(blocks),
        Block::Only(Medium::Markdown, _) => return ().into_any(),
        Block::Custom(part) => return custom(*part),
        Block::List(_, items) if items.is_empty() => return ().into_any(),
        Block::Shares(charts) if charts.is_empty() => return ().into_any(),
        Block::Paragraph(text) => view! { <p>{paragraph(text)}</p> }.into_any(),
        Block::Note(sentence) => view! { <p class="note">{prose(sentence)}</p> }.into_any(),
        Block::List(marker, items) => list(*marker, items),
        Block::Facts(described) => facts(described),
        Block::Figures(described) => figures(described),
        Block::Shares(charts) => saveable("bottleneck bars", markup(html::shares(charts))),
        Block::Table(described) => table(described),
        Block::Cards(described) => cards(described),
        Block::Code(code) => snippet(&code.text, "the command"),
        Block::Folded { label, key, blocks } => {
            let blocks = blocks.clone();
            view! { <Disclosure label=label.clone() open=Folds::get().open(key)>{show(&blocks)}</Disclosure> }
                .into_any()
        }
    };
    view! { <div class="block">{body}</div> }.into_any()
}

fn custom(part: Custom) -> AnyView {
    match part {
        Custom::Summary => summary::Summary(),
        Custom::Lever => lever::Lever(),
        Custom::Fixes => lever::FixCards(),
        Custom::MinorFindings => findings::minor(),
        Custom::Roofline => roofline::RooflineWithTable(),
        Custom::Workload => workload::WorkloadPrompt(),
        Custom::TopOperations => block(&top_operations::on_page(&shown_report())),
        Custom::Findings(tier) => findings::cards(tier),
        Custom::Evidence => findings::Introduction(),
        Custom::ChosenLaunch => kernels::ChosenLaunchDetails(),
        Custom::WhatIf => lever::WhatIfControls(),
        Custom::PhaseBars(kind) => step::phase_bars(kind),
        Custom::LayerStrip(index) => step::layer_strip(index),
        Custom::StepCharts => step::step_charts(),
        Custom::ProjectionBars => step::projection_bars(),
        Custom::ProjectionChoice => step::projection_choice(),
    }
}

fn paragraph(paragraph: &Paragraph) -> AnyView {
    let lead = paragraph.lead.as_ref().map(|lead| view! { <b>{prose(lead)}</b>" " });
    view! { {lead}{prose(&paragraph.text)} }.into_any()
}

fn list(marker: Marker, items: &[Paragraph]) -> AnyView {
    let Some(icon) = marker.icon() else {
        let items = items.iter().map(|item| view! { <li>{paragraph(item)}</li> }).collect_view();
        return view! { <ul class="bullets">{items}</ul> }.into_any();
    };
    let items = items.iter().map(|item| view! { <li>{icon.view()}<div>{paragraph(item)}</div></li> }).collect_view();
    view! { <ul class="marked">{items}</ul> }.into_any()
}

pub fn facts(facts: &[Fact]) -> AnyView {
    let fact = |fact: &Fact| view! { <dt>{fact.label.clone()}</dt><dd>{cell(&fact.value)}</dd> };
    view! { <dl class="facts">{facts.iter().map(fact).collect_view()}</dl> }.into_any()
}

fn figures(figures: &[Figure]) -> AnyView {
    let figure = |figure: &Figure| {
        view! { <div title=figure.definition.clone()><dt>{figure.label}</dt><dd>{figure.value.clone()}</dd></div> }
    };
    let definitions: Vec<Fact> = figures.iter().map(|figure| Fact::text(figure.label, &figure.definition)).collect();
    view! {
        <dl class="figures">{figures.iter().map(figure).collect_view()}</dl>
        <Disclosure label="Definitions" open=Folds::get().open("definitions")>{facts(&definitions)}</Disclosure>
    }
    .into_any()
}

pub fn table(table: &Table) -> AnyView {
    let (described, row_count) = (table.columns(Medium::Page), table.row_count);
    let mut columns = Vec::new();
    for column in &described {
        columns.push(match column.alignment {
            Alignment::Left => Column::Text(column.heading),
            Alignment::Right => Column::Number(column.heading),
        });
    }
    let for_sorting = described.clone();
    let sorted_rows = move |sort: Sort| for_sorting[sort.column].sorted_rows(row_count, sort.is_descending);
    let paged = PagedTable {
        caption: table.caption,
        columns,
        row_count,
        cells: Arc::new(move |row| described.iter().map(|column| cell(&column.cell(row))).collect()),
        sorted_rows: if table.is_sortable { Some(Arc::new(sorted_rows)) } else { None },
    };
    if table.legend.is_empty() {
        return paged.view();
    }
    let entry = |entry: &LegendEntry| view! { <li>{Tint(entry.colour).label(entry.label)}</li> };
    let chart = view! {
        <ul class="legend" aria-label="Colours of the bars">{table.legend.iter().map(entry).collect_view()}</ul>
        <div class="bar-table">{paged.view()}</div>
    };
    saveable(&table.caption.to_lowercase(), chart)
}

fn cards(cards: &[Card]) -> AnyView {
    let (leading, rest) = cards.split_at(cards.len().min(LEADING_CARDS));
    let leading = leading.iter().enumerate().map(|(index, described)| card(described, index == 0)).collect_view();
    let folded = rest.first().map(|first| {
        let (label, open) = (counted(rest.len() as u64, "more finding"), Folds::get().open(&first.rank));
        let rest = rest.to_vec();
        view! {
            <Disclosure label=label open=open>
                {rest.iter().map(|described| card(described, false)).collect_view()}
            </Disclosure>
        }
    });
    view! { <div class="cards">{leading}{folded}</div> }.into_any()
}

fn card(card: &Card, is_first: bool) -> AnyView {
    let gain = view! { <b>{card.gain.clone()}</b> }.into_any();
    let tags = card.tags.iter().map(|tag| badge(format!("{}: {}", tag.label, tag.value), Tone::Neutral)).collect_view();
    view! {
        <section class="card">
            <span class="rank" class:first=is_first>{card.rank.clone()}</span>
            <header><h3>{prose(&card.title)}</h3>{tags}</header>
            <p class="stake">{two_lines(gain, card.gain_of)}</p>
            <p class="insight">{prose(&card.evidence)}</p>
            <p class="action"><b>"Action"</b>" "{prose(&card.action)}</p>
            {facts(&card.facts)}
        </section>
    }
    .into_any()
}

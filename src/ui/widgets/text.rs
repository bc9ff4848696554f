//! Text on the page. All of it becomes text nodes or is escaped by its type, so nothing from a trace is ever read as markup.

use leptos::prelude::*;

use crate::render::blocks::{Badge, Piece, Stake, pieces};

pub fn plain(text: impl Into<String>) -> AnyView {
    text.into().into_any()
}

pub fn code(text: &str) -> AnyView {
    view! { <code>{text.to_owned()}</code> }.into_any()
}

/// A sentence of the report, with what stands between backticks as code.
pub fn prose(sentence: &str) -> AnyView {
    let piece = |piece| match piece {
        Piece::Words(words) => plain(words),
        Piece::Name(name) => code(name),
    };
    pieces(sentence).into_iter().map(piece).collect_view().into_any()
}

/// A part that has no controls, as the HTML file has it.
pub fn markup(markup: maud::Markup) -> AnyView {
    view! { <div inner_html=markup.into_string()></div> }.into_any()
}

pub fn stake(stake: Option<Stake>) -> AnyView {
    let lines = stake.map(|Stake { figure, meaning }| view! { <b>{figure}</b><small>{meaning}</small> });
    view! { <p class="stake">{lines}</p> }.into_any()
}

pub fn badges(described: Vec<Badge>) -> AnyView {
    let one = |it: Badge| badge(it.text, if it.is_caution { Tone::Caution } else { Tone::Neutral });
    described.into_iter().map(one).collect_view().into_any()
}

/// A value with a quieter remark under it.
pub fn two_lines(value: AnyView, remark: impl Into<String>) -> AnyView {
    view! { {value}<small>{remark.into()}</small> }.into_any()
}

#[derive(Clone, Copy)]
pub enum Tone {
    Neutral,
    Caution,
}

pub fn badge(text: impl Into<String>, tone: Tone) -> AnyView {
    let class = match tone {
        Tone::Neutral => "badge",
        Tone::Caution => "badge caution",
    };
    view! { <span class=class>{text.into()}</span> }.into_any()
}

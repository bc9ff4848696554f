//! Small pieces of markup.

use maud::{Markup, html};

use crate::charts::palette::Themed;
use crate::render::blocks::{Badge, Piece, Stake, pieces};
use crate::text::precise_percentage;

/// A sentence of the report, with what stands between backticks as code.
pub fn prose(sentence: &str) -> Markup {
    html! {
        @for piece in pieces(sentence) {
            @match piece {
                Piece::Words(words) => (words),
                Piece::Name(name) => code { (name) },
            }
        }
    }
}

pub fn badges(badges: &[Badge]) -> Markup {
    html! { @for badge in badges { span.badge.caution[badge.is_caution] { (badge.text) } } }
}

pub fn stake(stake: Option<Stake>) -> Markup {
    html! { p.stake { @if let Some(stake) = stake { b { (stake.figure) } small { (stake.meaning) } } } }
}

pub fn swatch(colour: Themed, label: &str) -> Markup {
    html! { span.swatch.tint style=(colour.style()) { (label) } }
}

pub fn category(name: &str) -> Markup {
    swatch(Themed::category(name), name)
}

pub fn meter(colour: Themed, percent: f64) -> Markup {
    let style = format!("{};--fill:{:.2}%", colour.style(), percent.clamp(0.0, 100.0));
    html! { span.meter.tint style=(style) { span { (precise_percentage(percent)) } } }
}

pub fn fold(label: &str, content: Markup) -> Markup {
    html! { details.disclosure { summary { (label) } .disclosed { (content) } } }
}

pub fn snippet(text: &str) -> Markup {
    html! { .snippet { pre tabindex="0" { code { (text) } } } }
}

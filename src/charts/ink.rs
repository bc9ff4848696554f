//! The greys and the text that all charts on a canvas share.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::Point;
use super::palette::Theme;

pub const TEXT_SIZE: f64 = 11.5;
/// Generous for the system fonts at `TEXT_SIZE`.
pub const CHARACTER_WIDTH: f64 = 6.6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ink {
    Wash,
    Grid,
    Muted,
    Strong,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Align {
    Left,
    Centre,
    Right,
}

impl Ink {
    pub fn shade(self, theme: Theme) -> RGBAColor {
        let text = match theme {
            Theme::Light => RGBColor(22, 32, 46),
            Theme::Dark => RGBColor(231, 235, 241),
        };
        text.mix(match self {
            Self::Wash => 0.03,
            Self::Grid => 0.09,
            Self::Muted => 0.66,
            Self::Strong => 0.92,
        })
    }
}

pub fn pixel(Point { x, y }: Point) -> (i32, i32) {
    (x.round() as i32, y.round() as i32)
}

/// Writes a label, whose point is at half the height of the text.
pub fn draw_text<B: DrawingBackend>(
    area: &DrawingArea<B, Shift>,
    text: &str,
    at: Point,
    align: Align,
    colour: RGBAColor,
    font: &str,
) -> DrawResult<(), B> {
    let side = match align {
        Align::Left => HPos::Left,
        Align::Centre => HPos::Center,
        Align::Right => HPos::Right,
    };
    let style = (font, TEXT_SIZE).into_font().color(&colour).pos(Pos::new(side, VPos::Center));
    area.draw(&Text::new(text, pixel(at), style))
}

//! Paints a laid-out roofline.

use plotters::coord::Shift;
use plotters::prelude::*;

use super::guides::Guide;
use super::{Dot, Plot};
use crate::charts::Point;
use crate::charts::ink::{Ink, draw_text, pixel};
use crate::charts::palette::{Rgb, Theme};

/// Modelled work is a dot, inferred work a ring, and measured work a square.
#[derive(Clone, Copy)]
pub enum Mark {
    Dot(Rgb),
    Ring(Rgb),
    Square(Rgb),
}

impl Plot {
    /// Paints the plot. `mark` says how to draw an operation. The background is left as it is.
    pub fn draw<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        theme: Theme,
        font: &str,
        mark: impl Fn(usize) -> Mark,
    ) -> DrawResult<(), B> {
        let (labels, lines): (Vec<_>, Vec<_>) = self.guides.iter().partition(|guide| matches!(guide, Guide::Text(..)));
        for guide in lines {
            draw_guide(area, guide, theme, font)?;
        }
        for dot in &self.dots {
            draw_dot(area, dot, mark(dot.operation))?;
        }
        for arrow in &self.arrows {
            let ink = Ink::Strong.shade(theme);
            area.draw(&PathElement::new(arrow.shaft.map(pixel), ink.stroke_width(1)))?;
            area.draw(&Polygon::new(arrow.head.map(pixel), ink.filled()))?;
        }
        labels.into_iter().try_for_each(|guide| draw_guide(area, guide, theme, font))
    }
}

fn draw_dot<B: DrawingBackend>(area: &DrawingArea<B, Shift>, dot: &Dot, mark: Mark) -> DrawResult<(), B> {
    let (Mark::Dot(Rgb(red, green, blue)) | Mark::Ring(Rgb(red, green, blue)) | Mark::Square(Rgb(red, green, blue))) =
        mark;
    let colour = RGBColor(red, green, blue);
    let ((x, y), radius, fill) = (pixel(Point::new(dot.x, dot.y)), dot.radius as i32, colour.mix(0.62).filled());
    if dot.off_scale {
        let half = radius + 1;
        return area.draw(&Polygon::new([(x - half, y - half), (x + half, y - half), (x, y + half)], fill));
    }
    if let Mark::Square(_) = mark {
        // This gives it the area of the dot.
        let half = (dot.radius * 0.89).round() as i32;
        let corners = [(x - half, y - half), (x + half, y + half)];
        area.draw(&Rectangle::new(corners, fill))?;
        return area.draw(&Rectangle::new(corners, colour.stroke_width(1)));
    }
    if let Mark::Ring(_) = mark {
        area.draw(&Circle::new((x, y), radius, colour.mix(0.12).filled()))?;
        return area.draw(&Circle::new((x, y), radius, colour.stroke_width(2)));
    }
    area.draw(&Circle::new((x, y), radius, fill))?;
    area.draw(&Circle::new((x, y), radius, colour.stroke_width(1)))
}

fn draw_guide<B: DrawingBackend>(
    area: &DrawingArea<B, Shift>,
    guide: &Guide,
    theme: Theme,
    font: &str,
) -> DrawResult<(), B> {
    match guide {
        Guide::Line(from, to, ink) => {
            area.draw(&PathElement::new([pixel(*from), pixel(*to)], ink.shade(theme).stroke_width(1)))
        }
        Guide::Attainable(corners) => area.draw(&Polygon::new(corners.map(pixel), Ink::Wash.shade(theme).filled())),
        Guide::Ridge(at) => {
            let (x, y) = pixel(*at);
            let diamond = [(x - 4, y), (x, y - 4), (x + 4, y), (x, y + 4)];
            area.draw(&Polygon::new(diamond, Ink::Strong.shade(theme).filled()))
        }
        Guide::Text(text, at, align, ink) => draw_text(area, text, *at, *align, ink.shade(theme), font),
    }
}

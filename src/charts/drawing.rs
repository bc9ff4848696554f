//! A chart as a list of plain shapes, which any plotters back end can paint. Positions are in CSS pixels.

use std::collections::BTreeSet;

use plotters::coord::Shift;
use plotters::prelude::{
    Circle, Color, DrawResult, DrawingArea, DrawingBackend, PathElement, RGBAColor, RGBColor, Rectangle,
};

use super::Point;
use super::ink::{self, Align, CHARACTER_WIDTH, Ink, pixel};
use super::palette::{Rgb, Theme, Themed};
use crate::text::truncated;

const LEGEND_LINE: f64 = 20.0;
const SWATCH: f64 = 9.0;
/// The pointer picks a target from this far away.
const REACH: f64 = 8.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Drawing {
    pub width: f64,
    pub height: f64,
    pub shapes: Vec<Shape>,
    pub targets: Vec<Target>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Paint {
    Ink(Ink),
    Colour(Themed),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Box(Area, Paint),
    Line(Vec<Point>, Paint),
    Dot { at: Point, radius: f64, paint: Paint },
    Text { text: String, at: Point, align: Align, paint: Paint },
}

/// A part of the chart that has details to show.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub area: Area,
    pub title: String,
    pub lines: Vec<String>,
    /// What it stands for, as an index into the list that the chart was made from.
    pub item: usize,
}

impl Area {
    pub fn around(at: Point, radius: f64) -> Self {
        Self { left: at.x - radius, top: at.y - radius, right: at.x + radius, bottom: at.y + radius }
    }

    pub fn centre(self) -> Point {
        Point::new(self.left.midpoint(self.right), self.top.midpoint(self.bottom))
    }

    fn distance(self, to: Point) -> f64 {
        let outside = |low: f64, high: f64, at: f64| (low - at).max(at - high).max(0.0);
        outside(self.left, self.right, to.x).hypot(outside(self.top, self.bottom, to.y))
    }
}

impl Drawing {
    pub fn new(width: f64) -> Self {
        Self { width, ..Self::default() }
    }

    pub fn label(&mut self, text: impl Into<String>, at: Point, align: Align, ink: Ink) {
        self.shapes.push(Shape::Text { text: text.into(), at, align, paint: Paint::Ink(ink) });
    }

    /// Adds a legend below everything else, on as many lines as it needs. A repeated label is listed once.
    pub fn legend<'a>(&mut self, entries: impl IntoIterator<Item = (&'a str, Themed)>) {
        let (mut left, mut listed) = (f64::INFINITY, BTreeSet::new());
        for (label, colour) in entries.into_iter().filter(|&(label, _)| listed.insert(label)) {
            let width = 2.0 * SWATCH + text_width(label) + SWATCH;
            if left + width > self.width {
                (left, self.height) = (0.0, self.height + LEGEND_LINE);
            }
            let middle = self.height - LEGEND_LINE / 2.0;
            self.shapes.push(Shape::Box(
                Area::around(Point::new(left + SWATCH / 2.0, middle), SWATCH / 2.0),
                Paint::Colour(colour),
            ));
            self.label(label, Point::new(left + SWATCH + 6.0, middle), Align::Left, Ink::Muted);
            left += width;
        }
    }

    /// The index of the target that is nearest to a point, if any is near.
    pub fn hit(&self, at: Point) -> Option<usize> {
        let distances = self.targets.iter().map(|target| target.area.distance(at)).enumerate();
        distances.filter(|&(_, distance)| distance <= REACH).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    }

    pub fn draw<B: DrawingBackend>(
        &self,
        canvas: &DrawingArea<B, Shift>,
        theme: Theme,
        font: &str,
    ) -> DrawResult<(), B> {
        for shape in &self.shapes {
            match shape {
                Shape::Box(area, paint) => {
                    let corners = [Point::new(area.left, area.top), Point::new(area.right, area.bottom)];
                    canvas.draw(&Rectangle::new(corners.map(pixel), paint.colour(theme).filled()))?;
                }
                Shape::Line(points, paint) => {
                    let points: Vec<_> = points.iter().copied().map(pixel).collect();
                    canvas.draw(&PathElement::new(points, paint.colour(theme).stroke_width(1)))?;
                }
                Shape::Dot { at, radius, paint } => {
                    canvas.draw(&Circle::new(pixel(*at), *radius as i32, paint.colour(theme).filled()))?;
                }
                Shape::Text { text, at, align, paint } => {
                    ink::draw_text(canvas, text, *at, *align, paint.colour(theme), font)?
                }
            }
        }
        Ok(())
    }
}

impl Paint {
    fn colour(self, theme: Theme) -> RGBAColor {
        match self {
            Self::Ink(ink) => ink.shade(theme),
            Self::Colour(colour) => {
                let Rgb(red, green, blue) = if theme == Theme::Light { colour.light } else { colour.dark };
                RGBColor(red, green, blue).into()
            }
        }
    }
}

pub fn text_width(text: &str) -> f64 {
    text.chars().map(|letter| if letter.is_uppercase() { 1.3 } else { 1.0 }).sum::<f64>() * CHARACTER_WIDTH
}

/// The text, shortened to a width. Gives `None` if too little of it would be left.
pub fn fitted(text: &str, width: f64) -> Option<String> {
    const MIN_CHARACTERS: usize = 5;
    let room = (text.chars().count() as f64 * width / text_width(text)) as usize;
    (room >= text.chars().count().min(MIN_CHARACTERS)).then(|| truncated(text, room, "…"))
}

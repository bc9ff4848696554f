//! Step time across the trace, and against the tokens in the step.

use crate::charts::Point;
use crate::charts::drawing::{Area, Drawing, Paint, Shape, Target};
use crate::charts::ink::{Align, Ink};
use crate::charts::palette::{self, Themed};
use crate::report::{SegmentKind, StepPoint, StepSeries};
use crate::text::{capitalised, counted, duration_ms, factor, short};

const LEFT: f64 = 56.0;
const RIGHT: f64 = 16.0;
const TOP: f64 = 28.0;
const BOTTOM: f64 = 190.0;
const AXIS: f64 = 40.0;
const MAX_FACTOR: f64 = 20.0;
const PIXELS_PER_TICK: f64 = 60.0;

/// A linear scale from zero to a round number.
struct Scale {
    top: f64,
    tick: f64,
    from_pixel: f64,
    to_pixel: f64,
}

impl Scale {
    fn new(values: impl Iterator<Item = f64>, from_pixel: f64, to_pixel: f64) -> Self {
        let largest = values.fold(1e-9, f64::max);
        let least_tick = largest / ((to_pixel - from_pixel).abs() / PIXELS_PER_TICK).clamp(4.0, 8.0);
        let decade = 10_f64.powf(least_tick.log10().floor());
        let tick = [1.0, 2.0, 5.0]
            .map(|step| step * decade)
            .into_iter()
            .find(|&tick| tick >= least_tick)
            .unwrap_or(10.0 * decade);
        Self { top: (largest / tick).ceil() * tick, tick, from_pixel, to_pixel }
    }

    fn pixel(&self, value: f64) -> f64 {
        self.from_pixel + value / self.top * (self.to_pixel - self.from_pixel)
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (0..=(self.top / self.tick).round() as usize).map(|index| index as f64 * self.tick)
    }
}

pub fn over_time(series: &StepSeries, width: f64) -> Drawing {
    scatter(series, width, "Start of the step (ms)", |step| Some(step.start_ms), true)
}

pub fn against_tokens(series: &StepSeries, width: f64) -> Drawing {
    scatter(series, width, "Tokens in the step", |step| step.tokens.map(|tokens| tokens as f64), false)
}

fn scatter(
    series: &StepSeries,
    width: f64,
    x_title: &str,
    x_of: fn(&StepPoint) -> Option<f64>,
    is_joined: bool,
) -> Drawing {
    let mut drawing = Drawing::new(width);
    let x = Scale::new(series.points.iter().filter_map(x_of), LEFT, width - RIGHT);
    // A pause of many steps' length would flatten all the others, so it is drawn above the scale.
    let usual = series.points.iter().filter(|step| step.outlier_factor.is_none_or(|ratio| ratio <= MAX_FACTOR));
    let y = Scale::new(usual.map(|step| step.time_ms), BOTTOM, TOP);
    axes(&mut drawing, &x, &y, x_title);
    let place = |step: &StepPoint| Some(Point::new(x.pixel(x_of(step)?), y.pixel(step.time_ms).max(TOP - 10.0)));
    if is_joined {
        let line = Paint::Colour(Themed::new(|theme| palette::segment_of(SegmentKind::Idle, "", theme)));
        drawing.shapes.push(Shape::Line(series.points.iter().filter_map(place).collect(), line));
    }
    let mut legend: Vec<(String, Themed)> = Vec::new();
    for (item, step) in series.points.iter().enumerate() {
        let Some(at) = place(step) else { continue };
        let (label, colour) = kind(step);
        let radius = if step.outlier_factor.is_some() {
            4.0
        } else if series.points.len() > 150 {
            2.0
        } else {
            3.0
        };
        drawing.shapes.push(Shape::Dot { at, radius, paint: Paint::Colour(colour) });
        drawing.targets.push(Target {
            area: Area::around(at, radius),
            title: step.label.clone(),
            lines: details(step),
            item,
        });
        legend.push((label, colour));
    }
    drawing.height = BOTTOM + AXIS;
    drawing.legend(legend.iter().map(|(label, colour)| (label.as_str(), *colour)));
    drawing
}

fn axes(drawing: &mut Drawing, x: &Scale, y: &Scale, x_title: &str) {
    for tick in y.ticks() {
        let (from, to) = (Point::new(x.from_pixel, y.pixel(tick)), Point::new(x.to_pixel, y.pixel(tick)));
        drawing.shapes.push(Shape::Line(vec![from, to], Paint::Ink(Ink::Grid)));
        drawing.label(short(tick), Point::new(LEFT - 10.0, from.y), Align::Right, Ink::Muted);
    }
    for tick in x.ticks() {
        let align = if x.pixel(tick) + 1.0 > x.to_pixel { Align::Right } else { Align::Centre };
        drawing.label(short(tick), Point::new(x.pixel(tick), BOTTOM + 13.0), align, Ink::Muted);
    }
    drawing.label("Step time (ms)", Point::new(0.0, 8.0), Align::Left, Ink::Muted);
    drawing.label(x_title, Point::new(x.from_pixel.midpoint(x.to_pixel), BOTTOM + 31.0), Align::Centre, Ink::Muted);
}

/// What the legend calls a step, and its colour.
fn kind(step: &StepPoint) -> (String, Themed) {
    match (step.outlier_factor, step.phase, &step.left_out) {
        (Some(_), ..) => ("Stands out".to_owned(), Themed::new(|theme| palette::step(true, theme))),
        (_, Some(phase), _) => (capitalised(phase.name()), Themed::new(|theme| palette::serving_phase(phase, theme))),
        (.., Some(_)) => ("Not steady".to_owned(), Themed::new(|_| palette::efficiency(None))),
        _ => ("Steady".to_owned(), Themed::new(|theme| palette::step(false, theme))),
    }
}

fn details(step: &StepPoint) -> Vec<String> {
    let lines = [
        Some(duration_ms(step.time_ms)),
        step.tokens.map(|tokens| counted(tokens, "token")),
        step.outlier_factor.map(|ratio| format!("{} the median of the steps like it", factor(ratio))),
        step.left_out.as_ref().map(|why| format!("Not a steady step: {why}")),
    ];
    lines.into_iter().flatten().collect()
}

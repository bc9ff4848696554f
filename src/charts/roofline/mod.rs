//! The log-log roofline: where everything goes, and what lies under the pointer.

mod arrow;
mod axis;
mod draw;
mod guides;
mod points;
#[cfg(test)]
mod tests;

use axis::Axis;

use super::Point;
pub use draw::Mark;
use guides::Guide;
pub use points::{categories, legend_notes, mark, measured_point, samples};

use crate::report::Roofline;

/// Below this width the roofs are named in a key above the plot, not in a gutter beside it.
const NARROW: f64 = 620.0;
const GUTTER: f64 = 176.0;
const KEYED_GUTTER: f64 = 28.0;
const LEFT: f64 = 56.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = 50.0;
/// Rates are shown down to the highest over this, unless that would leave `MAX_OFF_SCALE` of the time below the axis.
const RATE_SPAN: f64 = 1e5;
const MAX_OFF_SCALE: f64 = 0.25;
const MIN_RADIUS: f64 = 3.0;
/// How far outside a dot the pointer may be.
const REACH: f64 = 8.0;

/// One operation to plot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub operation: usize,
    pub flops_per_byte: f64,
    pub tflops: f64,
    pub time_ms: f64,
    /// The intensity and rate of the same work in a second trace.
    pub target: Option<Target>,
}

/// Where an arrow ends on the roofline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub flops_per_byte: f64,
    pub tflops: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dot {
    pub operation: usize,
    pub x: f64,
    pub y: f64,
    pub radius: f64,
    /// It lies below the axis, and is drawn on it as an arrowhead.
    pub off_scale: bool,
}

/// A roofline that is laid out, in CSS pixels from the top left corner.
#[derive(Clone, Debug, PartialEq)]
pub struct Plot {
    guides: Vec<Guide>,
    /// Each from an operation's dot to its target.
    arrows: Vec<arrow::Arrow>,
    /// By time, descending, so that drawing in order leaves small dots on top.
    pub dots: Vec<Dot>,
}

impl Plot {
    pub fn new(roofline: &Roofline, samples: &[Sample], (width, height): (f64, f64)) -> Self {
        let plottable = |value: f64| value.is_finite() && value > 0.0;
        let mut samples = samples.to_vec();
        samples.retain(|sample| plottable(sample.flops_per_byte) && plottable(sample.tflops));
        samples.sort_by(|a, b| b.time_ms.total_cmp(&a.time_ms));

        let (narrow, roofs) = (width < NARROW, roofline.roofs.len());
        let keyed = narrow || roofs as f64 * guides::LABEL_HEIGHT > height - TOP - BOTTOM;
        let (gutter, top) = match (roofs, keyed) {
            (0, _) => (16.0, TOP),
            (_, true) => (KEYED_GUTTER, TOP + guides::key_height(roofs)),
            (_, false) => (GUTTER, TOP),
        };
        // Every roof shows some of its slope and some of its flat part.
        let ridges = roofline.roofs.iter().flat_map(|roof| [0.25, 2.5].map(|side| roof.ridge_flops_per_byte * side));
        let peaks = roofline.roofs.iter().flat_map(|roof| [0.25, 1.2].map(|side| roof.peak.tflops * side));
        let targets = || {
            samples.iter().filter_map(|s| s.target).filter(|it| plottable(it.flops_per_byte) && plottable(it.tflops))
        };
        let floor = floor(&samples, roofline);
        let rates = samples
            .iter()
            .map(|sample| sample.tflops)
            .chain(targets().map(|it| it.tflops))
            .filter(|rate| *rate >= floor);
        let x = Axis::fit(
            samples.iter().map(|s| s.flops_per_byte).chain(targets().map(|it| it.flops_per_byte)).chain(ridges),
            LEFT,
            (width - gutter).max(100.0),
        );
        let y = Axis::fit(rates.chain(peaks), (height - BOTTOM).max(top + 40.0), top);

        let longest = samples.first().map_or(0.0, |sample| sample.time_ms);
        let max_radius = if narrow { 13.0 } else { 19.0 };
        let dot = |sample: &Sample| Dot {
            operation: sample.operation,
            x: x.pixel(sample.flops_per_byte).round(),
            y: y.pixel(sample.tflops).min(y.start).round(),
            radius: (max_radius * (sample.time_ms / longest).sqrt()).max(MIN_RADIUS).round(),
            off_scale: sample.tflops < y.lowest(),
        };
        let mut guides = guides::grid(&x, &y);
        guides.extend(guides::roofs(roofline, &x, &y, keyed));
        let arrow = |sample: &Sample| {
            let from = Some(dot(sample)).filter(|dot| !dot.off_scale)?;
            let to = sample.target.filter(|it| plottable(it.flops_per_byte) && it.tflops >= y.lowest())?;
            arrow::between(Point::new(from.x, from.y), Point::new(x.pixel(to.flops_per_byte), y.pixel(to.tflops)))
        };
        let arrows = samples.iter().take(arrow::MAX_ARROWS).filter_map(arrow).collect();
        Self { guides, arrows, dots: samples.iter().map(dot).collect() }
    }

    /// The dot meant by a pointer: the topmost one under it, or else the nearest within reach.
    pub fn hit(&self, x: f64, y: f64) -> Option<usize> {
        let gaps = || self.dots.iter().map(|dot| (dot.x - x).hypot(dot.y - y) - dot.radius);
        gaps().rposition(|gap| gap <= 0.0).or_else(|| {
            let near = gaps().enumerate().filter(|(_, gap)| *gap <= REACH);
            near.min_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(index, _)| index)
        })
    }
}

/// The lowest rate that the axis must show. Ops on a few numbers run a billion times below the roof, and an axis
/// that reached them would flatten the ops that take the time.
fn floor(samples: &[Sample], roofline: &Roofline) -> f64 {
    let peaks = roofline.roofs.iter().map(|roof| roof.peak.tflops);
    let floor = samples.iter().map(|sample| sample.tflops).chain(peaks).fold(0.0, f64::max) / RATE_SPAN;
    let time_below = |rate: f64| samples.iter().filter(|s| s.tflops < rate).map(|s| s.time_ms).sum::<f64>();
    if time_below(floor) < MAX_OFF_SCALE * time_below(f64::INFINITY) { floor } else { 0.0 }
}

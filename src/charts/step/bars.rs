//! Stacked bars on one scale.

use crate::charts::Point;
use crate::charts::drawing::{Area, Drawing, Paint, Shape, Target, fitted, text_width};
use crate::charts::ink::{Align, Ink};
use crate::charts::palette::{self, Themed};
use crate::report::{PhaseTimes, RankPart, Segment};
use crate::text::duration_ms;

const ROW: f64 = 34.0;
const BAR: f64 = 18.0;
const SIDE_BAR: f64 = 3.0;
const TOTAL_WIDTH: f64 = 70.0;
const GAP: f64 = 10.0;
const HOST: &str = "Host, beside the GPU";

#[derive(Clone)]
pub struct Bar {
    label: String,
    parts: Vec<Part>,
    /// The host's time, which is drawn as a thin bar of its own.
    host_ms: Option<f64>,
}

#[derive(Clone)]
struct Part {
    label: String,
    colour: Themed,
    time_ms: f64,
}

impl Bar {
    pub fn of_phase(label: &str, times: &PhaseTimes) -> Self {
        let parts = [
            ("Kernels", RankPart::Computation, times.kernel_ms),
            ("Communication", RankPart::Communication, times.communication_ms),
            ("Copies", RankPart::Copies, times.copy_ms),
            ("Idle", RankPart::Idle, times.idle_ms),
        ];
        let part = |(label, kind, time_ms): (&str, RankPart, f64)| Part {
            label: label.to_owned(),
            colour: Themed::new(|theme| palette::rank_part(kind, theme)),
            time_ms,
        };
        Self { label: label.to_owned(), parts: parts.map(part).into(), host_ms: times.host_ms }
    }

    pub fn of_segments(label: &str, segments: &[Segment]) -> Self {
        let part = |segment: &Segment| Part {
            label: segment.label.clone(),
            colour: Themed::new(|theme| palette::segment(segment, theme)),
            time_ms: segment.time_ms,
        };
        Self { label: label.to_owned(), parts: segments.iter().map(part).collect(), host_ms: None }
    }

    fn shown_parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.time_ms > 0.0)
    }

    fn total_ms(&self) -> f64 {
        self.shown_parts().map(|part| part.time_ms).sum()
    }
}

pub fn draw(bars: &[Bar], width: f64) -> Drawing {
    let mut drawing = Drawing::new(width);
    let label_width = bars.iter().map(|bar| text_width(&bar.label)).fold(0.0, f64::max).min(0.35 * width);
    let longest =
        bars.iter().map(|bar| bar.total_ms().max(bar.host_ms.unwrap_or(0.0))).fold(f64::MIN_POSITIVE, f64::max);
    let (start, host_colour) = (label_width + GAP, Themed::new(palette::host));
    let length = |time_ms: f64| time_ms / longest * (width - start - TOTAL_WIDTH);
    for (item, bar) in bars.iter().enumerate() {
        let top = item as f64 * ROW + 4.0;
        let (bottom, middle, mut left) = (top + BAR, top + BAR / 2.0, start);
        drawing.label(
            fitted(&bar.label, label_width + 1.0).unwrap_or_default(),
            Point::new(0.0, middle),
            Align::Left,
            Ink::Strong,
        );
        let mut lines = Vec::new();
        for part in bar.shown_parts() {
            let area = Area { left, top, right: left + length(part.time_ms), bottom };
            drawing.shapes.push(Shape::Box(area, Paint::Colour(part.colour)));
            left = area.right;
            lines.push(format!("{}: {}", part.label, duration_ms(part.time_ms)));
        }
        drawing.label(duration_ms(bar.total_ms()), Point::new(left + 6.0, middle), Align::Left, Ink::Muted);
        if let Some(host_ms) = bar.host_ms {
            let area = Area {
                left: start,
                top: bottom + 2.0,
                right: start + length(host_ms),
                bottom: bottom + 2.0 + SIDE_BAR,
            };
            drawing.shapes.push(Shape::Box(area, Paint::Colour(host_colour)));
            lines.push(format!("{HOST}: {}", duration_ms(host_ms)));
        }
        drawing.targets.push(Target {
            area: Area { left: 0.0, top, right: left, bottom },
            title: bar.label.clone(),
            lines,
            item,
        });
    }
    drawing.height = bars.len() as f64 * ROW;
    let is_shown = |part: &&Part| bars.iter().flat_map(Bar::shown_parts).any(|shown| shown.label == part.label);
    let parts = bars.iter().flat_map(|bar| &bar.parts).filter(is_shown).map(|part| (part.label.as_str(), part.colour));
    let host = bars.iter().any(|bar| bar.host_ms.is_some()).then_some((HOST, host_colour));
    drawing.legend(parts.chain(host));
    drawing
}

//! One layer as a strip of its kernels, above the time of every layer.

use crate::charts::Point;
use crate::charts::drawing::{Area, Drawing, Paint, Shape, Target, fitted};
use crate::charts::ink::{Align, Ink};
use crate::charts::palette::{self, EFFICIENCY_BANDS, Rgb, Themed};
use crate::math::percent;
use crate::report::{FoldedLayer, LayerKernel};
use crate::text::{duration_ms, percentage, short_kernel};

const STRIP: f64 = 58.0;
const COLUMNS: f64 = 44.0;
const MAX_COLUMN_WIDTH: f64 = 28.0;
const LINE: f64 = 22.0;

pub fn draw(layer: &FoldedLayer, width: f64) -> Drawing {
    let mut drawing = Drawing::new(width);
    strip(&mut drawing, layer);
    drawing.height = STRIP + 6.0;
    let bands = EFFICIENCY_BANDS.iter().map(|band| (band.label, efficiency_colour(Some(band.from_percent))));
    drawing.legend(bands.chain([("Efficiency unknown", efficiency_colour(None))]));
    columns(&mut drawing, layer);
    drawing
}

fn efficiency_colour(percent: Option<f64>) -> Themed {
    Themed::new(|_| palette::efficiency(percent))
}

fn strip(drawing: &mut Drawing, layer: &FoldedLayer) {
    let (total_ms, mut left) = (layer.time_ms().max(f64::MIN_POSITIVE), 0.0);
    for (item, kernel) in layer.kernels.iter().enumerate() {
        let width = kernel.time_ms / total_ms * drawing.width;
        // The gap parts neighbours of one colour.
        let area = Area { left, top: 0.0, right: left + (width - 1.0).max(width / 2.0), bottom: STRIP };
        drawing.shapes.push(Shape::Box(area, Paint::Colour(efficiency_colour(kernel.efficiency_percent))));
        let efficiency = kernel.efficiency_percent.map(percentage).unwrap_or_default();
        for (line, text) in [kernel.role.clone(), duration_ms(kernel.time_ms), efficiency].into_iter().enumerate() {
            // A number is shown whole or not at all.
            if let Some(text) =
                fitted(&text, width - 4.0).filter(|short| !short.is_empty() && (line == 0 || *short == text))
            {
                let (at, paint) = (
                    Point::new(area.centre().x, 13.0 + 16.0 * line as f64),
                    Paint::Colour(Themed::new(|_| Rgb::WHITE)),
                );
                drawing.shapes.push(Shape::Text { text, at, align: Align::Centre, paint });
            }
        }
        drawing.targets.push(Target { area, title: kernel.role.clone(), lines: details(kernel, total_ms), item });
        left += width;
    }
}

fn details(kernel: &LayerKernel, total_ms: f64) -> Vec<String> {
    let efficiency = match kernel.efficiency_percent {
        Some(efficiency) => {
            format!("{} of its roof{}", percentage(efficiency), if kernel.inferred { ", inferred" } else { "" })
        }
        None => "Efficiency unknown".to_owned(),
    };
    let time =
        format!("{}, {} of the layer", duration_ms(kernel.time_ms), percentage(percent(kernel.time_ms, total_ms)));
    vec![short_kernel(&kernel.name), time, efficiency]
}

fn columns(drawing: &mut Drawing, layer: &FoldedLayer) {
    let count = layer.layer_ms.len();
    let caption = format!("Kernel time of layers 0 to {}", count.saturating_sub(1));
    drawing.label(caption, Point::new(0.0, drawing.height + LINE / 2.0 + 4.0), Align::Left, Ink::Muted);
    let bottom = drawing.height + LINE + 4.0 + COLUMNS;
    let longest = layer.layer_ms.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let width = (drawing.width / count as f64).min(MAX_COLUMN_WIDTH);
    for (number, &time_ms) in layer.layer_ms.iter().enumerate() {
        let (left, stands_out) = (number as f64 * width, layer.outliers.contains(&number));
        let area = Area { left, top: bottom - COLUMNS * time_ms / longest, right: left + 0.8 * width, bottom };
        drawing.shapes.push(Shape::Box(area, Paint::Colour(Themed::new(|theme| palette::step(stands_out, theme)))));
        if stands_out {
            drawing.label(number.to_string(), Point::new(area.centre().x, bottom + 9.0), Align::Centre, Ink::Strong);
        }
        let lines = [duration_ms(time_ms)].into_iter().chain(stands_out.then(|| "It stands out".to_owned())).collect();
        drawing.targets.push(Target { area, title: format!("Layer {number}"), lines, item: number });
    }
    drawing.height = bottom + if layer.outliers.is_empty() { 2.0 } else { 18.0 };
}

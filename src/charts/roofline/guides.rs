//! Everything on the roofline but its dots: the grid, the roofs and their labels.

use super::axis::{Axis, spread};
use crate::charts::Point;
use crate::charts::ink::{Align, CHARACTER_WIDTH, Ink, TEXT_SIZE};
use crate::report::{Roof, Roofline};
use crate::text;
use crate::text::short;

const LINE_HEIGHT: f64 = 15.0;
/// The height of the two lines beside a roof, with the space round them.
pub const LABEL_HEIGHT: f64 = 33.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Guide {
    Line(Point, Point, Ink),
    Ridge(Point),
    /// The area under the highest roof.
    Attainable([Point; 5]),
    /// A label, whose point is at half the height of the text.
    Text(String, Point, Align, Ink),
}

pub fn grid(x: &Axis, y: &Axis) -> Vec<Guide> {
    let mut guides = Vec::new();
    for tick in x.ticks(56.0) {
        let at = x.pixel(tick);
        guides.push(Guide::Line(Point::new(at, y.start), Point::new(at, y.end), Ink::Grid));
        guides.push(Guide::Text(short(tick), Point::new(at, y.start + 19.0), Align::Centre, Ink::Muted));
    }
    for tick in y.ticks(28.0) {
        let at = y.pixel(tick);
        guides.push(Guide::Line(Point::new(x.start, at), Point::new(x.end, at), Ink::Grid));
        guides.push(Guide::Text(short(tick), Point::new(x.start - 8.0, at), Align::Right, Ink::Muted));
    }
    let below = Point::new((x.start + x.end) / 2.0, y.start + 40.0);
    guides.extend([
        Guide::Line(Point::new(x.start, y.start), Point::new(x.end, y.start), Ink::Grid),
        Guide::Line(Point::new(x.start, y.start), Point::new(x.start, y.end), Ink::Grid),
        Guide::Text("Arithmetic intensity (FLOP/byte)".into(), below, Align::Centre, Ink::Muted),
        Guide::Text("Achieved TFLOPS".into(), Point::new(0.0, y.end - 18.0), Align::Left, Ink::Muted),
    ]);
    guides
}

/// The roofs and their labels. With `keyed`, they are numbered and named in a key above the plot, which must leave [`key_height`] for it.
pub fn roofs(roofline: &Roofline, x: &Axis, y: &Axis, keyed: bool) -> Vec<Guide> {
    let (Some(bandwidth), Some(highest)) = (roofline.memory_bandwidth_gb_s, roofline.roofs.first()) else {
        return Vec::new();
    };
    let ridge = |roof: &Roof| Point::new(x.pixel(roof.ridge_flops_per_byte), y.pixel(roof.peak.tflops));
    let mut guides = slope(bandwidth, ridge(highest), x, y).to_vec();

    let mut rows: Vec<f64> = roofline.roofs.iter().map(|roof| ridge(roof).y).collect();
    spread(&mut rows, if keyed { TEXT_SIZE } else { LABEL_HEIGHT }, y.end, y.start - LINE_HEIGHT);
    for (index, (roof, row)) in roofline.roofs.iter().zip(rows).enumerate() {
        let (corner, left) = (ridge(roof), x.end + 14.0);
        guides.extend([
            Guide::Line(corner, Point::new(x.end, corner.y), Ink::Strong),
            Guide::Line(Point::new(x.end, corner.y), Point::new(left - 4.0, row), Ink::Muted),
            Guide::Ridge(corner),
        ]);
        let name = format!("{}, {}", roof.peak.name(), text::flop_rate(roof.peak.tflops));
        let knee = format!("ridge {}", short(roof.ridge_flops_per_byte));
        let label = |text, at, ink| Guide::Text(text, at, Align::Left, ink);
        guides.extend(if keyed {
            let (number, line) = (index + 1, 8.0 + index as f64 * LINE_HEIGHT);
            [
                label(number.to_string(), Point::new(left, row), Ink::Strong),
                label(format!("{number}: {name}, {knee}"), Point::new(0.0, line), Ink::Strong),
            ]
        } else {
            [
                label(name, Point::new(left, row), Ink::Strong),
                label(format!("{knee} FLOP/byte"), Point::new(left, row + LINE_HEIGHT), Ink::Muted),
            ]
        });
    }
    guides
}

pub fn key_height(roofs: usize) -> f64 {
    if roofs == 0 { 0.0 } else { roofs as f64 * LINE_HEIGHT + 8.0 }
}

/// The memory roof, from where it enters the plot up to the highest ridge, with its label above it and a wash below.
fn slope(bandwidth_gb_s: f64, top: Point, x: &Axis, y: &Axis) -> [Guide; 3] {
    let tb_s = bandwidth_gb_s / 1000.0;
    let entry = x.lowest().max(y.lowest() / tb_s);
    let foot = Point::new(x.pixel(entry), y.pixel(entry * tb_s));
    let text = format!("Memory {}", text::bandwidth(bandwidth_gb_s));
    let right = ((foot.x + top.x) / 2.0).max(x.start + 4.0 + text.len() as f64 * CHARACTER_WIDTH);
    let along = ((right - foot.x) / (top.x - foot.x)).min(1.0);
    let above = foot.y + along * (top.y - foot.y) - 14.0;
    [
        Guide::Attainable([
            Point::new(foot.x, y.start),
            foot,
            top,
            Point::new(x.end, top.y),
            Point::new(x.end, y.start),
        ]),
        Guide::Line(foot, top, Ink::Strong),
        Guide::Text(text, Point::new(right, above), Align::Right, Ink::Strong),
    ]
}

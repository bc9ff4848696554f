//! Kernels that counters put on the roofline.

use leptos::prelude::*;

use crate::render::blocks::Fact;
use crate::report::MeasuredPoint;
use crate::text::{duration_ms, flop_rate, short};
use crate::ui::result::{blocks, cells};

/// What the tooltip says about one.
pub fn details(point: &MeasuredPoint) -> AnyView {
    let figures = blocks::facts(&[
        Fact::text("Time", duration_ms(point.time_ms)),
        Fact::text("Intensity", format!("{} FLOP/byte, measured", short(point.flops_per_byte))),
        Fact::text("Achieved", format!("{}, measured", flop_rate(point.tflops))),
    ]);
    (cells::operation(&point.kernel, &point.category, String::new()), figures).into_any()
}

//! The charts of the sections on a whole step, for the page's canvases and the HTML file's pictures.

use super::sections::phases::Row;
use crate::charts::drawing::Drawing;
use crate::charts::step::bars::{self, Bar};
use crate::charts::step::{layer, series};
use crate::report::{FilterKind, Report};

/// The table below the chart has the rest.
const MAX_BARS: usize = 10;

pub struct StepChart {
    /// In lower case.
    pub name: &'static str,
    /// Makes the drawing for a width.
    pub lay_out: Box<dyn Fn(f64) -> Drawing + Send + Sync>,
}

impl StepChart {
    fn new(name: &'static str, lay_out: impl Fn(f64) -> Drawing + Send + Sync + 'static) -> Self {
        Self { name, lay_out: Box::new(lay_out) }
    }
}

pub fn phases(rows: &[Row], kind: FilterKind) -> StepChart {
    let bars: Vec<Bar> = rows.iter().take(MAX_BARS).map(|row| Bar::of_phase(&row.label, &row.times)).collect();
    StepChart::new(if kind == FilterKind::Phase { "phases" } else { "ranges" }, move |width| bars::draw(&bars, width))
}

pub fn layer(report: &Report, index: usize) -> StepChart {
    let folded = report.layers[index].clone();
    let name = if folded.is_backward { "backward layer" } else { "forward layer" };
    StepChart::new(name, move |width| layer::draw(&folded, width))
}

/// The steps over time and, where their tokens are known, against those.
pub fn series(report: &Report) -> Vec<StepChart> {
    let Some(steps) = report.step_series.clone() else { return Vec::new() };
    let against_tokens = steps.points.iter().any(|step| step.tokens.is_some()).then(|| {
        let steps = steps.clone();
        StepChart::new("step time against tokens", move |width| series::against_tokens(&steps, width))
    });
    let over_time = StepChart::new("steps over time", move |width| series::over_time(&steps, width));
    [over_time].into_iter().chain(against_tokens).collect()
}

pub fn projection(report: &Report) -> Option<StepChart> {
    let projection = report.projection.as_ref()?;
    let bars = [
        Bar::of_segments(report.platform(), &projection.before),
        Bar::of_segments(&projection.device, &projection.after),
    ];
    Some(StepChart::new("projected step", move |width| bars::draw(&bars, width)))
}

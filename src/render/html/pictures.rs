//! The charts that the page paints on a canvas, as SVG pictures in both themes.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};
use plotters::coord::Shift;
use plotters::prelude::{DrawingArea, IntoDrawingArea, SVGBackend};

use super::widgets::{category, fold};
use super::{blocks, cards};
use crate::charts::ink::TEXT_SIZE;
use crate::charts::palette::Theme;
use crate::charts::roofline::{self, Plot};
use crate::render::cards::operation;
use crate::render::step_charts::StepChart;
use crate::report::{Report, Roofline};
use crate::text::capitalised;

/// About the width of a panel on a laptop. A narrower window scales the picture down.
const WIDTH: f64 = 1040.0;
const ROOFLINE_HEIGHT: f64 = 440.0;
const FONT: &str = "-apple-system, 'Segoe UI', Inter, Roboto, system-ui, sans-serif";

/// Charts side by side.
pub fn charts(charts: &[StepChart]) -> Markup {
    html! {
        .step-charts[charts.len() > 1] { @for chart in charts {
            @let drawing = (chart.lay_out)(WIDTH / charts.len() as f64);
            .block { (picture(chart.name, (drawing.width, drawing.height), |area, theme| _ = drawing.draw(area, theme, FONT))) }
        } }
    }
}

pub fn roofline(report: &Report) -> Markup {
    let Some(plotted) = &report.roofline else { return html! {} };
    let size = (WIDTH, ROOFLINE_HEIGHT);
    let plot = Plot::new(plotted, &roofline::samples(report, plotted), size);
    let tables = html! {
        (cards::operations(report, "Plotted operations", &plotted.points))
        @if !plotted.measured.is_empty() { (blocks::table(&operation::measured(&plotted.measured))) }
    };
    html! {
        @if report.device.peaks.is_none() { p.prompt { "There are no roofs or efficiencies, because the device is unknown." } }
        (picture("roofline", size, |area, theme| _ = plot.draw(area, theme, FONT, |row| roofline::mark(report, row, theme))))
        (roofline_legend(report, plotted, plot.dots.iter().any(|dot| dot.off_scale)))
        (fold("Show as a table", tables))
    }
}

/// The key to the roofline's colours and marks. `has_off_scale` is whether any dot lies below the axis.
pub fn roofline_legend(report: &Report, plotted: &Roofline, has_off_scale: bool) -> Markup {
    html! {
        ul.legend aria-label="Plotted categories" {
            @for name in roofline::categories(report, plotted) { li { (category(name)) } }
            @for note in roofline::legend_notes(report, plotted, has_off_scale) { li.muted { (note) } }
        }
    }
}

/// `draw` cannot fail, since it writes to a string.
fn picture(name: &str, (width, height): (f64, f64), draw: impl Fn(&DrawingArea<SVGBackend, Shift>, Theme)) -> Markup {
    let url = |theme: Theme| {
        let mut svg = String::new();
        // The back end closes the document when it is dropped.
        draw(
            &SVGBackend::with_string(&mut svg, (width.ceil() as u32, height.ceil() as u32)).into_drawing_area(),
            theme,
        );
        // plotters writes smaller text to SVG than to a canvas.
        svg = svg.replace("</svg>", &format!("<style>text {{ font-size: {TEXT_SIZE}px }}</style></svg>"));
        // A name from a trace may hold characters that XML forbids.
        svg.retain(|letter| !matches!(letter, '\0'..='\t' | '\u{b}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}'));
        format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(svg))
    };
    html! {
        .chart { picture {
            source media="(prefers-color-scheme: dark)" srcset=(url(Theme::Dark));
            img src=(url(Theme::Light)) alt={ (capitalised(name)) " chart" };
        } }
    }
}
